"""Where a log's problems and detours lie among the rows."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from dsh_triage.analysis.result import Analysis
from dsh_triage.catalogue.kind import Fix
from dsh_triage.detours.signal import Signal
from dsh_triage.log.index import RowIndex
from dsh_triage.problem import Problem
from dsh_triage.render.phrases import place_words
from dsh_triage.text import safe_line


def neighbour(ascending: Sequence[int], here: int, direction: int) -> int | None:
    at = bisect_right(ascending, here) if direction > 0 else bisect_left(ascending, here) - 1
    return ascending[at] if 0 <= at < len(ascending) else None


def glyph_of(problem: Problem) -> str:
    return "△" if problem.is_warning else "✗"


def tone_of(problem: Problem) -> str:
    return "warning" if problem.is_warning else "error"


def has_plan(problem: Problem) -> bool:
    """Whether the key that repairs has something to offer for it."""
    return problem.kind.fix not in (Fix.BY_USER, Fix.NONE)


def line_of(problem: Problem) -> int:
    """A problem that lies at no row of the log is marked at its header."""
    return 1 if problem.is_shared else problem.line or 1


def one_line(problem: Problem) -> str:
    """Safe to show."""
    place = "" if problem.is_shared or problem.line is None else f" · {place_words(problem.seq, problem.line)}"
    return f"{problem.kind.summary} ({problem.code}{place} · {safe_line(problem.detail)})"


class Marks:
    """They are kept by line, since an analysis may be known long before its rows have been read."""

    def __init__(self, index: RowIndex, analysis: Analysis | None, blockers: Sequence[Problem] = ()) -> None:
        self._index = index
        issues, warnings = (analysis.issues, analysis.warnings) if analysis else ((), ())
        self.blockers = blockers
        self.problems = [*issues, *blockers, *warnings]
        self._by_line: dict[int, list[Problem]] = defaultdict(list)
        for problem in self.problems:
            self._by_line[line_of(problem)].append(problem)
        self.problem_lines = sorted(self._by_line)
        self.signals = analysis.detours.signals if analysis else ()
        self._marked = [signal for signal in self.signals if signal.is_marked]
        self.detour_starts = [signal.evidence.lines[0] for signal in self._marked]
        self._reach = list(accumulate((signal.evidence.lines[-1] for signal in self._marked), max))

    def row_of(self, problem: Problem, *, is_loaded: bool = True) -> int | None:
        """None while its row is still to come."""
        index = self._index
        rows = index.on_line(line_of(problem))
        if not rows:
            return len(index) - 1 if is_loaded and len(index) else None
        if problem.type is None:
            damaged = (row for row in rows if row in index.damage and index.damage[row][2] == problem.offset)
            return next(damaged, rows[0] if problem.line is None else rows[-1])
        return rows[-1]

    def problems_in(self, rows: range) -> list[Problem]:
        lines = self._index.lines
        first = bisect_left(self.problem_lines, lines[rows[0]])
        end = None if rows.stop == len(lines) else bisect_right(self.problem_lines, lines[rows[-1]])
        near = (problem for line in self.problem_lines[first:end] for problem in self._by_line[line])
        return [problem for problem in near if self.row_of(problem) in rows]

    def problem_beyond(self, row: int, direction: int, *, is_loaded: bool) -> Problem | None:
        """The nearest one after (1) or before (-1) a row."""
        line, lines = self._index.lines[row], self.problem_lines
        ahead = lines[bisect_left(lines, line) :] if direction > 0 else lines[: bisect_right(lines, line)][::-1]
        for problem in (one for each in ahead for one in self._by_line[each][::direction]):
            found = self.row_of(problem, is_loaded=is_loaded)
            if found is None or (found - row) * direction > 0:
                return problem
        return None

    def worst_between(self, first_line: int, last_line: int) -> Problem | None:
        lines = self.problem_lines[
            bisect_left(self.problem_lines, first_line) : bisect_right(self.problem_lines, last_line)
        ]
        worst = (self._by_line[line][0] for line in lines)
        return next((one for one in worst if not one.is_warning), self._by_line[lines[0]][0] if lines else None)

    def has_detour_between(self, first_line: int, last_line: int) -> bool:
        started = bisect_right(self.detour_starts, last_line)
        return started > 0 and self._reach[started - 1] >= first_line

    def signals_around(self, line: int) -> list[Signal]:
        """Those whose run spans the line, the latest to start first."""
        found = []
        at = bisect_right(self.detour_starts, line) - 1
        while at >= 0 and self._reach[at] >= line:
            if self._marked[at].evidence.lines[-1] >= line:
                found.append(self._marked[at])
            at -= 1
        return found

    def bracket(self, first_line: int, last_line: int) -> str:
        """Two cells: the run that these lines are part of, and a mark if they are evidence in it."""
        signals = self.signals_around(first_line) or self.signals_around(last_line)
        if not signals:
            return "  "
        runs = [signal.evidence.lines for signal in signals]
        opens, closes = min(run[0] for run in runs) >= first_line, max(run[-1] for run in runs) <= last_line
        if opens or closes:
            return " ↻" if opens and closes else "╭↻" if opens else "╰↻"
        return "├↻" if any(bisect_left(run, first_line) != bisect_right(run, last_line) for run in runs) else "│ "

    def lines_by_kind(self) -> dict[str, set[int]]:
        evidence = {line for signal in self._marked for line in signal.evidence.lines}
        return {"problem": set(self.problem_lines), "detour": evidence}
