"""The same call with the same outcome, again and again, with nothing changed in between."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from dsh_triage.detours import tools
from dsh_triage.detours.call import Call, Key, attempts_in, cost_of, evidence_of
from dsh_triage.detours.signal import Kind, Replay, Signal, Suggestion
from dsh_triage.detours.wording import call_text, differences, result_text, short_name
from dsh_triage.settings import Thresholds
from dsh_triage.text import plural

_MAX_RUNS_SEARCHED = 64


@dataclass(slots=True)
class _Run:
    calls: list[Call]
    consecutive: bool = True
    surprise: Call | None = None
    """The same call once more, which did end differently."""


def find(calls: Sequence[Call], claimed: set[Call], limits: Thresholds) -> Iterator[Signal]:
    keys = [call.key for call in calls]
    if len(set(keys)) == len(keys):
        return
    frequent = {key for key, count in Counter(keys).items() if count >= limits.repeat_calls}
    if not frequent:
        return
    for run in _runs(calls, claimed, frequent):
        if len(attempts_in(run.calls)) >= limits.repeat_calls:
            claimed.update(run.calls)
            yield _signal(run, limits)


def _runs(calls: Sequence[Call], claimed: set[Call], frequent: set[Key]) -> Iterator[_Run]:
    running: dict[Key, _Run] = {}
    latest: dict[Key, Call] = {}
    previous = last_work = None
    for call in calls:
        run = running.pop(call.key, None)
        if running and call.may_change:
            yield from running.values()
            running = {}
        elif running:
            ended = _overtaken(running, call, latest.get(call.key))
            yield from [running.pop(key) for key in ended]
        latest[call.key] = call
        is_bookkeeping = call.name in tools.BOOKKEEPERS
        counts = call.key in frequent and not (call in claimed or call.unfinished or call.waits)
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


def _overtaken(running: dict[Key, _Run], look: Call, before: Call | None) -> list[Key]:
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
        and not last.outcome.failed
        and not look.ended_like(before)
    ):
        return [key]
    return []


def _signal(run: _Run, limits: Thresholds) -> Signal:
    calls, tool = run.calls, short_name(run.calls[0].name)
    attempts = attempts_in(calls)
    allowed = sum(call.attempt <= attempts[limits.repeat_calls - 1] for call in calls)
    detail = f"{len(calls)} identical {tool} calls with no change in between"
    return Signal(
        kind=Kind.RETRY_STORM,
        sub=f"repeat:{tool}",
        metric=len(calls),
        metric_unit="calls",
        detail=f"{len(calls)} consecutive identical {tool} calls" if run.consecutive else detail,
        evidence=evidence_of(calls),
        cost=cost_of(calls[1:]),
        suggestion=_suggestion(calls[0], limits, _replay(run, allowed, limits)),
        repeated=(call_text(calls[0]), result_text(calls[0])),
        differences=differences(calls),
    )


def _replay(run: _Run, allowed: int, limits: Thresholds) -> Replay:
    stopped = len(run.calls) - allowed
    detail = f"Stopping after {limits.repeat_calls} identical attempts avoids {plural(stopped, 'call')}"
    if run.surprise:
        detail += f", but also stops the call at seq {run.surprise.place.seq}, which ended differently."
    else:
        detail += " whose result was already known." if stopped else ": the run ended there by itself."
    return Replay(len(run.calls) - 1, allowed - 1, "calls", detail, foreseeable=run.surprise is None)


def _suggestion(call: Call, limits: Thresholds, replay: Replay) -> Suggestion:
    tool = short_name(call.name)
    if call.name == "job_output":
        action = (
            'Add to the instructions: "To wait for a job, call job_output once with wait: true instead of polling."'
        )
        return Suggestion("retry-storm-repeat", "prompt", 0.8, "Wait for the job instead of polling it", action, replay)
    action = (
        f'Add to the instructions: "After {limits.repeat_calls} identical {tool} calls with the same result, change '
        'the approach or report what is missing." To have DSH remind the model sooner, set thresholds: [2, 3, 5] '
        "on repeat-tool-reminder."
    )
    return Suggestion("retry-storm-repeat", "prompt", 0.8, f"Stop repeating the same {tool} call", action, replay)
