"""What fills the model's context at the end of a log."""

from collections.abc import Mapping
from enum import Enum
from heapq import nlargest
from typing import NamedTuple

from dsh_triage.api_keys import masked_start
from dsh_triage.conversation.calls import Calls, answered_id_of, call_id_of
from dsh_triage.conversation.parts import calls_in
from dsh_triage.conversation.surface import Nodes
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import is_prompt, is_relayed, message_of, result_of, source_kind, text_of, usage_of
from dsh_triage.render.phrases import joined
from dsh_triage.render.summary import call_subject
from dsh_triage.rules.shapes import replaced_range
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string, dump_json

_LARGEST = 50
_CHARACTERS = 120
_USUAL_BYTES_A_TOKEN = 3


class PartSort(Enum):
    SYSTEM = "system"
    TOOLS = "tools"
    PROMPT = "prompt"
    REPLY = "reply"
    RESULT = "result"
    SUMMARY = "summary"
    NOTE = "note"
    REST = "rest"


class ContextPart(NamedTuple):
    """A message, the tool definitions, or all the smaller messages. `words` is not yet safe to show."""

    sort: PartSort
    size: int
    """The bytes of its text."""
    line: int | None = None
    turn: int | None = None
    words: str = ""
    items: int = 1


class ContextUse(NamedTuple):
    parts: tuple[ContextPart, ...]
    """The system prompt, the tool definitions, the largest messages, and the rest."""
    tokens_a_byte: float
    """DSH records the tokens only of a whole request, so those of a part are estimated from the last one."""
    window: int | None

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def tokens_in(self, size: int) -> int:
        return round(size * self.tokens_a_byte)


def _size_of(*texts: str) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts)


def _sort_of(kind: str, message: Object) -> PartSort:
    if kind != "user/message":
        return {"system/message": PartSort.SYSTEM, "assistant/message": PartSort.REPLY}.get(kind, PartSort.NOTE)
    if source_kind(message) == "compact-checkpoint":
        return PartSort.SUMMARY
    return PartSort.PROMPT if is_prompt(message) or is_relayed(message) else PartSort.NOTE


def _call_words(call: Object) -> str:
    return masked_start(joined(call.get("name"), call_subject(call), by=" "), _CHARACTERS)


class ContextFinder:
    """An observer for the single pass."""

    def __init__(self) -> None:
        self._surface = Nodes()
        self._parts: dict[int, ContextPart] = {}
        """By the marks of the surface."""
        self._count = self._size = 0
        self._tools = ContextPart(PartSort.TOOLS, 0)
        self._calls: Calls[str] = Calls()
        self._tokens_a_byte = 1 / _USUAL_BYTES_A_TOKEN
        self._window: int | None = None
        self._turn: int | None = None

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys(SURFACE_TYPES, self._place),
            "request/header": self._note_tools,
            "request/context": self._note_window,
            "turn/start": self._note_turn,
            "step/start": lambda _: self._calls.give_up(),
            "tool/call": lambda event: self._calls.start(call_id_of(event.data), _call_words(event.data)),
        }

    def _note_tools(self, event: Event) -> None:
        tools = as_list(as_object(event.data.get("header")).get("tools"))
        self._tools = ContextPart(PartSort.TOOLS, _size_of(*map(dump_json, tools)), event.line, items=len(tools))

    def _note_turn(self, event: Event) -> None:
        self._turn = as_count(event.data.get("turn"))

    def _note_window(self, event: Event) -> None:
        self._window = as_count(event.data.get("contextWindow")) or self._window

    def _part_of(self, event: Event) -> ContextPart:
        turn = as_count(event.data.get("turn")) or self._turn
        if event.type == "tool/result":
            text, call = text_of(result_of(event.data).content), self._calls.answer(answered_id_of(event.data))
            return ContextPart(
                PartSort.RESULT, _size_of(text), event.line, turn, call or masked_start(text, _CHARACTERS)
            )
        message = message_of(event.type, event.data)
        text, thought = (text_of(message.get("content"), kind) for kind in ("text", "reasoning"))
        calls = calls_in(message)
        size = _size_of(text, thought, *(as_string(call.get("arguments")) for call in calls))
        words = _call_words(calls[0]) if calls and not text else masked_start(text or thought, _CHARACTERS)
        return ContextPart(_sort_of(event.type, message), size, event.line, turn, words)

    def _place(self, event: Event) -> None:
        sent = self._size + self._tools.size
        if event.type == "assistant/message" and sent and (usage := usage_of(event.data)) and usage.prompt:
            self._tokens_a_byte = usage.prompt / sent
        if event.value.get("surfaceOp") == "append":
            self._surface.append(event.seq, self._count)
        elif (ends := replaced_range(event)) and (span := self._surface.span(*ends)):
            self._size -= sum(self._parts.pop(mark).size for mark in self._surface.marks[span.start : span.stop])
            self._surface.replace(span, event.seq, self._count)
        else:
            return
        self._parts[self._count] = part = self._part_of(event)
        self._count, self._size = self._count + 1, self._size + part.size

    def context(self) -> ContextUse:
        seen = [part for mark in self._surface.marks if (part := self._parts[mark]).size]
        system, messages = (
            [part for part in seen if (part.sort is PartSort.SYSTEM) == wanted] for wanted in (True, False)
        )
        largest = nlargest(_LARGEST, messages, key=lambda part: part.size)
        rest = sum(part.size for part in messages) - sum(part.size for part in largest)
        parts = (*system, self._tools, *largest, ContextPart(PartSort.REST, rest, items=len(messages) - len(largest)))
        return ContextUse(tuple(part for part in parts if part.size), self._tokens_a_byte, self._window)
