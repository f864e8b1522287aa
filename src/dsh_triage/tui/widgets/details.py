"""The pane under the table, with its tabs. With no log open it shows the store, or a fault of the store."""

from collections.abc import Callable, Iterable

from dsh_triage.tui.lines import Line, Paragraph, width_of
from dsh_triage.tui.model.highlighter import Highlighter
from dsh_triage.tui.widgets.pager import TextPager

TABS = ("Details", "Findings", "JSON", "Session")
DETAILS, FINDINGS, JSON, SESSION = range(len(TABS))


class Details(TextPager):
    def __init__(self) -> None:
        super().__init__()
        self.tab = DETAILS
        self.title: str | None = None
        """In place of the tabs."""
        self.tab_keys = ("",) * len(TABS)
        self.finding_count = 0
        self.way_in = ""
        """The key that leads here from the active pane, if one does."""
        self._subject: object = None
        self._state: object = None

    def present(
        self,
        subject: object,
        state: object,
        page: Callable[[], Iterable[Paragraph]],
        find: Highlighter | None = None,
        *,
        to_hit: bool = False,
    ) -> None:
        """A new `subject` starts at the top, or at its first hit. A new `state` of the same one keeps the place."""
        if (subject, state, find) == (self._subject, self._state, self.find):
            return
        is_new, self.find = (subject, find) != (self._subject, self.find), find
        self.show(page(), keep_place=subject == self._subject)
        self._subject, self._state = subject, state
        if is_new and to_hit and find and (item := find.first_in(part.text for part in self.paragraphs)) is not None:
            self.show_hit(item)

    def heading(self, width: int) -> Line:
        if self.title:
            return ((self.title, "heading"),)
        return tuple(span for tab in range(len(TABS)) for span in self._tab(tab))

    def note(self) -> Line:
        return ((self.way_in, "key"), (" for more", "dim")) if self.way_in and self.extent() != (0, 1) else ()

    def point_at(self, x: int, y: int) -> None:
        if y >= 0 or self.title:
            super().point_at(x, y)
            return
        for tab in range(len(TABS)):
            if (x := x - width_of(self._tab(tab))) <= 0:
                self.tab = tab
                return

    def do_left(self) -> None:
        self.tab = (self.tab - 1) % len(TABS)

    def do_right(self) -> None:
        self.tab = (self.tab + 1) % len(TABS)

    def _tab(self, tab: int) -> Line:
        name = TABS[tab] + (f" ({self.finding_count:,})" if tab == FINDINGS and self.finding_count else "")
        gap = ("  " if tab else "", "plain")
        if tab == self.tab:
            return gap, (f" {self.tab_keys[tab]} {name} ", "heading cursor")
        return gap, (f" {self.tab_keys[tab]} ", "active"), (f"{name} ", "dim")
