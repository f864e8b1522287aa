"""Edits for the rules that a blind change seldom reaches. Each puts one value at one path of one kind of event."""

from copy import deepcopy

from tests.differential.payloads import BLOCKS, TEXT
from tests.differential.value_edits import LITERAL, pick_row

_MESSAGES = "system/message developer/message assistant/message tool/result"
_NESTED_RESULT = {"type": "tool-result", "toolCallId": "c", "content": [TEXT]}
_PLUGIN = {"kind": "plugin", "plugin": "acme"}
_NOT_STARTED = {"name": "ToolNotStartedError", "code": "TOOL_NOT_STARTED"}
_SAME_AS_ANOTHER = object()

# Event types, a path below `data`, and the values to try there.
_TARGETS = [
    ("llm/retry llm/retry-started", "retryId", ["other", _SAME_AS_ANOTHER]),
    ("llm/retry", "policyKey", ["other", None, [], 1, True]),
    ("request/header", "header.tools.0.deferLoading", [True, False, 1, None]),
    ("request/header", "header.tools.0", [{"name": "read"}, {"name": "read", "description": "", "parameters": []}]),
    ("request/header", "header.tools", [[], None, {}, "x"]),
    ("request/header", "header.adapterDefaults", [{}, [], {"maxTokens": 1}, {"temperature": True}]),
    ("request/header", "header.system", ["", "Another prompt", None]),
    ("request/header", "reason", ["fallback"]),
    ("developer/message", "headerSeq", [0, 5, 6, 999, -0.0]),
    ("subagent/catalog", "childId", [_SAME_AS_ANOTHER]),
    ("subagent/catalog", "colour", ["red"]),
    ("subagent/descriptor", "version", [2, 4, "3"]),
    ("subagent/model-selection-policy", "allowedModels.1", [_SAME_AS_ANOTHER, {"provider": "a"}]),
    ("command/run", "commandId", [_SAME_AS_ANOTHER]),
    ("command/done", "sourceEventSeq", [0, 3, 999]),
    ("command/done", "kind", ["error"]),
    ("tool/ptc-dispatch-start tool/code-dispatch-start", "subCallId", [_SAME_AS_ANOTHER]),
    ("tool/ptc-dispatch tool/code-dispatch", "arguments.n", [False, -0.0, 0.0, LITERAL + "-0", None]),
    ("tool/ptc-dispatch tool/code-dispatch", "content", [[block] for block in BLOCKS]),
    ("tool/result", "message.content.0.content", [[_NESTED_RESULT], [TEXT, None], "bare"]),
    ("tool/result", "error", [_NOT_STARTED, None, {"name": "E", "code": "E"}]),
    ("tool/result", "meta.lines", [True, 1.0, 2]),
    ("tool/result", "message.id", ["forked-tool-result-x-1", "interrupted-tool-result-x-01", _SAME_AS_ANOTHER]),
    (_MESSAGES, "message.role", ["developer"]),
    (_MESSAGES, "message.source", [_PLUGIN, {"kind": "novel"}]),
    (_MESSAGES, "message.content.0", [None, *BLOCKS]),
    ("user/message", "role", ["developer"]),
    ("user/message", "source", [_PLUGIN, {"kind": "novel"}, {"kind": "user-question-reply"}]),
    ("agent/inbox/spliced", "inserted.0.id", [_SAME_AS_ANOTHER, None, 1, {}]),
    ("assistant/message", "usage", [None]),
    ("assistant/message assistant/attempt", "stream.-1", [None, {"type": "chunk"}]),
    ("assistant/message", "stream.-1.chunk.reason.kind", ["max-tokens"]),
    ("assistant/message", "interrupted", [True]),
    ("turn/end", "reason", [None, {}, "completed"]),
    ("session-log-deepseek/delivery-accepted", "sessionFormatVersion", [0, 1, 2, 3, 4, 5]),
    ("session-log-deepseek/delivery-accepted", "sessionId", ["other"]),
]


def _place(row, path):
    """The holder of the path's last step and that step, if the row has such a holder."""
    *steps, last = [int(step) if step.lstrip("-").isdigit() else step for step in f"data.{path}".split(".")]
    try:
        for step in steps:
            row = row[step]
    except (KeyError, IndexError, TypeError):
        return None
    fits = isinstance(row, dict) if isinstance(last, str) else isinstance(row, list) and len(row) > max(last, 0)
    return (row, last) if fits else None


def aimed_value(rng, rows):
    for types, path, values in rng.sample(_TARGETS, len(_TARGETS)):
        place = _place(pick_row(rng, rows, *types.split()), path)
        if place:
            holder, key = place
            value = rng.choice(values)
            if value is _SAME_AS_ANOTHER and isinstance(key, int):
                value = holder[0]
            elif value is _SAME_AS_ANOTHER:
                other, _ = _place(pick_row(rng, rows, *types.split()), path) or place
                value = other.get(key)
            holder[key] = deepcopy(value)
            return
