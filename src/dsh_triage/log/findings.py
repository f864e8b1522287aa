"""Faults as they are found, and what they add up to."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from dsh_triage.language import tr, trn
from dsh_triage.log import limits
from dsh_triage.log.event import Event
from dsh_triage.log.rows import Row
from dsh_triage.problem import Link, Problem


class Verdict(StrEnum):
    OPENS = "opens"
    VIEW_ONLY = "view-only"
    REFUSED = "refused"


class Effect(Enum):
    """What a fault does to the log in DSH."""

    REFUSES = auto()
    """Unless the row is in a tail that DSH drops."""
    REFUSES_ANYWHERE = auto()
    """Even in a dropped tail."""
    DROPS_TAIL = auto()
    """A soft fault: this row and all after it are dropped, or the log is refused if that is escalated."""
    BLOCKS_RESUME = auto()
    """The session can still be viewed."""
    UNJUDGED = auto()
    TOLERATED = auto()


class Judgement(NamedTuple):
    verdict: Verdict | None
    issues: tuple[Problem, ...]
    tolerated: tuple[Problem, ...]
    complete: bool


def link_to(target: Row | Event, label: str) -> Link:
    row = target.row if isinstance(target, Event) else target
    return Link(row.line, row.seq, label)


class Faults:
    """Collects the findings of one log."""

    def __init__(self) -> None:
        self.first_dropped_line: int | None = None
        self.escalated = False
        self._first_unseen_line: int | None = None
        self._found: list[tuple[Effect, Problem]] = []
        self._seen: set[Problem] = set()
        self._counts: Counter[str] = Counter()
        self._faulty_lines: set[int | None] = set()

    def add(
        self,
        code: str,
        at: Row | Event | None,
        detail: str,
        *,
        effect: Effect = Effect.REFUSES,
        cause: str | None = None,
        links: Iterable[Link] = (),
    ) -> None:
        row = at.row if isinstance(at, Event) else at
        if row is None:
            self.record(Problem(code, detail, cause=cause, links=tuple(links)), effect)
        else:
            self.record(Problem(code, detail, row.seq, row.line, row.type, row.offset, cause, tuple(links)), effect)

    def tolerate(self, code: str, at: Row | Event | None, detail: str, *, cause: str | None = None) -> None:
        self.add(code, at, detail, effect=Effect.TOLERATED, cause=cause)

    def record(self, finding: Problem, effect: Effect = Effect.REFUSES) -> None:
        if finding in self._seen or not self._before(finding.line, self._first_unseen_line):
            return
        if effect is Effect.DROPS_TAIL and self.first_dropped_line is None:
            self.first_dropped_line = finding.line
        self._counts[finding.code] += 1
        if self._counts[finding.code] <= limits.MAX_FINDINGS_PER_RULE:
            self._seen.add(finding)
            self._found.append((effect, finding))
        elif effect is Effect.REFUSES_ANYWHERE:
            self.escalate()
        if effect in (Effect.REFUSES, Effect.REFUSES_ANYWHERE, Effect.DROPS_TAIL):
            if len(self._faulty_lines) > limits.MAX_UNREADABLE_ROWS:
                self._faulty_lines.clear()
            self._faulty_lines.add(finding.line)

    def excuse(self, line: int) -> None:
        """Note that a finding at an earlier line speaks for this one too."""
        self._faulty_lines.add(line)

    def is_faulty(self, line: int) -> bool:
        """Whether something at this line already keeps DSH from accepting it."""
        return line in self._faulty_lines

    def escalate(self) -> None:
        """Turn the soft fault, if there is one, into a refusal."""
        if self.first_dropped_line is not None and self._first_unseen_line is None:
            self.escalated = True

    def hide_after(self, line: int) -> None:
        """DSH never decodes the lines after this one, so nothing in them counts."""
        self._first_unseen_line = self._first_unseen_line or line + 1

    def is_kept(self, line: int | None) -> bool:
        """Whether the line comes before any soft fault."""
        return self._before(line, self.first_dropped_line)

    @staticmethod
    def _before(line: int | None, bound: int | None) -> bool:
        return line is None or bound is None or line < bound

    def judge(self, last_line: int) -> Judgement:
        found = sorted(self._found, key=lambda entry: entry[1].line or 0)
        refused = self.escalated or any(
            effect is Effect.REFUSES_ANYWHERE or (effect is Effect.REFUSES and self.is_kept(finding.line))
            for effect, finding in found
        )
        if not refused:
            found = self._without_dropped_tail(found, last_line)
        effects = {effect for effect, _ in found}
        issues = [finding for effect, finding in found if effect is not Effect.TOLERATED]
        tolerated = [finding for effect, finding in found if effect is Effect.TOLERATED]
        complete = Effect.UNJUDGED not in effects
        if refused:
            verdict: Verdict | None = Verdict.REFUSED
        elif complete:
            verdict = Verdict.VIEW_ONLY if Effect.BLOCKS_RESUME in effects else Verdict.OPENS
        else:
            verdict = None
        for code, kept in Counter(finding.code for finding in issues).items():
            if kept == limits.MAX_FINDINGS_PER_RULE and (more := self._counts[code] - kept):
                detail = tr(
                    "not fully judged: only the first {kept:,} {code} problems are kept, {more:,} are not",
                    kept=kept,
                    code=code,
                    more=more,
                )
                issues.append(Problem("limit-exceeded", detail))
                complete = False
        return Judgement(verdict, tuple(issues), tuple(tolerated), complete)

    def _without_dropped_tail(
        self, found: list[tuple[Effect, Problem]], last_line: int
    ) -> list[tuple[Effect, Problem]]:
        """In a log that opens, the fault that starts the dropped tail speaks for all of it."""
        kept = [entry for entry in found if entry[0] is Effect.UNJUDGED or self.is_kept(entry[1].line)]
        first = next((finding for effect, finding in found if effect is Effect.DROPS_TAIL), None)
        if first is not None and first.line is not None:
            detail = trn(
                "{detail}; DSH opens the log but silently drops {count} line from here on",
                "{detail}; DSH opens the log but silently drops {count} lines from here on",
                max(1, last_line - first.line + 1),
                detail=first.detail,
            )
            kept.append((Effect.DROPS_TAIL, replace(first, detail=detail)))
        return kept
