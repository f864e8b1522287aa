"""macOS, which has no /proc."""

import ctypes
import fcntl
import sys
from functools import cached_property
from pathlib import Path

from dsh_triage.system.lock_state import LOCK_FILE, Lock
from dsh_triage.system.places import is_same_place

assert sys.platform != "win32"


class LockRange(ctypes.Structure):
    """Darwin's `struct flock`."""

    _fields_ = (
        ("start", ctypes.c_int64),
        ("length", ctypes.c_int64),
        ("pid", ctypes.c_int32),
        ("type", ctypes.c_int16),
        ("whence", ctypes.c_int16),
    )


class Writers:
    def lock(self, session_dir: Path) -> Lock:
        """Darwin keeps flock and fcntl locks in one table, so F_GETLK sees DSH's flock and takes nothing."""
        try:
            with open(session_dir / LOCK_FILE, "rb") as file:
                answer = fcntl.fcntl(file, fcntl.F_GETLK, bytes(LockRange(type=fcntl.F_WRLCK)))
        except (FileNotFoundError, NotADirectoryError):
            return Lock.FREE
        except OSError:
            return Lock.UNKNOWN
        return Lock.FREE if LockRange.from_buffer_copy(answer).type == fcntl.F_UNLCK else Lock.HELD

    def holder(self, session_dir: Path) -> int | None:
        """A flock names no process here, but a DSH keeps the file open only while it holds the lock."""
        return next(iter(self.opened_by(session_dir / LOCK_FILE)), None)

    def opened_by(self, log: Path, *, writing: bool = False) -> list[int]:
        """Only DSH's processes are asked, and they do not say what they opened it for."""
        return [pid for pid, file in self._open_files if is_same_place(file, log)]

    @cached_property
    def _open_files(self) -> list[tuple[int, Path]]:
        from dsh_triage.system.processes import files_open_in_dsh

        return files_open_in_dsh()


def why_lock_is_blind(place: Path) -> str | None:
    return None
