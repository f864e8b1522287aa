"""The v0 to v2 payloads of features outside the agent loop: goals, schedules, hooks, teams, workflows, search."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.old.message_shapes import CONTENT, Fields
from dsh_triage.schema.shapes import (
    COUNT,
    INTEGER,
    POSITIVE,
    STRING,
    TEXT,
    ListOf,
    ObjectOf,
    OneOf,
    Scalar,
    Shape,
    Tagged,
    Whole,
    is_number,
)

# What JavaScript's trim() removes, which is not quite what Python's strip() does.
WHITESPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def _is_instant(value: Any) -> bool:
    try:
        return bool(datetime.fromisoformat(value[:-1]).isoformat(timespec="milliseconds")[:23] + "Z" == value)
    except (TypeError, ValueError, KeyError):
        return False


_TEAM: Fields = {"version": OneOf(1), "teamId": TEXT}
_GOAL: Fields = {"id": TEXT, "revision": POSITIVE, "objective": TEXT, "maxGoalRounds": POSITIVE}
_GOAL_EVENT: Fields = {"kind": OneOf("goal/change"), "version": OneOf(1)}
_GOAL_UPDATE: Fields = {
    **_GOAL_EVENT,
    "goal": Tagged(
        "phase",
        dict.fromkeys(("active", "paused", "complete"), _GOAL)
        | {"blocked": {**_GOAL, "blockedReason": ObjectOf({"code": TEXT, "message": TEXT})}},
    ),
    "roundsStarted": COUNT,
    "createdAt": COUNT,
    "updatedAt": COUNT,
}
GOAL_CHANGE = Tagged(
    "operation",
    dict.fromkeys(("create", "edit", "pause", "resume", "complete", "block"), _GOAL_UPDATE)
    | {"clear": {**_GOAL_EVENT, "cleared": ObjectOf({"id": TEXT, "revision": POSITIVE}), "clearedAt": COUNT}},
)

_INSTANT = Scalar(tr("a time like 2026-01-31T08:00:00.000Z"), _is_instant)
_SCHEDULE_ID = Scalar(
    tr("a non-empty string with no space around it"), lambda it: type(it) is str and "" != it == it.strip(WHITESPACE)
)
_SCHEDULE: Fields = {"id": _SCHEDULE_ID, "prompt": TEXT, "scheduledAt": _INSTANT}
_SCHEDULE_KINDS: dict[str, Fields] = {
    "at": _SCHEDULE,
    "after": {**_SCHEDULE, "afterSeconds": POSITIVE},
    "every": {**_SCHEDULE, "everySeconds": Whole(tr("a whole number, 300 or more"), 300)},
}


def _single(fields: Fields) -> Shape:
    return ListOf(ObjectOf(fields), least=1, most=1)


_SEARCH_BODY: Fields = {
    "model": TEXT,
    "max_tokens": POSITIVE,
    "messages": _single({"role": OneOf("user"), "content": _single({"type": OneOf("text"), "text": STRING})}),
    "tools": _single({"type": OneOf("web_search_20250305"), "name": OneOf("web_search"), "max_uses": POSITIVE}),
}

FEATURE_PAYLOADS: dict[str, Fields | Shape] = {
    "todo/write": {
        "todos": ListOf(ObjectOf({"content": STRING, "status": OneOf("pending", "in_progress", "completed")}))
    },
    "goal/change": GOAL_CHANGE,
    "schedule/change": Tagged(
        "operation",
        {
            "create": {"version": OneOf(1), "schedule": Tagged("kind", _SCHEDULE_KINDS)},
            "delete": {"version": OneOf(1), "id": _SCHEDULE_ID},
            "dispatch": {"version": OneOf(1), "id": _SCHEDULE_ID, "acceptedAt?": _INSTANT},
        },
    ),
    "hook/invoked": {
        "turn": COUNT,
        "point": TEXT,
        "dialect": OneOf("claude-code", "codex"),
        "handlerId": TEXT,
        "matcher?": STRING,
    },
    "hook/result": {
        "turn": COUNT,
        "point": TEXT,
        "handlerId": TEXT,
        "decision": TEXT,
        "durationMs": Scalar(tr("a number, 0 or more"), lambda it: is_number(it) and it >= 0),
        "exitCode?": INTEGER,
        "stderrSummary?": STRING,
    },
    "feedback/record": {"text": TEXT},
    "team/member": {
        **_TEAM,
        "member": ObjectOf(
            {
                "id": TEXT,
                **dict.fromkeys(("name", "description", "provider", "error?"), STRING),
                "context": OneOf("fresh", "fork"),
                "phase": OneOf("provisioning", "active", "failed"),
            }
        ),
    },
    "team/task": {
        **_TEAM,
        "task": ObjectOf(
            {
                "id": TEXT,
                "revision": POSITIVE,
                "subject": STRING,
                "description": STRING,
                "status": OneOf("pending", "in_progress", "completed", "deleted"),
                "blockedBy": ListOf(TEXT),
                "writeScopes": ListOf(STRING),
                "ownerId?": TEXT,
            }
        ),
    },
    "team/message/queued": {
        **_TEAM,
        "message": ObjectOf(
            {
                **dict.fromkeys(("id", "senderId", "targetId"), TEXT),
                "senderName": STRING,
                "delivery": OneOf("quiet", "wakeup"),
                "content": CONTENT,
            }
        ),
    },
    "team/message/delivered": {**_TEAM, "messageId": TEXT, "targetId": TEXT},
    "tool-workflow/run-start": {"runId": TEXT, "name": TEXT},
    "tool-workflow/run-end": {"runId": TEXT, "stopReason": OneOf("completed", "cancelled", "error")},
    "tool-workflow/agent-start": {"runId": TEXT, "seq": POSITIVE, "label": STRING, "childId": TEXT, "phase?": STRING},
    "tool-workflow/agent-end": {"runId": TEXT, "seq": POSITIVE, "outcome": OneOf("completed", "failed", "cancelled")},
    "web/deepseek-search-llm-request": {"endpoint": TEXT, "apiVersion": TEXT, "body": ObjectOf(_SEARCH_BODY)},
}
