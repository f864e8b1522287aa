"""What may stay in a redacted log, and where. Formats v0 to V4 share the table. `rules.py` says how to read it."""

import json
from functools import lru_cache

from dsh_triage.redaction import names, texts
from dsh_triage.redaction.rules import GONE, IF_STRING, NUMBER, Rule, gone, numbers, one_of, redact
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.values import LONE_SURROGATE, dump_json, parse_exactly

Fields = dict[str, Rule]

_PATH, _CALL_ID = StandIns.path, StandIns.call_id
_TODO: Fields = {"content": GONE, "status": one_of("pending in_progress completed")}
_ARGUMENTS: Fields = {
    **gone("""description justification old_string new_string old_str new_str replace_all content file_text
        pattern include code script prompt message url queries uri job_id agent_id wait run_in_background"""),
    **numbers("offset limit view_range timeoutMs timeout_ms"),
    **dict.fromkeys(("file_path", "path", "workdir", "cd", "cwd"), _PATH),
    "command": texts.command,
    "sandbox_permissions": names.SANDBOX,
    "todos": _TODO,
}


@lru_cache(maxsize=8)  # The same arguments come in the deltas, the block, the message and the call.
def arguments(stand_ins: StandIns, written: str) -> str:
    """A call's arguments are JSON in a string, and DSH compares them as strings, spaces and all."""
    if LONE_SURROGATE.search(written):
        written = written.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    try:
        value = None if LONE_SURROGATE.search(written) else parse_exactly(written.encode())
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        return stand_ins.text(written)
    redacted = redact(stand_ins, value, _ARGUMENTS)
    if dump_json(value) == written:
        return dump_json(redacted)
    return dump_json(redacted) + (
        " " if json.dumps(value, ensure_ascii=False) == written else stand_ins.spaces(written)
    )


def _delta(_: StandIns, text: str) -> str:
    """Holds the place of a piece of a stream, until the stand-in for the whole is dealt out."""
    return text and "x"


_STEP = numbers("turn step")
_ROUTE: Fields = {"provider": names.PROVIDER, "model": names.MODEL}
_USAGE = numbers("inputTokens outputTokens totalTokens cacheReadTokens cacheWriteTokens reasoningTokens")
_FAILURE: Fields = {
    "code": names.ERROR_CODE,
    **numbers("status providerRetryAfterMs offloadImages"),
    **gone("message requestId"),
}
_SPAN: Fields = {"shadowedRange": numbers("start end"), **numbers("shadowedSeqs shadowedTokenCount")}
_REPLAY: Fields = {
    "response": {"kind": one_of("deepseek-messages"), "version": NUMBER, "model": names.MODEL},
    "blocks": {"type": names.BLOCK_TYPE},
}

_ANY_BLOCK: Fields = {
    "type": names.BLOCK_TYPE,
    **dict.fromkeys(("id", "toolCallId"), _CALL_ID),
    **dict.fromkeys(("name", "toolName"), names.TOOL),
    "arguments": arguments,
    "attachment": {
        "mediaType": one_of("image/png image/jpeg image/webp image/gif"),
        "originalDimensions": gone("width height"),
        **gone("attachmentId bytes width height name"),
    },
    **gone("isError tool"),
}
_OUTPUT: Fields = {**_ANY_BLOCK, "text": texts.output}
_OUTPUT["content"] = _OUTPUT
_BLOCK: Fields = {**_ANY_BLOCK, "text": texts.prose, "content": _OUTPUT}

_GOAL: Fields = {
    "kind": one_of("goal/change"),
    "operation": one_of("create edit pause resume complete block clear"),
    "cleared": {"id": GONE, "revision": NUMBER},
    "goal": {
        "phase": one_of("active paused blocked complete"),
        "blockedReason": gone("code message"),
        **gone("id objective"),
        **numbers("revision maxGoalRounds"),
    },
    **numbers("version clearedAt roundsStarted createdAt updatedAt"),
}
_SOURCE: Fields = {
    **dict.fromkeys(("kind", "plugin"), names.SOURCE),
    **_ROUTE,
    "callId": _CALL_ID,
    "compactionId": StandIns.legacy_id,
    "replayState": _REPLAY,
    "form": one_of("instructions catalog snapshot notice relay recall"),
    "sections": gone("name text"),
    "entries": gone("name description"),
    "changes": {"action": one_of("set replace remove"), **gone("scope path digest")},
    "change": _GOAL,
    "references": {
        **gone("sessionId label compacted truncated omittedBytes"),
        **numbers("capturedThroughSeq capturedFormatVersion inputIndex"),
        **numbers("originalMessages retainedMessages omittedMessages"),
    },
    **numbers("version revision round"),
    **gone("""rpcId clientTimeZone summary sourceCommandId baseline baselineIdentity teamId messageId
        senderId senderName goalId name update senderSessionId source deliveryId ruleId"""),
}
_MESSAGE: Fields = {
    "id": StandIns.message_id,
    "role": one_of("system developer user assistant tool"),
    "content": _BLOCK,
    "source": _SOURCE,
    "toolCallId": _CALL_ID,
    "isError": GONE,
}

_CHUNK: Fields = {
    "type": one_of("block-start text-delta reasoning-delta tool-call-delta block-end usage finish"),
    "index": NUMBER,
    "blockType": names.BLOCK_TYPE,
    **dict.fromkeys(("text", "argumentsDelta"), _delta),
    "id": _CALL_ID,
    "name": names.TOOL,
    "block": _BLOCK,
    "usage": _USAGE,
    "reason": {"kind": one_of("stop tool-calls max-tokens aborted error"), "failure": _FAILURE},
    "replayState": _REPLAY,
}
_RUN: Fields = {**numbers("index dt"), "id": _CALL_ID, "name": names.TOOL, "texts": _delta, "args": _delta}
_STREAM: Fields = {
    "type": one_of("chunk text-chunks reasoning-chunks tool-call-chunks"),
    **numbers("time time0"),
    "chunk": _CHUNK,
    **_RUN,
}

_OUTCOME: Fields = {
    "content": _OUTPUT,
    "isError": GONE,
    "error": {"name": names.ERROR_NAME, "code": names.ERROR_CODE, "reason": GONE},
    "meta": {
        **dict.fromkeys(("path", "cwd"), _PATH),
        **numbers("offset totalLines"),
        "lines": {"number": NUMBER, "text": GONE},
        "diffs": {"path": _PATH, **gone("oldText newText")},
        "operation": one_of("create update"),
    },
}
_DISPATCH: Fields = {
    **dict.fromkeys(("rootCallId", "parentCallId", "subCallId"), _CALL_ID),
    "name": names.TOOL,
    "arguments": _ARGUMENTS,
}
_COMPACTION: Fields = {"turn": NUMBER, "compactionId": StandIns.legacy_id, "sourceCommandId": GONE}
_RETRY: Fields = {**_STEP, "retryId": StandIns.legacy_id, "retry": NUMBER}
_CHILD: Fields = {"version": NUMBER, "mode": one_of("one-shot continuable unknown external"), "label": GONE}
_TEAM: Fields = {"version": NUMBER, "teamId": GONE}
_DELEGATION = one_of("delegation")
_JOB: Fields = {
    "kind": names.TOOL,
    "startedAt": NUMBER,
    "toolCall": {"callId": _CALL_ID, "rootCallId": _CALL_ID},
    **gone("jobId owner label"),
}
_WORKFLOW_END = one_of("completed cancelled error failed")

HEADER: Fields = {
    "type": names.EVENT_TYPE,
    **numbers("version createdAt delegationDepth seedLength"),
    **gone("id parentSession isSeeded sandboxMode approvalPolicy"),
    "cwd": _PATH,
    "origin": one_of("subagent side"),
    "agentPreset": names.PRESET,
}
ENVELOPE: Fields = {
    "type": names.EVENT_TYPE,
    **numbers("seq time seq0 time0 sourceEventSeqs"),
    **gone("ignorable data"),
    "surfaceOp": {IF_STRING: one_of("append"), "op": one_of("replace"), **numbers("start end startSeq endSeq")},
}
PAYLOADS: dict[str, Fields] = {
    "turn/start": {"turn": NUMBER, "trigger": {"kind": GONE}},
    "turn/end": {
        "turn": NUMBER,
        "reason": {
            "kind": one_of("completed max-tokens blocked aborted error interrupted forked disposed"),
            "reason": {"kind": one_of("user parent disposed legacy hook"), "reason": GONE},
            **dict.fromkeys(("error", "failure"), _FAILURE),
            "step": NUMBER,
            "message": GONE,
            "code": names.ERROR_CODE,
        },
    },
    "step/start": _STEP,
    "step/end": _STEP,
    "user/message": {**_MESSAGE, "turn": NUMBER, "message": _MESSAGE},
    "system/message": {**_STEP, "message": _MESSAGE},
    "developer/message": {**_STEP, "message": _MESSAGE, "headerSeq": NUMBER},
    "assistant/message": {
        **_STEP,
        "message": _MESSAGE,
        "usage": _USAGE,
        "interrupted": GONE,
        "stream": _STREAM,
        "content": _BLOCK,
        "provenance": _SOURCE,
    },
    "assistant/attempt": {**_STEP, "stream": _STREAM},
    "assistant/chunk": {**_STEP, "chunk": _CHUNK},
    **{f"{kind}-chunks": _STEP | _RUN for kind in ("text", "reasoning", "tool-call")},
    "tool/call": {**_STEP, "callId": _CALL_ID, "name": names.TOOL, "arguments": arguments},
    "tool/result": {**_STEP, **_OUTCOME, "callId": _CALL_ID, "message": {**_MESSAGE, "content": _OUTPUT}},
    "tool/ptc-dispatch-start": _DISPATCH,
    "tool/ptc-dispatch": _DISPATCH | _OUTCOME,
    "request/header": {
        "header": {
            "config": {**_ROUTE, "reasoningEffort": names.EFFORT, **numbers("temperature maxTokens"), "stop": GONE},
            "adapterDefaults": gone("reasoningEffort maxTokens"),
            "tools": {"name": names.TOOL, **gone("description parameters deferLoading")},
            **gone("system messagePrefix"),
        },
        "reason": one_of("initial resume change series fallback"),
        "startsSeries": GONE,
    },
    "request/context": {**_ROUTE, "contextWindow": NUMBER, "systemPromptUpdate": one_of("in-history")},
    "llm/retry": {
        **_RETRY,
        "provider": names.PROVIDER,
        "mode": one_of("normal always"),
        "policyKey": GONE,
        **numbers("maxRetries delayMs"),
        "failure": _FAILURE,
    },
    "llm/retry-started": _RETRY,
    "compaction/start": _COMPACTION,
    "compaction/end": {**_COMPACTION, "error": GONE},
    "compaction/prune": _SPAN,
    "compaction/summary": {
        **(_COMPACTION | _SPAN | _ROUTE),
        **dict.fromkeys(("summary", "rawOutput"), _BLOCK),
        "maxTokens": NUMBER,
        "usage": _USAGE,
        "llmStreamCall": GONE,
    },
    "image/offload": {"targets": numbers("seq imageIndexes")},
    "session/title": {
        "title": GONE,
        "messageSeqs": NUMBER,
        "source": {"kind": names.SOURCE, "provider": GONE, "model": _ROUTE},
    },
    "session/title-llm-request": {
        **gone("titleProvider system"),
        **numbers("messageSeqs maxTokens"),
        "route": _ROUTE,
        "messages": _MESSAGE,
    },
    "session/end-seed": gone("inherited"),
    "agent/inbox/spliced": {
        "target": one_of("next-turn next-step"),
        **numbers("start removedCount"),
        "inserted": _MESSAGE,
        "outcome": one_of("canceled"),
    },
    "subagent/descriptor": {
        **_CHILD,
        **dict.fromkeys(("provider", "agentProvider"), names.PROVIDER),
        "agentModel": names.MODEL,
        "agentReasoningEffort": names.EFFORT,
        "persona": GONE,
        "toolFilter": {"allow": names.TOOL, "deny": names.TOOL},
    },
    "subagent/catalog": {**_CHILD, "childId": GONE, "childCreatedAt": NUMBER, "name": GONE},
    "subagent/model-selection-policy": {"allowedModels": _ROUTE},
    "command/run": {**gone("commandId args"), "name": one_of("compact plan goal"), "source": {"kind": names.SOURCE}},
    "command/done": {**gone("commandId text"), "kind": one_of("success error"), "sourceEventSeq": NUMBER},
    "approval/asked": {**gone("id reason"), "toolName": names.TOOL, "callId": _CALL_ID},
    "approval/decided": {"id": GONE, "outcome": one_of("allowed-once rejected cancelled unavailable")},
    "approval/policy": {"policy": one_of("ask never"), "source": _DELEGATION},
    "sandbox/mode": {"mode": names.SANDBOX, "source": _DELEGATION},
    "permission/preset": {"preset": names.SANDBOX},
    "plan/mode": gone("active"),
    "agent-preset/selected": {"agentPreset": names.PRESET},
    "model/selection": {**_ROUTE, "reasoningEffort": names.EFFORT},
    "todo/write": {"todos": _TODO},
    "goal/change": _GOAL,
    "schedule/change": {
        "version": NUMBER,
        "operation": one_of("create delete dispatch"),
        "id": StandIns.trimmed,
        "acceptedAt": names.INSTANT,
        "schedule": {
            "id": StandIns.trimmed,
            "kind": one_of("at after every"),
            "prompt": GONE,
            "scheduledAt": names.INSTANT,
            **numbers("afterSeconds everySeconds"),
        },
    },
    "hook/invoked": {"turn": NUMBER, "dialect": one_of("claude-code codex"), **gone("point handlerId matcher")},
    "hook/result": {**numbers("turn durationMs exitCode"), **gone("point handlerId decision stderrSummary")},
    "feedback/record": gone("text category"),
    "feedback/message-put": {
        "sessionId": GONE,
        "item": {
            "rating": one_of("positive negative"),
            **numbers("createdAt updatedAt"),
            **gone("messageId version note category"),
        },
    },
    "feedback/message-delete": gone("sessionId messageId"),
    "team/member": {
        **_TEAM,
        "member": {
            "context": one_of("fresh fork"),
            "phase": one_of("provisioning active failed"),
            **gone("id name description provider error"),
        },
    },
    "team/task": {
        **_TEAM,
        "task": {
            "revision": NUMBER,
            "status": one_of("pending in_progress completed deleted"),
            **gone("id subject description blockedBy writeScopes ownerId"),
        },
    },
    "team/message/queued": {
        **_TEAM,
        "message": {"delivery": one_of("quiet wakeup"), "content": _BLOCK, **gone("id senderId senderName targetId")},
    },
    "team/message/delivered": _TEAM | gone("messageId targetId"),
    "tool-workflow/run-start": gone("runId name"),
    "tool-workflow/run-end": {"runId": GONE, "stopReason": _WORKFLOW_END},
    "tool-workflow/agent-start": {"seq": NUMBER, **gone("runId label childId phase")},
    "tool-workflow/agent-end": {"seq": NUMBER, "runId": GONE, "outcome": _WORKFLOW_END},
    "web/deepseek-search-llm-request": {
        **gone("endpoint apiVersion"),
        "body": {
            "model": names.MODEL,
            "max_tokens": NUMBER,
            "messages": _MESSAGE,
            "tools": {"type": one_of("web_search_20250305"), "name": names.TOOL, "max_uses": NUMBER},
        },
    },
    "session-log-deepseek/delivery-accepted": {"sessionId": GONE, **numbers("throughSeq sessionFormatVersion")},
    "deliverables/presented": {"turn": NUMBER, "callId": _CALL_ID, "files": gone("path description")},
    "workspace/changes": {"turn": NUMBER},
    **{kind: {"cwd": _PATH} for kind in DIRECTORY_CHANGES},
    "team/mode": gone("enabled"),
    "action-cards/decision": gone("cardId action phase data"),
    "job/registered": _JOB,
    "job/settled": {
        **_JOB,
        "finishedAt": NUMBER,
        "status": one_of("completed killed failed"),
        "cause": one_of("producer kill teardown"),
        **gone("producerReported detail"),
    },
}
