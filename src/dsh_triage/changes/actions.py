"""What a change is made of, and what it was planned on. All of it pickles, so one process can plan for another."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.store.listing import session_in
from dsh_triage.system.stamps import Stamp, stamp_of

Content = bytes | Path | Callable[[], Iterable[bytes]]
"""The bytes; or a file, link or directory to copy; or a function that gives chunks, called while the locks are held."""


@dataclass(frozen=True, slots=True)
class Write:
    """Give a file this content. Through a link, the file behind it is written and the link stays.

    It gets the mode and owner of `like`, or else keeps its own, unless `mode` is given. `check` is shown the new file
    before anything is put in place, and raises TriageError to stop the change. `appends` promises that the old rows
    stay as they are.
    """

    path: Path
    content: Content = field(repr=False)
    like: Path | None = None
    check: Callable[[Path], None] | None = None
    appends: bool = False
    mode: int | None = None


@dataclass(frozen=True, slots=True)
class Create:
    """Make a session directory, which appears at once with all of its files."""

    path: Path
    files: tuple[Write, ...]


@dataclass(frozen=True, slots=True)
class Move:
    """Rename a session directory. It comes after the actions on the files in it."""

    path: Path
    to: Path


@dataclass(frozen=True, slots=True)
class SetAside:
    """Take a file or a directory out of the home and into the record."""

    path: Path


Action = Write | Create | Move | SetAside


@dataclass(frozen=True, slots=True)
class Seen:
    """The logs of a session directory, or one file, as they were: inode, size and time, by path."""

    place: Path
    logs: dict[Path, Stamp]

    def confirm(self) -> None:
        if look_at(self.place) != self:
            raise gone_stale(self.place)


def gone_stale(place: Path) -> TriageError:
    return TriageError(
        tr("{name} has changed since the plan was made, so it was left alone. Try again", name=place.name)
    )


def look_at(place: Path) -> Seen:
    """Call this before reading what a change will be based on."""
    session = session_in(place) if place.is_dir() else None
    paths = [file.path for file in session.generations] if session else [place]
    return Seen(place, {path: stamp_of(path) for path in paths if path.is_file()})
