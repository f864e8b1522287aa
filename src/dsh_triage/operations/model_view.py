"""What the model sees at the end of a log, and where each of those messages comes from."""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from dsh_triage.conversation.calls import answered_id_of
from dsh_triage.conversation.rewinds import Mark, mark_of
from dsh_triage.conversation.surface import Nodes
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import message_of, source_kind
from dsh_triage.repair.log.account import QUOTE_LENGTH
from dsh_triage.repair.request.conversation import text_to_quote
from dsh_triage.rules.shapes import replaced_range
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.values import as_list, as_string
from dsh_triage.text import safe_line

_MOST_QUOTES = 10_000


class View(ABC):
    """Messages are known by their number, which counts them as they were written, just as `History` does.

    `surface` has the numbers in the order that the model sees them.
    """

    def __init__(self) -> None:
        self.surface = Nodes()
        self.marks: dict[int, Mark] = {}
        self.summaries: set[int] = set()
        self._seqs = array("q")

    def handlers(self) -> Mapping[str, Handler]:
        return dict.fromkeys(SURFACE_TYPES, self._message)

    def seq_of(self, number: int) -> int:
        return self._seqs[number]

    def _message(self, event: Event) -> None:
        number, replaced = len(self._seqs), array("q")
        self._seqs.append(event.stored_seq)
        if event.value.get("surfaceOp") == "append":
            self.surface.append(event.seq, number)
        elif (ends := replaced_range(event)) and (span := self.surface.span(*ends)):
            replaced = self.surface.marks[span.start : span.stop]
            self.surface.replace(span, event.seq, number)
        if event.type == "user/message":
            if mark := mark_of(event.data):
                self.marks[number] = mark
            elif replaced and source_kind(event.data) == "compact-checkpoint":
                self.summaries.add(number)
        self._place(event, number, replaced)

    @abstractmethod
    def _place(self, event: Event, number: int, replaced: Sequence[int]) -> None:
        """Is told of each message, and of those whose place it has taken."""


class TurnView(View):
    """Tells what was said up to the end of a turn from what was said later.

    A message is `mixed` if it stands for some of each. It then has the earlier ones that it would give back: a summary
    does, but not a rewind, since what has been taken back stays so.
    """

    def __init__(self, turn: int) -> None:
        super().__init__()
        self.mixed: dict[int, array[int]] = {}
        self.quotes: dict[int, str] = {}
        """Of the first later messages."""
        self._turn = turn
        self._has_ended = turn == 0
        self._is_early = bytearray()

    def handlers(self) -> Mapping[str, Handler]:
        return {**super().handlers(), "turn/end": self._turn_ended}

    def is_early(self, number: int) -> bool:
        return bool(self._is_early[number])

    def _turn_ended(self, event: Event) -> None:
        self._has_ended |= event.data.get("turn") == self._turn

    def _place(self, event: Event, number: int, replaced: Sequence[int]) -> None:
        mark, is_early = self.marks.get(number), not self._has_ended
        if mark and mark.kind == "turn":
            is_early |= mark.number <= self._turn
        elif mark and mark.is_retelling and (original := self._number_at(mark.number)) is not None:
            is_early |= self.is_early(original)
            if original in self.mixed:
                self.mixed[number] = self.mixed[original]
        elif replaced and not is_early:
            is_early = all(map(self.is_early, replaced))
            if not is_early and (self.is_early(replaced[0]) or replaced[0] in self.mixed):
                self.mixed[number] = self.early_among(replaced if number in self.summaries else ())
        self._is_early.append(is_early)
        if not is_early and (len(self.quotes) < _MOST_QUOTES or replaced):
            self.quotes[number] = quoted(as_list(message_of(event.type, event.data).get("content")))

    def _number_at(self, seq: int) -> int | None:
        at = bisect_left(self._seqs, seq, hi=len(self._is_early))
        return at if at < len(self._is_early) and self._seqs[at] == seq else None

    def early_among(self, numbers: Sequence[int]) -> "array[int]":
        early = array("q")
        for number in numbers:
            early.extend([number] if self.is_early(number) else self.mixed.get(number, ()))
        return early


class SeqView(View):
    """Follows one message through whatever takes its place. A tool call stands for its result.

    `holder` is the message in its place now. It `is_merged` in a summary, or `is_gone` through a rewind.
    """

    def __init__(self, seq: int) -> None:
        super().__init__()
        self.holder: int | None = None
        self.is_merged = self.is_gone = False
        self._seq = seq
        self._call_id: str | None = None
        self._own_seqs: set[int] = set()
        self._merged_seqs: set[int] = set()

    def handlers(self) -> Mapping[str, Handler]:
        return {**super().handlers(), "tool/call": self._called}

    def _called(self, event: Event) -> None:
        if event.stored_seq == self._seq:
            self._call_id = as_string(event.data.get("callId"))

    def _place(self, event: Event, number: int, replaced: Sequence[int]) -> None:
        mark = self.marks.get(number)
        if self.holder is None:
            is_answer = self._call_id is not None and event.type == "tool/result" and not replaced
            if event.stored_seq != self._seq and not (is_answer and answered_id_of(event.data) == self._call_id):
                return
        elif mark and mark.is_retelling and mark.number in self._own_seqs:
            self.is_merged = self.is_gone = False
        elif mark and mark.is_retelling and mark.number in self._merged_seqs:
            self.is_gone = False
        elif self.holder in replaced:
            self.is_merged |= len(replaced) > 1 or number in self.summaries
            self.is_gone |= mark is not None
        else:
            return
        self.holder = number
        if self.is_gone:
            return
        if self.is_merged:
            self._merged_seqs.add(event.stored_seq)
        else:
            self._own_seqs.add(event.stored_seq)


def quoted(blocks: list[object]) -> str:
    return safe_line(text_to_quote(blocks), QUOTE_LENGTH)
