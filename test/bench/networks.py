"""Measures the effect of TLS, of added latency and of the 2.4.17 gateway."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from cases import Candidate, Case, Schedule, print_rates
from clients import KEY_COUNT, SMALL_KEY_COUNT, SOURCE_DIRECTORY, Workload, run_process
from fixture import Fixture, run_hbase_script
from peers import make_async_candidate, make_blocking_candidate
from workloads import SET_STRING, get_window, is_read

TLS_GATEWAY = "tls"
# The memory settings with which scripts/bench starts the first HBase.
HBASE_OPTIONS = [
    "--set",
    "hbase.hregion.memstore.mslab.enabled=true",
    "--java-option",
    "-Xms4g",
    "--java-option",
    "-XX:+AlwaysPreTouch",
]


@contextmanager
def start_delay_proxy(fixture: Fixture) -> Iterator[str]:
    with subprocess.Popen(
        [sys.executable, SOURCE_DIRECTORY / "delay_proxy.py", fixture.url.rsplit(":", 1)[1]],
        stdout=subprocess.PIPE,
        text=True,
    ) as proxy:
        try:
            assert proxy.stdout
            yield f"http://127.0.0.1:{proxy.stdout.readline().strip()}"
        finally:
            proxy.kill()


@contextmanager
def start_hbase(*options: str) -> Iterator[Fixture]:
    output = run_hbase_script("", "start", "--owner", str(os.getpid()), *options)
    exports = dict(line.removeprefix("export ").split("=", 1) for line in output.splitlines())
    fixture = Fixture(exports["HBREST_URL"], Path(exports["HBREST_HBASE_DIR"]))
    try:
        yield fixture
    finally:
        run_hbase_script(fixture.instance, "stop")


def start_tls_gateway(fixture: Fixture, directory: str) -> tuple[str, str]:
    """Adds a gateway with TLS, and returns its URL and the path of its certificate."""
    key, certificate, keystore = (f"{directory}/{name}" for name in ("key", "cert", "store.p12"))
    run_process(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            "/CN=bench",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            key,
            "-out",
            certificate,
        ]
    )
    run_process(
        [
            "openssl",
            "pkcs12",
            "-export",
            "-inkey",
            key,
            "-in",
            certificate,
            "-out",
            keystore,
            "-passout",
            "pass:secret",
        ]
    )
    settings = [
        "enabled=true",
        f"keystore.store={keystore}",
        "keystore.type=PKCS12",
        "keystore.password=secret",
    ]
    flags = [
        argument for setting in settings for argument in ("--set", f"hbase.rest.ssl.{setting}")
    ]
    return run_hbase_script(fixture.instance, "gateway", TLS_GATEWAY, *flags).strip(), certificate


def create_read_table(fixture: Fixture) -> str:
    return fixture.flush_table(
        fixture.create_cache_table("get", "SET {k} {v}", keys=SMALL_KEY_COUNT)
    )


def make_workload(
    url: str, table: str, command: tuple[str, str, str], options: dict[str, str]
) -> Workload:
    keys = SMALL_KEY_COUNT if is_read(command[0]) else KEY_COUNT
    return Workload(url, table, *command, keys=keys, options=options)


def measure_cases(fixture: Fixture, schedule: Schedule) -> list[Case]:
    with (
        start_delay_proxy(fixture) as delayed_url,
        start_hbase("--version", "2.4.17", *HBASE_OPTIONS) as old_fixture,
        tempfile.TemporaryDirectory() as directory,
    ):
        tls_url, certificate = start_tls_gateway(fixture, directory)
        fixture.warm_up(tls_url, {"cacert": certificate})
        old_fixture.warm_up(old_fixture.url, {})
        get_table, set_table = create_read_table(fixture), fixture.create_cache_table("set")
        routes: dict[str, tuple[str, str, str, dict[str, str]]] = {
            "2.6.1": (fixture.url, get_table, set_table, {}),
            "2.6.1, own process, TLS": (tls_url, get_table, set_table, {"cacert": certificate}),
            "2.6.1, 2 ms added": (delayed_url, get_table, set_table, {}),
            "2.4.17": (
                old_fixture.url,
                create_read_table(old_fixture),
                old_fixture.create_cache_table("set"),
                {},
            ),
        }
        modes: dict[str, Callable[[Workload], Candidate]] = {
            "1 thread": lambda workload: make_blocking_candidate(workload, 1),
            "32 threads": lambda workload: make_blocking_candidate(workload, 32),
            "asynchronous": lambda workload: make_async_candidate(
                workload, get_window(workload.command)
            ),
        }
        commands = {
            "GET": ("GET {k}", "value", "k"),
            "GET, missing": ("GET {k}", "nil", "absent"),
            "SET": (SET_STRING, "status", "k"),
            "INCR": ("INCR {k}", "integer", "n"),
        }
        cases = schedule.shorten(0.4).run(
            Case(
                f"{name}, {mode}",
                {
                    route: make_candidate(
                        make_workload(
                            url,
                            read_table if is_read(command[0]) else write_table,
                            command,
                            options,
                        )
                    )
                    for route, (url, read_table, write_table, options) in routes.items()
                },
            )
            for name, command in commands.items()
            for mode, make_candidate in modes.items()
        )
        run_hbase_script(fixture.instance, "kill", TLS_GATEWAY)
    print_rates("Networks and gateways", cases)
    return cases
