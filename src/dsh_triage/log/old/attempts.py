"""Gathers the chunks of one model request, stored as events in v0 and v1, into the stream that later formats embed."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from dsh_triage.log.envelope import source_ranges
from dsh_triage.log.old.draft import Draft
from dsh_triage.log.old.packed import PIECES_KEY, is_plain_run
from dsh_triage.log.old.payloads import BLOCK_CHUNKS
from dsh_triage.log.reader import Log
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


def _may_lose_numbers(row: Row) -> bool:
    """Whether the row could hold -0 or an overflowing number. Its bytes tell that faster than its value does."""
    return row.unusual or _NEGATIVE_NUMBER.search(row.raw) is not None


class Attempt:
    """The chunks so far of one turn and step, and the other events since the last of them."""

    def __init__(self, turn: Any, step: Any, first_row: Row, seq: int) -> None:
        self.turn = turn
        self.step = step
        self.first_row = self.last_row = first_row
        self.last_is_faulty = False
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
        self.last_row = draft.row

    def take_plain_rows(self, row: Row, rows: Iterator[Row], log: Log, stop: int) -> Row | None:
        """Take `row` and more `rows`, while each is plainly the next sound chunk or run, with seqs below `stop`.

        Gives the first row that is not, or None at the end. Most rows of an old log go no further than this loop.
        """
        seq, turn, step, last = self.end_seq, self.turn, self.step, self.last_row
        left: Row | None = row
        for left in chain((row,), rows):
            value = left.value
            try:
                kind, data = value["type"], value["data"]
                own_turn, own_step = data["turn"], data["step"]
                if own_turn != turn or own_step != step or not type(own_turn) is type(own_step) is int:
                    break
                if kind == "assistant/chunk":
                    stored, time, chunk, count = value["seq"], value["time"], data["chunk"], 1
                    form = chunk["type"]
                    if run_type := TEXT_RUNS.get(form):
                        index, text = chunk["index"], chunk["text"]
                        plain = len(chunk) == 3 and type(index) is int and 0 <= index <= MAX_SAFE and type(text) is str
                    else:
                        plain = bool(turn and step and CHUNK_FORMS[form].fits(chunk)) and not _may_lose_numbers(left)
                else:
                    stored, time, key = value["seq0"], value["time0"], PIECES_KEY[kind]
                    plain, count = is_plain_run(data, key, time), len(data[key])
            except (KeyError, TypeError):
                break
            if not (plain and stored == seq and type(stored) is type(time) is int and 0 <= time <= MAX_SAFE):
                break
            if len(value) != 4 or self.finished or seq + count > stop:
                break
            if kind != "assistant/chunk":
                self.add_run(kind, data, time)
            elif run_type:
                self.add_text(run_type, index, text, time)
            else:
                self.add_chunk(chunk, time)
            seq += count
            log.event_count += count
            last = left
        else:
            left = None
        if seq > self.end_seq:
            self.end_seq, self.last_row, self.last_is_faulty = seq, last, False
        return left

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
            self.stream.append(run)
        self.last_time = time + sum(gaps)


def _joined(spans: Iterable[range]) -> list[range]:
    joined: list[range] = []
    for span in spans:
        if joined and joined[-1].stop == span.start:
            joined[-1] = range(joined[-1].start, span.stop)
        else:
            joined.append(span)
    return joined
