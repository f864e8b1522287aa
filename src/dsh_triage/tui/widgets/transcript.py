"""The open log as the conversation it was, for reading. Its cursor is the table's."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dsh_triage.conversation.parts import kind_of
from dsh_triage.language import tr
from dsh_triage.reports.signal import signal_title
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.lines import Line, Paragraph, wrap
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.filtered_entries import FilteredEntries
from dsh_triage.tui.model.links import sub_agent_of
from dsh_triage.tui.model.marks import glyph_of, one_line, tone_of
from dsh_triage.tui.views.parts import marked
from dsh_triage.tui.views.reading import is_call, passage_lines, shown_texts
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.log_frame import NO_MATCH, STRIP_CELLS, LogFrame, with_strip
from dsh_triage.tui.widgets.pager import Pager

_PROBLEMS_SHOWN = 5
_GUTTER_CELLS = 3
_AFTER_A_GAP = ("turn/start", "turn/end", "user/message", "assistant/message")


class _Place(NamedTuple):
    item: int
    room: tuple[int, int]
    hit: tuple[str, int] | None
    """The search and the row, if the cursor is on a hit."""


class TranscriptPane(LogFrame, Pager):
    """Its items are the entries, or under a filter those that it leaves."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.start_afresh()

    def handlers(self) -> Handlers:
        return {**super().handlers(), Action.FOLD: self._fold}

    def start_afresh(self) -> None:
        self.top, self.cursor = (0, 0), None
        self._unfolded: set[int] = set()
        self._sieve: FilteredEntries | None = None
        self._wrapped_for: object = None
        self._shown_place: object = None
        self._wrapped_within: tuple[int, int] | None = None
        """How many rows and items there were, if more of them could change what has been wrapped."""

    @property
    def count(self) -> int:
        if self._sieve:
            return len(self._sieve.entries)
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
        if document.filter is not (self._sieve and self._sieve.matches):
            self._sieve = FilteredEntries(document, document.filter) if document.filter else None
            self._shown_place = None
        if self._sieve and self._sieve.sift():
            self.host.update_soon()
        hits = document.search and (document.search.text, len(document.search.rows))
        family = self.state.entry and len(self.state.entry.children)
        version = (document.marks, hits, self._sieve, family)
        if version != self._wrapped_for or self._wrapped_within not in (None, (len(document.index), self.count)):
            self._wrapped_for, self._wrapped_within = version, None
            self.forget_wrapping()
        if self.count and (place := self._place(document)) != self._shown_place:
            self._shown_place = place
            self.reveal(place.item)
            if place.hit:
                self._uncover_hit(document, place.item)

    def cursor_moved(self) -> None:
        if self.document and self.cursor is not None:
            self.document.go((self._sieve.rows if self._sieve else self.document.entries.starts)[self.cursor])
            self._shown_place = self._place(self.document)

    def body(self, width: int, height: int) -> list[Line]:
        if self.document is None:
            return []
        lines = super().body(width - STRIP_CELLS, height)
        if not lines and self._sieve and self._sieve.matches.progress == 1:
            lines = [NO_MATCH]
        return with_strip(self.document, lines, width, height)

    def dress(self, line: Line, number: int, selected: bool, width: int) -> Line:
        if selected and number == 0:
            return self.with_cursor(line, width)
        return ("▌" if selected and self.active else " ", "active"), *line

    def wrap_item(self, item: int, width: int) -> list[Line]:
        document, entry = self.document, self._entry(item)
        assert document is not None
        index, starts = document.index, document.entries.starts
        rows = range(starts[entry], starts[entry + 1] if entry + 1 < len(starts) else len(index))
        result = document.entries.result_under(rows.start, index)
        shown = [rows] if result is None or result in rows else [rows, range(result, result + 1)]
        hits = (row for part in shown for row in (document.search.among(part) if document.search else ()))
        find = document.highlighter if any(document.entry_of(row) == entry for row in hits) else None
        width = max(4, width - STRIP_CELLS - _GUTTER_CELLS)
        lines: list[Line] = []
        passages = document.entries.passages(entry, index)
        if item + 1 == self.count or any(is_call(passage) and passage.result is None for passage in passages):
            self._wrapped_within = (len(index), self.count)
        for passage in passages:
            lines += passage_lines(document, passage, entry in self._unfolded, width, find)
        lines += [line for note in self._notes(document, entry, shown) for line in wrap(note, width)]
        if not lines or self._is_set_apart(document, item, len(lines)):
            lines.append(())
        first = document.marks.bracket(index.lines[rows.start], index.lines[rows.start])
        rest = "│  " if first[0] in "╭├│" else "   "
        first += "◆" if find else " "
        return [((rest if number else first, "detour"), *line) for number, line in enumerate(lines)]

    def _is_set_apart(self, document: Document, item: int, height: int) -> bool:
        """One-line entries stand together, until somebody speaks."""
        if height > 1 or item + 1 == self.count:
            return True
        starts = document.entries.starts
        this, following = (kind_of(document.index.row(starts[self._entry(at)])) for at in (item, item + 1))
        return this != "turn/start" and following in _AFTER_A_GAP

    def _entry(self, item: int) -> int:
        return self._sieve.entries[item] if self._sieve else item

    def _place(self, document: Document) -> _Place:
        row, search = document.row or 0, document.search
        item = document.entry_of(row)
        if self._sieve:
            item = min(bisect_left(self._sieve.entries, item), self.count - 1)
        return _Place(item, self.room, (search.text, row) if search and row in search else None)

    def _uncover_hit(self, document: Document, item: int) -> None:
        passages = document.entries.passages(self._entry(item), document.index)

        def is_in_sight(unfolded: bool) -> bool:
            texts = [text for passage in passages for text in shown_texts(passage, unfolded)]
            return document.highlighter is not None and document.highlighter.first_in(texts) is not None

        if not is_in_sight(False) and is_in_sight(True):
            self._unfolded.add(self._entry(item))
            self.forget_wrapping()
        self.show_hit(item)

    def _fold(self) -> None:
        if self.cursor is not None:
            self._unfolded ^= {self._entry(self.cursor)}
            self.forget_wrapping()
            self.reveal(self.cursor)

    def _notes(self, document: Document, entry: int, shown: list[range]) -> Iterator[Paragraph]:
        start, marks = shown[0].start, document.marks
        if child := sub_agent_of(document, self.state.entry, start):
            label = ((f"  {self.state.keys[Action.OPEN]} ", "key"), ("→ ", "link"))
            yield Paragraph(tr("sub-agent: {title}", title=child.title), "link", label)
        line = document.index.lines[start]
        for signal in marks.signals_around(line):
            if signal.evidence.lines[0] == line:
                yield marked("↻", "detour", signal_title(signal))
        near = (problem for rows in shown for problem in marks.problems_in(rows))
        own = (problem for problem in near if document.entry_of(marks.row_of(problem) or 0) == entry)
        for problem in islice(own, _PROBLEMS_SHOWN):
            yield marked(glyph_of(problem), tone_of(problem), one_line(problem))
