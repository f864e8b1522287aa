"""Fork, rewind, delete, disk use and clean."""

from bisect import bisect_right
from functools import partial

from dsh_triage.conversation.parts import kind_of
from dsh_triage.render.styles import Block
from dsh_triage.reports.offer import Offer
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.store.home import Store
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.state import PaneId
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.parts import from_blocks, marked
from dsh_triage.tui.work import tidying

_WIDEST_TABLE = 100
_FRAME_CELLS = 12


class Tidying(Offering):
    def handlers(self) -> Handlers:
        return {
            Action.FORK: self._fork,
            Action.REWIND: self._rewind,
            Action.DELETE: self._delete,
            Action.DISK_USE: self._show_disk_use,
        }

    def _open_session(self) -> tuple[Store, SessionItem, Document] | None:
        document, entry = self._need_document(), self._state.entry
        if document is None or entry is None:
            return None
        if document.file != entry.session.current:
            self._shell.say("This is an old generation. Choose the session itself.", "warning")
            return None
        store = self._writable_store(entry.session)
        return (store, entry, document) if store else None

    def _row_meant(self, document: Document) -> int | None:
        """None in the tree, where the whole session is meant."""
        return None if self._state.pane is PaneId.TREE else document.row

    def _fork(self) -> None:
        if opened := self._open_session():
            store, entry, document = opened
            row = self._row_meant(document)
            turn = None if row is None else _turn_at(document, row)
            self._propose(f"Fork · {entry.title}", partial(tidying.fork, store, entry.session, turn))

    def _rewind(self) -> None:
        if not (opened := self._open_session()):
            return
        store, entry, document = opened
        title, row, last = f"Rewind · {entry.title}", self._row_meant(document), len(document.index) - 1
        if row is None and not document.is_loaded:
            self._shell.say("The log is still being read.")
            return
        turn = _turn_at(document, last if row is None else row)
        ways: dict[str, dict[str, int]] = {}
        if turn < _turn_at(document, last) or not document.is_loaded:
            ways[f"All that follows turn {turn}"] = {"turn": turn}
        ways[f"Turn {turn}, and all that follows it"] = {"turn": turn - 1}
        stored = None if row is None else document.index.row(row)
        if stored and stored.seq is not None and kind_of(stored) in (*SURFACE_TYPES, "tool/call"):
            what = "this call's result" if kind_of(stored) == "tool/call" else f"this {kind_of(stored)}"
            ways[f"Only {what}, at seq {stored.seq}"] = {"seq": stored.seq}
        plan = partial(tidying.rewind, store, entry.session)
        menu = [marked("→", "link", way, partial(self._propose, title, partial(plan, **ways[way]))) for way in ways]
        self._shell.open_page(Page("Take what out of the model's view?", menu))

    def _delete(self) -> None:
        if opened := self._open_session():
            store, entry, _ = opened
            title, plan = f"Delete · {entry.title}", partial(tidying.delete, store, entry.session)
            for_good = Hint("F", "for good", partial(self._propose, title, partial(plan, for_good=True)))
            self._propose(title, plan, [for_good])

    def _show_disk_use(self) -> None:
        def measured(blocks: list[Block]) -> None:
            clean = Hint("c", "clean", partial(self._clean, generations=False, backups=False))
            self._shell.open_page(Page("Disk use", list(from_blocks(blocks)), [clean]))

        if store := self._state.setup.selection.store:
            width = min(self._state.size[0] - _FRAME_CELLS, _WIDEST_TABLE)
            self._shell.wait_for("Disk use", "Measuring…", partial(tidying.disk_use, store, width), measured)
        else:
            self._shell.say("This log is not in a session store.", "warning")

    def _clean(self, *, generations: bool, backups: bool) -> None:
        def planned(plan: tuple[Offer, bool, bool]) -> None:
            offer, has_generations, has_backups = plan
            others = []
            if has_generations:
                others.append(Hint("O", "old generations too", partial(self._clean, generations=True, backups=backups)))
            if has_backups:
                others.append(Hint("B", "backups too", partial(self._clean, generations=generations, backups=True)))
            self._offer("Clean", offer, others)

        if store := self._writable_store():
            self._shell.wait_for("Clean", "Planning…", partial(tidying.clean, store, generations, backups), planned)


def _turn_at(document: Document, row: int) -> int:
    """A row between two turns counts as the earlier one's, and one before all as the first's."""
    starts = document.index.turn_starts
    return document.index.turns[starts[max(bisect_right(starts, row) - 1, 0)]] if starts else 1
