"""What DSH's storage lets through, but its standard plugins throw on as they replay the events.

They all run whenever a session is built, so such a log can be neither viewed nor resumed.
"""

from collections.abc import Mapping
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler, unless_usual
from dsh_triage.log.findings import link_to
from dsh_triage.rules.context import Context
from dsh_triage.rules.ownership import Ownership
from dsh_triage.rules.payloads import ROUTE, first_problem
from dsh_triage.rules.shapes import replaced_range
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.values import ABSENT, as_list, as_object, describe, strict_key

_MEASURED_FIELDS = {"text": ("text",), "reasoning": ("text",), "tool-call": ("name", "arguments")}
"""Block type to the fields whose length the token meter takes."""
_ANNOUNCED = tr("the range is announced here")
_SETTINGS = (
    *("approval/policy", "permission/preset", "plan/mode"),
    *("sandbox/mode", "todo/write", *DIRECTORY_CHANGES),
)


class Projections:
    def __init__(self, context: Context, ownership: Ownership) -> None:
        self._context = context
        self._ownership = ownership
        self._priced: Event | None = None
        self._has_policy = False
        self._is_timed = False

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys(("user/message", "system/message", "developer/message"), self._message),
            unless_usual("tool/result"): self._message,
            **dict.fromkeys(_SETTINGS, self._setting),
            unless_usual("assistant/message"): self._reply,
            "assistant/attempt": self._check_stream,
            "command/run": self._command,
            "compaction/prune": self._compacted,
            "compaction/summary": self._compacted,
            "request/header": self._request,
            "subagent/descriptor": self._described,
            "subagent/model-selection-policy": self._policy,
            "tool/ptc-dispatch": self._dispatched,
            "turn/end": self._turn_ended,
        }

    def _unreadable(self, event: Event, path: str, value: object = None) -> None:
        self._context.fault("plugin-cannot-read", event, _cannot_read(path, value))

    def _message(self, event: Event) -> None:
        is_bare = event.type == "user/message"
        message = event.data if is_bare else event.data.get("message")
        for block in as_list(as_object(message).get("content")):
            self._check_block(event, block, "data.content[]" if is_bare else "data.message.content[]")
        if self._priced is not None:
            self._check_price(event, self._priced)
            self._priced = None

    def _check_block(self, event: Event, block: Any, path: str) -> None:
        if block is None:
            self._unreadable(event, path)
        elif type(block) is dict and type(kind := block.get("type")) is str:
            for key in _MEASURED_FIELDS.get(kind, ()):
                if block.get(key) is None:
                    self._unreadable(event, f"{path}.{key}", block.get(key, ABSENT))

    def _reply(self, event: Event) -> None:
        self._message(event)
        if "usage" not in event.data:
            self._check_stream(event)
        elif event.data["usage"] is None:
            self._unreadable(event, "data.usage")

    def _check_stream(self, event: Event) -> None:
        """The token meter searches backwards for the usage, and reads nothing before it."""
        for record in reversed(as_list(event.data.get("stream"))):
            if record is None:
                self._unreadable(event, "data.stream[]")
            elif as_object(record).get("type") == "chunk":
                chunk = record.get("chunk")
                if chunk is None:
                    self._unreadable(event, "data.stream[].chunk", record.get("chunk", ABSENT))
                elif as_object(chunk).get("type") == "usage":
                    if chunk.get("usage", ABSENT) is None:
                        self._unreadable(event, "data.stream[].chunk.usage")
                    return

    def _setting(self, event: Event) -> None:
        if event.value.get("data") is None:
            self._unreadable(event, "data")

    def _command(self, event: Event) -> None:
        if event.data.get("name") == "plan" and not isinstance(arguments := event.data.get("args", ""), str):
            self._unreadable(event, "data.args", arguments)

    def _request(self, event: Event) -> None:
        if as_object(event.data.get("header")).get("tools", ABSENT) is None:
            self._unreadable(event, "data.header.tools")

    def _described(self, _: Event) -> None:
        self._is_timed = True

    def _turn_ended(self, event: Event) -> None:
        if self._is_timed and event.data.get("reason") is None:
            self._unreadable(event, "data.reason", event.data.get("reason", ABSENT))

    def _dispatched(self, event: Event) -> None:
        """A question to the user that did not fail is searched for its first text block."""
        data = event.data
        if data.get("name") != "ask_user_question" or data.get("isError") not in (None, False, ""):
            return
        content = data.get("content", ABSENT)
        if not isinstance(content, list):
            self._ownership.if_own("plugin-cannot-read", event, _cannot_read("data.content", content))
        elif next((block for block in content if block is None or as_object(block).get("type") == "text"), {}) is None:
            self._ownership.if_own("plugin-cannot-read", event, _cannot_read("data.content[]", None))

    def _compacted(self, event: Event) -> None:
        self._priced = event

    def _check_price(self, event: Event, priced: Event) -> None:
        ends, claimed = replaced_range(event), as_object(priced.data.get("shadowedRange"))
        if ends is None or event.seq != priced.seq + 1 or self._context.faults.is_faulty(priced.line):
            return
        announced = link_to(priced, _ANNOUNCED)
        if ends != (claimed.get("start"), claimed.get("end")):
            detail = tr("the replacement has another range than the {type} before it", type=priced.type)
            self._context.fault("shadow-price", event, detail, announced)
        elif event.type == "system/message":
            detail = tr("a system message replaces the range of a {type}", type=priced.type)
            self._context.fault("shadow-price", event, detail, announced)

    def _policy(self, event: Event) -> None:
        routes = as_list(event.data.get("allowedModels"))
        distinct = {
            tuple(strict_key(as_object(route).get(key, ABSENT)) for key in ("provider", "model")) for route in routes
        }
        if not self._has_policy and (
            not routes or len(distinct) != len(routes) or any(first_problem(route, ROUTE) for route in routes)
        ):
            detail = tr("allowedModels must list one or more distinct providers and models")
            self._context.fault("model-policy", event, detail)
        self._has_policy = True


def _cannot_read(path: str, value: object) -> str:
    return tr(
        "{path} is {value}, and one of DSH's standard plugins fails as it reads that", path=path, value=describe(value)
    )
