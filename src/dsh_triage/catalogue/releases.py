"""Problems that come of which release of DSH wrote a log, or reads it."""

from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity
from dsh_triage.language import tr

LOOKS_NEWER = ProblemKind(
    "looks-newer",
    Severity.UNJUDGED,
    Scope.ROW,
    Fix.BY_USER,
    summary=tr("This session holds something that looks like the work of a newer DSH."),
    meaning=tr(
        "An unknown event type in one of DSH's own families, an unknown origin in the header, or a later version of "
        "a sub-agent's entry. Our rules do not judge it, and `repair --all` leaves the session alone."
    ),
    cause=tr("DSH adds to its format every few days. A plugin may also have used a name like DSH's own."),
    remedy=tr(
        "Open it with the DSH that wrote it, or upgrade yours. Only if you are sure that a plugin wrote it, repair "
        "this session by its name."
    ),
)
NEWER_THAN_DSH = ProblemKind(
    "newer-than-your-dsh",
    Severity.REFUSES,
    Scope.ROW,
    Fix.BY_USER,
    summary=tr("A newer DSH than yours wrote this session. Upgrade DSH to open it."),
    meaning=tr("Your DSH refuses the log, which is in a format or holds an event that only later releases know."),
    cause=tr("DSH was downgraded, two releases share this home, or the session came from another computer."),
    remedy=tr("Upgrade DSH. A repair would only take from the session what the newer DSH needs."),
)
DSH_REFUSES = ProblemKind(
    "dsh-refuses",
    Severity.REFUSES,
    Scope.ROW,
    Fix.BY_USER,
    summary=tr("Your DSH refuses this session, for a reason that dsh-triage does not know."),
    meaning=tr("Your DSH was asked and refused the log, although our rules find nothing that would make it."),
    cause=tr("Your release of DSH has a check that the one which our rules copy does not."),
    remedy=tr("Upgrade DSH and dsh-triage. `dsh-triage export` saves the conversation meanwhile."),
)
KINDS = (LOOKS_NEWER, NEWER_THAN_DSH, DSH_REFUSES)
