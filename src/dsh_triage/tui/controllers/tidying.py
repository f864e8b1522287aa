"""Fork, hand over, rewind, delete and apply a setting, and the keys that only run a command."""

from bisect import bisect_right
from functools import partial
from typing import Any

from dsh_triage.conversation.parts import kind_of
from dsh_triage.language import tr
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.model.asking import Page
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.state import PaneId
from dsh_triage.tui.views.parts import BLANK, marked


class Tidying(Offering):
    def handlers(self) -> Handlers:
        plain = {action: partial(self._run_command, action) for action in Action if action.command}
        return {
            Action.FORK: self._fork,
            Action.HAND_OVER: self._hand_over,
            Action.REWIND: self._rewind,
            Action.DELETE: self._delete,
            Action.APPLY_SETTING: self._apply_setting,
            **plain,
        }

    def _hand_over(self) -> None:
        from dsh_triage.operations.handover.plan import plan_handover

        if opened := self._open_session():
            store, entry, _ = opened
            self._show(tr("Hand over · {title}", title=entry.title), partial(plan_handover, store, entry.session))

    def _delete(self) -> None:
        from dsh_triage.commands.delete import for_sessions

        if entries := self._state.marked:
            if store := self._writable_store(entries[0].session):
                self._show(tr("Delete"), partial(for_sessions, store, [entry.session for entry in entries]))
        elif opened := self._open_session():
            store, entry, _ = opened
            self._show(tr("Delete · {title}", title=entry.title), partial(for_sessions, store, [entry.session]))

    def _apply_setting(self) -> None:
        from dsh_triage.operations.apply_setting import plan_setting

        if not (opened := self._open_session()):
            return
        store, entry, _ = opened
        title, is_current = tr("Apply a setting"), bool(entry.analysis and entry.analysis.version == CURRENT_VERSION)
        plans = {
            safe_line(each.title): partial(self._show, title, partial(plan_setting, store, each, None, is_current))
            for each in entry.suggested_settings
        }
        if len(plans) > 1:
            self._shell.open_page(Page(title, [marked("→", "link", *each) for each in plans.items()]))
        elif plans:
            plans.popitem()[1]()
        else:
            self._shell.say(tr("No setting is suggested for this session."))

    def _row_meant(self, document: Document) -> int | None:
        """None in the tree, where the whole session is meant."""
        return None if self._state.pane is PaneId.TREE else document.row

    def _fork(self) -> None:
        from dsh_triage.commands import fork

        if opened := self._open_session():
            store, entry, document = opened
            row = self._row_meant(document)
            turn = None if row is None else _turn_at(document, row)
            self._show(tr("Fork · {title}", title=entry.title), partial(fork.for_session, store, entry.session, turn))

    def _rewind(self) -> None:
        from dsh_triage.commands import rewind

        if not (opened := self._open_session()):
            return
        store, entry, document = opened
        title, row, last = tr("Rewind · {title}", title=entry.title), self._row_meant(document), len(document.index) - 1
        if row is None and not document.is_loaded:
            self._shell.say(tr("The log is still being read."))
            return
        turn = _turn_at(document, last if row is None else row)
        ways: dict[str, dict[str, Any]] = {}
        if turn < _turn_at(document, last) or not document.is_loaded:
            ways[tr("All that follows turn {turn}", turn=turn)] = {"turn": turn}
        ways[tr("Turn {turn}, and all that follows it", turn=turn)] = {"turn": turn - 1}
        ways |= {tr("{turns}; put the files back too", turns=way): ways[way] | {"with_files": True} for way in ways}
        stored = None if row is None else document.index.row(row)
        if stored and stored.seq is not None and kind_of(stored) in (*SURFACE_TYPES, "tool/call"):
            result = tr("Only the result of the call under the cursor")
            message = tr("Only the message under the cursor")
            ways[result if kind_of(stored) == "tool/call" else message] = {"seq": stored.seq}
        plan = partial(rewind.for_session, store, entry.session)
        menu = [marked("→", "link", way, partial(self._show, title, partial(plan, **ways[way]))) for way in ways]
        if row is None and turn > 1:
            menu += (BLANK, marked(" ", "dim", tr("For an earlier turn, open the session and put the cursor there.")))
        self._shell.open_page(Page(tr("Take what out of the model's view?"), menu))


def _turn_at(document: Document, row: int) -> int:
    """A row between two turns counts as the earlier one's, and one before all as the first's."""
    starts = document.index.turn_starts
    return document.index.turns[starts[max(bisect_right(starts, row) - 1, 0)]] if starts else 1
