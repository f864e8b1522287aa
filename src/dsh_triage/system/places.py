"""What a path means on the system that we run on."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dsh_triage.language import tr

_WINDOWS_PLACE = re.compile(r"[A-Za-z]:[\\/]|[\\/]{2}[^\\/]+[\\/]+[^\\/]")
"""A drive or a share."""
_HAS_LIMIT = sys.platform == "win32"
_LONG_PATH = 248
"""The limit for a folder. That for a file is 260."""
TOO_LONG = tr("the path may be too long for Windows. Switch on its setting LongPathsEnabled, and try again")

DSH_VARIABLE, NO_DSH = "DSH_TRIAGE_DSH", "off"


def named_dsh() -> str | None:
    """The program that `--dsh-bin` gave."""
    named = os.environ.get(DSH_VARIABLE)
    return named if named and named != NO_DSH else None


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


def is_too_long(path: str | os.PathLike[str]) -> bool:
    """Whether Windows may say that it is not there when it is, as it does unless long paths are switched on."""
    return _HAS_LIMIT and len(os.path.abspath(path)) >= _LONG_PATH and not os.path.lexists(path)


def reason_for(error: OSError) -> str:
    """The system's words, or what to do about a path that is too long for it."""
    paths = (path for path in (error.filename, error.filename2) if isinstance(path, str | os.PathLike))
    return TOO_LONG if any(map(is_too_long, paths)) else error.strerror or str(error)


def allow_long_paths() -> None:
    """For our own processes. A program that only uses the API is left as it is."""
    if sys.platform == "win32":
        from dsh_triage.system import windows

        windows.allow_long_paths()
