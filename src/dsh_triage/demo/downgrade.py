"""Restates a healthy V4 log as an older DSH would have written it."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from dsh_triage.schema.event_types import EVENT_TYPES
from dsh_triage.schema.values import Object

_PLUGIN_OF_KIND = {
    "compact-checkpoint": "compact",
    "system-prompt": "@deepseek-ai/dsh-system-prompt",
    "runtime-context": "@deepseek-ai/dsh-system-prompt",
    "repeat-tool-reminder": "repeat-tool-reminder",
    "dsh-session-title-llm": "dsh-session-title-llm",
}


def downgrade(rows: Sequence[Object], version: int) -> list[Object]:
    """The stored rows, header first, for format 0 to 3. Events that the format lacks are left out."""
    header, *events = deepcopy(list(rows))
    header["version"] = version
    writer = _OldWriter(header, version)
    for event in events:
        writer.take(event)
    if version < 2:
        del header["isSeeded"]
    return writer.rows


class _OldWriter:
    def __init__(self, header: Object, version: int) -> None:
        self.rows = [header]
        self._version = version
        self._next_seq = 0
        self._moved: dict[int, int] = {}
        self._system_prompt = ""

    def take(self, event: Object) -> None:
        kind, data, version = event["type"], event["data"], self._version
        if kind == "system/message":
            self._system_prompt = "".join(block.get("text", "") for block in data["message"]["content"])
        is_stream = kind == "assistant/attempt"  # Before v2 its chunks stand for it.
        if kind in EVENT_TYPES and version < EVENT_TYPES[kind].since and not is_stream:
            return
        self._move_references(event)
        _restate_messages(event)
        if kind == "session-log-deepseek/delivery-accepted":
            data["sessionFormatVersion"] = version
            if version == 0:
                del data["sessionFormatVersion"]
        if version < 3:
            _restate_for_v2(event, self._system_prompt)
        if version < 2 and "stream" in data:
            first = self._next_seq
            for record in data.pop("stream"):
                self._add_chunks(record, {"turn": data["turn"], "step": data["step"]})
            if is_stream:
                return
            event["sourceEventSeqs"] = list(range(first, self._next_seq))
        if version < 2 and kind == "session/end-seed" and data.pop("inherited", False):
            self.rows[0]["seedLength"] = self._next_seq
        self._moved[event["seq"]] = self._next_seq
        self._add(event | {"seq": self._next_seq})

    def _add(self, row: Object, events: int = 1) -> None:
        self.rows.append(row)
        self._next_seq += events

    def _add_chunks(self, record: Object, position: Object) -> None:
        kind = record.pop("type")
        if kind == "chunk":
            data = {**position, "chunk": record["chunk"]}
            self._add({"type": "assistant/chunk", "seq": self._next_seq, "time": record["time"], "data": data})
        else:
            row = {"type": kind, "seq0": self._next_seq, "time0": record.pop("time0"), "data": position | record}
            self._add(row, len(record["dt"]) + 1)

    def _move_references(self, event: Object) -> None:
        data, moved = event["data"], self._moved
        for holder, key in ((event, "sourceEventSeqs"), (data, "messageSeqs"), (data, "shadowedSeqs")):
            if key in holder:
                holder[key] = [moved[seq] for seq in _expanded(holder[key]) if seq in moved]
        singles = [(event.get("surfaceOp"), "startSeq"), (event.get("surfaceOp"), "endSeq"), (data, "sourceEventSeq")]
        singles += [(data.get("shadowedRange"), "start"), (data.get("shadowedRange"), "end"), (data, "throughSeq")]
        singles += [(target, "seq") for target in data.get("targets", ())]
        for owner, key in singles:
            if isinstance(owner, dict) and key in owner:
                owner[key] = moved.get(owner[key], 0)


def _expanded(entries: list[Any]) -> Iterator[int]:
    for entry in entries:
        yield from range(entry[0], entry[1] + 1) if isinstance(entry, list) else [entry]


def _restate_messages(event: Object) -> None:
    """Before V4, injected text came from a `plugin`, and a tool result was a block in a user message."""
    data = event["data"]
    for message in (data, data.get("message", {}), *data.get("inserted", ()), *data.get("messages", ())):
        if "role" not in message:
            continue
        source = message["source"]
        if source["kind"] in _PLUGIN_OF_KIND:
            source |= {"kind": "plugin", "plugin": _PLUGIN_OF_KIND[source["kind"]]}
        if message["role"] == "tool":
            parts = {key: message.pop(key) for key in ("toolCallId", "content", "isError") if key in message}
            message |= {"role": "user", "content": [{"type": "tool-result", **parts}]}


def _restate_for_v2(event: Object, system_prompt: str) -> None:
    kind, data, operation = event["type"], event["data"], event.get("surfaceOp")
    if isinstance(operation, dict):
        event["surfaceOp"] = {"op": "replace", "start": operation["startSeq"], "end": operation["endSeq"]}
    if kind == "request/header" and system_prompt:
        data["header"]["system"] = system_prompt
    elif kind.startswith("tool/ptc-"):
        event["type"] = kind.replace("ptc", "code")
        event["data"] = {key: value for key, value in data.items() if key not in ("meta", "error")}
    elif kind.startswith("team/"):
        data["version"] = 1
