"""A few calls that go round and round, or a file that is changed and put back."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import eq

from dsh_triage.detours import tools
from dsh_triage.detours.call import Key, ToolCall
from dsh_triage.detours.episode import Advice, Episode, Guard, surprise_doubt
from dsh_triage.detours.reverts import FileEdits, histories
from dsh_triage.detours.signal import DetourKind
from dsh_triage.detours.wording import (
    call_text,
    file_of,
    first_few,
    listed,
    short_name,
    subject_of,
)
from dsh_triage.language import tr, trn
from dsh_triage.settings import Thresholds

_ROUNDS_ALLOWED = 2
_CUT = tr("Cutting after the second round")
_MEMBERS_NAMED = 3
_TRUE_RUN = re.compile(b"\1+")


@dataclass(slots=True)
class _Cycle:
    calls: list[ToolCall]
    length: int
    surprise: ToolCall | None
    """The next call of the cycle, if it was made and ended differently."""


def find(calls: Sequence[ToolCall], claimed: set[ToolCall], limits: Thresholds) -> Iterator[Episode]:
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
            yield _revert_episode(history)
    for at, cycle in enumerate(cycles):
        if at not in absorbed:
            claimed.update(cycle.calls)
            yield _cycle_episode(cycle)


def _cycles(calls: Sequence[ToolCall], limits: Thresholds) -> list[_Cycle]:
    if len({call.key for call in calls}) > len(calls) - 2 * (limits.cycle_rounds - 1):
        return []
    finished = (call for call in calls if not (call.unfinished or call.name in tools.BOOKKEEPERS))
    work = list({(call.key, call.attempt): call for call in finished}.values())
    numbers: dict[Key, int] = {}  # quicker to compare
    keys = [numbers.setdefault(call.key, len(numbers)) for call in work]
    cycles: list[_Cycle] = []
    taken: set[ToolCall] = set()
    # The longest first, since a short cycle may be one part of a long one.
    for length in range(limits.cycle_length, 1, -1):
        needed = length * (limits.cycle_rounds - 1)
        for start, stop in _true_runs(map(eq, keys, keys[length:]), needed):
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


def _true_runs(flags: Iterable[bool], shortest: int) -> list[tuple[int, int]]:
    packed = bytes(flags)
    if b"\1" * shortest not in packed:
        return []
    return [run.span() for run in _TRUE_RUN.finditer(packed) if len(run[0]) >= shortest]


def _is_shortest_round(keys: list[int]) -> bool:
    return all(keys != keys[shift:] + keys[:shift] for shift in range(1, len(keys)))


def _echoes(call: ToolCall, earlier: ToolCall) -> bool:
    if call.attempt == earlier.attempt or call.waits:
        return False
    # The first write of a round may create the file that the later ones update.
    return (call.changed_file and earlier.changed_file) or call.repeats(earlier)


def _cycle_episode(cycle: _Cycle) -> Episode:
    calls, length = cycle.calls, cycle.length
    guard = Guard(_CUT, calls[_ROUNDS_ALLOWED * length :], surprise_doubt(cycle.surprise))
    return cycle_episode(calls, calls[:length], calls[length:], guard)


def _and_then(first: str, second: str) -> str:
    return tr("{first}, {second}", first=first, second=second)


def cycle_episode(
    calls: Sequence[ToolCall], members: Sequence[ToolCall], wasted: Sequence[ToolCall], guard: Guard
) -> Episode:
    """`members` are the calls of one round."""
    length, rounds = len(members), len(calls) // len(members)
    names = " → ".join(first_few([short_name(call.name)[:24] for call in members], length))
    named = sorted(map(subject_of, members))[:_MEMBERS_NAMED]
    subjects = reduce(_and_then, [*named, "…"] if length > _MEMBERS_NAMED else named)
    rule = tr(
        "Do not go round the same calls ({subjects}). Once they have given the same results twice, say what they "
        "showed and take another approach.",
        subjects=subjects,
    )
    counts = {"length": length, "rounds": rounds}
    return Episode(
        kind=DetourKind.OSCILLATION,
        sub=f"cycle:{length}",
        detail=tr(
            "a cycle of {length} calls ({names}) ran {rounds} times with the same outcomes", names=names, **counts
        ),
        account=tr(
            "The same {length} calls ({calls}) went round {rounds} times with the same results.",
            calls=subjects,
            **counts,
        ),
        calls=calls,
        wasted=wasted,
        advice=Advice("oscillation-cycle", 0.75, tr("Break the cycle around {subject}", subject=named[0]), rule),
        guard=guard,
        repeated=first_few([call_text(call) for call in members], length),
        differences=(tr("Nothing that matters: each round had the same calls and outcomes."),),
        metric=(rounds, "rounds"),
    )


def _revert_episode(history: FileEdits) -> Episode:
    calls, returns = history.calls, set(history.returns)
    name, file, times = short_name(calls[0].target), file_of(calls[0]), len(returns)
    stopped = calls[calls.index(history.third_visit) + 1 :] if history.third_visit in calls else []
    doubt = "" if returns.issuperset(stopped) else tr("Some of them tried something new.")
    if stopped:
        rule = tr("Once {file} is back in the same state a second time, stop and ask which is wanted.", file=file)
    else:
        rule = tr("Before undoing a change to {file}, compare both versions and settle on one.", file=file)
    return Episode(
        kind=DetourKind.OSCILLATION,
        sub=f"revert:{name}",
        detail=trn(
            "{file} was put back to an earlier state {count} time in {changes} changes",
            "{file} was put back to an earlier state {count} times in {changes} changes",
            times,
            file=name,
            changes=len(calls),
        ),
        account=trn(
            "The file {file} was changed and put back to an earlier state {count} time.",
            "The file {file} was changed and put back to an earlier state {count} times.",
            times,
            file=file,
        ),
        calls=calls,
        wasted=history.returns,
        advice=Advice(
            "oscillation-revert", 0.75, tr("Settle on one version of {file}", file=file), rule, bool(stopped)
        ),
        guard=Guard(_CUT, stopped, doubt),
        repeated=(tr("Earlier states of {file}, first at event {seq}.", file=name, seq=history.returns[0].place.seq),),
        differences=listed(calls),
        metric=(len(returns), "reverts"),
    )
