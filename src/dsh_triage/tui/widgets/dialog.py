"""A page over the panes: help, a plan that asks, a menu, a list of hits."""

from collections.abc import Iterable
from functools import partial

from textual.geometry import Region
from textual.strip import Strip

from dsh_triage.language import tr
from dsh_triage.tui.actions import Action, half_width
from dsh_triage.tui.lines import Line, in_pieces, width_of, wrap
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.pager import TextPager

_WIDEST = 112
_WIDTH_WITH_MARGINS = 100


class _Undivided(Strip):
    """Textual divides a line at the edges of the panes below it, and blanks a wide character that lies across one."""

    def divide(self, cuts: Iterable[int]) -> list[Strip]:
        return [self, *(Strip([]) for _ in list(cuts)[1:])]


class Dialog(TextPager):
    active = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.page: Page | None = None
        self._taken = 0

    @property
    def is_covered(self) -> bool:
        return False

    def open(self, page: Page) -> None:
        self.page, self._taken = page, 0
        self.show(())
        self.top, self.cursor = page.left_at

    def close(self) -> None:
        page, self.page = self.page, None
        if page:
            page.left_at = self.top, self.cursor
            page.closed()
        self.show(())

    def sync(self) -> None:
        if (page := self.page) and len(page.paragraphs) > self._taken:
            self.paragraphs += in_pieces(page.paragraphs[self._taken :])
            self._taken = len(page.paragraphs)
            if page.keeps_to_end:
                self.jump(1)

    def fit_in(self, width: int, height: int) -> None:
        """As tall as its text, where there is room."""
        self.sync()
        if width >= _WIDTH_WITH_MARGINS:
            width, height = min(_WIDEST, width - 8), height - 2
        lines = height if self.page and self.page.is_tall else 0
        for paragraph in self.paragraphs[:height]:
            lines += len(wrap(paragraph, width - 4)) if lines < height else 0
        self.styles.width, self.styles.height = width, max(3, min(height, lines + 2))

    def render_lines(self, crop: Region) -> list[Strip]:
        return [_Undivided(strip, strip.cell_length) for strip in super().render_lines(crop)]

    def heading(self, width: int) -> Line:
        return ((self.page.title, "heading"),) if self.page else ()

    def note(self) -> Line:
        if self.page is None or not self.page.note:
            return ()
        spans = [span for key, label, _ in self.page.choices for span in (("  " + key, "key"), (" " + label, "plain"))]
        note: Line = ((self.page.note, "warning heading" if spans else "plain"),)
        # The bottom line has the choices too, so they are left out here rather than cut.
        return (*note, *spans) if width_of((*note, *spans)) <= self.room[0] - 3 else note

    def press(self, character: str | None, action: Action | None) -> None:
        if self.page is None:
            return
        self.sync()
        is_question = self.page.note and self.page.choices
        if choice := next((choice for choice in self.page.choices if choice.key == half_width(character)), None):
            choice.run()
        elif action in (Action.BACK, Action.QUIT, Action.HELP, Action.MENU):
            (self.page.escape or self.close)()
        elif action is Action.OPEN and callable(target := self.target):
            target()
        elif action is Action.OPEN and not (self.page.escape or is_question):
            self.close()
        elif action and (move := self.handlers().get(Action.PAGE_DOWN if action is Action.FOLD else action)):
            move()

    def hints(self) -> list[Hint]:
        assert self.page is not None
        keys, hints = self.state.keys, [choice for choice in self.page.choices if choice.label]
        if callable(self.target):
            hints.append(Hint(keys[Action.OPEN], tr("choose"), partial(self.press, None, Action.OPEN)))
        if self.extent() != (0, 1):
            arrows = keys[Action.UP] + keys[Action.DOWN]
            hints.append(Hint(arrows, tr("scroll"), partial(self.press, None, Action.PAGE_DOWN)))
        label = tr("stop") if self.page.escape else tr("close")
        return [*hints, Hint(keys[Action.BACK], label, partial(self.press, None, Action.BACK))]
