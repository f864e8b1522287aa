"""The event types of format V4, in the DSH release that the rules follow."""

MESSAGE_ROLES = {
    "system/message": "system",
    "developer/message": "developer",
    "user/message": "user",
    "assistant/message": "assistant",
    "tool/result": "tool",
}
SURFACE_TYPES = frozenset(MESSAGE_ROLES)
MESSAGE_LISTS = {"agent/inbox/spliced": "inserted", "session/title-llm-request": "messages"}
"""The events that carry a list of messages, and its key."""

_FAMILIES = {
    "agent-preset": "selected",
    "agent": "inbox/spliced",
    "approval": "asked decided policy",
    "assistant": "attempt message",
    "command": "done run",
    "compaction": "end prune start summary",
    "deliverables": "presented",
    "developer": "message",
    "feedback": "message-delete message-put record",
    "goal": "change",
    "hook": "invoked result",
    "image": "offload",
    "job": "registered settled",
    "llm": "retry retry-started",
    "model": "selection",
    "permission": "preset",
    "plan": "mode",
    "request": "context header",
    "sandbox": "mode",
    "schedule": "change",
    "session-log-deepseek": "delivery-accepted",
    "session": "end-seed title title-llm-request",
    "step": "end start",
    "subagent": "catalog descriptor model-selection-policy",
    "system": "message",
    "team": "member message/delivered message/queued task",
    "todo": "write",
    "tool-workflow": "agent-end agent-start run-end run-start",
    "tool": "call ptc-dispatch ptc-dispatch-start result",
    "turn": "end start",
    "user": "message",
    "web": "deepseek-search-llm-request",
    "working-directory": "change",
    "workspace": "changes",
}
KNOWN_TYPES = frozenset(f"{family}/{name}" for family, names in _FAMILIES.items() for name in names.split())

RENAMED_IN_V1 = {f"compact/{name}": f"compaction/{name}" for name in ("start", "summary", "end", "prune")}
RENAMED_IN_V3 = {"tool/code-dispatch-start": "tool/ptc-dispatch-start", "tool/code-dispatch": "tool/ptc-dispatch"}

NEWER_RELEASE_TYPES = frozenset({"team/mode", "subagent-name/bound"})
"""In DSH's sources, but refused by this release."""

NOT_STARTED_TEXT = (
    "The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed."
)
"""The only text that DSH accepts in the result of a call that never started."""
