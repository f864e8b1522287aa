"""Sub-agents of one parent that failed the same way. That is one signal, and it is the parent's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dsh_triage.detours.advice import instruction
from dsh_triage.detours.cost import Cost, total_cost
from dsh_triage.detours.signal import DetourKind, Evidence, EvidencePlace, Replay, Signal, SubAgentFailure, Suggestion
from dsh_triage.detours.tally import Detours
from dsh_triage.detours.wording import first_few, short_name
from dsh_triage.language import tr
from dsh_triage.settings import Thresholds

_FIRST_EVENT = EvidencePlace(2, 0, 0)


class Child(NamedTuple):
    id: str
    created_at: int
    detours: Detours


@dataclass(slots=True)
class _Share:
    """What one cause did to one child."""

    signals: list[Signal] = field(default_factory=list)
    failure: SubAgentFailure | None = None

    @property
    def is_serious(self) -> bool:
        return bool(self.signals or (self.failure and self.failure.is_final))

    @property
    def cost(self) -> Cost:
        """A signal's own cost leaves out its first attempt, which is the failure."""
        return total_cost([self.failure.cost if self.failure else Cost(), *(signal.cost for signal in self.signals)])


def with_siblings_joined(
    parent: Detours, children: Sequence[Child], limits: Thresholds
) -> tuple[Detours, list[Detours]]:
    """The parent's detours with a signal for each shared failure, and each child's without those that it stands for."""
    signals: list[Signal] = []
    taken: defaultdict[str, list[Signal]] = defaultdict(list)
    by_id = {child.id: child for child in sorted(children, key=lambda child: (child.created_at, child.id))}
    if limits.scope.first_turn or limits.scope.last_turn:
        by_id = {each.child_id: by_id[each.child_id] for each in parent.launches if each.child_id in by_id}
    for cause, shares in _shared(list(by_id.values()), limits):
        places = {_launch_of(by_id[child_id], parent) for child_id in shares}
        signals.append(_signal(cause, shares, Evidence.at(list(places))))
        for child_id, share in shares.items():
            taken[child_id] += share.signals
    return parent.with_more(signals), [child.detours.without(taken[child.id]) for child in children]


def _shared(children: Sequence[Child], limits: Thresholds) -> Iterator[tuple[str, dict[str, _Share]]]:
    causes: defaultdict[str, defaultdict[str, _Share]] = defaultdict(lambda: defaultdict(_Share))
    for child in children:
        for failure in child.detours.failures:
            causes[failure.cause][child.id].failure = failure
        for signal in child.detours.signals:
            if signal.cause:
                causes[signal.cause][child.id].signals.append(signal)
    for cause, shares in causes.items():
        # An error that each got past at once takes one more sibling to be a pattern.
        if len(shares) > limits.siblings or sum(share.is_serious for share in shares.values()) >= limits.siblings:
            yield cause, shares


def _launch_of(child: Child, parent: Detours) -> EvidencePlace:
    """Old formats do not list the children, so there it is the latest call that may have started one."""
    listed = [launch for launch in parent.launches if launch.child_id == child.id]
    earlier = [launch for launch in parent.launches if launch.time <= child.created_at]
    launches = listed or earlier or parent.launches[:1]
    return launches[-1].place if launches else _FIRST_EVENT


def _signal(cause: str, shares: dict[str, _Share], evidence: Evidence) -> Signal:
    first, *others = shares.values()
    cost = total_cost(share.cost for share in (first, *others))
    saved = sum(share.cost.tokens for share in others)
    note = tr("As if the cause had been dealt with after the first sub-agent. That is an assumption.")
    replay = Replay(len(shares), 1, "sub-agents", note, simulated=True, tokens=saved)
    lines = [
        f"{short_name(child_id)}: {share.signals[0].detail if share.signals else cause}"
        for child_id, share in shares.items()
    ]
    return Signal(
        kind=DetourKind.SIBLING_FAILURE,
        sub=first.failure.code if first.failure else first.signals[0].sub,
        metric=len(shares),
        metric_unit="sub-agents",
        detail=tr("in {count} sub-agents, {cause}", count=len(shares), cause=cause),
        evidence=evidence,
        cost=cost,
        suggestion=_suggestion(cause, [first, *others], replay),
        repeated=first_few(lines, len(lines)),
    )


def _suggestion(cause: str, shares: list[_Share], replay: Replay) -> Suggestion:
    failure = next((share.failure for share in shares if share.failure), None)
    if failure and failure.is_final:
        return after_final_failure(failure, replay)
    if own := next((signal.suggestion for share in shares for signal in share.signals), None):
        return replace(own, replay=replay)
    assert failure is not None
    rule = tr(
        "When you start sub-agents, tell them that in earlier ones {cause}. {step}", cause=cause, step=failure.way_out
    )
    return instruction("sibling-failure-brief", 0.6, _title(cause), rule, replay)


def _title(cause: str) -> str:
    return tr("Spare sub-agents a known failure: {cause}", cause=cause)


def after_final_failure(failure: SubAgentFailure, replay: Replay) -> Suggestion:
    action = tr("{step} Then try one sub-agent before starting several.", step=failure.way_out)
    return Suggestion("sibling-failure-request", "config", 0.6, _title(failure.cause), action, replay)
