"""Loops in a running session, told as they appear."""

from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.call_watcher import CallWatcher
from dsh_triage.detours.registry import WATCHERS
from dsh_triage.detours.signal import Signal
from dsh_triage.detours.stretch import detect
from dsh_triage.detours.watcher import Collector
from dsh_triage.log.dispatch import Dispatch
from dsh_triage.log.event import Event
from dsh_triage.settings import Thresholds

WINDOW_CALLS = 80


class _Window:
    """The latest calls since a prompt."""

    def __init__(self, limits: Thresholds) -> None:
        self._limits = limits
        self._told: set[int] = set()
        self._has_grown = False
        self.calls: list[ToolCall] = []

    def add(self, call: ToolCall) -> None:
        self.calls.append(call)
        self._has_grown = True
        if len(self.calls) > WINDOW_CALLS:
            self._told.discard(self.calls.pop(0).event.line)

    def close(self) -> None:
        self.calls, self._told = [], set()

    def new_signals(self) -> list[Signal]:
        """A signal that shares a call with one that was told is the same loop, grown."""
        if not self._has_grown:
            return []
        self._has_grown = False
        new = []
        for signal in detect(self.calls, set(), self._limits):
            lines = signal.evidence.lines
            if self._told.isdisjoint(lines):
                new.append(signal)
            self._told.update(lines)
        return new


class LiveFinder:
    """Takes the events of one session in order. Neither its time for an event nor its memory grows with the session."""

    def __init__(self, cwd: str = "", limits: Thresholds | None = None) -> None:
        limits = limits or Thresholds()
        self._collector = collector = Collector()
        self._window = _Window(limits)
        others = [watcher(collector, limits) for watcher, kind in WATCHERS.items() if kind.is_loop]
        self._watchers = others
        self._told: set[tuple[str, int]] = set()
        self._dispatch = Dispatch([CallWatcher(collector, limits, cwd, self._window, others), *others])

    def feed(self, event: Event) -> list[Signal]:
        """The loops that this event brings to light. Each is told once. Events must differ in their `line`."""
        self._dispatch.send([event])
        found = self._collector.take_recent()
        if event.type == "turn/end":  # loops of whole turns, which may still be under way
            found += (signal for watcher in self._watchers for signal in watcher.open_signals())
        new = [signal for signal in found if signal.kind.is_loop and _start_of(signal) not in self._told]
        if event.type == "turn/end":
            self._told = set(map(_start_of, found))
        return [*new, *self._window.new_signals()]


def _start_of(signal: Signal) -> tuple[str, int]:
    return signal.sub, signal.evidence.lines[0]
