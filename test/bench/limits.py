"""Measures the gateway's maximum throughput: wrk and curl send precomputed requests."""

import base64
import json
import math
import random
import tempfile
from dataclasses import replace
from typing import Callable, Iterable

from cases import WRK, Candidate
from clients import (
    KEY_COUNT,
    SOURCE_DIRECTORY,
    VALUE_BYTES,
    Sample,
    format_key,
    format_value,
    run_process,
)

# Returns one HTTP request for the given key numbers.
RequestBuilder = Callable[[list[int]], bytes]

JSON, PROTOBUF, RAW = "application/json", "application/x-protobuf", "application/octet-stream"
HEADER_BYTES = 34
FORMATS = {"JSON": JSON, "protobuf": PROTOBUF}


def encode_base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def format_request(method: str, target: str, media_type: str = JSON, body: bytes = b"") -> bytes:
    headers = (
        f"Content-Type: {media_type}\r\nContent-Length: {len(body)}"
        if body
        else f"Accept: {media_type}"
    )
    return f"{method} {target} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode() + body


def encode_field(number: int, content: bytes) -> bytes:
    """Encodes a length-delimited protobuf field. `content` must be shorter than 16 KiB."""
    size = len(content)
    return (
        bytes([number << 3 | 2, *([size] if size < 128 else [size & 127 | 128, size >> 7])])
        + content
    )


def encode_protobuf_row(key: str, column: str, value: str, copies: int) -> bytes:
    cell = encode_field(2, column.encode()) + encode_field(4, value.encode())
    return encode_field(1, encode_field(1, key.encode()) + encode_field(2, cell) * copies)


def encode_cell_set(numbers: Iterable[int], copies: int, media_type: str) -> bytes:
    rows = [(format_key(number), format_value(number)) for number in numbers]
    if media_type == PROTOBUF:
        return b"".join(encode_protobuf_row(key, "d:v", value, copies) for key, value in rows)
    return json.dumps(
        {
            "Row": [
                {
                    "key": encode_base64(key),
                    "Cell": [{"column": encode_base64("d:v"), "$": encode_base64(value)}] * copies,
                }
                for key, value in rows
            ]
        },
        separators=(",", ":"),
    ).encode()


def make_get_builder(table: str, media_type: str) -> RequestBuilder:
    def build_request(numbers: list[int]) -> bytes:
        if len(numbers) == 1:
            return format_request(
                "GET",
                f"/{table}/{format_key(numbers[0])}" + "/d:v" * (media_type == RAW),
                media_type,
            )
        rows = "&".join(f"row={format_key(number)}" for number in numbers)
        return format_request("GET", f"/{table}/multiget?{rows}", media_type)

    return build_request


def make_put_builder(table: str, media_type: str) -> RequestBuilder:
    def build_request(numbers: list[int]) -> bytes:
        if media_type == RAW:
            return format_request(
                "PUT",
                f"/{table}/{format_key(numbers[0])}/d:v",
                RAW,
                format_value(numbers[0]).encode(),
            )
        return format_request(
            "PUT", f"/{table}/x", media_type, encode_cell_set(numbers, 1, media_type)
        )

    return build_request


def make_header_get_builder(table: str) -> RequestBuilder:
    """Builds the multiget of header cells that the cache sends for GET commands."""
    return lambda numbers: format_request(
        "GET",
        f"/{table}/multiget?" + "&".join(f"row={format_key(number)}/d:_hbr" for number in numbers),
        PROTOBUF,
    )


def make_header_put_builder(table: str) -> RequestBuilder:
    """Builds puts of cells with the size of the header cell that a SET writes."""
    return lambda numbers: format_request(
        "PUT",
        f"/{table}/x",
        PROTOBUF,
        b"".join(
            encode_protobuf_row(
                format_key(number), "d:like", format_value(number, HEADER_BYTES + VALUE_BYTES), 1
            )
            for number in numbers
        ),
    )


def make_check_and_put_builder(table: str, media_type: str) -> RequestBuilder:
    """Builds check-and-puts that write the expected value, so the condition always holds."""
    return lambda numbers: format_request(
        "PUT", f"/{table}/x?check=put", media_type, encode_cell_set(numbers, 2, media_type)
    )


def make_delete_builder(table: str) -> RequestBuilder:
    return lambda numbers: format_request("DELETE", f"/{table}/{format_key(numbers[0])}")


class Replay:
    """A candidate that replays requests of `batch` random keys on `connections` connections."""

    def __init__(
        self, url: str, build_request: RequestBuilder, batch: int, connections: int, keys: int
    ) -> None:
        self.url, self.batch, self.connections = url, batch, connections
        self.file = tempfile.NamedTemporaryFile()
        numbers = random.sample(range(keys), keys)
        for start in range(0, keys - batch + 1, batch):
            request = build_request(numbers[start : start + batch])
            self.file.write(b"%d\n%s" % (len(request), request))
        self.file.flush()

    def __call__(self, seconds: float) -> Sample:
        result = run_process(
            [
                "wrk",
                "-t1",
                f"-c{self.connections}",
                f"-d{math.ceil(seconds)}s",
                "--timeout",
                "60s",
                "-s",
                SOURCE_DIRECTORY / "replay.lua",
                self.url,
                "--",
                self.file.name,
                str(random.random()),
            ]
        )
        summary = json.loads(result.output.splitlines()[-1])
        if summary.pop("errors"):
            raise RuntimeError("wrk reported socket errors or HTTP error statuses")
        sample = Sample(**summary, cpu=result.cpu)
        return replace(sample, operations=sample.operations * self.batch)


def make_replay_candidates(
    url: str,
    build_request: Callable[[str], RequestBuilder],
    formats: dict[str, str],
    settings: Iterable[tuple[int, int]],
    keys: int = KEY_COUNT,
) -> dict[str, Candidate]:
    """Returns a candidate for each of `formats` and each (batch, connections) in `settings`."""
    return {
        f"{WRK}{name}, {batch:,} × {connections}": Replay(
            url, build_request(media_type), batch, connections, keys
        )
        for batch, connections in settings
        for name, media_type in formats.items()
    }


def run_curl(url: str, table: str, keys: int, size: int, is_write: bool, calls: int) -> Sample:
    """Transfers `calls` raw bodies of `size` bytes on one connection."""
    with tempfile.NamedTemporaryFile() as body:
        body.write(format_value(0, size).encode())
        body.flush()
        argv = ["curl", "--disable", "--silent", "--fail", "--fail-early", "--noproxy", "*"]
        if is_write:
            argv += [
                "-X",
                "PUT",
                "-H",
                "Content-Type: application/octet-stream",
                "-H",
                "Expect:",
                "--data-binary",
                f"@{body.name}",
            ]
        else:
            argv += ["-H", "Accept: application/octet-stream"]
        for _ in range(calls):
            argv += [
                "-o",
                "/dev/null",
                f"{url}/{table}/{format_key(random.randrange(keys), 'm')}/d:v",
            ]
        result = run_process([*argv, "-w", "%{size_download} %{size_upload} %{time_total}\n"])
    transfers = [line.split() for line in result.output.splitlines()]
    if [int(downloaded) + int(uploaded) for downloaded, uploaded, _ in transfers] != [size] * calls:
        raise RuntimeError(f"curl did not transfer {calls} bodies of {size} bytes")
    return Sample(calls, sum(float(seconds) for *_, seconds in transfers), result.cpu)
