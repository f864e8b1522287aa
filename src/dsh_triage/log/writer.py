"""Rows back to bytes, framed as DSH frames them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import zstandard

from dsh_triage.schema.values import dump_json

_FRAME_BYTES = 2**18
_FEW_FRAMES = 8


def encode_row(value: Any) -> bytes:
    """A line, without its newline."""
    return dump_json(value).encode()


def pack_frame(data: bytes) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def encode_log(lines: Iterable[bytes], compressed: bool) -> Iterator[bytes]:
    """The stored bytes for these lines, of which the first is the header. It gets a frame to itself."""
    texts = _texts(lines)
    if not compressed:
        yield from texts
        return
    yield from map(pack_frame, islice(texts, _FEW_FRAMES))
    if more := list(islice(texts, _FEW_FRAMES)):
        from concurrent.futures import ThreadPoolExecutor

        # zstd runs outside the interpreter's lock, so it packs some frames while the lines of the next are made.
        with ThreadPoolExecutor(1) as packer:
            while more:
                frames = packer.map(pack_frame, more)
                more = list(islice(texts, _FEW_FRAMES))
                yield from frames


def _texts(lines: Iterable[bytes]) -> Iterator[bytes]:
    batch: list[bytes] = []
    size = _FRAME_BYTES
    for line in lines:
        batch += (line, b"\n")
        size += len(line)
        if size >= _FRAME_BYTES:
            yield b"".join(batch)
            batch, size = [], 0
    if batch:
        yield b"".join(batch)
