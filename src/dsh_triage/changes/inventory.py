"""The files of a directory with their digests, by which undo knows that it is still as it was."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dsh_triage.system import durable
from dsh_triage.system.lock_state import LOCK_FILE


class Listed(NamedTuple):
    """`name` is relative to the directory, and empty for a file by itself. A link has no `digest`."""

    name: str
    size: int | None
    digest: str | None

    def begins(self, path: Path) -> bool:
        """Whether `path` has these bytes, perhaps with more after them."""
        return self.digest is not None and durable.digest_of(path, self.size) == self.digest


def files_in(place: Path) -> Iterator[Path]:
    """At any depth, or the file itself. Links are not followed."""
    if os.path.isdir(place) and not os.path.islink(place):
        for child in sorted(place.iterdir()):
            if child.name != LOCK_FILE:
                yield from files_in(child)
    elif os.path.lexists(place):
        yield place


def inventory(place: Path) -> tuple[Listed, ...]:
    return tuple(_listed("/".join(path.relative_to(place).parts), path) for path in files_in(place))


def is_intact(place: Path, files: Iterable[Listed]) -> bool:
    return all(each.begins(place / each.name) if each.digest else os.path.lexists(place / each.name) for each in files)


def _listed(name: str, path: Path) -> Listed:
    size, digest = path.lstat().st_size, None
    # A file that cannot be read can still be set aside.
    with suppress(PermissionError):
        digest = None if path.is_symlink() else durable.digest_of(path, size)
    return Listed(name, size, digest)
