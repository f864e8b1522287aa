"""The Details and JSON tabs."""

from collections.abc import Iterator
from contextlib import suppress

import orjson

from dsh_triage.analysis.state import Status
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.rows import Row
from dsh_triage.query.search import Excerpt
from dsh_triage.render.phrases import moment, place_words, seq_words
from dsh_triage.render.reading import render, render_chunks
from dsh_triage.reports.signal import signal_title
from dsh_triage.schema.values import as_object, dump_json
from dsh_triage.text import safe_line, safe_text
from dsh_triage.tui.actions import Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.links import ToLine, first_link, row_links
from dsh_triage.tui.views.findings import cut_off_page, problem_page, signal_page
from dsh_triage.tui.views.parts import BLANK, from_blocks, heading, link, marked

_PROBLEMS_SHOWN = 20
_TYPE_BESIDE_PLACE = 26


def time_of(row: Row) -> str:
    value = as_object(row.value)
    return moment(value.get("time", value.get("time0", value.get("createdAt"))))


def type_of(row: Row) -> str:
    return row.damage.words if row.damage else safe_line(row.type or tr("(no type)"), 80)


def details_page(document: Document, number: int, status: Status | None, keys: Keymap) -> Iterator[Paragraph]:
    """The link that a key follows from the table is labelled with that key."""
    first = first_link(document, number) if len(document.rows_at(number)) == 1 else None
    for part in _details(document, number, status, keys):
        if first and part.target == first.target and part.tone == "link":
            first = None
            yield part._replace(label=((f"{keys[Action.OPEN]} ", "key"), *part.label))
        else:
            yield part


def _details(document: Document, number: int, status: Status | None, keys: Keymap) -> Iterator[Paragraph]:
    index, rows = document.index, document.rows_at(number)
    row = index.row(number)
    for problem in document.marks.problems_in(rows)[:_PROBLEMS_SHOWN]:
        yield from (*problem_page(problem, keys, in_store=document.file.in_store), BLANK)
    signals = document.marks.signals_around(row.line)
    for signal in signals:
        if signal.evidence.lines[0] == row.line:
            yield from (*signal_page(signal, keys), BLANK)
    if status and status.state.is_cut_off and document.is_loaded and rows.stop == len(index):
        yield from (*cut_off_page(status, keys), BLANK)

    about = ["" if row.seq is None else seq_words(row.seq), place_words(None, row.line), time_of(row)]
    kind, place = type_of(row), " · ".join(filter(None, about))
    if len(kind) > _TYPE_BESIDE_PLACE:
        yield from (heading(kind), Paragraph(place, "dim"))
    else:
        yield Paragraph(place, "dim", ((kind + "  ", "heading"),))
    yield from (link(*each) for each in row_links(document, number))
    for signal in signals:
        if row.line in signal.evidence.lines[1:]:
            yield marked("↻", "detour", signal_title(signal), ToLine(signal.evidence.lines[0]))
    if len(rows) == 1:
        blocks, find = render(row, document.tool_of(number)), document.highlighter_for(rows)
        if find and find.first_in([type_of(row), *(block.text for block in blocks)]) is None:
            yield from _hit_elsewhere(find.excerpt(row))
        yield from from_blocks(blocks)
        return
    run = document.read_run(rows)
    yield Paragraph(tr("{count:,} rows of chunks. {key} unfolds them.", count=len(rows), key=keys[Action.FOLD]), "dim")
    if len(run) < len(rows):
        yield Paragraph(tr("The first {count:,} say this:", count=len(run) - 1), "dim")
    yield from from_blocks(render_chunks(run))


def _hit_elsewhere(excerpt: Excerpt | None) -> Iterator[Paragraph]:
    """The search reads fields that the page leaves out."""
    if excerpt:
        yield Paragraph(str(excerpt), "output", (("◆ ", "warning"), (tr("in its JSON:") + " ", "dim")))


def json_text(row: Row) -> str:
    """Indented where that can be done; else the stored line as it is. Not yet safe to show."""
    if row.damage is None:
        with suppress(TypeError, ValueError):
            # A value that orjson would write otherwise than it is stored, such as 1e400, fails to load here.
            return orjson.dumps(orjson.loads(row.raw), option=orjson.OPT_INDENT_2).decode()
        with suppress(TriageError):
            return dump_json(row.value, indent=2)
    return row.raw.decode(errors="backslashreplace") or row.detail


def json_page(document: Document, number: int) -> Iterator[Paragraph]:
    yield Paragraph(safe_text(json_text(document.index.row(number))), "output")
