"""Repair, quarantine, undo and continue. Each shows its plan, and changes nothing without a yes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.text import safe_line, safe_text, short_path
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.views.parts import BLANK, hanging, labelled, marked
from dsh_triage.tui.widgets.dialog import Page
from dsh_triage.tui.widgets.footer import Hint
from dsh_triage.tui.work import changing
from dsh_triage.tui.work.changing import Planned
from dsh_triage.tui.work.jobs import Work

if TYPE_CHECKING:
    from dsh_triage.tui.screens.main import MainScreen


class Recovering:
    def __init__(self, ui: "MainScreen") -> None:
        self._ui = ui

    def do_repair(self) -> None:
        ui, node = self._ui, self._ui.outline.node
        entry = ui.store.entry_holding(node.fault.path) if node.fault else node.entry
        if entry is None and node.fault is None:
            ui.need_document()
        elif store := self._writable_store(entry.session if entry else None):
            if entry and node.file in (None, entry.session.current):
                self._plan_repair(store, entry.session, f"Repair · {entry.title}", allow_loss=False)
            elif path := (node.fault.path if node.fault else node.file and node.file.path):
                self._plan_quarantine(store, path)

    def do_undo(self) -> None:
        if store := self._writable_store(None):
            self._ui.wait_for("Undo", "Looking for changes…", partial(changing.draft_undos, store), self._choose_undo)

    def do_resume(self) -> None:
        ui, entry = self._ui, self._ui.entry
        if ui.need_document() and entry and (store := self._writable_store(entry.session)):
            title, setup = f"Continue · {entry.title}", ui.setup
            work = partial(changing.draft_resume, store, entry.session, setup.dsh_bin, setup.profile, setup.use_cache)

            def ask(planned: Planned) -> None:
                choices = [Hint("y", "continue", partial(self._resume, title, planned))] if planned.plan.jobs else []
                self._ask(title, planned, choices)

            ui.wait_for(title, "Planning…", work, ask)

    def _writable_store(self, session: Session | None) -> Store | None:
        setup = self._ui.setup
        if setup.selection.store is None or (session and session.directory is None):
            self._ui.say("This log is not in a session store, and only a store's logs can be changed.", "warning")
        elif setup.read_only:
            self._ui.say(setup.read_only, "warning")
        else:
            return setup.selection.store
        return None

    def _ask(self, title: str, planned: Planned, choices: list[Hint], first: Sequence[Paragraph] = ()) -> None:
        if choices:
            choices = [*choices, Hint("n", "cancel", self._ui.dialog.close)]
        note = "Nothing has been changed." if choices else ""
        self._ui.dialog.open(Page(title, [*first, *hanging(planned.blocks)], choices, note=note))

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

        self._ui.wait_for(title, "Planning…", partial(changing.draft_repair, store, session, allow_loss), ask)

    def _plan_quarantine(self, store: Store, path: Path) -> None:
        def ask(planned: Planned) -> None:
            apply = partial(self._apply, "Quarantine", partial(changing.quarantine, planned.plan), "Set aside.", "It")
            self._ask("Quarantine", planned, [Hint("y", "set it aside", apply)])

        self._ui.wait_for("Quarantine", "Planning…", partial(changing.draft_quarantine, store, path), ask)

    def _choose_undo(self, plans: list[Planned]) -> None:
        ui, entry = self._ui, self._ui.entry
        if not plans:
            ui.say("There is nothing to undo in this store.")
            return
        # The open session's change comes first.
        plans.sort(key=lambda planned: not (entry and planned.plan.record.session in (entry.id, entry.session.name)))
        if len(plans) == 1:
            self._ask_undo(plans[0])
            return
        menu = []
        for planned in plans:
            record = planned.plan.record
            known = ui.store.entry_with_id(record.session)
            name = safe_line(record.session) + (f"  {known.title}" if known else "")
            menu.append(labelled(safe_line(record.action), name)._replace(target=partial(self._ask_undo, planned)))
        ui.dialog.open(Page("Undo which change?", menu))

    def _ask_undo(self, planned: Planned) -> None:
        label = "undo, keeping the newer version too" if planned.plan.obstacle else "undo"
        apply = partial(self._apply, "Undo", partial(changing.undo, planned.plan), "Undone.", "")
        self._ask("Undo", planned, [Hint("y", label, apply)])

    def _apply(self, title: str, work: Work, said: str, kept: str) -> None:
        ui = self._ui

        def done(folder: Path) -> None:
            lines = [marked("✓", "ok", said)]
            if kept:
                lines += [Paragraph(f"{kept} is kept in {short_path(folder)}"), BLANK]
                lines += [Paragraph(f"To take this back: {ui.keys['undo']} here, or dsh-triage undo.", "dim")]
            ui.dialog.open(Page(title, lines))

        ui.wait_for(title, "Writing…", work, done, writes=True)

    def _resume(self, title: str, planned: Planned) -> None:
        ui = self._ui

        def told(line: str, tone: str = "plain") -> None:
            ui.dialog.paragraphs.append(Paragraph(safe_text(line), tone))
            ui.dialog.do_bottom()

        def stop() -> None:
            page.note, page.escape = "Stopping DSH in good order…", lambda: None
            ui.tasks.interrupt("change")

        def ended(error: str | None) -> None:
            page.note, page.escape = "", None
            if error:
                told(f"✗ {error}", "error")
            if ui.document and not ui.document.following:
                ui.browsing.do_reload()

        page = Page(title, [], escape=stop, note="DSH is running.", is_tall=True)
        ui.dialog.open(page)
        ui.tasks.start("change", partial(changing.resume, planned.plan), told, ended, niceness=0, interruptible=True)
