"""The open log as the conversation it was. Its cursor is the table's."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dsh_triage.conversation.parts import kind_of
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.reports.reading import render_chunks
from dsh_triage.reports.signal import signal_title
from dsh_triage.reports.styles import Block, Style
from dsh_triage.reports.transcript import render_entry
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.lines import Line, Paragraph, wrap
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.views.parts import marked
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.log_frame import STRIP_CELLS, LogFrame, with_strip
from dsh_triage.tui.widgets.pager import Pager

_ENTRY_CHARACTERS = 60_000
_PROBLEMS_SHOWN = 5
_GUTTER_CELLS = 3
_INDENT: Line = (("  ", "plain"),)


class _Place(NamedTuple):
    item: int
    room: tuple[int, int]
    hit: tuple[str, int] | None
    """The search and the row, if the cursor is on a hit."""


class Transcript(LogFrame, Pager):
    IS_FILTERED = False

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._unfolded: set[int] = set()
        self._wrapped_for: object = None
        self._shown_place: object = None

    def handlers(self) -> Handlers:
        return {**super().handlers(), Action.FOLD: self._fold}

    def start_afresh(self) -> None:
        self.top, self.cursor = (0, 0), None
        self._unfolded, self._wrapped_for, self._shown_place = set(), None, None

    @property
    def count(self) -> int:
        return len(self.document.entries) if self.document else 0

    def is_stop(self, item: int) -> bool:
        return True

    def shows_cursor(self) -> bool:
        return True

    def lines_per_step(self) -> int:
        return max(1, self.room[1] // 3)

    def move(self, lines: int) -> None:
        before = self.cursor
        super().move(lines)
        if lines == 1 and self.cursor is not None and self.cursor != before:
            self.show_whole(self.cursor)

    def sync(self) -> None:
        """It goes where the document's cursor went."""
        super().sync()
        if (document := self.document) is None:
            return
        search = document.search
        state = (document.marks, len(document.index), search and (search.text, len(search.rows)))
        if state != self._wrapped_for:
            self._wrapped_for = state
            self.forget_wrapping()
        if self.count and (place := self._place(document)) != self._shown_place:
            self._shown_place = place
            self.reveal(place.item)
            if place.hit:
                self._uncover_hit(document, place.item)

    def _place(self, document: Document) -> _Place:
        row, search = document.row or 0, document.search
        return _Place(document.entry_of(row), self.room, (search.text, row) if search and row in search else None)

    def _uncover_hit(self, document: Document, item: int) -> None:
        start = document.entries[item]
        result = document.result_of(start)

        def is_in_sight(unfolded: bool) -> bool:
            texts = (text[:_ENTRY_CHARACTERS] for text, _ in self._blocks(document, start, result, unfolded))
            return document.highlighter is not None and document.highlighter.first_in(texts) is not None

        if not is_in_sight(False) and is_in_sight(True):
            self._unfolded.add(item)
            self.forget_wrapping()
        self.show_hit(item)

    def cursor_moved(self) -> None:
        if self.document and self.cursor is not None:
            self.document.go(self.document.entries[self.cursor])
            self._shown_place = self._place(self.document)

    def _fold(self) -> None:
        if self.cursor is not None:
            self._unfolded ^= {self.cursor}
            self.forget_wrapping()
            self.reveal(self.cursor)

    def body(self, width: int, height: int) -> list[Line]:
        if self.document is None:
            return []
        return with_strip(self.document, super().body(width - STRIP_CELLS, height), width, height)

    def dress(self, line: Line, number: int, selected: bool, width: int) -> Line:
        if selected and number == 0:
            return self.with_cursor(line, width)
        return ("▌" if selected and self.active else " ", "active"), *line

    def wrap_item(self, item: int, width: int) -> list[Line]:
        document = self.document
        assert document is not None
        index, entries = document.index, document.entries
        rows = range(entries[item], entries[item + 1] if item + 1 < len(entries) else len(index))
        result = document.result_of(rows.start)
        shown = [rows] if result is None or result in rows else [rows, range(result, result + 1)]
        hits = (row for part in shown for row in (document.search.among(part) if document.search else ()))
        find = document.highlighter if any(document.entry_of(row) == item for row in hits) else None
        width -= STRIP_CELLS + _GUTTER_CELLS
        lines = [line for part in self._paragraphs(document, item, result, shown) for line in wrap(part, width, find)]
        if kind_of(index.row(rows.start)) != "turn/start":
            lines.append(())
        first = document.marks.bracket(index.lines[rows.start], index.lines[rows.start])
        rest = "│  " if first[0] in "╭├│" else "   "
        first += "◆" if find else " "
        return [((rest if number else first, "detour"), *line) for number, line in enumerate(lines)]

    def _paragraphs(self, document: Document, item: int, result: int | None, shown: list[range]) -> Iterator[Paragraph]:
        room, start, marks = _ENTRY_CHARACTERS, document.entries[item], document.marks
        for at, (text, style) in enumerate(self._blocks(document, start, result, item in self._unfolded)):
            yield Paragraph(text[:room], style.value, _INDENT if at else ())
            if (room := room - len(text)) <= 0:
                yield Paragraph("… the rest is in the details pane", "dim", _INDENT)
                break
        line = document.index.lines[start]
        for signal in marks.signals_around(line):
            if signal.evidence.lines[0] == line:
                yield marked("↻", "detour", signal_title(signal))
        near = (problem for rows in shown for problem in marks.problems_in(rows))
        own = (problem for problem in near if document.entry_of(marks.row_of(problem) or 0) == item)
        for problem in islice(own, _PROBLEMS_SHOWN):
            yield marked(problem.glyph, problem.tone, problem.summary)

    def _blocks(self, document: Document, number: int, result: int | None, unfolded: bool) -> list[Block]:
        index = document.index
        row = index.row(number)
        if row.type in CHUNK_TYPES:
            chunks = document.read_run(index.run_at(number))
            return [Block("Assistant (unfinished)", Style.HEADING), *render_chunks(chunks)]
        return render_entry(row, None if result is None else index.row(result), unfolded=unfolded)
