"""Rows back to bytes, framed as DSH frames them."""

from collections.abc import Iterable, Iterator
from typing import Any

import zstandard

from dsh_triage.schema.values import dump_json

_FRAME_BYTES = 2**18


def encode_row(value: Any) -> bytes:
    """A line, without its newline."""
    return dump_json(value).encode()


def pack_frame(data: bytes) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def encode_log(lines: Iterable[bytes], compressed: bool) -> Iterator[bytes]:
    """The stored bytes for these lines, of which the first is the header. It gets a frame to itself."""
    batch: list[bytes] = []
    size = _FRAME_BYTES
    for line in lines:
        batch += (line, b"\n")
        size += len(line)
        if size >= _FRAME_BYTES:
            yield pack_frame(b"".join(batch)) if compressed else b"".join(batch)
            batch, size = [], 0
    if batch:
        yield pack_frame(b"".join(batch)) if compressed else b"".join(batch)
