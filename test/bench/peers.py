"""Compares this library with other clients and with the gateway's maximum throughput."""

from dataclasses import replace
from functools import partial
from typing import Callable

import limits
from cases import (
    LIBRARY,
    LIMIT,
    REMOTE,
    WRK,
    Candidate,
    Case,
    Schedule,
    Target,
    print_details,
    print_targets,
)
from clients import KEY_COUNT, Workload, start_java_peer, start_node_peer
from fixture import Fixture

NATIVE = "native Java"
UNBATCHED_WRK = f"{WRK}JSON, 1 × 32"
SAME_CELLS = "wrk with the cache's cells"
ASYNC_WINDOW = 4000
MIB = 1 << 20
BATCHED_SETTINGS = [(250, 8), (1000, 4)]
UNBATCHED_SETTINGS = [(1, 16), (1, 64)]


def make_blocking_candidate(workload: Workload, count: int) -> Candidate:
    return partial(workload.run, "blocking", count)


def make_async_candidate(workload: Workload, count: int) -> Candidate:
    return partial(workload.run, "async", count)


class Comparison:
    def __init__(self, fixture: Fixture) -> None:
        self.fixture = fixture
        self.java, self.node = start_java_peer(fixture.url, fixture.instance), start_node_peer(
            fixture.url
        )
        # A write costs more as a table's MemStore grows, so all candidates share one table.
        self.write_table = fixture.create_cache_table("written")
        self.get = Workload(fixture.url, fixture.string_table, "GET {k}", "value")
        self.set = Workload(fixture.url, self.write_table, "SET {k} {v} EX 3600")

    def make_peer_candidates(self, operation: str, concurrency: int) -> dict[str, Candidate]:
        table = self.write_table if operation == "put" else self.fixture.row_table
        candidates: dict[str, Candidate] = {
            REMOTE: partial(self.java.run, "remote", operation, table, concurrency),
            NATIVE: partial(self.java.run, "native", operation, table, concurrency),
        }
        if operation != "mget":
            candidates["npm hbase"] = partial(self.node.run, "npm", operation, table, concurrency)
        return candidates

    def make_basic_cases(
        self,
        name: str,
        workload: Workload,
        peer_operation: str,
        build_request: Callable[[str], limits.RequestBuilder],
        same_cells: limits.RequestBuilder,
    ) -> list[Case]:
        wrk = partial(limits.make_replay_candidates, self.fixture.url, build_request)
        is_write = peer_operation == "put"
        return [
            Case(
                f"{name}, 32 threads",
                {
                    LIBRARY: make_blocking_candidate(workload, 32),
                    **self.make_peer_candidates(peer_operation, 32),
                    **wrk({"JSON": limits.JSON}, [(1, 32)]),
                    **wrk({"protobuf": limits.PROTOBUF}, [(16, 2)]),
                },
                [
                    Target(LIBRARY, REMOTE, 6 if is_write else 4),
                    Target(LIBRARY, UNBATCHED_WRK, 2.5),
                    *[Target(LIBRARY, NATIVE, 1)] * is_write,
                ],
            ),
            Case(
                f"{name}, asynchronous",
                {
                    LIBRARY: make_async_candidate(workload, ASYNC_WINDOW),
                    "hbrest": lambda seconds: workload.run_piped(
                        int((5000 if is_write else 150_000) * seconds)
                    ),
                    **wrk(limits.FORMATS, BATCHED_SETTINGS),
                    SAME_CELLS: limits.Replay(self.fixture.url, same_cells, 1000, 4, KEY_COUNT),
                },
                [
                    Target(LIBRARY, LIMIT, 0.85),
                    Target("hbrest", LIMIT, 0.85),
                    Target(LIBRARY, SAME_CELLS, 0.85),
                ],
            ),
            Case(
                f"{name}, 1 thread",
                {
                    LIBRARY: make_blocking_candidate(workload, 1),
                    **self.make_peer_candidates(peer_operation, 1),
                    **wrk(limits.FORMATS | {"raw": limits.RAW}, [(1, 1)]),
                },
                [Target(LIBRARY, LIMIT, 0.95), Target(LIBRARY, REMOTE, 1)],
            ),
        ]

    def make_conditional_cases(self) -> list[Case]:
        fixture = self.fixture
        counters = Workload(
            fixture.url, fixture.create_cache_table("counters", "SET {k} 0"), "INCR {k}", "integer"
        )
        hashes = replace(counters, command="HSET {k} f {v}", prefix="h", keys=20000)
        hashes.fill()
        replace(counters, command="@put {k} {v}").fill()
        make_builder = partial(limits.make_check_and_put_builder, counters.table)
        distinct = {
            "HSET": hashes,
            "EXPIRE": replace(counters, command="EXPIRE {k} 3600"),
            "INCR": counters,
        }
        return [
            Case(
                "INCR on one key, 32 threads",
                {
                    LIBRARY: make_blocking_candidate(replace(counters, keys=1), 32),
                    f"{REMOTE} put": self.make_peer_candidates("put", 32)[REMOTE],
                },
                [Target(LIBRARY, f"{REMOTE} put", 4)],
            ),
            Case(
                "Distinct keys, 64 in flight",
                {
                    **{
                        name: make_async_candidate(workload, 64)
                        for name, workload in distinct.items()
                    },
                    **limits.make_replay_candidates(
                        fixture.url, make_builder, limits.FORMATS, UNBATCHED_SETTINGS
                    ),
                },
                [Target(name, LIMIT, 0.75) for name in distinct],
            ),
        ]

    def make_large_value_cases(self) -> list[Case]:
        fixture = self.fixture
        put = Workload(
            fixture.url,
            fixture.create_cache_table("large"),
            "SET {k} {v}",
            prefix="m",
            keys=50,
            size=MIB,
        )
        raw = replace(put, command="@put {k} {v}")
        put.fill()
        raw.fill()
        get = replace(put, command="GET {k}", expect="value")
        curl = partial(limits.run_curl, fixture.url, raw.table, raw.keys, MIB)
        return [
            Case(
                f"{name} of 1 MiB",
                {
                    LIBRARY: make_blocking_candidate(replace(workload, count=0), 1),
                    "curl": partial(
                        lambda is_write, s: curl(is_write, int(150 * s)), workload is put
                    ),
                },
                [Target(LIBRARY, "curl", 0.8)],
            )
            for name, workload in (("GET", get), ("SET", put))
        ]

    def make_bulk_read_cases(self) -> list[Case]:
        mget = replace(self.get, command="MGET" + " {k}" * 100, expect="values")
        scan = Workload(self.fixture.url, self.fixture.row_table, "@scan")
        return [
            Case(
                "MGET of 100, 1 thread",
                {LIBRARY: make_blocking_candidate(mget, 1), **self.make_peer_candidates("mget", 1)},
                [Target(LIBRARY, REMOTE, 2)],
            ),
            Case(
                "Scan",
                {LIBRARY: make_blocking_candidate(scan, 1), **self.make_peer_candidates("scan", 1)},
                [Target(LIBRARY, REMOTE, 1)],
            ),
        ]


def measure_cases(fixture: Fixture, schedule: Schedule) -> list[Case]:
    comparison = Comparison(fixture)
    # The JIT compiles a code path only after many thousands of calls.
    for operation in "get", "put":
        for candidate in comparison.make_peer_candidates(operation, 32).values():
            candidate(6)
    cases = schedule.run(
        [
            *comparison.make_basic_cases(
                "GET",
                comparison.get,
                "get",
                partial(limits.make_get_builder, fixture.row_table),
                limits.make_header_get_builder(fixture.string_table),
            ),
            *comparison.make_basic_cases(
                "SET",
                comparison.set,
                "put",
                partial(limits.make_put_builder, comparison.write_table),
                limits.make_header_put_builder(comparison.write_table),
            ),
            *comparison.make_bulk_read_cases(),
            *comparison.make_conditional_cases(),
            *comparison.make_large_value_cases(),
        ]
    )
    print_targets("Ratios", cases)
    print_details("Figures", cases)
    return cases
