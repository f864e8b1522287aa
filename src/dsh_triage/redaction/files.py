"""Redacts a stored log. Frame boundaries and framing damage stay, and bytes that cannot be decoded become zeros."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import zstandard

from dsh_triage.analysis.scan import Progress
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log import limits
from dsh_triage.log.frames import MAGIC, Flaw, Frames, Span
from dsh_triage.log.lines import parse_row
from dsh_triage.log.reader import Log
from dsh_triage.log.source import LogFile
from dsh_triage.log.writer import encode_row
from dsh_triage.redaction.parts import parts_of
from dsh_triage.redaction.rows import RowRedactor
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.schema.values import ABSENT

if TYPE_CHECKING:
    from dsh_triage.analysis.workers import Pool

_Writer = Callable[[Iterable[bytes | Span], bool], Iterator[bytes]]
"""Makes bytes of the redacted pieces of a log, which is compressed or not."""

_READ_BYTES = 2**18
_ROWS_HELD = 200_000
_BLOCK_BYTES = 2**17 - 1
_LONGEST_CLAIM = 2**21 - 1
_FRAME_START = MAGIC + b"\x04\x58"  # with a checksum, and a 2 MiB window
_COMPRESSED, _RESERVED = 2, 3


class _Line(NamedTuple):
    """A redacted line, whose `value` is ABSENT if it was not JSON, and the frames that end before its newline."""

    raw: bytes
    value: Any
    ending: bytes
    frame_ends: list[tuple[int, Span]]

    def pieces(self) -> Iterator[bytes | Span]:
        if self.value is ABSENT:
            text = bytes(len(self.raw)) if self.raw.strip(b"\r") else self.raw
        else:
            mark = codecs.BOM_UTF8 if self.raw.startswith(codecs.BOM_UTF8) else b""
            text = mark + encode_row(self.value)
        done = 0
        for offset, span in self.frame_ends:
            cut = -(-offset * len(text) // len(self.raw)) if offset else 0
            yield from (text[done:cut], span)
            done = cut
        yield text[done:] + self.ending


def _decoded(stream: IO[bytes], compressed: bool) -> Iterator[bytes | Span]:
    """What each frame decodes to, and then its span."""
    if not compressed:
        yield from iter(lambda: stream.read(_READ_BYTES), b"")
        return
    frames = Frames(stream)
    for span in frames.spans():
        if span.flaw in (None, Flaw.TORN, Flaw.OVERRUN):
            with suppress(zstandard.ZstdError):
                yield from frames.decode(span)
        yield span


def _decoded_part(stored: bytes, compressed: bool) -> Iterator[bytes | Span]:
    """The same for frames that are known to be sound, which need not be tried first."""
    if not compressed:
        yield stored
        return
    frames, zstd, span = Frames(io.BytesIO(stored)), zstandard.ZstdDecompressor(), Span(0, 0)
    while span.end < len(stored):
        span = frames.measure(span.end)
        yield zstd.decompressobj().decompress(stored[span.start : span.end])
        yield span


def _lines(pieces: Iterable[bytes | Span], redactor: RowRedactor, is_start: bool) -> Iterator[_Line]:
    unfinished = bytearray()
    frame_ends: list[tuple[int, Span]] = []
    numbers = count(1 if is_start else 2)

    def finish(ending: bytes) -> _Line:
        raw, ends, number = bytes(unfinished), frame_ends[:], next(numbers)
        unfinished.clear()
        frame_ends.clear()
        if limits.has_too_many_values(raw):
            raise TriageError(tr("cannot redact a line of more than {most:,} values", most=limits.MAX_LINE_VALUES))
        try:
            row = parse_row(number, raw.removeprefix(codecs.BOM_UTF8))
        except (ValueError, RecursionError):
            return _Line(raw, ABSENT, ending, ends)
        return _Line(raw, redactor.redact(row), ending, ends)

    for piece in pieces:
        if isinstance(piece, Span):
            frame_ends.append((len(unfinished), piece))
            if piece.flaw:
                yield finish(b"")
            continue
        *whole, rest = piece.split(b"\n")
        for line in whole:
            unfinished += line
            yield finish(b"\n")
        unfinished += rest
    yield finish(b"")


def _redacted(decoded: Iterable[bytes | Span], stand_ins: StandIns, is_start: bool) -> Iterator[bytes | Span]:
    redactor = RowRedactor(stand_ins)
    held: list[_Line] = []
    for line in _lines(decoded, redactor, is_start):
        held.append(line)
        if not redactor.waiting or len(held) > _ROWS_HELD:
            redactor.settle()
            for settled in held:
                yield from settled.pieces()
            held.clear()
    redactor.settle()
    for settled in held:
        yield from settled.pieces()


def _written_part(
    write: _Writer, compressed: bool, stand_ins: StandIns, stored: bytes, is_start: bool = False
) -> bytes:
    return b"".join(write(_redacted(_decoded_part(stored, compressed), stand_ins, is_start), compressed))


def _written(
    write: _Writer,
    file: LogFile,
    stand_ins: StandIns,
    progress: Progress | None,
    pool: "Pool | None",
    on_lost: Callable[[str], None] = lambda _: None,
) -> Iterator[bytes]:
    with file.open() as (stream, size):
        log = Log(file, stream, size)
        parts = parts_of(log)
        stream.seek(0)

        def decoded() -> Iterator[bytes | Span]:
            for piece in _decoded(stream, log.compressed):
                if isinstance(piece, Span) and piece.flaw:
                    on_lost(tr("{flaw} (at byte {start:,})", flaw=piece.flaw.words, start=piece.start))
                if progress:
                    progress(stream.tell(), size)
                yield piece

        if not parts:
            yield from write(_redacted(decoded(), stand_ins, is_start=True), log.compressed)
            return
        stored = (stream.read(len(part)) for part in parts)
        redact_part = partial(_written_part, write, log.compressed, stand_ins)
        yield redact_part(next(stored), is_start=True)  # Here, so that the workers get the header's time.
        for written in pool.in_order(redact_part, stored) if pool else map(redact_part, stored):
            if progress:
                progress(stream.tell(), size)
            yield written


def _block_header(kind: int, size: int, last: bool = False) -> bytes:
    return (size << 3 | kind << 1 | last).to_bytes(3, "little")


def _zeros(size: int) -> Iterator[bytes]:
    return (bytes(min(size - at, _READ_BYTES)) for at in range(0, size, _READ_BYTES))


def _damage(span: Span, begun: bool) -> Iterator[bytes]:
    """Zeros behind the few bytes that give a frame this flaw. A torn frame may have `begun` with sound blocks."""
    size = span.end - span.start
    if span.flaw is Flaw.INVALID:
        yield _FRAME_START
        blocks = range(0, max(size - len(_FRAME_START) - 7, 4), _BLOCK_BYTES)
        for at in blocks:
            length = min(blocks.stop - at, _BLOCK_BYTES)
            yield _block_header(_COMPRESSED, length, last=at == blocks[-1]) + bytes(length)
        yield bytes(4)
        return
    start = {
        Flaw.DESCRIPTOR: MAGIC + b"\x08",
        Flaw.BLOCK: _FRAME_START + _block_header(_RESERVED, 0),
        Flaw.TORN: (_FRAME_START + _block_header(_COMPRESSED, _BLOCK_BYTES))[:size],
        Flaw.OVERRUN: (b"" if begun else _FRAME_START) + _block_header(_COMPRESSED, _LONGEST_CLAIM),
    }.get(span.flaw or Flaw.MAGIC, b"")
    if not (begun and span.flaw is Flaw.TORN):
        yield start
        yield from _zeros((size if span.flaw is Flaw.MAGIC else min(size, _BLOCK_BYTES)) - len(start))


def _as_stored(pieces: Iterable[bytes | Span], compressed: bool) -> Iterator[bytes]:
    zstd = zstandard.ZstdCompressor(write_checksum=True)
    frame, begun = zstd.compressobj(), False
    for piece in pieces:
        if not isinstance(piece, Span):
            begun |= bool(piece)
            yield frame.compress(piece) if compressed else piece
            continue
        if piece.flaw is None:
            yield frame.flush()
        else:
            yield frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) if begun else b""
            yield from _damage(piece, begun)
        frame, begun = zstd.compressobj(), False


def _as_jsonl(pieces: Iterable[bytes | Span], _: bool) -> Iterator[bytes]:
    mid_line = False
    for piece in pieces:
        if not isinstance(piece, Span):
            mid_line = not piece.endswith(b"\n") if piece else mid_line
            yield piece
        elif mid_line and piece.flaw not in (None, Flaw.TORN):
            mid_line = False
            yield b"\n"


def redacted_log(
    file: LogFile, stand_ins: StandIns, progress: Progress | None = None, pool: "Pool | None" = None
) -> Iterator[bytes]:
    """The bytes of a log that is stored as `file` is."""
    return _written(_as_stored, file, stand_ins, progress, pool)


def redacted_jsonl(
    file: LogFile,
    stand_ins: StandIns,
    on_lost: Callable[[str], None],
    progress: Progress | None = None,
    pool: "Pool | None" = None,
) -> Iterator[bytes]:
    """The redacted lines alone. Frames that cannot be decoded have no place among them, and go to `on_lost`."""
    return _written(_as_jsonl, file, stand_ins, progress, pool, on_lost)
