"""One open log: its rows, what is known of it so far, and the place in it."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from dsh_triage.analysis.result import Analysis
from dsh_triage.conversation.entries import Entries
from dsh_triage.conversation.parts import CALL_TYPES, data_of, kind_of
from dsh_triage.conversation.timing import TurnTime
from dsh_triage.log.index import RowIndex, numbers
from dsh_triage.log.rows import Row
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.query.filters import Filter
from dsh_triage.query.overview import Overview
from dsh_triage.query.search import Search
from dsh_triage.schema.values import as_string
from dsh_triage.system.stamps import Stamp
from dsh_triage.tui.model.highlighter import Highlighter
from dsh_triage.tui.model.marks import Marks
from dsh_triage.tui.work.indexed import Indexed
from dsh_triage.tui.work.judging import Judged

Question = TypeVar("Question")
Landing = Callable[["Document"], int | None]
"""Where the cursor should go, or None while that row has yet to be read."""

_RUN_ROWS_READ = 2000


@dataclass
class RowMatches(Generic[Question]):
    """A search or a filter, and the rows that it has found so far."""

    text: str
    question: Question
    rows: "array[int]" = field(default_factory=numbers)
    progress: float = 0

    def __contains__(self, row: int) -> bool:
        return self.any_in(range(row, row + 1))

    def rank_of(self, row: int | None) -> int:
        """Counted from 1; 0 for a row that is no match."""
        return bisect_left(self.rows, row) + 1 if row is not None and row in self else 0

    def among(self, rows: range) -> "array[int]":
        return self.rows[bisect_left(self.rows, rows.start) : bisect_left(self.rows, rows.stop)]

    def any_in(self, rows: range) -> bool:
        return bisect_left(self.rows, rows.start) != bisect_left(self.rows, rows.stop)


class Document:
    def __init__(self, file: LogFile, landing: Landing, following: bool) -> None:
        self.file = file
        self.following = following
        self.index = RowIndex(file)
        self.entries = Entries()
        self.turn_times: dict[int, TurnTime] = {}
        """By the row that ends the turn."""
        self.progress = 0.0
        self.is_loaded = False
        self.when_loaded: Callable[[], None] | None = None
        self.error: str | None = None
        self.stamp: Stamp | None = None
        self.analysis: Analysis | None = None
        self.is_judged = False
        """Whether `analysis` covers the whole log."""
        self.overview: Overview | None = None
        self.marks = Marks(self.index, None)
        self.types: frozenset[str] = frozenset()
        self.tools: frozenset[str] = frozenset()
        self.search: RowMatches[Search] | None = None
        self.highlighter: Highlighter | None = None
        self.filter: RowMatches[Filter] | None = None
        self.landing: Landing | None = landing
        self.has_moved = False
        """Whether the user has gone anywhere since it was opened."""
        self.keeps_to_end = False
        """Whether the cursor was sent to the end, which moves on while the log is being read."""
        self._judged: Judged | None = None
        self._anchor = 0
        self._folded = numbers()
        self._opened_runs: set[int] = set()

    def take(self, news: Indexed) -> None:
        at_end = (self.following if self.is_loaded else self.keeps_to_end) and self.position >= self.count - 1
        known = len(self.index)
        self.index.extend(news.batch)
        if known and (last_run := self.index.run_at(known - 1)).start in self._opened_runs:
            self._folded.extend(range(known, last_run.stop))
        self._folded.extend(news.batch.heads)
        self.entries.extend(news.entries)
        self.turn_times.update(news.turn_times)
        self.progress, self.stamp, self.types, self.tools = news.progress, news.stamp, news.types, news.tools
        self.is_loaded = self.is_loaded or news.progress == 1
        if at_end:
            self._anchor = len(self.index) - 1

    def stop(self, error: str | None) -> None:
        """No more rows will come."""
        self.error, self.is_loaded, self.following = error or self.error, True, False

    def take_findings(self, news: Judged) -> None:
        if news.is_whole or not self.is_judged:
            self._judged = news

    def consult(self, scanned: Analysis | None, stamp: Stamp | None, blockers: tuple[Problem, ...]) -> None:
        """The scan's analysis knows of other files, but may be of another state of the log than the rows are."""
        judged = self._judged
        if scanned and stamp == (self.stamp or stamp) and not self.following:
            judged = Judged(scanned, is_whole=True)
            if self.stamp:
                self._judged = judged
        analysis, self.is_judged = judged or (None, False)
        if analysis is not self.analysis or blockers != self.marks.blockers:
            self.analysis, self.marks = analysis, Marks(self.index, analysis, blockers)
        self.land()

    def land(self) -> None:
        if self.landing and len(self.index) and (row := self.landing(self)) is not None:
            # A filter is lifted only by the user, or by a jump to a row that it is known to hide.
            is_known = self.filter is None or self.filter.progress == 1
            self.go(row) if is_known else self._rest_at(row)

    @property
    def is_done(self) -> bool:
        """Whether no more rows and no more findings are to come, unless the log grows."""
        return self.is_loaded and (self.is_judged or self.error is not None)

    @property
    def shown(self) -> "array[int]":
        """The rows of the table. A filter may be ahead of the index, so only the first `count` are there yet."""
        return self.filter.rows if self.filter else self._folded

    @property
    def count(self) -> int:
        return bisect_left(self.shown, len(self.index))

    @property
    def position(self) -> int:
        if self.filter:
            return max(0, min(bisect_left(self.shown, self._anchor), self.count - 1))
        return max(0, bisect_right(self.shown, self._anchor) - 1)

    @property
    def row(self) -> int | None:
        """The row under the cursor."""
        return self.shown[self.position] if self.count else None

    def go(self, row: int) -> None:
        """Whatever hides the row gives way."""
        self._rest_at(row)
        if self.filter and row not in self.filter:
            self.filter = None
        if not self.filter and self.row != row:
            self.toggle_run(row)
            self._anchor = row

    def _rest_at(self, row: int) -> None:
        self._anchor, self.landing, self.keeps_to_end = row, None, False

    def nearest_shown(self, row: int) -> int:
        """The row itself, or under a filter the first shown from there on."""
        return self.shown[min(bisect_left(self.shown, row), self.count - 1)] if self.filter and self.count else row

    def lift_filter(self) -> None:
        row, self.filter = self.row, None
        if len(self.index):
            self.go(self._anchor if row is None else row)

    def rows_at(self, row: int) -> range:
        """The rows that a line of the table stands for: more than one if they are folded."""
        run = self.index.run_at(row)
        return range(row, row + 1) if self.filter or run.start in self._opened_runs else run

    def highlighter_for(self, rows: range) -> Highlighter | None:
        """None unless the search has a hit among these rows."""
        return self.highlighter if self.search and self.search.any_in(rows) else None

    def toggle_run(self, row: int) -> bool:
        run = self.index.run_at(row)
        if len(run) == 1 or self.filter:
            return False
        self._opened_runs ^= {run.start}
        at = slice(bisect_left(self._folded, run.start), bisect_left(self._folded, run.stop))
        self._folded[at] = numbers(run if run.start in self._opened_runs else run[:1])
        self._rest_at(run.start)
        return True

    def read_run(self, rows: range, most: int = _RUN_ROWS_READ) -> list[Row]:
        """The start of a run of chunks, and its last row, which says how it ended."""
        return [self.index.row(number) for number in (*rows[:-1][:most], rows[-1])]

    def tool_of(self, row: int) -> str:
        """The tool that a result comes from."""
        call = self.index.call_of(row)
        return "" if call is None else as_string(data_of(self.index.row(call)).get("name"))

    def entry_of(self, row: int) -> int:
        return self.entries.showing(row, self.index)

    def result_of(self, row: int) -> int | None:
        return self.index.result_of(row) if kind_of(self.index.row(row)) in CALL_TYPES else None


def at_line(line: int) -> Landing:
    def landing(document: Document) -> int | None:
        row = document.index.at_line(line)
        return len(document.index) - 1 if row is None and document.is_loaded else row

    return landing


def at_end(document: Document) -> int | None:
    return document.shown[document.count - 1] if document.is_loaded and document.count else None


def at_problem(which: int) -> Landing:
    """The first (0) or last (-1) issue or blocker; if there is none, the first or last warning."""

    def landing(document: Document) -> int | None:
        problems = document.marks.problems
        ranked = [one for one in problems if not one.is_warning] or problems
        is_settled = document.is_done or (which == 0 and ranked and not ranked[0].is_warning)
        return document.marks.row_of(ranked[which], is_loaded=document.is_loaded) if ranked and is_settled else None

    return landing


def at_detour(which: int) -> Landing:
    def landing(document: Document) -> int | None:
        starts = document.marks.detour_starts
        return document.index.at_line(starts[which]) if starts else None

    return landing
