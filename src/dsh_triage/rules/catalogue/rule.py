"""What is declared about a rule."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    STORE = "breaks the whole store"
    REFUSES = "DSH refuses the log"
    SOFT = "DSH refuses the log, or drops the rest of it"
    VIEW_ONLY = "opens, cannot be resumed"
    WARNING = "opens, but needs care"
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
