"""The sessions under a root, by names alone."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dsh_triage.log.header import Header
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.store import database
from dsh_triage.store.paths import is_bucket_name, unescape
from dsh_triage.system.places import TOO_LONG, is_same_place, is_too_long


@dataclass(frozen=True)
class Session:
    """A session directory with its generations, highest first; or a lone log, whose `directory` is None."""

    name: str
    workspace: str
    generations: tuple[LogFile, ...]
    directory: Path | None = None

    def __hash__(self) -> int:
        """Sessions are the keys of many tables, and hashing their paths is slow."""
        return hash((self.name, self.workspace))

    @property
    def current(self) -> LogFile:
        """The only generation that DSH reads."""
        return self.generations[0]

    @property
    def id(self) -> str:
        """The id that the directory's name stands for."""
        return unescape(self.name)

    @cached_property
    def root(self) -> str | None:
        """The absolute path of the folder that holds its bucket."""
        return None if self.directory is None else os.path.abspath(f"{self.directory}/../..")

    @property
    def is_in_database(self) -> bool:
        """Whether DSH's SQLite store has taken the session over. Its logs are then stale, and not ours to change."""
        return self.root is not None and database.is_in_database(self.root, self.id)

    def id_given(self, header: Header | None) -> str:
        """The id in the header, or failing that the directory's."""
        return (header and header.id) or self.id


@dataclass(slots=True)
class Listing:
    sessions: list[Session] = field(default_factory=list)
    strays: list[Path] = field(default_factory=list)
    """Logs that lie directly in a bucket."""
    unreadable: list[tuple[Path, str]] = field(default_factory=list)


def is_in_database(session_dir: Path) -> bool:
    directory = Path(os.path.abspath(session_dir))
    return database.is_in_database(directory.parent.parent, unescape(directory.name))


def _entries(directory: Path, listing: Listing) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except FileNotFoundError:
        if is_too_long(directory):
            listing.unreadable.append((directory, TOO_LONG))
        return []
    except OSError as error:
        listing.unreadable.append((directory, error.strerror or str(error)))
        return []


def session_in(directory: Path, listing: Listing | None = None) -> Session | None:
    """The session in this directory, if it holds a generation."""
    names = (entry.name for entry in _entries(directory, listing or Listing()))
    named = (generation_at(directory / name) for name in names if ".jsonl" in name)
    generations = sorted(filter(None, named), key=lambda file: (file.version, file.compressed), reverse=True)
    if not generations:
        return None
    if listing is not None and any(is_too_long(file.path) for file in generations):
        listing.unreadable.append((directory, TOO_LONG))
    bucket, name = os.path.split(os.path.abspath(directory))
    return Session(name, os.path.basename(bucket), tuple(generations), directory)


def _add_bucket(bucket: Path, listing: Listing) -> None:
    for entry in _entries(bucket, listing):
        if entry.is_dir(follow_symlinks=False):
            if session := session_in(bucket / entry.name, listing):
                listing.sessions.append(session)
        elif entry.name.endswith((".jsonl", ".jsonl.zstd")) and entry.is_file(follow_symlinks=False):
            listing.strays.append(bucket / entry.name)


def is_bucket(directory: Path) -> bool:
    """Whether the directory's children are sessions rather than buckets."""
    if is_bucket_name(Path(os.path.abspath(directory)).name):
        return True
    children = [entry.name for entry in _entries(directory, Listing()) if entry.is_dir(follow_symlinks=False)]
    return not any(map(is_bucket_name, children)) and any(session_in(directory / name) for name in children)


def list_sessions(root: Path) -> Listing:
    """Everything under a root, or in one bucket, sorted by workspace and directory."""
    listing = Listing()
    if is_bucket(root):
        _add_bucket(root, listing)
        return listing
    for entry in _entries(root, listing):
        if entry.is_dir(follow_symlinks=False) and entry.name != database.FOLDER:
            _add_bucket(root / entry.name, listing)
    return listing


class Namesakes:
    """Which sessions of a root have one id. The buckets are listed once, when it is first asked."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def of(self, directory: Path) -> list[Path]:
        """The sessions in other buckets whose directories have this one's name. It need not exist itself."""
        found = (bucket / directory.name for bucket in sorted(self._buckets.get(directory.name.lower(), ())))
        return [other for other in found if not is_same_place(other, directory) and session_in(other)]

    def moved_from(self, directory: Path) -> Session | None:
        """The session that has left this directory, as it lies now."""
        return next(map(session_in, self.of(directory)), None)

    @cached_property
    def _buckets(self) -> dict[str, set[Path]]:
        """By lower-case name, since the file system may ignore case."""
        found: dict[str, set[Path]] = {}
        for bucket in _entries(self._root, Listing()):
            if bucket.is_dir(follow_symlinks=False):
                path = self._root / bucket.name
                for entry in _entries(path, Listing()):
                    found.setdefault(entry.name.lower(), set()).add(path)
        return found


def encodings_in(root: Path) -> set[bool]:
    """Whether its logs are zstd, or plain, or some of each."""
    return {bool(file.compressed) for session in list_sessions(root).sessions for file in session.generations}
