"""The jobs that plan a change to the store, and those that make it. Their imports wait until they run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dsh_triage.reports.styles import Block
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection
from dsh_triage.text import safe_text
from dsh_triage.tui.work.jobs import Send

if TYPE_CHECKING:
    from dsh_triage.changes.quarantine import Quarantine
    from dsh_triage.changes.undo import Undo
    from dsh_triage.repair.plan import Plan
    from dsh_triage.resume.plan import ResumePlan

_CHANGES_SHOWN = 50


class Planned(NamedTuple):
    plan: Any
    blocks: list[Block]


def draft_repair(store: Store, session: Session, allow_loss: bool, send: Send) -> None:
    from dsh_triage.repair.plan import plan_repair
    from dsh_triage.reports.repair import plan_blocks

    plan = plan_repair(store, session, allow_loss=allow_loss)
    send(Planned(plan, plan_blocks(plan, limit=_CHANGES_SHOWN)))


def draft_quarantine(store: Store, path: Path, send: Send) -> None:
    from dsh_triage.changes.quarantine import plan_quarantine
    from dsh_triage.reports.repair import quarantine_blocks

    plan = plan_quarantine(store, path)
    send(Planned(plan, quarantine_blocks(plan)))


def draft_undos(store: Store, send: Send) -> None:
    """The latest change to each session, newest first."""
    from dsh_triage.changes.undo import plan_undo
    from dsh_triage.reports.repair import undo_blocks

    latest: dict[str, Undo] = {}
    for undo in plan_undo(store):
        latest.setdefault(undo.record.session, undo)
    send([Planned(undo, undo_blocks(undo)) for undo in latest.values()])


def draft_resume(
    store: Store, session: Session, dsh_bin: str | None, profile: str, use_cache: bool, send: Send
) -> None:
    from dsh_triage.reports.resume import plan_text
    from dsh_triage.resume.plan import Launcher, plan_resume

    plan = plan_resume(Selection(store, [session]), Launcher(dsh_bin, profile), use_cache=use_cache)
    send(Planned(plan, [Block(safe_text(plan_text(plan)))]))


def repair(plan: "Plan", send: Send) -> None:
    from dsh_triage.repair.plan import apply_repair

    send(apply_repair(plan))


def quarantine(plan: "Quarantine", send: Send) -> None:
    from dsh_triage.changes.quarantine import apply_quarantine

    send(apply_quarantine(plan))


def undo(plan: "Undo", send: Send) -> None:
    from dsh_triage.changes.undo import apply_undo

    send(apply_undo(plan, force=bool(plan.obstacle)))


def resume(plan: "ResumePlan", send: Send) -> None:
    from dsh_triage.reports.resume import outcomes_text
    from dsh_triage.resume.run import apply_resume

    send("\n" + outcomes_text(apply_resume(plan, send)))
