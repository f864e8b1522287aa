"""What an error can mean besides a problem that `check` reports."""

from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity
from dsh_triage.catalogue.wording import NO_SERVICE, START_MATCH
from dsh_triage.language import tr

TURN_ERROR = ProblemKind(
    "turn-error",
    Severity.WARNING,
    Scope.REQUEST,
    Fix.BY_USER,
    summary=tr("The last turn ended with an error that does not come from the session itself."),
    meaning=tr(
        "The session's last turn ended with this error. Nothing in its log or its home is known to stop the next."
    ),
    cause=tr("The network, a key, a balance, a rate limit, or a failure at the provider."),
    remedy=tr("See to what the error names. Then send another prompt, or run `dsh-triage resume`."),
)
STARTED_TWICE = ProblemKind(
    "started-twice",
    Severity.WARNING,
    Scope.ROW,
    Fix.BY_USER,
    summary=tr("An older DSH shows an empty chat, because two things in it have the same number."),
    meaning=tr(
        "Two turns, steps, calls, commands or messages share a number or an id. Older web UIs then show no history."
    ),
    cause=tr("A relay numbers its calls anew in each reply, or a plugin reused a message id or a turn number."),
    remedy=tr("Upgrade DSH. If `dsh-triage check` finds a problem in the log too, run `dsh-triage repair`."),
    says=(START_MATCH,),
)

STORE_UNLISTABLE = ProblemKind(
    "store-unlistable",
    Severity.STOPS_ALL,
    Scope.STORE,
    Fix.REPAIR,
    summary=tr("One misplaced file makes DSH show no sessions at all."),
    meaning=tr("Another file in the store stops DSH from listing any session."),
    cause=tr("A log lies in the wrong place, twice, or in the other encoding. `check` names the file."),
    remedy=tr("`dsh-triage repair --all` repairs it, or says what to set aside."),
    says=NO_SERVICE,
)

KINDS = (TURN_ERROR, STARTED_TWICE, STORE_UNLISTABLE)
