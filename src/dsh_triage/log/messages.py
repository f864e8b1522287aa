"""The parts of messages and payloads that many readers want. Nothing here fails on a malformed value."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from dsh_triage.log.event import Event
from dsh_triage.schema.values import MAX_SAFE, Object, as_count, as_list, as_object, as_string

if TYPE_CHECKING:
    from dsh_triage.schema.bodies import Tokens

_USAGE_KEYS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
_new = tuple.__new__  # Thrice as fast as a NamedTuple's own constructor.
_CANONICAL_COUNT = re.compile(r"0|[1-9][0-9]{0,15}")


def message_of(kind: str, data: Object) -> Object:
    """The message in a surface event's payload."""
    return data if kind == "user/message" else as_object(data.get("message"))


def source_kind(message: Object) -> str:
    return as_string(as_object(message.get("source")).get("kind"))


def blocks_of(content: object, kind: str) -> list[Object]:
    return [block for block in as_list(content) if type(block) is dict and block.get("type") == kind]


def text_of(content: Any, kind: str = "text") -> str:
    """The text, or the reasoning, of a content array. A bare string, as some plugins write, is its own text."""
    if type(content) is str:
        return content if kind == "text" else ""
    return "\n".join([as_string(block.get("text")) for block in blocks_of(content, kind)])


def is_prompt(message: Object) -> bool:
    """Whether a person, or a parent agent, said something. An empty submit says nothing."""
    content = message.get("content")
    has_attachment = any(as_object(block).get("type") != "text" for block in as_list(content))
    return source_kind(message) == "user" and (has_attachment or bool(text_of(content).strip()))


def is_relayed(message: Object) -> bool:
    """Whether another agent said it. From DSH 0.2.3 on, that is how a sub-agent gets its task."""
    return source_kind(message) == "agent-message"


class StoredResult(NamedTuple):
    call_id: str
    content: Any
    is_error: bool


def result_of(data: Object) -> StoredResult:
    """The parts of a `tool/result` payload in any format, or of a dispatch's result."""
    message = as_object(data.get("message"))
    holder = message or data
    if message.get("role") != "tool" and (wrappers := blocks_of(message.get("content"), "tool-result")):
        holder = wrappers[0]
    call_id = holder.get("toolCallId") or data.get("subCallId") or data.get("callId")
    return StoredResult(as_string(call_id), holder.get("content"), holder.get("isError") is True)


class Usage(NamedTuple):
    """Tokens of one request. `fresh` leaves out cached input."""

    fresh: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.fresh + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.prompt + self.output


def stated_usage(data: Object) -> Object | None:
    """The payload's own usage, else the last one in its stream."""
    usage = data.get("usage")
    if type(usage) is not dict:
        for record in reversed(as_list(data.get("stream"))):
            chunk = record.get("chunk") if type(record) is dict else None
            if type(chunk) is dict and chunk.get("type") == "usage":
                usage = chunk.get("usage")
                break
    return usage if type(usage) is dict else None


def _counted_once(fresh: int, cache_read: int, cache_write: int, output: int) -> Usage:
    """Some relays report the new input a second time, as written to the cache."""
    return _new(Usage, (fresh, cache_read, 0 if cache_write == fresh else cache_write, output))


def usage_of(data: Object) -> Usage | None:
    usage = stated_usage(data)
    return None if usage is None else _counted_once(*(as_count(usage.get(key)) or 0 for key in _USAGE_KEYS))


def usage_of_reply(event: Event) -> Usage | None:
    """`usage_of` its data, for an observer of `assistant/message`."""
    stated: Tokens = event.body.usage
    if not stated:
        return None
    read, written = stated.cache_read_tokens or 0, stated.cache_write_tokens or 0
    return _counted_once(stated.input_tokens, read, written, stated.output_tokens)


def streamed_text(stream: object, kind: str = "text") -> str:
    """The text, or the reasoning, that a stream's deltas add up to."""
    parts: list[Any] = []
    for record in map(as_object, as_list(stream)):
        chunk = as_object(record.get("chunk"))
        if record.get("type") == f"{kind}-chunks":
            parts += as_list(record.get("texts"))
        elif chunk.get("type") == f"{kind}-delta":
            parts.append(chunk.get("text"))
    return "".join(map(as_string, parts))


def empty_header_keys(header: dict[str, object]) -> list[str]:
    return [key for key, empty in (("tools", []), ("adapterDefaults", {})) if header.get(key) == empty]


def numbered_id(message_id: str, prefix: str) -> int | None:
    """N, if the id is the prefix and then the count N."""
    number = message_id.removeprefix(prefix)
    if message_id.startswith(prefix) and _CANONICAL_COUNT.fullmatch(number) and int(number) <= MAX_SAFE:
        return int(number)
    return None
