"""DSH's projection cache, which holds state folded up to a seq and cannot tell that the log has changed."""

import re
from pathlib import Path

from dsh_triage.system import durable

_CACHED_ID = re.compile(r"[A-Za-z0-9_-]+")


def forget_projections(home: Path, session_id: str) -> None:
    """Remove the session's checkpoint. DSH builds it again from the log."""
    checkpoint = home / "storages" / "session_projcache" / "sessions" / f"{session_id}.json"
    if _CACHED_ID.fullmatch(session_id) and checkpoint.exists():
        checkpoint.unlink()
        durable.sync(checkpoint.parent)
