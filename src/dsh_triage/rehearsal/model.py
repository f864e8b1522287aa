"""The scripted model of a rehearsal, on loopback. It says one word, unless a tool is one that providers refuse."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, Self

from dsh_triage.schema.values import Object, as_list, as_object, as_string

APIS = ("openai-completions", "openai-responses", "anthropic-messages")
_NAME_TWICE, _BAD_SCHEMA = "Tool names must be unique: function", "Invalid schema for function"
_WORD = "Ready."
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,128}")
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_FORMS: dict[str, type] = {"properties": dict, "required": list, "enum": list, "anyOf": list, "oneOf": list}


@dataclass(frozen=True, slots=True)
class KnownTools:
    """The schemas, by the tool's name, that the session's real provider has taken and has refused."""

    taken: Object = field(default_factory=dict)
    refused: Object = field(default_factory=dict)

    def objection(self, tools: list[Any]) -> str:
        names = set()
        for tool in (as_object(each.get("function", each)) for each in map(as_object, tools)):
            name, schema = as_string(tool.get("name")), tool.get("parameters", tool.get("input_schema"))
            if name in names:
                return f"{_NAME_TWICE} '{name}'"
            names.add(name)
            if schema is None or self.taken.get(name) == schema:
                continue
            is_sound = _TOOL_NAME.fullmatch(name) and as_object(schema).get("type") == "object" and _is_schema(schema)
            if not is_sound or self.refused.get(name) == schema:
                return f"{_BAD_SCHEMA} '{name}'"
        return ""


def is_objection(error: str) -> bool:
    return _NAME_TWICE in error or _BAD_SCHEMA in error


def _is_schema(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return isinstance(schema, bool)
    types, items = schema.get("type", []), schema.get("items", True)
    inner = [*as_object(schema.get("properties")).values(), *(items if isinstance(items, list) else [items])]
    return (
        all(each in _TYPES for each in (types if isinstance(types, list) else [types]))
        and all(isinstance(schema[key], form) for key, form in _FORMS.items() if key in schema)
        and all(map(_is_schema, [*inner, *as_list(schema.get("anyOf")), *as_list(schema.get("oneOf"))]))
    )


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, tools: KnownTools) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tools = tools
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """DSH is killed in the middle of its requests."""


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = _REPLIES.get(self.path.partition("?")[0].rpartition("/")[2])
        if reply is None:
            self._refuse(404, "Not found")
        elif objection := self.server.tools.objection(as_list(as_object(json.loads(body)).get("tools"))):
            self._refuse(400, objection)
        else:
            self._answer(200, "text/event-stream", "".join(reply()))

    def _refuse(self, status: int, message: str) -> None:
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        self._answer(status, "application/json", json.dumps(error))

    def _answer(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        pass


def _event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _messages() -> Iterator[str]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "rehearsal", "type": "message", "role": "assistant", "model": "rehearsal", "content": []}
    yield _event("message_start", message={**message, "usage": usage})
    yield _event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    yield _event("content_block_delta", index=0, delta={"type": "text_delta", "text": _WORD})
    yield _event("content_block_stop", index=0)
    yield _event("message_delta", delta={"stop_reason": "end_turn"}, usage=usage)
    yield _event("message_stop")


def _completions() -> Iterator[str]:
    choice = {"index": 0, "delta": {"role": "assistant", "content": _WORD}, "finish_reason": "stop"}
    yield f"data: {json.dumps({'id': 'rehearsal', 'choices': [choice]})}\n\ndata: [DONE]\n\n"


def _responses() -> Iterator[str]:
    item: Object = {"type": "message", "id": "rehearsal", "role": "assistant", "content": []}
    done = {**item, "status": "completed", "content": [{"type": "output_text", "text": _WORD, "annotations": []}]}
    yield _event("response.output_item.added", output_index=0, item=item)
    yield _event("response.output_item.done", output_index=0, item=done)
    yield _event("response.completed", response={"id": "rehearsal", "status": "completed", "output": [done]})


_REPLIES = {"messages": _messages, "completions": _completions, "responses": _responses}
