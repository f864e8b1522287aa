"""Panes, tabs, themes and help; and what the details pane and the hints say at any moment."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from dsh_triage.analysis.state import State
from dsh_triage.store.paths import unescape
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import ACTIONS
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.views.event import details_page, json_page
from dsh_triage.tui.views.findings import fault_page, findings_page, problem_page
from dsh_triage.tui.views.help import help_page
from dsh_triage.tui.views.session import session_page, store_page
from dsh_triage.tui.widgets.details import DETAILS, FINDINGS, JSON, SESSION
from dsh_triage.tui.widgets.dialog import Page
from dsh_triage.tui.widgets.footer import Hint
from dsh_triage.tui.widgets.pane import Pane

if TYPE_CHECKING:
    from dsh_triage.tui.screens.main import MainScreen


class Viewing:
    def __init__(self, ui: "MainScreen") -> None:
        self._ui = ui

    def do_next_pane(self) -> None:
        self._turn(1)

    def do_previous_pane(self) -> None:
        self._turn(-1)

    def do_zoom(self) -> None:
        self._ui.zoomed ^= True

    def do_transcript(self) -> None:
        ui = self._ui
        if ui.need_document():
            ui.in_transcript ^= True
            if ui.in_transcript:
                ui.finding.lift_filter()
            ui.activate(ui.log_pane)

    def do_tab_details(self) -> None:
        self._show_tab(DETAILS)

    def do_tab_findings(self) -> None:
        self._show_tab(FINDINGS)

    def do_tab_json(self) -> None:
        self._show_tab(JSON)

    def do_tab_session(self) -> None:
        self._show_tab(SESSION)

    def do_theme(self) -> None:
        app = self._ui.app
        if app.no_color:
            self._ui.say("NO_COLOR is set, so the terminal's own colours are used.")
        else:
            app.theme = "light" if app.current_theme.dark else "dark"

    def do_help(self) -> None:
        self._ui.dialog.open(Page("Help", help_page(self._ui.keys)))

    def do_palette(self) -> None:
        self._ui.app.action_command_palette()

    def do_quit(self) -> None:
        self._ui.app.exit()

    def fill_details(self) -> None:
        ui, details, document, entry = self._ui, self._ui.details, self._ui.document, self._ui.entry
        is_next = ui.pane is (ui.log_pane if document else ui.tree_pane) and not ui.dialog.page
        details.way_in = ui.keys["next_pane"] if is_next else ""
        if document is None or entry is None:
            self._fill_with_store()
            return
        marks, status, row = document.marks, ui.status, document.row
        details.title, details.finding_count = None, len(marks.problems) + len(marks.signals)
        state = (marks, status, document.is_loaded)
        if details.tab == FINDINGS:
            details.present((document, FINDINGS), state, partial(findings_page, document, status))
        elif details.tab == SESSION:
            width = details.room[0] - 1
            page = partial(session_page, document, entry, status, width, ui.keys)
            details.present((document, SESSION), (state, document.overview, width, len(entry.children)), page)
        elif row is None:
            details.present(
                document,
                state,
                lambda: [line for one in marks.problems[:1] for line in problem_page(document, one, ui.keys)],
            )
        elif details.tab == JSON:
            find = document.highlighter_for(range(row, row + 1))
            details.present((document, JSON, row), None, partial(json_page, document, row), find, to_hit=True)
        else:
            rows = document.rows_at(row)
            page = partial(details_page, document, row, status, ui.keys)
            # A finding leads the page, and is not scrolled away for a hit.
            is_marked = bool(marks.problems_in(rows)) or document.index.lines[row] in marks.detour_starts
            find = document.highlighter_for(rows)
            details.present((document, DETAILS, row), (state, rows), page, find, to_hit=not is_marked)

    def hints(self) -> Iterator[Hint]:
        """The most useful first, since a narrow screen shows only a few."""
        ui = self._ui
        for action in self._useful_actions():
            name, label = action if isinstance(action, tuple) else (action, ACTIONS[action].hint)
            if ui.keys.keys_of(name):
                yield self.hint(name, label)

    def hint(self, action: str, label: str | None = None) -> Hint:
        return Hint(self._ui.keys[action], label or ACTIONS[action].hint, partial(self._ui.perform, action))

    def _useful_actions(self) -> Iterator[str | tuple[str, str]]:
        ui, document, status = self._ui, self._ui.document, self._ui.status
        is_sick = bool(ui.outline.node.fault or (document and document.analysis and document.analysis.issues))
        mend = ["repair"] * is_sick + ["resume"] * bool(status and status.state.is_cut_off)
        if document and not document.file.in_store:
            mend = []
        if ui.pane is ui.tree_pane:
            yield from ("open", "next_problem", ("search", "find session"))
            yield from [("back", "show all")] * bool(ui.outline.narrowed_to)
            yield from mend
            yield ("attention", "show all") if ui.outline.attention_only else "attention"
            yield from ("next_detour", "generations", "grep", "overview")
        elif document is None:
            yield from ("back", *mend, "next_problem", "next_detour", "grep")
        else:
            yield from ["next_hit"] * bool(document.search)
            is_live = ui.log_pane.is_stale or bool(status and status.state is State.RUNNING)
            if document.following or is_live:
                yield "follow", "stop following" if document.following else "follow"
            yield from ["next_problem"] * bool(document.marks.problems)
            yield from ["next_detour"] * bool(document.marks.signals)
            yield from (*mend, "export")
            yield "back", "back" if ui.walking.way_back else self._back_label()
            if ui.pane is ui.details:
                yield from [("open", "follow link")] * (ui.details.target is not None)
                yield from (("right", "next tab"), "copy", "zoom")
                return
            yield from ["search"] * (not document.search)
            yield from ["compare"] * bool(ui.entry and len(ui.entry.session.generations) > 1)
            yield ("transcript", "table") if ui.in_transcript else "transcript"
            yield "fold" if ui.in_transcript else "filter"
            yield from (("next_pane", "details"), "copy")
            yield from ["follow"] * (not (document.following or is_live or document.file.member))

    def _back_label(self) -> str:
        ui, document = self._ui, self._ui.document
        if ui.zoomed or ui.pane is ui.details or document is None:
            return "back"
        return "end search" if document.search else "lift filter" if document.filter else "sessions"

    def _fill_with_store(self) -> None:
        ui, node = self._ui, self._ui.outline.node
        if node.fault:
            ui.details.title = "Store fault"
            ui.details.present(node.fault, None, partial(fault_page, node.fault, ui.keys))
            return
        ui.details.title = f"Overview of {node.label}" if node.label else "Overview"

        def page() -> Iterator[Paragraph]:
            entries = ui.store.entries.values()
            within = [entry for entry in entries if not node.label or node.key == entry.workspace_key]
            bucket = safe_line(unescape(within[0].session.workspace)) if node.label and within else ""
            return store_page(ui.store, within, bucket, ui.keys)

        ui.details.present(node.key, ui.store.revision, page)

    def _turn(self, direction: int) -> None:
        ui = self._ui
        panes: list[Pane] = [ui.tree_pane, *([ui.log_pane] if ui.document else []), ui.details]
        ui.activate(panes[(panes.index(ui.pane) + direction) % len(panes)])

    def _show_tab(self, tab: int) -> None:
        ui = self._ui
        if ui.need_document():
            ui.details.tab = tab
            if not ui.details.display:
                ui.activate(ui.details)
