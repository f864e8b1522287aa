"""Project folders as a header names them, which may be in another system's way."""

import ntpath
import os
import posixpath
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.header import is_windows_path
from dsh_triage.system.places import real_folder


def existing_folder(folder: str | Path) -> str:
    """Its real path, by which DSH's web UI knows a workspace."""
    path = os.path.expanduser(folder)
    if not os.path.isdir(path):
        raise TriageError(
            tr("{path} is not a folder on this machine, so DSH could not work there", path=path or repr(path))
        )
    return real_folder(path)


def former_folder(folder: str | Path) -> str:
    """A folder that may be gone, or on another machine."""
    path = os.path.expanduser(folder)
    return path if path.startswith("/") or is_windows_path(path) else os.path.abspath(path)


def below(path: str, folder: str) -> tuple[str, ...] | None:
    """The parts of `path` under `folder`, and None if it is not there. Windows paths match in any case."""
    if is_windows_path(folder) != is_windows_path(path):
        return None
    inner, outer = (
        PureWindowsPath(ntpath.normpath(each.removeprefix("\\\\?\\")))
        if is_windows_path(each)
        else PurePosixPath(posixpath.normpath(each))
        for each in (path, folder)
    )
    return inner.relative_to(outer).parts if inner.is_relative_to(outer) else None


def joined(folder: str, parts: Sequence[str]) -> str:
    return os.path.realpath(os.path.join(folder, *parts)) if parts else folder
