"""What the detours of one log add up to. Every analysis has this, so it loads without the classes of signals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import sub
from typing import TYPE_CHECKING

from dsh_triage.detours.cost import Cost, total_cost

if TYPE_CHECKING:
    from dsh_triage.detours.signal import Failure, Kind, Launch, Signal

MAX_SIGNALS = 2000


@dataclass(frozen=True)
class Detours:
    """The signals of one log, in its order. `counts` and `cost` include those past `MAX_SIGNALS`."""

    signals: tuple[Signal, ...] = ()
    counts: Mapping[Kind, int] = field(default_factory=dict)
    cost: Cost = field(default_factory=Cost)
    failures: tuple[Failure, ...] = ()
    launches: tuple[Launch, ...] = ()

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def omitted(self) -> int:
        return self.total - len(self.signals)

    @property
    def looping(self) -> bool:
        return any(kind.is_loop for kind in self.counts)

    def __bool__(self) -> bool:
        return bool(self.counts)

    def with_more(self, signals: Sequence[Signal]) -> Detours:
        if not signals:
            return self
        counts = dict(self.counts)
        for signal in signals:
            counts[signal.kind] = counts.get(signal.kind, 0) + 1
        kept = sorted((*self.signals, *signals), key=lambda signal: signal.evidence.lines[0])
        if len(kept) > MAX_SIGNALS:
            # The latest stay too: they are what someone who follows a live log is waiting for.
            del kept[MAX_SIGNALS // 2 : -MAX_SIGNALS // 2]
        cost = total_cost([self.cost, *(signal.cost for signal in signals)])
        return replace(self, signals=tuple(kept), counts=counts, cost=cost)

    def without(self, signals: Sequence[Signal]) -> Detours:
        if not signals:
            return self
        gone = Detours().with_more(signals)
        return replace(
            self,
            signals=tuple(signal for signal in self.signals if signal not in signals),
            counts=dict(Counter(self.counts) - Counter(gone.counts)),
            cost=Cost(*map(sub, self.cost, gone.cost)),
        )
