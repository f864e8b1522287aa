"""What was said in a log, counted without the help of any repair, so that "no loss" is measured and not assumed."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from dsh_triage.log.messages import message_of, source_kind
from dsh_triage.repair.mending.placeholders import INTERRUPTED_ID
from dsh_triage.schema.event_types import KNOWN_TYPES, SURFACE_TYPES
from dsh_triage.schema.values import LONE_SURROGATE, Object, as_list, as_object, as_string, dump_json

PROMPT, REPLY, CALL, RESULT = "prompt", "reply", "tool call", "tool result"
QUEUED, CONTEXT = "queued message", "context message"

_CALLS = frozenset({"tool/call", "tool/ptc-dispatch-start", "tool/code-dispatch-start"})
_RESULTS = frozenset({"tool/result", "tool/ptc-dispatch", "tool/code-dispatch"})
SPOKEN_TYPES = SURFACE_TYPES | _CALLS | _RESULTS | {"agent/inbox/spliced", "steering/message"}


class Conversation:
    """Fingerprints of every message. A row that was written twice counts once."""

    def __init__(self) -> None:
        self._messages: dict[int, tuple[str, tuple[int, ...]]] = {}
        self._parts: Counter[int] = Counter()

    def add(self, value: Object) -> None:
        kind = as_string(value.get("type"))
        if kind in KNOWN_TYPES and kind not in SPOKEN_TYPES:
            return
        for noun, identity, texts in _said(kind, value):
            parts = tuple(hash((noun == QUEUED, _mended(text))) for text in texts)
            self._messages[hash((identity, parts))] = (noun, parts)
            self._parts.update(parts)

    def has(self, *nouns: str) -> bool:
        return any(noun in nouns for noun, _ in self._messages.values())

    def lost_in(self, other: "Conversation") -> Counter[str]:
        """How many of these messages the other lacks, in whole or in part."""
        available = other._parts.copy()
        lost: Counter[str] = Counter()
        for noun, parts in self._messages.values():
            available.subtract(parts)
            if any(available[part] < 0 for part in parts):
                lost[noun] += 1
        return lost


def _mended(text: str) -> str:
    return text if text.isascii() else LONE_SURROGATE.sub("\ufffd", text)


def _said(kind: str, value: Object) -> Iterator[tuple[str, object, list[str]]]:
    """A row whose type is lost or unknown is judged by its fields."""
    data, time = as_object(value.get("data")), repr(value.get("time"))
    if kind == "agent/inbox/spliced" or not kind:
        for queued in map(as_object, as_list(data.get("inserted"))):
            yield QUEUED, (QUEUED, repr(queued.get("id"))), list(_texts(queued.get("content")))
    if kind in _CALLS:
        yield CALL, (time, repr(data.get("callId", data.get("subCallId")))), list(_arguments(data))
    elif kind in SPOKEN_TYPES or "surfaceOp" in value:
        message = message_of(kind, data) or as_object(data.get("message")) or data
        own_id, origin = as_string(message.get("id")), source_kind(message)
        if kind in _RESULTS or origin == "tool":
            if own_id.startswith(INTERRUPTED_ID):  # A closer is nothing that a tool said.
                return
            noun = RESULT
        else:
            noun = REPLY if kind == "assistant/message" or origin == "model" else CONTEXT
            noun = PROMPT if origin == "user" else noun
        if "content" in message:
            yield noun, (time, own_id, repr(data.get("subCallId"))), list(_texts(message["content"]))


def _texts(content: Any) -> Iterator[str]:
    pending = [content]
    while pending:
        part = pending.pop()
        if type(part) is str:
            yield part
        elif type(part) is list:
            pending += part
        elif type(part) is dict:
            if type(part.get("text")) is str:
                yield part["text"]
            elif "arguments" in part:
                yield from _arguments(part)
            elif "content" in part:
                pending.append(part["content"])
            elif part and part.get("type") not in ("text", "reasoning", "tool-call", "tool-result"):
                yield as_string(as_object(part.get("attachment")).get("attachmentId")) or dump_json(part)


def _arguments(call: Object) -> Iterator[str]:
    arguments = call.get("arguments")
    if isinstance(arguments, str | dict) and arguments:
        yield arguments if isinstance(arguments, str) else dump_json(arguments)
