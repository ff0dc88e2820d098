"""Runs one measurement of a client and returns it as a Sample."""

import json
import os
import random
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Iterable, Iterator, Sequence

KEY_COUNT = 100_000
VALUE_BYTES = 100
# Enough to saturate the gateway with unbatched writes. A larger window only takes longer to drain.
WRITE_WINDOW = 256
# The size of a cache table that one part fills for itself, at one check-and-put per key.
SMALL_KEY_COUNT = 10_000
SOURCE_DIRECTORY = Path(__file__).resolve().parent
PEER_DIRECTORY = Path(os.environ["HBREST_BENCH_PEERS"])
build_directory = Path(os.environ["HBREST_BENCH_BUILD"])


@contextmanager
def use_build(directory: Path) -> Iterator[None]:
    """Selects the worker and the CLI of the build in `directory` within the context."""
    global build_directory
    previous, build_directory = build_directory, directory
    try:
        yield
    finally:
        build_directory = previous


@dataclass(frozen=True)
class Sample:
    operations: int
    seconds: float
    cpu: float = 0
    median_us: int = 0
    p99_us: int = 0
    memory: int = 0

    @property
    def rate(self) -> float:
        return self.operations / self.seconds

    @property
    def cpu_us(self) -> float:
        return self.cpu * 1e6 / self.operations


@dataclass(frozen=True)
class ProcessResult:
    output: bytes
    seconds: float
    cpu: float
    memory: int


def run_process(argv: Sequence[str | Path], stdin: IO[bytes] | None = None) -> ProcessResult:
    """Runs `argv` and raises if it fails. GNU time reports the peak memory of the child only."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile() as peak_memory_file:
        start_time = time.perf_counter()
        child = subprocess.Popen(
            ["time", "-f", "%M", "-o", peak_memory_file.name, *argv],
            stdout=output,
            stdin=stdin or subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start_time
        child.returncode = status
        output.seek(0)
        if status:
            raise RuntimeError(f"{list(map(str, argv))[:16]} failed: {output.read()[-300:]!r}")
        return ProcessResult(
            output.read(),
            seconds,
            usage.ru_utime + usage.ru_stime,
            int(peak_memory_file.read()) * 1024,
        )


def format_key(number: int, prefix: str = "k") -> str:
    return f"{prefix}{number:08}"


def format_value(number: int, size: int = VALUE_BYTES) -> str:
    return f"{number:08}".ljust(size, "x")


@dataclass(frozen=True)
class Workload:
    """Calls of this library. The field names are the worker's settings; see worker.h."""

    url: str
    table: str
    command: str
    expect: str = "status"
    prefix: str = "k"
    keys: int = KEY_COUNT
    size: int = VALUE_BYTES
    fields: int = 1
    count: int = 0
    options: dict[str, str] = field(default_factory=dict)

    def run(self, mode: str, concurrency: int, seconds: float) -> Sample:
        settings = (
            vars(self) | self.options | dict(mode=mode, concurrency=concurrency, seconds=seconds)
        )
        argv = [
            f"{name}={value}"
            for name, value in settings.items()
            if name not in ("command", "options")
        ]
        worker = build_directory / "test/bench/worker"
        output = run_process([worker, *argv, "--", *self.command.split()]).output
        return Sample(**json.loads(output.splitlines()[-1]))

    def fill(self) -> None:
        """Runs `command` once for each key."""
        fill_workload = replace(self, count=self.keys, options=self.options | {"timeout": "120"})
        fill_workload.run("async", max(1, min(2000, 16_000_000 // self.size)), 3600)

    def run_in_processes(self, processes: int, seconds: float) -> Sample:
        with ThreadPoolExecutor(processes) as pool:
            samples = list(pool.map(lambda _: self.run("blocking", 1, seconds), range(processes)))
        return Sample(
            sum(sample.operations for sample in samples),
            max(sample.seconds for sample in samples),
            sum(sample.cpu for sample in samples),
            max(sample.median_us for sample in samples),
            max(sample.p99_us for sample in samples),
        )

    def format_line(self, call_index: int) -> tuple[str, int]:
        """Returns the CLI input line for `call_index`, and the number of its last key."""
        argv, number = [], 0
        for argument in self.command.split():
            if argument == "{k}":
                number = call_index % self.keys if self.count else random.randrange(self.keys)
                argument = format_key(number, self.prefix)
            elif argument == "{v}":
                argument = format_value(number, self.size)
            elif argument == "{f}":
                argument = format_key(random.randrange(self.fields), "f")
            argv.append(argument)
        return " ".join(argv), number

    def run_piped(self, calls: int) -> Sample:
        """Pipes `calls` commands to the CLI. The time includes its startup and handshake."""
        lines = [self.format_line(call_index) for call_index in range(calls)]
        result = run_hbrest(self.url, self.table, lines=(text for text, _ in lines))
        replies = result.output.decode().splitlines()
        expected = {
            "value": [format_value(number, self.size) for _, number in lines],
            "nil": [""] * calls,
        }.get(self.expect)
        if len(replies) < calls or (expected and replies != expected):
            raise RuntimeError(f"unexpected replies to {self.command}")
        return Sample(
            calls * max(1, self.command.count("{k}")),
            result.seconds,
            result.cpu,
            memory=result.memory,
        )


def run_hbrest(url: str, table: str, *argv: str, lines: Iterable[str] = ()) -> ProcessResult:
    with tempfile.TemporaryFile() as file:
        file.writelines(f"{line}\n".encode() for line in lines)
        file.flush()
        os.fsync(file.fileno())
        file.seek(0)
        return run_process([build_directory / "cli/hbrest", "-u", url, "-t", table, *argv], file)


class Peer:
    """Another language's client, in a process that stays warm between measurements."""

    def __init__(self, argv: Sequence[str | Path]) -> None:
        self.process = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"NODE_PATH": str(PEER_DIRECTORY / "node_modules")},
        )

    def run(
        self, kind: str, operation: str, table: str, concurrency: int, seconds: float
    ) -> Sample:
        assert self.process.stdin and self.process.stdout
        print(
            kind,
            operation,
            table,
            concurrency,
            seconds,
            KEY_COUNT,
            VALUE_BYTES,
            file=self.process.stdin,
            flush=True,
        )
        return Sample(**json.loads(self.process.stdout.readline()))


def start_java_peer(url: str, instance: Path) -> Peer:
    java = (instance / "java").read_text().splitlines()
    jars = (instance / "class-path").read_text().strip()
    class_path = f"{instance}/process/hbase/conf:{jars}:{PEER_DIRECTORY}/*"
    return Peer([*java, "-cp", class_path, SOURCE_DIRECTORY / "Peer.java", url])


def start_node_peer(url: str) -> Peer:
    return Peer(["node", SOURCE_DIRECTORY / "peer.js", url])
