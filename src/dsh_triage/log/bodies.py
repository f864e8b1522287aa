"""Gives the five events of a step their typed payload, whatever they hold. Observers can then trust it."""

from collections.abc import Callable
from typing import Any

from msgspec import ValidationError, convert

from dsh_triage.log.event import Event
from dsh_triage.log.messages import usage_of
from dsh_triage.schema.bodies import (
    USUAL_ROWS,
    Block,
    Call,
    CallBlock,
    ModelSource,
    OtherBlock,
    Place,
    ReasoningBlock,
    Reply,
    ReplyMessage,
    Result,
    ResultMessage,
    TextBlock,
    Tokens,
    ToolSource,
)
from dsh_triage.schema.values import Object, as_count, as_object, as_string


def give_body(event: Event) -> None:
    """For an event of one of the five types. A value that is missing or of the wrong type becomes an empty one."""
    try:
        event.body = convert(event.value, USUAL_ROWS[event.type]).data
        event.is_usual = not event.row.unusual
    except (ValidationError, UnicodeEncodeError):
        data = event.data
        event.body = _FILLERS[event.type](as_count(data.get("turn")), as_count(data.get("step")), data)


def _block(stored: Any) -> Block:
    kind, text = as_object(stored).get("type"), as_object(stored).get("text")
    if kind == "tool-call":
        return CallBlock(*(as_string(stored.get(key)) for key in ("id", "name", "arguments")))
    if kind in ("text", "reasoning") and type(text) is str:
        return TextBlock(text) if kind == "text" else ReasoningBlock(text)
    return OtherBlock(stored)


def blocks_in(message: Object) -> list[Block]:
    """Content that is no array counts as one malformed block."""
    content = message.get("content")
    return [_block(stored) for stored in content] if type(content) is list else [OtherBlock(None)]


def _call(turn: int | None, step: int | None, data: Object) -> Call:
    return Call(turn, step, *(as_string(data.get(key)) for key in ("callId", "name", "arguments")))


def _reply(turn: int | None, step: int | None, data: Object) -> Reply:
    message = as_object(data.get("message"))
    stated = as_object(message.get("source"))
    source = ModelSource("model", as_string(stated.get("provider")), as_string(stated.get("model")))
    source.replay_state = stated.get("replayState", source.replay_state)
    reply = Reply(turn, step, ReplyMessage(as_string(message.get("id")), "assistant", source, blocks_in(message)))
    if usage := usage_of(data):
        reply.usage = Tokens(usage.fresh, usage.output, usage.cache_read, usage.cache_write)
    return reply


def _result(turn: int | None, step: int | None, data: Object) -> Result:
    message = as_object(data.get("message"))
    own_id, call_id = as_string(message.get("id")), as_string(message.get("toolCallId"))
    source, is_error = ToolSource("tool", call_id), message.get("isError") is True
    return Result(turn, step, ResultMessage(own_id, "tool", source, call_id, blocks_in(message), is_error))


_FILLERS: dict[str, Callable[[int | None, int | None, Object], Place]] = {
    **dict.fromkeys(("step/start", "step/end"), lambda turn, step, _: Place(turn, step)),
    "tool/call": _call,
    "assistant/message": _reply,
    "tool/result": _result,
}
