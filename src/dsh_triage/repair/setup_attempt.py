"""The repair of a home's setup, from its plan through a rehearsal to what came of it."""

from dataclasses import dataclass, replace
from pathlib import Path

from dsh_triage.analysis.check import Stores
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.changes.actions import Write
from dsh_triage.errors import TriageError
from dsh_triage.rehearsal.search import NEEDS_A_HOME, Rehearsal, Say, rehearse
from dsh_triage.rehearsal.session_copy import Subject, likeliest, likeliest_subject
from dsh_triage.rehearsal.trial import TrialStage
from dsh_triage.repair.attempts import Attempt
from dsh_triage.repair.plan import Outcome
from dsh_triage.repair.planner import plan_repair
from dsh_triage.repair.setup_plan import SetupPlan, apply_setup, plan_setup
from dsh_triage.setup.look import Setup
from dsh_triage.store.home_files import HomeFiles, is_set_up
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection


@dataclass(frozen=True, slots=True)
class SetupAttempt:
    """A plan for the setup, its rehearsal if there was one, and what came of it."""

    plan: SetupPlan
    rehearsal: Rehearsal | None = None
    waits_for_loss: bool = False
    backup: Path | None = None
    error: TriageError | OSError | None = None

    @property
    def has_failed_rehearsal(self) -> bool:
        return self.rehearsal is not None and bool(self.rehearsal.last.error)

    @property
    def is_pending(self) -> bool:
        """If its rehearsal failed, it must at least have made DSH start, or have found a culprit."""
        if not self.plan.steps or self.waits_for_loss or self.backup or self.error:
            return False
        if self.rehearsal is None or not self.rehearsal.last.error or self.rehearsal.culprits:
            return True
        return self.rehearsal.last.stage is not TrialStage.START and any(each.is_shared for each, _ in self.plan.steps)

    @property
    def is_left(self) -> bool:
        return self.has_failed_rehearsal or (bool(self.plan.steps) and self.backup is None)

    @property
    def lets_sessions_be_repaired(self) -> bool:
        """With a rehearsal, only as they were rehearsed."""
        return self.rehearsal is None or not (self.has_failed_rehearsal or self.waits_for_loss or self.error)

    def applied(self) -> "SetupAttempt":
        try:
            return replace(self, backup=apply_setup(self.plan)) if self.is_pending else self
        except (TriageError, OSError) as error:
            return replace(self, error=error)

    def mirrored_in(self, attempt: Attempt) -> Attempt:
        """A session that only this plan can get going waits for the same leave."""
        plan, problems = attempt.plan, {problem for problem, _ in self.plan.steps}
        if self.waits_for_loss and plan.outcome is Outcome.LEFT and plan.blockers and problems >= set(plan.blockers):
            return Attempt(replace(plan, outcome=Outcome.NEEDS_LOSS, blockers=(), reason=""))
        return attempt

    def setup(self, *, as_planned: bool) -> Setup:
        """As it is now or as the plan would leave it, with what the rehearsal has shown about that."""
        is_as_planned = as_planned or self.backup is not None or not self.plan.steps
        files = self.plan.files if as_planned and not self.backup else HomeFiles(self.plan.store.home)
        return Setup(files, self.rehearsal.verdict_after if self.rehearsal and is_as_planned else None)


def attempt_setup(
    selection: Selection,
    allow_loss: bool,
    use_cache: bool,
    progress: Progress | None = None,
    say: Say | None = None,
    *,
    repairs_sessions: bool = True,
) -> SetupAttempt | None:
    """None for logs that lie in no home, or in a bare copy of its sessions.

    With `say` it is rehearsed, which runs the code of the user's plugins. The session is rehearsed as it will
    be: repaired too, if the caller `repairs_sessions`.
    """
    store = selection.store
    if store is None or not (say or is_set_up(store.home)):
        if say:
            raise TriageError(NEEDS_A_HOME)
        return None
    own = Stores(selection).in_first_home(selection.sessions)
    scanned = {each.file: each for each in scan([one.current for one in own], use_cache=use_cache, progress=progress)}
    analyses = {session: scanned[session.current] for session in own}
    named = [] if selection.listings else [session.directory for session in own if session.directory]
    plan = plan_setup(store, list(analyses.values()), named, switches_off=say is None, allow_loss=allow_loss)
    rehearsal = None
    if say:
        subject = _as_repaired(plan, analyses, allow_loss) if repairs_sessions else likeliest_subject(analyses)
        rehearsal = rehearse(plan.files, subject, say)
        plan = plan.with_culprits(rehearsal)
    return SetupAttempt(plan, rehearsal, waits_for_loss=bool(plan.loss) and not allow_loss)


def _as_repaired(setup: SetupPlan, analyses: dict[Session, Analysis], allow_loss: bool) -> Subject | None:
    session = likeliest(analyses)
    if session is None:
        return None
    plan = plan_repair(setup.store, session, allow_loss, Setup(setup.files))
    analysis = plan.checked or analyses[session]
    written = (
        each.content for each in plan.actions if isinstance(each, Write) and each.path.name == analysis.file.path.name
    )
    return Subject.of(plan.file, analysis, next((each for each in written if isinstance(each, bytes)), None))
