"""Gathers the chunks of one model request, stored as events in v0 and v1, into the stream that later formats embed."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

from dsh_triage.log.envelope import source_ranges
from dsh_triage.log.old.draft import Draft
from dsh_triage.log.old.message_shapes import BLOCK_FIELDS
from dsh_triage.log.old.payloads import BLOCK_CHUNKS
from dsh_triage.log.rows import Row
from dsh_triage.schema.shapes import ANY, COUNT, LOSSLESS, POSITIVE, STRING, Faults, Record, Shape, Tagged
from dsh_triage.schema.values import MAX_SAFE, Object

_TEXT_DELTA = Record({"index": COUNT, "text": STRING}, others=True)
_CALL_DELTA = Record({"index": COUNT, "id": STRING, "name?": STRING, "argumentsDelta": STRING}, others=True)
CHUNK_FORMS: dict[str, Shape] = {
    "text-delta": _TEXT_DELTA,
    "reasoning-delta": _TEXT_DELTA,
    "tool-call-delta": _CALL_DELTA,
    **BLOCK_CHUNKS,
    "usage": ANY,
    "finish": ANY,
}
CHUNK_STEP = Record({"turn": POSITIVE, "step": POSITIVE}, others=True)
CHUNK_EVENT = Record({"chunk": Tagged("type", CHUNK_FORMS)}, others=True)
LOSSLESS_CHUNK = Record({"chunk": LOSSLESS}, others=True)
TEXT_RUNS = {"text-delta": "text-chunks", "reasoning-delta": "reasoning-chunks"}
_NEGATIVE_NUMBER = re.compile(rb"-(?<=[:,\[\s]-)[0-9]")


def may_lose_numbers(row: Row) -> bool:
    """Whether the row could hold -0 or an overflowing number. Its bytes tell that faster than its value does."""
    return row.unusual or _NEGATIVE_NUMBER.search(row.raw) is not None


def is_plain_chunk(data: Any) -> bool:
    """A quick test for the chunks around the deltas. One that fails it is then held against `CHUNK_EVENT`."""
    try:
        chunk = data["chunk"]
        kind = chunk["type"]
        if kind == "block-end":
            block = chunk["block"]
            return len(block) == 2 and block["type"] in ("text", "reasoning") and type(block["text"]) is str
        return kind in ("usage", "finish") or (kind == "block-start" and chunk["blockType"] in BLOCK_FIELDS)
    except (KeyError, TypeError):
        return False


class Attempt:
    """The chunks so far of one turn and step, and the other events since the last of them."""

    def __init__(self, turn: Any, step: Any, first: Draft, seq: int) -> None:
        self.turn = turn
        self.step = step
        self.first_row: Row = first.row
        self.last = first
        self.last_time: Any = None
        self.stream: list[Object] = []
        self.waiting: list[Draft] = []
        self.finished = False
        self.damaged = False
        self.bad_block: tuple[Draft, Faults] | None = None
        self.first_seq = self.end_seq = seq
        self._span_start = seq
        self._earlier_spans: list[range] = []
        self._run: Object | None = None

    def cover(self, draft: Draft, seq: int, count: int) -> None:
        if seq != self.end_seq:
            self._earlier_spans.append(range(self._span_start, self.end_seq))
            self._span_start = seq
        self.end_seq = seq + count
        self.last = draft

    def is_cited_by(self, sources: list[Any]) -> bool:
        spans = [*self._earlier_spans, range(self._span_start, self.end_seq)]
        return sources == list(chain.from_iterable(spans)) or _joined(source_ranges(sources)) == spans

    def add_chunk(self, chunk: Object, time: int) -> None:
        kind = chunk["type"]
        if kind in TEXT_RUNS:
            self.add_text(TEXT_RUNS[kind], chunk["index"], chunk["text"], time)
        elif kind == "tool-call-delta" and chunk["id"] and chunk.get("name") != "":
            self.add_run("tool-call-chunks", {**chunk, "dt": (), "args": (chunk["argumentsDelta"],)}, time)
        else:
            self.stream.append({"type": "chunk", "time": time, "chunk": chunk})
            self._run = None
            self.last_time = time
            self.finished = kind == "finish"

    def add_text(self, kind: str, index: int, text: str, time: int) -> None:
        run = self._run
        if run and run["type"] == kind and run["index"] == index and abs(gap := time - self.last_time) <= MAX_SAFE:
            run["dt"].append(gap)
            run["texts"].append(text)
        else:
            self._run = {"type": kind, "time0": time, "index": index, "dt": [], "texts": [text]}
            self.stream.append(self._run)
        self.last_time = time

    def add_run(self, kind: str, data: Object, time: int) -> None:
        """Runs that follow on from each other become one, however they were stored."""
        key = "args" if kind == "tool-call-chunks" else "texts"
        run = self._run
        if (
            run
            and run["type"] == kind
            and run["index"] == data["index"]
            and run.get("id") == data.get("id")
            and run.get("name") == data.get("name")
            and abs(gap := time - self.last_time) <= MAX_SAFE
        ):
            run["dt"].append(gap)
        else:
            run = self._run = {"type": kind, "time0": time, "index": data["index"], "dt": []}
            if key == "args":
                run.update({name: data[name] for name in ("id", "name") if name in data})
            run[key] = []
            self.stream.append(run)
        run["dt"] += data["dt"]
        run[key] += data[key]
        self.last_time = time + sum(data["dt"])


def _joined(spans: Iterable[range]) -> list[range]:
    joined: list[range] = []
    for span in spans:
        if joined and joined[-1].stop == span.start:
            joined[-1] = range(joined[-1].start, span.stop)
        else:
            joined.append(span)
    return joined
