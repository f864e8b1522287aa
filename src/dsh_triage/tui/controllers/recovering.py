"""Repair, rehearsal, quarantine, move and undo."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.kind import Fix
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.render.phrases import named
from dsh_triage.render.report import line, more
from dsh_triage.render.styles import Block
from dsh_triage.store.home import Store
from dsh_triage.store.targets import Selection
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.folders import folder_prompt
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.parts import BLANK, labelled, marked
from dsh_triage.tui.work.answering import tell_progress

if TYPE_CHECKING:
    from dsh_triage.changes.change import Change

_TITLES_SHOWN = 8
_REHEARSAL = tr("Does DSH start?")


class Recovering(Offering):
    def handlers(self) -> Handlers:
        return {
            Action.REPAIR: self._repair,
            Action.REHEARSE: self._ask_to_rehearse,
            Action.MOVE: self._move_open_session,
            Action.UNDO: self._undo,
        }

    def _repair(self) -> None:
        node = self._state.outline.node
        fault = node.fault
        entry = self._state.store.entry_holding(fault.path) if fault and fault.path else node.entry
        if entry is None and (fault is None or fault.kind.fix.is_repair):
            self._shell.perform(Action.REPAIR_ALL)
        elif entry is None and fault and fault.kind.fix is not Fix.QUARANTINE:
            self._shell.say(fault.kind.fix.words)
        elif store := self._writable_store(entry.session if entry else None):
            if entry and node.file in (None, entry.session.current):
                self._repair_session(store, entry, is_at_fault=fault is not None)
            elif path := (fault.path if fault else node.file and node.file.path):
                self._quarantine(store, path)

    def _ask_to_rehearse(self) -> None:
        """With the chosen session; else the latest that fails for no known reason; else the one used last.

        A session with a problem of another kind is passed over: it would be rehearsed as if it were repaired.
        """
        state = self._state
        entries = state.store.entries.values()
        fit = [each for each in entries if all(KINDS[code].fix is Fix.REHEARSAL for code in each.pressing_codes)]
        failing = max((each for each in fit if each.wants_rehearsal), key=lambda each: each.time, default=None)
        entry = state.chosen if state.chosen in fit else failing
        if not (store := self._writable_store(entry.session if entry else None)):
            return
        selection = replace(state.setup.selection, sessions=[each.session for each in fit])
        how = tr("A rehearsal starts your DSH on a copy of its home, and takes one turn with a scripted model.")
        if entry:
            selection = Selection(store, [entry.session])
            how = tr(
                "A rehearsal starts your DSH on a copy of its home, and takes one turn in “{title}” "
                "with a scripted model.",
                title=entry.title,
            )
        what = tr("If that fails, it finds the plugin to blame. It spends nothing and changes nothing.")
        lines = [Paragraph(how), Paragraph(what), marked("!", "warning", tr("It runs the code of your plugins."))]
        if state.setup.is_demo:
            self._ask(_REHEARSAL, [*lines, BLANK, Paragraph(tr("The demo does not start DSH."))], [])
        else:
            self._ask(_REHEARSAL, lines, [Hint("y", tr("rehearse"), partial(self._rehearse, selection))])

    def _rehearse(self, selection: Selection) -> None:
        from dsh_triage.commands import repair

        work, then = partial(repair.for_home, selection, tell_progress), partial(self._open_report, _REHEARSAL)
        self._shell.wait_for(_REHEARSAL, tr("Rehearsing. This can take a few minutes."), work, then, writes=True)

    def _repair_session(self, store: Store, entry: SessionItem, *, is_at_fault: bool) -> None:
        from dsh_triage.commands import repair

        fixes = {problem.kind.fix for problem in entry.checked.obstacles} if entry.checked else set()
        if fixes == {Fix.MOVE}:
            self._ask_for_folder(entry)
            return
        if fixes == {Fix.REHEARSAL}:
            self._ask_to_rehearse()
            return
        others = []
        if entry.needs_move:
            others.append(Hint("M", tr("move"), partial(self._ask_for_folder, entry)))
        if entry.session.directory and (is_at_fault or not (entry.analysis and entry.analysis.passes)):
            others.append(Hint("Q", tr("set it aside"), partial(self._quarantine, store, entry.session.directory)))
        self._show(tr("Repair · {title}", title=entry.title), partial(repair.for_session, store, entry.session), others)

    def _quarantine(self, store: Store, path: Path) -> None:
        from dsh_triage.commands import quarantine

        self._show(tr("Set aside"), partial(quarantine.for_store, store, path))

    def _move_open_session(self) -> None:
        if self._need_document() and self._state.entry:
            self._ask_for_folder(self._state.entry)

    def _ask_for_folder(self, entry: SessionItem) -> None:
        self._shell.close_page()
        if store := self._writable_store(entry.session):
            guide = tr("Where is the project now?")
            if entry.cwd:
                guide = tr("Where is the project now? It was in {folder}", folder=entry.cwd)
            self._shell.ask(folder_prompt(guide, partial(self._move, store, entry)))

    def _move(self, store: Store, entry: SessionItem, folder: str) -> None:
        from dsh_triage.commands import move

        if not folder:
            raise TriageError(tr("Give a folder."))
        others = []
        old = entry.analysis and entry.analysis.header and entry.analysis.header.cwd
        count = sum(other.cwd == entry.cwd for other in self._state.store.entries.values())
        if old and count > 1:
            move_all = partial(self._show, tr("Move the project"), partial(move.for_store, store, old, folder))
            others.append(Hint("A", tr("all {count:,} of this project", count=count), move_all))
        self._show(
            tr("Move · {title}", title=entry.title), partial(move.for_session, store, entry.session, folder), others
        )

    def _undo(self) -> None:
        from dsh_triage.commands import undo

        if store := self._writable_store():
            work = partial(undo.latest_changes, store)
            self._shell.wait_for(tr("Undo"), tr("Looking for changes…"), work, partial(self._choose_undo, store))

    def _choose_undo(self, store: Store, undos: list[tuple[str, str, "Change"]]) -> None:
        from dsh_triage.commands.undo import for_session

        entry, title = self._state.entry, tr("Undo")

        def ask(change: "Change") -> None:
            others = []
            if entry and change.sessions[1:] and entry.session.id in change.sessions:
                alone = partial(self._show, f"{title} · {entry.title}", partial(for_session, store, entry.session))
                others.append(Hint("O", tr("only the open session"), alone))
            first, *rest = change.blocks
            self._open_report(title, replace(change, blocks=[first, *self._sessions_of(change), *rest]), others)

        if not undos:
            self._shell.say(tr("There is nothing to undo."))
        elif len(undos) == 1:
            ask(undos[0][2])
        else:
            # The open session's change comes first.
            undos.sort(key=lambda undo: not (entry and {entry.id, entry.session.id} & {*undo[2].sessions}))
            menu = [
                labelled(safe_line(action), f"{time}  {self._subject_of(change)}")._replace(target=partial(ask, change))
                for action, time, change in undos
            ]
            self._shell.open_page(Page(tr("Undo which change?"), menu))

    def _sessions_of(self, change: "Change") -> list[Block]:
        """By title, with the sub-agents only counted. One that has been deleted goes by its id."""
        known = {entry.id: entry for entry in self._state.store.entries.values()}
        own = [each for each in change.sessions if not (each in known and known[each].works_for)] or change.sessions
        names = [named(known[each].title if each in known else None, each) for each in own[:_TITLES_SHOWN]]
        blocks = [*(line(name, indent=2) for name in names), *more(len(own) - _TITLES_SHOWN)]
        if count := len(change.sessions) - len(own):
            blocks.append(line(trn("{count} sub-agent", "{count} sub-agents", count), indent=2))
        return blocks

    def _subject_of(self, change: "Change") -> str:
        if not change.sessions:
            return change.blocks[0].text
        first, *others = change.sessions
        known = self._state.store.entry_with_id(first)
        name = f"{known.title}  {known.short_id}" if known else safe_line(first)
        if not others:
            return name
        return trn("{name} and {count} other session", "{name} and {count} other sessions", len(others), name=name)
