"""What goes on in a store now: which sessions wait for the user, loop, run, or have just failed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.state import State, Status, survey
from dsh_triage.query.badges import FAILED, INTERRUPTED, LOOPING, RUNNING, WAITING, Badge, waits_for
from dsh_triage.query.spending import with_sub_agents
from dsh_triage.settings import Thresholds
from dsh_triage.store.targets import Selection

JUST_NOW_MILLISECONDS = 3_600_000
_BY_URGENCY = (WAITING, LOOPING, FAILED, INTERRUPTED, RUNNING)


class Activity(NamedTuple):
    status: Status
    badge: Badge
    detail: str
    """Not yet safe to show."""

    @property
    def time(self) -> int:
        return self.status.analysis.facts.last_time or 0

    @property
    def urgency(self) -> int:
        """0 is the most urgent."""
        return _BY_URGENCY.index(self.badge)


def _activity(status: Status, since: int) -> Activity | None:
    analysis, ending = status.analysis, status.analysis.ending
    calls = ", ".join(dict.fromkeys(call.name for call in ending.unknown_calls))
    if status.state is State.RUNNING:
        if wanted := waits_for(status):
            return Activity(status, WAITING, f"for {wanted}")
        for signal in reversed(analysis.detours.signals):
            if signal.kind.is_loop and signal.evidence.lines[-1] >= ending.recent_line:
                return Activity(status, LOOPING, signal.detail)
        return Activity(status, RUNNING, calls or "a request to the model")
    if (analysis.facts.last_time or 0) < since:
        return None
    if status.state is State.FAILED:
        return Activity(status, FAILED, ending.error or ending.reason or "")
    if status.state.is_cut_off:
        return Activity(status, INTERRUPTED, status.state.value + (f" during {calls}" if calls else ""))
    return None


def activities(found: Iterable[Status], since: int) -> list[Activity]:
    """The most urgent first. A failure counts from `since` on, and a loop while it reaches into the last steps."""
    active = filter(None, (_activity(status, since) for status in found))
    return sorted(active, key=lambda each: (each.urgency, -each.time))


def look_now(
    selection: Selection,
    thresholds: Thresholds,
    since: int,
    *,
    use_cache: bool = False,
    progress: Progress | None = None,
) -> list[Activity]:
    """Only the sessions that run are searched for loops."""
    surveyed = survey(selection, use_cache=use_cache, progress=progress)
    found = {each.current: surveyed[each] for each in with_sub_agents(selection) if each in surveyed}
    running = [file for file, status in found.items() if status.state is State.RUNNING]
    for analysis in scan(running, thresholds, use_cache=use_cache):
        found[analysis.file] = replace(found[analysis.file], analysis=analysis)
    return activities(found.values(), since)
