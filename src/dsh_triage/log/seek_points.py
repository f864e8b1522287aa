"""The text of stored rows, read again from the middle of a log without parsing it."""

from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

from dsh_triage.log.frames import Frames, Piece, Span

_PLAIN_PIECE_BYTES = 2**18


class SeekPoint(NamedTuple):
    """A stored offset at which a line begins, and in a compressed log a frame too."""

    offset: int
    compressed: bool


def raws_from(stream: IO[bytes], seam: SeekPoint) -> Iterator[bytes]:
    """The `raw` of each row that `Lines` makes from there on, damaged ones too."""
    unfinished: list[bytes] = []
    for piece in _pieces(stream, seam):
        # Frame damage is a row, and holds the line that it cut short.
        *ended, rest = [b"", b""] if isinstance(piece, Span) else piece.data.split(b"\n")
        if ended:
            ended[0] = b"".join([*unfinished, ended[0]])
            unfinished.clear()
            yield from ended
        if rest:
            unfinished.append(rest)
    if unfinished:
        yield b"".join(unfinished)


def _pieces(stream: IO[bytes], seam: SeekPoint) -> Iterator[Piece | Span]:
    if seam.compressed:
        frames = Frames(stream)
        frames.position = seam.offset
        return frames.rest()
    stream.seek(seam.offset)
    return map(Piece, iter(partial(stream.read, _PLAIN_PIECE_BYTES), b""))
