"""Windows' own calls, but for those of the lock."""

import _winapi
import ctypes
import msvcrt
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from functools import cache
from pathlib import Path

assert sys.platform == "win32"

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
ntdll = ctypes.WinDLL("ntdll")

_READ_ATTRIBUTES, _SHARE_EVERYTHING = 0x80, 7
_REPLACE_EXISTING, _WRITE_THROUGH = 1, 8
_BUSY_ERRORS = (5, 32, 33, 145)
"""Access denied, sharing violation, lock violation, and a folder whose files are still being deleted."""
_PAUSES_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
_PROCESS_FLAGS_OFFSET, _LONG_PATH_AWARE = 3, 0x80
_FIRST_BUILD_WITH_LONG_PATHS = 15063
_BAD_NAME, _MORE_DATA = 123, 234
_ESCAPE_CODES = 4
_AFTER_ITS_LAST_CALL = wintypes.HANDLE(-1)


@cache
def allow_long_paths() -> None:
    """Lift the limit of 260 characters for this process, by the flag that the setting LongPathsEnabled would set.

    The flag is not documented, but every Go program sets it. A prefix on each path would show in all that we print.
    """
    if sys.getwindowsversion().build < _FIRST_BUILD_WITH_LONG_PATHS:
        return
    ntdll.RtlGetCurrentPeb.restype = ctypes.c_void_p
    ctypes.c_ubyte.from_address(ntdll.RtlGetCurrentPeb() + _PROCESS_FLAGS_OFFSET).value |= _LONG_PATH_AWARE
    if hasattr(ntdll, "wine_get_version"):
        _resolve_long_paths_under_wine()


def _resolve_long_paths_under_wine() -> None:
    """Wine cannot give a long path's real name. Told that the name is bad, `realpath` resolves its parent instead."""
    internals = vars(os.path)
    ask_wine = internals["_getfinalpathname"]

    def real_name(path: str) -> object:
        try:
            return ask_wine(path)
        except OSError as error:
            raise (ctypes.WinError(_BAD_NAME) if error.winerror == _MORE_DATA else error) from None

    internals["_getfinalpathname"] = real_name


def heed_escape_codes(descriptor: int) -> None:
    """The older console shows them as text unless it is asked."""
    console, mode = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), wintypes.DWORD()
    if kernel32.GetConsoleMode(console, ctypes.byref(mode)):
        kernel32.SetConsoleMode(console, mode.value | _ESCAPE_CODES)


@contextmanager
def ticking(number: int, seconds: float) -> Iterator[None]:
    """Raise a signal at intervals. The timer calls Python's C function itself, since `re` lets no Python thread run."""
    timer, milliseconds = wintypes.HANDLE(), round(seconds * 1000)
    callback, argument = ctypes.pythonapi.PyErr_SetInterruptEx, ctypes.c_void_p(number)
    if not kernel32.CreateTimerQueueTimer(ctypes.byref(timer), None, callback, argument, milliseconds, milliseconds, 0):
        raise ctypes.WinError(ctypes.get_last_error())
    try:
        yield
    finally:
        kernel32.DeleteTimerQueueTimer(None, timer, _AFTER_ITS_LAST_CALL)


def changed_ns(path: Path) -> int:
    """Python's `st_ctime` is the time of creation here."""
    file = _winapi.CreateFile(str(path), _READ_ATTRIBUTES, _SHARE_EVERYTHING, 0, _winapi.OPEN_EXISTING, 0, 0)
    basic_info = (ctypes.c_int64 * 5)()
    try:
        if not kernel32.GetFileInformationByHandleEx(wintypes.HANDLE(file), 0, basic_info, ctypes.sizeof(basic_info)):
            raise ctypes.WinError(ctypes.get_last_error())
    finally:
        _winapi.CloseHandle(file)
    _created, _read, _written, changed, _attributes = basic_info
    return int(changed - _TICKS_BEFORE_1970) * 100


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


def _make_writable(path: Path) -> None:
    """Here a read-only file can be neither removed nor replaced."""
    with suppress(FileNotFoundError):
        if path.lstat().st_file_attributes & stat.FILE_ATTRIBUTE_READONLY:
            path.chmod(stat.S_IWRITE)


def sync_directory(path: Path) -> None:
    """Windows cannot, and `replace` writes through instead."""


def flush(descriptor: int) -> None:
    os.fsync(descriptor)


def replace(source: Path, destination: Path) -> None:
    def move() -> None:
        if not kernel32.MoveFileExW(str(source), str(destination), _REPLACE_EXISTING | _WRITE_THROUGH):
            error = ctypes.WinError(ctypes.get_last_error())
            error.filename = str(destination)
            raise error

    _make_writable(destination)
    _patiently(move)


def unlink(path: Path) -> None:
    _make_writable(path)
    _patiently(lambda: path.unlink(missing_ok=True))


def remove_tree(path: Path) -> None:
    for inside in path.rglob("*"):
        _make_writable(inside)
    _patiently(lambda: shutil.rmtree(path))


def hand_to_owner(path: Path) -> None:
    """A new file inherits its folder's access list."""


def close_to_others(directory: Path) -> bool:
    """A user's profile is private as it is."""
    return False


def copy_access(like: os.stat_result, path: Path) -> None:
    """Only whether it is read-only. It inherits its folder's access list, as DSH's own file did."""
    path.chmod(like.st_mode)
