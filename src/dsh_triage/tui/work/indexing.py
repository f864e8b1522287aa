"""The job that opens a log: the single pass, with the row index built on the way."""

import time
from array import array
from collections.abc import Iterator
from typing import NamedTuple

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.conversation.places import Places
from dsh_triage.conversation.transcript import in_transcript
from dsh_triage.log.index import Batch, IndexWriter, numbers
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import CHUNK_TYPES, Row
from dsh_triage.log.source import LogFile
from dsh_triage.query.overview import Overview, OverviewBuilder
from dsh_triage.settings import Thresholds
from dsh_triage.tui.work.jobs import Send
from dsh_triage.tui.work.stamps import Stamp, stamp_of
from dsh_triage.tui.work.streaming import Replaced, Tail, paced_rows

_NAMES_KEPT = 500
_RESULTS_SECONDS = 1.0


class Indexed(NamedTuple):
    """News of a log. `entries` are the new rows that start a transcript entry; `progress` is 1 at its end."""

    batch: Batch
    entries: "array[int]"
    progress: float
    stamp: Stamp
    types: frozenset[str]
    tools: frozenset[str]
    results: tuple[Analysis, Overview] | None


def index_log(file: LogFile, thresholds: Thresholds, follow: bool, send: Send) -> None:
    """When following, it ends only by sending `Replaced`."""
    try:
        _Indexer(file, send).run(thresholds, follow)
    except Replaced as replaced:
        send(replaced)


class _Indexer:
    def __init__(self, file: LogFile, send: Send) -> None:
        self._file = file
        self._send = send
        self._stamp = stamp_of(file)
        self._writer = IndexWriter()
        self._overview = OverviewBuilder()
        self._entries = numbers()
        self._unclaimed_run: int | None = None
        self._types: set[str] = set()
        self._tools: set[str] = set()
        self._results_due = 0.0

    def run(self, thresholds: Thresholds, follow: bool) -> None:
        def caught_up() -> None:
            assert tail is not None
            self._stamp = tail.stamp
            self._report(1, single_pass.so_far())

        def part_way() -> None:
            is_due = time.monotonic() >= self._results_due
            self._report(min(0.99, log.position / max(1, log.size)), single_pass.so_far() if is_due else None)

        tail = Tail(self._file, caught_up) if follow else None
        with open_log(self._file, tail) as log:
            single_pass = Pass(log, thresholds, [self._overview])
            rows = self._indexed(paced_rows(log, part_way))
            next(rows)
            analysis = single_pass.run(rows)
            for _ in rows:
                pass  # The events may end before the rows do.
            if self._unclaimed_run is not None:
                self._entries.append(self._unclaimed_run)
            self._report(1, analysis)
        if tail is not None:
            tail()
            raise Replaced

    def _indexed(self, rows: Iterator[Row]) -> Iterator[Row]:
        places, writer, types, tools = Places(), self._writer, self._types, self._tools
        for row in rows:
            places.advance(row)
            kind = row.type
            is_chunk = kind in CHUNK_TYPES
            if is_chunk:
                self._unclaimed_run = writer.count if self._unclaimed_run is None else self._unclaimed_run
            else:
                # Chunks that no message follows are all that is left of that reply.
                if self._unclaimed_run is not None and kind != "assistant/message":
                    self._entries.append(self._unclaimed_run)
                self._unclaimed_run = None
                if not writer.count or (not places.call_line and in_transcript(row)):
                    self._entries.append(writer.count)
            if kind not in types and kind and len(types) < _NAMES_KEPT:
                types.add(kind[:100])
            if places.tool and len(tools) < _NAMES_KEPT:
                tools.add(places.tool[:100])
            writer.add(row, places.turn, places.step, places.call_line, is_chunk)
            yield row

    def _report(self, progress: float, analysis: Analysis | None) -> None:
        entries, self._entries = self._entries, numbers()
        results = None if analysis is None else (analysis, self._overview.overview())
        names = frozenset(self._types), frozenset(self._tools)
        self._send(Indexed(self._writer.take(), entries, progress, self._stamp, *names, results))
        if results:
            self._results_due = time.monotonic() + _RESULTS_SECONDS
