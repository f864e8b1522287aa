"""What DSH demands of each event's `data` before it converts a v0, v1 or v2 log. `PAYLOADS[version][type]` is a shape.

The v0 table describes an event after its early forms have been brought up to date (see `v0.py`).
"""

from __future__ import annotations

from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.old import message_shapes as messages
from dsh_triage.log.old.feature_payloads import FEATURE_PAYLOADS
from dsh_triage.log.old.message_shapes import BLOCK, CONTENT, ROUTE, Fields
from dsh_triage.schema.shapes import (
    ANY,
    BOOLEAN,
    COUNT,
    LOSSLESS,
    NUMBER,
    OBJECT,
    POSITIVE,
    SEQ,
    STRING,
    TEXT,
    TRUE,
    Filed,
    ListOf,
    Nullable,
    ObjectOf,
    OneOf,
    Relation,
    Scalar,
    Shape,
    ShapeFault,
    ShapeFaults,
    Tagged,
    Whole,
    is_number,
)

_STEP: Fields = {"turn": COUNT, "step": COUNT}
_REPLY_STEP: Fields = {"turn": POSITIVE, "step": POSITIVE}
_USAGE = ObjectOf(
    {"inputTokens": COUNT, "outputTokens": COUNT}
    | dict.fromkeys(("totalTokens?", "cacheReadTokens?", "cacheWriteTokens?", "reasoningTokens?"), COUNT)
)
FAILURE = ObjectOf(
    {
        "message": TEXT,
        "code": TEXT,
        "status?": Whole(tr("an HTTP status"), 100, 599),
        "providerRetryAfterMs?": Scalar(tr("a number above 0"), lambda it: is_number(it) and it > 0),
        "requestId?": TEXT,
    }
)
_NO_REPEATS = Relation(
    lambda where: tr("{where} names a seq twice", where=where), lambda seqs: len(set(seqs)) == len(seqs)
)
_SPAN: Fields = {
    "shadowedRange": ObjectOf({"start": SEQ, "end": SEQ}),
    "shadowedSeqs": ListOf(SEQ, _NO_REPEATS, least=1),
    "shadowedTokenCount": COUNT,
}
_SPAN_ENDS = Relation(
    lambda where: tr("{where} does not match the first and last of shadowedSeqs", where=where),
    lambda it: it["shadowedRange"] == {"start": it["shadowedSeqs"][0], "end": it["shadowedSeqs"][-1]},
    ("shadowedRange",),
)
_COMPACTION: Fields = {"compactionId": TEXT, "sourceCommandId?": TEXT}
_DISPATCH: Fields = dict.fromkeys(("rootCallId", "parentCallId", "subCallId", "name"), TEXT)

_TURN_END_REASON = Tagged(
    "kind",
    {
        **{kind: {} for kind in ("completed", "blocked", "max-tokens", "interrupted")},
        "aborted": {
            "reason": Tagged(
                "kind", {"user": {}, "parent": {}, "disposed": {}, "legacy": {}, "hook": {"reason": STRING}}
            )
        },
        "error": {"error": FAILURE},
    },
    otherwise=ObjectOf({"kind": TEXT}, others=True),
)

_CONFIG: Fields = {"reasoningEffort?": TEXT, "temperature?": NUMBER, "maxTokens?": POSITIVE, "stop?": ListOf(STRING)}
_REQUEST_HEADER = ObjectOf(
    {
        "config": ObjectOf(ROUTE | _CONFIG),
        "adapterDefaults?": ObjectOf({"reasoningEffort?": TRUE, "maxTokens?": TRUE}),
        "system?": STRING,
        "tools?": ListOf(ObjectOf({"name": TEXT, "description": STRING, "parameters": OBJECT})),
    },
    Relation(
        lambda where: tr("{where} marks a setting that config does not have", where=where),
        lambda it: it.get("adapterDefaults", {}).keys() <= it["config"].keys(),
        ("adapterDefaults",),
    ),
)

_RETRY: Fields = {
    "retryId": TEXT,
    **_STEP,
    "provider": TEXT,
    "policyKey": TEXT,
    "retry": POSITIVE,
    "delayMs": Scalar(tr("a number from 0 to 2147483647"), lambda it: is_number(it) and 0 <= it <= 2**31 - 1),
    "failure": FAILURE,
}
_LIMITED_RETRY = ObjectOf(
    {**_RETRY, "mode": OneOf("normal"), "maxRetries": POSITIVE},
    Relation(
        lambda where: tr("{where} is above maxRetries", where=where),
        lambda it: it["retry"] <= it["maxRetries"],
        ("retry",),
    ),
)

_DESCRIPTOR: Fields = {"version": Filed("old-descriptor-version", OneOf(3)), "provider": TEXT}
_CONTINUABLE = ObjectOf(
    {
        **_DESCRIPTOR,
        "mode": OneOf("continuable"),
        "label": TEXT,
        **dict.fromkeys(("agentProvider?", "agentModel?", "agentReasoningEffort?", "persona?"), TEXT),
        "toolFilter?": ObjectOf(
            {"allow?": ListOf(TEXT), "deny?": ListOf(TEXT)},
            Relation(lambda where: tr("{where} needs allow or deny", where=where), bool),
        ),
    },
    Relation(
        lambda where: tr("{where} must have both agentProvider and agentModel, or neither", where=where),
        lambda it: ("agentProvider" in it) == ("agentModel" in it),
    ),
)


_IN_EVERY_VERSION: dict[str, Fields | Shape] = {
    "turn/start": {"turn": COUNT},
    "turn/end": {"turn": COUNT, "reason": _TURN_END_REASON},
    "step/start": _STEP,
    "step/end": _STEP,
    "tool/call": {**_STEP, "callId": TEXT, "name": TEXT, "arguments": STRING},
    "request/header": {
        "header": _REQUEST_HEADER,
        "reason": OneOf("initial", "resume", "change", "series"),
        "startsSeries?": TRUE,
    },
    "request/context": {**ROUTE, "contextWindow?": POSITIVE},
    "llm/retry": Tagged("mode", {"normal": _LIMITED_RETRY, "always": _RETRY}),
    "llm/retry-started": {"retryId": TEXT, **_STEP, "retry": POSITIVE},
    "compaction/start": {**_COMPACTION, "turn": Nullable(COUNT)},
    "compaction/summary": ObjectOf(
        {
            **_COMPACTION,
            **_SPAN,
            **ROUTE,
            "summary": CONTENT,
            "maxTokens?": COUNT,
            "usage?": _USAGE,
            "rawOutput?": CONTENT,
            "llmStreamCall?": TRUE,
        },
        _SPAN_ENDS,
        Relation(
            lambda where: tr("{where} needs rawOutput", where=where),
            lambda it: "rawOutput" in it or "llmStreamCall" not in it,
            ("llmStreamCall",),
        ),
    ),
    "compaction/end": {**_COMPACTION, "turn": Nullable(COUNT), "error?": STRING},
    "compaction/prune": ObjectOf(_SPAN, _SPAN_ENDS),
    "session/title": {
        "title": TEXT,
        "messageSeqs": ListOf(SEQ, _NO_REPEATS),
        "source": Tagged(
            "kind", {"user": {}, "fallback": {}, "provider": {"provider": TEXT, "model?": ObjectOf(ROUTE)}}
        ),
    },
    "subagent/descriptor": Tagged("mode", {"one-shot": {**_DESCRIPTOR, "label?": STRING}, "continuable": _CONTINUABLE}),
    "subagent/model-selection-policy": {
        "allowedModels": ListOf(
            ObjectOf(ROUTE),
            Relation(
                lambda where: tr("{where} names a model twice", where=where),
                lambda it: len({(one["provider"], one["model"]) for one in it}) == len(it),
            ),
            least=1,
        )
    },
    "command/run": {"commandId": TEXT, "name": TEXT, "source": ObjectOf({"kind": OneOf("user")}), "args?": STRING},
    "command/done": {"commandId": TEXT, "kind": OneOf("success", "error"), "text?": STRING, "sourceEventSeq?": SEQ},
    "approval/asked": {"id": TEXT, "toolName": TEXT, "callId?": TEXT, "reason?": STRING},
    "approval/decided": {"id": TEXT, "outcome": OneOf("allowed-once", "rejected", "cancelled", "unavailable")},
    "approval/policy": {"policy": OneOf("ask", "never"), "source?": OneOf("delegation")},
    "sandbox/mode": {
        "mode": OneOf("read-only", "workspace-write", "danger-full-access"),
        "source?": OneOf("delegation"),
    },
    "permission/preset": {"preset": TEXT},
    "plan/mode": {"active": BOOLEAN},
    "agent-preset/selected": {"agentPreset": STRING},
    "model/selection": {**ROUTE, "reasoningEffort?": TEXT},
}

# Of a stream's chunks, conversion looks only at the blocks they announce and deliver.
_BLOCK_CHUNKS: dict[str, Shape] = {
    "block-start": ObjectOf({"blockType": Filed("old-content-kind", BLOCK.tags)}, others=True),
    "block-end": ObjectOf({"block": Filed("old-content-kind", BLOCK)}, others=True),
}
_TEXT_DELTA = ObjectOf({"index": COUNT, "text": STRING}, others=True)
_CALL_DELTA = ObjectOf({"index": COUNT, "id": STRING, "name?": STRING, "argumentsDelta": STRING}, others=True)
CHUNK_FORMS: dict[str, Shape] = {
    "text-delta": _TEXT_DELTA,
    "reasoning-delta": _TEXT_DELTA,
    "tool-call-delta": _CALL_DELTA,
    **_BLOCK_CHUNKS,
    "usage": ANY,
    "finish": ANY,
}
_STREAM = ListOf(
    Tagged(
        "type",
        {"chunk": ObjectOf({"chunk": Tagged("type", _BLOCK_CHUNKS, otherwise=ANY)}, others=True)},
        otherwise=ANY,
    )
)
_REPLY: Fields = {**_REPLY_STEP, "message": messages.ASSISTANT_MESSAGE, "usage?": _USAGE, "interrupted?": TRUE}
_FEEDBACK_ITEM: Fields = {
    "messageId": STRING,
    "rating": OneOf("positive", "negative"),
    "version": STRING,
    "createdAt": COUNT,
    "updatedAt": COUNT,
    "note?": STRING,
}
_BEFORE_V2: dict[str, Fields | Shape] = {"assistant/message": _REPLY, "session/end-seed": {}}
_FROM_V2: dict[str, Fields | Shape] = {
    "assistant/message": {**_REPLY, "stream": _STREAM},
    "assistant/attempt": {**_REPLY_STEP, "stream": _STREAM},
    "session/end-seed": {"inherited?": TRUE},
    "feedback/message-put": {"sessionId": STRING, "item": ObjectOf(_FEEDBACK_ITEM)},
    "feedback/message-delete": {"sessionId": STRING, "messageId": STRING},
}


def _table(version: int) -> dict[str, Shape]:
    source = messages.source(version)
    prompt = messages.message(OneOf("user"), source)
    opaque = LOSSLESS if version < 2 else ANY
    delivery: Fields = {"sessionId": ANY, "throughSeq": ANY}  # Judged by `delivery.py`, for the version it claims.
    table: dict[str, Fields | Shape] = {
        **_IN_EVERY_VERSION,
        **FEATURE_PAYLOADS,
        **(_BEFORE_V2 if version < 2 else _FROM_V2),
        "user/message": prompt,
        "tool/result": {
            **_STEP,
            "message": messages.TOOL_MESSAGE,
            "error?": ObjectOf({"name": TEXT, "code": TEXT}),
            "meta?": opaque,
        },
        "tool/code-dispatch-start": {**_DISPATCH, "arguments": opaque},
        "tool/code-dispatch": {**_DISPATCH, "arguments": opaque, "isError": BOOLEAN, "content": CONTENT},
        "agent/inbox/spliced": {
            "target": OneOf("next-turn", "next-step"),
            "start": COUNT,
            "inserted": ListOf(prompt),
            "removedCount?": COUNT,
            "outcome?": OneOf("canceled"),
        },
        "session/title-llm-request": {
            "titleProvider": TEXT,
            "messageSeqs": ListOf(SEQ, _NO_REPEATS, least=1),
            "route": ObjectOf(ROUTE),
            "system": STRING,
            "messages": ListOf(messages.message(OneOf("system", "user", "assistant"), source)),
            "maxTokens": POSITIVE,
        },
        "session-log-deepseek/delivery-accepted": {**delivery, "sessionFormatVersion?": COUNT} if version else delivery,
    }
    return {kind: shape if isinstance(shape, Shape) else ObjectOf(shape) for kind, shape in table.items()}


PAYLOADS = {version: _table(version) for version in (0, 1, 2)}


def payload_faults(shape: Shape, data: Any) -> ShapeFaults:
    try:
        return () if shape.fits(data) else shape.faults(data)
    except RecursionError:  # Only tool results nest, and DSH refuses even one inside another.
        return (
            ShapeFault(
                "relation",
                complaint=lambda where: tr("{where} has tool results nested hundreds deep", where=where),
                rule="old-nested-result",
            ),
        )
