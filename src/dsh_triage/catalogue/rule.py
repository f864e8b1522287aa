"""What is declared about a rule."""

from dataclasses import dataclass
from enum import StrEnum

START_MATCH = "received more than one start Match"
NO_STEP_START = ("token meter: <type> at seq <seq> has no matching step/start", "no matching step/start event")
"""Older releases of DSH let more logs past their reader, and then fail in these words."""


class Severity(StrEnum):
    STORE = "breaks the whole store"
    REFUSES = "DSH refuses the log"
    SOFT = "DSH refuses the log, or drops the rest of it"
    VIEW_ONLY = "opens, cannot be resumed"
    WARNING = "opens, but needs care"
    BLOCKER = "stops you from going on"
    UNJUDGED = "not fully judged"


@dataclass(frozen=True, slots=True)
class Rule:
    """`dsh_says` holds pieces of DSH's error text. `<seq>`, `<line>`, `<row>` and `<byte>` in them stand for a
    position (an event's seq, DSH's "line N", DSH's "row R", a byte offset), and any other `<word>` for a value.
    """

    id: str
    meaning: str
    cause: str
    remedy: str
    dsh_says: tuple[str, ...] = ()
    severity: Severity = Severity.REFUSES
