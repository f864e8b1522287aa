"""Continuing an interrupted session through DSH."""

from functools import partial
from typing import TYPE_CHECKING

from dsh_triage.language import tr
from dsh_triage.render.styles import Block
from dsh_triage.text import safe_text
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.offering import Offering
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.shell import Shell
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.views.parts import BLANK, hanging, marked

if TYPE_CHECKING:
    from dsh_triage.operations.resume.plan import ResumePlan

_ONLY_A_DEMO = tr("This session is made up, so the demo shows the plan but does not start DSH.")


class Resuming(Offering):
    def __init__(self, state: ExplorerState, shell: Shell, opening: Opening) -> None:
        super().__init__(state, shell)
        self._opening = opening

    def handlers(self) -> Handlers:
        return {Action.RESUME: self._plan}

    def _plan(self) -> None:
        from dsh_triage.commands import resume
        from dsh_triage.operations.resume.launcher import Launcher

        entry, setup = self._state.entry, self._state.setup
        if not (self._need_document() and entry and (store := self._writable_store(entry.session))):
            return
        title = tr("Continue · {title}", title=entry.title)

        def ask(planned: tuple["ResumePlan", list[Block]]) -> None:
            plan, blocks = planned
            lines = [*hanging(blocks)]
            if setup.is_demo:
                self._ask(title, [marked("!", "warning", _ONLY_A_DEMO), BLANK, *lines], [])
            else:
                self._ask(
                    title, lines, [Hint("y", tr("continue"), partial(self._run, title, plan))] if plan.jobs else []
                )

        work = partial(
            resume.for_session, store, entry.session, Launcher(setup.dsh_bin, setup.profile), setup.use_cache
        )
        self._shell.wait_for(title, tr("Working…"), work, ask)

    def _run(self, title: str, plan: "ResumePlan") -> None:
        from dsh_triage.commands import resume

        tasks = self._shell.tasks

        def told(line: str, tone: str = "plain") -> None:
            page.paragraphs.append(Paragraph(safe_text(line), tone))

        def stop() -> None:
            page.note, page.escape = tr("Stopping DSH in good order…"), lambda: None
            tasks.interrupt("change")

        def ended(error: str | None) -> None:
            page.note, page.escape = "", None
            if error:
                told(f"✗ {error}", "error")
            if (document := self._state.document) and not document.following:
                self._opening.reload()

        page = Page(title, [], escape=stop, note=tr("DSH is running."), is_tall=True, keeps_to_end=True)
        self._shell.open_page(page)
        tasks.start("change", partial(resume.go_on, plan), told, ended, niceness=0, interruptible=True)
