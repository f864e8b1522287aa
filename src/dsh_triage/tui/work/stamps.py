"""Telling whether a log has changed, without reading it."""

from typing import NamedTuple

from dsh_triage.log.source import LogFile


class Stamp(NamedTuple):
    inode: int = 0
    size: int = 0
    modified_ns: int = 0
    mode: int = 0

    def continues(self, earlier: "Stamp") -> bool:
        """Whether this could be the same file, with only more at its end."""
        grew = self.size > earlier.size or (self.size, self.modified_ns) == (earlier.size, earlier.modified_ns)
        return self.inode == earlier.inode and grew


def stamp_of(file: LogFile) -> Stamp:
    """All zeros if the file is gone."""
    try:
        status = file.path.stat()
    except OSError:
        return Stamp()
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode)
