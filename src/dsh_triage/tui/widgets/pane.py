"""A framed pane. It draws its own frame, since a new title on Textual's would repaint all that is inside."""

from functools import partial

from textual import events

from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.lines import Line, fit, toned, width_of
from dsh_triage.tui.widgets.canvas import Canvas

_RESTING_FRAME = tuple("╭╮╰╯─│┃")
_ACTIVE_FRAME = tuple("┏┓┗┛━┃█")
_WHEEL_LINES = 3


class Pane(Canvas):
    active = False

    def handlers(self) -> Handlers:
        """The active pane has the first say on an action."""
        page = max(2, self.room[1] - 1)
        return {
            Action.DOWN: partial(self.move, 1),
            Action.UP: partial(self.move, -1),
            Action.PAGE_DOWN: partial(self.move, page),
            Action.PAGE_UP: partial(self.move, -page),
            Action.TOP: partial(self.jump, 0),
            Action.BOTTOM: partial(self.jump, 1),
        }

    def heading(self, width: int) -> Line:
        return ()

    def note(self) -> Line:
        """What the bottom of the frame says."""
        return ()

    def body(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def extent(self) -> tuple[float, float]:
        """The part of the whole that is on screen, from 0 to 1."""
        raise NotImplementedError

    def move(self, lines: int) -> None:
        raise NotImplementedError

    def jump(self, share: float) -> None:
        """Go that far through the whole, from 0 to 1."""
        raise NotImplementedError

    def point_at(self, x: int, y: int) -> None:
        """A click, counted from the body's corner."""
        raise NotImplementedError

    @property
    def room(self) -> tuple[int, int]:
        """The size of the body. A pane that is not on screen keeps the size that it last had."""
        width, height = self.outer_size
        return (max(4, width - 3), max(1, height - 2)) if width and height else (77, 20)

    def paint(self, width: int, height: int) -> list[Line]:
        top_left, top_right, low_left, low_right, across, down, thumb = _ACTIVE_FRAME if self.active else _RESTING_FRAME
        tone = "active" if self.active else "frame"

        def rule(left: str, text: Line, right: str) -> Line:
            padded = ((" ", "plain"), *fit(text, min(width_of(text), width - 6)), (" ", "plain")) if text else ()
            return (*fit(((left + across, tone), *padded), width - 1, (across, tone)), (right, tone))

        inner_width, inner_height = self.room
        body = self.body(inner_width, inner_height)
        start, end = self.extent()
        first = min(int(start * inner_height), inner_height - 1)
        held = range(first, max(first + 1, round(end * inner_height))) if end - start < 1 else range(0)
        lines = [
            (
                (down, tone),
                *fit(body[y] if y < len(body) else (), inner_width + 1),
                (thumb, tone if self.active else "dim") if y in held else (down, tone),
            )
            for y in range(inner_height)
        ]
        return [rule(top_left, self.heading(width - 6), top_right), *lines, rule(low_left, self.note(), low_right)]

    def with_cursor(self, line: Line, width: int) -> Line:
        """The line as it looks under the cursor, whose bar takes the margin."""
        if self.active:
            return toned((("▌", "active"), *fit(line, width)), "cursor")
        return toned((("▏", "dim"), *fit(line, width)), "resting")

    @property
    def is_covered(self) -> bool:
        return self.state.is_covered

    def on_resize(self) -> None:
        self.host.update_soon()

    def on_click(self, event: events.Click) -> None:
        if self.is_covered:
            return
        width, height = self.room
        if event.x > width and 0 < event.y <= height:
            self.jump((event.y - 1) / max(1, height - 1))
        else:
            self.point_at(event.x - 2, event.y - 1)
        self.host.clicked(self, event.chain == 2 and 0 < event.y <= height)

    def on_mouse_scroll_down(self) -> None:
        self._wheel(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-_WHEEL_LINES)

    def _wheel(self, lines: int) -> None:
        if not self.is_covered:
            self.move(lines)
