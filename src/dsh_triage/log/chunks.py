"""Where the text of indexed rows is kept.

Most of it stays in the log, and is read again from the nearest seam. Rows that have no seam near them, as in a log that
is one huge frame, are copied to a private file that has no name.
"""

import tempfile
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import IO, NamedTuple
from zlib import crc32

import zstandard

from dsh_triage.language import tr
from dsh_triage.log.seek_points import SeekPoint, raws_from
from dsh_triage.log.source import LogFile

_NEAR_BYTES = 2**22
"""So much is decoded within a few milliseconds."""
_CACHED_CHUNKS = 8


class Chunk(NamedTuple):
    """Consecutive rows, the first of which comes `skipped` rows after `seam`.

    `copy` is their packed text if they are not to be read from the log, and empty once it has been put elsewhere.
    """

    rows: range
    seam: SeekPoint | None
    skipped: int
    checksum: int
    copy: bytes | None

    def without_text(self) -> "Chunk":
        return self._replace(copy=b"") if self.copy else self


def _pack(text: bytes) -> bytes:
    return zstandard.compress(text, level=-1)


class ChunkWriter:
    """Until it is given a seam, it copies everything."""

    def __init__(self) -> None:
        self._seam: SeekPoint | None = None
        self._rows_past_seam = self._bytes_past_seam = 0

    def pass_seam(self, seam: SeekPoint) -> None:
        if seam != self._seam:
            self._seam, self._rows_past_seam, self._bytes_past_seam = seam, 0, 0

    def chunk(self, rows: range, raws: list[bytes], may_change: bool) -> Chunk:
        text, skipped = b"\n".join(raws), self._rows_past_seam
        self._rows_past_seam += len(raws)
        self._bytes_past_seam += len(text)
        is_copied = may_change or self._seam is None or self._bytes_past_seam > _NEAR_BYTES
        return Chunk(rows, self._seam, skipped, crc32(text), _pack(text) if is_copied else None)


class Copier:
    """Makes the copies of chunks anew. Given in order, a huge frame is decoded only once."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._seam: SeekPoint | None = None
        self._raws: Iterator[bytes] = iter(())
        self._taken = 0

    def with_text(self, chunk: Chunk) -> Chunk:
        if chunk.copy is None or chunk.seam is None:
            return chunk
        if chunk.seam != self._seam:
            self._seam, self._raws, self._taken = chunk.seam, raws_from(self._stream, chunk.seam), 0
        start, end = chunk.skipped - self._taken, chunk.skipped + len(chunk.rows) - self._taken
        self._taken += end
        return chunk._replace(copy=_pack(b"\n".join(islice(self._raws, start, end))))


class Chunks:
    """`file` is opened only for a moment at a time, so that it can be repaired, moved or deleted meanwhile."""

    def __init__(self, file: LogFile | None) -> None:
        self._file = file
        self._chunks: list[Chunk] = []
        self._offsets = array("Q", [0])
        self._spool = tempfile.TemporaryFile(prefix="dsh-triage-")  # noqa: SIM115
        self._raws = lru_cache(_CACHED_CHUNKS)(self._read)

    def close(self) -> None:
        self._raws.cache_clear()
        self._spool.close()

    def extend(self, chunks: list[Chunk]) -> None:
        """Raises OSError if there is no room for the copies."""
        self._spool.seek(self._offsets[-1])
        self._spool.writelines(chunk.copy for chunk in chunks if chunk.copy)
        self._spool.flush()
        for chunk in chunks:
            self._chunks.append(chunk.without_text())
            self._offsets.append(self._offsets[-1] + len(chunk.copy or b""))

    def raw(self, number: int) -> bytes:
        """Raises OSError if the log no longer holds the row as it was indexed."""
        at = bisect_right(self._chunks, number, key=lambda chunk: chunk.rows.start) - 1
        return self._raws(at)[number - self._chunks[at].rows.start]

    def _read(self, at: int) -> list[bytes]:
        chunk = self._chunks[at]
        if chunk.copy is None and chunk.seam and self._file:
            with self._file.open() as (stream, _):
                raws = list(islice(raws_from(stream, chunk.seam), chunk.skipped, chunk.skipped + len(chunk.rows)))
            text = b"\n".join(raws)
        else:
            self._spool.seek(self._offsets[at])
            text = zstandard.decompress(self._spool.read(self._offsets[at + 1] - self._offsets[at]))
            raws = text.split(b"\n")
        if (len(raws), crc32(text)) != (len(chunk.rows), chunk.checksum):
            raise OSError(tr("the log has changed since it was read"))
        return raws
