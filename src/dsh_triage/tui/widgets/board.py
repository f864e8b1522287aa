"""The pane that shows a board: headings, rows, and more about the row under the cursor."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from rich.cells import cell_len

from dsh_triage.language import tr
from dsh_triage.render.columns import GAP, widths_within
from dsh_triage.tui.lines import Line, Span, lit, wrap
from dsh_triage.tui.model.board import BOARD_NAMES, Board
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.row_list import RowList


def _spaced(cells: Iterable[Span]) -> Line:
    return tuple(span for cell in cells for span in ((GAP, "plain"), cell))[1:]


class BoardPane(RowList):
    HEADER_LINES = 1

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._widths: dict[int, int] = {}
        self._row_lines = 1

    @property
    def _board(self) -> Board[Any]:
        assert self.state.board is not None
        return self.state.board

    @property
    def count(self) -> int:
        return len(self._board.shown)

    @property
    def cursor(self) -> int:
        return self._board.cursor

    def put_cursor(self, position: int) -> None:
        self._board.cursor = position

    def sync(self) -> None:
        if self.state.board:
            self.state.board.sync()

    def paint(self, width: int, height: int) -> list[Line]:
        return super().paint(width, height) if self.state.board else []

    def heading(self, width: int) -> Line:
        if (tabs := self._board.tabs) is None:
            return ((BOARD_NAMES[self._board.action], "heading"),)
        return _spaced((name, "heading" if at == tabs.current else "dim") for at, name in enumerate(tabs.names))

    def note(self) -> Line:
        board = self._board
        if board.narrowed_to:
            shown = tr("{count:,} of {total:,}", count=self.count, total=len(board.sheet.items))
            return (f"{shown} · ", "plain"), (board.narrowed_to, "warning")
        return ((board.sheet.summary, "plain"),)

    def body(self, width: int, height: int) -> list[Line]:
        board, sheet = self._board, self._board.sheet
        if (item := board.item) is None:
            return [((" " + (tr("No row matches.") if sheet.items else sheet.if_empty), "dim"),)]
        natural = list(board.natural_widths)
        natural[board.sorted_by] = max(natural[board.sorted_by], cell_len(sheet.columns[board.sorted_by].heading) + 1)
        self._widths = widths_within(sheet.columns, natural, width - 1, board.sorted_by)
        room = min(sheet.preview_lines, height // 3)
        lines = (line for paragraph in sheet.preview(item) for line in wrap(paragraph, width - 1))
        preview = [((" ", "plain"), *line) for line in islice(lines, room)]
        self._row_lines = max(1, height - self.HEADER_LINES - (room + 1 if room else 0))
        rows = self.rows(width, self._row_lines)
        rule: Line = (("─" * (width + 1), "frame"),)
        return [self._headings(), *rows, *[()] * (self._row_lines - len(rows)), rule, *preview]

    def line_at(self, position: int, width: int) -> Line:
        board, at = self._board, self._board.shown[position]
        columns, item = board.sheet.columns, board.sheet.items[at]
        *cells, last = (
            (columns[column].fitted(board.texts[at][column], cells), columns[column].tone(item))
            for column, cells in self._widths.items()
        )
        return (*_spaced(cells), (GAP, "plain"), *lit((last,), board.sheet.highlighter))

    def extent(self) -> tuple[float, float]:
        count = max(1, self.count)
        return self.top / count, min(1, (self.top + self._row_lines) / count)

    def point_at(self, x: int, y: int) -> None:
        if y == 0:
            for column, cells in self._widths.items():
                if (x := x - cells - len(GAP)) < 0:
                    self._board.sort_by(column)
                    return
        elif y <= self._row_lines:
            super().point_at(x, y)

    def _headings(self) -> Line:
        board, line = self._board, []
        for at, cells in self._widths.items():
            column = board.sheet.columns[at]
            if at == board.sorted_by:
                line.append((column.fitted(column.heading + ("▴" if board.is_reversed else "▾"), cells), "key"))
            else:
                line.append((column.fitted(column.heading, cells), "dim heading"))
        return ((" ", "plain"), *_spaced(line))
