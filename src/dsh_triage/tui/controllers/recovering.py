"""Repair, quarantine, undo and continue. Each shows its plan, and changes nothing without a yes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.text import safe_line, safe_text, short_path
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.state import State
from dsh_triage.tui.views.parts import BLANK, hanging, labelled, marked
from dsh_triage.tui.work import changing
from dsh_triage.tui.work.changing import Planned
from dsh_triage.tui.work.jobs import Work


class Recovering(Controller):
    def __init__(self, state: State, shell: Shell, opening: Opening) -> None:
        super().__init__(state, shell)
        self._opening = opening

    def handlers(self) -> Handlers:
        return {Action.REPAIR: self._repair, Action.UNDO: self._undo, Action.RESUME: self._plan_resume}

    def _repair(self) -> None:
        state, node = self._state, self._state.outline.node
        entry = state.store.entry_holding(node.fault.path) if node.fault else node.entry
        if entry is None and node.fault is None:
            self._need_document()
        elif store := self._writable_store(entry.session if entry else None):
            if entry and node.file in (None, entry.session.current):
                self._plan_repair(store, entry.session, f"Repair · {entry.title}", allow_loss=False)
            elif path := (node.fault.path if node.fault else node.file and node.file.path):
                self._plan_quarantine(store, path)

    def _undo(self) -> None:
        if store := self._writable_store(None):
            self._shell.wait_for(
                "Undo", "Looking for changes…", partial(changing.draft_undos, store), self._choose_undo
            )

    def _plan_resume(self) -> None:
        state, entry = self._state, self._state.entry
        if self._need_document() and entry and (store := self._writable_store(entry.session)):
            title, setup = f"Continue · {entry.title}", state.setup
            work = partial(changing.draft_resume, store, entry.session, setup.dsh_bin, setup.profile, setup.use_cache)

            def ask(planned: Planned) -> None:
                choices = [Hint("y", "continue", partial(self._resume, title, planned))] if planned.plan.jobs else []
                self._ask(title, planned, choices)

            self._shell.wait_for(title, "Planning…", work, ask)

    def _writable_store(self, session: Session | None) -> Store | None:
        setup = self._state.setup
        if setup.selection.store is None or (session and session.directory is None):
            self._shell.say("This log is not in a session store, and only a store's logs can be changed.", "warning")
        elif setup.read_only:
            self._shell.say(setup.read_only, "warning")
        else:
            return setup.selection.store
        return None

    def _ask(self, title: str, planned: Planned, choices: list[Hint], first: Sequence[Paragraph] = ()) -> None:
        if choices:
            choices = [*choices, Hint("n", "cancel", self._shell.close_page)]
        note = "Nothing has been changed." if choices else ""
        self._shell.open_page(Page(title, [*first, *hanging(planned.blocks)], choices, note=note))

    def _plan_repair(self, store: Store, session: Session, title: str, allow_loss: bool) -> None:
        def ask(planned: Planned) -> None:
            from dsh_triage.repair.plan import Outcome

            plan, choices = planned.plan, []
            if plan.outcome is Outcome.READY:
                apply = partial(self._apply, title, partial(changing.repair, plan), "Repaired.", "The original")
                choices.append(Hint("y", "repair, with this loss" if plan.loss else "repair", apply))
            elif plan.outcome is Outcome.NEEDS_LOSS:
                choices.append(Hint("L", "allow loss", partial(self._plan_repair, store, session, title, True)))
            if plan.outcome is not Outcome.SOUND and session.directory:
                choices.append(Hint("Q", "quarantine", partial(self._plan_quarantine, store, session.directory)))
            # The plan ends with its loss, which a small screen would not show before the yes.
            is_lossy = plan.loss and plan.outcome in (Outcome.READY, Outcome.NEEDS_LOSS)
            loss = [marked("!", "warning heading", safe_line(f"This repair {plan.loss}.")), BLANK] if is_lossy else []
            self._ask(title, planned, choices, loss)

        self._shell.wait_for(title, "Planning…", partial(changing.draft_repair, store, session, allow_loss), ask)

    def _plan_quarantine(self, store: Store, path: Path) -> None:
        def ask(planned: Planned) -> None:
            apply = partial(self._apply, "Quarantine", partial(changing.quarantine, planned.plan), "Set aside.", "It")
            self._ask("Quarantine", planned, [Hint("y", "set it aside", apply)])

        self._shell.wait_for("Quarantine", "Planning…", partial(changing.draft_quarantine, store, path), ask)

    def _choose_undo(self, plans: list[Planned]) -> None:
        state, entry = self._state, self._state.entry
        if not plans:
            self._shell.say("There is nothing to undo in this store.")
            return
        # The open session's change comes first.
        plans.sort(key=lambda planned: not (entry and planned.plan.record.session in (entry.id, entry.session.name)))
        if len(plans) == 1:
            self._ask_undo(plans[0])
            return
        menu = []
        for planned in plans:
            record = planned.plan.record
            known = state.store.entry_with_id(record.session)
            name = safe_line(record.session) + (f"  {known.title}" if known else "")
            menu.append(labelled(safe_line(record.action), name)._replace(target=partial(self._ask_undo, planned)))
        self._shell.open_page(Page("Undo which change?", menu))

    def _ask_undo(self, planned: Planned) -> None:
        label = "undo, keeping the newer version too" if planned.plan.obstacle else "undo"
        apply = partial(self._apply, "Undo", partial(changing.undo, planned.plan), "Undone.", "")
        self._ask("Undo", planned, [Hint("y", label, apply)])

    def _apply(self, title: str, work: Work, said: str, kept: str) -> None:
        state = self._state

        def done(folder: Path) -> None:
            lines = [marked("✓", "ok", said)]
            if kept:
                lines += [Paragraph(f"{kept} is kept in {short_path(folder)}"), BLANK]
                lines += [Paragraph(f"To take this back: {state.keys[Action.UNDO]} here, or dsh-triage undo.", "dim")]
            self._shell.open_page(Page(title, lines))

        self._shell.wait_for(title, "Writing…", work, done, writes=True)

    def _resume(self, title: str, planned: Planned) -> None:
        state = self._state

        def told(line: str, tone: str = "plain") -> None:
            page.paragraphs.append(Paragraph(safe_text(line), tone))

        def stop() -> None:
            page.note, page.escape = "Stopping DSH in good order…", lambda: None
            self._shell.tasks.interrupt("change")

        def ended(error: str | None) -> None:
            page.note, page.escape = "", None
            if error:
                told(f"✗ {error}", "error")
            if state.document and not state.document.following:
                self._opening.reload()

        page = Page(title, [], escape=stop, note="DSH is running.", is_tall=True, keeps_to_end=True)
        self._shell.open_page(page)
        self._shell.tasks.start(
            "change", partial(changing.resume, planned.plan), told, ended, niceness=0, interruptible=True
        )
