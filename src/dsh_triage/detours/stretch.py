"""The calls between two prompts, which the detectors that compare calls look at together."""

from collections.abc import Sequence
from typing import Protocol

from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.joining import signals_of
from dsh_triage.detours.registry import CALL_DETECTORS
from dsh_triage.detours.signal import Signal
from dsh_triage.detours.watcher import Collector
from dsh_triage.settings import Thresholds

# A stretch is held in memory. A long one is cut where no signal is under way, or at the larger size regardless.
_USUAL_SIZE = 4 * 2**20
_MAX_SIZE = 64 * 2**20
_CALL_SIZE = 2500
_MAX_CARRIED_CALLS = 100


def detect(calls: Sequence[ToolCall], claimed: set[ToolCall], limits: Thresholds) -> list[Signal]:
    episodes = [episode for find in CALL_DETECTORS for episode in find(calls, claimed, limits)]
    return signals_of(episodes, calls) if episodes else []


class Stretch(Protocol):
    @property
    def calls(self) -> Sequence[ToolCall]: ...

    def add(self, call: ToolCall) -> None: ...

    def close(self) -> None:
        """What follows has nothing to do with the calls so far."""


class WholeStretch:
    """Keeps every call, and is judged when it ends."""

    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        self._collector = collector
        self._limits = limits
        self.calls: list[ToolCall] = []
        self._open: tuple[int, list[Signal]] = (0, [])
        self._size, self._size_limit = 0, _USUAL_SIZE

    def add(self, call: ToolCall) -> None:
        if self._size > self._size_limit:
            self._cut()
        self.calls.append(call)
        self._size += _CALL_SIZE + len(call.text) + 3 * len(call.event.row.raw)

    def open_signals(self) -> list[Signal]:
        if self._open[0] != len(self.calls):
            self._open = (len(self.calls), detect(self.calls, set(), self._limits))
        return self._open[1]

    def close(self) -> None:
        self._collector.add(self.open_signals())
        self._restart([])

    def _cut(self) -> None:
        claimed: set[ToolCall] = set()
        signals = detect(self.calls, claimed, self._limits)
        tail = self.calls[-min(_MAX_CARRIED_CALLS, len(self.calls) // 4 + 1) :]
        if claimed.isdisjoint(tail) or self._size > _MAX_SIZE:
            self._collector.add(signals)
            self._restart(tail if claimed.isdisjoint(tail) else [])
        else:
            self._size_limit = min(2 * self._size, _MAX_SIZE)

    def _restart(self, carried: list[ToolCall]) -> None:
        self.calls = carried
        self._open = (0, [])
        self._size, self._size_limit = 0, _USUAL_SIZE
