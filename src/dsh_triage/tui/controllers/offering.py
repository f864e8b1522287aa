"""The way of every change: it is planned, shown as an offer, and made only after a yes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from dsh_triage.reports.offer import Offer
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.text import short_path
from dsh_triage.tui.actions import Action
from dsh_triage.tui.controllers.shell import Controller
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.views.parts import BLANK, hanging, marked


class Offering(Controller):
    """The base of the controllers that change the store."""

    def _writable_store(self, session: Session | None = None) -> Store | None:
        setup = self._state.setup
        if setup.selection.store is None or (session and session.directory is None):
            self._shell.say("This log is not in a session store, and only a store's logs can be changed.", "warning")
        elif setup.read_only:
            self._shell.say(setup.read_only, "warning")
        else:
            return setup.selection.store
        return None

    def _propose(self, title: str, plan: Callable[..., Offer], others: Sequence[Hint] = ()) -> None:
        """`plan` runs in a job. If its offer waits for it, it runs again with `allow_loss=True`."""

        def planned(offer: Offer) -> None:
            allow = Hint("L", "allow loss", partial(self._propose, title, partial(plan, allow_loss=True), others))
            self._offer(title, offer, [allow, *others] if offer.waits_for == "allow-loss" else others)

        self._shell.wait_for(title, "Planning…", plan, planned)

    def _offer(self, title: str, offer: Offer, others: Sequence[Hint] = (), *, can_be_undone: bool = True) -> None:
        def done(folder: Path | None) -> None:
            lines = [marked("✓", "ok", offer.done)]
            if can_be_undone and folder:
                advice = f"To take this back: {self._state.keys[Action.UNDO]} here, or dsh-triage undo."
                lines += [Paragraph(f"What was there before is kept in {short_path(folder)}"), BLANK]
                lines += [Paragraph(advice, "dim")]
            self._shell.open_page(Page(title, lines))

        choices = list(others)
        if offer.apply:
            apply = partial(self._shell.wait_for, title, "Writing…", offer.apply, done, writes=True)
            choices.insert(0, Hint("y", offer.verb, apply))
        # A plan ends with its loss, which a small screen would not show before the yes.
        loss = [marked("!", "warning heading", offer.loss), BLANK] if offer.loss else []
        self._ask(title, [*loss, *hanging(offer.blocks)], choices)

    def _ask(self, title: str, plan: list[Paragraph], choices: Sequence[Hint]) -> None:
        if choices:
            choices = [*choices, Hint("n", "cancel", self._shell.close_page)]
        self._shell.open_page(Page(title, plan, choices, note="Nothing has been changed." if choices else ""))
