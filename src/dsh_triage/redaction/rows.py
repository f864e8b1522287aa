"""Redacts rows, and reconciles what DSH compares across fields: streams, goal messages and made-up results."""

from collections.abc import Iterator
from typing import Any

from dsh_triage.conversation import parts
from dsh_triage.log.messages import blocks_of, result_of
from dsh_triage.log.old.admission import goal_state_content
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES, Row
from dsh_triage.redaction import allowed, texts
from dsh_triage.redaction.rules import redact
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.schema.event_types import NOT_STARTED_TEXT
from dsh_triage.schema.values import Object, as_count, as_list, as_object, is_text

_ROWS = {kind: {**allowed.ENVELOPE, "data": payload} for kind, payload in allowed.PAYLOADS.items()}
ENDS_ATTEMPT = ("assistant/message", "step/end", "turn/end", "llm/retry", "llm/retry-started")
"""After a row of these types, no earlier row has a part in how the next is redacted, but for the header."""


_Delta = tuple[str, Any, str | int]
"""A piece of a stream, and the holder and key in the redacted row where its share of the stand-in goes."""


def _deltas(record: Object, redacted: Object) -> Iterator[tuple[bool, list[_Delta]]]:
    """The deltas of a chunk or of a run that are not empty, with whether they are part of a call's arguments."""
    for key in ("text", "argumentsDelta"):
        if key in redacted and is_text(record.get(key)):
            yield key != "text", [(record[key], redacted, key)]
    for key in ("texts", "args"):
        if key in redacted:
            run = enumerate(as_list(record.get(key)))
            yield key != "texts", [(text, redacted[key], at) for at, text in run if type(text) is str and text]


class _Stream:
    """The deltas of one reply. A stand-in for each would be a cipher of its words, and would not add up to it."""

    def __init__(self, stand_ins: StandIns) -> None:
        self._stand_ins = stand_ins
        self.blocks: dict[tuple[int | None, bool], list[_Delta]] = {}

    def add(self, record: Any, redacted: Any) -> None:
        if type(as_object(record).get("chunk")) is dict and "chunk" in redacted:
            record, redacted = record["chunk"], redacted["chunk"]
        for is_call, deltas in _deltas(as_object(record), as_object(redacted)):
            if deltas:
                self.blocks.setdefault((as_count(record.get("index")), is_call), []).extend(deltas)

    def settle(self) -> None:
        """Deal the stand-in for each whole block out among its deltas."""
        for (_, is_call), deltas in self.blocks.items():
            whole = "".join([text for text, _, _ in deltas])
            stand_in = (allowed.arguments if is_call else texts.prose)(self._stand_ins, whole)
            edges = [-(-len(stand_in) * at // len(deltas)) for at in range(len(deltas) + 1)]
            for at, (_, holder, key) in enumerate(deltas):
                holder[key] = stand_in[edges[at] : edges[at + 1]]
        self.blocks.clear()


def _goal_content(message: Object) -> list[Object] | None:
    change = as_object(as_object(message.get("source")).get("change"))
    return goal_state_content(change) if change else None


def _keep_not_started_text(data: Object, redacted: Object) -> None:
    if as_object(data.get("error")).get("code") == "TOOL_NOT_STARTED":
        blocks = (blocks_of(result_of(payload).content, "text") for payload in (data, redacted))
        for block, redacted_block in zip(*blocks, strict=True):
            if block.get("text") == NOT_STARTED_TEXT:
                redacted_block["text"] = NOT_STARTED_TEXT


class RowRedactor:
    """Takes the rows of one log in order. Values that it has returned are final only when it is not `waiting`."""

    def __init__(self, stand_ins: StandIns) -> None:
        self._stand_ins = stand_ins
        self._chunks = _Stream(stand_ins)
        self._step: object = None

    @property
    def waiting(self) -> bool:
        """Whether a v0 or v1 reply, whose chunks are rows of their own, is still unfinished."""
        return bool(self._chunks.blocks)

    def settle(self) -> None:
        self._chunks.settle()

    def redact(self, row: Row) -> Any:
        kind, data = parts.kind_of(row), parts.data_of(row)
        is_header = kind == "session" or (row.line == 1 and not as_object(row.value).keys() & {"seq", "data"})
        if is_header:
            self._stand_ins.log_time = as_count(as_object(row.value).get("createdAt"))
        value = redact(self._stand_ins, row.value, allowed.HEADER if is_header else _ROWS.get(kind, allowed.ENVELOPE))
        if kind in ENDS_ATTEMPT:
            self.settle()
        if data and not is_header:
            self._reconcile(kind, data, value["data"])
        return value

    def _reconcile(self, kind: str, data: Object, redacted: Object) -> None:
        if kind in CHUNK_TYPES:
            if self._step != (step := (as_count(data.get("turn")), as_count(data.get("step")))):
                self._step = step
                self.settle()
            self._chunks.add(data, redacted)
            if kind not in PACKED_TYPES and as_object(data.get("chunk")).get("type") == "finish":
                self.settle()
        elif kind in ("assistant/message", "assistant/attempt"):
            stream = _Stream(self._stand_ins)
            for record, redacted_record in zip(
                as_list(data.get("stream")), as_list(redacted.get("stream")), strict=True
            ):
                stream.add(record, redacted_record)
            stream.settle()
        elif kind == "tool/result":
            _keep_not_started_text(data, redacted)
        elif kind == "user/message" and (restated := _goal_content(data)) and data.get("content") == restated:
            redacted["content"] = _goal_content(redacted)
