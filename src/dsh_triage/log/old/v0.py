"""Format v0 to v1: the forms that the first releases wrote are brought up to date."""

from collections.abc import Callable
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.old.draft import EventDraft
from dsh_triage.log.old.payloads import FAILURE
from dsh_triage.schema.event_types import RENAMED_IN_V1
from dsh_triage.schema.shapes import (
    ANY,
    COUNT,
    POSITIVE,
    STRING,
    TEXT,
    ListOf,
    ObjectOf,
    Shape,
    ShapeFault,
    ShapeFaults,
)
from dsh_triage.schema.values import Object, as_count, as_object, as_string, is_text

RETIRED_TYPES = frozenset({"request/header-delta", "mode/set"})

_FALLBACK = ShapeFault(
    "value",
    ("reason",),
    found="fallback",
    complaint=lambda where: tr('{where} is "fallback", which DSH no longer converts', where=where),
    rule="old-retired-event",
)
_WRAPPED_STEERING = ObjectOf({"turn": COUNT, "message": ANY})
_FLAT_STEERING = ObjectOf({"turn": COUNT, "content": ANY, "source": ANY})
_TRIGGERED_TURN = ObjectOf({"turn": POSITIVE, "trigger": ObjectOf({"kind": TEXT}, others=True)})
_PREFIXED_HEADER = ObjectOf({"header": ObjectOf({"messagePrefix": ListOf(ANY)}, others=True)}, others=True)


def _ending(reason: dict[str, Shape]) -> Shape:
    return ObjectOf({"reason": ObjectOf({"kind": ANY, **reason})}, others=True)


_BARE_ENDING = _ending({})
_FAILED_ENDING = _ending({"step": COUNT, "failure": FAILURE})
_WORDED_ENDING = _ending({"step": COUNT, "message": STRING, "code?": STRING})


def without(record: Object, *keys: str) -> Object:
    rest = record.copy()
    for key in keys:
        rest.pop(key, None)
    return rest


class EarlyForms:
    """`update` rewrites a draft of one of `types`, and gives the ways in which it departs from its early form."""

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self._retry_ids: dict[tuple[Any, ...], str] = {}
        self._compaction_id: str | None = None
        self.result_ids: dict[int | None, Any] = {}
        self._updates: dict[str, Callable[[EventDraft, Object], ShapeFaults | None]] = {
            "turn/start": self._turn_start,
            "turn/end": self._turn_end,
            "request/header": self._request_header,
            "steering/message": self._steering,
            "user/message": self._user_message,
            "assistant/message": self._assistant_message,
            "tool/result": self._tool_result,
            "llm/retry": self._retry,
            "compaction/start": self._compaction_start,
            "compaction/summary": self._compaction_part,
            "compaction/end": self._compaction_part,
            "session/end-seed": self._reopening,
        }
        self.types = frozenset({*self._updates, *RENAMED_IN_V1})

    def update(self, draft: EventDraft) -> ShapeFaults:
        draft.type = RENAMED_IN_V1.get(draft.type, draft.type)
        update = self._updates.get(draft.type)
        if update is None or (type(draft.data) is not dict and draft.type != "steering/message"):
            return ()
        return update(draft, as_object(draft.data)) or ()

    def _invented_id(self, kind: str, draft: EventDraft) -> str:
        return f"legacy-{kind}:{self._session_id}:{draft.seq}"

    def _turn_start(self, draft: EventDraft, data: Object) -> ShapeFaults:
        if "trigger" not in data:
            return ()
        draft.data = without(data, "trigger")
        return _TRIGGERED_TURN.faults(data)

    def _turn_end(self, draft: EventDraft, data: Object) -> ShapeFaults:
        reason = as_object(data.get("reason"))
        kind = reason.get("kind")
        current: Object
        if kind == "disposed" or (kind == "aborted" and "reason" not in reason):
            cause = "legacy" if kind == "aborted" else kind
            shape, current = _BARE_ENDING, {"kind": "aborted", "reason": {"kind": cause}}
        elif kind != "error" or "error" in reason:
            return ()
        elif "failure" in reason:
            shape, current = _FAILED_ENDING, {"kind": kind, "error": reason["failure"]}
        else:
            error = {"message": reason.get("message"), "code": reason.get("code", "UNKNOWN")}
            shape, current = _WORDED_ENDING, {"kind": kind, "error": error}
        draft.data = {**data, "reason": current}
        return shape.faults(data)

    def _request_header(self, draft: EventDraft, data: Object) -> ShapeFaults:
        if data.get("reason") == "fallback":
            return (_FALLBACK,)
        header = as_object(data.get("header"))
        if "messagePrefix" not in header:
            return ()
        draft.data = {**data, "header": without(header, "messagePrefix")}
        return _PREFIXED_HEADER.faults(data)

    def _steering(self, draft: EventDraft, data: Object) -> ShapeFaults:
        draft.type = "user/message"
        if "message" in data:
            shape, draft.data = _WRAPPED_STEERING, data["message"]
        else:
            shape, draft.data = _FLAT_STEERING, without(data, "turn")
        self._user_message(draft, as_object(draft.data))
        return shape.faults(data)

    def _user_message(self, draft: EventDraft, data: Object) -> None:
        source = as_object(data.get("source"))
        if self._compaction_id and source.get("kind") == "plugin" and source.get("plugin") == "compact":
            data = draft.data = {**data, "source": {"compactionId": self._compaction_id, **source}}
        if data.keys().isdisjoint(("id", "role", "message")) and data.keys() >= {"content", "source"}:
            draft.data = {**data, "id": self._invented_id("message", draft), "role": "user"}

    def _assistant_message(self, draft: EventDraft, data: Object) -> None:
        if "message" not in data and data.keys() >= {"content", "provenance"}:
            message = {
                "id": self._invented_id("message", draft),
                "role": "assistant",
                "content": data["content"],
                "source": {**as_object(data["provenance"]), "kind": "model"},
            }
            draft.data = {**without(data, "content", "provenance"), "message": message}

    def _tool_result(self, draft: EventDraft, data: Object) -> ShapeFaults:
        if "message" in data or not data.keys() >= {"callId", "content", "isError"}:
            self.result_ids[draft.seq] = as_object(data.get("message")).get("id")
            return ()
        faults: ShapeFaults = ()
        message_id = self._invented_id("message", draft)
        operation = as_object(draft.envelope.get("surfaceOp"))
        if operation.get("op") == "replace" and "start" in operation:
            if is_text(target_id := self.result_ids.get(as_count(operation["start"]))):
                message_id = target_id
            else:
                faults = (
                    ShapeFault(
                        "relation",
                        complaint=lambda where: tr(
                            "{where} replaces an event that is not a tool result with an id", where=where
                        ),
                    ),
                )
        self.result_ids[draft.seq] = message_id
        call_id = data["callId"]
        block = {"type": "tool-result", "toolCallId": call_id, "content": data["content"], "isError": data["isError"]}
        message = {"id": message_id, "role": "user", "content": [block], "source": {"kind": "tool", "callId": call_id}}
        draft.data = {**without(data, "callId", "content", "isError"), "message": message}
        return faults

    def _retry(self, draft: EventDraft, data: Object) -> None:
        step = as_count(data.get("turn")), as_count(data.get("step"))
        chain = (*step, as_string(data.get("provider")), as_string(data.get("policyKey")))
        if "retryId" not in data:
            draft.data = {**data, "retryId": self._retry_ids.setdefault(chain, self._invented_id("retry", draft))}
        elif is_text(data["retryId"]):
            self._retry_ids[chain] = data["retryId"]

    def _compaction_start(self, draft: EventDraft, data: Object) -> None:
        draft.data = {"compactionId": self._invented_id("compaction", draft), **data}
        if is_text(draft.data["compactionId"]):
            self._compaction_id = draft.data["compactionId"]

    def _compaction_part(self, draft: EventDraft, data: Object) -> None:
        if self._compaction_id:
            draft.data = {"compactionId": self._compaction_id, **data}
        if draft.type == "compaction/end":
            self._compaction_id = None

    def _reopening(self, draft: EventDraft, data: Object) -> None:
        self._compaction_id = None
