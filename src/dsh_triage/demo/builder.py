"""Writes a V4 log by hand, in the order and the shapes that DSH uses."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_triage.demo.files import write_log
from dsh_triage.schema.values import Object, dump_json

ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}
_PIECE = 24


@dataclass(frozen=True)
class BuiltCall:
    id: str
    name: str
    arguments: str


def text_blocks(text: str) -> list[Object]:
    return [{"type": "text", "text": text}]


class LogBuilder:
    """Nothing is checked, so a method left out or an edit to `events` gives a broken log.

    Methods that add one main event return its seq.
    """

    def __init__(
        self,
        session_id: str = "session-1",
        cwd: str | None = "/home/dev/shop",
        created_at: int = 1_780_000_000_000,
        **header: Any,
    ) -> None:
        self.header: Object = {"type": "session", "version": 4, "id": session_id, "createdAt": created_at}
        self.header |= ({} if cwd is None else {"cwd": cwd}) | {"isSeeded": False, "delegationDepth": 0} | header
        self.events: list[Object] = []
        self.time = created_at
        self.route = ROUTE
        self.turn_number = 0
        self.step_number = 0
        self.surface: list[int] = []
        self._queued: list[Object] = []
        self._started: dict[str, int] = {}
        self._ids = 0
        self._context_tokens = 5200

    @property
    def rows(self) -> list[Object]:
        return [self.header, *self.events]

    @property
    def position(self) -> Object:
        return {"turn": self.turn_number, "step": self.step_number}

    def write(self, root: Path, *, compressed: bool = True) -> Path:
        """Stores the log where DSH would, and returns its file."""
        return write_log(root, self.rows, compressed=compressed)

    def new_id(self) -> str:
        self._ids += 1
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.header['id']!a}/{self._ids}"))

    def wait(self, seconds: float) -> None:
        self.time += round(seconds * 1000)

    def add(self, event_type: str, data: Any, **envelope: Any) -> int:
        seq = len(self.events)
        self.time += 2
        self.events.append({"type": event_type, "seq": seq, "time": self.time, "data": data, **envelope})
        if envelope.get("surfaceOp") == "append":
            self.surface.append(seq)
        return seq

    def replace(self, event_type: str, data: Object, shadowed: Sequence[int], cited: Sequence[int] = ()) -> int:
        """Puts a new message in the place of consecutive nodes of the surface."""
        operation = {"op": "replace", "startSeq": shadowed[0], "endSeq": shadowed[-1]}
        seq = self.add(event_type, data, sourceEventSeqs=[*cited, *shadowed], surfaceOp=operation)
        start = self.surface.index(shadowed[0])
        self.surface[start : start + len(shadowed)] = [seq]
        return seq

    def message(self, role: str, text: str, source: Object) -> Object:
        return {"role": role, "content": text_blocks(text), "source": source, "id": self.new_id()}

    def user(self, text: str, kind: str = "user", **source: Any) -> int:
        return self.add("user/message", self.message("user", text, {"kind": kind, **source}), surfaceOp="append")

    def title(self, title: str) -> int:
        return self.add("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})

    def start_turn(self, prompt: str | None = None) -> int:
        """As in DSH, the prompt passes through the inbox and becomes a `user/message` in the first step."""
        inbox = {"target": "next-turn", "start": 0}
        if prompt is not None:
            self._queued.append(self.message("user", prompt, {"kind": "user"}))
            self.add("agent/inbox/spliced", {**inbox, "inserted": [deepcopy(self._queued[-1])]})
        self.turn_number += 1
        self.step_number = 0
        seq = self.add("turn/start", {"turn": self.turn_number})
        if prompt is not None:
            self.add("agent/inbox/spliced", {**inbox, "removedCount": 1, "inserted": []})
        return seq

    def end_turn(self, kind: str = "completed", **reason: Any) -> int:
        return self.add("turn/end", {"turn": self.turn_number, "reason": {"kind": kind, **reason}})

    def start_step(self) -> int:
        """The log's first step also gets the system prompt and the request header."""
        self.step_number += 1
        seq = self.add("step/start", self.position)
        is_first = not self.surface
        if is_first:
            prompt = self.message("system", "You are a careful coding assistant.", {"kind": "system-prompt"})
            self.add("system/message", {**self.position, "message": prompt}, surfaceOp="append")
        while self._queued:
            self.add("user/message", self._queued.pop(0), surfaceOp="append")
        if is_first:
            self.add(
                "request/header", {"header": {"config": {**self.route, "reasoningEffort": "high"}}, "reason": "initial"}
            )
            self.add("request/context", {**self.route, "contextWindow": 1_000_000})
        return seq

    def end_step(self) -> int:
        return self.add("step/end", self.position)

    @contextmanager
    def turn(self, prompt: str | None = None) -> Iterator[None]:
        self.start_turn(prompt)
        yield
        self.end_turn()

    @contextmanager
    def step(self) -> Iterator[None]:
        self.start_step()
        yield
        self.end_step()

    def new_call(self, name: str, arguments: Object | str) -> BuiltCall:
        """A call to hand to `reply`, `start_call` and `result`. It adds no event."""
        raw = arguments if isinstance(arguments, str) else dump_json(arguments)
        return BuiltCall("call_" + self.new_id().replace("-", "")[:20], name, raw)

    def reply(self, text: str = "", calls: Sequence[BuiltCall] = (), *, reasoning: str = "", **data: Any) -> int:
        """An `assistant/message` with its usage, and a stream that agrees with both."""
        blocks: list[Object] = [
            {"type": kind, "text": body} for kind, body in (("reasoning", reasoning), ("text", text)) if body
        ]
        blocks += [
            {"type": "tool-call", "id": call.id, "name": call.name, "arguments": call.arguments} for call in calls
        ]
        output = 1 + len(dump_json(blocks)) // 4
        cached = self._context_tokens * 9 // 10
        usage = {"inputTokens": self._context_tokens - cached, "outputTokens": output, "cacheReadTokens": cached}
        usage["totalTokens"] = self._context_tokens + output
        self._context_tokens += output
        self.wait(0.6)
        stream = [record for index, block in enumerate(blocks) for record in self._stream_block(index, block)]
        stream.append(self._chunk("usage", usage=dict(usage)))
        stream.append(self._chunk("finish", reason={"kind": "tool-calls" if calls else "stop"}))
        message = {
            "role": "assistant",
            "content": blocks,
            "source": {"kind": "model", **self.route},
            "id": self.new_id(),
        }
        payload = {**self.position, "message": message, "usage": usage, "stream": stream, **data}
        return self.add("assistant/message", payload, surfaceOp="append")

    def start_call(self, call: BuiltCall) -> int:
        data = {**self.position, "callId": call.id, "name": call.name, "arguments": call.arguments}
        self._started[call.id] = self.add("tool/call", data)
        return self._started[call.id]

    def result(self, call: BuiltCall, output: str = "", *, error: str | None = None) -> int:
        """`error` is an error code, and sets `isError`."""
        message = self.message("tool", output, {"kind": "tool", "callId": call.id})
        data = {**self.position, "message": message | {"toolCallId": call.id, "isError": error is not None}}
        if error is not None:
            data["error"] = {"name": "ToolError", "code": error}
        self._context_tokens += len(output) // 4
        cited = {"sourceEventSeqs": [self._started[call.id]]} if call.id in self._started else {}
        return self.add("tool/result", data, **cited, surfaceOp="append")

    def say(self, text: str, *, reasoning: str = "") -> int:
        """A whole step in which the model only answers."""
        with self.step():
            return self.reply(text, reasoning=reasoning)

    def use(
        self,
        name: str,
        arguments: Object | str,
        output: str = "",
        *,
        error: str | None = None,
        text: str = "",
        reasoning: str = "",
        seconds: float = 0.05,
    ) -> int:
        """A whole step with one tool call. Returns the seq of the `tool/call`; its result is the next."""
        call = self.new_call(name, arguments)
        with self.step():
            self.reply(text, [call], reasoning=reasoning)
            seq = self.start_call(call)
            self.wait(seconds)
            self.result(call, output, error=error)
        return seq

    def retries(self, count: int, code: str = "SERVER", status: int = 503) -> None:
        """Failed requests in the open step, each followed by a wait and a retry."""
        chain = {"retryId": self.new_id(), **self.position}
        policy = {
            "provider": self.route["provider"],
            "mode": "normal",
            "policyKey": "default",
            "maxRetries": max(5, count),
        }
        for retry in range(1, count + 1):
            failure = {"message": "Service is too busy", "code": code, "status": status}
            finish = self._chunk("finish", reason={"kind": "error", "failure": dict(failure)})
            self.add("assistant/attempt", {**self.position, "stream": [finish]})
            delay = min(250 * 2**retry, 10_000)
            self.add("llm/retry", {**chain, **policy, "retry": retry, "delayMs": delay, "failure": failure})
            self.time += delay
            self.add("llm/retry-started", {**chain, "retry": retry})

    def prune(self, result_seq: int, output: str = "[pruned]") -> int:
        """Shortens an earlier tool result. Needs an open turn."""
        data = deepcopy(self.events[result_seq]["data"])
        data["message"]["content"] = text_blocks(output)
        self.add("compaction/prune", _span([result_seq]))
        return self.replace("tool/result", data, [result_seq])

    def compact(self, summary: str, *, in_turn: bool = True) -> int:
        """Puts a summary in the place of everything but the system prompt."""
        identity = {"compactionId": self.new_id()}
        owner = {**identity, "turn": self.turn_number if in_turn else None}
        shadowed = self.surface[1:]
        start = self.add("compaction/start", dict(owner))
        cited = self.add(
            "compaction/summary", {**identity, "summary": text_blocks(summary), **_span(shadowed), **self.route}
        )
        checkpoint = self.message("user", summary, {"kind": "compact-checkpoint", **identity})
        seq = self.replace("user/message", checkpoint, shadowed, [start, cited])
        self.add("compaction/end", owner)
        self._context_tokens = 5200
        return seq

    def fork(self, session_id: str, **header: Any) -> "LogBuilder":
        """A new session that inherits all the events so far."""
        child = deepcopy(self)
        child.header |= {"id": session_id, "createdAt": self.time, "parentSession": self.header["id"], "isSeeded": True}
        child.header |= header
        child.add("session/end-seed", {"inherited": True})
        return child

    def sub_agent(self, session_id: str, label: str) -> "LogBuilder":
        """Lists a fresh sub-agent in this log, and returns the sub-agent's own."""
        lineage = {"parentSession": self.header["id"], "origin": "subagent"}
        depth = self.header["delegationDepth"] + 1
        child = LogBuilder(session_id, self.header.get("cwd"), self.time, **lineage, delegationDepth=depth)
        role = {"mode": "continuable", "label": label}
        child.add("subagent/descriptor", {"version": 3, "provider": "spawn", **role})
        self.add("subagent/catalog", {"version": 0, "childId": session_id, "childCreatedAt": self.time, **role})
        return child

    def _chunk(self, kind: str, **fields: Any) -> Object:
        return {"type": "chunk", "time": self.time, "chunk": {"type": kind, **fields}}

    def _stream_block(self, index: int, block: Object) -> Iterator[Object]:
        yield self._chunk("block-start", index=index, blockType=block["type"])
        is_call = block["type"] == "tool-call"
        body = block["arguments" if is_call else "text"]
        pieces = [body[at : at + _PIECE] for at in range(0, len(body), _PIECE)] or [""]
        run = {"type": block["type"] + "-chunks", "time0": self.time, "index": index, "dt": [90] * (len(pieces) - 1)}
        yield run | ({"id": block["id"], "name": block["name"], "args": pieces} if is_call else {"texts": pieces})
        self.time += 90 * len(pieces)
        yield self._chunk("block-end", index=index, block=dict(block))


def _span(seqs: Sequence[int]) -> Object:
    return {
        "shadowedRange": {"start": seqs[0], "end": seqs[-1]},
        "shadowedSeqs": list(seqs),
        "shadowedTokenCount": 400 * len(seqs),
    }
