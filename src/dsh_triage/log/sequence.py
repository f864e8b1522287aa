"""Follows the stored seqs of a log in any format, and gets back in step after a fault."""

from dsh_triage.language import tr, trn
from dsh_triage.log.findings import Effect, link_to
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Damage, Row
from dsh_triage.problem import Link
from dsh_triage.schema.values import ABSENT, as_integer, as_object, describe, is_but_must_be

# For this many lines after a jump, a jump back to where the seqs left off belongs to the same fault.
_SETTLING_LINES = 40


class Sequence:
    """Reports soft faults, each once.

    While `steady`, a reader whose row has seq `expected` may just advance `expected` and set `previous`.
    Any other row goes to `place`, or to `lose` if it is no event at all.
    """

    def __init__(self, log: Log) -> None:
        self.expected = 0
        self.steady = True
        self.previous = log.header_row
        self._log = log
        self._after_damage = log.header is None
        self._overlap_end = -1
        self._comebacks: set[int] = set()
        self._last_jump_line = 0
        self._unbroken_from = 0
        self._last_bad_line = 1 if log.header_row.damage is Damage.BAD_LINE else -1

    def soft_fault(
        self, code: str, row: Row, detail: str, cause: str | None = None, links: tuple[Link, ...] = ()
    ) -> None:
        """DSH stops accepting events at this row."""
        self._log.faults.add(code, row, detail, effect=Effect.DROPS_TAIL, cause=cause, links=links)

    def lose(self, row: Row) -> None:
        """Note a row that is damage, or that is too malformed to tell which seqs it stands for."""
        if row.damage is None:
            self._log.lines.count_unreadable()
        if row.damage in (Damage.BAD_LINE, None) and not isinstance(row.value, dict):
            # A run of such lines has one cause, such as a row that an editor wrapped.
            if row.line != self._last_bad_line + 1:
                detail = row.detail or tr("the line is {value} but must be an object", value=describe(row.value))
                self.soft_fault("invalid-row", row, detail)
            self._last_bad_line = row.line
        self._after_damage = True
        self.steady = False

    def place(self, row: Row, stored: object, count: int = 1, *, reported: bool = False) -> tuple[int, bool]:
        """Take a row that claims `count` seqs from `stored` on. Pass `reported` if it already has a soft fault.

        Gives the seq to use for it, and whether it fails to follow on from the row before.
        """
        seq, expected = as_integer(stored), self.expected
        broken = self._after_damage or expected <= self._overlap_end
        if seq is None or seq < 0:
            if not reported:
                self.soft_fault("seq-gap", row, is_but_must_be("seq", stored, str(expected)))
            seq = expected
            self._comebacks.add(expected)
        elif seq != expected:
            broken = True
            self._jump(row, seq, reported)
        if broken:
            self._unbroken_from = seq
        self.expected = seq + count
        self.previous = row
        self._after_damage = False
        self.steady = self.expected > self._overlap_end
        return seq, broken

    def _jump(self, row: Row, seq: int, reported: bool) -> None:
        expected = self.expected
        if row.line - self._last_jump_line > _SETTLING_LINES:
            self._comebacks.clear()
        self._last_jump_line = row.line
        self._log.lines.count_unreadable()
        known = reported or self._after_damage or seq in self._comebacks
        self._comebacks.discard(seq)
        self._comebacks.add(expected)
        if known:
            self._overlap_end = -1
            return
        self._comebacks.add(expected + 1)
        before = (link_to(self.previous, tr("the row before")),)
        if seq > expected:
            detail = trn(
                "seq jumps to {seq} where {expected} is due: {count} event missing",
                "seq jumps to {seq} where {expected} is due: {count} events missing",
                seq - expected,
                seq=seq,
                expected=expected,
            )
            cause = tr("Rows were lost, often by a tool that copied or edited the log.") if seq - expected > 1 else None
            self.soft_fault("seq-gap", row, detail, cause, before)
        else:
            self._overlap_end = expected
            detail = tr("seq goes back to {seq} where {expected} is due", seq=seq, expected=expected)
            self.soft_fault("seq-gap", row, detail, self._rewind_cause(row), (*self._first_use(seq), *before))

    def _first_use(self, seq: int) -> tuple[Link, ...]:
        """Found by counting lines back, which holds in an unbroken stretch of a format that packs no rows."""
        lines_back = self.expected - 1 - seq
        if lines_back and seq >= self._unbroken_from and self._log.version >= 2:
            return (Link(self.previous.line - lines_back, seq, tr("the row that already has this seq")),)
        return ()

    def _rewind_cause(self, row: Row) -> str:
        reason = as_object(as_object(as_object(self.previous.value).get("data")).get("reason"))
        rewound = self.expected - (row.seq or 0)
        if row.raw == self.previous.raw:
            return tr("The same row was written twice.")
        if reason.get("kind", ABSENT) == "interrupted" or (self.previous.type == "session/end-seed" and rewound > 1):
            return tr("Two writers: a second DSH closed the turn as crashed while the first was still writing.")
        return tr("Two writers had the session open and used the same seqs, or rows were copied or moved.")
