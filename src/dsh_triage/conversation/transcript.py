"""A log as the conversation it was. It reads stored rows, so it needs no log that DSH accepts."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dsh_triage.conversation import parts
from dsh_triage.conversation.calls import Calls, answered_id_of, call_id_of
from dsh_triage.conversation.rewinds import mark_of
from dsh_triage.log.rows import CHUNK_TYPES, Row
from dsh_triage.schema.values import Object, as_count, as_string

_TOLD = {
    *("turn/start", "turn/end", "assistant/attempt", "llm/retry", "compaction/summary", "compaction/prune"),
    *("command/run", "command/done", "approval/asked", "approval/decided", "session/end-seed"),
    *("user/message", "assistant/message", *parts.CALL_TYPES, *parts.RESULT_TYPES),
}
BOUNDARIES = frozenset({"step/start", "step/end", "turn/start", "turn/end"})
_NEVER_TOLD = BOUNDARIES - _TOLD
_CALLS_REMEMBERED = 10_000
_CHUNKS_HELD = 1000
_PASSAGES_HELD = 1000


@dataclass(slots=True)
class Passage:
    """A row to show, and for a call its `result`. Rows are numbered in the order that they were given, from 0."""

    number: int
    row: Row
    result: Row | None = None
    tool: str = ""
    """For a result that stands alone, because it came second or late."""
    result_may_follow: bool = False
    """For a call that too much followed to wait for its result."""

    @property
    def is_made_up(self) -> bool:
        """A call that never started, or a reply that exists only as chunks, is given a row where it began."""
        return not self.row.raw and self.row.damage is None


def in_transcript(row: Row) -> bool:
    """Whether a person reading the conversation wants this row. What was later put in a row's place is left out."""
    kind = parts.kind_of(row)
    if kind == "assistant/message":
        return _says_more_than(parts.calls_in(parts.message_in(row)), row)
    if kind == "compaction/end":
        return parts.is_failure(row)
    if kind == "user/message" and (mark := mark_of(parts.message_in(row))):
        return not mark.is_retelling
    return row.damage is not None or (kind in _TOLD and not parts.is_replacement(row))


def _says_more_than(calls: list[Object], reply: Row) -> bool:
    """A reply that is nothing but its calls is shown as those."""
    return not calls or len(calls) < len(parts.message_in(reply)["content"])


class Places:
    """Where each row stands. Give it every row in order; its fields then describe the latest, with 0 or "" for none."""

    def __init__(self) -> None:
        self.number = -1
        self.kind = self.stored_kind = self.tool = ""
        self.data: Object = {}
        self.turn = self.step = self.call_line = 0
        self.call: Passage | None = None
        """The call that the row starts, or that it is the answer to."""
        self.asked: list[Object] = []
        """The calls that the latest reply asks for."""
        self.waiting: Calls[Passage] = Calls()
        self._open_turn = self._open_step = 0
        # Kept after their results, which pruning may rewrite much later.
        self._known: dict[str, tuple[str, int]] = {}
        self._known_earlier: dict[str, tuple[str, int]] = {}

    def advance(self, row: Row) -> None:
        self.stored_kind = kind = row.type or ""
        self.data = data = parts.data_of(row)
        kind = parts.RENAMED_TYPES.get(kind, kind)
        if kind == "turn/start":
            self._open_turn, self._open_step = as_count(data.get("turn")) or self._open_turn + 1, 0
        elif kind == "step/start":
            self._open_step = as_count(data.get("step")) or self._open_step + 1
        self.number += 1
        self.turn = self._open_turn or as_count(data.get("turn")) or 0
        self.step = self._open_step or as_count(data.get("step")) or 0
        self.kind, self.tool, self.call_line, self.call = kind, "", 0, None
        if kind in BOUNDARIES:
            self.waiting.give_up()
            if kind == "step/end":
                self._open_step = 0
            elif kind == "turn/end":
                self._open_turn = self._open_step = 0
        elif kind in parts.CALL_TYPES:
            call_id = call_id_of(data)
            self.tool, self.call = as_string(data.get("name")), Passage(self.number, row)
            self.waiting.start(call_id, self.call)
            self._remember(call_id, self.tool, row.line)
        elif kind in parts.RESULT_TYPES:
            self._answer(row, data)
        elif kind == "assistant/message":
            self.asked = parts.calls_in(parts.message_in(row))
            for block in self.asked:
                self._remember(as_string(block.get("id")), as_string(block.get("name")), 0)

    def _remember(self, call_id: str, tool: str, line: int) -> None:
        if len(self._known) >= _CALLS_REMEMBERED:
            self._known_earlier, self._known = self._known, {}
        self._known[call_id] = (tool, line)

    def _answer(self, row: Row, data: Object) -> None:
        call_id = answered_id_of(data)
        if not parts.is_replacement(row) and (call := self.waiting.answer(call_id)):
            self.call, self.call_line = call, call.row.line
            self.tool = as_string(parts.data_of(call.row).get("name"))
        else:
            unpaired = (as_string(data.get("name")), 0)
            self.tool, self.call_line = self._known.get(call_id) or self._known_earlier.get(call_id, unpaired)


def _made_up(origin: Passage, kind: str, data: Object) -> Passage:
    return Passage(origin.number, Row(origin.row.line, b"", {"type": kind, "seq": origin.row.seq, "data": data}))


class _Attempt:
    """The chunks of a v0 or v1 reply. Nearly always a message follows, so they are read only if they must be."""

    def __init__(self, first: Passage) -> None:
        self._first = first
        self._rows: list[Row] = []
        self._texts: dict[str, list[str]] = {"reasoning": [], "text": []}
        self._finish: list[Object] = []

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) >= _CHUNKS_HELD:
            self._read()

    def _read(self) -> None:
        deltas = [parts.chunk_text(row) for row in self._rows]
        for wanted, texts in self._texts.items():
            texts.append("".join(text for kind, text in deltas if kind == wanted))
        self._finish = [data for data in map(parts.data_of, self._rows) if parts.finish_of([data])] or self._finish
        self._rows.clear()

    def passage(self) -> Passage:
        """As later formats would have stored it."""
        self._read()
        stream = [{"type": f"{kind}-chunks", "texts": texts} for kind, texts in self._texts.items()]
        return _made_up(self._first, "assistant/attempt", {"stream": [*stream, *self._finish[-1:]]})


class Transcript:
    """Decides what is shown, and in what order. A call's passage is given at once, and gets its result later."""

    def __init__(self) -> None:
        self.place = Places()
        self._attempt: _Attempt | None = None
        self._unstarted: Calls[tuple[Passage, Object]] = Calls()

    def advance(self, row: Row) -> list[Passage]:
        """Give it every row in order, and then call `finish`. Returns the passages that are new."""
        place = self.place
        place.advance(row)
        kind = place.kind
        if kind in CHUNK_TYPES:
            self._attempt = self._attempt or _Attempt(Passage(place.number, row))
            self._attempt.add(row)
            return []
        if place.call is not None:
            if kind in parts.RESULT_TYPES:
                place.call.result = row
                return []
            self._unstarted.answer(call_id_of(place.data))
            return [place.call]
        passages = self.finish() if kind in BOUNDARIES or kind == "llm/retry" else []
        if kind in _NEVER_TOLD:
            return passages
        if kind == "assistant/message":
            self._attempt, reply = None, Passage(place.number, row)
            for block in place.asked:
                self._unstarted.start(as_string(block.get("id")), (reply, block))
            return [reply] if _says_more_than(place.asked, row) else []
        if in_transcript(row):
            asked = self._unstarted.answer(answered_id_of(place.data)) if kind == "tool/result" else None
            passages.append(_unstarted(*asked, row) if asked else Passage(place.number, row, tool=place.tool))
        return passages

    def finish(self) -> list[Passage]:
        """What the step has left half done."""
        unstarted = self._unstarted.give_up()
        passages = [_unstarted(*asked) for asked in unstarted] if unstarted else []
        if self._attempt is not None:
            passages.append(self._attempt.passage())
            self._attempt = None
        return passages


def _unstarted(reply: Passage, block: Object, result: Row | None = None) -> Passage:
    passage = _made_up(reply, "tool/call", {**block, "callId": as_string(block.get("id"))})
    passage.result = result
    return passage


def passages_of(rows: Iterable[Row]) -> Iterator[Passage]:
    """The whole transcript, each call with its result, in bounded memory."""
    transcript = Transcript()
    waiting = transcript.place.waiting
    held: deque[Passage] = deque()
    for row in rows:
        held += transcript.advance(row)
        if len(held) > _PASSAGES_HELD:
            for call in waiting.give_up():
                call.result_may_follow = True
        while held and not waiting:
            yield held.popleft()
    yield from held
    yield from transcript.finish()
