"""The shapes of content blocks, message sources and messages in formats v0 to v2."""

from __future__ import annotations

from typing import Any

from dsh_triage.language import tr
from dsh_triage.schema.shapes import (
    ANY,
    BOOLEAN,
    COUNT,
    POSITIVE,
    STRING,
    TEXT,
    TRUE,
    ListOf,
    Nullable,
    ObjectOf,
    OneOf,
    Relation,
    Shape,
    Tagged,
    Whole,
)

Fields = dict[str, Shape]

ROUTE: Fields = {"provider": TEXT, "model": TEXT}
_SIZE: Fields = {"width": POSITIVE, "height": POSITIVE}
_IMAGE: Fields = {
    "attachmentId": TEXT,
    "mediaType": OneOf("image/png", "image/jpeg", "image/webp", "image/gif"),
    "bytes": COUNT,
    **_SIZE,
    "name?": STRING,
    "originalDimensions?": ObjectOf(_SIZE),
}

CONTENT = ListOf(ANY)
BLOCK_FIELDS: dict[str, Fields] = {
    "text": {"text": STRING},
    "reasoning": {"text": STRING},
    "image": {"attachment": ObjectOf(_IMAGE)},
    "file": {"attachment": ObjectOf({"attachmentId": TEXT, "name": STRING, "bytes": COUNT})},
    "tool-call": {"id": TEXT, "name": TEXT, "arguments": STRING},
    "tool-result": {"toolCallId": TEXT, "content": CONTENT, "isError?": BOOLEAN},
}
BLOCK = Tagged("type", BLOCK_FIELDS, rule="old-content-kind")
CONTENT.item = BLOCK  # A tool result holds blocks in its turn.


def _plugin_source(fields: Fields) -> Shape:
    fields = {"kind": OneOf("plugin"), "plugin": TEXT, **fields}
    forms: dict[str, Fields] = dict.fromkeys(("instructions", "catalog", "relay", "recall"), fields)
    forms["snapshot"] = {**fields, "sections": ListOf(ObjectOf({"name": TEXT, "text": STRING}))}
    forms["notice"] = {**fields, "summary": STRING}
    formless = ObjectOf({**fields, "form?": OneOf(*forms), "sections?": ANY, "summary?": ANY})
    return Tagged("form", forms, otherwise=formless)


PLUGIN_SOURCE = Tagged(
    "plugin",
    {"compact": _plugin_source({"compactionId": TEXT, "sourceCommandId?": TEXT})},
    otherwise=_plugin_source({}),
)


def _references(version: int) -> Shape:
    fields: Fields = {
        "sessionId": TEXT,
        "label": STRING,
        "capturedThroughSeq": Nullable(COUNT),
        "compacted": BOOLEAN,
        "originalMessages": COUNT,
        "retainedMessages": COUNT,
        "omittedMessages": COUNT,
        "omittedBytes": COUNT,
        "truncated": BOOLEAN,
        "inputIndex": COUNT,
    }
    if version:
        fields["capturedFormatVersion?"] = Whole(
            tr("a format version from 1 to {version}", version=version), 1, version
        )
    reference = ObjectOf(
        fields,
        Relation(
            lambda where: tr("{where} is not the original count less the retained one", where=where),
            lambda it: it["omittedMessages"] == it["originalMessages"] - it["retainedMessages"],
            ("omittedMessages",),
        ),
        Relation(
            lambda where: tr("{where} must be true exactly when something was omitted", where=where),
            lambda it: it["truncated"] == bool(it["omittedMessages"] or it["omittedBytes"]),
            ("truncated",),
        ),
    )
    return ListOf(
        reference,
        Relation(
            lambda where: tr("{where} has an inputIndex that is not the entry's position", where=where),
            lambda items: all(item["inputIndex"] == position for position, item in enumerate(items)),
        ),
        Relation(
            lambda where: tr("{where} names a session twice", where=where),
            lambda items: len({item["sessionId"] for item in items}) == len(items),
        ),
        least=1,
    )


_MODEL_SOURCE: Fields = {**ROUTE, "replayState?": ANY}
_TOOL_SOURCE: Fields = {"callId": TEXT}
_RELAY: Fields = {"form": OneOf("relay"), "senderSessionId": TEXT}
_NOTICE: Fields = {"form": OneOf("notice"), "summary": STRING}
_INSTRUCTION = ObjectOf(
    {"action": OneOf("set", "replace", "remove"), "scope": STRING, "path": STRING, "digest?": STRING}
)


def source(version: int) -> Tagged:
    forms: dict[str, Fields | Shape] = {
        "user": {"rpcId?": TEXT, "clientTimeZone?": TEXT},
        "model": _MODEL_SOURCE,
        "tool": _TOOL_SOURCE,
        "plugin": PLUGIN_SOURCE,
        "agent-instructions": {
            "form": OneOf("instructions"),
            "changes": ListOf(_INSTRUCTION),
            "baseline?": TRUE,
            "baselineIdentity?": TEXT,
        },
        "session-reference": {"form": OneOf("recall"), "version": OneOf(1), "references": _references(version)},
        "team-message": {"teamId": TEXT, "messageId": TEXT, "senderId": TEXT, "senderName": STRING},
        "goal": {"goalId": TEXT, "revision": POSITIVE, "round": POSITIVE},
        "skill-invocation": {"name": TEXT, "form": OneOf("instructions")},
        "skill-catalog": {
            "form": OneOf("catalog"),
            "entries": ListOf(ObjectOf({"name": TEXT, "description": STRING})),
            "update?": TRUE,
        },
        "coordinator": _RELAY,
        "subagent-report": _RELAY,
        "agent-message": _RELAY,
        "subagent-settled": {**_NOTICE, "senderSessionId": TEXT},
        "webhook": {"provider": TEXT, "source": TEXT, "deliveryId": TEXT, "ruleId": TEXT, **_NOTICE},
    }
    return Tagged("kind", forms, rule="old-source-kind")


def message(role: Shape, origin: Shape, *relations: Relation, content: Shape = CONTENT) -> ObjectOf:
    return ObjectOf({"id": TEXT, "role": role, "content": content, "source": origin}, *relations)


def _wraps_its_call(result: Any) -> bool:
    blocks = result["content"]
    return len(blocks) == 1 and blocks[0].get("toolCallId") == result["source"]["callId"]


ASSISTANT_MESSAGE = message(OneOf("assistant"), Tagged("kind", {"model": _MODEL_SOURCE}))
TOOL_MESSAGE = message(
    OneOf("user"),
    Tagged("kind", {"tool": _TOOL_SOURCE}),
    Relation(
        lambda where: tr(
            "{where} must be exactly one tool-result block, for the call that its source names", where=where
        ),
        _wraps_its_call,
        ("content",),
    ),
)
