"""The pieces that pages are made of."""

from collections.abc import Iterable, Iterator

from rich.segment import Segment

from dsh_triage.language import tr
from dsh_triage.render.columns import padded
from dsh_triage.render.styles import Block
from dsh_triage.tui.lines import Paragraph

BLANK = Paragraph()
_LABEL_CELLS = 13


def heading(text: str) -> Paragraph:
    return Paragraph(text, "heading")


def labelled(label: str, text: str, tone: str = "plain", cells: int = _LABEL_CELLS) -> Paragraph:
    return Paragraph(text, tone, ((padded(label, cells), "dim"),))


def marked(glyph: str, tone: str, text: str, target: object = None) -> Paragraph:
    return Paragraph(text, tone if target is None else "plain", ((f"{glyph} ", tone),), target)


def link(label: str, place: str, target: object) -> Paragraph:
    return Paragraph(tr("{label}: {place}", label=label, place=place), "link", (("→ ", "link"),), target)


def from_blocks(blocks: Iterable[Block]) -> Iterator[Paragraph]:
    return (Paragraph(block.text, block.style.value) for block in blocks)


def hanging(blocks: Iterable[Block], cells: int | None = None) -> Iterator[Paragraph]:
    """A report whose lines wrap under their own text: past their indent and sign, or past so many `cells`."""
    for block in blocks:
        if block.text or not block.in_shell:
            for line in block.text.split("\n"):
                rest = line.lstrip(" ") if cells is None else Segment(line).split_cells(cells)[1].text
                yield Paragraph(rest, block.style.value, ((block.lead + line.removesuffix(rest), block.style.value),))
