"""The repair of the whole store."""

from dataclasses import replace
from functools import partial

from dsh_triage.render.styles import Block
from dsh_triage.store.targets import Selection
from dsh_triage.text import plural
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.views.parts import BLANK, hanging, marked
from dsh_triage.tui.work.rescuing import Rescue, apply_rescue, plan_rescue

_TITLE = "Repair all"


class Rescuing(Offering):
    def handlers(self) -> Handlers:
        return {Action.REPAIR_ALL: self.plan}

    def plan(self, allow_loss: bool = False) -> None:
        setup = self._state.setup
        if self._writable_store():
            work = partial(plan_rescue, self._in_tree(), allow_loss, setup.use_cache)
            self._shell.wait_for(_TITLE, "Planning…", work, self._planned)

    def _in_tree(self) -> Selection:
        """With the relatives of a named session, but no archived ones: naming those would bring them back."""
        selection, entries = self._state.setup.selection, self._state.store.entries
        if selection.listings:
            return selection
        named = {session.name for session in selection.sessions}
        shown = [session for session, entry in entries.items() if session.name in named or not entry.archived]
        return replace(selection, sessions=shown)

    def _planned(self, plan: Rescue) -> None:
        choices, warning = [], []
        if plan.ready:
            apply = partial(self._apply, plan)
            choices.append(Hint("y", f"repair {plan.ready:,}" + (", with this loss" if plan.lossy else ""), apply))
        if plan.waiting:
            choices.append(Hint("L", "allow loss", partial(self.plan, allow_loss=True)))
        if plan.lossy:
            loss = f"{plural(plan.lossy, 'session')} will lose what is said below."
            warning = [marked("!", "warning heading", loss), BLANK]
        self._ask(_TITLE, [*warning, *hanging(plan.blocks)], choices)

    def _apply(self, plan: Rescue) -> None:
        work = partial(apply_rescue, plan, self._state.setup.use_cache)
        self._shell.wait_for(
            _TITLE, "Writing… If you stop, the repairs made so far stand.", work, self._done, writes=True
        )

    def _done(self, receipt: list[Block]) -> None:
        advice = Paragraph(f"Here, {self._state.keys[Action.UNDO]} takes the repairs back one at a time.", "dim")
        self._shell.open_page(Page(_TITLE, [*hanging(receipt), BLANK, advice]))
