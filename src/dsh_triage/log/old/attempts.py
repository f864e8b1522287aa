"""Gathers the chunks of one model request, stored as events in v0 and v1, into the stream that later formats embed."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from dsh_triage.log.envelope import source_ranges
from dsh_triage.log.old.draft import EventDraft
from dsh_triage.log.old.packed import PIECES_KEY
from dsh_triage.log.old.payloads import CHUNK_FORMS
from dsh_triage.log.old.usual_streams import Finish, StreamPart, adds_up
from dsh_triage.log.rows import Row, TypedRow
from dsh_triage.schema.bodies import Reply
from dsh_triage.schema.shapes import LOSSLESS, POSITIVE, ObjectOf, ShapeFaults, Tagged
from dsh_triage.schema.values import MAX_SAFE, Object

CHUNK_STEP = ObjectOf({"turn": POSITIVE, "step": POSITIVE}, others=True)
CHUNK_EVENT = ObjectOf({"chunk": Tagged("type", CHUNK_FORMS)}, others=True)
LOSSLESS_CHUNK = ObjectOf({"chunk": LOSSLESS}, others=True)
TEXT_RUNS = {"text-delta": "text-chunks", "reasoning-delta": "reasoning-chunks"}
_MOST_USUAL_ROWS = 5000


class ModelAttempt:
    """The chunks so far of one turn and step, and the other events since the last of them."""

    def __init__(self, turn: Any, step: Any, first_row: Row, seq: int) -> None:
        self.turn = turn
        self.step = step
        self.first_row = self.last_row = first_row
        self.last_is_faulty = False
        self.last_time: Any = None
        self._stream: list[Object] = []
        self.waiting: list[EventDraft] = []
        self.finished = False
        self.damaged = False
        self.bad_block: tuple[EventDraft, ShapeFaults] | None = None
        self.first_seq = self.end_seq = seq
        self._span_start = seq
        self._earlier_spans: list[range] = []
        self._run: Object | None = None
        self._usual_rows: list[TypedRow] = []
        self._usual_parts: list[StreamPart] = []

    def cover(self, draft: EventDraft, seq: int, count: int) -> None:
        self.gather()
        if seq != self.end_seq:
            self._earlier_spans.append(range(self._span_start, self.end_seq))
            self._span_start = seq
        self.end_seq = seq + count
        self.last_row = draft.row

    def add_usual(self, row: TypedRow, count: int, part: StreamPart) -> None:
        """For the next chunks in order. Most streams are never looked at, so the row is only put aside."""
        self._usual_rows.append(row)
        self._usual_parts.append(part)
        self.end_seq += count
        self.last_row, self.last_is_faulty, self.finished = row, False, type(part) is Finish
        if len(self._usual_rows) > _MOST_USUAL_ROWS:
            self.gather()

    def gives(self, reply: Reply) -> bool:
        """Whether all its rows are usual, and add up to this reply."""
        return not (self._stream or self.damaged or self.waiting) and adds_up(self._usual_parts, reply)

    def gather(self) -> list[Object]:
        """The stream so far."""
        for row in self._usual_rows:
            if row.type in PIECES_KEY:
                self.add_run(row.type, row.value["data"], row.typed.time)
            else:
                self.add_chunk(row.value["data"]["chunk"], row.typed.time)
        self._usual_rows.clear()
        self._usual_parts.clear()
        return self._stream

    def is_cited_by(self, sources: list[Any]) -> bool:
        if not self._earlier_spans and sources == list(range(self.first_seq, self.end_seq)):
            return True
        spans = [*self._earlier_spans, range(self._span_start, self.end_seq)]
        return sources == list(chain.from_iterable(spans)) or _joined(source_ranges(sources)) == spans

    def add_chunk(self, chunk: Object, time: int) -> None:
        kind = chunk["type"]
        if kind in TEXT_RUNS:
            self.add_text(TEXT_RUNS[kind], chunk["index"], chunk["text"], time)
        elif kind == "tool-call-delta" and chunk["id"] and chunk.get("name") != "":
            self.add_run("tool-call-chunks", {**chunk, "dt": (), "args": (chunk["argumentsDelta"],)}, time)
        else:
            self._stream.append({"type": "chunk", "time": time, "chunk": chunk})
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
            self._stream.append(self._run)
        self.last_time = time

    def add_run(self, kind: str, data: Object, time: int) -> None:
        """Runs that follow on from each other become one, however they were stored."""
        key = PIECES_KEY[kind]
        run, gaps = self._run, data["dt"]
        if (
            run
            and run["type"] == kind
            and run["index"] == data["index"]
            and (key == "texts" or (run["id"] == data["id"] and run.get("name") == data.get("name")))
            and abs(gap := time - self.last_time) <= MAX_SAFE
        ):
            run["dt"].append(gap)
            run["dt"].extend(gaps)
            run[key].extend(data[key])
        else:
            run = self._run = {"type": kind, "time0": time, "index": data["index"], "dt": [*gaps]}
            if key == "args":
                run.update({name: data[name] for name in ("id", "name") if name in data})
            run[key] = [*data[key]]
            self._stream.append(run)
        self.last_time = time + sum(gaps)


def _joined(spans: Iterable[range]) -> list[range]:
    joined: list[range] = []
    for span in spans:
        if joined and joined[-1].stop == span.start:
            joined[-1] = range(joined[-1].start, span.stop)
        else:
            joined.append(span)
    return joined
