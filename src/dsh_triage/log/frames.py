"""Zstandard frames, walked as DSH walks them and decoded in bounded memory."""

import io
import sys
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import IO, Any, NamedTuple

import zstandard

from dsh_triage.language import tr

MAGIC = b"\x28\xb5\x2f\xfd"
_BATCH_BYTES = 2**17
_PIECE_BYTES = 2**18
_TORN_SLICE_BYTES = 512  # Four stored bytes can decode to 128 KiB.
_MAX_BATCH_OUTPUT = 2**24
_MAX_FALSE_STARTS = 1000
_SAMPLE_BYTES = 4096
_DICTIONARY_ID_BYTES = (0, 1, 2, 4)
_CONTENT_SIZE_BYTES = (0, 2, 4, 8)
# Magic, descriptor, window, dictionary id and content size, by descriptor byte.
_HEADER_BYTES = [
    5 + (not d & 0x20) + _DICTIONARY_ID_BYTES[d & 3] + (_CONTENT_SIZE_BYTES[d >> 6] or bool(d & 0x20))
    for d in range(256)
]


class Flaw(Enum):
    MAGIC = auto()
    DESCRIPTOR = auto()
    BLOCK = auto()
    INVALID = auto()
    TORN = auto()
    OVERRUN = auto()

    @property
    def words(self) -> str:
        return {
            Flaw.MAGIC: tr("no zstd frame starts here"),
            Flaw.DESCRIPTOR: tr("the frame header has a reserved bit set"),
            Flaw.BLOCK: tr("the frame has a block of the reserved type"),
            Flaw.INVALID: tr("the frame does not decode, or fails its checksum"),
            Flaw.TORN: tr("the file ends inside this frame"),
            Flaw.OVERRUN: tr("the frame claims to run past the end of the file, although whole frames follow it"),
        }[self]


class Span(NamedTuple):
    """A stretch of the stored file: a complete frame, or else the flaw that it has."""

    start: int
    end: int
    flaw: Flaw | None = None
    is_zeros: bool = False
    """Whether a flawed stretch starts with nothing else."""


class Piece(NamedTuple):
    """Decoded bytes. They are not `committed` if their frame is unfinished."""

    data: bytes
    committed: bool = True
    start: int | None = None
    """Their offset in the stored file, if reading could begin there."""


class _Window(io.RawIOBase):
    """A span of a stream, as a stream."""

    def __init__(self, stream: IO[bytes], span: Span) -> None:
        self._stream, self._position, self._end = stream, span.start, span.end

    def read(self, size: int = -1) -> bytes:
        self._stream.seek(self._position)
        data = self._stream.read(min(size, self._end - self._position))
        self._position += len(data)
        return data


def _whole_frames_end(data: bytes) -> int:
    """Where the run of well-formed frames at the start of `data` ends. The quick form of `Frames.measure`."""
    end, size = 0, len(data)
    try:
        while data.startswith(MAGIC, end):
            descriptor = data[end + 4]
            at = end + _HEADER_BYTES[descriptor]
            while True:
                block = data[at] | data[at + 1] << 8 | data[at + 2] << 16
                if block & 6 == 6:
                    return end
                at += 4 if block & 6 == 2 else 3 + (block >> 3)
                if block & 1:
                    break
            at += descriptor & 4
            if at > size or descriptor & 0x18:
                break
            end = at
    except IndexError:
        pass
    return end


class Frames:
    """The frames of a seekable stream, or of its first `size` bytes."""

    def __init__(self, stream: IO[bytes], size: int = sys.maxsize) -> None:
        self._stream = stream
        self._end = size
        self._zstd = zstandard.ZstdDecompressor()
        self._false_starts = 0
        self.position = 0

    def read(self, start: int, size: int) -> bytes:
        self._stream.seek(start)
        return self._stream.read(max(0, min(size, self._end - start)))

    def _size(self) -> int:
        return min(self._stream.seek(0, io.SEEK_END), self._end)

    def measure(self, start: int) -> Span:
        """The frame at `start`, by its structure alone. A flawed one is given the rest of the file."""
        size = self._size()
        head = self.read(start, min(5, size - start))
        if len(head) >= 4 and head[:4] != MAGIC:
            return Span(start, size, Flaw.MAGIC)
        if len(head) < 5:
            return Span(start, size, Flaw.TORN)
        if head[4] & 0x18:
            return Span(start, size, Flaw.DESCRIPTOR)
        at = start + _HEADER_BYTES[head[4]]
        while at + 3 <= size:
            block = int.from_bytes(self.read(at, 3), "little")
            if block & 6 == 6:
                return Span(start, size, Flaw.BLOCK)
            at += 4 if block & 6 == 2 else 3 + (block >> 3)
            if block & 1:
                at += head[4] & 4
                return Span(start, at) if at <= size else Span(start, size, Flaw.TORN)
        return Span(start, size, Flaw.TORN)

    def reader(self, span: Span) -> Any:
        """What whole frames decode to, as a raw stream."""
        return self._zstd.stream_reader(_Window(self._stream, span), read_across_frames=True)

    def decode(self, span: Span) -> Iterator[bytes]:
        """As much of one frame as decodes. Raises ZstdError at the place where it does not."""
        if span.flaw is Flaw.TORN:
            yield from self._decode_unfinished(_Window(self._stream, span))
            return
        reader = self.reader(span)
        while data := reader.read(_PIECE_BYTES):
            yield data

    def _decode_unfinished(self, window: _Window) -> Iterator[bytes]:
        """`stream_reader` would keep back the end of the last block, which DSH does recover."""
        decoder, decoded = self._zstd.decompressobj(), bytearray()
        while stored := window.read(_TORN_SLICE_BYTES):
            decoded += decoder.decompress(stored)
            if len(decoded) >= _PIECE_BYTES:
                yield bytes(decoded)
                decoded.clear()
        if decoded:
            yield bytes(decoded)

    def _decodes(self, span: Span) -> bool:
        try:
            next(self.decode(span), b"")
        except zstandard.ZstdError:
            return False
        return True

    def _next_sound_frame(self, after: int) -> int | None:
        at = after + 1
        while len(data := self.read(at, _BATCH_BYTES)) >= len(MAGIC) and self._false_starts < _MAX_FALSE_STARTS:
            found = data.find(MAGIC)
            if found < 0:
                at += len(data) - len(MAGIC) + 1
                continue
            span = self.measure(at + found)
            if span.flaw is None and self._decodes(span):
                return span.start
            self._false_starts += 1
            at += found + 1
        return None

    def _widen(self, span: Span, flaw: Flaw) -> Span:
        """Damage reaches to the next frame that can be read."""
        following = self._next_sound_frame(span.start)
        if following is None:
            end = span.end if flaw is Flaw.TORN else self._size()
        else:
            end, flaw = following, Flaw.OVERRUN if flaw is Flaw.TORN else flaw
        return Span(span.start, end, flaw, not any(self.read(span.start, min(end - span.start, _SAMPLE_BYTES))))

    def spans(self) -> Iterator[Span]:
        """Every frame and every flawed stretch, in order, covering the file."""
        start = 0
        while start < self._size():
            span = self.measure(start)
            if span.flaw is None:
                try:
                    for _ in self.decode(span):
                        pass
                except zstandard.ZstdError:
                    span = span._replace(flaw=Flaw.INVALID)
            if span.flaw:
                span = self._widen(span, span.flaw)
            yield span
            start = span.end

    def one(self, wait: Callable[[], bool] | None = None) -> Iterator[Piece | Span]:
        """The frame at `position`: what it decodes to, then its span if it is flawed."""
        span = self.measure(self.position)
        while span.flaw is Flaw.TORN and wait and self._next_sound_frame(span.start) is None and wait():
            span = self.measure(self.position)
        flaw = span.flaw
        if flaw in (None, Flaw.TORN):
            start: int | None = span.start
            try:
                for data in self.decode(span):
                    self.position = max(self.position, min(self._stream.tell(), span.end))
                    yield Piece(data, flaw is None, start)
                    start = None
            except zstandard.ZstdError:
                flaw = flaw or Flaw.INVALID
        if flaw:
            span = self._widen(span, flaw)
        self.position = span.end
        if flaw:
            yield span

    def rest(self, wait: Callable[[], bool] | None = None) -> Iterator[Piece | Span]:
        """All from `position` on. At the end of the file, `wait` says whether to look for more."""
        while True:
            data = self.read(self.position, _BATCH_BYTES)
            if not data:
                if wait and wait():
                    continue
                return
            length = _whole_frames_end(data)
            decoded = self._decode_batch(data[:length]) if length else None
            if decoded is not None:
                start, self.position = self.position, self.position + length
                yield from (Piece(data, start=None if index else start) for index, data in enumerate(decoded))
                continue
            end = self.position + max(length, 1)
            while self.position < end:
                yield from self.one(wait)

    def _decode_batch(self, frames: bytes) -> list[bytes] | None:
        """Many small frames in few calls; None if they must be taken one at a time."""
        reader = self._zstd.stream_reader(frames, read_across_frames=True)
        decoded: list[bytes] = []
        try:
            while data := reader.read(_PIECE_BYTES):
                decoded.append(data)
                if len(decoded) * _PIECE_BYTES > _MAX_BATCH_OUTPUT:
                    return None
        except zstandard.ZstdError:
            return None
        return decoded
