"""What is declared about a kind of problem."""

from enum import StrEnum
from functools import partial
from typing import NamedTuple

from dsh_triage.language import tr


class Severity(StrEnum):
    """What a problem does to the user, the gravest first."""

    STOPS_ALL = "store"
    REFUSES = "refuses"
    DROPS_ROWS = "soft"
    VIEW_ONLY = "view-only"
    UNJUDGED = "unjudged"
    BLOCKS = "blocker"
    ARCHIVED = "archived"
    WARNING = "warning"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)

    @property
    def words(self) -> str:
        return _SEVERITY_WORDS[self]


class Scope(StrEnum):
    """Where a problem lies: in the log's rows, the next request, the home and its folders, or among the logs."""

    ROW = "row"
    REQUEST = "request"
    HOME = "home"
    STORE = "store"


class Fix(StrEnum):
    """What puts a problem right. Whatever a kind declares, a plan that does lose something asks first."""

    REPAIR = "repair"
    REPAIR_WITH_LOSS = "repair-with-loss"
    REPAIR_BY_NAME = "repair-by-name"
    REHEARSAL = "rehearsal"
    MOVE = "move"
    QUARANTINE = "quarantine"
    BY_USER = "by-user"
    NONE = "none"

    @property
    def is_repair(self) -> bool:
        return self in (Fix.REPAIR, Fix.REPAIR_WITH_LOSS, Fix.REPAIR_BY_NAME)

    @property
    def words(self) -> str:
        """A sentence that says whether anything is lost."""
        return _FIX_WORDS[self]


class ProblemKind(NamedTuple):
    """`summary` says what happened to someone who is no programmer, and `meaning` says it exactly.

    `says` holds pieces of the errors that DSH or a provider gives. `<seq>`, `<line>`, `<row>` and `<byte>` in them
    stand for a position (an event's seq, DSH's "line N", DSH's "row R", a byte offset), and any other `<word>` for a
    value. Compare kinds with `==`: the cache and the workers give copies.
    """

    id: str
    severity: Severity
    scope: Scope
    fix: Fix
    summary: str
    meaning: str
    cause: str
    remedy: str
    says: tuple[str, ...] = ()


refused_row = partial(ProblemKind, severity=Severity.REFUSES, scope=Scope.ROW)
"""Declares the commonest kind: a row for which DSH refuses the log."""

_SEVERITY_WORDS = {
    Severity.STOPS_ALL: tr("stops every session"),
    Severity.REFUSES: tr("DSH refuses the log"),
    Severity.DROPS_ROWS: tr("DSH refuses the log, or drops the rest of it"),
    Severity.VIEW_ONLY: tr("opens, cannot be resumed"),
    Severity.UNJUDGED: tr("not fully judged"),
    Severity.BLOCKS: tr("stops you from going on"),
    Severity.ARCHIVED: tr("hidden until you bring it back"),
    Severity.WARNING: tr("opens, but needs care"),
}
_FIX_WORDS = {
    Fix.REPAIR: tr("A repair fixes this and keeps the conversation."),
    Fix.REPAIR_WITH_LOSS: tr("A repair may lose something. Its plan says what, and asks you first."),
    Fix.REPAIR_BY_NAME: tr("A repair changes what the session uses, so you have to ask for it for this session alone."),
    Fix.REHEARSAL: tr("A rehearsal finds the plugin, and a repair then switches it off."),
    Fix.MOVE: tr("Say where the project's folder is now. Nothing is lost."),
    Fix.QUARANTINE: tr("Setting it aside fixes this. You can bring it back."),
    Fix.BY_USER: tr("No repair can do this for you."),
    Fix.NONE: tr("It needs no repair."),
}
