"""The one key that gets a store going: it asks for the missing folders, shows one plan, and says what is usable."""

import os
from dataclasses import replace
from functools import partial
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from dsh_triage.analysis.checked import Checked
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.store.folders import below
from dsh_triage.store.targets import Selection
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.folders import folder_prompt
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.shell import Shell
from dsh_triage.tui.model.asking import Page
from dsh_triage.tui.model.marks import has_plan
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.views.repairing import folder_page, outcome_page

if TYPE_CHECKING:
    from dsh_triage.changes.change import Change
    from dsh_triage.tui.work.repairing import AfterRepair

_TITLE = tr("Repair all")


class RepairingAll(Offering):
    def __init__(self, state: ExplorerState, shell: Shell, opening: Opening) -> None:
        super().__init__(state, shell)
        self._opening = opening

    def handlers(self) -> Handlers:
        return {Action.REPAIR_ALL: self._begin}

    @property
    def _subject(self) -> tuple[Selection, bool]:
        """With the relatives of a named session, but no archived ones: naming those would bring them back."""
        setup, entries = self._state.setup, self._state.store.entries
        named = {session.name for session in setup.selection.sessions}
        shown = [each for each, entry in entries.items() if each.name in named or not entry.archived]
        return replace(setup.selection, sessions=shown), setup.use_cache

    def _begin(self) -> None:
        from dsh_triage.tui.work.repairing import missing_folders

        if self._writable_store():
            work = partial(missing_folders, *self._subject)
            self._shell.wait_for(_TITLE, tr("Looking at every session…"), work, partial(self._ask_for_folder, {}))

    def _ask_for_folder(self, answers: dict[str, str], missing: dict[str, list[Checked]]) -> None:
        from dsh_triage.tui.work.repairing import plan_all

        if len(answers) == len(missing):
            work = partial(plan_all, *self._subject, {old: new for old, new in answers.items() if new})
            self._shell.wait_for(_TITLE, tr("Making a plan. Nothing is changed yet."), work, self._planned)
            return
        old = list(missing)[len(answers)]
        guide = tr("Type the path (tab completes). Enter alone skips it; esc cancels.")
        prompt = folder_prompt(
            guide, lambda new: self._ask_for_folder(answers | {old: new}, missing), _guess(old, answers)
        )
        prompt.cancelled = self._shell.close_page
        title = tr("Missing folder {number} of {total}", number=len(answers) + 1, total=len(missing))
        self._shell.open_page(Page(title, list(folder_page(old, missing[old]))))
        self._shell.ask(prompt)

    def _planned(self, plan: "Change | AfterRepair") -> None:
        from dsh_triage.changes.change import with_warnings

        if isinstance(plan, tuple):
            self._show_outcome(plan)
        else:
            self._open_report(_TITLE, with_warnings(plan))

    def _make(self, title: str, change: "Change") -> None:
        from dsh_triage.tui.work.repairing import outcome_of

        doing, work = tr("Writing… If you stop, what is finished stays."), partial(outcome_of, change, *self._subject)
        self._shell.wait_for(title, doing, work, self._show_outcome, writes=True)

    def _show_outcome(self, outcome: "AfterRepair") -> None:
        lines = list(outcome_page(*outcome, self._state.keys, self._see_to))
        self._shell.open_page(Page(_TITLE, lines, self._way_to_undo(outcome.made)))

    def _see_to(self, problem: Problem, file: LogFile | None) -> None:
        """Goes to it, and shows its own plan if it has one."""
        state = self._state
        if file and (entry := state.store.entry_of(file)) and entry.checked:
            self._opening.open(file)
        elif node := next((node for node in state.outline.nodes if node.fault == problem), None):
            state.outline.key = node.key
            self._opening.settle()
        else:
            self._shell.say(tr("The list is still catching up with the change. Try again in a moment."))
            return
        self._shell.close_page()
        state.enter_log()
        if has_plan(problem):
            self._shell.perform(Action.REPAIR)


def _guess(folder: str, answers: dict[str, str]) -> str:
    """Projects tend to move together, so a folder is looked for under and beside those that were just given."""
    name = PureWindowsPath(folder).name
    for old, new in reversed(answers.items()):
        if name and new:
            parts = below(folder, old) if old else None
            guess = os.path.join(new, *parts) if parts else os.path.join(os.path.dirname(new), name)
            if os.path.isdir(guess):
                return guess
    return ""
