"""Continuing an interrupted session through DSH."""

from functools import partial
from typing import TYPE_CHECKING

from dsh_triage.render.styles import Block
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection
from dsh_triage.text import safe_text
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.shell import Shell
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.state import State
from dsh_triage.tui.views.parts import BLANK, hanging, marked
from dsh_triage.tui.work.jobs import Send

if TYPE_CHECKING:
    from dsh_triage.operations.resume.plan import ResumePlan

_ONLY_A_DEMO = "This session is made up, so the demo shows the plan but does not start DSH."


class Resuming(Offering):
    def __init__(self, state: State, shell: Shell, opening: Opening) -> None:
        super().__init__(state, shell)
        self._opening = opening

    def handlers(self) -> Handlers:
        return {Action.RESUME: self._plan}

    def _plan(self) -> None:
        entry, setup = self._state.entry, self._state.setup
        if not (self._need_document() and entry and (store := self._writable_store(entry.session))):
            return
        title = f"Continue · {entry.title}"

        def ask(planned: tuple["ResumePlan", str]) -> None:
            plan, text = planned
            lines = [*hanging([Block(safe_text(text))])]
            if setup.is_demo:
                self._ask(title, [marked("!", "warning", _ONLY_A_DEMO), BLANK, *lines], [])
            else:
                self._ask(title, lines, [Hint("y", "continue", partial(self._run, title, plan))] if plan.jobs else [])

        work = partial(_planned, store, entry.session, setup.dsh_bin, setup.profile, setup.use_cache)
        self._shell.wait_for(title, "Planning…", work, ask)

    def _run(self, title: str, plan: "ResumePlan") -> None:
        tasks = self._shell.tasks

        def told(line: str, tone: str = "plain") -> None:
            page.paragraphs.append(Paragraph(safe_text(line), tone))

        def stop() -> None:
            page.note, page.escape = "Stopping DSH in good order…", lambda: None
            tasks.interrupt("change")

        def ended(error: str | None) -> None:
            page.note, page.escape = "", None
            if error:
                told(f"✗ {error}", "error")
            if (document := self._state.document) and not document.following:
                self._opening.reload()

        page = Page(title, [], escape=stop, note="DSH is running.", is_tall=True, keeps_to_end=True)
        self._shell.open_page(page)
        tasks.start("change", partial(_continue, plan), told, ended, niceness=0, interruptible=True)


def _planned(
    store: Store, session: Session, dsh_bin: str | None, profile: str, use_cache: bool
) -> tuple["ResumePlan", str]:
    """The plan, and its text."""
    from dsh_triage.operations.resume.plan import Launcher, plan_resume
    from dsh_triage.reports.resume import plan_text

    plan = plan_resume(Selection(store, [session]), Launcher(dsh_bin, profile), use_cache=use_cache)
    return plan, plan_text(plan)


def _continue(plan: "ResumePlan", send: Send) -> None:
    """Unlike a change, it has news while it runs."""
    from dsh_triage.operations.resume.run import apply_resume
    from dsh_triage.reports.resume import outcomes_text

    send("\n" + outcomes_text(apply_resume(plan, send)))
