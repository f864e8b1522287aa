"""Before DSH saves a converted log, it replays each embedded stream and compares it with its message."""

from dataclasses import dataclass, field
from typing import Any

import orjson

from dsh_triage.log.findings import Effect
from dsh_triage.log.old import causes
from dsh_triage.log.old.attempts import CHUNK_FORMS
from dsh_triage.log.old.draft import Conversion, Draft
from dsh_triage.log.old.feature_payloads import WHITESPACE
from dsh_triage.log.old.packed import PIECES_KEY, is_plain_run, pieces, run_shape, times_fit
from dsh_triage.log.rows import PACKED_TYPES
from dsh_triage.schema.shapes import ANY, INTEGER, TEXT, ListOf, OneOf, Record, Relation, Shape, Tagged, as_rewritten
from dsh_triage.schema.values import ABSENT, MAX_SAFE, Object, as_list, as_object, as_string, deep_equal

_BLOCK_TYPES = {
    "text-delta": "text",
    "text-chunks": "text",
    "reasoning-delta": "reasoning",
    "reasoning-chunks": "reasoning",
    "tool-call-delta": "tool-call",
    "tool-call-chunks": "tool-call",
}


def _run(kind: str) -> Shape:
    run = run_shape(kind, {"type": ANY, "time0": INTEGER}, TEXT)
    run.relations = (*run.relations, Relation("has a time out of range", lambda it: times_fit(it["time0"], it["dt"])))
    return run


_CHUNK = Record({"type": OneOf(*CHUNK_FORMS)}, others=True)
_STREAM = ListOf(
    Tagged("type", {"chunk": {"time": INTEGER, "chunk": _CHUNK}} | {k: _run(k) for k in sorted(PACKED_TYPES)})
)


def _is_plain(stream: list[Any]) -> bool:
    """A quick test that nearly every sound stream passes."""
    try:
        for record in stream:
            if record["type"] == "chunk":
                time = record["time"]
                plain = len(record) == 3 and type(time) is int and abs(time) <= MAX_SAFE
                plain = plain and record["chunk"]["type"] in CHUNK_FORMS
            else:
                key = PIECES_KEY[record["type"]]
                plain = len(record) == (5 if key == "texts" else 6 + ("name" in record))
                plain = plain and is_plain_run(record, key, record["time0"])
            if not plain:
                return False
    except (KeyError, TypeError):
        return False
    return True


def _equal(left: Any, right: Any) -> bool:
    """Equal text is the quick proof. It differs for equal values only if their keys are in another order."""
    try:
        if left is right or orjson.dumps(left) == orjson.dumps(right):
            return True
    except TypeError:
        pass
    return deep_equal(left, right)


@dataclass(slots=True)
class _Block:
    type: Any
    call_id: Any
    name: Any = ""
    text: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    final: Object | None = None

    def whole(self) -> Object | None:
        if self.final is not None:
            return self.final
        if self.type == "tool-call":
            return {"type": self.type, "id": self.call_id, "name": self.name, "arguments": "".join(self.arguments)}
        return {"type": self.type, "text": "".join(self.text)} if self.type in ("text", "reasoning") else None


class _Replay:
    def __init__(self, stream: list[Object]) -> None:
        self.usage = ABSENT
        self.finish: Object = {}
        self._blocks: dict[Any, _Block] = {}
        for record in stream:
            part = record.get("chunk", record)
            kind = part["type"]
            if kind == "usage":
                self.usage = part.get("usage", ABSENT)
            elif kind == "finish":
                self.finish = part
            else:
                self._add(kind, part)

    def _add(self, kind: str, part: Object) -> None:
        index = part.get("index")
        key = id(index) if isinstance(index, dict | list | bool) else index  # As the key of a JavaScript Map.
        block = self._blocks.get(key)
        if block is None:
            block = self._blocks[key] = _Block(_BLOCK_TYPES.get(kind) or part.get("blockType"), f"call-{key}")
        if block.final is not None or kind == "block-start":
            return
        if kind == "block-end":
            block.final = as_object(part.get("block"))
        elif _BLOCK_TYPES[kind] == "tool-call":
            block.call_id, block.name = part.get("id", block.call_id), part.get("name") or block.name
            block.arguments += pieces(kind, part) if kind in PACKED_TYPES else [as_string(part.get("argumentsDelta"))]
        else:
            block.text += pieces(kind, part) if kind in PACKED_TYPES else [as_string(part.get("text"))]

    def disagreement(self, data: Object) -> str | None:
        blocks = [whole for block in self._blocks.values() if (whole := block.whole()) is not None]
        if len(blocks) < len(self._blocks):
            return "has a block that its stream never finishes"
        cut_short = as_object(self.finish.get("reason")).get("kind") == "max-tokens"
        kept = [not cut_short or block.get("type") != "tool-call" for block in blocks]
        if data.get("interrupted") is True:
            content = [block for block in blocks if _is_readable(block)]
        else:
            content = [block for block, keep in zip(blocks, kept, strict=True) if keep]
        message = as_object(data.get("message"))
        if not _equal(message.get("content"), content):
            return "has other content than its stream gives"
        if not _equal(data.get("usage", ABSENT), self.usage):
            return "has other token usage than its stream gives"
        if not _equal(as_object(message.get("source")).get("replayState", ABSENT), self._replay_state(kept)):
            return "has another replay state than its stream gives"
        return None

    def _replay_state(self, kept: list[bool]) -> Any:
        state = self.finish.get("replayState", ABSENT)
        if "blocks" not in as_object(state):
            return state
        if len(as_list(state["blocks"])) != len(kept):
            return ABSENT
        if all(kept):
            return state
        blocks = [block for block, keep in zip(state["blocks"], kept, strict=True) if keep]
        return {"response": state.get("response", ABSENT), "blocks": blocks}


def _is_readable(block: Object) -> bool:
    return block.get("type") in ("text", "reasoning") and bool(as_string(block.get("text")).strip(WHITESPACE))


def _problem(kind: str, data: Object, gathered: bool) -> tuple[str, str] | None:
    stream = data["stream"]
    # A stream that we gathered from chunks is well formed, but for a name that a packed row left empty.
    sound = all(record.get("name") != "" for record in stream) if gathered else _is_plain(stream)
    if not sound and (faults := _STREAM.faults(stream)):
        return "old-stream-invalid", faults[0].words("the reply's stream" if gathered else "data.stream")
    if kind == "assistant/message" and (complaint := _Replay(stream).disagreement(data)):
        return "old-stream-mismatch", f"the message {complaint}"
    return None


def check_stream(conversion: Conversion, draft: Draft) -> None:
    data, gathered = as_object(draft.data), conversion.version < 2
    if draft.faulty or draft.stream_unsure or conversion.faults.is_faulty(draft.row.line):
        return
    if not as_list(data.get("stream")) or not _problem(draft.type, data, gathered):
        return
    # DSH replays what it has just written, and writing can put a fault right.
    if problem := _problem(draft.type, as_rewritten(data), gathered):
        code, detail = problem[0], f"{problem[1]}, so DSH can show the session but not resume it"
        cause = causes.CHANGED_REPLY if code == "old-stream-mismatch" else None
        conversion.faults.add(code, draft.row, detail, effect=Effect.BLOCKS_RESUME, cause=cause)
