"""Valid payloads, with their optional fields, for what a recording cannot easily give."""

ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}
TEXT = {"type": "text", "text": "Some text."}
_PICTURE = {"attachmentId": "sha256:ab", "mediaType": "image/png", "bytes": 9, "width": 2, "height": 3}
IMAGE = {"type": "image", "attachment": {**_PICTURE, "name": "a.png", "originalDimensions": {"width": 4, "height": 6}}}
FILE = {"type": "file", "attachment": {"attachmentId": "sha256:cd", "name": "a.csv", "bytes": 12}}
BLOCKS = [
    *(TEXT, IMAGE, FILE, {"type": "image", "attachment": _PICTURE}, {"type": "reasoning", "text": "Hm."}),
    {"type": "tool-call", "id": "call_x", "name": "read", "arguments": "{}"},
    {"type": "tool-result", "toolCallId": "call_x", "content": [TEXT], "isError": False},
    *({"type": "tool-addition", "toolName": "read"}, {"type": "tool-removal", "toolName": "read"}, {"type": "audio"}),
]
TOOLS = [
    {"name": "read", "description": "Reads.", "parameters": {"type": "object"}},
    {"name": "ask_user_question", "description": "Asks.", "parameters": {"properties": {"timeout": {}}}},
]
USAGE = {"inputTokens": 5, "outputTokens": 2, "totalTokens": 9, "cacheWriteTokens": 2, "reasoningTokens": 1}
FAILURE = {"message": "Busy", "code": "SERVER", "status": 503, "providerRetryAfterMs": 1.5, "requestId": "r1"}
GOAL = {"id": "g1", "revision": 1, "objective": "Ship it", "phase": "active", "maxGoalRounds": 3}
GOAL_STATE = {"goal": GOAL, "roundsStarted": 0, "createdAt": 5, "updatedAt": 6}
GOAL_CLEARED = {"cleared": {"id": "g1", "revision": 2}, "clearedAt": 7}
GOAL_CHANGE = {"kind": "goal/change", "version": 1}

TURN_ENDS = [
    *({"kind": kind} for kind in ("completed", "max-tokens", "blocked", "interrupted", "novel")),
    *({"kind": "aborted", "reason": {"kind": cause}} for cause in ("user", "parent", "disposed", "legacy")),
    {"kind": "aborted", "reason": {"kind": "hook", "reason": "No."}},
    {"kind": "error", "error": FAILURE},
]

_REFERENCE = {"sessionId": "s0", "label": "Old", "capturedThroughSeq": 4, "compacted": False, "inputIndex": 0}
_REFERENCE |= {"originalMessages": 3, "retainedMessages": 2, "omittedMessages": 1, "omittedBytes": 8, "truncated": True}
_CHANGE = {"action": "set", "scope": "project", "path": "AGENTS.md", "digest": "d"}
_RELAY = {"form": "relay", "senderSessionId": "s0"}
_DELIVERY = {"provider": "git", "source": "s", "deliveryId": "d", "ruleId": "r"}
SOURCES = [
    {"kind": "user", "rpcId": "r", "clientTimeZone": "Asia/Shanghai"},
    {"kind": "agent-instructions", "form": "instructions", "changes": [_CHANGE], "baseline": True},
    {"kind": "session-reference", "form": "recall", "version": 1, "references": [_REFERENCE]},
    {"kind": "team-message", "teamId": "t", "messageId": "m", "senderId": "a", "senderName": "Ann"},
    {"kind": "goal", "goalId": "g1", "revision": 1, "round": 1},
    {"kind": "skill-invocation", "name": "pdf", "form": "instructions"},
    {"kind": "skill-catalog", "form": "catalog", "entries": [{"name": "pdf", "description": ""}], "update": True},
    *({"kind": kind, **_RELAY} for kind in ("coordinator", "subagent-report", "agent-message")),
    {"kind": "subagent-settled", "form": "notice", "summary": "Done", "senderSessionId": "s0"},
    {"kind": "webhook", **_DELIVERY, "form": "notice", "summary": ""},
    {"kind": "runtime-context", "form": "snapshot", "sections": [{"name": "cwd", "text": "/"}]},
    {"kind": "repeat-tool-reminder", "form": "notice", "summary": "grep × 3"},
]  # fmt: skip

_SCHEDULE = {"id": "s1", "prompt": "Check", "scheduledAt": "2026-02-28T10:00:00.000Z"}
_CREATE = {"version": 1, "operation": "create"}
_TEAM = {"version": 2, "teamId": "t"}
_MEMBER = {"id": "a", "name": "Ann", "description": "", "provider": "spawn", "context": "fresh", "phase": "failed"}
_TASK = {"id": "k", "revision": 1, "subject": "", "description": "", "status": "pending", "ownerId": "a"}
_MAIL = {"id": "m", "senderId": "a", "senderName": "Ann", "targetId": "b", "delivery": "quiet", "content": [TEXT]}
_SEARCH = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": [TEXT]}]}
_SEARCH["tools"] = [{"type": "web_search_20250305", "name": "web_search", "max_uses": 1}]
_JOB = {"jobId": "j", "owner": "s", "kind": "bash", "label": "ls", "startedAt": 1}
_RATING = {"messageId": "m", "rating": "positive", "version": "1", "createdAt": 1, "updatedAt": 2, "note": ""}
_AGENT = {"agentProvider": "p", "agentModel": "m", "agentReasoningEffort": "high", "persona": "Terse"}
_HOOK = {"turn": 1, "point": "PreToolUse", "handlerId": "h"}

# Events that are valid anywhere in a log.
FREE_EVENTS = [
    ("agent-preset/selected", {"agentPreset": "code"}),
    ("approval/asked", {"id": "a1", "toolName": "bash", "callId": "c", "reason": "Writes"}),
    ("approval/decided", {"id": "a1", "outcome": "allowed-once"}),
    ("approval/policy", {"policy": "ask", "source": "delegation"}),
    ("deliverables/presented", {"turn": 1, "callId": "c", "files": [{"path": "a.pdf"}]}),
    ("feedback/message-delete", {"sessionId": "s", "messageId": "m"}),
    ("feedback/message-put", {"sessionId": "s", "item": _RATING}),
    ("feedback/record", {"text": "Good"}),
    ("goal/change", {**GOAL_CHANGE, "operation": "create", **GOAL_STATE}),
    ("goal/change", {**GOAL_CHANGE, "operation": "clear", **GOAL_CLEARED}),
    ("goal/change", {**GOAL_CHANGE, "operation": "block", **GOAL_STATE,
                     "goal": {**GOAL, "phase": "blocked", "blockedReason": {"code": "stuck", "message": "Stuck"}}}),
    ("hook/invoked", {**_HOOK, "dialect": "codex", "matcher": "*"}),
    ("hook/result", {**_HOOK, "decision": "allow", "durationMs": 0.5, "exitCode": -1, "stderrSummary": ""}),
    ("job/registered", _JOB),
    ("job/settled", {**_JOB, "finishedAt": 2, "status": "killed", "cause": "kill", "producerReported": False}),
    ("model/selection", {**ROUTE, "reasoningEffort": "low"}),
    ("permission/preset", {"preset": "read-only"}),
    ("plan/mode", {"active": True}),
    ("sandbox/mode", {"mode": "read-only", "source": "delegation"}),
    ("schedule/change", {**_CREATE, "schedule": {**_SCHEDULE, "kind": "at"}}),
    ("schedule/change", {**_CREATE, "schedule": {**_SCHEDULE, "kind": "after", "afterSeconds": 1}}),
    ("schedule/change", {**_CREATE, "schedule": {**_SCHEDULE, "kind": "every", "everySeconds": 300}}),
    ("schedule/change", {"version": 1, "operation": "delete", "id": "s1"}),
    ("schedule/change", {"version": 1, "operation": "dispatch", "id": "s1", "acceptedAt": _SCHEDULE["scheduledAt"]}),
    ("session/end-seed", {}),
    ("subagent/descriptor", {"version": 3, "provider": "spawn", "mode": "one-shot", "label": "Look"}),
    ("subagent/descriptor", {"version": 3, "provider": "fork", "mode": "continuable", "label": "Look", **_AGENT,
                             "toolFilter": {"allow": ["read"], "deny": ["bash"]}}),
    ("subagent/model-selection-policy", {"allowedModels": [ROUTE, {**ROUTE, "model": "other"}]}),
    ("team/member", {**_TEAM, "member": {**_MEMBER, "error": "Gone"}}),
    ("team/message/delivered", {**_TEAM, "messageId": "m", "targetId": "b"}),
    ("team/message/queued", {**_TEAM, "message": _MAIL}),
    ("team/task", {**_TEAM, "task": {**_TASK, "blockedBy": ["j"], "writeScopes": ["src"]}}),
    ("todo/write", {"todos": [{"content": "Fix", "status": "pending"}]}),
    ("tool-workflow/agent-end", {"runId": "w", "seq": 1, "outcome": "failed"}),
    ("tool-workflow/agent-start", {"runId": "w", "seq": 1, "label": "", "childId": "c", "phase": "One"}),
    ("tool-workflow/run-end", {"runId": "w", "stopReason": "cancelled"}),
    ("tool-workflow/run-start", {"runId": "w", "name": "Audit"}),
    ("web/deepseek-search-llm-request", {"endpoint": "search", "apiVersion": "1", "body": _SEARCH}),
    ("working-directory/change", {"cwd": "/srv"}),
    ("workspace/changes", {"turn": 1}),
]  # fmt: skip
