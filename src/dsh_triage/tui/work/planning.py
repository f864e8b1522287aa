"""The jobs that plan a change to the store. Their imports wait until they run, so that the explorer starts sooner."""

from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.reports.offer import Offer
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection
from dsh_triage.tui.work.jobs import Send

if TYPE_CHECKING:
    from dsh_triage.operations.resume.plan import ResumePlan

_CHANGES_SHOWN = 50


def repair(store: Store, session: Session, allow_loss: bool = False) -> Offer:
    from dsh_triage.repair.planner import plan_repair
    from dsh_triage.reports.repair import repair_offer

    return repair_offer(plan_repair(store, session, allow_loss=allow_loss), _CHANGES_SHOWN)


def quarantine(store: Store, path: Path) -> Offer:
    from dsh_triage.changes.quarantine import plan_quarantine
    from dsh_triage.reports.quarantine import quarantine_offer

    return quarantine_offer(plan_quarantine(store, path))


def move(store: Store, session: Session, folder: str) -> Offer:
    from dsh_triage.changes.move import plan_move
    from dsh_triage.reports.transfer import transfer_offer

    return transfer_offer(plan_move(store, [session], folder), verbose=True)


def move_project(store: Store, old: str, folder: str) -> Offer:
    from dsh_triage.changes.move import plan_project_move
    from dsh_triage.reports.transfer import transfer_offer

    return transfer_offer(plan_project_move(store, old, folder), verbose=True)


def undos(store: Store) -> list[tuple[str, Offer]]:
    """The latest change to each session, newest first, each with the name of what it did."""
    from dsh_triage.changes.undo import Undo, plan_undo
    from dsh_triage.reports.undo import undo_offer

    latest: dict[str, Undo] = {}
    for undo in plan_undo(store):
        latest.setdefault(undo.record.session, undo)
    return [(undo.record.action, undo_offer(undo, force=bool(undo.obstacle))) for undo in latest.values()]


def resume(
    store: Store, session: Session, dsh_bin: str | None, profile: str, use_cache: bool
) -> tuple["ResumePlan", str]:
    """The plan, and its text."""
    from dsh_triage.operations.resume.plan import Launcher, plan_resume
    from dsh_triage.reports.resume import plan_text

    plan = plan_resume(Selection(store, [session]), Launcher(dsh_bin, profile), use_cache=use_cache)
    return plan, plan_text(plan)


def run_resume(plan: "ResumePlan", send: Send) -> None:
    """Unlike an offer, it has news while it runs."""
    from dsh_triage.operations.resume.run import apply_resume
    from dsh_triage.reports.resume import outcomes_text

    send("\n" + outcomes_text(apply_resume(plan, send)))
