"""The base of every widget here: it paints a screenful of lines, and refreshes only what differs from the last."""

from typing import Protocol

from rich.segment import Segment
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from dsh_triage.tui.lines import Line, fit, width_of
from dsh_triage.tui.model.state import State
from dsh_triage.tui.themes import Palette


class Host(Protocol):
    """What a widget is handed by the screen that it is on."""

    state: State

    @property
    def palette(self) -> Palette: ...

    def update_soon(self) -> None: ...

    def moved(self, widget: Widget) -> None:
        """The user has moved the widget's cursor."""

    def clicked(self, widget: Widget, twice: bool) -> None: ...


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host, self.state = host, host.state
        self._painted: list[Line] = []
        self._painted_size: Size | None = None
        self.auto_links = False

    def sync(self) -> None:
        """Catch up with the state. It comes before any painting."""

    def paint(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def repaint(self) -> None:
        if not (self.is_mounted and self.display):
            self._painted_size = None
            return
        before, resized = self._painted, self._painted_size != self.outer_size
        self._paint()
        if resized:
            self.refresh()
        elif changed := [
            Region(0, y, self.outer_size.width - _shared_tail(old, new), 1)
            for y, (old, new) in enumerate(zip(before, self._painted, strict=True))
            if old != new
        ]:
            self.refresh(*changed)

    def render_line(self, y: int) -> Strip:
        if self._painted_size != self.outer_size:
            self._paint()
        palette = self.host.palette
        if y >= len(self._painted):
            return Strip([])
        segments = Segment.simplify(Segment(text, palette[tones]) for text, tones in self._painted[y])
        return Strip(segments, self.outer_size.width)

    def _paint(self) -> None:
        self.sync()
        width, height = self._painted_size = self.outer_size
        lines = self.paint(width, height)[:height] if width and height else []
        self._painted = [fit(line, width) for line in (*lines, *[()] * (height - len(lines)))]


def _shared_tail(old: Line, new: Line) -> int:
    """How many cells at the right are the same in both."""
    cells = 0
    for was, now in zip(reversed(old), reversed(new), strict=False):
        if was != now:
            filler = was[0][-1]
            if was[1] == now[1] and filler in " ─━":
                cells += min(len(text) - len(text.rstrip(filler)) for text, _ in (was, now))
            break
        cells += width_of((now,))
    return cells
