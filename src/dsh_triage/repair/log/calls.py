"""Tool calls: each is advertised by a reply under an id of its own, started once, and answered once."""

from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

from dsh_triage.language import tr
from dsh_triage.log.messages import blocks_of, result_of
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.call_ids import (
    rename_calls,
    rename_mentions,
    rename_result,
    rename_unanswered_chunks,
    repair_closer,
)
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.misplaced import MISPLACED_EVENT, REPEATED_EVENT
from dsh_triage.repair.log.renumber import cited_seqs
from dsh_triage.repair.log.replies import add_reply
from dsh_triage.repair.log.sequence import CLOSERS_RACE, is_closing_result
from dsh_triage.repair.log.streams import finished_blocks
from dsh_triage.schema.values import Object, as_object, as_string, is_text

EMPTY_ID = Repair(
    "empty-call-id",
    tr("A tool call that has no id is given one, in every row that belongs to it."),
    ("assistant-content",),
)
REPEATED_ID = Repair(
    "repeated-call-id",
    tr("The second of two calls with one id is given its own, in all its rows."),
    ("tool-call-duplicate",),
)
NO_RESULT = Repair(
    "call-without-result", tr("A call that was never answered gets a placeholder result."), ("tool-unresolved",)
)
CALL_FIELDS = Repair(
    "call-fields",
    tr("A call's start, or a field of it or of its result, is restored from the reply."),
    (
        "old-tool-result",
        "seq-gap",
        "assistant-content",
        "tool-not-advertised",
        "tool-call-mismatch",
        "tool-result-without-call",
    ),
)


@dataclass(slots=True)
class _Call:
    """`block` is the call as its reply made it."""

    reply: Entry
    block: Object
    start: Entry | None = None
    result: Entry | None = None

    @property
    def id(self) -> str:
        return as_string(self.block.get("id"))


def repair_calls(draft: Draft) -> None:
    rows: list[Entry] = []
    for entry in draft.entries():
        if entry.type == "step/start":
            rows = []
        rows.append(entry)
        if entry.type == "step/end":
            _Step(draft, rows).repair(entry)
            rows = []
    if rows and rows[0].type == "step/start":
        _Step(draft, rows).repair(None)


def _content_of(reply: Object) -> Any:
    return (as_object(reply.get("message")) or reply).get("content")


def _what(call: Object) -> tuple[str, str]:
    return repr(call.get("name")), repr(call.get("arguments"))


class _Step:
    def __init__(self, draft: Draft, rows: list[Entry]) -> None:
        self._draft = draft
        self._rows = rows
        self._order = {entry: float(position) for position, entry in enumerate(rows)}
        self._place = {"turn": rows[0].turn, "step": rows[0].step}
        self._values = {
            entry: entry.value()
            for entry in rows
            if entry.type in ("assistant/message", "tool/call", "tool/result") and not entry.replaces
        }
        self._restore_streamed_calls()
        self._calls: list[_Call] = []
        self._awaiting: dict[tuple[str, Hashable], deque[_Call]] = defaultdict(deque)
        self._started: dict[Hashable, Entry] = {}
        self._answered: dict[str, _Call] = {}
        for entry, value in self._values.items():
            if entry.type == "assistant/message":
                self._expect(entry, _content_of(value["data"]))

    def _restore_streamed_calls(self) -> None:
        """A call that was started may be gone from its reply, and still be in the reply's stream."""
        starts = [value["data"] for entry, value in self._values.items() if entry.type == "tool/call"]
        replies = {
            entry: _content_of(value["data"])
            for entry, value in self._values.items()
            if entry.type == "assistant/message"
        }
        made = [as_string(block.get("id")) for content in replies.values() for block in blocks_of(content, "tool-call")]
        if len(made) >= len(starts):
            return
        wanted = {as_string(start.get("callId")) for start in starts}.difference(made)
        for reply, content in replies.items():
            streamed = blocks_of(finished_blocks(self._draft, reply), "tool-call")
            lost = [(at, block) for at, block in enumerate(streamed) if as_string(block.get("id")) in wanted]
            if lost and type(content) is list:
                first = next((at for at, block in enumerate(content) if block in streamed), len(content))
                for at, block in lost:
                    content.insert(first + at, block)
                self._draft.edit(reply, self._values[reply], CALL_FIELDS)

    def repair(self, end: Entry | None) -> None:
        for kind, match in (("tool/call", self._match_start), ("tool/result", self._match_result)):
            for entry in [entry for entry in self._values if entry.type == kind]:
                match(entry, self._values[entry])
        self._settle_ids()
        rename_unanswered_chunks(self._draft, self._rows, EMPTY_ID)
        for call in self._calls:
            if call.result:
                repair_closer(self._draft, call.result, call.id, was_started=call.start is not None)
            self._put_in_order(call)
            if call.result is None and end is not None:
                self._answer(call, end)

    def _match_start(self, entry: Entry, value: Object) -> None:
        data = value["data"]
        call_id, what = as_string(data.get("callId")), _what(data)
        call = self._first((call_id, what), "start")
        if call is None and (twin := self._started.get((call_id, what))):
            self._draft.drop(entry, REPEATED_EVENT, twin)
            return
        call = call or self._first(call_id, "start") or self._first(what, "start")
        call = call or self._advertise(entry, call_id, data)
        call.start = entry
        self._started.setdefault((call.id, _what(call.block)), entry)
        self._awaiting["result", entry.seq].append(call)
        if call_id != call.id:
            self._awaiting["result", call_id].append(call)

    def _match_result(self, entry: Entry, value: Object) -> None:
        data = value["data"]
        source = as_object(as_object(data.get("message")).get("source"))
        ids = list(dict.fromkeys((result_of(data).call_id, as_string(source.get("callId")))))
        cited = [call for seq in cited_seqs(value) if (call := self._first(seq, "result"))]
        named = [call for call_id in ids if (call := self._first(call_id, "result"))]
        both = [call for call in cited if not self._ids_of(call).isdisjoint(ids)]
        call = next(iter(both or named or cited), None)
        if call is None:
            call = next((self._answered[call_id] for call_id in ids if call_id in self._answered), None)
            if call and is_closing_result(entry):
                self._draft.drop(entry, CLOSERS_RACE)
                return
            if call and call.result and is_closing_result(call.result):
                self._draft.drop(call.result, CLOSERS_RACE)
            else:
                call = self._advertise(entry, max(ids), {})
        call.result = entry
        for call_id in self._ids_of(call):
            self._answered.setdefault(call_id, call)

    def _ids_of(self, call: _Call) -> set[str]:
        return {call.id, as_string(self._values[call.start]["data"].get("callId"))} if call.start else {call.id}

    def _expect(self, reply: Entry, content: Any) -> list[_Call]:
        calls = [_Call(reply, block) for block in blocks_of(content, "tool-call")]
        self._calls += calls
        for call in calls:
            for key in ((call.id, _what(call.block)), call.id, _what(call.block)):
                self._awaiting["start", key].append(call)
            self._awaiting["result", call.id].append(call)
        return calls

    def _first(self, key: Hashable, part: Literal["start", "result"]) -> _Call | None:
        """The earliest call with this id, this name and arguments, or this seq of its start, that lacks the part."""
        calls = self._awaiting.get((part, key))
        while calls and (calls[0].start if part == "start" else calls[0].result):
            calls.popleft()
        return calls[0] if calls else None

    def _advertise(self, entry: Entry, call_id: str, call: Object) -> _Call:
        """A reply for a call that has none."""
        block = {
            "type": "tool-call",
            "id": call_id,
            "name": as_string(call.get("name")) or placeholders.UNKNOWN_TOOL,
            "arguments": as_string(call.get("arguments")) or "{}",
        }
        content = finished_blocks(self._draft, entry)
        streamed = next((each for each in blocks_of(content, "tool-call") if each.get("id") == call_id), None)
        if streamed is None:
            content = [placeholders.text("the reply that made this call is lost."), block]
        reply = add_reply(self._draft, entry, self._place, content, is_restored=streamed is not None)
        self._order[reply] = self._order[entry] - 0.5
        return next(each for each in self._expect(reply, content) if each.block is (streamed or block))

    def _settle_ids(self) -> None:
        draft = self._draft
        latest: dict[str, _Call] = {}
        renamed: dict[Entry, tuple[str, str, Repair]] = {}
        positions: dict[Entry, int] = {}
        repaired: dict[Entry, dict[int, tuple[Object, Repair]]] = defaultdict(dict)
        for call in self._calls:
            position = positions[call.reply] = positions.get(call.reply, -1) + 1
            started = self._values[call.start]["data"] if call.start else {}
            said, name = call.id, call.block.get("name")
            call_id, repair = said or as_string(started.get("callId")), CALL_FIELDS if said else EMPTY_ID
            earlier = latest.get(call_id)
            if not call_id:
                call_id = f"call_triage_{call.reply.seq}_{position}"
            elif earlier and not (earlier.result and self._order[earlier.result] < self._order[call.reply]):
                call_id, repair = f"{call_id}_triage_{len(latest)}", REPEATED_ID
            if not (is_text(name) or (name == "" and not draft.format.is_closed)):
                name = as_string(started.get("name")) or placeholders.UNKNOWN_TOOL
            if (call_id, name) != (call.block.get("id"), call.block.get("name")):
                call.block.update(id=call_id, name=name)
                repaired[call.reply][position] = (call.block, repair)
            latest[call_id] = call
            fields = {"callId": call_id, "name": name, "arguments": call.block.get("arguments")}
            if call.start:
                if any(started.get(key) != field for key, field in fields.items()):
                    draft.update(call.start, repair, **fields)
                renamed[call.start] = (as_string(started.get("callId")), call_id, repair)
            if call.result:
                rename_result(draft, call.result, self._values[call.result], call_id, repair)
        for reply, calls in repaired.items():
            rename_calls(draft, reply, calls)
        if any(old != new for old, new, _ in renamed.values()):
            rename_mentions(draft, self._rows, renamed)

    def _put_in_order(self, call: _Call) -> None:
        draft, order, result = self._draft, self._order, call.result
        anchor = call.reply
        if call.start and result and order[call.reply] < order[result] < order[call.start]:
            draft.move(call.start, result, MISPLACED_EVENT)
            return
        for entry in filter(None, (call.start, result)):
            if order[entry] < order[anchor]:
                draft.move(entry, anchor.next, MISPLACED_EVENT)
                order[entry] = order[anchor]
            anchor = entry
        if result and not call.start and as_object(result.data().get("error")).get("code") != "TOOL_NOT_STARTED":
            data = {**self._place, "callId": call.id, **{key: call.block.get(key) for key in ("name", "arguments")}}
            gap = draft.gap_before(result, "tool/call", across=("tool/call", "tool/result"))
            if gap and order.get(gap, 0) > order[call.reply]:
                start = draft.rebuild("tool/call", data, gap, CALL_FIELDS)
            else:
                start = draft.add("tool/call", data, result, CALL_FIELDS)
            draft.edit(result, {**result.value(), "sourceEventSeqs": [start.seq]}, CALL_FIELDS)

    def _answer(self, call: _Call, end: Entry) -> None:
        seq = self._draft.new_seq()
        data = self._place | placeholders.missing_result(self._draft.format, call.id, seq, call.start is not None)
        sources = {"sourceEventSeqs": [call.start.seq]} if call.start else {}
        self._draft.add("tool/result", data, end, NO_RESULT, seq, **sources, surfaceOp="append")
