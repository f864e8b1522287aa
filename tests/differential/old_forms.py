"""Other ways in which old releases stored the same things. DSH's conversion tolerates them all."""

import json

from tests.differential.payloads import FAILURE, GOAL_CHANGE, GOAL_CLEARED, GOAL_STATE

_DELTAS = {"text-chunks": "text-delta", "reasoning-chunks": "reasoning-delta", "tool-call-chunks": "tool-call-delta"}
_EARLY_REASONS = [
    *({"kind": "aborted"}, {"kind": "disposed"}, {"kind": "error", "step": 1, "failure": FAILURE}),
    *({"kind": "error", "step": 1, "message": "Bad"}, {"kind": "error", "step": 1, "message": "Bad", "code": "X"}),
]


def unpack(row):
    """The `assistant/chunk` events that a packed row stands for, or else the row."""
    if "seq0" not in row:
        return [row]
    data, time, events = row["data"], row["time0"], []
    for offset, (piece, wait) in enumerate(zip(data.get("texts") or data["args"], [0, *data["dt"]], strict=True)):
        time += wait
        chunk = {"type": _DELTAS[row["type"]], **{key: data[key] for key in ("index", "id", "name") if key in data}}
        chunk["text" if "texts" in data else "argumentsDelta"] = piece
        payload = {"turn": data["turn"], "step": data["step"], "chunk": chunk}
        events.append({"type": "assistant/chunk", "seq": row["seq0"] + offset, "time": time, "data": payload})
    return events


def use_early_forms(rng, rows):
    """Rewrites some events of a v0 or v1 log in place."""
    forms = [_goal_message]
    if rows[0]["version"] == 0:
        forms += [_flat_messages, _steering, _turn_edges, _no_chain_ids, _compact_names, _message_prefix]
    for form in rng.sample(forms, rng.randint(1, len(forms))):
        for event in rows[1:]:
            form(rng, event, event["data"])
    rows[:] = json.loads(json.dumps(rows))


def _is_plain_prompt(event):
    return event["type"] == "user/message" and event["surfaceOp"] == "append" and "id" in event["data"]


def _goal_message(rng, event, data):
    if _is_plain_prompt(event) and data["source"]["kind"] != "user":
        operation, state, revision = rng.choice([("create", GOAL_STATE, 1), ("clear", GOAL_CLEARED, 2)])
        change = {**GOAL_CHANGE, "operation": operation, **state}
        data["source"] = {"kind": "goal", "goalId": "g1", "revision": revision, "round": 0, "change": change}
        text = json.dumps(state, separators=(",", ":"))
        data["content"] = [{"type": "text", "text": f"<goal_state>{text}</goal_state>"}]


def _flat_messages(rng, event, data):
    if event["type"] == "user/message":
        del data["id"], data["role"]
    elif event["type"] == "assistant/message":
        message = data.pop("message")
        del message["source"]["kind"]
        data |= {"content": message["content"], "provenance": message["source"]}
    elif event["type"] == "tool/result" and data.get("error", {}).get("code") != "TOOL_NOT_STARTED":
        result = data.pop("message")["content"][0]
        data |= {"callId": result["toolCallId"], "content": result["content"], "isError": result.get("isError", False)}


def _steering(rng, event, data):
    if _is_plain_prompt(event) and rng.random() < 0.5:
        payload = rng.choice([{"message": data}, {"content": data["content"], "source": data["source"]}])
        event |= {"type": "steering/message", "data": {"turn": 1, **payload}}


def _turn_edges(rng, event, data):
    if event["type"] == "turn/start":
        data["trigger"] = {"kind": "message", "source": {"kind": "user"}}
    elif event["type"] == "turn/end":
        data["reason"] = rng.choice(_EARLY_REASONS)


def _no_chain_ids(rng, event, data):
    if event["type"].startswith("compact") or event["type"] == "user/message":
        data.get("source", data).pop("compactionId", None)
    elif event["type"] == "llm/retry":
        del data["retryId"]
    elif event["type"] == "llm/retry-started":  # Such logs had none, and its id could not be known.
        event |= {"type": "plan/mode", "data": {"active": False}}


def _compact_names(rng, event, data):
    event["type"] = event["type"].replace("compaction/", "compact/")


def _message_prefix(rng, event, data):
    if event["type"] == "request/header":
        data["header"] |= {"messagePrefix": [], "tools": [], "adapterDefaults": {}}
