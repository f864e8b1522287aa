"""A log must lie where its header says."""

import os
from pathlib import Path

from dsh_triage.log.header import Header, is_windows_path
from dsh_triage.log.source import LogFile
from dsh_triage.schema.values import describe
from dsh_triage.store.paths import session_dir
from dsh_triage.system.places import is_same_place


def misplacement(file: LogFile, header: Header | None) -> str | None:
    """Why DSH does not accept this generation at its path."""
    if not file.in_store or header is None or not header.valid or header.id is None:
        return None
    if not header.id:
        return "the header's id is empty, so it names no directory"
    actual = Path(os.path.abspath(file.path)).parent
    expected = session_dir(actual.parent.parent, header.cwd, header.id)
    # Windows ignores case, and the log is judged for the platform that wrote it.
    fold = str.lower if header.cwd and is_windows_path(header.cwd) else str
    if fold(str(expected)) == fold(str(actual)) or is_same_place(expected, actual):
        return None
    return f"the header's id {describe(header.id)} and cwd put it in {expected.parent.name}/{expected.name}"
