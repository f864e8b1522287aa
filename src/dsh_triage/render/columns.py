"""Tables that fit a width, measured in a terminal's cells."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rich.cells import cell_len, chop_cells, set_cell_size

Item = TypeVar("Item")

GAP = "  "
_EIGHTHS = " ▏▎▍▌▋▊▉"
_WIDE = "[\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60]"
_BREAKS = (
    re.compile(f" |(?:(?<={_WIDE})|(?={_WIDE}))(?<![（“《「])(?![，。、；：？！）”》」])(?=.)"),
    # A path or compact JSON still has better places to break than the middle of a word.
    re.compile("(?<=[/,])"),
)


@dataclass(frozen=True, slots=True)
class Column(Generic[Item]):
    heading: str
    text: Callable[[Item], str]
    """One line, safe to show."""
    order: Callable[[Item], Any] | None = None
    """The key to sort by, if not the text."""
    is_number: bool = False
    least: int | None = None
    """The cells that it may be cut down to."""
    spare: int = 0
    """Where there is no room, the columns with the highest are left out. One with 0 never is."""
    tone: Callable[[Item], str] = lambda item: "plain"
    is_path: bool = False
    """A path is cut at its start."""

    def fitted(self, text: str, cells: int) -> str:
        if _cells_in(text) > cells:
            text = cut(text[::-1], cells)[::-1] if self.is_path else cut(text, cells)
        padding = " " * (cells - _cells_in(text))
        return padding + text if self.is_number else text + padding


def cut(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def padded(text: str, cells: int) -> str:
    """With one space at least."""
    return text + " " * max(1, cells - cell_len(text))


def _cells_in(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def widest(texts: Iterable[str]) -> int:
    return max(map(_cells_in, set(texts)))


def widths_within(
    columns: Sequence[Column[Item]], natural: Sequence[int], width: int, keep: int | None = None
) -> dict[int, int]:
    """The cells for each column that is shown, by its position. `keep` is shown whatever else has to go."""
    shown = {at: min(natural[at], column.least or natural[at]) for at, column in enumerate(columns)}

    def room() -> int:
        return width - sum(shown.values()) - len(GAP) * (len(shown) - 1)

    for spare in sorted({column.spare for column in columns} - {0}, reverse=True):
        if room() < 0:
            shown = {at: cells for at, cells in shown.items() if columns[at].spare != spare or at == keep}
    while room() < 0 and max(shown.values()) > 1:
        shown[max(shown, key=shown.__getitem__)] -= 1
    while room() > 0 and (short := [at for at in shown if shown[at] < natural[at]]):
        shown[min(short, key=lambda at: shown[at] / (columns[at].least or 1))] += 1
    return shown


def table_lines(
    columns: Sequence[Column[Item]], items: Sequence[Item], width: int | None, keep: int | None = None
) -> tuple[list[str], list[str]]:
    """The headings and a line for each item, and the headings that there was no room for."""
    texts = [[column.heading, *map(column.text, items)] for column in columns]
    natural = [widest(each) for each in texts]
    widths = dict(enumerate(natural)) if width is None else widths_within(columns, natural, width, keep)
    fitted = []
    for at, cells in widths.items():
        known = {text: columns[at].fitted(text, cells) for text in set(texts[at])}
        fitted.append(map(known.__getitem__, texts[at]))
    lines = [GAP.join(row).rstrip() for row in zip(*fitted, strict=True)]
    return lines, [column.heading for at, column in enumerate(columns) if at not in widths]


def folded(text: str, width: int) -> Iterator[str]:
    """One line as several of at most `width` cells. Chinese has no spaces, and may break after any character."""
    start = 0
    while True:
        piece = text[start : start + width]
        if not piece.isascii():
            piece = next(filter(None, chop_cells(text[start : start + 2 * width], width)))
        end = start + len(piece)
        if end >= len(text):
            yield piece
            return
        half = start + len(piece) // 2 + 1
        for breaks in _BREAKS:
            if places := [found.start() for found in breaks.finditer(text, half, end + 1) if found.start() <= end]:
                end = places[-1]
                break
        yield text[start:end]
        start = end + (text[end] == " ")


def wrapped(notes: Iterable[str], width: int | None) -> list[str]:
    return ["\n".join(folded(note, width)) if width else note for note in notes]


def bar(amount: float, most: float, cells: int) -> str:
    """Anything above nothing shows."""
    if amount <= 0:
        return ""
    whole, part = divmod(max(1, round(8 * cells * amount / most)), 8)
    return "█" * whole + _EIGHTHS[part].strip()


def byte_size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5 or unit == "GB":
            break
        count /= 1000
    return f"{count:.1f} {unit}" if count < 9.95 and unit != "B" else f"{count:.0f} {unit}"
