"""Telling whether a file has changed, without reading it."""

import os
from typing import NamedTuple, Self


class Stamp(NamedTuple):
    """All zeros for a file that is not there."""

    device: int = 0
    inode: int = 0
    size: int = 0
    modified_ns: int = 0
    mode: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode)

    def continues(self, earlier: "Stamp") -> bool:
        """Whether this could be the same file, with only more at its end."""
        grew = self.size > earlier.size or (self.size, self.modified_ns) == (earlier.size, earlier.modified_ns)
        return self.inode == earlier.inode and grew


def stamp_of(path: str | os.PathLike[str]) -> Stamp:
    try:
        return Stamp.of(os.stat(path))
    except (OSError, ValueError):  # A path from a log may hold a NUL.
        return Stamp()
