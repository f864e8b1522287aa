"""Whether a DSH is running on a home. An idle web server may hold no session lock, so this goes by processes."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from dsh_triage.language import tr
from dsh_triage.system.places import dsh_home, is_same_place
from dsh_triage.text import safe_line

_RUNTIME = re.compile(
    r"(?:^|/)(?:deepseek-harness-sdk-runtime|dsh-jsonrpc-agent-pkg)-[a-z]+-(?:x64|arm64)(?:\.exe)?$", re.IGNORECASE
)
_ENTRY_SCRIPT = re.compile(r"/@deepseek-ai/dsh/lib/bin\.js$|/runtime/node/runtime-bootstrap\.mjs$", re.IGNORECASE)
_DESKTOP_SCRIPT = re.compile(r"/@deepseek-ai/dsh-desktop-host/lib/(?:index|cli)\.js$", re.IGNORECASE)
_DESKTOP_PROFILE = re.compile(r"(.+)[\\/]profiles[\\/]desktop[\\/]?", re.IGNORECASE)
_SCRATCH_PATCH = re.compile(r"dsh-triage-[0-9a-f]{12}[\\/]patch\.yml$")
"""Among the arguments of a DSH that we started in a scratch home."""
_NODE = re.compile(r"(?:^|/)(?:node(?:js|-?[0-9]*)|bun)(?:\.exe)?$", re.IGNORECASE)
_COMMAND_CHARACTERS = 60


@dataclass(frozen=True, slots=True)
class RunningDsh:
    pid: int
    arguments: tuple[str, ...]
    is_certain: bool
    """False if the system does not show which home it uses."""

    def __str__(self) -> str:
        command = safe_line(" ".join(["dsh", *self.arguments]), _COMMAND_CHARACTERS)
        if self.is_certain:
            return tr("process {pid} ({command})", pid=self.pid, command=command)
        return tr("process {pid} ({command}, whose home cannot be seen)", pid=self.pid, command=command)


def running_on(home: Path) -> list[RunningDsh]:
    """Every DSH that uses this home, or that may. One on another machine, or beyond WSL's border, is not seen."""
    found = []
    for process, arguments in _every_dsh():
        with suppress(psutil.NoSuchProcess):
            try:
                if is_same_place(_home_of(process, arguments), home):
                    found.append(RunningDsh(process.pid, arguments, is_certain=True))
            except (psutil.AccessDenied, OSError):
                if _could_own(process, home) and not any(map(_SCRATCH_PATCH.search, arguments)):
                    found.append(RunningDsh(process.pid, arguments, is_certain=False))
    return found


def command_running_on(home: Path) -> tuple[str, ...] | None:
    """How to start another of the DSH that runs on this home. Another user's program is not ours to run."""
    for running in running_on(home):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(running.pid)
            if not running.is_certain or process.username() != psutil.Process().username():
                continue
            program, words = process.exe(), process.cmdline()
            _, *before_arguments = words[: len(words) - len(running.arguments)]
            if not os.path.isfile(program):
                continue
            if not before_arguments:
                return (program,)
            script = Path(process.cwd(), before_arguments[-1])
            if _DESKTOP_SCRIPT.search(script.as_posix()):  # It lies in an archive that only the app can see into.
                return program, "--expose-internals", str(script.with_name("cli.js"))
            if script.is_file():
                return program, str(script)
    return None


def files_open_in_dsh() -> list[tuple[int, Path]]:
    found = []
    for process, _ in _every_dsh():
        with suppress(psutil.Error, OSError):
            found += [(process.pid, Path(file.path)) for file in process.open_files()]
    return found


def _every_dsh() -> Iterator[tuple[psutil.Process, tuple[str, ...]]]:
    found = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if (arguments := _dsh_arguments(process.cmdline())) is not None:
                found[pid] = (process, arguments, process.ppid())
    # DSH starts copies of itself to run tools, without its own environment.
    return ((process, arguments) for process, arguments, parent in found.values() if parent not in found)


def _dsh_arguments(command: list[str]) -> tuple[str, ...] | None:
    """What follows the program's name, if the program is DSH: PyPI's runtime, npm's script or the desktop app's."""
    words = [word.replace("\\", "/") for word in command]
    if words and _RUNTIME.search(words[0]):
        return tuple(command[1:])
    for at, script in enumerate(words[1:], 1):
        is_npm_command = _NODE.search(words[0]) and script.rpartition("/")[2] == "dsh"
        if is_npm_command or _ENTRY_SCRIPT.search(script) or _DESKTOP_SCRIPT.search(script):
            return tuple(command[at + 1 :])
        if not script.startswith("-"):
            break
    return None


def _home_of(process: psutil.Process, arguments: tuple[str, ...]) -> Path:
    if profile := next(filter(None, map(_DESKTOP_PROFILE.fullmatch, arguments)), None):
        home = Path(profile[1])
    elif not (environment := process.environ()):
        raise psutil.AccessDenied(process.pid)  # macOS gives an empty one for a protected process.
    elif "dsh-jsonrpc-agent" in process.cmdline()[0] and "DSH_SESSION_ROOT" in environment:  # It knows no home.
        home = Path(environment["DSH_SESSION_ROOT"]).parent
    else:
        home = dsh_home(environment)
    if not home.is_absolute():
        home = Path(process.cwd(), home)
    # In a container the same path may be another folder, and another path the same one.
    its_root = Path(f"/proc/{process.pid}/root")
    if sys.platform == "linux" and os.path.exists(its_root) and not is_same_place(its_root, Path("/")):
        return its_root / home.relative_to("/")
    return home


def _could_own(process: psutil.Process, home: Path) -> bool:
    """DSH keeps its files private, so another user's DSH cannot be working in this home, unless that is root."""
    if sys.platform == "win32":
        return True
    return home.exists() and process.uids().effective in (0, home.stat().st_uid)
