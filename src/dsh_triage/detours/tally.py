"""What the detours of one log add up to. Every analysis has this, so it loads without the classes of signals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from dsh_triage.detours.cost import Cost, total_cost

if TYPE_CHECKING:
    from dsh_triage.detours.signal import CacheRecord, DetourKind, Launch, Signal, SubAgentFailure, Trap

MAX_SIGNALS = 2000


@dataclass(frozen=True)
class Detours:
    """The signals of one log, in its order. The counts and costs include those past `MAX_SIGNALS`."""

    signals: tuple[Signal, ...] = ()
    counts: Mapping[DetourKind, int] = field(default_factory=dict)
    cost: Cost = field(default_factory=Cost)
    failures: tuple[SubAgentFailure, ...] = ()
    launches: tuple[Launch, ...] = ()
    traps: tuple[Trap, ...] = ()
    caches: tuple[CacheRecord, ...] = ()
    avoidable: Mapping[DetourKind, int] = field(default_factory=dict)
    """The counts of those that have a remedy. Only they set an order, an exit status or a mark."""
    avoidable_cost: Cost = field(default_factory=Cost)

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def omitted(self) -> int:
        return self.total - len(self.signals)

    @property
    def looping(self) -> bool:
        return any(kind.is_loop for kind in self.avoidable)

    @property
    def has_marks(self) -> bool:
        return any(signal.is_marked for signal in self.signals)

    def __bool__(self) -> bool:
        return bool(self.counts)

    def with_more(self, signals: Sequence[Signal]) -> Detours:
        if not signals:
            return self
        avoidable = [signal for signal in signals if signal.suggestion.is_remedy]
        kept = sorted((*self.signals, *signals), key=lambda signal: signal.evidence.lines[0])
        if len(kept) > MAX_SIGNALS:
            # The latest stay too: they are what someone who follows a live log is waiting for.
            del kept[MAX_SIGNALS // 2 : -MAX_SIGNALS // 2]
        return replace(
            self,
            signals=tuple(kept),
            counts=dict(Counter(self.counts) + Counter(signal.kind for signal in signals)),
            cost=total_cost([self.cost, *(signal.cost for signal in signals)]),
            avoidable=dict(Counter(self.avoidable) + Counter(signal.kind for signal in avoidable)),
            avoidable_cost=total_cost([self.avoidable_cost, *(signal.cost for signal in avoidable)]),
        )

    def without(self, signals: Sequence[Signal]) -> Detours:
        if not signals:
            return self
        gone = Detours().with_more(signals)
        return replace(
            self,
            signals=tuple(signal for signal in self.signals if signal not in signals),
            counts=dict(Counter(self.counts) - Counter(gone.counts)),
            cost=self.cost.less(gone.cost),
            avoidable=dict(Counter(self.avoidable) - Counter(gone.avoidable)),
            avoidable_cost=self.avoidable_cost.less(gone.avoidable_cost),
        )
