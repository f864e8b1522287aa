"""The only things that a repair makes up. Each says so in its id or its text."""

from typing import Any

from dsh_triage.log.old.v3 import SYSTEM_PROMPT_PLUGIN
from dsh_triage.schema.event_types import NOT_STARTED_TEXT
from dsh_triage.schema.formats import Format
from dsh_triage.schema.values import Object

UNKNOWN = "unknown"
UNKNOWN_TOOL = "unknown_tool"
INTERRUPTED_ID = "interrupted-tool-result-"
FORKED_ID = "forked-tool-result-"


def text(what: str) -> Object:
    return {"type": "text", "text": f"[Placeholder from dsh-triage: {what}]"}


def message_id(*parts: object) -> str:
    return "-".join(map(str, ("dsh-triage", *parts)))


def plugin_source(form: Format, plugin: str) -> Object:
    return {"kind": "plugin", "plugin": plugin} if form.has_plugin_source else {"kind": f"plugin:{plugin}"}


def system_source(form: Format) -> Object:
    return plugin_source(form, SYSTEM_PROMPT_PLUGIN) if form.has_plugin_source else {"kind": "system-prompt"}


def tool_message(form: Format, own_id: str, call_id: str, content: list[Any], is_error: bool) -> Object:
    result = {"toolCallId": call_id, "content": content, "isError": is_error}
    source = {"kind": "tool", "callId": call_id}
    if form.has_tool_role:
        return {"role": "tool", "source": source, **result, "id": own_id}
    return {"source": source, "content": [{"type": "tool-result", **result}], "role": "user", "id": own_id}


def missing_result(form: Format, call_id: str, seq: int, started: bool, id_prefix: str = INTERRUPTED_ID) -> Object:
    """The `message` and `error` with which DSH itself closes a call. It dictates the text for one never started."""
    if started:
        block = text("the log has no result for this call, so its outcome is unknown.")
        error = {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}
    else:
        block = {"type": "text", "text": NOT_STARTED_TEXT}
        error = {"name": "ToolNotStartedError", "code": "TOOL_NOT_STARTED"}
    return {
        "message": tool_message(form, f"{id_prefix}{call_id}-{seq}", call_id, [block], True),
        "error": error,
    }
