"""Files on Windows, where any open handle can stand in the way of a rename."""

import _winapi
import ctypes
import msvcrt
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

assert sys.platform == "win32"

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)

_SHARE_EVERYTHING = 7
_REPLACE_EXISTING, _WRITE_THROUGH = 1, 8
_BUSY_ERRORS = (5, 32, 33, 145)
"""Access denied, sharing violation, lock violation, and a folder whose files are still being deleted."""
_PAUSES_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


def open_to_read(path: Path) -> IO[bytes]:
    """Unlike Python's own `open`, this lets others rename and delete the file meanwhile."""

    def opener(name: str, _: int) -> int:
        try:
            handle = _winapi.CreateFile(name, _winapi.GENERIC_READ, _SHARE_EVERYTHING, 0, _winapi.OPEN_EXISTING, 0, 0)
        except OSError as error:
            error.filename = name
            raise
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

    return open(path, "rb", opener=opener)


def _patiently(action: Callable[[], object]) -> None:
    """Virus scanners and indexers open every new file for a moment."""
    for pause in _PAUSES_SECONDS:
        try:
            action()
            return
        except OSError as error:
            if error.winerror not in _BUSY_ERRORS:
                raise
        time.sleep(pause)
    action()


def sync_directory(path: Path) -> None:
    """Windows cannot, and `replace` writes through instead."""


def flush(descriptor: int) -> None:
    os.fsync(descriptor)


def replace(source: Path, destination: Path) -> None:
    def move() -> None:
        if not _kernel32.MoveFileExW(str(source), str(destination), _REPLACE_EXISTING | _WRITE_THROUGH):
            error = ctypes.WinError(ctypes.get_last_error())
            error.filename = str(destination)
            raise error

    _patiently(move)


def unlink(path: Path) -> None:
    _patiently(lambda: path.unlink(missing_ok=True))


def remove_tree(path: Path) -> None:
    _patiently(lambda: shutil.rmtree(path))


def hand_to_owner(path: Path) -> None:
    """A new file inherits its folder's access list."""


def copy_access(like: os.stat_result, path: Path) -> None:
    """A new file inherits its folder's access list, as DSH's own did."""
