"""A pane of wrapped text of any length. Its place is an item and a line in it, so nothing unseen is wrapped."""

from collections.abc import Iterable, Iterator
from itertools import islice

from dsh_triage.tui.lines import Finder, Line, Paragraph, in_pieces, wrap
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.pane import Pane

Place = tuple[int, int]
_WRAPPED_ITEMS = 256


class Pager(Pane):
    """The cursor rests only on stops, such as links. Where there is none in sight, the keys scroll."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.top: Place = (0, 0)
        self.cursor: int | None = None
        self._wrapped: dict[tuple[int, int], list[Line]] = {}

    @property
    def count(self) -> int:
        raise NotImplementedError

    def wrap_item(self, item: int, width: int) -> list[Line]:
        """At least one line."""
        raise NotImplementedError

    def is_stop(self, item: int) -> bool:
        raise NotImplementedError

    def shows_cursor(self) -> bool:
        return self.active

    def forget_wrapping(self) -> None:
        self._wrapped.clear()

    def body(self, width: int, height: int) -> list[Line]:
        places = self._visible()
        self._keep_cursor_in(places)
        cursor = self.cursor if self.shows_cursor() else None
        return [self.dress(self._lines(item)[line], line, item == cursor, width) for item, line in places]

    def dress(self, line: Line, number: int, selected: bool, width: int) -> Line:
        return self.with_cursor(line, width) if selected else ((" ", "plain"), *line)

    def extent(self) -> tuple[float, float]:
        if not (places := self._visible()):
            return 0, 1
        (first, skipped), (last, shown) = places[0], places[-1]
        start, end = first + skipped / len(self._lines(first)), last + (shown + 1) / len(self._lines(last))
        return start / self.count, end / self.count

    def move(self, lines: int) -> None:
        if abs(lines) > 1:
            before = self.top
            self.scroll_lines(lines)
            if self.top == before:
                self.jump(lines > 0)
        elif not self._step(lines):
            self.scroll_lines(lines * self.lines_per_step())
            self._step(lines)
        self._keep_cursor_in(self._visible())
        self.host.moved(self)

    def lines_per_step(self) -> int:
        return 1

    def jump(self, share: float) -> None:
        item = round(share * max(0, self.count - 1))
        self.top = (item, len(self._lines(item)) - 1 if share == 1 and self.count else 0)
        stops = [item for item, _ in self._visible() if self.is_stop(item)]
        self.cursor = item if item in stops else (stops[-1 if share == 1 else 0] if stops else None)
        self.host.moved(self)

    def point_at(self, x: int, y: int) -> None:
        places = self._visible()
        if 0 <= y < len(places) and self.is_stop(places[y][0]):
            self.cursor = places[y][0]
            self.host.moved(self)

    def reveal(self, item: int) -> None:
        """Put the cursor on an item, and bring it into view with a little of what comes before."""
        self.cursor = item
        if item < self.count and (item, 0) not in self._visible()[: max(1, self.room[1] - 2)]:
            self.top = (item, 0)
            self._scroll_back(self.room[1] // 3)

    def show_hit(self, item: int) -> None:
        """Bring the first highlighted line of an item into view."""
        lit = (at for at, line in enumerate(self._lines(item)) if any(tone.endswith("hit") for _, tone in line))
        if (place := (item, next(lit, 0))) not in self._visible():
            self.top = place
            self._scroll_back(self.room[1] // 3)

    def show_whole(self, item: int) -> None:
        """Scroll on until an item that starts on screen ends there too, or starts at the top."""
        places = self._visible()
        if (item, 0) in places and (item, len(self._lines(item)) - 1) not in places:
            above = places.index((item, 0))
            self.scroll_lines(min(above, max(above + len(self._lines(item)) - len(places), len(places) // 2)))

    def scroll_lines(self, lines: int) -> None:
        if lines < 0:
            self._scroll_back(-lines)
        elif places := list(islice(self._places(), lines + 1)):
            self.top = places[-1]
            self._visible()

    def _scroll_back(self, lines: int) -> None:
        item, line = self.top
        line -= lines
        while line < 0 and item > 0:
            item -= 1
            line += len(self._lines(item))
        self.top = (item, max(0, line))

    def _lines(self, item: int) -> list[Line]:
        key = (item, self.room[0])
        if key not in self._wrapped:
            if len(self._wrapped) >= _WRAPPED_ITEMS:
                self._wrapped.clear()
            self._wrapped[key] = self.wrap_item(*key)
        return self._wrapped[key]

    def _places(self) -> Iterator[Place]:
        first, skipped = self.top
        for item in range(first, self.count):
            for line in range(skipped if item == first else 0, len(self._lines(item))):
                yield item, line

    def _visible(self) -> list[Place]:
        """The lines on screen, after pulling back from beyond the end."""
        height = self.room[1]
        self.top = (max(0, min(self.top[0], self.count - 1)), self.top[1])
        places = list(islice(self._places(), height))
        if len(places) < height and self.top != (0, 0):
            self._scroll_back(height - len(places))
            places = list(islice(self._places(), height))
        return places

    def _step(self, direction: int) -> bool:
        """Move to the nearest stop in that direction, if it starts on screen."""
        stops = [item for item, line in self._visible() if line == 0 and self.is_stop(item)][::direction]
        ahead = [item for item in stops if self.cursor is None or (item - self.cursor) * direction > 0]
        if ahead:
            self.cursor = ahead[0]
        return bool(ahead)

    def _keep_cursor_in(self, places: list[Place]) -> None:
        stops = [item for item in dict.fromkeys(item for item, _ in places) if self.is_stop(item)]
        if self.cursor not in stops:
            self.cursor = (stops[-1] if (self.cursor or 0) > stops[-1] else stops[0]) if stops else None


class TextPager(Pager):
    """A pager over paragraphs."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.paragraphs: list[Paragraph] = []
        self.find: Finder | None = None

    @property
    def count(self) -> int:
        return len(self.paragraphs)

    @property
    def target(self) -> object:
        """Where the link under the cursor leads, if there is one."""
        self._keep_cursor_in(self._visible())
        return None if self.cursor is None else self.paragraphs[self.cursor].target

    def show(self, paragraphs: Iterable[Paragraph], *, keep_place: bool = False) -> None:
        self.paragraphs = list(in_pieces(paragraphs))
        self.forget_wrapping()
        if not keep_place:
            self.top, self.cursor = (0, 0), None

    def wrap_item(self, item: int, width: int) -> list[Line]:
        return wrap(self.paragraphs[item], width - 1, self.find)

    def is_stop(self, item: int) -> bool:
        return self.paragraphs[item].target is not None
