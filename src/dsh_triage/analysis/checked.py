"""All the problems of one session, and whether it can go on."""

from dataclasses import dataclass

from dsh_triage.analysis.result import Analysis
from dsh_triage.catalogue.kind import Severity
from dsh_triage.problem import Problem
from dsh_triage.store.listing import Session


@dataclass(frozen=True, slots=True)
class Checked:
    """One generation of one session. Only the current one has problems from outside its log.

    `notes` are sentences on what could not be judged about it.
    """

    session: Session
    analysis: Analysis
    problems: tuple[Problem, ...]
    notes: tuple[str, ...] = ()
    wants_rehearsal: bool = False
    """Whether only the real DSH, with the user's plugins, can show why its turns fail, or whether they do."""

    @property
    def is_current(self) -> bool:
        return self.analysis.file == self.session.current

    @property
    def obstacles(self) -> tuple[Problem, ...]:
        """The problems that keep the user from going on, the log's own first."""
        return tuple(problem for problem in self.problems if not problem.is_warning)

    @property
    def usable(self) -> bool:
        """Whether the user can go on from this log, as things stand. Every command asks here."""
        return self.is_current and not self.obstacles

    @property
    def archived(self) -> bool:
        return any(problem.kind.severity is Severity.ARCHIVED for problem in self.problems)

    @property
    def blockers(self) -> tuple[Problem, ...]:
        """The obstacles other than what DSH's reader minds, and other than being archived."""
        issues = set(self.analysis.issues)
        return tuple(one for one in self.obstacles if one not in issues and one.kind.severity is not Severity.ARCHIVED)

    @property
    def pressing(self) -> tuple[Problem, ...]:
        """The obstacles to see to. The user has put an archived session away, so only damage to its log counts."""
        return self.analysis.issues if self.archived else self.obstacles
