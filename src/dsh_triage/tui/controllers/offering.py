"""Shows what a command reports. A change is planned, shown, and made only after a yes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from dsh_triage.language import tr
from dsh_triage.render.report import Report, laid_out
from dsh_triage.render.styles import Block
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.tui.actions import Action
from dsh_triage.tui.controllers.shell import Controller
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.parts import BLANK, hanging, marked

if TYPE_CHECKING:
    from dsh_triage.changes.change import Change, Made

_WIDEST_TABLE = 100
_FRAME_CELLS = 12


class Offering(Controller):
    """The base of the controllers that run commands. They import one when its key is pressed, for a quicker start."""

    def _writable_store(self, session: Session | None = None) -> Store | None:
        store = self._state.setup.selection.store
        if store is None or (session and session.directory is None):
            self._shell.say(tr("This log is not in a DSH home, and only a home's logs can be changed."), "warning")
            return None
        return store

    def _open_session(self) -> tuple[Store, SessionItem, Document] | None:
        document, entry = self._need_document(), self._state.entry
        if document is None or entry is None:
            return None
        if document.file != entry.session.current:
            self._shell.say(tr("This is an old generation. Choose the session itself."), "warning")
            return None
        store = self._writable_store(entry.session)
        return (store, entry, document) if store else None

    def _run_command(self, action: Action) -> None:
        """For a key that only runs its command's `for_session` or `for_store`."""
        command, title = import_module(f"dsh_triage.commands.{action.command}"), action.hint.capitalize()
        if hasattr(command, "for_session"):
            if opened := self._open_session():
                store, entry, _ = opened
                self._show(f"{title} · {entry.title}", partial(command.for_session, store, entry.session))
        elif whole := self._writable_store():
            self._show(title, partial(command.for_store, whole))

    def _show(self, title: str, report: Callable[[], Report], others: Sequence[Hint] = ()) -> None:
        """`report` runs in a job."""
        width = min(self._state.size[0] - _FRAME_CELLS, _WIDEST_TABLE)
        then = partial(self._open_report, title, others=others)
        self._shell.wait_for(title, tr("Working…"), partial(_ready_to_show, report, width), then)

    def _open_report(self, title: str, report: Report, others: Sequence[Hint] = ()) -> None:
        from dsh_triage.changes.change import Change

        follow = partial(self._show, title, others=others)
        choices = [*(Hint(key, label, partial(follow, leads_to)) for key, label, leads_to in report.choices), *others]
        lines = list(hanging(block for block in report.blocks if isinstance(block, Block)))
        if not isinstance(report, Change):
            self._shell.open_page(Page(title, lines, choices))
            return
        if report.can_be_made:
            choices.insert(0, Hint("y", report.verb, partial(self._make, title, report)))
        # A plan ends with its loss, which a small screen would not show before the yes.
        self._ask(
            title, [marked("!", "warning heading", report.loss), BLANK, *lines] if report.loss else lines, choices
        )

    def _make(self, title: str, change: "Change") -> None:
        from dsh_triage.changes.change import make

        def done(made: "Made") -> None:
            advice = Paragraph(tr("To take this back, press {key}.", key=self._state.keys[Action.UNDO]), "dim")
            self._shell.open_page(
                Page(title, [*hanging(made.blocks), *((BLANK, advice) if made.undo else ())], self._way_to_undo(made))
            )

        doing = tr("Writing… If you stop, what is finished stays.") if change.sessions[1:] else tr("Writing…")
        self._shell.wait_for(title, doing, partial(make, change), done, writes=True)

    def _way_to_undo(self, made: "Made | None") -> list[Hint]:
        """The page that names the key must take it too."""
        undo = Hint(self._state.keys[Action.UNDO], Action.UNDO.hint, partial(self._shell.perform, Action.UNDO))
        return [undo] if made and made.undo else []

    def _ask(self, title: str, plan: list[Paragraph], choices: Sequence[Hint]) -> None:
        if choices:
            choices = [*choices, Hint("n", tr("cancel"), self._shell.close_page)]
        self._shell.open_page(Page(title, plan, choices, note=tr("Nothing has been changed.") if choices else ""))


def _ready_to_show(make_report: Callable[[], Report], width: int) -> Report:
    """In a form that pickles."""
    from dsh_triage.changes.change import Change, with_warnings

    report = make_report()
    report = with_warnings(report) if isinstance(report, Change) else report
    return replace(report, blocks=list(laid_out(report.blocks, width)), as_json=None)
