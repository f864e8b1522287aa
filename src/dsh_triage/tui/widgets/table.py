"""The stored rows of the open log, one to a line."""

from functools import partial

from rich.cells import set_cell_size

from dsh_triage.language import tr
from dsh_triage.render.columns import cut, padded
from dsh_triage.render.styles import Block, Style
from dsh_triage.render.summary import summarise, summarise_chunks
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.lines import Line, lit, shifted, width_of
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.marks import glyph_of, tone_of
from dsh_triage.tui.views.event import time_of, type_of
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.log_frame import NO_MATCH, STRIP_CELLS, LogFrame, with_strip
from dsh_triage.tui.widgets.row_list import RowList

_ROOM_FOR_TIME = 78
_ROOM_FOR_DATE = 110
_SIDEWAYS_CELLS = 24
_SUMMARIES_KEPT = 1000
_RUN_ROWS_SUMMARISED = 40
_END: Line = ((f"     ── {tr('end of the log')} ──", "dim"),)


def _type_cell(kind: str, cells: int) -> str:
    """Types of one family differ at their ends, so a long one loses its start."""
    return set_cell_size(cut(kind[::-1], cells)[::-1], cells + 1)


class EventTable(LogFrame, RowList):
    HEADER_LINES = 1

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._summaries: dict[range, tuple[str, str, Block]] = {}
        self._seq_cells = self._turn_cells = 0
        self._stepped_to: int | None = None
        self._shift = self._overflow = 0
        """How far it is scrolled to the right, and how many cells of the rows in sight lie beyond its edge."""

    def handlers(self) -> Handlers:
        """Once it is back at its left edge, `left` goes on to the tree."""
        right: Handlers = {Action.RIGHT: partial(self._scroll, min(_SIDEWAYS_CELLS, self._overflow))}
        left: Handlers = {Action.LEFT: partial(self._scroll, -_SIDEWAYS_CELLS)} if self._shift else {}
        return {**super().handlers(), **right, **left}

    def _scroll(self, cells: int) -> None:
        self._shift = max(0, self._shift + cells)

    def start_afresh(self) -> None:
        self.top, self._stepped_to, self._shift = 0, None, 0
        self._summaries.clear()
        self._seq_cells, self._turn_cells = 4, 5

    @property
    def count(self) -> int:
        return self.document.count if self.document else 0

    @property
    def cursor(self) -> int:
        return self.document.position if self.document else 0

    def put_cursor(self, position: int) -> None:
        if self.document:
            self._stepped_to = self.document.shown[position]
            self.document.go(self._stepped_to)

    def body(self, width: int, height: int) -> list[Line]:
        document = self.document
        if document is None:
            return []
        self._widen_columns(document)
        self._overflow = 0
        # Where rows have no room for a date, the title of their column has that of the cursor's.
        has_date = document.row is not None and width < _ROOM_FOR_DATE
        date = has_date and self._summary(document, document.rows_at(document.row or 0))[0][:10]
        titles = self._columns(date or tr("time"), tr("turn"), width) + set_cell_size(
            tr("type"), self._type_cells(width)
        )
        heading = (
            ("    " + "#".rjust(self._seq_cells) + "  ", "dim"),
            *shifted(((f"{titles} {tr('summary')}", "dim"),), self._shift),
        )
        # After a jump, what came before the row and what came after it both matter.
        margin = 0 if document.row == self._stepped_to else (height - 1) // 3
        is_whole = document.is_loaded and not (document.following or document.filter or document.error)
        rows = self.rows(width - STRIP_CELLS, height - 1, margin, _END if is_whole else ())
        if not document.count and document.filter and document.filter.progress == 1:
            rows = [NO_MATCH]
        return [heading, *with_strip(document, rows, width, height - 1)]

    def line_at(self, position: int, width: int) -> Line:
        document = self.document
        assert document is not None
        index, number = document.index, document.shown[position]
        rows = document.rows_at(number)
        time, kind, summary = self._summary(document, rows)
        problems = document.marks.problems_in(rows)
        mark = (glyph_of(problems[0]), f"{tone_of(problems[0])} heading") if problems else (" ", "dim")
        kind_tone = "dim" if summary.style is Style.DIM or not summary.text else "output"
        said = lit(((summary.text, summary.style.value),), find := document.highlighter_for(rows))
        if problems:
            kind_tone = tone_of(problems[0])
            detail = safe_line(problems[0].detail, 300).removeprefix(f"{kind} ")
            said = ((detail, kind_tone), ("  ", "plain"), *(() if summary.text in detail else said))
        elif find:
            mark = ("◆", "warning")
        seq, turn, step = index.seq_of(number), index.turns[number], index.steps[number]
        place = f"{turn}.{step}" if step else str(turn or "")
        bracket = document.marks.bracket(index.lines[rows[0]], index.lines[rows[-1]])
        whole = width + STRIP_CELLS
        columns = self._columns(time[5:] if whole >= _ROOM_FOR_DATE else time[-8:], place, whole)
        line: Line = (
            (bracket, "detour" if document.marks.detour_starts else "dim"),
            mark,
            (cut("" if seq is None else str(seq), 8).rjust(self._seq_cells) + "  ", "dim"),
            *shifted(((columns, "dim"), (_type_cell(kind, self._type_cells(whole)), kind_tone), *said), self._shift),
        )
        self._overflow = max(self._overflow, width_of(line) - width)
        return line

    def _columns(self, time: str, place: str, width: int) -> str:
        clock = set_cell_size(time, 16 if width >= _ROOM_FOR_DATE else 11) if width >= _ROOM_FOR_TIME else ""
        return clock + padded(cut(place, 9), self._turn_cells)

    def _type_cells(self, width: int) -> int:
        return 23 if width >= 110 else 19 if width >= 70 else 17

    def _widen_columns(self, document: Document) -> None:
        """Columns only grow, so that the rows do not jitter."""
        if (row := document.row) is not None:
            index = document.index
            highest = max(index.seqs[-1], index.seqs[row], len(index) - 2, 0)
            self._seq_cells = max(self._seq_cells, min(8, len(str(highest)) + 1))
            self._turn_cells = max(self._turn_cells, min(10, len(f"{len(index.turn_starts)}.00 ")))

    def _summary(self, document: Document, rows: range) -> tuple[str, str, Block]:
        if rows not in self._summaries:
            if len(self._summaries) >= _SUMMARIES_KEPT:
                self._summaries.clear()
            row = document.index.row(rows.start)
            if len(rows) > 1:
                kind = "▸ " + tr("{count:,} chunks", count=len(rows))
                said = summarise_chunks(document.read_run(rows, _RUN_ROWS_SUMMARISED))
            else:
                kind, said = type_of(row), summarise(row, document.tool_of(rows.start))
            self._summaries[rows] = (time_of(row), kind, said)
        return self._summaries[rows]
