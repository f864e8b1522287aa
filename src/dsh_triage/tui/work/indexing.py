"""The job that opens a log: the single pass, with the row index built on the way."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.conversation.entries import Entries
from dsh_triage.conversation.timing import TurnClock, TurnTime
from dsh_triage.conversation.transcript import Transcript
from dsh_triage.log.index import Batch, IndexWriter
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
    """News of a log. `turn_times` go by the row that ends the turn; `progress` is 1 at the end of the log."""

    batch: Batch
    entries: Entries
    turn_times: dict[int, TurnTime]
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
        self._transcript, self._entries = Transcript(), Entries()
        self._turn_times: dict[int, TurnTime] = {}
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
            self._entries.add(self._transcript.finish())
            self._report(1, analysis)
        if tail is not None:
            tail()
            raise Replaced

    def _indexed(self, rows: Iterator[Row]) -> Iterator[Row]:
        writer, types, tools = self._writer, self._types, self._tools
        transcript, places, entries, clock = self._transcript, self._transcript.place, self._entries, TurnClock()
        for row in rows:
            entries.add(transcript.advance(row))
            if spent := clock.advance(row, places):
                self._turn_times[writer.count] = spent
            kind = row.type
            if kind not in types and kind and len(types) < _NAMES_KEPT:
                types.add(kind[:100])
            if places.tool and len(tools) < _NAMES_KEPT:
                tools.add(places.tool[:100])
            writer.add(row, places.turn, places.step, places.call_line, kind in CHUNK_TYPES)
            yield row

    def _report(self, progress: float, analysis: Analysis | None) -> None:
        times, self._turn_times = self._turn_times, {}
        results = None if analysis is None else (analysis, self._overview.overview())
        names = frozenset(self._types), frozenset(self._tools)
        self._send(Indexed(self._writer.take(), self._entries.take(), times, progress, self._stamp, *names, results))
        if results:
            self._results_due = time.monotonic() + _RESULTS_SECONDS
