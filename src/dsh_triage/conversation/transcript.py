"""A log as the conversation it was. It reads stored rows, so it needs no log that DSH accepts."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dsh_triage.conversation import parts
from dsh_triage.conversation.places import call_id_of
from dsh_triage.log.messages import result_of
from dsh_triage.log.rows import CHUNK_TYPES, Row
from dsh_triage.schema.values import Object, as_list, as_object, as_string

_TOLD = {
    *("turn/start", "turn/end", "assistant/attempt", "llm/retry", "compaction/summary", "compaction/prune"),
    *("command/run", "command/done", "approval/asked", "approval/decided", "session/end-seed"),
    *("user/message", "assistant/message", *parts.CALL_TYPES, *parts.RESULT_TYPES),
}
_ENDS_WAITING = ("step/start", "step/end", "turn/start", "turn/end")
_ENDS_ATTEMPT = (*_ENDS_WAITING, "llm/retry")
_ENTRIES_HELD = 1000


@dataclass(slots=True)
class Passage:
    """A row to show, and for a call its `result`.

    A call that never started and a reply that exists only as chunks get a made-up row, at the line where they began.
    """

    row: Row
    result: Row | None = None


def in_transcript(row: Row) -> bool:
    """Whether a person reading the conversation wants this row. What was later put in a row's place is left out."""
    kind = parts.kind_of(row)
    if kind == "assistant/message":
        content = parts.message_in(row).get("content")
        only_calls = as_list(content) and all(as_object(block).get("type") == "tool-call" for block in content or ())
        return not only_calls
    if kind == "compaction/end":
        return parts.is_failure(row)
    return row.damage is not None or (kind in _TOLD and not parts.is_replacement(row))


def _made_up(origin: Row, kind: str, data: Object) -> Row:
    return Row(origin.line, b"", {"type": kind, "seq": origin.seq, "data": data})


def _with_attempts(rows: Iterable[Row]) -> Iterator[Row]:
    """Chunks that no message follows become an `assistant/attempt`, as in later formats."""
    attempt: Row | None = None
    deltas: dict[str, list[str]] = {}
    for row in rows:
        if row.type in CHUNK_TYPES:
            if attempt is None:
                deltas = {"reasoning": [], "text": []}
                stream = [{"type": f"{kind}-chunks", "texts": texts} for kind, texts in deltas.items()]
                attempt = _made_up(row, "assistant/attempt", {"stream": stream})
            kind, text = parts.chunk_text(row)
            deltas.get(kind, []).append(text)
            if parts.finish_of([parts.data_of(row)]):
                attempt.value["data"]["stream"][2:] = [parts.data_of(row)]
            continue
        if attempt is not None and row.type in _ENDS_ATTEMPT:
            yield attempt
        if row.type in _ENDS_ATTEMPT or row.type == "assistant/message":
            attempt = None
        yield row
    if attempt is not None:
        yield attempt


def transcript_entries(rows: Iterable[Row]) -> Iterator[Passage]:
    """The entries in reading order, in bounded memory."""
    held: deque[Passage] = deque()
    waiting: dict[str, Passage] = {}
    for row in _with_attempts(rows):
        kind, data = parts.kind_of(row), parts.data_of(row)
        if kind in _ENDS_WAITING:
            waiting.clear()
        if kind in parts.CALL_TYPES:
            announced = waiting.get(call_id_of(data))
            if announced is None or announced.row.raw:
                waiting[call_id_of(data)] = announced = Passage(row)
                held.append(announced)
            announced.row = row
        elif in_transcript(row):
            if kind in parts.RESULT_TYPES and (call := waiting.pop(result_of(data).call_id, None)):
                call.result = row
            else:
                held.append(Passage(row))
        if kind == "assistant/message":
            for block in parts.calls_in(parts.message_in(row)):
                call_id = as_string(block.get("id"))
                waiting[call_id] = Passage(_made_up(row, "tool/call", {**block, "callId": call_id}))
                held.append(waiting[call_id])
        if not waiting or len(held) > _ENTRIES_HELD:
            yield from held
            held.clear()
            waiting.clear()
    yield from held
