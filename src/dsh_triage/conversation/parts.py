"""The parts of a stored row under one set of names, whichever format wrote it. Nothing here fails on a bad value."""

from typing import Any

from dsh_triage.log.messages import blocks_of, message_of, result_of, source_kind, text_of
from dsh_triage.log.outcome import outcome_of
from dsh_triage.log.rows import PACKED_TYPES, Row
from dsh_triage.schema.event_types import RENAMED_IN_V1, RENAMED_IN_V3
from dsh_triage.schema.values import Object, as_list, as_object, as_string, parse_json

CALL_TYPES = frozenset({"tool/call", "tool/ptc-dispatch-start"})
RESULT_TYPES = frozenset({"tool/result", "tool/ptc-dispatch"})
RENAMED_TYPES = {**RENAMED_IN_V1, **RENAMED_IN_V3, "steering/message": "user/message"}


def kind_of(row: Row) -> str:
    """The row's type by its V4 name; empty if it has none."""
    kind = row.type or ""
    return RENAMED_TYPES.get(kind, kind)


def data_of(row: Row) -> Object:
    data = row.value.get("data") if type(row.value) is dict else None
    return data if type(data) is dict else {}


def message_in(row: Row) -> Object:
    """The row's message. In early v0 logs the payload holds the content itself."""
    data = data_of(row)
    return message_of(row.type or "", data) or data


def speaker_of(message: Object) -> str:
    """The kind of a message's source, or in an old format the name of the plugin that injected it."""
    kind = source_kind(message)
    return as_string(message["source"].get("plugin")) or kind if kind == "plugin" else kind


def is_replacement(row: Row) -> bool:
    return type(row.value) is dict and type(row.value.get("surfaceOp")) is dict


def replaced_span(row: Row) -> tuple[Any, Any]:
    """The seqs at the two ends of what a replacement replaces."""
    operation = as_object(as_object(row.value).get("surfaceOp"))
    return operation.get("startSeq", operation.get("start")), operation.get("endSeq", operation.get("end"))


def arguments_of(call: Object) -> Any:
    """A call's arguments as a value, or as the string that the model wrote if that is not JSON."""
    arguments = call.get("arguments")
    if type(arguments) is not str:
        return arguments
    try:
        return parse_json(arguments.encode(errors="replace"))
    except ValueError:
        return arguments


def output_of(data: Object) -> str:
    """The text of a result."""
    return text_of(result_of(data).content)


def hunks_in(result: Object) -> list[tuple[str, str]]:
    """The old and the new lines of each place that an edit changed, with three lines around it."""
    diffs = map(as_object, as_list(as_object(result.get("meta")).get("diffs")))
    return [(as_string(each.get("oldText")), as_string(each.get("newText"))) for each in diffs]


def calls_in(message: Object) -> list[Object]:
    return blocks_of(message.get("content"), "tool-call")


def chunk_text(row: Row) -> tuple[str, str]:
    """What a v0 or v1 chunk row adds to its reply: `text`, `reasoning` or `tool-call`, and the characters."""
    data = data_of(row)
    if row.type in PACKED_TYPES:
        parts = as_list(data.get("texts", data.get("args")))
        return (row.type or "").removesuffix("-chunks"), "".join(map(as_string, parts))
    chunk = as_object(data.get("chunk"))
    kind = as_string(chunk.get("type"))
    if kind.endswith("-delta"):
        return kind.removesuffix("-delta"), as_string(chunk.get("text", chunk.get("argumentsDelta")))
    return "", ""


def finish_of(stream: object) -> Object:
    """The reason in a stream's last `finish` chunk."""
    chunks = (as_object(as_object(record).get("chunk")) for record in reversed(as_list(stream)))
    return next((as_object(chunk.get("reason")) for chunk in chunks if chunk.get("type") == "finish"), {})


def is_failure(row: Row) -> bool:
    """Whether the row records something that failed, or is itself unreadable."""
    kind, data = kind_of(row), data_of(row)
    if kind in RESULT_TYPES:
        return outcome_of(data).failed
    if kind == "turn/end":
        return as_object(data.get("reason")).get("kind") == "error"
    if kind == "assistant/attempt":
        return finish_of(data.get("stream")).get("kind") == "error"
    if kind == "assistant/chunk":
        return finish_of([data]).get("kind") == "error"
    if kind == "compaction/end":
        return "error" in data
    if kind == "command/done":
        return data.get("kind") == "error"
    if kind == "job/settled":
        return data.get("status") == "failed"
    return kind == "llm/retry" or row.damage is not None
