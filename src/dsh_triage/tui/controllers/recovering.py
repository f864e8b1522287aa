"""Repair, quarantine, move and undo."""

import os
from functools import partial
from pathlib import Path

from dsh_triage.catalogue.surroundings import REGISTRY_BROKEN
from dsh_triage.errors import TriageError
from dsh_triage.reports.offer import Offer
from dsh_triage.store.home import Store
from dsh_triage.text import plural, safe_line
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.controllers.rescuing import Rescuing
from dsh_triage.tui.controllers.shell import Shell
from dsh_triage.tui.model.asking import Hint, Page, Prompt
from dsh_triage.tui.model.state import State
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.parts import labelled
from dsh_triage.tui.work import planning


class Recovering(Offering):
    def __init__(self, state: State, shell: Shell, rescuing: Rescuing) -> None:
        super().__init__(state, shell)
        self._rescuing = rescuing

    def handlers(self) -> Handlers:
        return {Action.REPAIR: self._repair, Action.MOVE: self._move_open_session, Action.UNDO: self._undo}

    def _repair(self) -> None:
        node = self._state.outline.node
        entry = self._state.store.entry_holding(node.fault.path) if node.fault and node.fault.path else node.entry
        if entry is None and (node.fault is None or node.fault.code == REGISTRY_BROKEN.id):
            self._rescuing.plan()
        elif store := self._writable_store(entry.session if entry else None):
            if entry and node.file in (None, entry.session.current):
                self._repair_session(store, entry, is_at_fault=node.fault is not None)
            elif path := (node.fault.path if node.fault else node.file and node.file.path):
                self._quarantine(store, path)

    def _repair_session(self, store: Store, entry: SessionItem, *, is_at_fault: bool) -> None:
        others = []
        if entry.needs_move:
            others.append(Hint("M", "move", partial(self._ask_for_folder, entry)))
        if entry.session.directory and (is_at_fault or not (entry.analysis and entry.analysis.passes)):
            others.append(Hint("Q", "quarantine", partial(self._quarantine, store, entry.session.directory)))
        self._propose(f"Repair · {entry.title}", partial(planning.repair, store, entry.session), others)

    def _quarantine(self, store: Store, path: Path) -> None:
        self._propose("Quarantine", partial(planning.quarantine, store, path))

    def _move_open_session(self) -> None:
        if self._need_document() and self._state.entry:
            self._ask_for_folder(self._state.entry)

    def _ask_for_folder(self, entry: SessionItem) -> None:
        self._shell.close_page()
        if store := self._writable_store(entry.session):
            guide = "Where is the project now?" + (f" It was in {entry.cwd}" if entry.cwd else "")
            move = partial(self._move, store, entry)
            self._shell.ask(Prompt("Move to", guide, move, complete=_folders, shorten=lambda path: Path(path).name))

    def _move(self, store: Store, entry: SessionItem, typed: str) -> None:
        folder = os.path.expanduser(typed.strip())
        if not os.path.isdir(folder):
            raise TriageError(f"{typed} is not a folder." if folder else "Give a folder.")
        others = []
        old = entry.analysis and entry.analysis.header and entry.analysis.header.cwd
        count = sum(other.cwd == entry.cwd for other in self._state.store.entries.values())
        if old and count > 1:
            move_all = partial(self._propose, "Move the project", partial(planning.move_project, store, old, folder))
            others.append(Hint("A", f"all {count:,} of this project", move_all))
        self._propose(f"Move · {entry.title}", partial(planning.move, store, entry.session, folder), others)

    def _undo(self) -> None:
        if store := self._writable_store():
            self._shell.wait_for("Undo", "Looking for changes…", partial(planning.undos, store), self._choose_undo)

    def _choose_undo(self, undos: list[tuple[str, Offer]]) -> None:
        entry, ask = self._state.entry, partial(self._offer, "Undo", can_be_undone=False)
        if not undos:
            self._shell.say("There is nothing to undo in this store.")
        elif len(undos) == 1:
            ask(undos[0][1])
        else:
            # The open session's change comes first.
            undos.sort(key=lambda undo: not (entry and {entry.id, entry.session.id} & {*undo[1].sessions}))
            menu = [
                labelled(safe_line(action), self._subject_of(offer))._replace(target=partial(ask, offer))
                for action, offer in undos
            ]
            self._shell.open_page(Page("Undo which change?", menu))

    def _subject_of(self, offer: Offer) -> str:
        if not offer.sessions:
            return offer.blocks[0].text
        first, *others = offer.sessions
        known = self._state.store.entry_with_id(first)
        name = f"{known.title}  {known.short_id}" if known else safe_line(first)
        return f"{name} and {plural(len(others), 'other session')}" if others else name


def _folders(typed: str) -> list[str]:
    """The folders whose paths begin so."""
    parent, start = os.path.split(typed)
    _, names, _ = next(os.walk(os.path.expanduser(parent)), ("", [], []))
    wanted = (name for name in sorted(names) if name.startswith(start) and (start or not name.startswith(".")))
    return [os.path.join(parent, name, "") for name in wanted]
