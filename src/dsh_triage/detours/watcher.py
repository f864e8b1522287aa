"""What the detectors that follow events have in common."""

from collections.abc import Iterable, Mapping

from dsh_triage.detours.call import Call
from dsh_triage.detours.signal import Place, Signal
from dsh_triage.detours.tally import Detours
from dsh_triage.log.event import Event, Handler
from dsh_triage.schema.values import as_count, as_list, as_object
from dsh_triage.settings import Thresholds

_SIGNALS_PER_MERGE = 500


class Notebook:
    """The turn that the log has reached, its steps so far, and the signals that can no longer change."""

    def __init__(self) -> None:
        self.turn = self.steps = 0
        self.step_began: object = None
        self._merged = Detours()
        self._recent: list[Signal] = []

    def turn_of(self, event: Event) -> int:
        self.turn = as_count(event.data.get("turn")) or self.turn
        return self.turn

    def place(self, event: Event) -> Place:
        return Place(event.line, event.stored_seq, self.turn_of(event))

    def add(self, signals: Iterable[Signal]) -> None:
        self._recent += signals
        if len(self._recent) >= _SIGNALS_PER_MERGE:
            self._merged, self._recent = self._merged.with_more(self._recent), []

    def take_recent(self) -> list[Signal]:
        """Hands over the signals that were added, for whoever wants no report at the end."""
        recent, self._recent = self._recent, []
        return recent

    def detours(self, open_signals: Iterable[Signal]) -> Detours:
        return self._merged.with_more([*self._recent, *open_signals])


class Watcher:
    """Writes finished signals in the notebook."""

    def __init__(self, notebook: Notebook, limits: Thresholds) -> None:
        self.notebook = notebook
        self.limits = limits

    def handlers(self) -> Mapping[str, Handler]:
        raise NotImplementedError

    def open_signals(self) -> Iterable[Signal]:
        """Those that would be reported if the log ended here. Asking changes nothing."""
        return ()

    def answered(self, call: Call, result: Event) -> None:
        """Is handed the calls that stand out: those that failed, gave a large result or started a sub-agent."""

    def replaced(self, event: Event) -> None:
        """Is told when a message takes the place of others in the context."""


def shadowed_seqs(event: Event) -> list[int]:
    """What a compaction, a prune or a replacing message takes out of the context. DSH makes them cite all of it."""
    seqs = [*as_list(event.data.get("shadowedSeqs")), as_object(event.value.get("surfaceOp")).get("startSeq")]
    seqs += as_list(event.value.get("sourceEventSeqs"))
    return [seq for seq in seqs if type(seq) is int]
