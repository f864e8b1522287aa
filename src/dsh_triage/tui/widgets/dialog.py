"""A page over the panes: help, a plan that asks, a menu, a list of hits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from dsh_triage.tui.actions import Keymap
from dsh_triage.tui.lines import Line, Paragraph, width_of, wrap
from dsh_triage.tui.widgets.footer import Hint
from dsh_triage.tui.widgets.pager import TextPager

_WIDEST = 112
_WIDTH_WITH_MARGINS = 100


@dataclass
class Page:
    """A paragraph's target here is a function to call. `escape` takes the place of closing, while work is going on."""

    title: str
    paragraphs: Iterable[Paragraph]
    choices: Sequence[Hint] = ()
    closed: Callable[[], None] = lambda: None
    escape: Callable[[], None] | None = None
    note: str = ""
    """At the foot of the frame; a question is followed by its choices."""
    is_tall: bool = False


class Dialog(TextPager):
    def __init__(self) -> None:
        super().__init__()
        self.page: Page | None = None
        self.active = True

    def open(self, page: Page) -> None:
        self.page = page
        self.show(page.paragraphs)

    def close(self) -> None:
        page, self.page = self.page, None
        self.show(())
        if page:
            page.closed()

    def fit_in(self, width: int, height: int) -> None:
        """As tall as its text, where there is room."""
        if width >= _WIDTH_WITH_MARGINS:
            width, height = min(_WIDEST, width - 8), height - 2
        lines = height if self.page and self.page.is_tall else 0
        for paragraph in self.paragraphs[:height]:
            lines += len(wrap(paragraph, width - 4)) if lines < height else 0
        self.styles.width, self.styles.height = width, max(3, min(height, lines + 2))

    def heading(self, width: int) -> Line:
        return ((self.page.title, "heading"),) if self.page else ()

    def note(self) -> Line:
        if self.page is None or not self.page.note:
            return ()
        spans = [span for key, label, _ in self.page.choices for span in (("  " + key, "key"), (" " + label, "plain"))]
        note: Line = ((self.page.note, "warning heading" if spans else "plain"),)
        # The bottom line has the choices too, so they are left out here rather than cut.
        return (*note, *spans) if width_of((*note, *spans)) <= self.room[0] - 3 else note

    def press(self, character: str | None, action: str | None) -> None:
        if self.page is None:
            return
        if choice := next((choice for choice in self.page.choices if choice.key == character), None):
            choice.run()
        elif action in ("back", "quit", "help"):
            (self.page.escape or self.close)()
        elif action == "open" and callable(target := self.target):
            target()
        elif action == "open" and not (self.page.choices or self.page.escape):
            self.close()
        elif move := getattr(self, "do_page_down" if action == "fold" else f"do_{action}", None):
            move()

    def hints(self, keys: Keymap) -> list[Hint]:
        assert self.page is not None
        hints = list(self.page.choices)
        if callable(self.target):
            hints.append(Hint(keys["open"], "choose", partial(self.press, None, "open")))
        if self.extent() != (0, 1):
            hints.append(Hint(keys["up"] + keys["down"], "scroll", self.do_page_down))
        return [*hints, Hint(keys["back"], "stop" if self.page.escape else "close", partial(self.press, None, "back"))]
