"""Edits to one value, anywhere in one row. Each takes the random source and the rows, header first."""

from copy import deepcopy

from dsh_triage.schema.event_types import KNOWN_TYPES
from tests.differential.payloads import BLOCKS, FAILURE, IMAGE, SOURCES, TEXT, TOOLS, TURN_ENDS, USAGE

LITERAL = "@literal:"
"""Starts a string that is stored as bare JSON text, for what Python would write in another way."""

_ODD = [
    *(None, None, None, True, False, 0, 1, -1, 2, 1.5, 1.0, -0.0, 2**31, 2**53 - 1, 2**53, 10**25),
    *("", " ", "x", "0", "append", "\ud83d", "constructor", "__proto__", [], [], [None], [0], [[]], [{}], ["x"]),
    *({}, {}, {"x": 1}, {"kind": "x"}, {"type": "x"}, {"length": 1}),
    *(LITERAL + text for text in ("-0", "1e0", "1e400", "-1e400", "1e-400", "-1e-400", "9007199254740991.4")),
]
_OLD_TYPES = ["assistant/chunk", "tool/code-dispatch", "tool/code-dispatch-start", "steering/message", "mode/set"]
_OLD_TYPES += ["compact/start", "compact/end", "request/header-delta", "text-chunks", "reasoning-chunks"]
EVENT_TYPES = [*sorted(KNOWN_TYPES), *_OLD_TYPES, "plugin:x", "acme/note", "tool/other", "constructor"]
_PLUGINS = ["compact", "goal", "tools-ptc", "@deepseek-ai/dsh-system-prompt", "dsh-session-title-llm", "acme", ""]
_KINDS = ["user", "model", "tool", "plugin", "system-prompt", "compact-checkpoint", "user-question-reply", "goal"]
_KINDS += ["fallback", "provider", "error", "aborted", "disposed", "stop", "max-tokens", "success", "at", "every"]
_CHUNK_TYPES = ["block-start", "block-end", "text-delta", "reasoning-delta", "tool-call-delta", "usage", "finish"]

# For each key that some rule reads: values that are right somewhere, and so get past the first check.
_PLAUSIBLE = {
    "type": [*(block["type"] for block in BLOCKS), *_CHUNK_TYPES, "chunk", "text-chunks", "tool-call-chunks"],
    "blockType": [block["type"] for block in BLOCKS],
    "block": BLOCKS,
    "content": [[block] for block in BLOCKS] + [[TEXT, TEXT]],
    "rawOutput": [[block] for block in BLOCKS],
    "role": ["user", "assistant", "system", "tool", "developer"],
    "kind": _KINDS,
    "plugin": _PLUGINS,
    "source": [*SOURCES, *({"kind": "plugin", "plugin": name} for name in _PLUGINS), "delegation"],
    "form": ["instructions", "catalog", "snapshot", "notice", "relay", "recall"],
    "reason": [*TURN_ENDS, "fallback", "initial", "resume", "change", "series"],
    "error": [{"name": "ToolNotStartedError", "code": "TOOL_NOT_STARTED"}, {"name": "E", "code": "E"}, FAILURE],
    "code": ["TOOL_NOT_STARTED", "TOOL_OUTCOME_UNKNOWN"],
    "name": ["plan", "ask_user_question", "ToolNotStartedError"],
    "mode": ["one-shot", "continuable", "unknown", "external", "always", "normal"],
    "operation": ["create", "clear", "delete", "dispatch", "block"],
    "target": ["next-turn", "next-step"],
    "surfaceOp": ["append", {"op": "replace", "startSeq": 5, "endSeq": 5}, {"op": "replace", "start": 4, "end": 4}],
    "sourceEventSeqs": [[0], [1, 0], [0, 0], [[0, 2]], [[1, 1]], [[2, 1]], [3, [0, 1]], [[0, 10**9]], [[0]], [999]],
    "tools": [TOOLS, TOOLS * 2, []],
    "adapterDefaults": [{}, {"reasoningEffort": True}, {"maxTokens": True}, {"stop": True}],
    "usage": [USAGE],
    "attachment": [IMAGE["attachment"]],
    "replayState": [{}, {"blocks": []}, {"blocks": [1]}],
    "stream": [[], [{"type": "chunk", "time": 1, "chunk": {"type": "usage", "usage": USAGE}}]],
    "scheduledAt": ["2026-02-30T10:00:00.000Z", "2026-02-28T10:00:00Z", "0000-01-01T00:00:00.000Z"],
    **{key: [0, 1, 2, 3, 4, 5] for key in ("version", "sessionFormatVersion", "capturedFormatVersion", "seedLength")},
    **{key: [0, 1, 2] for key in ("turn", "step", "headerSeq", "sourceEventSeq", "removedCount", "maxRetries", "seq0")},
    **{key: [True, False] for key in ("ignorable", "isError", "inherited", "interrupted", "isSeeded", "offloaded")},
    **{key: [True, False] for key in ("deferLoading", "startsSeries", "llmStreamCall")},
    **{key: ["x", ""] for key in ("system", "sourceCommandId", "compactionId", "label", "tool", "id", "args", "note")},
    **{key: ["x", "subagent"] for key in ("origin", "parentSession", "sandboxMode", "approvalPolicy", "agentPreset")},
    "cwd": ["/", "relative", "/a/../b"],
}

# Where a key that is absent would mean something, by a key that its holder has.
_NEIGHBOURS = {
    "data": ["ignorable", "surfaceOp", "sourceEventSeqs", "seq0"],
    "createdAt": ["origin", "parentSession", "sandboxMode", "approvalPolicy", "isSeeded", "seedLength", "agentPreset"],
    "config": ["system", "tools", "adapterDefaults"],
    "parameters": ["deferLoading"],
    "toolName": ["tool"],
    "message": ["error", "usage", "interrupted", "headerSeq", "stream", "content"],
    "role": ["isError"],
    "compactionId": ["sourceCommandId", "error", "rawOutput", "llmStreamCall"],
    "commandId": ["sourceEventSeq"],
    "attachment": ["offloaded"],
    "kind": ["form", "plugin", "replayState", "compactionId"],
    "throughSeq": ["sessionFormatVersion"],
    "inputIndex": ["capturedFormatVersion"],
    "retry": ["maxRetries"],
}


def slots(value):
    """Every (holder, key) below a value."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from slots(value[key])


def pick_row(rng, rows, *types):
    """A type first and then a row of it, so that rare types are hit as often as common ones."""
    by_type = {}
    for row in rows:
        if isinstance(row, dict) and isinstance(row.get("type"), str) and (not types or row["type"] in types):
            by_type.setdefault(row["type"], []).append(row)
    return rng.choice(rng.choice(list(by_type.values()))) if by_type else {}


def _pick_slot(rng, rows, wanted=lambda holder, key: True):
    """Likewise a key first. The envelope is the same in every row, so it gets a smaller share."""
    for _ in range(20):
        row = pick_row(rng, rows)
        by_key = {}
        for holder, key in slots(row):
            if wanted(holder, key) and (holder is not row or key not in ("type", "seq", "time") or rng.random() < 0.2):
                by_key.setdefault(key, []).append((holder, key))
        if by_key:
            return rng.choice(rng.choice(list(by_key.values())))
    return {"unused": 0}, "unused"


def lose_field(rng, rows):
    holder, key = _pick_slot(rng, rows)
    del holder[key]


def null_field(rng, rows):
    holder, key = _pick_slot(rng, rows)
    holder[key] = None


def odd_value(rng, rows):
    holder, key = _pick_slot(rng, rows)
    holder[key] = deepcopy(rng.choice(_ODD))


def odd_payload(rng, rows):
    pick_row(rng, rows[1:])["data"] = deepcopy(rng.choice([None, None, None, {}, [], "x", 0, True]))


def plausible_value(rng, rows):
    holder, key = _pick_slot(rng, rows, lambda holder, key: key in _PLAUSIBLE)
    holder[key] = deepcopy(rng.choice(_PLAUSIBLE.get(key, _ODD)))


def borrow_value(rng, rows):
    """Gives a field the value that one like it has elsewhere in the log."""
    holder, key = _pick_slot(rng, rows, lambda holder, key: isinstance(key, str))
    is_id = key.endswith(("id", "Id"))
    alike = [h[k] for h, k in slots(rows) if k == key or (is_id and str(k).endswith("Id") and rng.random() < 0.2)]
    holder[key] = deepcopy(rng.choice([value for value in alike if value != holder[key]] or _ODD))


def add_field(rng, rows):
    holder, key = _pick_slot(rng, rows, lambda holder, key: isinstance(holder, dict))
    likely = [name for present in holder for name in _NEIGHBOURS.get(present, ())]
    key = rng.choice(likely if likely and rng.random() < 0.7 else list(_PLAUSIBLE))
    holder[key] = deepcopy(rng.choice(_PLAUSIBLE[key] if rng.random() < 0.75 else _ODD))


def shift_number(rng, rows):
    holder, key = _pick_slot(rng, rows, lambda holder, key: type(holder[key]) is int)
    holder[key] += rng.choice([-3, -2, -1, -1, 1, 1, 2, 5])


def respell_number(rng, rows):
    """The same number to a careless reader."""
    holder, key = _pick_slot(rng, rows, lambda holder, key: type(holder[key]) in (int, bool) and holder[key] < 10**6)
    number = int(holder[key])
    spellings = [float(number), f"{LITERAL}{number}e0", str(number), number, [number]]
    spellings += {0: [False, -0.0, LITERAL + "-0", LITERAL + "-0"], 1: [True, True]}.get(number, [])
    holder[key] = rng.choice(spellings)


def alter_string(rng, rows):
    holder, key = _pick_slot(rng, rows, lambda holder, key: isinstance(holder[key], str))
    text = str(holder[key])
    if not text.startswith(LITERAL):
        holder[key] = rng.choice(["", text[:-1], text + "0", text + "\n", " " + text, text.upper(), text + "\udc00"])


def alter_list(rng, rows):
    holder, key = _pick_slot(rng, rows, lambda holder, key: isinstance(holder[key], list))
    items = holder[key] or [None]
    extra = deepcopy(rng.choice([rng.choice(items), rng.choice(BLOCKS), rng.choice(BLOCKS), rng.choice(_ODD)]))
    holder[key] = rng.choice(
        [[], items[::-1], items[1:], items[:-1], [*items, extra], [*items, extra], [extra, *items]]
    )


def retype_event(rng, rows):
    event = pick_row(rng, rows[1:])
    event["type"] = rng.choice(EVENT_TYPES)
    if rng.random() < 0.4:
        event["ignorable"] = True


def edit_header(rng, rows):
    rng.choice([lose_field, odd_value, add_field, add_field, plausible_value, respell_number])(rng, rows[:1])


VALUE_EDITS = [
    *(lose_field, null_field, odd_value, plausible_value, add_field) * 3,
    *(borrow_value, shift_number, respell_number, alter_list) * 2,
    *(odd_payload, alter_string, retype_event, edit_header),
]
