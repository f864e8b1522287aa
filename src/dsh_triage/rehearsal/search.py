"""A whole rehearsal: one start, and if that fails, a bisection of the user's plugins and patch entries."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_triage.catalogue.errors import PLUGIN_FAILS_TURN
from dsh_triage.catalogue.startup import PLUGIN_STOPS_START, REHEARSAL_FAILED
from dsh_triage.dsh.program import Dsh, find_dsh
from dsh_triage.dsh.scratch import Scratch
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.rehearsal.model import APIS
from dsh_triage.rehearsal.session_copy import Subject
from dsh_triage.rehearsal.trial import Trial, Trials, TrialStage
from dsh_triage.rules.needs import Needs
from dsh_triage.schema.values import as_string
from dsh_triage.setup.found import Correction, Rehearsed
from dsh_triage.setup.look import Setup
from dsh_triage.setup.parts import SetupPart, parts_of, switched_off, without
from dsh_triage.setup.presets import preset_row
from dsh_triage.store.home_files import HomeFiles
from dsh_triage.store.layers import ROUTES_ROW, Profile

Say = Callable[[str], None]
"""Is told of each start, in one line."""

NEEDS_A_HOME = tr("a rehearsal needs a DSH home, and this log lies in none")
MOST_CULPRITS = 4
_DEEPSEEK = "deepseek-official"
_DEFAULT_MODEL_ROW = "agent-default-model"


@dataclass(frozen=True, slots=True)
class Culprit:
    """`trial` is the failure that it caused."""

    name: str
    label: str
    path: Path
    line: int | None
    trial: Trial
    correction: Correction

    @property
    def problem(self) -> Problem:
        detail = tr("A rehearsal fails with {part}, and not without: {error}", part=self.label, error=self.trial.error)
        if self.trial.stage is TrialStage.START:
            return Problem(PLUGIN_STOPS_START.id, detail, line=self.line, path=self.path)
        return Problem(PLUGIN_FAILS_TURN.id, detail, path=self.path)


@dataclass(frozen=True, slots=True)
class Rehearsal:
    """`last` is the trial with the `culprits` switched off. `session` is None if a new one was used."""

    dsh: Path
    profile: str
    session: str | None
    last: Trial
    starts: int
    culprits: tuple[Culprit, ...] = ()
    left_out: tuple[Path, ...] = ()
    is_searched: bool = True
    suspect: str = ""
    """Names a part that the search led to, but which may only have lacked the network."""

    @property
    def verdict(self) -> Rehearsed | None:
        """About the home as it was given. None if it failed where the files already show why."""
        if not self.culprits:
            return self.verdict_after
        has_started = self.culprits[0].trial.stage is not TrialStage.START
        return Rehearsed(has_started, self.session, tuple(culprit.problem for culprit in self.culprits))

    @property
    def verdict_after(self) -> Rehearsed | None:
        """About the home with the culprits switched off."""
        last = self.last
        if not last.error:
            return Rehearsed(True, self.session)
        if not self.is_searched:
            return None
        problem = Problem(REHEARSAL_FAILED.id, last.account, path=self.dsh)
        return Rehearsed(last.stage is not TrialStage.START, self.session, (problem,), last.proves_nothing)


def _dsh_for(home: Path) -> Dsh:
    dsh = find_dsh(home)
    if dsh is None:
        raise TriageError(tr("a rehearsal needs your DSH, and none was found or allowed. Name it with --dsh-bin"))
    if not dsh.has_profiles:
        raise TriageError(tr("{path} has no profiles, so it is too old for a rehearsal", path=dsh.path))
    return dsh


def rehearse(files: HomeFiles, subject: Subject | None, say: Say) -> Rehearsal:
    """It runs the code of the user's plugins, so it needs their word. Raises TriageError if there is no DSH."""
    dsh, setup = _dsh_for(files.home), Setup(files)
    profile = setup.profile if setup.profile.has_window else Profile(files, "web")
    needs = subject.analysis.needs if subject else Needs()
    # A file that is known to be wrong would fail every start, whichever plugins are on.
    known = [each for each in (*setup.of_the_start, *setup.of_the_preset(needs)) if not each.problem.is_warning]
    search = all(each.problem.code == PLUGIN_STOPS_START.id for each in known)
    say(tr("Copying the home"))
    with Scratch() as scratch:
        trials = Trials(dsh, scratch, profile, subject)
        found = _Search(trials, profile, subject, setup.preset_of(needs), say)
        culprits, last = found.culprits() if search else ((), found.whole_trial(profile))
    session = subject.id if subject and not last.is_new_session else None
    return Rehearsal(
        dsh.path,
        profile.name,
        session,
        last,
        trials.count,
        culprits,
        tuple(trials.copy.left_out),
        search,
        found.suspect,
    )


class _Search:
    def __init__(self, trials: Trials, profile: Profile, subject: Subject | None, preset: str, say: Say) -> None:
        self._trials, self._profile, self._preset, self._say = trials, profile, preset, say
        route, default = subject and subject.analysis.needs.route, profile.row(_DEFAULT_MODEL_ROW)
        provider = route.provider if route else (default and as_string(default.config.get("provider"))) or _DEEPSEEK
        # Any other route may reach its provider by ways that the scripted model cannot answer, or the guard not see.
        self._stand_in = provider != _DEEPSEEK and profile.routes.get(provider, {}).get("api") not in APIS
        self.suspect = ""
        self._needs_routes = provider != _DEEPSEEK and not self._stand_in

    def whole_trial(self, profile: Profile) -> Trial:
        self._say(tr("Start {number}: DSH, the session and one turn", number=self._trials.count + 1))
        return self._trials.run(profile, stand_in=self._stand_in)

    def culprits(self) -> tuple[tuple[Culprit, ...], Trial]:
        """Only those count without which DSH was then seen to get further."""
        profile = self._profile
        found: list[Culprit] = []
        trial = self.whole_trial(profile)
        proven: tuple[tuple[Culprit, ...], Trial] = (), trial
        while trial.error and not trial.proves_nothing and len(found) < MOST_CULPRITS:
            if (part := self._first_to_fail(profile, trial)) is None:
                break
            correction = switched_off(profile, part)
            found.append(Culprit(part.name, part.label, part.path, part.line, trial, correction))
            profile = profile.after(correction.edit)
            failed, trial = trial, self.whole_trial(profile)
            if failed.blocked > trial.blocked and not failed.is_real:
                self.suspect = part.label
                return proven[0], replace(proven[1], proves_nothing=True)
            if not trial.error or trial.stage.rank > proven[1].stage.rank:
                proven = tuple(found), trial
        return proven

    def _first_to_fail(self, profile: Profile, failed: Trial) -> SetupPart | None:
        """Parts go from the end, since a later one may build on an earlier one. None if it fails with none."""
        only_start = failed.stage is TrialStage.START
        suspects = [part for part in parts_of(profile) if only_start or not self._is_needed(profile, part)]
        passing, failing = -1, len(suspects)
        while failing - passing > 1:
            kept = (passing + failing + 1) // 2
            self._say(
                tr(
                    "Start {number}: with {kept} of {total} plugins and patch entries",
                    number=self._trials.count + 1,
                    kept=kept,
                    total=len(suspects),
                )
            )
            trial = self._trials.run(without(profile, suspects[kept:]), stand_in=self._stand_in, only_start=only_start)
            passing, failing = (passing, kept) if trial.error else (kept, failing)
        return suspects[failing - 1] if failing else None

    def _is_needed(self, profile: Profile, part: SetupPart) -> bool:
        """Without its preset or its provider the session would fail anyway."""
        rows = [preset_row(profile, self._preset), profile.row(ROUTES_ROW) if self._needs_routes else None]
        sources = (source for row in rows if row for source in row.sources if row.is_inserted or row.id == ROUTES_ROW)
        return any(map(part.brings, sources))
