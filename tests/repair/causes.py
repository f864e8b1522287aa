"""The faults that DSH users have reported, each able to strike anywhere in a healthy log of any format.

A cause changes `log.events` and says whether it found a place. Seqs are labels until `settle` counts them afresh.
"""

import json
from copy import deepcopy
from itertools import count

from dsh_triage.schema.event_types import NOT_STARTED_TEXT
from tests.harness.logs import remap_references

CAUSES = {}
CLOSERS = {}
"""These leave seqs that collide, so they strike after `settle`."""


def cause(*versions, table=CAUSES):
    def register(function):
        table[function.__name__.replace("_", "-")] = (function, versions or range(5))
        return function

    return register


def label_of(event):
    return event.get("seq", event.get("seq0"))


def size_of(event):
    return len(event["data"].get("texts") or event["data"]["args"]) if "seq0" in event else 1


class Victim:
    def __init__(self, rows, random):
        self.header, *self.events = deepcopy(rows)
        self.version, self.random = self.header["version"], random
        self._labels = count(10**9)
        for event in self.events:
            if "sourceEventSeqs" in event:
                spans = (entry if isinstance(entry, list) else [entry] * 2 for entry in event["sourceEventSeqs"])
                event["sourceEventSeqs"] = [seq for start, end in spans for seq in range(start, end + 1)]

    @property
    def rows(self):
        return [self.header, *self.events]

    def pick(self, kind, test=lambda at, event: True):
        own = self.header.get("seedLength", 0)
        places = [at for at, each in enumerate(self.events) if each["type"] == kind and at >= own and test(at, each)]
        return self.random.choice(places) if places else None

    def insert(self, at, kind, data, **envelope):
        time = next(each.get("time", each.get("time0")) for each in self.events[max(at - 1, 0) :])
        self.events.insert(at, {"type": kind, "seq": next(self._labels), "time": time, "data": data, **envelope})
        return True

    def step_around(self, at):
        kinds = [event["type"] for event in self.events]
        start = max(each for each in range(at + 1) if kinds[each] == "step/start")
        return start, next((each for each in range(at, len(kinds)) if kinds[each] == "step/end"), len(kinds) - 1) + 1

    def replace_text(self, old, new, start=0, end=None):
        self.events[start:end] = json.loads(json.dumps(self.events[start:end]).replace(old, new))
        return True

    def inject(self, source, **message):
        at = self.pick("user/message", lambda _, event: event["surfaceOp"] == "append")
        if at is None or any(isinstance(event.get("surfaceOp"), dict) for event in self.events[at:] if _is_user(event)):
            return False
        text = f"Remembered fact {self.random.random()}"
        data = {"content": [{"type": "text", "text": text}], "source": source, "role": "user", "id": text, **message}
        return self.insert(at + 1, "user/message", {k: v for k, v in data.items() if v}, surfaceOp="append")

    def settle(self):
        moved, seq = {}, 0
        for event in self.events:
            moved.update({label_of(event) + offset: seq + offset for offset in range(size_of(event))})
            seq += size_of(event)
        for event in self.events:
            own = moved[label_of(event)]
            remap_references(event, lambda old, own=own: moved.get(old, own - 1))
            event["seq0" if "seq0" in event else "seq"] = own
        if "seedLength" in self.header:
            self.header["seedLength"] = moved.get(self.header["seedLength"] - 1, -1) + 1


def _is_user(event):
    return event["type"] == "user/message"


def _calls_in(event):
    return [block["id"] for block in event["data"]["message"]["content"] if block["type"] == "tool-call"]


def _plugin(log):
    return {"kind": "plugin", "plugin": "memory"} if log.version < 4 else {"kind": "plugin:memory"}


@cause(0, 1, 2)
def descriptor_version(log):
    if (at := log.pick("subagent/descriptor")) is not None:
        log.events[at]["data"]["version"] = 2
        return True
    return log.insert(0, "subagent/descriptor", {"version": 2, "mode": "one-shot", "provider": "spawn"})


@cause(0, 1, 2)
def extra_member(log):
    event = log.random.choice([each for each in log.events if "chunk" not in each["type"]])
    event["data"]["origin"] = "default"
    return True


@cause(0, 1, 2)
def summary_without_notice(log):
    return log.inject({**_plugin(log), "form": "recall", "summary": "1 memory"})


@cause(0, 1, 2)
def home_made_source(log):
    return log.inject({"kind": "instruction-hint", "weight": 2})


@cause(4)
def retired_source(log):
    return log.inject({"kind": "plugin", "plugin": "memory"})


@cause()
def message_without_id(log):
    return log.inject(_plugin(log), id=None)


@cause()
def plugin_event(log):
    return log.insert(log.random.randrange(len(log.events) + 1), "cost-meter/sample", {"cents": 3})


@cause()
def message_before_step(log):
    kinds = [event["type"] for event in log.events]
    ahead_of = log.random.choice(["turn/start", "step/start", *(["system/message"] if log.version >= 3 else [])])
    if "user/message" not in kinds or kinds.index("user/message") < kinds.index(ahead_of):
        return False
    log.events.insert(kinds.index(ahead_of), log.events.pop(kinds.index("user/message")))
    return True


@cause(4)
def turn_never_ended(log):
    at = log.pick("turn/end", lambda at, _: any(each["type"] == "turn/start" for each in log.events[at:]))
    return at is not None and bool(log.events.pop(at))


@cause()
def empty_call_id(log):
    at = log.pick("assistant/message", lambda _, event: any(_calls_in(event)))
    for call_id in filter(None, _calls_in(log.events[at]) if at is not None else ()):
        log.replace_text(f'"{call_id}"', '""')
    return at is not None


@cause()
def repeated_call_id(log):
    at = log.pick("assistant/message", lambda _, event: len(set(filter(None, _calls_in(event)))) > 1)
    if at is None:
        return False
    first, *others = filter(None, _calls_in(log.events[at]))
    return all(log.replace_text(other, first) for other in others)


@cause()
def repeated_sub_call_id(log):
    ids = sorted({event["data"]["subCallId"] for event in log.events if "subCallId" in event["data"]})
    return len(ids) > 1 and log.replace_text(*(f'"{each}"' for each in log.random.sample(ids, 2)))


@cause()
def call_without_result(log):
    pruned = {seq for each in log.events if each["type"] == "compaction/prune" for seq in each["data"]["shadowedSeqs"]}
    at = log.pick("tool/result", lambda _, event: event["surfaceOp"] == "append" and event["seq"] not in pruned)
    if at is None or log.events[log.step_around(at)[1] - 1]["type"] != "step/end":
        return False
    result = log.events.pop(at)
    for event in log.events:
        for seqs in (event.get("sourceEventSeqs", []), event["data"].get("shadowedSeqs", [])):
            if result["seq"] in seqs:
                seqs.remove(result["seq"])
        for span, members in ((event.get("surfaceOp"), "sourceEventSeqs"), (event["data"].get("shadowedRange"), "")):
            for key in [key for key in span if span[key] == result["seq"]] if isinstance(span, dict) else ():
                span[key] = (event[members] if members else event["data"]["shadowedSeqs"])[-1]
    return True


@cause()
def string_result(log):
    at = log.pick("tool/result", lambda _, event: event["surfaceOp"] == "append" and "error" not in event["data"])
    if at is None:
        return False
    holder = log.events[at]["data"]["message"]
    holder = holder if log.version == 4 else holder["content"][0]
    if isinstance(holder["content"], str) or len(holder["content"]) != 1:
        return False
    holder["content"] = holder["content"][0]["text"]
    return True


@cause(2, 3, 4)
def stream_missing(log):
    at = log.pick("assistant/message", lambda _, event: "stream" in event["data"])
    return at is not None and log.events[at]["data"].pop("stream") is not None


@cause()
def dispatch_after_turn(log):
    at = log.pick("turn/end")
    if at is None:
        return False
    kind = "tool/ptc-dispatch" if log.version >= 3 else "tool/code-dispatch"
    call = {"rootCallId": "late", "parentCallId": "late", "subCallId": f"late:{log.random.random()}", "name": "read"}
    log.insert(at + 1, f"{kind}-start", {**call, "arguments": {}})
    return log.insert(at + 2, kind, {**call, "arguments": {}, "isError": False, "content": []})


@cause()
def step_restart(log):
    at = log.pick("step/start", lambda _, event: event["data"]["step"] > 1)
    if at is None:
        return False
    turn, back = log.events[at]["data"]["turn"], log.events[at]["data"]["step"] - 1
    for event in log.events:
        data = event["data"]
        if data.get("turn") == turn and data.get("step", 0) > back:
            data["step"] -= back
    return True


@cause()
def prune_while_idle(log):
    end = log.pick("turn/end")
    if end is None or any(isinstance(event.get("surfaceOp"), dict) for event in log.events):
        return False
    at = log.pick("tool/result", lambda at, _: at < end)
    if at is None:
        return False
    seq, data = log.events[at]["seq"], deepcopy(log.events[at]["data"])
    holder = data["message"] if log.version == 4 else data["message"]["content"][0]
    holder["content"] = [{"type": "text", "text": "[pruned]"}]
    span = {"shadowedRange": {"start": seq, "end": seq}, "shadowedSeqs": [seq], "shadowedTokenCount": 20}
    ends = dict.fromkeys(("startSeq", "endSeq") if log.version >= 3 else ("start", "end"), seq)
    log.insert(end + 1, "compaction/prune", span)
    return log.insert(end + 2, "tool/result", data, sourceEventSeqs=[seq], surfaceOp={"op": "replace", **ends})


@cause()
def retry_chain_restart(log):
    at = log.pick("llm/retry", lambda _, event: event["data"]["retry"] > 1)
    if at is None:
        return False
    chain, back = log.events[at]["data"]["retryId"], log.events[at]["data"]["retry"] - 1
    for event in log.events[at:]:
        if event["data"].get("retryId") == chain:
            event["data"].update(retryId=f"{chain}-again", retry=event["data"]["retry"] - back)
    return True


@cause()
def orphan_splice(log):
    at = log.pick("agent/inbox/spliced", lambda at, event: at and event["data"]["inserted"])
    return at is not None and bool(log.events.pop(at))


@cause()
def lone_surrogate(log):
    return log.inject(_plugin(log), content=[{"type": "text", "text": "cut \ud83d"}])


def _rival_writes(log, at, rows):
    """Puts what a second process wrote after `at`, with the seqs that the first process goes on to use."""
    first = label_of(log.events[at]) + 1
    if at + 1 == len(log.events) or label_of(log.events[at + 1]) != first:
        return False
    time = log.events[at]["time"]
    log.events[at + 1 : at + 1] = [{**row, "seq": seq, "time": time} for seq, row in enumerate(rows, first)]
    return True


def _closing_result(log, place, call_id, start, seq):
    said = {"toolCallId": call_id, "content": [{"type": "text", "text": NOT_STARTED_TEXT}], "isError": True}
    wrapped = {"role": "user", "content": [{"type": "tool-result", **said}]}
    message = {"role": "tool", **said} if log.version == 4 else wrapped
    message |= {"source": {"kind": "tool", "callId": call_id}, "id": f"interrupted-tool-result-{call_id}-{seq}"}
    error = {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}
    error = error if start else {"name": "ToolNotStartedError", "code": "TOOL_NOT_STARTED"}
    row = {"type": "tool/result", "data": {**place, "message": message, "error": error}, "surfaceOp": "append"}
    return row | ({"sourceEventSeqs": [start]} if start else {})


@cause(table=CLOSERS)
def closers_race_writer(log):
    at = log.pick(log.random.choice(["tool/call", "tool/result", "assistant/message", "step/start", "step/end"]))
    if at is None:
        return False
    start, _ = log.step_around(at)
    place, pending = {key: log.events[start]["data"][key] for key in ("turn", "step")}, {}
    for event in log.events[start : at + 1]:
        if event["type"] == "assistant/message":
            pending |= dict.fromkeys(_calls_in(event))
        elif event["type"] == "tool/call":
            pending[event["data"]["callId"]] = event["seq"]
        elif event["type"] == "tool/result":
            pending.pop(event["data"]["message"]["source"]["callId"], None)
    first = log.events[at]["seq"] + 1
    rows = [_closing_result(log, place, *call, seq) for seq, call in enumerate(pending.items(), first)]
    rows += [] if log.events[at]["type"] == "step/end" else [{"type": "step/end", "data": place}]
    rows.append({"type": "turn/end", "data": {"turn": place["turn"], "reason": {"kind": "interrupted"}}})
    return _rival_writes(log, at, [*rows, {"type": "session/end-seed", "data": {}}])


@cause(table=CLOSERS)
def one_row_collision(log):
    at = log.pick("turn/end", lambda _, event: event["data"]["reason"]["kind"] != "interrupted")
    row = log.random.choice([("session/end-seed", {}), ("permission/preset", {"preset": "read-only"})])
    return at is not None and _rival_writes(log, at, [{"type": row[0], "data": row[1]}])


def strike(rows, random, names):
    """The log after these causes, and the names of those that found a place."""
    log = Victim(rows, random)
    struck = []
    for table in (CAUSES, CLOSERS):
        for name in names:
            if name in table and log.version in table[name][1] and table[name][0](log):
                struck.append(name)
        if table is CAUSES:
            log.settle()
    return log, struck


def spoken(events):
    """What people and tools said, in order, from events of any format."""

    def texts(content):
        for block in [content] if isinstance(content, str) else content:
            if isinstance(block, dict) and "content" in block:
                yield from texts(block["content"])
            else:
                text = block if isinstance(block, str) else block.get("text", block.get("arguments", ""))
                yield text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    said = []
    for event in events:
        message = event["data"].get("message", event["data"])
        is_message = event["type"] in ("user/message", "assistant/message", "tool/result")
        if is_message and event["surfaceOp"] == "append" and not message.get("id", "").startswith("interrupted-"):
            said.append((event["type"], *texts(message["content"])))
    return said
