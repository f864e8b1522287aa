"""Linux, where /proc shows every lock and open file."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dsh_triage.language import tr
from dsh_triage.system.lock_state import LOCK_FILE, Lock

assert sys.platform != "win32"


class Writers:
    def __init__(self, proc: Path = Path("/proc")) -> None:
        self._proc = proc

    def lock(self, session_dir: Path) -> Lock:
        try:
            file = os.stat(f"{session_dir}/{LOCK_FILE}")
        except (FileNotFoundError, NotADirectoryError):
            return self._unheld(session_dir)
        except OSError:
            return Lock.UNKNOWN
        if self._flocks is None:
            return Lock.UNKNOWN
        return self._unheld(session_dir) if self._holder(file) is None else Lock.HELD

    def holder(self, session_dir: Path) -> int | None:
        """The pid that holds the session's lock, if one is known to."""
        try:
            return self._holder((session_dir / LOCK_FILE).stat())
        except OSError:
            return None

    def opened_by(self, log: Path, *, writing: bool = False) -> list[int]:
        """The other processes that have `log` open, as far as this user may see."""
        try:
            file = log.stat()
        except OSError:
            return []
        openers = self._open_files.get((file.st_dev, file.st_ino), [])
        return sorted({pid for pid, writes in openers if writes or not writing})

    def is_on_windows_drive(self, place: Path) -> bool:
        """Under WSL, where a DSH on the Windows side locks by other means."""
        if not any(self._mounts.values()):
            return False
        real = Path(os.path.realpath(place))
        return next((self._mounts[above] for above in (real, *real.parents) if above in self._mounts), False)

    def _unheld(self, session_dir: Path) -> Lock:
        return Lock.UNKNOWN if self.is_on_windows_drive(session_dir) else Lock.FREE

    @cached_property
    def _mounts(self) -> dict[Path, bool]:
        """Whether each mount point is a Windows drive. WSL 1 names that type drvfs; WSL 2 serves it over 9p."""
        try:
            table = os.fsdecode((self._proc / "mounts").read_bytes())
        except OSError:
            return {}
        rows = (line.split(" ") for line in table.split("\n") if line)
        return {
            Path(place.replace(r"\040", " ")): kind == "drvfs" or "aname=drvfs" in options
            for _, place, kind, options, *_ in rows
        }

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


def why_lock_is_blind(place: Path) -> str | None:
    return tr("the store is on a Windows drive, seen from WSL") if Writers().is_on_windows_drive(place) else None
