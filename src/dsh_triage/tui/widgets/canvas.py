"""The base of every widget here: it paints a screenful of lines, and refreshes only what differs from the last."""

from collections.abc import Iterator
from itertools import groupby
from typing import Protocol

from rich.segment import Segment
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from dsh_triage.tui.lines import Line, fit, width_of
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.themes import Palette

_STRIPS_KEPT = 256


class Host(Protocol):
    """What a widget is handed by the screen that it is on."""

    state: ExplorerState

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
        self._strips: dict[Line, Strip] = {}
        self._strips_palette: Palette | None = None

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

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual's own way goes through borders, padding and tints, which no widget here has, and is slow."""
        return [strip.crop(crop.x, crop.right) for strip in self._strips_of(crop.y, crop.bottom)]

    def render_line(self, y: int) -> Strip:
        return next(self._strips_of(y, y + 1), Strip([]))

    def _strips_of(self, first: int, end: int) -> Iterator[Strip]:
        if self._painted_size != self.outer_size:
            self._paint()
        palette, width = self.host.palette, self.outer_size.width
        if palette is not self._strips_palette or len(self._strips) > _STRIPS_KEPT:
            self._strips, self._strips_palette = {}, palette
        return (self._strips.get(line) or self._strip(line, palette, width) for line in self._painted[first:end])

    def _strip(self, line: Line, palette: Palette, width: int) -> Strip:
        spans = groupby(line, lambda span: palette[span[1]])
        strip = Strip([Segment("".join([text for text, _ in alike]), style) for style, alike in spans], width)
        if not palette.is_exact:
            for line_filter in self.get_line_filters():
                strip = strip.apply_filter(line_filter, self.background_colors[1])
        self._strips[line] = strip
        return strip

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
