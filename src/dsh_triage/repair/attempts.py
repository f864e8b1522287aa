"""Repairs many sessions one after another, and then looks at what has come of it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dsh_triage.analysis.check import CheckReport, report_on
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.changes.actions import look_at
from dsh_triage.changes.writes import carry_out
from dsh_triage.dsh.asker import asking
from dsh_triage.errors import TriageError
from dsh_triage.repair.plan import Outcome, Plan, apply_repair
from dsh_triage.repair.planner import plan_repairs
from dsh_triage.repair.registry import registry_with
from dsh_triage.setup.look import Setup
from dsh_triage.store.home import Store
from dsh_triage.store.listing import list_sessions, session_in
from dsh_triage.store.targets import Selection
from dsh_triage.store.workspaces import registry_path


class Attempt(NamedTuple):
    """A plan and what came of it. The plan has lost its actions, so that a whole store's fit in memory."""

    plan: Plan
    backup: Path | None = None
    error: TriageError | OSError | None = None

    @property
    def is_pending(self) -> bool:
        """Whether it is ready, and was not tried."""
        return self.plan.outcome is Outcome.READY and not (self.backup or self.error)

    @property
    def is_done(self) -> bool:
        return self.backup is not None and self.error is None

    @property
    def waits_for_loss(self) -> bool:
        return self.plan.outcome is Outcome.NEEDS_LOSS or self.plan.more_with_loss


@asking()
def attempt_repairs(
    selection: Selection,
    *,
    apply: bool,
    allow_loss: bool,
    use_cache: bool = False,
    progress: Progress | None = None,
    setup: Setup | None = None,
) -> list[Attempt]:
    """One failure does not stop the rest. The registry is written once, at the end, unless there is one session."""
    attempts, is_alone = [], len(selection.sessions) == 1
    for plan in plan_repairs(selection, allow_loss, progress, use_cache=use_cache, setup=setup):
        attempt = Attempt(replace(plan, actions=()))
        if apply and attempt.is_pending and (is_alone or plan.actions):
            attempt = _tried([attempt], partial(apply_repair, plan if is_alone else replace(plan, entry=None)))[0]
        attempts.append(attempt)
    waiting: dict[Store, list[int]] = {}
    for at, (plan, _, error) in enumerate(attempts if apply and not is_alone else ()):
        if plan.outcome is Outcome.READY and plan.entry and plan.store and not error:
            waiting.setdefault(plan.store, []).append(at)
    for store, places in waiting.items():
        theirs = [attempts[at] for at in places]
        for at, attempt in zip(places, _tried(theirs, partial(_write_registry, store, theirs)), strict=True):
            attempts[at] = attempt
    return attempts


def _tried(attempts: list[Attempt], write: Callable[[], Path]) -> list[Attempt]:
    try:
        folder = write()
    except (TriageError, OSError) as error:
        return [each._replace(error=error) for each in attempts]
    return [each._replace(backup=each.backup or folder) for each in attempts]


def _write_registry(store: Store, attempts: list[Attempt]) -> Path:
    """The sessions are named as seen, so that the record is theirs."""
    plans = [each.plan for each in attempts]
    seen = [look_at(plan.directory) for plan in plans if plan.directory] + [look_at(registry_path(store.home))]
    return carry_out(store, seen, [registry_with(store, [plan.entry for plan in plans if plan.entry])], "repair")


def check_again(
    selection: Selection,
    attempts: Sequence[Attempt],
    *,
    use_cache: bool = False,
    progress: Progress | None = None,
    setup: Setup | None = None,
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
    return report_on(now, known | {analysis.file: analysis for analysis in scanned}, use_cache=use_cache, setup=setup)


def spare_copies(attempts: Sequence[Attempt]) -> list[list[Path]]:
    """The directories that will share an id within one root, once the repairs are made."""
    places: dict[tuple[Path, str], set[Path]] = {}
    for plan in (attempt.plan for attempt in attempts):
        if plan.outcome is not Outcome.LEFT and plan.directory:
            directory = Path(os.path.abspath(plan.directory))
            places.setdefault((directory.parents[1], directory.name), set()).add(directory)
    return [sorted(copies) for copies in places.values() if len(copies) > 1]
