"""A log with another header, and every other byte as it is stored."""

from collections.abc import Iterator
from typing import IO

from dsh_triage.log.frames import Frames
from dsh_triage.log.writer import pack_frame

_CHUNK_BYTES = 2**20


def end_of_header(stream: IO[bytes], is_packed: bool) -> int | None:
    """None if the header shares its frame."""
    stream.seek(0)
    if not is_packed:
        return len(stream.readline())
    frames = Frames(stream)
    span = frames.measure(0)
    first = b"" if span.flaw else next(frames.decode(span), b"")
    return span.end if first.count(b"\n") == 1 and first.endswith(b"\n") else None


def with_header(stream: IO[bytes], header: bytes, is_packed: bool, start: int) -> Iterator[bytes]:
    """The line `header`, unless that is empty, and then the bytes from `start` on."""
    if header:
        yield pack_frame(header + b"\n") if is_packed else header + b"\n"
    stream.seek(start)
    while chunk := stream.read(_CHUNK_BYTES):
        yield chunk
