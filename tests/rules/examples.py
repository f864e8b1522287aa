"""For each rule, a log that breaks it and nothing else. Each example writes its log under a root."""

from copy import deepcopy

from dsh_triage.log.writer import encode_row, pack_frame
from tests.harness.logs import LogBuilder, renumber, write_log
from tests.rules.old_examples import OLD_EXAMPLES

EXAMPLES = {rule: lambda root, rows=rows: write_log(root, rows()) for rule, rows in OLD_EXAMPLES.items()}
MARKER = "session-log-deepseek/delivery-accepted"
TOOL = {"name": "bash", "description": "Runs a command", "parameters": {}}
DISPATCH = {"rootCallId": "root", "parentCallId": "root", "subCallId": "root:1", "name": "bash", "arguments": {}}


def busy_log(session_id="session-1"):
    """Two healthy turns, with most kinds of event that rules are about."""
    log = LogBuilder(session_id)
    with log.turn("Run the tests"):
        with log.step():
            log.retries(2)
            log.add("tool/ptc-dispatch-start", dict(DISPATCH))
            log.add("tool/ptc-dispatch", {**DISPATCH, "isError": False, "content": []})
            log.reply("Looking.")
        call = log.use("bash", {"command": "pytest"}, "2 passed")
        log.prune(call + 1)
        log.say("They pass.")
    log.add("command/run", {"commandId": "c1", "name": "compact", "source": {"kind": "user"}})
    log.compact("The tests pass.", in_turn=False)
    log.add("command/done", {"commandId": "c1", "kind": "success"})
    with log.turn("Thanks"):
        log.say("You are welcome.")
    return log


def find(log, kind, nth=0):
    return [event for event in log.events if event["type"] == kind][nth]


def holder_and_key(event, path):
    *parents, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    for key in parents:
        event = event[key]
    return event, last


def put(kind, path, value, nth=0):
    def edit(log):
        holder, key = holder_and_key(find(log, kind, nth), path)
        holder[key] = value

    return edit


def lose(kind, path, nth=0):
    def edit(log):
        holder, key = holder_and_key(find(log, kind, nth), path)
        del holder[key]

    return edit


def drop(kind, nth=0):
    def edit(log):
        log.events.remove(find(log, kind, nth))
        renumber(log.events)

    return edit


def repeat(kind, nth=0):
    def edit(log):
        event = find(log, kind, nth)
        log.events.insert(event["seq"] + 1, deepcopy(event))
        renumber(log.events)

    return edit


def add(kind, data, **envelope):
    return lambda log: log.add(kind, data, **envelope)


def header(**keys):
    return lambda log: log.header.update(keys)


def opening_a_step(log):
    log.start_turn()
    log.start_step()


def developer(content, **data):
    def edit(log):
        opening_a_step(log)
        message = {"id": "d", "role": "developer", "content": content, "source": {"kind": "tools"}}
        log.add("developer/message", {**log.position, "message": message, **data}, surfaceOp="append")

    return edit


def replacing(start, end, cited):
    def edit(log):
        operation = {"op": "replace", "startSeq": start(log), "endSeq": end(log)}
        log.add(
            "user/message", log.message("user", "x", {"kind": "note"}), surfaceOp=operation, sourceEventSeqs=cited(log)
        )

    return edit


def pruning(seq):
    def edit(log):
        span = {"shadowedRange": {"start": seq(log), "end": seq(log)}, "shadowedSeqs": [seq(log)]}
        log.add("compaction/prune", {**span, "shadowedTokenCount": 1})

    return edit


def head(log):
    return log.surface[0]


def newest(log):
    return log.surface[-1]


def two_calls_with_one_id(log):
    content = find(log, "assistant/message", 1)["data"]["message"]["content"]
    content.append(dict(content[0]))


def fork_closer_with_a_stale_seq(log):
    opening_a_step(log)
    call = log.new_call("bash", {})
    log.reply("", [call])
    result = log.events[log.result(call, "Not started.", error="TOOL_NOT_STARTED")]["data"]
    result["error"]["name"] = "ToolNotStartedError"
    result["message"]["id"] = f"forked-tool-result-{call.id}-0"


def message_before_the_system_prompt(log):
    system = find(log, "system/message")["seq"]
    del log.events[system + 2 :]
    log.events[system:] = reversed(log.events[system:])
    renumber(log.events)


def entry(**keys):
    return {"version": 0, "childId": "child", "childCreatedAt": 1, "mode": "one-shot", **keys}


EDITS = {
    "invalid-header": [header(colour="red")],
    "unsupported-version": [header(version=5)],
    "retired-header-field": [header(sandboxMode="read-only")],
    "invalid-row": [lose("step/start", "time", 1)],
    "source-seqs-encoding": [put("tool/result", "sourceEventSeqs", [[0, 2**53 - 1]])],
    "seq-gap": [lambda log: log.events.remove(find(log, "tool/call"))],
    "unknown-event-type": [add("cost-meter/sample", {})],
    "retired-event-type": [add("tool/code-dispatch", {})],
    "event-data": [put("step/end", "data", 1)],
    "message-missing": [lose("assistant/message", "data.message")],
    "message-shape": [lose("user/message", "data.id")],
    "message-source": [lose("assistant/message", "data.message.source.model")],
    "retired-plugin-source": [put("user/message", "data.source", {"kind": "plugin", "plugin": "memory"})],
    "retired-tool-result-block": [put("user/message", "data.content.0.type", "tool-result")],
    "system-message-shape": [put("system/message", "data.message.content.0.text", 1)],
    "developer-message": [developer("a bare string")],
    "developer-tool-change": [developer([{"type": "tool-removal"}])],
    "developer-header": [developer([{"type": "tool-addition", "toolName": "bash"}], headerSeq=0)],
    "developer-role-misplaced": [put("agent/inbox/spliced", "data.inserted.0.role", "developer")],
    "tool-change-misplaced": [put("assistant/message", "data.stream.0.chunk.blockType", "tool-addition")],
    "assistant-content": [put("tool/call", "data.callId", "")],
    "assistant-stream-missing": [lose("assistant/message", "data.stream")],
    "tool-result-shape": [put("tool/result", "data.message.content", "a bare string")],
    "tool-result-error-flag": [put("tool/result", "data.error", {"name": "E", "code": "E"}, nth=1)],
    "fork-result": [fork_closer_with_a_stale_seq],
    "request-header-shape": [put("request/header", "data.header.system", "Be brief.")],
    "request-header-empty": [put("request/header", "data.header.tools", [])],
    "request-config": [lose("request/header", "data.header.config.model")],
    "request-reason": [put("request/header", "data.reason", "fallback")],
    "defer-loading": [put("request/header", "data.header.tools", [{**TOOL, "deferLoading": False}])],
    "surface-op": [lose("user/message", "surfaceOp")],
    "surface-op-misplaced": [put("step/end", "surfaceOp", "append")],
    "source-seqs": [put("assistant/message", "sourceEventSeqs", [0])],
    "turn-start-nested": [drop("turn/end", 1), add("turn/start", {"turn": 3})],
    "turn-sequence": [put("turn/start", "data.turn", True)],
    "turn-end-without-turn": [repeat("turn/end")],
    "turn-end-with-open-step": [drop("step/end", -1)],
    "step-outside-turn": [drop("turn/start", 1)],
    "step-start-nested": [drop("step/end")],
    "step-numbering": [put("step/start", "data.step", 1, nth=1)],
    "step-end-mismatch": [put("step/end", "data.step", 7)],
    "turn-scope": [drop("step/start", 1)],
    "tool-call-duplicate": [two_calls_with_one_id],
    "tool-not-advertised": [put("tool/call", "data.callId", "another")],
    "tool-call-mismatch": [put("tool/call", "data.name", "read")],
    "tool-result-without-call": [lose("tool/result", "sourceEventSeqs"), drop("tool/call")],
    "tool-unresolved": [opening_a_step, lambda log: log.reply("", [log.new_call("bash", {})]), LogBuilder.end_step],
    "dispatch-parent": [put("tool/ptc-dispatch-start", "data.parentCallId", "stranger")],
    "dispatch-duplicate": [repeat("tool/ptc-dispatch-start")],
    "dispatch-unpaired": [drop("tool/ptc-dispatch-start")],
    "dispatch-mismatch": [put("tool/ptc-dispatch", "data.arguments", {"command": "ls"})],
    "retry-fields": [lose("llm/retry", "data.retryId")],
    "retry-scope": [put("llm/retry", "data.step", 2)],
    "retry-provider": [put("llm/retry", "data.provider", "another")],
    "retry-numbering": [put("llm/retry", "data.retry", 1, nth=1)],
    "retry-id": [put("llm/retry", "data.retryId", "another", nth=1)],
    "retry-started": [drop("llm/retry")],
    "system-head-missing": [message_before_the_system_prompt],
    "system-head-shadowed": [replacing(head, head, lambda log: [head(log)])],
    "surface-range": [replacing(newest, head, lambda log: log.surface[:])],
    "surface-sources": [replacing(newest, newest, lambda log: [0])],
    "tool-result-rewrite": [put("tool/result", "data.message.id", "another", nth=1)],
    "image-offload": [
        lambda log: log.add("image/offload", {"targets": [{"seq": log.surface[-2], "imageIndexes": [0]}]})
    ],
    "compaction-span": [pruning(lambda log: 0)],
    "compaction-system-head": [pruning(head)],
    "compaction-nested": [repeat("compaction/start")],
    "compaction-unpaired": [put("compaction/summary", "data.compactionId", "another")],
    "compaction-turn": [put("compaction/start", "data.turn", 1)],
    "compaction-summary": [repeat("compaction/summary")],
    "compaction-crosses-turn": [drop("compaction/end")],
    "inbox-splice": [drop("agent/inbox/spliced")],
    "title-source": [add("session/title", {"title": "T", "messageSeqs": [], "source": {"kind": "fallback"}})],
    "title-references": [add("session/title", {"title": "T", "messageSeqs": [0], "source": {"kind": "fallback"}})],
    "title-request": [
        lambda log: log.add("session/title-llm-request", {"messageSeqs": [log.surface[-2]], "messages": []})
    ],
    "command-duplicate": [repeat("command/run")],
    "command-unpaired": [drop("command/run")],
    "command-source": [put("command/done", "data.sourceEventSeq", 9000)],
    "seed-marker-missing": [header(isSeeded=True)],
    "seed-marker-unexpected": [add("session/end-seed", {"inherited": True})],
    "delivery-marker": [add(MARKER, {"sessionId": "session-1", "sessionFormatVersion": 4, "throughSeq": 9000})],
    "delivery-wrong-session": [add(MARKER, {"sessionId": "another", "sessionFormatVersion": 4, "throughSeq": 0})],
    "catalog-entry": [add("subagent/catalog", entry(mode="continuable"))],
    "catalog-duplicate": [add("subagent/catalog", entry()), add("subagent/catalog", entry())],
    "catalog-extra-key": [add("subagent/catalog", entry(colour="red"))],
    "plugin-cannot-read": [put("user/message", "data.content.0.text", None)],
    "model-policy": [add("subagent/model-selection-policy", {"allowedModels": []})],
    "shadow-price": [pruning(lambda log: log.surface[-2]), replacing(newest, newest, lambda log: [newest(log)])],
    "turn-end-reason": [put("turn/end", "data.reason", {})],
    "not-shown": [put("request/context", "data.contextWindow", -1)],
    "subagent-descriptor": [header(origin="subagent", parentSession="parent", delegationDepth=1)],
}


def _edited(edits):
    def write(root):
        log = busy_log()
        for edit in edits:
            edit(log)
        return log.write(root)

    return write


def _stored(make_bytes):
    """`make_bytes` gets the header line and the other lines."""

    def write(root):
        log = busy_log()
        path = log.write(root)
        first, *others = (encode_row(row) + b"\n" for row in log.rows)
        path.write_bytes(make_bytes(first, b"".join(others)))
        return path

    return write


def _renamed(new_path):
    def write(root):
        path = busy_log().write(root)
        new_path(path).parent.mkdir(exist_ok=True)
        return path.rename(new_path(path))

    return write


# Magic, descriptor, window, and the header of one raw block of 100,000 bytes.
_FRAME_START = b"\x28\xb5\x2f\xfd\x00\x58" + (100_000 << 3 | 1).to_bytes(3, "little")

EXAMPLES |= {rule: _edited(edits) for rule, edits in EDITS.items()}
EXAMPLES |= {
    "zstd-structure": _stored(lambda first, rest: pack_frame(first) + pack_frame(rest) + bytes(64)),
    "zstd-frame-invalid": _stored(lambda first, rest: pack_frame(first) + pack_frame(rest)[:-4] + b"oops"),
    "zstd-frame-overrun": _stored(lambda first, rest: pack_frame(first) + _FRAME_START + pack_frame(b"{}")),
    "zstd-header-frame": _stored(lambda first, rest: pack_frame(first + rest)),
    "zstd-torn-record": _stored(lambda first, rest: pack_frame(first) + pack_frame(rest[:-1])),
    "missing-header": _stored(lambda first, rest: b""),
    "torn-tail": _stored(lambda first, rest: pack_frame(first) + pack_frame(rest) + pack_frame(rest)[:40]),
    "path-mismatch": _renamed(lambda path: path.parent.with_name("copy") / path.name),
    "version-mismatch": _renamed(lambda path: path.with_name("session.v3.jsonl.zstd")),
}
