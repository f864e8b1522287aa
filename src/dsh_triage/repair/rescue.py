"""Repairs many sessions one after another, and then looks at what has come of it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_triage.analysis.check import CheckReport, report_on
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.errors import TriageError
from dsh_triage.repair.plan import Outcome, Plan, apply_repair
from dsh_triage.repair.planner import plan_repairs
from dsh_triage.store.listing import list_sessions, session_in
from dsh_triage.store.targets import Selection


@dataclass(frozen=True, slots=True)
class Attempt:
    """The plan is kept without its new logs, so that a whole store's fit in memory."""

    plan: Plan
    backup: Path | None = None
    error: TriageError | OSError | None = None

    @property
    def is_pending(self) -> bool:
        """Whether it is ready, and was not tried."""
        return self.plan.outcome is Outcome.READY and not (self.backup or self.error)


def rescue(
    selection: Selection, *, apply: bool, allow_loss: bool, use_cache: bool = False, progress: Progress | None = None
) -> Iterator[Attempt]:
    """One failure does not stop the rest."""
    for plan in plan_repairs(selection, allow_loss, progress, use_cache=use_cache):
        attempt = Attempt(replace(plan, actions=()))
        if apply and attempt.is_pending:
            try:
                attempt = replace(attempt, backup=apply_repair(plan))
            except (TriageError, OSError) as error:
                attempt = replace(attempt, error=error)
        yield attempt


def check_again(
    selection: Selection, attempts: Sequence[Attempt], *, use_cache: bool = False, progress: Progress | None = None
) -> CheckReport:
    """The same sessions as they are now, wherever they have gone. Their homes are looked at afresh."""
    listings = {root: list_sessions(root) for root in selection.listings}
    listed = {session for listing in selection.listings.values() for session in listing.sessions}
    sessions = [session for listing in listings.values() for session in listing.sessions]
    for plan, backup in ((each.plan, each.backup) for each in attempts if each.plan.session not in listed):
        sessions.append((backup and plan.directory and session_in(plan.directory)) or plan.session)
    now = Selection(selection.store, list(dict.fromkeys(sessions)), listings)
    # A log that was just written was checked as those very bytes, so it is not read once more.
    written = (each.plan.checked for each in attempts if each.backup and each.plan.checked)
    checked = {os.path.abspath(analysis.file.path): analysis for analysis in written}
    files = [file for session in now.sessions for file in session.generations]
    known = {file: replace(found, file=file) for file in files if (found := checked.get(os.path.abspath(file.path)))}
    scanned = scan([file for file in files if file not in known], use_cache=use_cache, progress=progress)
    return report_on(now, known | {analysis.file: analysis for analysis in scanned})


def spare_copies(attempts: Sequence[Attempt]) -> list[list[Path]]:
    """The directories that will share an id within one root, once the repairs are made."""
    places: dict[tuple[Path, str], set[Path]] = {}
    for plan in (attempt.plan for attempt in attempts):
        if plan.outcome is not Outcome.LEFT and plan.directory:
            directory = Path(os.path.abspath(plan.directory))
            places.setdefault((directory.parents[1], directory.name), set()).add(directory)
    return [sorted(copies) for copies in places.values() if len(copies) > 1]
