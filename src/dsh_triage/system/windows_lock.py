"""DSH's session lock on Windows: a semaphore that is named after the path of `session.lock`, which does not exist.

A holder that dies does not give it back; it vanishes with its last handle. So no handle is kept longer than needed.
"""

import ctypes
import hashlib
import os
import sys
from contextlib import ExitStack
from ctypes import wintypes
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.system.lock_state import LOCK_FILE, Lock
from dsh_triage.system.places import default_home, dsh_home

assert sys.platform == "win32"

kernel32, ntdll = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.WinDLL("ntdll")
kernel32.CreateSemaphoreW.restype = kernel32.OpenSemaphoreW.restype = wintypes.HANDLE

_QUERY_STATE = 1
_NOT_FOUND, _ACCESS_DENIED = 2, 5


class Writers:
    def lock(self, session_dir: Path) -> Lock:
        states = set(map(_state_of, _lock_names(session_dir)))
        if Lock.HELD in states:
            return Lock.HELD
        return Lock.UNKNOWN if Lock.UNKNOWN in states or why_lock_is_blind(session_dir) else Lock.FREE

    def holder(self, session_dir: Path) -> int | None:
        """A semaphore has no owner."""
        return None

    def opened_by(self, log: Path, *, writing: bool = False) -> list[int]:
        """Asking for other processes' handles can hang. Windows itself refuses to replace a log that is open."""
        return []


def take_lock(session_dir: Path, held: ExitStack) -> bool:
    """False if another process has it. It is given back when `held` closes."""
    for name in _lock_names(session_dir):
        semaphore = wintypes.HANDLE(kernel32.CreateSemaphoreW(None, 1, 1, name))
        if not semaphore:
            if ctypes.get_last_error() == _ACCESS_DENIED:  # A DSH that runs as administrator has made it.
                return False
            raise TriageError(
                tr(
                    "Cannot lock {session_dir}: {reason}",
                    session_dir=session_dir,
                    reason=ctypes.FormatError(ctypes.get_last_error()),
                )
            )
        held.callback(kernel32.CloseHandle, semaphore)
        if kernel32.WaitForSingleObject(semaphore, 0) != 0:
            return False
        held.callback(kernel32.ReleaseSemaphore, semaphore, 1, None)
    return True


def why_lock_is_blind(place: Path) -> str | None:
    """Semaphores belong to one log-on session of one machine."""
    log_on = wintypes.DWORD()
    kernel32.ProcessIdToSessionId(os.getpid(), ctypes.byref(log_on))
    if log_on.value == 0 or "SSH_CONNECTION" in os.environ:
        return tr("a DSH on the desktop cannot be seen over SSH or from a service")
    if _plain(os.path.realpath(place)).startswith("\\\\"):
        return tr("the store is on another machine or inside WSL")
    return None


def _state_of(name: str) -> Lock:
    semaphore = wintypes.HANDLE(kernel32.OpenSemaphoreW(_QUERY_STATE, False, name))
    if not semaphore:
        return Lock.FREE if ctypes.get_last_error() == _NOT_FOUND else Lock.UNKNOWN
    counts = (wintypes.LONG * 2)()
    try:
        if ntdll.NtQuerySemaphore(semaphore, 0, counts, ctypes.sizeof(counts), None) != 0:
            return Lock.UNKNOWN
    finally:
        kernel32.CloseHandle(semaphore)
    return Lock.HELD if counts[0] == 0 else Lock.FREE


def _lock_names(session_dir: Path) -> list[str]:
    """DSH hashes the path as it was given it: as we were, or resolved, or by way of the home that it usually has."""
    real = Path(_plain(os.path.realpath(session_dir)))
    spellings = {session_dir, real}
    for root in {dsh_home() / "sessions", default_home() / "sessions"}:
        if real.is_relative_to(real_root := _plain(os.path.realpath(root))):
            spellings.add(root / real.relative_to(real_root))
    paths = {_plain(os.path.abspath(spelling / LOCK_FILE)).lower() for spelling in spellings}
    digests = (hashlib.sha256(path.encode(errors="replace")).hexdigest() for path in paths)
    return sorted(f"Local\\dsh-session-lock-{digest}" for digest in digests)


def _plain(path: str) -> str:
    """Without the prefix for long paths."""
    return path.replace("\\\\?\\UNC\\", "\\\\", 1).removeprefix("\\\\?\\")
