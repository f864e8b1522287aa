"""What one pass over a log leaves: small, immutable, and fit to send between processes.

The parts that every analysis has are without slots, which would make them slow to load from the cache.
"""

from dataclasses import dataclass, field

from dsh_triage.analysis.ending import Ending
from dsh_triage.analysis.facts import Facts
from dsh_triage.detours.tally import Detours
from dsh_triage.dsh.answers import Answer
from dsh_triage.log.findings import Verdict
from dsh_triage.log.header import Header
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.rules.needs import Needs
from dsh_triage.rules.next_request.found import NextRequest
from dsh_triage.schema.formats import DSH_RELEASE, format_of
from dsh_triage.schema.releases import is_before


@dataclass(frozen=True, slots=True)
class Analysis:
    """`verdict` is DSH's on this generation alone in a root, and None if it could not be reached.

    `judged` is False for a newer format, past a limit, and when `error` says why the file could not be read.
    """

    file: LogFile
    verdict: Verdict | None = None
    judged: bool = False
    issues: tuple[Problem, ...] = ()
    """The problems for which DSH's reader refuses the log or drops rows, or that kept it from being judged."""
    tolerated: tuple[Problem, ...] = ()
    """The problems that DSH's reader lets through."""
    header: Header | None = None
    version: int | None = None
    compressed: bool | None = None
    event_count: int | None = None
    error: str | None = None
    facts: Facts = field(default_factory=Facts)
    detours: Detours = field(default_factory=Detours)
    """Empty unless thresholds were given."""
    ending: Ending = field(default_factory=Ending)
    needs: Needs = field(default_factory=Needs)
    request: NextRequest = field(default_factory=NextRequest)
    decoded_size: int = 0
    first_release: str = ""
    """No earlier DSH is known to read all that it holds."""
    answer: Answer | None = None
    """From the user's DSH. With one, `verdict` is that DSH's, and without, that of our rules."""
    overruled: tuple[Problem, ...] = ()
    """What our rules hold against the log, and the user's DSH does not."""
    dsh_failure: str = ""
    """Why the user's DSH gave no answer, if it was to be asked."""

    @property
    def after_upgrade(self) -> tuple[Problem, ...]:
        """The problems for which only a later DSH than the user's refuses the log."""
        is_older = self.answer is None or is_before(self.answer.release or DSH_RELEASE, DSH_RELEASE)
        return self.overruled if is_older else ()

    @property
    def is_unjudged(self) -> bool:
        return self.answer is None and (self.verdict is None or self.is_newer_format)

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in (*self.tolerated, *self.request.problems) if problem.is_warning)

    @property
    def blockers(self) -> tuple[Problem, ...]:
        """What DSH's reader accepts and the log alone shows to stop the user."""
        return tuple(problem for problem in (*self.tolerated, *self.request.problems) if not problem.is_warning)

    @property
    def passes(self) -> bool:
        """Whether DSH opens the log, and all of it."""
        return self.verdict is Verdict.OPENS and not self.issues

    @property
    def is_newer_format(self) -> bool:
        return not format_of(self.version or 0).is_known
