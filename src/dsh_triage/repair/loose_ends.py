"""What a sound log leaves open where it stops, and the events that close it."""

from collections.abc import Iterator, Mapping

from dsh_triage.conversation.calls import answered_id_of
from dsh_triage.conversation.parts import calls_in
from dsh_triage.log.appendix import NewEvent
from dsh_triage.log.event import Event, Handler
from dsh_triage.repair.log import placeholders
from dsh_triage.schema.formats import Format
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string


class LooseEnds:
    """`turn` is the number of the latest turn, and `queued` counts the messages in each queue of the inbox."""

    def __init__(self) -> None:
        self.turn = 0
        self.is_in_turn = self.is_compacting = False
        self.queued: dict[str, int] = {}
        self._step: int | None = None
        self._waiting: dict[str, int | None] = {}
        """The seq at which each call started, if it did."""

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys(("turn/start", "turn/end"), self._turn_changed),
            **dict.fromkeys(("step/start", "step/end"), self._step_changed),
            **dict.fromkeys(("compaction/start", "compaction/end", "session/end-seed"), self._compaction_changed),
            "assistant/message": self._replied,
            "tool/call": self._called,
            "tool/result": self._answered,
            "agent/inbox/spliced": self._spliced,
        }

    def answers(self, form: Format, first_seq: int, *, forked: bool = False) -> Iterator[NewEvent]:
        """A result for each call that waits, as DSH gives on resuming or on forking."""
        prefix = placeholders.FORKED_ID if forked else placeholders.INTERRUPTED_ID
        for seq, (call_id, start) in enumerate(self._waiting.items(), first_seq):
            result = placeholders.missing_result(form, call_id, seq, started=start is not None, id_prefix=prefix)
            cited = {} if start is None else {"sourceEventSeqs": [start]}
            data = {"turn": self.turn, "step": self._step, **result}
            yield NewEvent("tool/result", data, {**cited, "surfaceOp": "append"})

    def closers(self, reason: Object) -> Iterator[NewEvent]:
        """They come after the `answers`."""
        if self._step is not None:
            yield NewEvent("step/end", {"turn": self.turn, "step": self._step})
        if self.is_in_turn:
            yield NewEvent("turn/end", {"turn": self.turn, "reason": reason})

    def cancellations(self) -> Iterator[NewEvent]:
        """Without them, DSH sends what is queued along with the next prompt."""
        for target, count in self.queued.items():
            if count:
                data = {"target": target, "start": 0, "removedCount": count, "inserted": [], "outcome": "canceled"}
                yield NewEvent("agent/inbox/spliced", data)

    def _turn_changed(self, event: Event) -> None:
        self.turn, self.is_in_turn = as_count(event.data.get("turn")) or 0, event.type == "turn/start"

    def _step_changed(self, event: Event) -> None:
        self._step = as_count(event.data.get("step")) if event.type == "step/start" else None
        self._waiting.clear()

    def _compaction_changed(self, event: Event) -> None:
        self.is_compacting = event.type == "compaction/start"

    def _replied(self, event: Event) -> None:
        for call in calls_in(as_object(event.data.get("message"))):
            self._waiting[as_string(call.get("id"))] = None

    def _called(self, event: Event) -> None:
        self._waiting[as_string(event.data.get("callId"))] = event.stored_seq

    def _answered(self, event: Event) -> None:
        self._waiting.pop(answered_id_of(event.data), None)

    def _spliced(self, event: Event) -> None:
        target, removed = as_string(event.data.get("target")), as_count(event.data.get("removedCount")) or 0
        self.queued[target] = self.queued.get(target, 0) + len(as_list(event.data.get("inserted"))) - removed
