"""Text as the panes hold it. It is never read as markup, and must already have passed through `text.py`."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment

from dsh_triage.render.columns import cut, folded

Span = tuple[str, str]
"""Text and its tones, such as "error" or "dim cursor". `themes.py` has them all."""
Line = tuple[Span, ...]
Finder = Callable[[str], Iterable[tuple[int, int]]]

_PIECE_CHARACTERS = 2000
_LINES_REMEMBERED = 2048
"""A key changes few of the lines on screen, and measuring their cells is most of the work of painting."""


class Paragraph(NamedTuple):
    """Text to wrap. `label` stands to the left of its first line, and `enter` goes to `target`."""

    text: str = ""
    tone: str = "plain"
    label: Line = ()
    target: object = None


def width_of(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


@lru_cache(_LINES_REMEMBERED)
def fit(line: Line, width: int, filler: Span = (" ", "plain")) -> Line:
    """Cut or filled to exactly this many cells."""
    fitted = []
    for text, tone in line:
        if text and width > 0:
            fitted.append((shown := cut(text, width), tone))
            width -= cell_len(shown)
    return (*fitted, (filler[0] * width, filler[1])) if width > 0 else tuple(fitted)


def spread(left: Line, right: Line, width: int) -> Line:
    """`right` at the right edge, and as much of `left` as there is room for."""
    return (*fit(left, width - width_of(right)), *right)


def toned(line: Line, tone: str) -> Line:
    return tuple((text, f"{own} {tone}") for text, own in line)


def lit(line: Line, find: Finder | None) -> Line:
    """With what is found in its text highlighted, across its spans."""
    if find is None:
        return line
    hits = list(find("".join(text for text, _ in line)))
    spans, offset = [], 0
    for text, tone in line:
        done = 0
        for start, end in ((max(0, start - offset), min(len(text), end - offset)) for start, end in hits):
            if start < end:
                spans += [(text[done:start], tone), (text[start:end], f"{tone} hit")]
                done = end
        spans.append((text[done:], tone))
        offset += len(text)
    return tuple(spans)


def shifted(line: Line, cells: int) -> Line:
    """Without its first cells."""
    spans = []
    for text, tone in line:
        spans.append((Segment(text).split_cells(cells)[1].text if cells > 0 else text, tone))
        cells -= cell_len(text)
    return tuple(spans)


def wrap(paragraph: Paragraph, width: int, find: Finder | None = None) -> list[Line]:
    indent = min(width_of(paragraph.label), width // 2)
    parts = (part for text in paragraph.text.split("\n") for part in folded(text, max(2, width - indent)))
    first, *rest = (lit(((part, paragraph.tone),), find) for part in parts)
    label = fit(paragraph.label, indent) if paragraph.text else paragraph.label
    return [(*label, *first), *(((" " * indent, paragraph.tone), *line) for line in rest)]


def in_pieces(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """Long paragraphs as many short ones, so that only what is on screen has to be wrapped."""
    for paragraph in paragraphs:
        text, start = paragraph.text, 0
        while len(text) - start > _PIECE_CHARACTERS:
            limit = start + _PIECE_CHARACTERS
            end = text.rfind("\n", start, limit)
            end = text.rfind(" ", start, limit) if end < 0 else end
            yield paragraph._replace(text=text[start : limit if end < 0 else end])
            paragraph = Paragraph("", paragraph.tone, ((" " * width_of(paragraph.label), "plain"),))
            start = limit if end < 0 else end + 1
        yield paragraph._replace(text=text[start:]) if start else paragraph
