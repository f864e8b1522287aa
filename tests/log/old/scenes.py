"""An example of every event type and message source of v0 to v2."""

from tests.log.old.samples import FAILURE, MARKER, ROUTE, STEP, said, text

INSTANT = "2026-02-28T08:00:00.000Z"
_SIZE = {"width": 2, "height": 2}
_IMAGE = {"attachmentId": "a", "mediaType": "image/png", "bytes": 9, **_SIZE, "name": "", "originalDimensions": _SIZE}
_REFERENCE = {"sessionId": "s", "label": "", "capturedThroughSeq": None, "compacted": False, "inputIndex": 0}
_REFERENCE |= {"originalMessages": 3, "retainedMessages": 2, "omittedMessages": 1, "omittedBytes": 0, "truncated": True}
_RELAY = {"form": "relay", "senderSessionId": "s"}
_SOURCES = [
    {"kind": "user", "rpcId": "r", "clientTimeZone": "UTC"},
    {"kind": "plugin", "plugin": "memory", "summary": 1},
    {"kind": "plugin", "plugin": "tools-code-mode", "form": "notice", "summary": ""},
    {"kind": "plugin", "plugin": "time-context", "form": "snapshot", "sections": [{"name": "now", "text": ""}]},
    {"kind": "plugin", "plugin": "compact", "compactionId": "c", "sourceCommandId": "k", "form": "recall"},
    {
        "kind": "agent-instructions",
        "form": "instructions",
        "changes": [{"action": "set", "scope": "", "path": "AGENTS.md", "digest": ""}],
        "baseline": True,
        "baselineIdentity": "b",
    },
    {"kind": "session-reference", "form": "recall", "version": 1, "references": [_REFERENCE]},
    {"kind": "team-message", "teamId": "t", "messageId": "m", "senderId": "s", "senderName": ""},
    {"kind": "skill-invocation", "name": "n", "form": "instructions"},
    {"kind": "skill-catalog", "form": "catalog", "entries": [{"name": "n", "description": ""}], "update": True},
    *({"kind": kind, **_RELAY} for kind in ("coordinator", "subagent-report", "agent-message")),
    {"kind": "subagent-settled", "form": "notice", "summary": "", "senderSessionId": "s"},
    {
        "kind": "webhook",
        "provider": "p",
        "source": "s",
        "deliveryId": "d",
        "ruleId": "r",
        "form": "notice",
        "summary": "",
    },
]
GOAL_STATE = {
    "goal": {"id": "g", "revision": 1, "objective": "上线", "phase": "active", "maxGoalRounds": 3},
    "roundsStarted": 0,
    "createdAt": 1,
    "updatedAt": 1,
}
GOAL = {"kind": "goal/change", "version": 1, "operation": "create", **GOAL_STATE}
_BLOCKED = {**GOAL["goal"], "revision": 2, "phase": "blocked", "blockedReason": {"code": "c", "message": "m"}}
_CLEARED = {"kind": "goal/change", "version": 1, "operation": "clear", "cleared": {"id": "g", "revision": 3}}
_DISPATCH = {"rootCallId": "r", "parentCallId": "r", "subCallId": "s", "name": "bash", "arguments": {"n": 1}}
_TEAM = {"version": 1, "teamId": "t"}
_SCHEDULE = {"id": "s", "prompt": "p", "scheduledAt": INSTANT}
_CONFIG = {**ROUTE, "reasoningEffort": "high", "temperature": 0.5, "maxTokens": 9, "stop": [""]}
_HEADER = {"config": _CONFIG, "adapterDefaults": {"maxTokens": True}, "system": "Be brief."}
_HEADER["tools"] = [{"name": "bash", "description": "", "parameters": {}}]
_RETRY = {"retryId": "r", **STEP, "provider": ROUTE["provider"], "policyKey": "k", "retry": 1, "delayMs": 0.5}
_SPAN = {"shadowedRange": {"start": 2, "end": 2}, "shadowedSeqs": [2], "shadowedTokenCount": 1}
_USAGE = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2, "cacheWriteTokens": 0, "reasoningTokens": 0}
_COMPACTION = {"compactionId": "c", "sourceCommandId": "k"}
_SUMMARY = {**_COMPACTION, **_SPAN, **ROUTE, "summary": [text("s")], "maxTokens": 0, "usage": _USAGE}
_SEARCH = {"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": [text("q")]}]}
_SEARCH["tools"] = [{"type": "web_search_20250305", "name": "web_search", "max_uses": 1}]
_TITLE_REQUEST = {"titleProvider": "t", "messageSeqs": [2], "route": ROUTE, "system": "", "maxTokens": 9}
_MEMBER = {"id": "m", "name": "", "description": "", "provider": "", "context": "fork", "phase": "failed", "error": ""}
_TASK = {"id": "t", "revision": 1, "subject": "", "description": "", "status": "pending", "ownerId": "m"}
_QUEUED = {"id": "m", "senderId": "a", "senderName": "", "targetId": "b", "delivery": "quiet", "content": [text("")]}
_AGENT = {"agentProvider": "p", "agentModel": "m", "agentReasoningEffort": "high", "persona": "p"}
_HOOK = {"turn": 1, "point": "p", "handlerId": "h"}
_FEEDBACK = {"messageId": "m", "rating": "positive", "version": "", "createdAt": 1, "updatedAt": 1, "note": ""}


def _ending(reason):
    return [("step/end", STEP), ("turn/end", {"turn": 1, "reason": reason})]


def scenes(version):
    """Runs of (type, data) for `in_step` that between them hold every type of v0 to v2 that `busy` lacks."""
    yield from ([("user/message", said(source))] for source in _SOURCES)
    file = {"type": "file", "attachment": {"attachmentId": "a", "name": "", "bytes": 0}}
    yield [("user/message", said({"kind": "user"}, {"type": "image", "attachment": _IMAGE}, file))]
    yield [("goal/change", GOAL), ("user/message", said({"kind": "goal", "goalId": "g", "revision": 1, "round": 1}))]
    yield [("goal/change", GOAL), ("goal/change", {**GOAL, "operation": "block", "goal": _BLOCKED})]
    yield [("goal/change", {**_CLEARED, "clearedAt": 2})]
    yield [
        ("request/header", {"header": _HEADER, "reason": "series", "startsSeries": True}),
        ("llm/retry", {**_RETRY, "mode": "always", "failure": FAILURE}),
    ]
    yield [
        ("tool/code-dispatch-start", _DISPATCH),
        ("tool/code-dispatch", {**_DISPATCH, "isError": False, "content": []}),
    ]
    yield [
        ("compaction/start", {**_COMPACTION, "turn": 1}),
        ("compaction/summary", {**_SUMMARY, "rawOutput": [text("s")], "llmStreamCall": True}),
        ("compaction/end", {**_COMPACTION, "turn": 1, "error": ""}),
    ]
    yield [
        ("command/run", {"commandId": "k", "name": "goal", "source": {"kind": "user"}, "args": ""}),
        ("command/done", {"commandId": "k", "kind": "success", "text": "", "sourceEventSeq": 2}),
    ]
    yield _ending({"kind": "aborted", "reason": {"kind": "hook", "reason": ""}})
    yield _ending({"kind": "error", "error": FAILURE})
    yield _ending({"kind": "out-of-money", "balance": 0})
    title_prompt = said({"kind": "plugin", "plugin": "dsh-session-title-llm"})
    singles = [
        (
            "session/title",
            {"title": "T", "messageSeqs": [2], "source": {"kind": "provider", "provider": "p", "model": ROUTE}},
        ),
        ("session/title-llm-request", {**_TITLE_REQUEST, "messages": [title_prompt]}),
        ("session/end-seed", {}),
        ("agent/inbox/spliced", {"target": "next-step", "start": 0, "inserted": [], "outcome": "canceled"}),
        ("subagent/descriptor", {"version": 3, "provider": "p", "mode": "one-shot", "label": ""}),
        (
            "subagent/descriptor",
            {
                "version": 3,
                "provider": "p",
                "mode": "continuable",
                "label": "l",
                **_AGENT,
                "toolFilter": {"deny": ["a"]},
            },
        ),
        ("subagent/model-selection-policy", {"allowedModels": [ROUTE]}),
        ("approval/asked", {"id": "a", "toolName": "bash", "callId": "c", "reason": ""}),
        ("approval/decided", {"id": "a", "outcome": "rejected"}),
        ("approval/policy", {"policy": "never", "source": "delegation"}),
        ("sandbox/mode", {"mode": "read-only", "source": "delegation"}),
        ("permission/preset", {"preset": "read-only"}),
        ("plan/mode", {"active": False}),
        ("agent-preset/selected", {"agentPreset": "code"}),
        ("model/selection", {**ROUTE, "reasoningEffort": "high"}),
        ("todo/write", {"todos": [{"content": "", "status": "pending"}]}),
        ("schedule/change", {"version": 1, "operation": "create", "schedule": {**_SCHEDULE, "kind": "at"}}),
        (
            "schedule/change",
            {"version": 1, "operation": "create", "schedule": {**_SCHEDULE, "kind": "every", "everySeconds": 300}},
        ),
        ("schedule/change", {"version": 1, "operation": "dispatch", "id": "s", "acceptedAt": INSTANT}),
        ("hook/invoked", {**_HOOK, "dialect": "codex", "matcher": ""}),
        ("hook/result", {**_HOOK, "decision": "d", "durationMs": 0.5, "exitCode": -1, "stderrSummary": ""}),
        ("feedback/record", {"text": "t"}),
        ("team/member", {**_TEAM, "member": _MEMBER}),
        ("team/task", {**_TEAM, "task": {**_TASK, "blockedBy": ["u"], "writeScopes": [""]}}),
        ("team/message/queued", {**_TEAM, "message": _QUEUED}),
        ("team/message/delivered", {**_TEAM, "messageId": "m", "targetId": "b"}),
        ("tool-workflow/run-start", {"runId": "r", "name": "n"}),
        ("tool-workflow/agent-start", {"runId": "r", "seq": 1, "label": "", "childId": "c", "phase": ""}),
        ("tool-workflow/agent-end", {"runId": "r", "seq": 1, "outcome": "failed"}),
        ("tool-workflow/run-end", {"runId": "r", "stopReason": "error"}),
        ("web/deepseek-search-llm-request", {"endpoint": "e", "apiVersion": "v", "body": _SEARCH}),
        (MARKER, {"sessionId": "session-1", "throughSeq": 2} | ({"sessionFormatVersion": version} if version else {})),
    ]
    if version == 2:
        singles.append(("feedback/message-put", {"sessionId": "", "item": _FEEDBACK}))
        singles.append(("feedback/message-delete", {"sessionId": "", "messageId": ""}))
    yield from ([single] for single in singles)
