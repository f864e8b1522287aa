"""What every system has to say about DSH's session lock."""

from enum import StrEnum

from dsh_triage.errors import TriageError

LOCK_FILE = "session.lock"


class Lock(StrEnum):
    """Whether a DSH has the session loaded. It may be idle all the same."""

    HELD = "held"
    FREE = "free"
    UNKNOWN = "unknown"


class SessionInUse(TriageError):
    """Another process holds the session's lock."""
