"""The pane under the table, with its tabs. With no log open it shows the store, or a fault of the store."""

from functools import partial

from dsh_triage.language import tr
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.lines import Line, width_of
from dsh_triage.tui.model.state import ChosenLink, PaneId, Tab
from dsh_triage.tui.views.details import Content, details_content
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.pager import TextPager

_TABS = {
    Tab.DETAILS: (tr("Details"), Action.TAB_DETAILS),
    Tab.FINDINGS: (tr("Problems"), Action.TAB_FINDINGS),
    Tab.JSON: ("JSON", Action.TAB_JSON),
    Tab.SESSION: (tr("Session"), Action.TAB_SESSION),
}


class Details(TextPager):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._content = Content(None, None, list)

    def handlers(self) -> Handlers:
        return {**super().handlers(), Action.LEFT: partial(self._turn, -1), Action.RIGHT: partial(self._turn, 1)}

    def sync(self) -> None:
        state, old, new = self.state, self._content, details_content(self.state, self.room[0] - 1)
        self._content, self.find = new, new.find
        is_new = (new.subject, new.find) != (old.subject, old.find)
        if is_new or new.version != old.version:
            self.show(new.page(), keep_place=new.subject == old.subject)
        texts = (part.text for part in self.paragraphs)
        if is_new and new.to_hit and new.find and (item := new.find.first_in(texts)) is not None:
            self.show_hit(item)
        if state.link_to_return_to:
            self.reveal(state.link_to_return_to.paragraph)
            state.link_to_return_to = None
        target = self.target
        state.link = None if self.cursor is None else ChosenLink(self.cursor, target)

    def heading(self, width: int) -> Line:
        if self._content.title:
            return ((self._content.title, "heading"),)
        return tuple(span for tab in Tab for span in self._tab(tab))

    def note(self) -> Line:
        state = self.state
        is_next = state.pane is (state.log_pane if state.document else PaneId.TREE) and not state.is_covered
        if is_next and self.extent() != (0, 1):
            return (state.keys[Action.NEXT_PANE], "key"), (" " + tr("for more"), "dim")
        return ()

    def point_at(self, x: int, y: int) -> None:
        if y >= 0 or self._content.title:
            super().point_at(x, y)
            return
        for tab in Tab:
            if (x := x - width_of(self._tab(tab))) <= 0:
                self.state.tab = tab
                return

    def _turn(self, direction: int) -> None:
        self.state.tab = Tab((self.state.tab + direction) % len(Tab))

    def _tab(self, tab: Tab) -> Line:
        name, action = _TABS[tab]
        key, document = self.state.keys[action], self.state.document
        if tab is Tab.FINDINGS and document and (count := len(document.marks.problems) + len(document.marks.signals)):
            name += f" ({count:,})"
        gap = ("  " if tab else "", "plain")
        if tab is self.state.tab:
            return gap, (f" {key} {name} ", "heading cursor")
        return gap, (f" {key} ", "active"), (f"{name} ", "dim")
