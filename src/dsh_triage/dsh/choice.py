"""Which DSH the user named, if any. It is kept in the environment, so that it holds for our workers too."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.system.places import DSH_VARIABLE, NO_DSH


def is_off() -> bool:
    return os.environ.get(DSH_VARIABLE) == NO_DSH


def executable(name: str | os.PathLike[str]) -> str:
    if found := shutil.which(os.path.expanduser(name)):
        return os.path.abspath(found)
    raise TriageError(tr("{path} is not a program that can be run. Give the path of your own dsh.", path=name))


@contextmanager
def using_dsh(dsh_bin: str | os.PathLike[str] | None = None, *, no_dsh: bool = False) -> Iterator[None]:
    """Heed `--dsh-bin` and `--no-dsh` inside the block. Raises TriageError if `dsh_bin` cannot be run."""
    before = os.environ.get(DSH_VARIABLE)
    if no_dsh:
        os.environ[DSH_VARIABLE] = NO_DSH
    elif dsh_bin is not None:
        os.environ[DSH_VARIABLE] = executable(dsh_bin)
    try:
        yield
    finally:
        os.environ.pop(DSH_VARIABLE, None)
        if before is not None:
            os.environ[DSH_VARIABLE] = before
