"""A few calls that go round and round, or a file that is changed and put back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import eq

from dsh_triage.detours import tools
from dsh_triage.detours.call import Call, Key, cost_of, evidence_of
from dsh_triage.detours.reverts import History, histories
from dsh_triage.detours.signal import Kind, Replay, Signal, Suggestion
from dsh_triage.detours.wording import call_text, first_few, listed, short_name
from dsh_triage.settings import Thresholds
from dsh_triage.text import plural

_ROUNDS_ALLOWED = 2


@dataclass(slots=True)
class _Cycle:
    calls: list[Call]
    length: int
    surprise: Call | None
    """The next call of the cycle, if it was made and ended differently."""


def find(calls: Sequence[Call], claimed: set[Call], limits: Thresholds) -> Iterator[Signal]:
    cycles = _cycles(calls, limits)
    cycle_of = {call: at for at, cycle in enumerate(cycles) for call in cycle.calls}
    absorbed: set[int] = set()
    for history in histories(calls, limits.reverts):
        # A cycle and a revert on the same calls are one signal: the cycle, if there is more to it than the file.
        edits = set(history.calls)
        shared = {cycle_of[call] for call in edits if call in cycle_of}
        if all(edits.issuperset(cycles[at].calls) for at in shared):
            absorbed |= shared
            claimed |= edits
            yield _revert_signal(history)
    for at, cycle in enumerate(cycles):
        if at not in absorbed:
            claimed.update(cycle.calls)
            yield _cycle_signal(cycle)


def _cycles(calls: Sequence[Call], limits: Thresholds) -> list[_Cycle]:
    if len({call.key for call in calls}) > len(calls) - 2 * (limits.cycle_rounds - 1):
        return []
    work = list({(call.key, call.attempt): call for call in calls if call.name not in tools.BOOKKEEPERS}.values())
    keys = [call.key for call in work]
    cycles: list[_Cycle] = []
    taken: set[Call] = set()
    # The longest first, since a short cycle may be one part of a long one.
    for length in range(limits.cycle_length, 1, -1):
        needed = length * (limits.cycle_rounds - 1)
        for start, stop in _true_runs(list(map(eq, keys, keys[length:])), needed):
            if not _is_shortest_round(keys[start : start + length]):
                continue
            echoes = [_echoes(work[at + length], work[at]) for at in range(start, stop)]
            for first, last in _true_runs(echoes, needed):
                end = start + last + length
                members = [call for call in work[start + first : end] if call not in taken]
                if len(members) >= needed + length and members == work[end - len(members) : end]:
                    taken.update(members)
                    cycles.append(_Cycle(members, length, work[end] if start + last < stop else None))
    return cycles


def _true_runs(flags: list[bool], shortest: int) -> Iterator[tuple[int, int]]:
    start = 0
    for flag, run in groupby(flags):
        stop = start + len(list(run))
        if flag and stop - start >= shortest:
            yield start, stop
        start = stop


def _is_shortest_round(keys: list[Key]) -> bool:
    return all(keys != keys[shift:] + keys[:shift] for shift in range(1, len(keys)))


def _echoes(call: Call, earlier: Call) -> bool:
    if call.attempt == earlier.attempt or call.waits:
        return False
    # The first write of a round may create the file that the later ones update.
    return (call.changed_file and earlier.changed_file) or call.repeats(earlier)


def _cycle_signal(cycle: _Cycle) -> Signal:
    calls, length = cycle.calls, cycle.length
    rounds, allowed = len(calls) // length, _ROUNDS_ALLOWED * length
    names = " → ".join(short_name(call.name)[:24] for call in calls[:length])
    detail = f"Cutting after the second round avoids {plural(len(calls) - allowed, 'call')}"
    if cycle.surprise:
        detail += f", but also stops the call at seq {cycle.surprise.place.seq}, which ended differently."
    else:
        detail += " whose results were already known."
    action = (
        'Add to the instructions: "If the same few calls have given the same results twice, stop, say what they '
        'showed, and choose another approach."'
    )
    replay = Replay(len(calls), allowed, "calls", detail, foreseeable=cycle.surprise is None)
    return Signal(
        kind=Kind.OSCILLATION,
        sub=f"cycle:{length}",
        metric=rounds,
        metric_unit="rounds",
        detail=f"a cycle of {length} calls ({names}) ran {rounds} times with the same outcomes",
        evidence=evidence_of(calls),
        cost=cost_of(calls[length:]),
        suggestion=Suggestion("oscillation-cycle", "prompt", 0.75, "Break the cycle after two rounds", action, replay),
        repeated=first_few([call_text(call) for call in calls[:length]], length),
        differences=("Nothing that matters: each round had the same calls and outcomes.",),
    )


def _revert_signal(history: History) -> Signal:
    calls, returns = history.calls, set(history.returns)
    file = short_name(calls[0].target)
    allowed = calls.index(history.third_visit) + 1 if history.third_visit else len(calls)
    stopped = calls[allowed:]
    known = returns.issuperset(stopped)
    detail = f"Cutting after the second round avoids {plural(len(stopped), 'change')}"
    if not stopped:
        detail += ": there was no third."
    else:
        detail += " that led back to known states." if known else ", some of which tried something new."
    action = (
        f'Add to the instructions: "Before undoing a change to {file} a second time, stop, compare both versions, '
        'and ask which is wanted."'
    )
    replay = Replay(len(calls), allowed, "calls", detail, foreseeable=known)
    return Signal(
        kind=Kind.OSCILLATION,
        sub=f"revert:{file}",
        metric=len(returns),
        metric_unit="reverts",
        detail=f"{file} was put back to an earlier state {plural(len(returns), 'time')} in {len(calls)} changes",
        evidence=evidence_of(calls),
        cost=cost_of(history.returns),
        suggestion=Suggestion("oscillation-revert", "prompt", 0.75, f"Settle on one version of {file}", action, replay),
        repeated=(f"Earlier states of {file}, first at seq {history.returns[0].place.seq}.",),
        differences=listed(calls),
    )
