"""A pane of any number of one-line rows, with a cursor."""

from dsh_triage.tui.lines import Line
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.pane import Pane


class RowList(Pane):
    HEADER_LINES = 0

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.top = 0

    @property
    def count(self) -> int:
        raise NotImplementedError

    @property
    def cursor(self) -> int:
        raise NotImplementedError

    def put_cursor(self, position: int) -> None:
        raise NotImplementedError

    def line_at(self, position: int, width: int) -> Line:
        raise NotImplementedError

    def rows(self, width: int, height: int, margin: int = 0, closing: Line = ()) -> list[Line]:
        """`margin` rows are kept in sight on both sides of the cursor, and `closing` follows the last row."""
        cursor, count = self.cursor, self.count
        # At the edge it scrolls by half a page, so that most moves repaint two rows and no more.
        if not self.top + margin <= cursor < self.top + height - margin:
            self.top = cursor - height // 2
        if closing and cursor == count - 1 and height > 1:
            self.top = count
        self.top = max(0, min(self.top, count - height + bool(closing and height > 1)))
        lines = ((at, self.line_at(at, width)) for at in range(self.top, min(count, self.top + height)))
        rows = [self.with_cursor(line, width) if at == cursor else ((" ", "plain"), *line) for at, line in lines]
        return [*rows, closing][:height]

    def extent(self) -> tuple[float, float]:
        count = max(1, self.count)
        return self.top / count, min(1, (self.top + self.room[1] - self.HEADER_LINES) / count)

    def move(self, lines: int) -> None:
        if abs(lines) > 1:
            self.top += lines
        self._go(self.cursor + lines)

    def jump(self, share: float) -> None:
        self._go(round(share * (self.count - 1)))

    def point_at(self, x: int, y: int) -> None:
        if self.HEADER_LINES <= y < min(self.room[1], self.count - self.top + self.HEADER_LINES):
            self._go(self.top + y - self.HEADER_LINES)

    def _go(self, position: int) -> None:
        if self.count:
            self.put_cursor(max(0, min(position, self.count - 1)))
            self.host.moved(self)
