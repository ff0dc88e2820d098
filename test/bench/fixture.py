"""The local HBase that a run measures, and its tables."""

import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from clients import KEY_COUNT, SOURCE_DIRECTORY, Workload, run_hbrest


def run_hbase_script(instance: Path | str, *argv: str) -> str:
    return subprocess.run(
        [SOURCE_DIRECTORY / "../../scripts/hbase", *argv],
        check=True,
        text=True,
        stdout=subprocess.PIPE,
        env=os.environ | {"HBREST_HBASE_DIR": str(instance)},
    ).stdout


@dataclass
class Fixture:
    url: str
    instance: Path

    def make_table_name(self, name: str) -> str:
        return f"{name}_{os.urandom(4).hex()}"

    def create_cache_table(self, name: str, *fill_commands: str, keys: int = KEY_COUNT) -> str:
        table = self.make_table_name(name)
        run_hbrest(self.url, table, "cache", "create")
        for command in fill_commands:
            Workload(self.url, table, command, keys=keys).fill()
        return table

    def create_plain_table(self, name: str, filled: bool) -> str:
        """Creates a table for the other clients, with the block size of a cache table."""
        table = self.make_table_name(name)
        run_hbrest(self.url, table, "table", "create", "d,BLOCKSIZE=8192")
        if filled:
            Workload(self.url, table, "@put {k} {v}").fill()
        return table

    def flush_table(self, table: str) -> str:
        run_hbase_script(self.instance, "admin", "flush", table)
        return table

    def warm_up(self, url: str, options: dict[str, str]) -> None:
        """Sends load to `url`: the JIT compiles a code path only after thousands of calls."""
        table = self.create_cache_table("warmup")
        for _ in range(2):
            for command, expect in (
                ("SET {k} 1", "status"),
                ("GET {k}", "string"),
                ("INCR {k}", "integer"),
            ):
                workload = Workload(url, table, command, expect, keys=1000, options=options)
                workload.fill()
                workload.run("async", 500, 1)
                workload.run_in_processes(8, 3)

    @cached_property
    def string_table(self) -> str:
        """A read-only cache table of KEY_COUNT strings."""
        return self.flush_table(self.create_cache_table("strings", "SET {k} {v}"))

    @cached_property
    def row_table(self) -> str:
        """The keys and values of `string_table` as plain cells."""
        return self.flush_table(self.create_plain_table("rows", filled=True))
