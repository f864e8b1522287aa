"""The rules that DSH applies to every parsable line, even in a tail that it would drop."""

from collections.abc import Iterator
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.event import Event
from dsh_triage.log.messages import blocks_of, numbered_id, source_kind
from dsh_triage.rules.payloads import HARD_SHAPES, NOTHING, SYSTEM_BLOCKS, TOOL_CHANGES, first_problem
from dsh_triage.schema.event_types import MESSAGE_LISTS, SURFACE_TYPES
from dsh_triage.schema.shapes import COUNT, TEXT
from dsh_triage.schema.values import ABSENT, Object, as_list, as_object, as_string, deep_equal, describe, same

CodeAndDetail = tuple[str, str]
"""A rule id and a detail."""

RESERVED_BLOCKS = ("tool-result", *TOOL_CHANGES)


def message_slots(event: Event) -> list[tuple[str, Object]]:
    """Each message in the payload, with its path."""
    slots: list[tuple[str, Any]] = []
    if event.type == "user/message":
        slots = [("data", event.value.get("data"))]
    elif event.type in SURFACE_TYPES:
        slots = [("data.message", event.data.get("message"))]
    elif key := MESSAGE_LISTS.get(event.type):
        slots = [(f"data.{key}[{index}]", message) for index, message in enumerate(as_list(event.data.get(key)))]
    return [(path, message) for path, message in slots if isinstance(message, dict)]


def hard_problems(event: Event) -> Iterator[CodeAndDetail]:
    slots = message_slots(event)
    told = False
    for path, message in slots:
        if source_kind(message) == "plugin":
            told = True
            plugin = describe(message["source"].get("plugin", ABSENT))
            yield (
                "retired-plugin-source",
                tr('{path}.source has the pre-V4 kind "plugin" (plugin: {plugin})', path=path, plugin=plugin),
            )
        if event.type != "developer/message" and message.get("role") == "developer":
            told = True
            yield (
                "developer-role-misplaced",
                tr('{path} has role "developer", which only developer/message may', path=path),
            )
    if event.type in HARD_SHAPES and not told:
        code, shape = HARD_SHAPES[event.type]
        if problem := first_problem(event.value.get("data", ABSENT), shape):
            yield code, problem
        else:
            yield from _FURTHER[event.type](event)
    for path, kind, may_change_tools in _block_types(event, slots):
        if kind == "tool-result":
            yield "retired-tool-result-block", tr("{path} holds a tool-result block, which V4 retired", path=path)
        elif kind in RESERVED_BLOCKS and not may_change_tools:
            yield (
                "tool-change-misplaced",
                tr("{path} holds a {kind} block, which only developer/message may", path=path, kind=kind),
            )


def _block_types(event: Event, slots: list[tuple[str, Object]]) -> Iterator[tuple[str, object, bool]]:
    data = event.data
    contents = [(f"{path}.content", slot.get("content"), event.type == "developer/message") for path, slot in slots]
    if event.type == "compaction/summary":
        contents += [(f"data.{key}", data.get(key), False) for key in ("summary", "rawOutput")]
    elif event.type == "tool/ptc-dispatch":
        contents.append(("data.content", data.get("content"), True))
    elif event.type == "team/message/queued":
        contents.append(("data.message.content", as_object(data.get("message")).get("content"), True))
    elif event.type in ("assistant/message", "assistant/attempt"):
        yield from (("data.stream", kind, False) for kind in _streamed_block_types(as_list(data.get("stream"))))
    for path, content, may_change_tools in contents:
        for block in as_list(content):
            yield path, as_object(block).get("type"), may_change_tools


def _streamed_block_types(stream: list[Any]) -> Iterator[object]:
    for record in stream:
        if type(record) is dict and record.get("type") == "chunk" and type(chunk := record.get("chunk")) is dict:
            kind = chunk.get("type")
            if kind == "block-start":
                yield chunk.get("blockType")
            elif kind == "block-end" and type(block := chunk.get("block")) is dict:
                yield block.get("type")


def _developer_message(event: Event) -> Iterator[CodeAndDetail]:
    content = event.data["message"]["content"]
    for kind, shape in TOOL_CHANGES.items():
        for block in blocks_of(content, kind):
            if problem := first_problem(block, shape, kind):
                yield "developer-tool-change", problem
    header_seq = COUNT if blocks_of(content, "tool-addition") else NOTHING
    if problem := first_problem(event.data.get("headerSeq", ABSENT), header_seq, "data.headerSeq"):
        yield "developer-tool-change", tr("{problem}: it goes with tool additions, and only with them", problem=problem)


def _system_message(event: Event) -> Iterator[CodeAndDetail]:
    for index, block in enumerate(event.data["message"]["content"]):
        path = f"data.message.content[{index}]"
        problem = first_problem(block.get("type", ABSENT), TEXT, f"{path}.type")
        if not problem and block["type"] in SYSTEM_BLOCKS:
            problem = first_problem(block, SYSTEM_BLOCKS[block["type"]], path)
        if problem:
            yield "system-message-shape", problem
            return


def _request_header(event: Event) -> Iterator[CodeAndDetail]:
    for tool in map(as_object, as_list(event.data["header"].get("tools"))):
        if tool.get("deferLoading", True) is not True:
            yield (
                "defer-loading",
                tr("deferLoading of the tool {name} may only be true", name=describe(tool.get("name"))),
            )
            return


def _tool_result(event: Event) -> Iterator[CodeAndDetail]:
    message = event.data["message"]
    if message["toolCallId"] != message["source"]["callId"]:
        one, other = describe(message["toolCallId"]), describe(message["source"]["callId"])
        yield "tool-result-shape", tr("toolCallId and source.callId differ: {one} and {other}", one=one, other=other)
    if "error" in event.data and message.get("isError") is not True:
        yield "tool-result-error-flag", tr("the result has data.error, but message.isError is not true")
    elif (
        as_object(event.data.get("error")).get("code") == "TOOL_NOT_STARTED"
        and message["id"].startswith("forked-tool-result-")
        and not _is_fork_closer(event, message)
    ):
        yield "fork-result", tr("the result is marked as a fork's closer, but is not in the exact form that DSH writes")


def _is_fork_closer(event: Event, message: Object) -> bool:
    origin = numbered_id(message["id"], f"forked-tool-result-{message['toolCallId']}-")
    operation, sources = event.value.get("surfaceOp"), event.value.get("sourceEventSeqs", ABSENT)
    blocks = blocks_of(message["content"], "text")
    if origin is None or as_string(event.data["error"].get("name")) != "ToolNotStartedError":
        return False
    if len(blocks) != 1 or len(message["content"]) != 1 or not isinstance(blocks[0].get("text"), str):
        return False
    if as_object(operation).get("op") == "replace":
        return origin < event.seq and deep_equal(sources, [origin])
    return operation == "append" and sources is ABSENT and same(origin, event.value.get("seq"))


_FURTHER = {
    "developer/message": _developer_message,
    "system/message": _system_message,
    "request/header": _request_header,
    "tool/result": _tool_result,
}
