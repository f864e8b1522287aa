"""Names for the sessions of a plan that does not otherwise read their logs."""

from collections.abc import Iterable
from pathlib import Path

from dsh_triage.analysis.scan import stored_size
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.render.phrases import named
from dsh_triage.store.listing import session_in

_MOST_BYTES = 8 << 20
"""A title is not worth the wait for a larger log."""


def named_from(directories: Iterable[Path], session_id: str) -> str:
    """By the title in the first of these directories that holds a log, or else by its id. Safe to show."""
    session = next(filter(None, map(session_in, filter(Path.is_dir, directories))), None)
    is_read = session and stored_size(session.current) <= _MOST_BYTES
    return named(analyse(session.current).facts.name if session and is_read else None, session_id)
