"""Plans the repair of a home's setup: its patch files, plugins, keys and routes. Planning writes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_triage.analysis.home_problems import Home
from dsh_triage.analysis.result import Analysis
from dsh_triage.changes.actions import look_at
from dsh_triage.changes.file_edits import actions_for
from dsh_triage.changes.writes import carry_out
from dsh_triage.language import english
from dsh_triage.problem import Problem
from dsh_triage.rehearsal.search import Rehearsal
from dsh_triage.setup.found import Correction, SetupProblem
from dsh_triage.setup.look import Setup
from dsh_triage.store.home import Store
from dsh_triage.store.home_files import HomeFiles

_MOST_CORRECTIONS = 50


@dataclass(frozen=True, slots=True)
class SetupPlan:
    """It is made whole or not at all. `files` are the home's as they will be, and `sessions` the folders it is for."""

    store: Store
    files: HomeFiles = field(repr=False)
    steps: tuple[tuple[Problem, Correction], ...] = ()
    sessions: tuple[Path, ...] = ()

    @property
    def loss(self) -> str:
        return " ".join(correction.loss for _, correction in self.steps if correction.loss)

    def with_step(self, problem: Problem, correction: Correction) -> "SetupPlan":
        return replace(self, files=self.files.after(correction.edit), steps=(*self.steps, (problem, correction)))

    def with_culprits(self, rehearsal: Rehearsal) -> "SetupPlan":
        plan = self
        for culprit in rehearsal.culprits:
            plan = plan.with_step(culprit.problem, culprit.correction)
        return plan


def plan_setup(
    store: Store, analyses: Sequence[Analysis], named: Sequence[Path], *, switches_off: bool, allow_loss: bool
) -> SetupPlan:
    """For the start of DSH and for these sessions. One correction can bring the next problem to light.

    Before a rehearsal nothing `switches_off` a plugin, since that will show which one is to blame.
    """
    plan = SetupPlan(store, HomeFiles(store.home), sessions=tuple(named))
    for _ in range(_MOST_CORRECTIONS):
        found = _found_in(Home(store.home, Setup(plan.files)), analyses, with_other_profiles=not named)
        steps = [(each.problem, each.correction) for each in found if each.correction]
        steps = [(problem, correction) for problem, correction in steps if switches_off or not correction.switches_off]
        # A loss in a profile that is not in use must not hold back a harmless repair of the one that is.
        urgent = [
            (problem, correction) for problem, correction in steps if not (problem.is_warning and correction.loss)
        ]
        if (step := next(iter(urgent or (steps if allow_loss or plan.loss or not plan.steps else ())), None)) is None:
            break
        plan = plan.with_step(*step)
    return plan


def _found_in(home: Home, analyses: Sequence[Analysis], with_other_profiles: bool) -> Iterator[SetupProblem]:
    yield from (
        each
        for each in (home.setup.of_the_start if home.setup else ())
        if with_other_profiles or not each.problem.is_warning
    )
    for analysis in analyses:
        if not (with_other_profiles and analysis.header and home.is_archived(analysis.header.id)):
            yield from home.of_the_setup(analysis)


def apply_setup(plan: SetupPlan) -> Path:
    """Gives the folder of the backup. Raises TriageError if a file has changed meanwhile, or OSError."""
    seen, actions = actions_for(plan.files.edits.values())
    notes = [english(correction.text) for _, correction in plan.steps]
    return carry_out(plan.store, [*map(look_at, plan.sessions), *seen], actions, "repair", notes)
