"""Every form that conversion puts up with or repairs: name -> (versions, builder)."""

from dsh_triage.demo.downgrade import downgrade
from dsh_triage.schema.values import dump_json
from tests.harness.logs import LogBuilder
from tests.log.old.samples import FAILURE, ROUTE, busy, chunk, find, in_step, insert, plain, remove, said, text
from tests.log.old.scenes import GOAL, GOAL_STATE


def _early_messages():
    rows = downgrade(busy().rows, 0)
    for row in rows:
        data = row.get("data")
        if row["type"] == "user/message":
            del data["id"], data["role"]
        elif row["type"] == "assistant/message":
            data |= {"content": data.pop("message")["content"], "provenance": dict(ROUTE)}
        elif row["type"] == "tool/result":
            block = data.pop("message")["content"][0]
            data |= {"callId": block["toolCallId"], "content": block["content"], "isError": block["isError"]}
    return rows


def _early_compaction_and_retries():
    rows = downgrade(busy().rows, 0)
    for row in rows[1:]:
        row["type"] = row["type"].replace("compaction/", "compact/")
        for holder in (row["data"], row["data"].get("source", {})):
            holder.pop("compactionId", None)
    for row in rows:
        if row["type"] == "llm/retry":
            del row["data"]["retryId"]
        elif row["type"] == "llm/retry-started":
            row["data"]["retryId"] = f"legacy-retry:session-1:{find(rows, 'llm/retry')['seq']}"
    return rows


def _steering():
    flat = {"turn": 1, "content": [text("Stop")], "source": {"kind": "user"}}
    rows = in_step(0, ("steering/message", flat), ("steering/message", {"turn": 1, "message": said({"kind": "user"})}))
    for row in rows[-2:]:
        row["surfaceOp"] = "append"
    return rows


def _edited(version, kind, **changes):
    rows = plain(version)
    find(rows, kind)["data"] |= changes
    return rows


def _header_with(version, **keys):
    return _edited(version, "request/header", header={"config": dict(ROUTE), **keys})


def _goal_message(version):
    source = {"kind": "goal", "goalId": "g", "revision": 1, "round": 0, "change": GOAL}
    return in_step(version, ("user/message", said(source, text(f"<goal_state>{dump_json(GOAL_STATE)}</goal_state>"))))


def _goal_with_a_float(version):
    rows = _goal_message(version)
    rows[-1]["data"]["source"]["change"]["goal"]["maxGoalRounds"] = 3.0
    return rows


def _negative_zero_in_stream(version):
    rows = plain(version)
    find(rows, "assistant/message")["data"]["stream"][0]["time"] = -0.0
    return rows


def restarted(version):
    log = LogBuilder()
    log.start_turn("One")
    log.use("bash", {"command": "ls"}, "cart.py")
    with log.turn("Two"):
        log.prune(log.use("bash", {"command": "ls"}, "cart.py") + 1)
        log.compact("Two turns.")
    return downgrade(log.rows, version)


def _changing_prompt(version):
    headers = [{"config": ROUTE, "system": "One"}, {"config": ROUTE, "system": "Two"}, {"config": ROUTE}]
    return in_step(version, *(("request/header", {"header": header, "reason": "change"}) for header in headers))


def forked(version):
    child = busy().fork("session-2")
    with child.turn("And now?"):
        child.say("Nothing.")
    return downgrade(child.rows, version)


def _cut_without_marker(version):
    rows = forked(version)
    remove(rows, find(rows, "session/end-seed"))
    return rows


def _cut_at_the_end(version):
    rows = plain(version)
    rows[0]["seedLength"] = rows[-1]["seq"] + 1
    return rows


def _cut_off_in_reply(version):
    rows = plain(version)
    return rows[: rows.index(chunk(rows, "usage"))]


def _event_among_chunks(version):
    rows = plain(version)
    for before in (chunk(rows, "usage"), find(rows, "assistant/message")):
        insert(rows, before, "plan/mode", {"active": False})
    return rows


def _cited(version, change):
    rows = plain(version)
    message = find(rows, "assistant/message")
    message["sourceEventSeqs"] = change(message["sourceEventSeqs"])
    return rows


def _unpacked(version):
    """Every packed row spelt out as the chunks it stands for."""
    rows = []
    for row in plain(version):
        if "seq0" not in row:
            rows.append(row)
            continue
        data, time = row["data"], row["time0"]
        for n, (piece, gap) in enumerate(zip(data.get("texts") or data["args"], [0, *data["dt"]], strict=True)):
            time += gap
            part = (
                {"text": piece}
                if "texts" in data
                else {"id": data["id"], "name": data["name"], "argumentsDelta": piece}
            )
            delta = {"type": row["type"].replace("chunks", "delta"), "index": data["index"], **part}
            payload = {"turn": data["turn"], "step": data["step"], "chunk": delta}
            rows.append({"type": "assistant/chunk", "seq": row["seq0"] + n, "time": time, "data": payload})
    return rows


def _plugin_things():
    rows = plain(3)
    insert(rows, find(rows, "step/end"), "cost-meter/sample", [1], ignorable=True, surfaceOp=7)
    insert(rows, find(rows, "step/end"), "subagent/descriptor", {"version": 2})
    find(rows, "user/message")["data"]["content"].append({"type": "audio"})
    result = find(rows, "tool/result")["data"]["message"]
    result["mood"] = result["content"][0]["mood"] = "fine"
    reply = find(rows, "assistant/message", 1)["data"]
    reply["message"]["content"].append({"type": "audio"})
    for part in ({"type": "block-start", "blockType": "audio"}, {"type": "block-end", "block": {"type": "audio"}}):
        reply["stream"].insert(-1, {"type": "chunk", "time": 1, "chunk": {**part, "index": 9}})
    return rows


def _ended(reason):
    return lambda _: _edited(0, "turn/end", reason=reason)


TOLERATED = {
    "flat messages": ((0,), lambda _: _early_messages()),
    "no retry or compaction ids": ((0,), lambda _: _early_compaction_and_retries()),
    "steering": ((0,), lambda _: _steering()),
    "turn trigger": ((0,), lambda _: _edited(0, "turn/start", trigger={"kind": "message", "id": 1})),
    "bare abort": ((0,), _ended({"kind": "aborted"})),
    "disposed": ((0,), _ended({"kind": "disposed"})),
    "error with failure": ((0,), _ended({"kind": "error", "step": 1, "failure": FAILURE})),
    "error with message": ((0,), _ended({"kind": "error", "step": 1, "message": "no"})),
    "message prefix": ((0,), lambda _: _header_with(0, messagePrefix=[])),
    "goal message": ((0, 1), _goal_message),
    "goal message with 3.0 for 3": ((0, 1), _goal_with_a_float),
    "-0 in a stream": ((2, 3), _negative_zero_in_stream),
    "cut without marker": ((0, 1), _cut_without_marker),
    "cut at the end": ((0, 1), _cut_at_the_end),
    "cut off in a reply": ((0, 1), _cut_off_in_reply),
    "event among chunks": ((0, 1), _event_among_chunks),
    "chunks cited as a range": ((0, 1), lambda version: _cited(version, lambda seqs: [seqs[0], [seqs[1], seqs[-1]]])),
    "chunks not cited": ((0, 1), lambda version: _cited(version, lambda _: [])),
    "unpacked chunks": ((0, 1), _unpacked),
    "empty header keys": ((0, 1, 2), lambda version: _header_with(version, tools=[], adapterDefaults={})),
    "changing prompt": ((0, 1, 2), _changing_prompt),
    "restart": ((0, 1, 2, 3), restarted),
    "fork": ((0, 1, 2, 3), forked),
    "plugin events, blocks and keys": ((3,), lambda _: _plugin_things()),
}
