"""Waiting for something that never comes: a hung job, or a server that does not start."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from dsh_triage.detours import tools
from dsh_triage.detours.call import Key, ToolCall, attempts_in
from dsh_triage.detours.episode import Advice, Episode, Guard
from dsh_triage.detours.masking import COUNTER
from dsh_triage.detours.signal import DetourKind
from dsh_triage.detours.wording import call_text, result_text, short_name, subject_of
from dsh_triage.language import tr, trn
from dsh_triage.settings import Thresholds

_LEAST_POLLS = 3
_MINUTE = 60_000
_MAX_OPEN_WAITS = 32
_SLEEP = re.compile(r"\b(?:start-)?sleep(?: +-\w+)? +[\d.]+[smh]?", re.IGNORECASE)
_AGE = re.compile(r"#|\b\d{1,3}[mhd](?:\d{1,2}[mh])?\b|\s")
"""How long a thing has been there, in a column that widens with it. `masked` has made a # of the other forms."""


@dataclass(slots=True)
class _Wait:
    """Looks at one thing that all had the same answer, with time let pass between them."""

    polls: list[ToolCall]
    began: int
    ended: int
    """By a clock that runs only while the agent waits, so that a break between two turns does not count."""


def find(calls: Sequence[ToolCall], claimed: set[ToolCall], limits: Thresholds) -> Iterator[Episode]:
    if not _may_poll(calls) or sum(call.waits for call in calls) < _LEAST_POLLS - 1:
        return
    for wait in _fruitless_waits(calls):
        if _is_too_long(wait, limits) and claimed.isdisjoint(wait.polls):
            claimed.update(wait.polls)
            yield _episode(wait)


def _may_poll(calls: Sequence[ToolCall]) -> bool:
    """The quick test: polls are identical, but for how long they sleep."""
    if len({call.key for call in calls}) < len(calls):
        return True
    polls = (call.event.row.raw.find(b"leep") >= 0 or call.name in tools.JOB_WATCHERS for call in calls)
    return sum(polls) >= _LEAST_POLLS


def _is_too_long(wait: _Wait, limits: Thresholds) -> bool:
    """DSH says that a job is running, so there only the time counts, and not how often the agent asks."""
    polls = len(attempts_in(wait.polls))
    is_long = polls >= _LEAST_POLLS and wait.ended - wait.began >= limits.silent_minutes * _MINUTE
    return is_long or (polls >= limits.silent_polls and wait.polls[0].name not in tools.JOB_WATCHERS)


def _watched(call: ToolCall) -> Hashable:
    if call.name in tools.JOB_WATCHERS:
        return call.name, call.target
    if call.command:
        return None if call.command.only_sleeps else COUNTER.sub("", _SLEEP.sub("", call.arguments["command"]))
    return None if call.name in tools.BOOKKEEPERS or call.name in tools.PERSON_WAITERS else call.key


def _fruitless_waits(calls: Sequence[ToolCall]) -> Iterator[_Wait]:
    """News from anything that is watched shows that the waiting paid off. A change ends it without that."""
    waits: dict[Hashable, _Wait] = {}
    latest: dict[Key, ToolCall] = {}
    clock, has_waited, timed = 0, False, None
    for call in calls:
        if call.unfinished or not (call.waits or has_waited):
            continue
        before, has_waited = clock, call.waits or has_waited
        if call.waits and call.request is not timed:
            clock, timed = clock + call.milliseconds, call.request
        watched = _watched(call)
        wait = waits.get(watched)
        earlier, latest[call.key] = wait.polls[-1] if wait else latest.get(call.key), call
        if watched and earlier and not _answers_alike(call, earlier):
            if wait and call.failed and call.name in tools.JOB_WATCHERS:
                yield wait
            waits.clear()
        elif _changes(call) and not wait:
            yield from waits.values()
            waits.clear()
        elif wait and clock > wait.ended:
            wait.polls.append(call)
            wait.ended = clock
        if watched and watched not in waits and len(waits) < _MAX_OPEN_WAITS and not _changes(call):
            waits[watched] = _Wait([call], before, clock)
    yield from waits.values()


def _answers_alike(call: ToolCall, earlier: ToolCall) -> bool:
    """A try that the command itself numbers is no news."""
    counts_itself = call.command and call.key != earlier.key and COUNTER.search(call.arguments["command"])
    return call.ended_like(earlier, COUNTER if counts_itself else _AGE)


def _changes(call: ToolCall) -> bool:
    if call.command:
        return bool(call.command.written) if call.waits else not call.command.only_probes
    return call.name in tools.PERSON_WAITERS or (call.may_change and not call.waits)


def _episode(wait: _Wait) -> Episode:
    polls, first = wait.polls, wait.polls[0]
    subject, minutes = subject_of(first), max(round((wait.ended - wait.began) / _MINUTE), 1)
    detail = trn(
        "{subject} gave the same answer {polls} times, in {count} minute of waiting",
        "{subject} gave the same answer {polls} times, in {count} minutes of waiting",
        minutes,
        subject=subject,
        polls=len(polls),
    )
    rule = tr(
        "When waiting keeps bringing nothing new, check whether the thing is stuck or wants input, and tell the user "
        "before you wait more."
    )
    return Episode(
        kind=DetourKind.STALL,
        sub=f"wait:{short_name(first.name)}",
        detail=detail,
        account=tr("{detail}.", detail=detail),
        calls=polls,
        wasted=polls[1:],
        advice=Advice("stall-wait", 0.6, tr("Stop waiting for what does not answer"), rule),
        guard=Guard(tr("Stopping after two waits"), polls[2:], tr("A later wait might have brought news.")),
        repeated=(call_text(first), result_text(first)),
        differences=(),
    )
