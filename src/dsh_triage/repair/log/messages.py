"""The shape of a message, in every format: its id, role, source and content."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.messages import message_of
from dsh_triage.log.old.message_shapes import BLOCK_FIELDS
from dsh_triage.log.old.v3 import converted_source
from dsh_triage.repair.log import nouns, placeholders
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.spelling import MISSPELT_KEY, respell
from dsh_triage.repair.log.streams import finished_blocks
from dsh_triage.schema.event_types import MESSAGE_LISTS, MESSAGE_ROLES
from dsh_triage.schema.novelty import is_misspelling
from dsh_triage.schema.values import Object, as_list, as_object, as_string, deep_equal, dump_json, is_text

MESSAGE_ID = Repair("message-without-id", tr("A message that has no id is given one."), ("message-shape",))
RETIRED_SOURCE = Repair(
    "retired-source",
    tr("The plugin source of before V4 becomes the kind that DSH converts it to."),
    ("retired-plugin-source",),
)
STRING_CONTENT = Repair(
    "string-content",
    tr("Content that is a bare string becomes a text block."),
    ("old-content-shape", "developer-message", "tool-result-shape"),
)
STREAM_MISSING = Repair(
    "stream-missing", tr("A reply that has no stream is given an empty one."), ("assistant-stream-missing",)
)
MESSAGE_SHAPE = Repair(
    "message-shape",
    tr("A lost or mistyped part of a message is restored from its type or its copy."),
    (
        "old-system-message",
        "old-tool-result",
        "old-nested-result",
        "message-missing",
        "message-source",
        "retired-tool-result-block",
        "tool-result-error-flag",
        "plugin-cannot-read",
        "developer-role-misplaced",
    ),
)
LOST_CONTENT = Repair(
    "lost-content",
    tr("Content that is lost, or that the format cannot hold, gets a placeholder."),
    ("old-content-kind", "system-message-shape"),
)

_OTHER_CONTENT = frozenset({"tool/code-dispatch", "tool/ptc-dispatch"})
_TYPES = frozenset({*MESSAGE_ROLES, *MESSAGE_LISTS, *_OTHER_CONTENT, "assistant/attempt"})


def repair_messages(draft: Draft) -> None:
    repairer = _Messages(draft)
    for entry in draft.entries(_TYPES):
        if not entry.is_usual:
            repairer.repair(entry)


def latest_route(draft: Draft, entry: Entry) -> Object:
    """The provider and model of the request that this row belongs to."""
    asked = (each for each in draft.earlier(entry) if each.type in ("request/header", "assistant/message"))
    for data in (each.data() for each in asked):
        route = as_object(as_object(data.get("header")).get("config") or as_object(data.get("message")).get("source"))
        if is_text(route.get("provider")) and is_text(route.get("model")):
            return {"provider": route["provider"], "model": route["model"]}
    return {"provider": placeholders.UNKNOWN, "model": placeholders.UNKNOWN}


class _Messages:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._format = draft.format
        self._entry = draft.end
        self._repairs: list[Repair] = []

    def repair(self, entry: Entry) -> None:
        self._entry, self._repairs = entry, []
        value = entry.value()
        data, kind = value["data"], entry.type
        if type(data) is not dict:
            return
        if kind in MESSAGE_LISTS:
            for position, message in enumerate(as_list(data.get(MESSAGE_LISTS[kind]))):
                if type(message) is dict:
                    self._message(message, "user", position)
        elif kind in _OTHER_CONTENT:
            if self._format.is_converted:
                self._content(data, list)
        elif kind in MESSAGE_ROLES:
            self._surface_event(kind, data)
        if kind.startswith("assistant/") and not self._format.has_chunks and type(data.get("stream")) is not list:
            self._set(data, "stream", [], STREAM_MISSING)
        if kind == "assistant/message" and data.get("usage", {}) is None:
            del data["usage"]
            self._repairs.append(MESSAGE_SHAPE)
        for repair in dict.fromkeys(self._repairs):
            self._draft.edit(entry, value, repair)

    def _set(self, holder: Object, key: str, field: Any, repair: Repair = MESSAGE_SHAPE) -> None:
        if not deep_equal(holder.get(key), field):
            holder[key] = field
            self._repairs.append(repair)

    def _respell(self, holder: Object, *keys: str) -> None:
        if respell(holder, *keys):
            self._repairs.append(MISSPELT_KEY)

    def _surface_event(self, kind: str, data: Object) -> None:
        flat = data.keys().isdisjoint(("id", "role", "message")) and "content" in data
        if self._format.has_early_forms and flat and not data.keys().isdisjoint(("source", "provenance", "callId")):
            self._content(data, list)  # An early form, which DSH completes itself.
            return
        if kind != "user/message" and type(data.get("message")) is not dict:
            self._set(data, "message", {"content": data.get("message")})
        if kind == "tool/result":
            self._result(data, data["message"])
        else:
            self._message(message_of(kind, data), MESSAGE_ROLES[kind], 0)

    def _identify(self, message: Object, position: int) -> None:
        if not is_text(message.get("id")):
            own_id = self._copy_of(message).get("id") or placeholders.message_id(self._entry.seq, position)
            self._set(message, "id", own_id, MESSAGE_ID)

    def _message(self, message: Object, role: str, position: int) -> None:
        self._identify(message, position)
        self._set(message, "role", role)
        self._source(message, role)
        if message.get("content") == [] and self._entry.type == "user/message" and not self._entry.replaces:
            self._set(message, "content", as_list(self._copy_of(message).get("content")))
        if role == "assistant":
            self._content(message, lambda: finished_blocks(self._draft, self._entry))
        else:
            self._content(message, lambda: as_list(self._copy_of(message).get("content")))

    def _source(self, message: Object, role: str) -> None:
        source = as_object(message.get("source"))
        kind = source.get("kind")
        if role == "assistant":
            route = {key: source[key] for key in ("provider", "model") if is_text(source.get(key))}
            route = route if len(route) == 2 else latest_route(self._draft, self._entry) | route
            self._set(message, "source", {**source, "kind": "model", **route})
        elif kind == "plugin" and is_text(source.get("plugin")):
            if not self._format.has_plugin_source:
                forced = placeholders.system_source(self._format) if role == "system" else {}
                self._set(message, "source", converted_source(source, role) | forced, RETIRED_SOURCE)
        elif role == "system":
            self._set(message, "source", source | placeholders.system_source(self._format))
        elif kind == "plugin" or not is_text(kind):
            copied = as_object(self._copy_of(message).get("source"))
            named = placeholders.plugin_source(self._format, as_string(source.get("plugin")) or placeholders.UNKNOWN)
            self._set(message, "source", copied if copied.get("kind") not in (None, "plugin") else source | named)

    def _result(self, data: Object, message: Object) -> None:
        """The call's id is left to `calls`."""
        self._identify(message, 0)
        self._respell(message, "content")
        blocks = as_list(message.get("content"))
        only = as_object(blocks[0]) if len(blocks) == 1 else {}
        wrapper = only if only.get("type") == "tool-result" or "toolCallId" in only else None
        if self._format.has_tool_role:
            holder = message
            for key, field in (wrapper or {}).items():
                if key != "type":
                    self._set(message, key, field)
        else:
            holder = wrapper or {
                key: message.pop(key) for key in ("toolCallId", "content", "isError") if key in message
            }
            self._set(holder, "type", "tool-result")
            if wrapper is None:
                self._set(message, "content", [holder])
        self._set(message, "role", "tool" if self._format.has_tool_role else "user")
        self._set(message, "source", {**as_object(message.get("source")), "kind": "tool"})
        self._content(holder, list)
        if "error" in data or type(holder.get("isError", False)) is not bool:
            self._set(holder, "isError", "error" in data or holder["isError"] in (1, "true"))

    def _content(self, holder: Object, copy: Callable[[], list[Any]]) -> None:
        self._respell(holder, "content")
        content = holder.get("content")
        if type(content) is list and all(map(self._is_sound, content)):
            return
        blocks = content if type(content) is list else [content]
        for block in blocks:
            if type(block) is dict and not self._is_sound(block):
                self._respell(block, "text", "arguments")
        copied = copy()
        if copied and all(map(self._is_sound, copied)) and not isinstance(content, list | str):
            self._set(holder, "content", copied)
            return
        twins = copied if len(copied) == len(blocks) else [None] * len(blocks)
        holder["content"] = [new for block, twin in zip(blocks, twins, strict=True) for new in self._block(block, twin)]

    def _is_sound(self, block: Any) -> bool:
        kind = block.get("type") if type(block) is dict else None
        if kind in ("text", "reasoning"):
            return type(block.get("text")) is str
        if kind == "tool-call":
            return type(block.get("arguments")) is str
        if not is_text(kind) or kind == "tool-result":
            return False
        if kind in BLOCK_FIELDS:
            return "attachment" in block or "text" not in block
        is_misspelt = any(is_misspelling(kind, each) for each in ("text", "reasoning", "tool-call"))
        return not self._format.is_closed and not is_misspelt

    def _block(self, block: Any, twin: Any) -> list[Any]:
        if self._is_sound(block):
            return [block]
        self._repairs.append(STRING_CONTENT if type(block) is str else MESSAGE_SHAPE)
        fields = as_object(block)
        if type(block) is str:
            return [{"type": "text", "text": block}]
        if self._is_sound(twin):
            return [twin]
        if type(fields.get("text")) is str:
            is_reasoning = is_misspelling(as_string(fields.get("type")), "reasoning")
            return [{"type": "reasoning" if is_reasoning else "text", "text": fields["text"]}]
        if type(fields.get("arguments")) in (str, dict):
            arguments = as_string(fields["arguments"]) or dump_json(fields["arguments"])
            return [{**fields, "type": "tool-call", "arguments": arguments}]
        if "content" in fields:
            return [new for inner in _unwrapped(fields) for new in self._block(inner, None)]
        self._repairs[-1] = LOST_CONTENT
        self._draft.missing[nouns.BLOCK] += 1
        if fields.get("type") == "tool-call":
            return [{**fields, "arguments": "{}"}]
        return [placeholders.text("this content is lost, or is only in the backup.")]

    @cached_property
    def _queued_and_said(self) -> list[tuple[Entry, Object]]:
        """A prompt is stored twice: when it is queued, and when it is delivered."""
        found = []
        for entry in self._draft.entries({"agent/inbox/spliced", "user/message"}):
            data = entry.data()
            messages = [data] if entry.type == "user/message" else map(as_object, as_list(data.get("inserted")))
            found += [(entry, message) for message in messages if is_text(message.get("id"))]
        return found

    @cached_property
    def _copies(self) -> dict[tuple[str, str], list[Object]]:
        """By type and id; and those that lack a copy of the other type, by type and content."""
        ids = {(entry.type, message["id"]) for entry, message in self._queued_and_said}
        copies: dict[tuple[str, str], list[Object]] = {}
        for entry, message in self._queued_and_said:
            copies.setdefault((entry.type, message["id"]), []).append(message)
            if (_other_type(entry.type), message["id"]) not in ids:
                copies.setdefault((entry.type, dump_json(message.get("content"))), []).append(message)
        return copies

    def _copy_of(self, message: Object) -> Object:
        if self._entry.type not in ("agent/inbox/spliced", "user/message"):
            return {}
        own_id = as_string(message.get("id"))
        copies = self._copies.get((_other_type(self._entry.type), own_id or dump_json(message.get("content"))))
        return {} if not copies else copies[0] if own_id else copies.pop(0)


def _unwrapped(wrapper: Object) -> Iterator[Any]:
    """The blocks within it, however deep."""
    pending: list[Any] = [wrapper]
    while pending:
        part = pending.pop()
        if type(part) is list:
            pending += reversed(part)
        elif type(part) is dict and "content" in part and "text" not in part:
            pending.append(part["content"])
        else:
            yield part


def _other_type(kind: str) -> str:
    return "agent/inbox/spliced" if kind == "user/message" else "user/message"
