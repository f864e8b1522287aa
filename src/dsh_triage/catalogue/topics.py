"""All that `explain` knows by an id: rules, blockers, and a few things that are neither."""

from dsh_triage import catalogue as rules
from dsh_triage.catalogue import blockers
from dsh_triage.catalogue.rule import START_MATCH, Rule, Severity

TURN_ERROR = Rule(
    "turn-error",
    "The session's last turn ended with this error. Nothing in its log or its home is known to stop the next.",
    "The network, a key, a balance, a rate limit, or a fault at the provider.",
    "See to what the error names. Then send another prompt, or run `dsh-triage resume`.",
    severity=Severity.WARNING,
)
ARCHIVED = Rule(
    "archived",
    "The session is archived, so the web UI hides it and blocks its turns.",
    "Someone archived it.",
    "Close DSH, then `dsh-triage repair ID --apply` brings it back.",
    ("session is archived", "the turn ended: blocked"),
    Severity.WARNING,
)
STARTED_TWICE = Rule(
    "started-twice",
    "Two turns, steps, calls, commands or messages share a number or an id. Older web UIs then show no history.",
    "A relay numbers its calls anew in each reply, or a plugin reused a message id or a turn number.",
    "Upgrade DSH. If `dsh-triage check` finds a fault in the log too, `dsh-triage repair` mends that.",
    (START_MATCH,),
    Severity.WARNING,
)

FAMILIES: dict[str, tuple[Rule, ...]] = {
    **rules.FAMILIES,
    **{
        f"Blockers: {family[0].lower()}{family[1:]}": tuple(
            Rule(kind.id, kind.meaning, kind.cause, kind.remedy, kind.says, Severity.BLOCKER) for kind in kinds
        )
        for family, kinds in blockers.FAMILIES.items()
    },
    "Other causes of an error": (TURN_ERROR, ARCHIVED, STARTED_TWICE),
}
TOPICS = {topic.id: topic for family in FAMILIES.values() for topic in family}
