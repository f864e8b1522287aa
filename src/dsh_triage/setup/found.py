"""A problem of the setup, together with the edit that would correct it."""

from dataclasses import dataclass
from pathlib import Path

from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.store.home_files import FileEdit
from dsh_triage.text import short_path


@dataclass(frozen=True, slots=True)
class Correction:
    """`text` says what is done and `loss` what then no longer works. Neither holds a value from a file."""

    text: str
    edit: FileEdit
    loss: str = ""
    switches_off: bool = False


@dataclass(frozen=True, slots=True)
class SetupProblem:
    """Without a correction, the problem's detail says what the user has to do."""

    problem: Problem
    correction: Correction | None = None


@dataclass(frozen=True, slots=True)
class Rehearsed:
    """What the real DSH has shown, which outranks what files and old errors suggest.

    `session` is the id of the one that was tried, if any. `problems` are empty if its turn completed.
    """

    has_started: bool
    session: str | None
    problems: tuple[Problem, ...] = ()
    proves_nothing: bool = False
    """It failed, perhaps only for lack of the network or of a key."""


def place(path: Path, line: int | None = None) -> str:
    return tr("{path}, line {line}", path=short_path(path), line=line) if line else short_path(path)


def unreadable(code: str, path: Path, error: OSError) -> SetupProblem | None:
    """What we may not read, DSH may: it can run as another user."""
    if isinstance(error, PermissionError):
        return None
    detail = tr("It cannot be read: {reason}. Move it out of the way.", reason=error.strerror)
    return SetupProblem(Problem(code, detail, path=path))
