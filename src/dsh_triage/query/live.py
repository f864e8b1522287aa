"""What goes on in a store now: which sessions wait for the user, loop, run, or have just failed."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.state import State, Status, survey
from dsh_triage.language import tr
from dsh_triage.query.badges import FAILED, INTERRUPTED, LOOPING, RUNNING, WAITING, Badge, waits_for
from dsh_triage.query.spending import with_sub_agents
from dsh_triage.settings import Thresholds
from dsh_triage.store.targets import Selection

JUST_NOW_MILLISECONDS = 3_600_000
SILENT_MILLISECONDS = 5 * 60_000
"""DSH logs a reply only when it is whole, so a shorter silence is usual."""
_BY_URGENCY = (WAITING, LOOPING, FAILED, INTERRUPTED, RUNNING)


class Activity(NamedTuple):
    status: Status
    badge: Badge
    detail: str
    """Not yet safe to show."""
    silence: int = 0
    """The milliseconds since its last event."""
    is_silent: bool = False
    """Whether a request to the model has been out for unusually long."""

    @property
    def time(self) -> int:
        return self.status.analysis.facts.last_time or 0

    @property
    def needs_user(self) -> bool:
        return self.badge is not RUNNING

    @property
    def urgency(self) -> tuple[int, bool]:
        """The least is the most urgent."""
        return _BY_URGENCY.index(self.badge), not self.is_silent


def _activity(status: Status, since: int, now: int) -> Activity | None:
    analysis, ending = status.analysis, status.analysis.ending
    if status.state is not State.RUNNING and (analysis.facts.last_time or 0) < since:
        return None
    silence = max(now - (analysis.facts.last_time or now), 0)
    activity = partial(Activity, status, silence=silence)
    calls = ", ".join(dict.fromkeys(call.name for call in ending.unknown_calls))
    if status.state is State.RUNNING:
        if wanted := waits_for(status):
            return activity(WAITING, tr("for {what}", what=wanted))
        for signal in reversed(analysis.detours.signals):
            if signal.kind.is_loop and signal.evidence.lines[-1] >= ending.recent_line:
                return activity(LOOPING, signal.detail)
        if not calls and silence >= SILENT_MILLISECONDS:
            return activity(RUNNING, tr("silent: no reply from the model yet"), is_silent=True)
        return activity(RUNNING, calls or tr("a request to the model"))
    if status.state is State.FAILED:
        return activity(FAILED, ending.error or ending.reason or "")
    if status.state.is_cut_off:
        how = tr("crashed") if status.state is State.CRASHED else tr("shut down")
        return activity(INTERRUPTED, tr("{how} during {calls}", how=how, calls=calls) if calls else how)
    return None


def activities(found: Iterable[Status], now: int, since: int | None = None) -> list[Activity]:
    """The most urgent first. A failure counts from `since` on, and a loop while it reaches into the last steps."""
    since = now - JUST_NOW_MILLISECONDS if since is None else since
    active = filter(None, (_activity(status, since, now) for status in found))
    return sorted(active, key=lambda each: (each.urgency, -each.time))


def look_now(
    selection: Selection,
    thresholds: Thresholds,
    now: int,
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
    return activities(found.values(), now, since)
