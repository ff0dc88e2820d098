"""Measures every command through every interface, and varies value size and concurrency."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Iterator

from cases import Candidate, Case, Schedule, print_details, print_rates
from clients import (
    KEY_COUNT,
    SMALL_KEY_COUNT,
    WRITE_WINDOW,
    Sample,
    Workload,
    format_key,
    format_value,
    run_hbrest,
)
from fixture import Fixture
from peers import MIB, make_async_candidate, make_blocking_candidate

BLOCKING, ASYNCHRONOUS, PIPED = "Blocking, 1 thread", "Asynchronous", "CLI"
CALL_COUNTS = {BLOCKING: 300, ASYNCHRONOUS: 1000, PIPED: 1000}
BATCHED_WINDOW = 2000
SHARED_KEY_COUNT = SMALL_KEY_COUNT
FUTURE_UNIX_TIME = "4102444800"

SET_STRING, SET_NUMBER, SET_HASH = "SET {k} {v} EX 3600", "SET {k} 1", "HSET {k} f {v} n 1"
# Maps the command that fills the keys to the measured commands, grouped by expected reply.
COMMANDS = {
    SET_STRING: {
        "value": ["GET {k}", "GETSET {k} {v}", "GETDEL {k}", "GETEX {k} EX 3600"],
        "string": ["GETRANGE {k} 0 9"],
        "array": ["MGET {k} {k}"],
        "status": [
            "SET {k} {v}",
            "SET {k} {v} XX",
            "SETEX {k} 3600 {v}",
            "PSETEX {k} 3600000 {v}",
            "MSET {k} {v} {k} {v}",
            "TYPE {k}",
        ],
        "integer": [
            "APPEND {k} {v}",
            "STRLEN {k}",
            "SETRANGE {k} 9 x",
            "DELIFEQ {k} {v}",
            "DEL {k}",
            "UNLINK {k}",
            "EXISTS {k}",
            "EXPIRE {k} 3600",
            "PEXPIRE {k} 3600000",
            "EXPIREAT {k} " + FUTURE_UNIX_TIME,
            "PEXPIREAT {k} " + FUTURE_UNIX_TIME + "000",
            "TTL {k}",
            "PTTL {k}",
            "EXPIRETIME {k}",
            "PEXPIRETIME {k}",
            "PERSIST {k}",
        ],
    },
    SET_NUMBER: {
        "integer": ["INCR {k}", "INCRBY {k} 5", "DECR {k}", "DECRBY {k} 5"],
        "string": ["INCRBYFLOAT {k} 0.5"],
    },
    SET_HASH: {
        "value": ["HGET {k} f"],
        "status": ["HMSET {k} f {v} n 1"],
        "string": ["HINCRBYFLOAT {k} n 0.5"],
        "array": ["HMGET {k} f n", "HGETALL {k}", "HKEYS {k}", "HVALS {k}", "HSCAN {k} 0"],
        "integer": [
            "HSET {k} f {v}",
            "HSETNX {k} g {v}",
            "HLEN {k}",
            "HSTRLEN {k} f",
            "HEXISTS {k} f",
            "HDEL {k} f",
            "HINCRBY {k} n 1",
        ],
    },
    "": {"nil": ["GET {k}"], "integer": ["SETNX {k} {v}", "HSET {k} f {v}", "INCR {k}"]},
}
PUT_ROW = "@put {k} {v}"
CLIENT_CALLS = [
    "@get {k}",
    "@multiget {k} {k}",
    PUT_ROW,
    "@check-and-put {k} {v}",
    "@delete {k}",
    "@replace {k} {v}",
    "@append {k} {v}",
    "@increment {k}",
]
# These change a key so that repeating the command, or a later case, would measure something else.
NON_REPEATABLE_COMMANDS = {
    "GETDEL",
    "APPEND",
    "DELIFEQ",
    "DEL",
    "UNLINK",
    "EXPIREAT",
    "PEXPIREAT",
    "PERSIST",
    "INCRBYFLOAT",
    "HINCRBYFLOAT",
    "HSETNX",
    "HDEL",
    "@delete",
}
READ_COMMANDS = {
    "GET",
    "GETRANGE",
    "MGET",
    "TYPE",
    "STRLEN",
    "EXISTS",
    "TTL",
    "PTTL",
    "EXPIRETIME",
    "PEXPIRETIME",
    "HGET",
    "HMGET",
    "HGETALL",
    "HKEYS",
    "HVALS",
    "HSCAN",
    "HLEN",
    "HSTRLEN",
    "HEXISTS",
    "@get",
    "@multiget",
}
prefix_counter = itertools.count()


def is_read(command: str) -> bool:
    return command.split()[0] in READ_COMMANDS


def get_window(command: str) -> int:
    """Returns the number of asynchronous calls of `command` to keep in flight."""
    return BATCHED_WINDOW if is_read(command) or command == PUT_ROW else WRITE_WINDOW


def create_keys(workload: Workload, fill_command: str, keys: int) -> Workload:
    workload = replace(workload, prefix=f"{next(prefix_counter)}-", keys=keys)
    if fill_command:
        replace(
            workload,
            command=fill_command,
            expect="integer" if fill_command == SET_HASH else "status",
        ).fill()
    return workload


def run_once_per_key(workload: Workload, fill_command: str, interface: str, _: float) -> Sample:
    calls = CALL_COUNTS[interface]
    workload = replace(create_keys(workload, fill_command, calls), count=calls)
    if interface == PIPED:
        return workload.run_piped(calls)
    return (
        workload.run("blocking", 1, 60) if interface == BLOCKING else workload.run("async", 500, 60)
    )


def make_interface_candidates(workload: Workload, window: int) -> dict[str, Candidate]:
    def run_piped(seconds: float) -> Sample:
        """Pipes the calls of 2 * `seconds`, so that the CLI's startup time is negligible."""
        trial = workload.run("async", window, seconds / 4)
        return workload.run_piped(
            max(4, int(2 * seconds * trial.rate / max(1, workload.command.count("{k}"))))
        )

    return {
        BLOCKING: make_blocking_candidate(workload, 1),
        ASYNCHRONOUS: make_async_candidate(workload, window),
        PIPED: run_piped,
    }


def make_command_case(workload: Workload, fill_command: str) -> Case:
    argv = workload.command.split()
    if argv[0] in NON_REPEATABLE_COMMANDS or (not fill_command and argv[0] != "GET"):
        candidates: dict[str, Candidate] = {
            name: partial(run_once_per_key, workload, fill_command, name) for name in CALL_COUNTS
        }
    else:
        candidates = make_interface_candidates(workload, get_window(workload.command))
    if fill_command == PUT_ROW:
        del candidates[PIPED]
        return Case(f"client {argv[0][1:]}", candidates)
    name = workload.command.replace("{k}", "k").replace("{v}", "v")
    return Case(name if fill_command else f"{name}, no such key", candidates)


def make_cli_candidate(url: str, table: str, keys: int, *argv: str) -> Candidate:
    def run(_: float) -> Sample:
        result = run_hbrest(url, table, *argv)
        return Sample(keys, result.seconds, result.cpu)

    return run


def measure_commands(fixture: Fixture, schedule: Schedule) -> list[Case]:
    cases, table = [], fixture.create_cache_table("commands")
    for fill_command, commands_by_reply in COMMANDS.items():
        workload = create_keys(Workload(fixture.url, table, ""), fill_command, SHARED_KEY_COUNT)
        cases += [
            make_command_case(replace(workload, command=command, expect=expect), fill_command)
            for expect, commands in commands_by_reply.items()
            for command in commands
        ]
    workload = create_keys(
        Workload(fixture.url, fixture.create_plain_table("calls", filled=False), ""),
        PUT_ROW,
        SHARED_KEY_COUNT,
    )
    cases += [
        make_command_case(replace(workload, command=command), PUT_ROW) for command in CLIENT_CALLS
    ]
    cli_commands = {
        "DBSIZE": KEY_COUNT,
        "KEYS *": KEY_COUNT,
        "row scan": KEY_COUNT,
        "SCAN 0 COUNT 10000": 10000,
        "PING": 1,
        f"GET {format_key(0)}": 1,
    }
    cases += [
        Case(
            command,
            {PIPED: make_cli_candidate(fixture.url, fixture.string_table, keys, *command.split())},
        )
        for command, keys in cli_commands.items()
    ]
    cases.append(
        Case(
            "FLUSHDB",
            {
                PIPED: lambda seconds: make_cli_candidate(
                    fixture.url,
                    fixture.create_cache_table("flushed", SET_STRING, keys=SMALL_KEY_COUNT),
                    SMALL_KEY_COUNT,
                    "FLUSHDB",
                    "--yes",
                )(seconds)
            },
        )
    )
    cells = [f"{format_key(number)}\td:v\t1\t{format_value(number)}" for number in range(KEY_COUNT)]
    cases.append(
        Case(
            "row load",
            {
                PIPED: lambda _: Sample(
                    KEY_COUNT,
                    run_hbrest(fixture.url, workload.table, "row", "load", lines=cells).seconds,
                )
            },
        )
    )
    cases = schedule.shorten(0.25).run(cases)
    print_rates("Each command", cases)
    return cases


def make_size_cases(fixture: Fixture) -> Iterator[Case]:
    for size in 10, 1000, 10_000, 100_000, MIB, 8 * MIB:
        keys = min(SMALL_KEY_COUNT, 64 * MIB // size)
        put = Workload(
            fixture.url, fixture.create_cache_table("sized"), "SET {k} {v}", keys=keys, size=size
        )
        put.fill()
        for workload in replace(put, command="GET {k}", expect="value"), put:
            window = max(2, min(get_window(workload.command), 16 * MIB // size))
            yield Case(
                f"{workload.command[:3]} of {size:,} bytes",
                make_interface_candidates(workload, window),
            )


def make_hash_cases(fixture: Fixture) -> Iterator[Case]:
    table = fixture.create_cache_table("hashes")
    for fields in 1, 100, 10_000, 100_000:
        workload = Workload(fixture.url, table, "", prefix=f"{fields}-", keys=1, fields=fields)
        pairs = [f"{format_key(number, 'f')} {format_value(0)}" for number in range(fields)]
        run_hbrest(
            fixture.url,
            table,
            "--timeout",
            "60",
            lines=[
                " ".join(["HSET", format_key(0, workload.prefix), *pairs[start : start + 1000]])
                for start in range(0, fields, 1000)
            ],
        )
        for command, expect in (
            ("HGET {k} {f}", "value"),
            ("HSET {k} {f} {v}", "integer"),
            ("HGETALL {k}", "array"),
        ):
            window = max(2, 500 // fields) if expect == "array" else 500
            yield Case(
                f"{command.split()[0]}, {fields:,} fields",
                make_interface_candidates(
                    replace(workload, command=command, expect=expect), window
                ),
            )


def run_with_background_load(background: Workload, workload: Workload, seconds: float) -> Sample:
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(background.run, "blocking", 1, seconds)
        sample = workload.run("blocking", 4, seconds)
        future.result()
    return sample


def measure_shapes(fixture: Fixture, schedule: Schedule) -> list[Case]:
    schedule = schedule.shorten(0.3)
    size_cases = schedule.run([*make_size_cases(fixture), *make_hash_cases(fixture)])
    print_rates("Sizes", size_cases)
    get = Workload(fixture.url, fixture.string_table, "GET {k}", "value")
    workloads = {
        "GET": get,
        "GET, missing": replace(get, prefix="absent", expect="nil"),
        "SET": Workload(fixture.url, fixture.create_cache_table("set"), SET_STRING),
    }
    concurrency_cases = schedule.run(
        [
            *(
                Case(
                    f"{count} thread{'s' * (count > 1)}",
                    {
                        name: make_blocking_candidate(workload, count)
                        for name, workload in workloads.items()
                    },
                )
                for count in (1, 2, 4, 8, 32, 128, 256)
            ),
            Case(
                "32 processes of 1 thread",
                {
                    name: partial(workload.run_in_processes, 32)
                    for name, workload in workloads.items()
                },
            ),
        ]
    )
    print_rates("Callers", concurrency_cases)
    mixed_table = fixture.create_cache_table("mixed", SET_STRING, keys=SMALL_KEY_COUNT)
    mixed = Workload(fixture.url, mixed_table, "GET {k}", "value", keys=SMALL_KEY_COUNT)
    candidates = {"alone": make_blocking_candidate(mixed, 4)}
    for mib in 1, 8:
        large = replace(mixed, prefix=f"large{mib}-", keys=1, size=mib * MIB)
        replace(large, command="SET {k} {v}", expect="status").fill()
        shared_handle = replace(mixed, options={"neighbour": "GET " + format_key(0, large.prefix)})
        candidates[f"beside GETs of {mib} MiB on its handle"] = make_blocking_candidate(
            shared_handle, 4
        )
        candidates[f"beside GETs of {mib} MiB in another process"] = partial(
            run_with_background_load, large, mixed
        )
    interference_cases = replace(schedule, seconds=1).run([Case("GET, 4 threads", candidates)])
    print_details("Small calls beside large ones", interference_cases)
    return size_cases + concurrency_cases + interference_cases
