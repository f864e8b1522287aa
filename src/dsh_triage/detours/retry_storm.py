"""The same call with the same outcome, again and again, with nothing changed in between."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from dsh_triage.detours import tools
from dsh_triage.detours.advice import after_failure
from dsh_triage.detours.call import Key, ToolCall, attempts_in
from dsh_triage.detours.episode import Advice, Episode, Guard, beyond, surprise_doubt
from dsh_triage.detours.signal import DetourKind
from dsh_triage.detours.wording import (
    call_text,
    differences,
    failure_of,
    result_text,
    short_name,
    subject_of,
)
from dsh_triage.language import tr
from dsh_triage.settings import Thresholds

_MAX_RUNS_SEARCHED = 64
_PATIENCE_WITH_A_SLEEP = 3
"""A failing command with a brief sleep may be a poll, so it takes this many times the usual repeats."""


@dataclass(slots=True)
class _Run:
    calls: list[ToolCall]
    consecutive: bool = True
    surprise: ToolCall | None = None
    """The same call once more, which did end differently."""


def find(calls: Sequence[ToolCall], claimed: set[ToolCall], limits: Thresholds) -> Iterator[Episode]:
    keys = [call.key for call in calls]
    if len(set(keys)) == len(keys):
        return
    frequent = {key for key, count in Counter(keys).items() if count >= limits.repeat_calls}
    if not frequent:
        return
    for run in _runs(calls, claimed, frequent):
        if len(attempts_in(run.calls)) >= limits.repeat_calls * (_PATIENCE_WITH_A_SLEEP if run.calls[0].waits else 1):
            claimed.update(run.calls)
            yield _episode(run, limits)


def _runs(calls: Sequence[ToolCall], claimed: set[ToolCall], frequent: set[Key]) -> Iterator[_Run]:
    running: dict[Key, _Run] = {}
    latest: dict[Key, ToolCall] = {}
    previous = last_work = None
    for call in calls:
        if call.unfinished and call.key in running:  # a crash in the middle of a run
            continue
        run = running.pop(call.key, None)
        if running and call.may_change:
            yield from running.values()
            running = {}
        elif running:
            ended = _overtaken(running, call, latest.get(call.key))
            yield from [running.pop(key) for key in ended]
        latest[call.key] = call
        is_bookkeeping = call.name in tools.BOOKKEEPERS
        counts = call.key in frequent and not (call in claimed or call.unfinished or _is_a_wait(call))
        # A plan may well stay the same while the work goes on.
        if run and counts and call.repeats(run.calls[-1]) and (not is_bookkeeping or previous is run.calls[-1]):
            run.consecutive &= is_bookkeeping or last_work is run.calls[-1]
            run.calls.append(call)
            running[call.key] = run
        else:
            if run:
                run.surprise = None if call.unfinished or call.ended_like(run.calls[-1]) else call
                yield run
            if counts:
                running[call.key] = _Run([call])
        previous, last_work = call, last_work if is_bookkeeping else call
    yield from running.values()


def _is_a_wait(call: ToolCall) -> bool:
    return call.waits and not (call.failed and not call.paced and call.command and call.command.barely_waits)


def _overtaken(running: dict[Key, _Run], look: ToolCall, before: ToolCall | None) -> list[Key]:
    """The runs that a call gives reason to go on with, though it changed nothing itself."""
    if look.demands_read:
        recent = islice(reversed(running.items()), _MAX_RUNS_SEARCHED)
        return [key for key, run in recent if run.calls[0].reads_file and run.calls[0].path == look.path]
    # A change that says the same each time is getting somewhere if a look shows news. Only the oldest can be one.
    key, run = next(iter(running.items()))
    last = run.calls[-1]
    if (
        before
        and look.name not in tools.BOOKKEEPERS
        and last.may_change
        and not last.failed
        and not look.ended_like(before)
    ):
        return [key]
    return []


def _episode(run: _Run, limits: Thresholds) -> Episode:
    calls, first, tool = run.calls, run.calls[0], short_name(run.calls[0].name)
    if run.consecutive:
        detail = tr("{count} consecutive identical {tool} calls", count=len(calls), tool=tool)
    else:
        detail = tr("{count} identical {tool} calls with no change in between", count=len(calls), tool=tool)
    if first.failed:
        account = tr(
            "The call {subject} failed with {failure} {count} times, with nothing changed in between.",
            subject=subject_of(first),
            failure=failure_of(first),
            count=len(calls),
        )
    else:
        account = tr(
            "The call {subject} gave the same result {count} times, with nothing changed in between.",
            subject=subject_of(first),
            count=len(calls),
        )
    guard = tr("Stopping after {count} identical attempts", count=limits.repeat_calls)
    return Episode(
        kind=DetourKind.RETRY_STORM,
        sub=f"repeat:{tool}",
        detail=detail,
        account=account,
        calls=calls,
        wasted=calls[1:],
        advice=_advice(run, limits.repeat_calls),
        guard=Guard(guard, beyond(calls, limits.repeat_calls), surprise_doubt(run.surprise)),
        repeated=(call_text(first), result_text(first)),
        differences=differences(calls),
        consecutive=run.consecutive,
        topic=first.path if first.changed_file else first.key,
    )


def _advice(run: _Run, allowed: int) -> Advice:
    call, pattern = run.calls[0], "retry-storm-repeat"
    subject = subject_of(call)
    if call.failed:
        return after_failure(pattern, 0.8, call, subject, None if run.surprise else allowed)
    if run.surprise:
        rule = tr("The result of {subject} takes time to change: wait before asking again.", subject=subject)
        return Advice(pattern, 0.5, tr("Wait between calls of {subject}", subject=subject), rule, is_the_guard=False)
    rule = tr(
        "Once {subject} has given the same result {count} times, use that result: do not repeat it unless something "
        "has changed.",
        subject=subject,
        count=allowed,
    )
    return Advice(pattern, 0.8, tr("Stop repeating {subject}", subject=subject), rule)
