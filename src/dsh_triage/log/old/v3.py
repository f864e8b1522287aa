"""Format v3 to V4: tool results get a role of their own, and what plugins wrote gets their name in front."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.old import causes
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.log.old.message_shapes import BLOCK_FIELDS
from dsh_triage.log.old.payloads import payload_faults
from dsh_triage.log.old.usual_rows import ResultRow
from dsh_triage.log.old.v0 import without
from dsh_triage.schema.bodies import Place, UsualRow
from dsh_triage.schema.shapes import ANY, BOOLEAN, STRING, TEXT, ListOf, ObjectOf, OneOf, Relation, Shape, Tagged
from dsh_triage.schema.values import Object, as_list, as_object, as_string, describe

SYSTEM_PROMPT_PLUGIN = "@deepseek-ai/dsh-system-prompt"
MESSAGE_KEYS = {
    "user/message": "",
    "system/message": "message",
    "assistant/message": "message",
    "tool/result": "message",
    "agent/inbox/spliced": "inserted",
    "session/title-llm-request": "messages",
}
"""The key of `data` that holds the event's message or messages; empty where `data` is the message."""

_FIRST_PARTY = """agent-instructions session-reference team-message goal skill-invocation skill-catalog coordinator
subagent-report subagent-settled webhook agent-message model-selection plan-mode time-context tmux-context
user-approval repeat-tool-reminder tool-cordis cordis-host-runner tool-goal tool-jobs hooks-codex hooks-claude-code
schedule dsh-session-title-llm"""
_SOURCE_KINDS = {name: name for name in _FIRST_PARTY.split()} | {
    "compact": "compact-checkpoint",
    "tools-code-mode": "ptc-mode",
    "tools-ptc": "ptc-mode",
    "dsh-compaction-basic": "compact-basic",
    SYSTEM_PROMPT_PLUGIN: "runtime-context",
}


def converted_source(source: Object, role: Any) -> Object:
    """A source of kind `plugin` as V4 has it, where each plugin is a kind of its own."""
    plugin = as_string(source.get("plugin"))
    is_prompt = plugin == SYSTEM_PROMPT_PLUGIN and role == "system"
    kind = "system-prompt" if is_prompt else _SOURCE_KINDS.get(plugin) or f"plugin:{plugin}"
    return {**without(source, "plugin"), "kind": kind}


def _with(fields: dict[str, Shape], *relations: Relation) -> ObjectOf:
    return ObjectOf(fields, *relations, others=True)


_WRAPPER = _with({"type": OneOf("tool-result"), "toolCallId": TEXT, "content": ListOf(ANY), "isError?": BOOLEAN})
_WRAPPED_RESULT = _with(
    {
        "id": TEXT,
        "source": _with({"kind": OneOf("tool"), "callId": TEXT}),
        "content": ListOf(_WRAPPER, least=1, most=1),
    },
    Relation(
        lambda where: tr("{where} names another call than the message's source does", where=where),
        lambda it: it["content"][0]["toolCallId"] == it["source"]["callId"],
        ("content", 0, "toolCallId"),
    ),
)
_BLOCK = _with({"type": STRING})
_CONTENT = ListOf(_BLOCK)
_BLOCK_CHUNK = Tagged(
    "type", {"block-start": _with({"blockType": STRING}), "block-end": _with({"block": _BLOCK})}, otherwise=ANY
)
_STANDARD_BLOCKS = frozenset(BLOCK_FIELDS)
_type_of = itemgetter("type")
_CONTENT_KEYS = {"compaction/summary": ("summary", "rawOutput"), "tool/ptc-dispatch": ("content",)}


class Payloads:
    """Rewrites drafts of the `types` that differ in V4."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        self._open_blocks = conversion.version == 3  # Before v3, every block is known to be of a standard kind.
        self._started_calls: set[str] = set()
        self.rewrites: dict[str, Callable[[EventDraft, Object], None]] = dict.fromkeys(MESSAGE_KEYS, self._messages)
        self.rewrites["tool/call"] = self._note_call
        if self._open_blocks:
            self.rewrites |= dict.fromkeys(_CONTENT_KEYS, self._loose_content)
            self.rewrites |= {
                "assistant/message": self._reply,
                "team/message/queued": self._team_message,
                "assistant/attempt": self._stream,
                "request/header": self._tools,
            }

    def set_aside(self, draft: EventDraft) -> None:
        """Deal with an event of a type that v3 does not know."""
        if self._conversion.version == 3 and draft.envelope.get("ignorable") is True:
            draft.type = f"plugin:{draft.type}"
            return
        detail = tr(
            "format v3 has no event type {type}, and the event is not marked ignorable", type=describe(draft.type)
        )
        self._conversion.refuse(draft, "unknown-event-type", detail, cause=causes.PLUGIN_EVENT)

    def body_of(self, typed: UsualRow) -> Place:
        """That of a usual row, in which only a result differs."""
        if isinstance(typed, ResultRow):
            self._started_calls.discard(typed.data.message.source.call_id)
            return typed.unwrapped()
        if typed.kind == "tool/call":
            self._started_calls.add(typed.data.call_id)
        body: Place = typed.data
        return body

    def _note_call(self, draft: EventDraft, data: Object) -> None:
        self._started_calls.add(as_string(data.get("callId")))

    def _reply(self, draft: EventDraft, data: Object) -> None:
        self._messages(draft, data)
        self._stream(draft, draft.data)

    def _messages(self, draft: EventDraft, data: Object) -> None:
        key = MESSAGE_KEYS[draft.type]
        if not key:
            draft.data = self._message(draft, data, "data")
        elif key == "message":
            if type(data.get(key)) is dict:
                draft.data = {**data, key: self._message(draft, data[key], "data.message")}
        elif held := as_list(data.get(key)):
            draft.data = {**data, key: [self._message(draft, one, f"data.{key}[{n}]") for n, one in enumerate(held)]}

    def _message(self, draft: EventDraft, message: Any, where: str) -> Any:
        if type(message) is not dict:
            return message
        source = message.get("source")
        if type(source) is dict and source.get("kind") == "plugin":
            if type(source.get("plugin")) is not str:
                detail = tr("{where}.source is of kind plugin, but does not name the plugin in a string", where=where)
                self._conversion.refuse(draft, "message-source", detail)
            message = {**message, "source": converted_source(source, message.get("role"))}
        if draft.type == "tool/result" and (message.get("role") == "user" or not self._open_blocks):
            message = self._unwrapped(draft, message)
            where += ".content[0]"
        return self._with_content(draft, message, "content", where) if self._open_blocks else message

    def _unwrapped(self, draft: EventDraft, message: Object) -> Object:
        if self._open_blocks and (faults := payload_faults(_WRAPPED_RESULT, message)):
            self._conversion.misshapen(draft, "old-tool-result", faults, root="data.message")
        blocks = message.get("content")
        wrapper = as_object(blocks[0]) if type(blocks) is list and blocks else {}
        source, content = message.get("source"), wrapper.get("content")
        call_id = as_object(source).get("callId")
        if draft.faulty:
            if as_string(call_id) not in self._started_calls:
                call_id = wrapper.get("toolCallId", call_id)
            source = {"kind": "tool", "callId": call_id}
            content = [{"type": "text", "text": content}] if type(content) is str else as_list(content)
        self._started_calls.discard(as_string(call_id))
        for block in as_list(content):
            if type(block) is dict and block.get("type") == "tool-result":
                detail = tr("the tool result has another tool result inside it, which V4 has no form for")
                self._conversion.refuse(draft, "old-nested-result", detail)
                break
        result = _tool_message(message, wrapper, source, call_id, content)
        if self._open_blocks and (len(message) > 4 or len(wrapper) > 3 + ("isError" in wrapper)):
            for key in without(message, "id", "role", "source", "content"):
                result[f"plugin:message:{key}"] = message[key]
            for key in without(wrapper, "type", "toolCallId", "content", "isError"):
                result[f"plugin:result:{key}"] = wrapper[key]
        return result

    def _with_content(self, draft: EventDraft, holder: Object, key: str, where: str) -> Object:
        content = holder.get(key)
        try:
            if type(content) is list and _STANDARD_BLOCKS.issuperset(map(_type_of, content)):
                return holder
        except (KeyError, TypeError):
            pass
        if faults := _with({key: _CONTENT}).faults(holder):
            self._conversion.misshapen(draft, "old-content-shape", faults, root=where)
            return holder
        return {**holder, key: [_named(block, "type") for block in holder[key]]}

    def _loose_content(self, draft: EventDraft, data: Object) -> None:
        for key in _CONTENT_KEYS[draft.type]:
            if key != "rawOutput" or key in data:
                draft.data = self._with_content(draft, draft.data, key, "data")

    def _team_message(self, draft: EventDraft, data: Object) -> None:
        if type(data.get("message")) is dict:
            draft.data = {**data, "message": self._with_content(draft, data["message"], "content", "data.message")}

    def _stream(self, draft: EventDraft, data: Object) -> None:
        changed = {}
        for position, record in enumerate(as_list(data.get("stream"))):
            chunk = record.get("chunk") if type(record) is dict and record.get("type") == "chunk" else None
            if type(chunk) is not dict or (kind := chunk.get("type")) not in ("block-start", "block-end"):
                continue
            block_type = chunk.get("blockType") if kind == "block-start" else as_object(chunk.get("block")).get("type")
            if type(block_type) is str and block_type in BLOCK_FIELDS:
                continue
            if faults := _BLOCK_CHUNK.faults(chunk):
                self._conversion.misshapen(draft, "old-content-shape", faults, root=f"data.stream[{position}].chunk")
            elif kind == "block-start":
                changed[position] = {**record, "chunk": _named(chunk, "blockType")}
            else:
                changed[position] = {**record, "chunk": {**chunk, "block": _named(chunk["block"], "type")}}
        if changed:
            draft.data = {**data, "stream": [changed.get(n, record) for n, record in enumerate(data["stream"])]}

    def _tools(self, draft: EventDraft, data: Object) -> None:
        for tool in as_list(as_object(data.get("header")).get("tools")):
            if "deferLoading" in as_object(tool):
                detail = tr(
                    "the tool {name} has deferLoading, which exists only from V4 on", name=describe(tool.get("name"))
                )
                self._conversion.refuse(draft, "old-defer-loading", detail)


def _tool_message(message: Object, wrapper: Object, source: Any, call_id: Any, content: Any) -> Object:
    result = {"role": "tool", "source": source, "toolCallId": call_id, "content": content, "id": message.get("id")}
    if "isError" in wrapper:
        result["isError"] = wrapper["isError"]
    return result


def _named(holder: Object, key: str) -> Object:
    return holder if holder[key] in BLOCK_FIELDS else {**holder, key: f"plugin:{holder[key]}"}
