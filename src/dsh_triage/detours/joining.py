"""Makes one signal of the episodes that are one loop."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from dsh_triage.detours.advice import after_failure, instruction
from dsh_triage.detours.call import ToolCall, cost_of, evidence_of
from dsh_triage.detours.episode import MAX_GAP, Episode, Guard
from dsh_triage.detours.failures import is_failure, mistake_of
from dsh_triage.detours.lessons import lesson_of
from dsh_triage.detours.oscillation import cycle_episode
from dsh_triage.detours.signal import MAX_EVIDENCE_SEQS, DetourKind, Evidence, Replay, Signal
from dsh_triage.detours.traps import trap_in
from dsh_triage.detours.wording import cause_of, first_few, subject_of
from dsh_triage.language import tr, trn

_MAX_OPEN_LOOPS = 32
_TURNS_TAKEN = 3


class _Loop:
    def __init__(self, episode: Episode) -> None:
        self.episodes = [episode]
        self.lines = sorted(call.event.line for call in episode.calls)
        self.last_attempt = episode.calls[-1].attempt
        self.topics = {episode.topic, *map(mistake_of, filter(is_failure, episode.calls))} - {None}

    def goes_with(self, other: "_Loop") -> bool:
        """They are about one thing, or take turns. A burst in the middle of a long loop is a loop of its own."""
        if not self.topics.isdisjoint(other.topics):
            return True
        few, many = sorted((self.lines, other.lines), key=len)
        gaps = {bisect(many, line) for line in few}
        return len(gaps) >= max(_TURNS_TAKEN, len(few) / 2) or not set(few).isdisjoint(many)

    def take(self, other: "_Loop") -> None:
        self.episodes += other.episodes
        self.lines = sorted({*self.lines, *other.lines})
        self.last_attempt = max(self.last_attempt, other.last_attempt)
        self.topics |= other.topics


def signals_of(episodes: Sequence[Episode], calls: Sequence[ToolCall]) -> list[Signal]:
    """`episodes` are in the order of their detectors, and `calls` are those of the whole stretch."""
    rank = {episode: at for at, episode in enumerate(episodes)}
    return [_signal(sorted(loop.episodes, key=rank.__getitem__), calls) for loop in _loops(episodes)]


def _loops(episodes: Iterable[Episode]) -> Iterator[_Loop]:
    running: list[_Loop] = []
    for episode in sorted(episodes, key=lambda episode: episode.calls[0].attempt):
        loop, others = _Loop(episode), []
        for at, earlier in enumerate(reversed(running)):
            if at >= _MAX_OPEN_LOOPS or episode.calls[0].attempt - earlier.last_attempt > MAX_GAP:
                yield earlier
            elif earlier.goes_with(loop):
                earlier.take(loop)
                loop = earlier
            else:
                others.append(earlier)
        running = [*reversed(others), loop]
    yield from running


def _in_order(calls: Iterable[ToolCall]) -> list[ToolCall]:
    return sorted(set(calls), key=lambda call: call.event.line)


def _joined(parts: Sequence[Episode]) -> tuple[Episode, Episode]:
    """The whole loop, and the part that it is named after: the first that has half the calls, else the largest."""
    if len(parts) == 1:
        return parts[0], parts[0]
    calls = _in_order(call for part in parts for call in part.calls)
    wasted = _in_order(call for part in parts for call in part.wasted)
    stopped = _in_order(call for part in parts for call in part.guard.stopped)
    lead = max(parts, key=lambda part: min(2 * len(part.calls), len(calls)))
    doubt = next((part.guard.doubt for part in parts if part.guard.doubt and part.guard.stopped), "")
    guard = Guard(tr("{guard}, and the like for the related calls,", guard=lead.guard.name), stopped, doubt)
    exact = [
        part
        for part in parts
        if part.kind in (DetourKind.RETRY_STORM, DetourKind.REDUNDANT_READ) or "cycle:" in part.sub
    ]
    repeats = _in_order(call for part in exact for call in part.calls)
    if 4 * len(repeats) >= 3 * len(calls) and not any(part.consecutive for part in exact) and len(exact) > 1:
        # Repeats that take turns are a cycle, though the order may vary from round to round.
        members = list({call.path if call.reads_file else call.key: call for call in repeats}.values())
        if len(members) > 1:
            return cycle_episode(calls, members, wasted, guard), lead
    others = [tr("Also: {detail}", detail=part.detail) for part in parts if part is not lead]
    more = len(calls) - len(lead.calls)
    longer = trn(
        "{detail}, with {count} related call", "{detail}, with {count} related calls", more, detail=lead.detail
    )
    whole = replace(
        lead,
        detail=longer if more else lead.detail,
        calls=calls,
        wasted=wasted,
        guard=guard if more else lead.guard,
        repeated=(*lead.repeated, *first_few(others, len(others))),
        metric=None,
    )
    return whole, lead


def _replay(episode: Episode) -> Replay:
    guard = episode.guard
    # As in loop_doctor_diagnose, these two kinds count only the repeats.
    counts_repeats = episode.kind in (DetourKind.RETRY_STORM, DetourKind.REDUNDANT_READ)
    before = len({*episode.wasted, *guard.stopped} if counts_repeats else episode.calls)
    if not (guard.stopped or episode.advice.is_the_guard):
        note = tr("As if the agent had followed the advice after the first attempt. That is an assumption.")
        repeats = episode.wasted
        return Replay(before, before - len(repeats), "calls", note, simulated=True, tokens=cost_of(repeats).tokens)
    if not guard.stopped:
        note = tr("{guard} avoids nothing: the loop went no further.", guard=guard.name)
        return Replay(before, before, "calls", note)
    is_estimate = not (guard.doubt or episode.advice.is_the_guard)
    if is_estimate:
        remark = tr("The advice itself was not replayed, so that is an estimate of what it saves.")
    else:
        remark = guard.doubt or tr("Their results were already known.")
    detail = trn(
        "{guard} avoids {count} call. {remark}",
        "{guard} avoids {count} calls. {remark}",
        len(guard.stopped),
        guard=guard.name,
        remark=remark,
    )
    saved = cost_of(guard.stopped).tokens
    return Replay(before, before - len(guard.stopped), "calls", detail, not guard.doubt, is_estimate, saved)


def _evidence(calls: Sequence[ToolCall], parts: Sequence[Episode]) -> Evidence:
    """The few seqs that are listed are the first of each part."""
    rounds = zip_longest(*(part.calls[:MAX_EVIDENCE_SEQS] for part in parts))
    listed = list(dict.fromkeys(call for each in rounds for call in each if call))[:MAX_EVIDENCE_SEQS]
    return replace(evidence_of(calls), seqs=evidence_of(listed).seqs)


def _signal(parts: Sequence[Episode], stretch: Sequence[ToolCall]) -> Signal:
    episode, lead = _joined(parts)
    calls, advice, replay = episode.calls, episode.advice, _replay(episode)
    first, lesson = lead.calls[0], lesson_of(lead, calls[-1], stretch)
    if (
        lesson
        and episode.kind in (DetourKind.RETRY_STORM, DetourKind.ERROR_STREAK)
        and advice.is_the_guard
        and is_failure(first)
    ):
        # The run shows a way on, so giving up is not the advice.
        advice = after_failure(advice.fix_pattern_id, advice.confidence, first, subject_of(first), None)
        replay = _replay(replace(episode, advice=advice))
    if lesson and lesson.is_shortcut:
        detail = tr("As if the agent had known from the start what finally worked. That is an assumption.")
        replay = Replay(len(calls), 0, "calls", detail, simulated=True, tokens=cost_of(calls).tokens)
    metric, unit = episode.metric or (len(calls), "calls")
    return Signal(
        kind=episode.kind,
        sub=episode.sub,
        metric=metric,
        metric_unit=unit,
        detail=episode.detail,
        evidence=_evidence(calls, parts),
        cost=cost_of(episode.wasted),
        suggestion=instruction(
            advice.fix_pattern_id, advice.confidence, advice.title, advice.rule, replay, lesson.text if lesson else ""
        ),
        repeated=episode.repeated,
        differences=episode.differences,
        account=episode.account,
        consecutive=episode.consecutive,
        cause=cause_of(first) if is_failure(first) else tr("{subject} was repeated in vain", subject=subject_of(first)),
        trap=trap_in(first),
    )
