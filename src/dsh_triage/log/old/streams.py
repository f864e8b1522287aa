"""Before DSH saves a converted log, it replays each embedded stream and compares it with its message."""

from itertools import compress, repeat
from typing import Any

import orjson

from dsh_triage.language import tr
from dsh_triage.log.findings import Effect
from dsh_triage.log.old import causes
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.log.old.feature_payloads import WHITESPACE
from dsh_triage.log.old.packed import pieces, run_shape, times_fit
from dsh_triage.log.old.payloads import CHUNK_FORMS
from dsh_triage.log.rows import PACKED_TYPES
from dsh_triage.schema.shapes import ANY, INTEGER, TEXT, ListOf, ObjectOf, OneOf, Relation, Shape, Tagged, as_rewritten
from dsh_triage.schema.values import ABSENT, Object, as_list, as_object, as_string, deep_equal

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
    run.relations = (
        *run.relations,
        Relation(
            lambda where: tr("{where} has a time out of range", where=where),
            lambda it: times_fit(it["time0"], it["dt"]),
        ),
    )
    return run


_CHUNK = ObjectOf({"type": OneOf(*CHUNK_FORMS)}, others=True)
_STREAM = ListOf(
    Tagged("type", {"chunk": {"time": INTEGER, "chunk": _CHUNK}} | {k: _run(k) for k in sorted(PACKED_TYPES)})
)


def is_equal(left: Any, right: Any) -> bool:
    """Equal text is the quick proof. It differs for equal values only if their keys are in another order."""
    try:
        if left is right or orjson.dumps(left) == orjson.dumps(right):
            return True
    except TypeError:
        pass
    return deep_equal(left, right)


def _assembled(index: Any, parts: list[Object]) -> Object | None:
    """What the parts of a block that has no block-end add up to."""
    block_type = _BLOCK_TYPES.get(parts[0]["type"]) or parts[0].get("blockType")
    call_id, name = f"call-{index}", ""
    text: list[str] = []
    arguments: list[str] = []
    for part in parts:
        kind = part["type"]
        if _BLOCK_TYPES.get(kind) == "tool-call":
            call_id, name = part.get("id", call_id), part.get("name") or name
            arguments += pieces(kind, part) if kind in PACKED_TYPES else [as_string(part.get("argumentsDelta"))]
        elif kind != "block-start":
            text += pieces(kind, part) if kind in PACKED_TYPES else [as_string(part.get("text"))]
    if block_type == "tool-call":
        return {"type": block_type, "id": call_id, "name": name, "arguments": "".join(arguments)}
    return {"type": block_type, "text": "".join(text)} if block_type in ("text", "reasoning") else None


def _replayed(stream: list[Object]) -> tuple[list[Object] | None, Any, Object]:
    """The blocks, or None if one is never finished; the usage; and the finish chunk."""
    usage = ABSENT
    finish: Object = {}
    blocks: dict[Any, Any] = {}  # Until a block ends, the list of its parts.
    for record in stream:
        part = record.get("chunk", record)
        kind = part["type"]
        if kind == "usage":
            usage = part.get("usage", ABSENT)
        elif kind == "finish":
            finish = part
        else:
            index = part.get("index")
            if type(index) is not int and isinstance(index, dict | list | bool):
                index = id(index)  # As the key of a JavaScript Map.
            if type(blocks.get(index)) is dict:
                continue
            if kind == "block-end":
                blocks[index] = as_object(part.get("block"))
            else:
                blocks.setdefault(index, []).append(part)
    whole = list(blocks.values())
    if list in map(type, whole):
        whole = [_assembled(index, block) if type(block) is list else block for index, block in blocks.items()]
    return None if None in whole else whole, usage, finish


def _disagreement(data: Object, blocks: list[Object] | None, usage: Any, finish: Object) -> str | None:
    if blocks is None:
        return tr("the message has a block that its stream never finishes")
    content, kept = blocks, [True] * len(blocks)
    if type(reason := finish.get("reason")) is dict and reason.get("kind") == "max-tokens":
        kept = [block.get("type") != "tool-call" for block in blocks]
        content = list(compress(blocks, kept))
    if data.get("interrupted") is True:
        content = list(filter(_is_readable, blocks))
    message = as_object(data.get("message"))
    if not is_equal(message.get("content"), content):
        return tr("the message has other content than its stream gives")
    if not is_equal(data.get("usage", ABSENT), usage):
        return tr("the message has other token usage than its stream gives")
    state = kept_state(finish["replayState"], kept) if "replayState" in finish else ABSENT
    if not is_equal(as_object(message.get("source")).get("replayState", ABSENT), state):
        return tr("the message has another replay state than its stream gives")
    return None


def kept_state(state: Any, kept: list[bool]) -> Any:
    if "blocks" not in as_object(state):
        return state
    if len(as_list(state["blocks"])) != len(kept):
        return ABSENT
    if all(kept):
        return state
    return {"response": state.get("response", ABSENT), "blocks": list(compress(state["blocks"], kept))}


def _is_readable(block: Object) -> bool:
    return block.get("type") in ("text", "reasoning") and bool(as_string(block.get("text")).strip(WHITESPACE))


def _problem(kind: str, data: Object, gathered: bool) -> tuple[str, str] | None:
    stream = data["stream"]
    # A stream that we gathered from chunks is well formed, but for a name that a packed row left empty.
    sound = "" not in map(dict.get, stream, repeat("name")) if gathered else _STREAM.fits(stream)
    if not sound and (faults := _STREAM.faults(stream)):
        return "old-stream-invalid", faults[0].words(tr("the reply's stream") if gathered else "data.stream")
    if kind == "assistant/message" and (complaint := _disagreement(data, *_replayed(stream))):
        return "old-stream-mismatch", complaint
    return None


def check_stream(conversion: Conversion, draft: EventDraft) -> None:
    data, gathered = as_object(draft.data), conversion.version < 2
    if draft.faulty or conversion.faults.is_faulty(draft.row.line):
        return
    if not as_list(data.get("stream")) or not _problem(draft.type, data, gathered):
        return
    # DSH replays what it has just written, and writing can put a fault right.
    if problem := _problem(draft.type, as_rewritten(data), gathered):
        code, detail = problem[0], tr("{problem}, so DSH can show the session but not resume it", problem=problem[1])
        cause = causes.CHANGED_REPLY if code == "old-stream-mismatch" else None
        conversion.faults.add(code, draft.row, detail, effect=Effect.BLOCKS_RESUME, cause=cause)
