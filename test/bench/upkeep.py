"""Measures sweeps, imports and the memory usage of a handle."""

import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Iterator

import limits
from cases import (
    LIBRARY,
    LIMIT,
    Candidate,
    Case,
    Schedule,
    Target,
    format_statistic,
    print_details,
    print_table,
    print_targets,
)
from clients import KEY_COUNT, Sample, Workload, run_hbrest
from fixture import Fixture
from peers import MIB, UNBATCHED_SETTINGS, make_blocking_candidate

MILLION = 1_000_000
SWEPT_KEYS = 30_000


@contextmanager
def start_redis() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            assert server.stdout
            next(line for line in server.stdout if "Ready to accept" in line)
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def expire_keys(fixture: Fixture, table: str, keys: int) -> None:
    Workload(fixture.url, table, "SET {k} {v} PX 1", prefix="expired", keys=keys).fill()
    time.sleep(2.5)


def make_sweep_cases(fixture: Fixture) -> list[Case]:
    def measure_sweep(_: float) -> Sample:
        table = fixture.create_cache_table("swept")
        expire_keys(fixture, table, SWEPT_KEYS)
        result = run_hbrest(fixture.url, table, "cache", "sweep", "--grace", "1")
        if run_hbrest(
            fixture.url, table, "row", "scan", "--prefix", "expired", "--limit", "1"
        ).output:
            raise RuntimeError("expired rows remain after the sweep")
        return Sample(SWEPT_KEYS, result.seconds, result.cpu, memory=result.memory)

    def measure_reads(options: dict[str, str], seconds: float) -> Sample:
        """Uses a new table, because a table that was just swept is not due for a sweep."""
        table = fixture.create_cache_table("busy")
        expire_keys(fixture, table, SWEPT_KEYS)
        Workload(fixture.url, table, "SET {k} {v}").fill()
        sample = make_blocking_candidate(
            Workload(fixture.url, table, "GET {k}", "value", options=options), 32
        )(3 * seconds)
        first_row = run_hbrest(
            fixture.url, table, "row", "scan", "--prefix", "expired", "--limit", "1"
        ).output
        if first_row.startswith(b"expired00000000") == ("sweep_grace" in options):
            raise RuntimeError(f"the background sweep ignored the options {options}")
        return sample

    delete_builder = limits.make_delete_builder(fixture.create_plain_table("deleted", filled=True))
    sweep_options = {"sweep_interval": "100ms", "sweep_grace": "1s"}
    return [
        Case(
            "Sweep",
            {
                LIBRARY: measure_sweep,
                **limits.make_replay_candidates(
                    fixture.url, lambda _: delete_builder, {"DELETE": ""}, UNBATCHED_SETTINGS
                ),
            },
            [Target(LIBRARY, LIMIT, 0.8)],
        ),
        Case(
            "GET beside the background sweep",
            {
                "sweeping": lambda seconds: measure_reads(sweep_options, seconds),
                "not sweeping": lambda seconds: measure_reads({"sweep": "no"}, seconds),
            },
            [Target("sweeping", "not sweeping", 0.95)],
        ),
    ]


def make_import_cases(fixture: Fixture, source: str) -> list[Case]:
    table = fixture.make_table_name("imported")

    def wrap_with_new_table(
        candidate: Candidate, seconds: float, *fill_workloads: Workload
    ) -> Candidate:
        """A write costs more as a table grows, so each candidate starts with a new one."""

        def run(_: float) -> Sample:
            run_hbrest(fixture.url, table, "cache", "create")
            for workload in fill_workloads:
                workload.fill()
            sample = candidate(seconds)
            run_hbrest(fixture.url, table, "table", "drop", "--yes")
            return sample

        return run

    def measure_import(keys: int, flags: list[str], _: float) -> Sample:
        result = run_hbrest(fixture.url, table, "cache", "import", f"{source}?prefix=", *flags)
        Workload(fixture.url, table, "GET {k}", "value", prefix="src:k", keys=keys).run(
            "async", 500, 0.2
        )
        return Sample(keys, result.seconds, result.cpu, memory=result.memory)

    keys = KEY_COUNT // 2
    Workload(source, "src", "SET {k} {v} EX 86400", keys=keys).fill()
    wrk_candidates = limits.make_replay_candidates(
        fixture.url,
        partial(limits.make_check_and_put_builder, table),
        limits.FORMATS,
        UNBATCHED_SETTINGS,
    )
    rows = Workload(fixture.url, table, "@put {k} {v}")
    flag_lists: list[list[str]] = [[], ["--bulk"]]
    return [
        Case(
            " ".join(["Import", *flags]),
            {
                LIBRARY: wrap_with_new_table(partial(measure_import, keys, flags), 0),
                **{name: wrap_with_new_table(wrk, 2, rows) for name, wrk in wrk_candidates.items()},
            },
            [Target(LIBRARY, LIMIT, 0.7)],
        )
        for flags in flag_lists
    ]


def measure_cases(fixture: Fixture, schedule: Schedule) -> list[Case]:
    with start_redis() as source:
        short_schedule = schedule.shorten(1)
        cases = short_schedule.run(
            [*make_sweep_cases(fixture), *make_import_cases(fixture, source)]
        )
    print_targets("Upkeep and migration", cases)
    print_details("Their figures", cases)
    get = Workload(fixture.url, fixture.string_table, "GET {k}", "value")
    idle = get.run("idle", 32, 1)
    piped = replace(
        get, table=fixture.create_cache_table("piped"), command="SET {k} {v}", expect="status"
    )
    peaks = [
        (case.name, max(sample.memory for sample in case.samples[LIBRARY]))
        for case in cases
        if LIBRARY in case.samples
    ]
    peaks += [
        ("A million piped SETs", piped.run_piped(MILLION).memory),
        ("A million piped GETs", get.run_piped(MILLION).memory),
    ]
    print_table(
        "Memory",
        ["Work", "MiB"],
        [
            *([f"{name}, peak resident", format_statistic(size / MIB)] for name, size in peaks),
            [
                "Heap of a handle left idle after 32 threads used it "
                f"({idle.cpu * 1e6:.0f} µs of CPU in {idle.seconds} s)",
                format_statistic(idle.memory / MIB),
            ],
        ],
    )
    return cases
