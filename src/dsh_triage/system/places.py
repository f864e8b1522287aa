"""What a path means on the system that we run on."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_WINDOWS_PLACE = re.compile(r"[A-Za-z]:[\\/]|[\\/]{2}[^\\/]+[\\/]+[^\\/]")
"""A drive or a share."""


def default_home(environment: Mapping[str, str] = os.environ) -> Path:
    return _user_home(environment) / ".dsh"


def dsh_home(environment: Mapping[str, str] = os.environ) -> Path:
    """The home of a DSH with this environment. As in DSH, `DSH_HOME` is not trimmed, and `~name` is a plain name."""
    named = environment.get("DSH_HOME", "")
    if not named.strip():
        return default_home(environment)
    if named == "~" or named.startswith(("~/", "~\\")):
        return Path(f"{_user_home(environment)}/{named[2:]}")
    return Path(named)


def _user_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("USERPROFILE" if sys.platform == "win32" else "HOME") or Path.home())


def is_same_place(one: Path, other: Path) -> bool:
    """Through links, and in any case where the file system ignores case. False if either is missing."""
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False


def real_folder(path: str) -> str:
    """An existing folder as DSH names it: through links, and in its true case, which `realpath` leaves out on macOS."""
    top, *names = Path(os.path.realpath(path)).parts
    folder = Path(top)
    for name in names:
        with suppress(OSError):
            if name not in (listed := os.listdir(folder)):
                name = next((each for each in listed if each.casefold() == name.casefold()), name)
        folder /= name
    return str(folder)


def dsh_opens_cwd(cwd: str) -> bool:
    """Whether DSH on this system reads a log with this `cwd`. Windows takes a Linux path; the reverse fails."""
    if sys.platform == "win32":
        return bool(_WINDOWS_PLACE.match(cwd)) or cwd.startswith(("/", "\\"))
    return cwd.startswith("/")


def is_place_to_work(cwd: str) -> bool:
    """Whether the `cwd` has the form of a folder of this system. It may be gone all the same."""
    return bool(_WINDOWS_PLACE.match(cwd)) if sys.platform == "win32" else cwd.startswith("/")


def is_folder_here(cwd: str) -> bool:
    return is_place_to_work(cwd) and os.path.isdir(cwd)
