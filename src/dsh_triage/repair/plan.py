"""What a repair would do to one session, and carrying that out."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.catalogue.kind import Fix
from dsh_triage.changes.actions import Action, Seen
from dsh_triage.changes.writes import carry_out
from dsh_triage.errors import TriageError
from dsh_triage.language import english, tr
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.repair.log.account import Applied, Loss
from dsh_triage.repair.registry import RegistryEntry, registry_with
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session


class Outcome(StrEnum):
    SOUND = "sound"
    READY = "ready"
    NEEDS_LOSS = "needs-allow-loss"
    LEFT = "left"


@dataclass(frozen=True, slots=True)
class Plan:
    """If it is `LEFT`, `reason` says why and `left` what is still wrong with the log.

    `directory` is where the session lies afterwards, and `blockers` are those that will remain. Of those, a plan with
    `more_with_loss` could repair some with a loss, and one with `close_first` once that DSH is closed.
    """

    session: Session
    file: LogFile
    outcome: Outcome
    store: Store | None = None
    directory: Path | None = None
    repairs: tuple[Applied, ...] = ()
    loss: Loss = field(default_factory=Loss)
    reason: str = ""
    left: tuple[Problem, ...] = ()
    offers_quarantine: bool = False
    blockers: tuple[Problem, ...] = ()
    more_with_loss: bool = False
    close_first: str = ""
    seen: tuple[Seen, ...] = ()
    actions: tuple[Action, ...] = field(default=(), repr=False)
    entry: RegistryEntry | None = None
    """What is due in the registry, which is no part of `actions`."""
    title: str | None = None
    is_subagent: bool = False
    checked: Analysis | None = field(default=None, repr=False)
    """The check of the very bytes that the log will have, at its new place."""

    @property
    def is_complete(self) -> bool:
        """Whether it leaves no blocker but those that need a move."""
        return all(blocker.kind.fix is Fix.MOVE for blocker in self.blockers)

    @property
    def needs_move(self) -> bool:
        return any(blocker.kind.fix is Fix.MOVE for blocker in self.blockers)


class CannotRepair(TriageError):
    """Ends the planning for one session."""

    def __init__(self, reason: str, left: tuple[Problem, ...] = (), *, offers_quarantine: bool = False) -> None:
        super().__init__(reason)
        self.left, self.offers_quarantine = left, offers_quarantine


def apply_repair(plan: Plan) -> Path:
    """Gives the folder of the backup. Raises TriageError if the session is in use or has changed, or OSError."""
    if plan.outcome is not Outcome.READY or plan.store is None:
        raise TriageError(
            tr("the plan for {id} cannot be applied: {reason}", id=plan.session.id, reason=plan.reason or plan.outcome)
        )
    notes = [applied.repair.name for applied in plan.repairs] + ([english(plan.loss.summary)] if plan.loss else [])
    registry = [registry_with(plan.store, [plan.entry])] if plan.entry else []
    return carry_out(plan.store, plan.seen, [*plan.actions, *registry], "repair", notes)
