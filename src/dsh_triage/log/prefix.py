"""Proof that a file still starts with the bytes that something was worked out from."""

from hashlib import sha256
from typing import IO, NamedTuple

_CHUNK_BYTES = 2**18


class Prefix(NamedTuple):
    size: int
    digest: bytes


def measure(stream: IO[bytes], size: int, earlier: Prefix | None = None) -> tuple[Prefix, bool]:
    """The first `size` bytes, and whether they start with `earlier`.

    Call it before the bytes are used: then a change in between spoils the proof, and not the result.
    """
    hashed = sha256()

    def up_to(end: int) -> Prefix:
        while data := stream.read(min(_CHUNK_BYTES, end - stream.tell())):
            hashed.update(data)
        return Prefix(stream.tell(), hashed.digest())

    stream.seek(0)
    is_kept = earlier is not None and up_to(min(earlier.size, size)) == earlier
    return up_to(size), is_kept
