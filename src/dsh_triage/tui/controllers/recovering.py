"""Repair, quarantine, move and undo."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.catalogue.surroundings import REGISTRY_BROKEN
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.store.home import Store
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.model.asking import Hint, Page, Prompt
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.parts import labelled
from dsh_triage.tui.work.answering import tell_share

if TYPE_CHECKING:
    from dsh_triage.changes.change import Change


class Recovering(Offering):
    def handlers(self) -> Handlers:
        return {
            Action.REPAIR: self._repair,
            Action.REPAIR_ALL: self._repair_all,
            Action.MOVE: self._move_open_session,
            Action.UNDO: self._undo,
        }

    def _repair_all(self) -> None:
        """With the relatives of a named session, but no archived ones: naming those would bring them back."""
        from dsh_triage.commands import repair

        setup, entries = self._state.setup, self._state.store.entries
        selection, named = setup.selection, {session.name for session in setup.selection.sessions}
        if not selection.listings:
            shown = [each for each, entry in entries.items() if each.name in named or not entry.archived]
            selection = replace(selection, sessions=shown)
        if self._writable_store():
            self._show(tr("Repair all"), partial(repair.for_selection, selection, setup.use_cache, tell_share))

    def _repair(self) -> None:
        node = self._state.outline.node
        entry = self._state.store.entry_holding(node.fault.path) if node.fault and node.fault.path else node.entry
        if entry is None and (node.fault is None or node.fault.code == REGISTRY_BROKEN.id):
            self._repair_all()
        elif store := self._writable_store(entry.session if entry else None):
            if entry and node.file in (None, entry.session.current):
                self._repair_session(store, entry, is_at_fault=node.fault is not None)
            elif path := (node.fault.path if node.fault else node.file and node.file.path):
                self._quarantine(store, path)

    def _repair_session(self, store: Store, entry: SessionItem, *, is_at_fault: bool) -> None:
        from dsh_triage.commands import repair

        others = []
        if entry.needs_move:
            others.append(Hint("M", tr("move"), partial(self._ask_for_folder, entry)))
        if entry.session.directory and (is_at_fault or not (entry.analysis and entry.analysis.passes)):
            others.append(Hint("Q", tr("quarantine"), partial(self._quarantine, store, entry.session.directory)))
        self._show(tr("Repair · {title}", title=entry.title), partial(repair.for_session, store, entry.session), others)

    def _quarantine(self, store: Store, path: Path) -> None:
        from dsh_triage.commands import quarantine

        self._show(tr("Quarantine"), partial(quarantine.for_store, store, path))

    def _move_open_session(self) -> None:
        if self._need_document() and self._state.entry:
            self._ask_for_folder(self._state.entry)

    def _ask_for_folder(self, entry: SessionItem) -> None:
        self._shell.close_page()
        if store := self._writable_store(entry.session):
            guide = tr("Where is the project now?")
            if entry.cwd:
                guide = tr("Where is the project now? It was in {folder}", folder=entry.cwd)
            move = partial(self._move, store, entry)
            self._shell.ask(Prompt(tr("Move to"), guide, move, complete=_folders, shorten=lambda path: Path(path).name))

    def _move(self, store: Store, entry: SessionItem, typed: str) -> None:
        from dsh_triage.commands import move

        folder = os.path.expanduser(typed.strip())
        if not os.path.isdir(folder):
            raise TriageError(tr("{path} is not a folder.", path=typed) if folder else tr("Give a folder."))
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
                alone = partial(self._show, title, partial(for_session, store, entry.session))
                others.append(Hint("O", tr("only the open session"), alone))
            self._open_report(f"{title} · {self._subject_of(change)}" if change.sessions else title, change, others)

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

    def _subject_of(self, change: "Change") -> str:
        if not change.sessions:
            return change.blocks[0].text
        first, *others = change.sessions
        known = self._state.store.entry_with_id(first)
        name = f"{known.title}  {known.short_id}" if known else safe_line(first)
        if not others:
            return name
        return trn("{name} and {count} other session", "{name} and {count} other sessions", len(others), name=name)


def _folders(typed: str) -> list[str]:
    """The folders whose paths begin so."""
    parent, start = os.path.split(typed)
    _, names, _ = next(os.walk(os.path.expanduser(parent)), ("", [], []))
    wanted = (name for name in sorted(names) if name.startswith(start) and (start or not name.startswith(".")))
    return [os.path.join(parent, name, "") for name in wanted]
