"""A log must lie where its header says."""

import os
from pathlib import Path

from dsh_triage.language import tr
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
        return tr("the header's id is empty, so it names no directory")
    expected = expected_elsewhere(file, header)
    if expected is None or is_same_place(expected, Path(os.path.abspath(file.path)).parent):
        return None
    return tr(
        "the header's id {id} and cwd put it in {folder}",
        id=describe(header.id),
        folder=f"{expected.parent.name}/{expected.name}",
    )


def expected_elsewhere(file: LogFile, header: Header | None) -> Path | None:
    """The directory that the header names, if that is spelt otherwise. A link can still make it the same place."""
    if not (file.in_store and header and header.valid and header.id):
        return None
    actual = Path(os.path.abspath(file.path)).parent
    expected = session_dir(actual.parent.parent, header.cwd, header.id)
    # Windows ignores case, and the log is judged for the platform that wrote it.
    fold = str.lower if header.cwd and is_windows_path(header.cwd) else str
    return None if fold(str(expected)) == fold(str(actual)) else expected
