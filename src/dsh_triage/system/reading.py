"""Reading a file without getting in the way of a change to it."""

import io
import os
import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING

from dsh_triage.language import tr

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BUFFER_BYTES = 2**16


def open_to_read(path: Path) -> IO[bytes]:
    """Windows renames neither a file that is open nor any folder above it, so there none is kept open."""
    if sys.platform == "win32":
        return io.BufferedReader(BrieflyOpened(path), _BUFFER_BYTES)
    return open(path, "rb")


def changed_ns(path: Path, status: os.stat_result) -> int:
    """When the file or its metadata last changed. Unlike the time of modification, copying tools do not set it back."""
    if sys.platform == "win32":
        from dsh_triage.system import windows

        return windows.changed_ns(path)
    return status.st_ctime_ns


class BrieflyOpened(io.RawIOBase):
    """Opens the file anew for each read, and raises OSError once its path names another file or none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0
        with open(path, "rb", buffering=0) as file:
            self._original = os.fstat(file.fileno())

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with self._reopened() as file:
            file.seek(self._position)
            count = file.readinto(buffer) or 0
        self._position += count
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            with self._reopened() as file:
                offset = file.seek(offset, whence)
        elif whence == os.SEEK_CUR:
            offset += self._position
        self._position = offset
        return offset

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def _reopened(self) -> io.FileIO:
        file = io.FileIO(self._path)
        if not os.path.samestat(os.fstat(file.fileno()), self._original):
            file.close()
            raise OSError(tr("the file was replaced while it was being read"))
        return file
