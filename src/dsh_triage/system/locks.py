"""Who is writing a session: looking at DSH's lock without touching it, and holding it for a change of ours."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from dsh_triage.errors import TriageError

LOCK_FILE = "session.lock"


class Lock(StrEnum):
    """Whether a DSH has the session loaded. It may be idle all the same."""

    HELD = "held"
    FREE = "free"
    UNKNOWN = "unknown"


class SessionInUse(TriageError):
    """Another process holds the session's lock."""


class Writers:
    """One look at the machine's locks and open files, to be asked about any number of sessions.

    It never takes a lock: even a brief probe can make DSH fail to open the session.
    """

    def __init__(self, proc: Path = Path("/proc")) -> None:
        self._proc = proc

    def lock(self, session_dir: Path) -> Lock:
        try:
            file = (session_dir / LOCK_FILE).stat()
        except (FileNotFoundError, NotADirectoryError):
            # On Windows DSH uses a semaphore, so a missing file says nothing.
            return Lock.UNKNOWN if sys.platform == "win32" else Lock.FREE
        except OSError:
            return Lock.UNKNOWN
        if self._flocks is None:
            return Lock.UNKNOWN
        return Lock.FREE if self._holder(file) is None else Lock.HELD

    def holder(self, session_dir: Path) -> int | None:
        """The pid that holds the session's lock, if one is known to."""
        try:
            return self._holder((session_dir / LOCK_FILE).stat())
        except OSError:
            return None

    def opened_by(self, log: Path, *, writing: bool = False) -> list[int]:
        """The other processes that have `log` open, as far as this user may see. DSH 0.1.1 takes no lock."""
        try:
            file = log.stat()
        except OSError:
            return []
        openers = self._open_files.get((file.st_dev, file.st_ino), [])
        return sorted({pid for pid, writes in openers if writes or not writing})

    def _holder(self, file: os.stat_result) -> int | None:
        for device, pid in (self._flocks or {}).get(file.st_ino, []):
            if device == file.st_dev:
                return pid
            # On btrfs and overlayfs the lock table names another device than stat does.
            if any(os.path.samestat(file, opened) for opened, _ in self._files_of(pid)):
                return pid
        return None

    @cached_property
    def _flocks(self) -> dict[int, list[tuple[int, int]]] | None:
        """Device and pid of every held flock, by inode; None where the system has no such table."""
        try:
            table = (self._proc / "locks").read_text()
        except OSError:
            return None
        held: dict[int, list[tuple[int, int]]] = {}
        for line in table.splitlines():
            match line.split():
                case [_, "FLOCK", _, _, pid, place, *_] if place.count(":") == 2:
                    major, minor, inode = place.split(":")
                    held.setdefault(int(inode), []).append((os.makedev(int(major, 16), int(minor, 16)), int(pid)))
        return held

    @cached_property
    def _open_files(self) -> dict[tuple[int, int], list[tuple[int, bool]]]:
        found: dict[tuple[int, int], list[tuple[int, bool]]] = {}
        with suppress(OSError):
            for pid in {int(name) for name in os.listdir(self._proc) if name.isdigit()} - {os.getpid()}:
                for file, writes in self._files_of(pid):
                    found.setdefault((file.st_dev, file.st_ino), []).append((pid, writes))
        return found

    def _files_of(self, pid: int) -> Iterator[tuple[os.stat_result, bool]]:
        """What a process has open, and whether for writing. It may exit, or be another user's."""
        with suppress(OSError), os.scandir(self._proc / str(pid) / "fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    yield descriptor.stat(), bool(descriptor.stat(follow_symlinks=False).st_mode & 0o200)


@contextmanager
def hold_lock(session_dir: Path) -> Iterator[None]:
    """Hold the session's write lock as DSH does. The lock file is made if need be, and stays."""
    if sys.platform == "win32":
        raise TriageError("DSH's session lock cannot be taken on Windows. Work on a copy under Linux, WSL or macOS.")
    import fcntl

    path = session_dir / LOCK_FILE
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise TriageError(f"Cannot open the lock {path}: {error.strerror}.") from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pid = Writers().holder(session_dir)
            who = f"process {pid}" if pid else "another process"
            raise SessionInUse(f"The session is in use by {who}. Close it in DSH, then try again.") from None
        except OSError as error:
            raise TriageError(f"Cannot lock {path}: {error.strerror}. Work on a copy on a local disk.") from error
        if os.geteuid() == 0:
            # A lock file left to root would shut the store's owner out of the session.
            owner = session_dir.stat()
            with suppress(OSError):
                os.fchown(descriptor, owner.st_uid, owner.st_gid)
        yield
    finally:
        os.close(descriptor)
