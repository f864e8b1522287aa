"""Panes, tabs and help."""

from functools import partial

from dsh_triage.language import tr
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.shell import Controller
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.state import PaneId, Tab
from dsh_triage.tui.views.help import all_keys_page, first_page

_STEP_CELLS, _STEP_LINES = 4, 2


class Viewing(Controller):
    def handlers(self) -> Handlers:
        return {
            Action.NEXT_PANE: partial(self._turn, 1),
            Action.PREVIOUS_PANE: partial(self._turn, -1),
            Action.ZOOM: self._zoom,
            Action.TREE_WIDER: partial(self._widen_tree, _STEP_CELLS),
            Action.TREE_NARROWER: partial(self._widen_tree, -_STEP_CELLS),
            Action.DETAILS_TALLER: partial(self._heighten_details, _STEP_LINES),
            Action.DETAILS_SHORTER: partial(self._heighten_details, -_STEP_LINES),
            Action.TRANSCRIPT: self._switch_log_pane,
            Action.TAB_DETAILS: partial(self._show_tab, Tab.DETAILS),
            Action.TAB_FINDINGS: partial(self._show_tab, Tab.FINDINGS),
            Action.TAB_JSON: partial(self._show_tab, Tab.JSON),
            Action.TAB_SESSION: partial(self._show_tab, Tab.SESSION),
            Action.HELP: self._help,
        }

    def _help(self) -> None:
        keys, show = self._state.keys, self._shell.open_page
        rest = Hint("a", tr("all keys"), lambda: show(Page(tr("All keys"), [*all_keys_page(keys)])))
        show(Page(tr("Help"), [*first_page(keys)], [rest]))

    def _turn(self, direction: int) -> None:
        state = self._state
        panes = [PaneId.TREE, state.log_pane, PaneId.DETAILS] if state.document else [PaneId.TREE, PaneId.DETAILS]
        state.pane = panes[(panes.index(state.pane) + direction) % len(panes)]

    def _zoom(self) -> None:
        self._state.zoomed = not self._state.zoomed

    def _widen_tree(self, cells: int) -> None:
        self._state.layout.chosen_tree = self._state.tree_cells + cells

    def _heighten_details(self, lines: int) -> None:
        self._state.layout.chosen_details = self._state.details_lines + lines

    def _switch_log_pane(self) -> None:
        state = self._state
        if self._need_document():
            state.log_pane = PaneId.TRANSCRIPT if state.log_pane is PaneId.TABLE else PaneId.TABLE
            state.enter_log()

    def _show_tab(self, tab: Tab) -> None:
        state = self._state
        if self._need_document():
            state.tab = tab
            if PaneId.DETAILS not in state.shown:
                state.pane = PaneId.DETAILS
