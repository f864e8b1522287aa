"""What the detectors that follow events have in common."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.cost import ProviderModel
from dsh_triage.detours.signal import EvidencePlace, Signal
from dsh_triage.detours.tally import Detours
from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.schema.values import as_count, as_list, as_object
from dsh_triage.settings import Thresholds

_SIGNALS_PER_MERGE = 500
BUSY_CALLS = 4


class Collector:
    """The turn that the log has reached, its steps so far, and the signals that can no longer change."""

    def __init__(self, route: ProviderModel = ("", "")) -> None:
        self.turn = self.steps = self.replies = 0
        self.work: deque[ToolCall] = deque(maxlen=BUSY_CALLS)
        """The turn's latest calls, without bookkeeping."""
        self.route = route
        self.needed: set[str] = set()
        """The keys of the settings whose suggested value would have cut off something that worked."""
        self.step_began: int | None = None
        self._merged = Detours()
        self._recent: list[Signal] = []

    def turn_of(self, event: Event) -> int:
        self.turn = (event.body.turn if event.body else as_count(event.data.get("turn"))) or self.turn
        return self.turn

    def place(self, event: Event) -> EvidencePlace:
        return EvidencePlace(event.line, event.stored_seq, self.turn_of(event))

    def add(self, signals: Iterable[Signal]) -> None:
        self._recent += signals
        if len(self._recent) >= _SIGNALS_PER_MERGE:
            self._merged, self._recent = self.detours(()), []

    def take_recent(self) -> list[Signal]:
        """Hands over the signals that were added, for whoever wants no report at the end."""
        recent, self._recent = self._recent, []
        return recent

    def detours(self, open_signals: Iterable[Signal]) -> Detours:
        return self._merged.with_more([*map(self._unless_contradicted, (*self._recent, *open_signals))])

    def _unless_contradicted(self, signal: Signal) -> Signal:
        suggestion = signal.suggestion
        if suggestion.setting is None or suggestion.setting.key not in self.needed:
            return signal
        note = tr("A lower {setting} would have cut off other work in this session.", setting=suggestion.setting.key)
        replay = replace(suggestion.replay, after=suggestion.replay.before, detail=note, tokens=0)
        return replace(signal, suggestion=replace(suggestion, replay=replay, setting=None))


class Watcher:
    """Hands finished signals to the collector."""

    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        self.collector = collector
        self.limits = limits

    def handlers(self) -> Mapping[str, Handler]:
        raise NotImplementedError

    def open_signals(self) -> Iterable[Signal]:
        """Those that would be reported if the log ended here. Asking changes nothing."""
        return ()

    def answered(self, call: ToolCall, result: Event) -> None:
        """Is handed the calls that stand out: those that failed or came next, were large, or started a sub-agent."""

    def turn_ended(self, end: Event, last_calls: Sequence[ToolCall]) -> None:
        """Is handed the calls of the turn's last reply."""

    def added_to(self, detours: Detours) -> Detours:
        """With whatever it notes for comparing sessions."""
        return detours

    def replaced(self, event: Event) -> None:
        """Is told when a message takes the place of others in the context."""


def shadowed_seqs(event: Event) -> list[int]:
    """What a compaction, a prune or a replacing message takes out of the context. DSH makes them cite all of it."""
    seqs = [*as_list(event.data.get("shadowedSeqs")), as_object(event.value.get("surfaceOp")).get("startSeq")]
    seqs += as_list(event.value.get("sourceEventSeqs"))
    return [seq for seq in seqs if type(seq) is int]
