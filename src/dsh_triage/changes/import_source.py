"""What an import reads from: a home, a part of one or DSH's export, as a folder or in a ZIP."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath, PurePosixPath

from dsh_triage.changes.content import is_log_name
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.schema.values import Object, as_count, as_object
from dsh_triage.store.archive import COPY_MARK, COPY_VERSION, entries_in, entry_path, home_above, is_archive
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.paths import is_bucket_name
from dsh_triage.store.targets import select

# Unpacked on Windows, the colon in an image's name becomes some other character.
_ATTACHMENT = re.compile(r"(?:^|/)(?:(?:objects|files)/[0-9a-f]{2}/|media/sha256.?)([0-9a-f]{64})(?:\.[a-z]+$|/|$)")
_ATTACHMENT_PATTERNS = ("attachments/v1/objects/*/*", "attachments/v1/files/*/*/*", "media/*", "files/*/*/*")
_MATCHES_SHOWN = 8


class Source:
    """It is only read. A `place` is a path within a home."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._selection = select([_past_wrappers(path)])
        self.store = self._selection.store
        self.sessions = [each for session in self._selection.sessions for each in _with_exported_sub_agents(session)]
        if not self.sessions:
            raise TriageError(tr("there are no sessions in {path}", path=path))
        self._zipped: dict[PurePath, dict[str, LogFile]] = defaultdict(dict)
        for entry, file in entries_in(path).items() if path.is_file() and is_archive(path) else ():
            self._zipped[entry.parent][entry.name] = file
        self.unreadable: list[str] = []
        self._documents = cache(self._parsed)
        version = as_count(self.document(self.sessions[0], PurePosixPath(COPY_MARK)).get("version")) or COPY_VERSION
        if version > COPY_VERSION:
            raise TriageError(
                tr("{path} has format version {version}; upgrade dsh-triage to use it", path=path, version=version)
            )

    def chosen(self, words: Sequence[str]) -> list[Session]:
        """Those that these ids or parts of ids name, or all. Each is followed by its sub-agents."""
        neighbours = list_sessions(self.store.whole_root).sessions if self.store else []
        families = Families({_key(each): each for each in (*neighbours, *self.sessions)}.values())
        by_id = {each.id_given(families.headers[each]): each for each in self.sessions}
        named = [by_id[self._id_for(word, list(by_id))] for word in words] or self.sessions
        below = {_key(child): None for session in named for child in families.sub_agents_of(session)}
        tops_first = sorted(named, key=lambda session: _key(session) in below)
        return list({_key(each): each for top in tops_first for each in (top, *families.sub_agents_of(top))}.values())

    def file(self, session: Session, place: PurePath) -> LogFile | None:
        """In the home that the session is from."""
        if (home := self._home_of(session)) is None:
            return None
        if isinstance(home, Path):
            return LogFile(home / place) if _is_own_file(home / place) else None
        return self._zipped[home / place.parent.as_posix()].get(place.name)

    def files_in(self, session: Session, place: PurePath) -> dict[str, LogFile]:
        home = self._home_of(session)
        return {} if home is None else self._listed(home / place.as_posix())

    def document(self, session: Session, place: PurePath) -> Object:
        """Empty if the home lacks it, or if it is among the `unreadable`."""
        file = self.file(session, place)
        return self._documents(file) if file else {}

    def copies_beside(self, session: Session) -> dict[str, LogFile]:
        """Such as a sync tool leaves in a session's directory."""
        folder = entry_path(member).parent if (member := session.current.member) else session.directory
        files = self._listed(folder) if folder else {}
        return {name: file for name, file in files.items() if is_copy_of_a_log(name) and is_plain_name(name)}

    def attachments(self) -> dict[str, list[LogFile]]:
        """By the hash that their paths promise."""
        files = {f"{folder}/{name}": file for folder, named in self._zipped.items() for name, file in named.items()}
        tops = {each.current.path.parent for each in self.sessions if not (each.directory or each.current.member)}
        for top in sorted({*tops, *([self.store.home] if self.store else [])}):
            files |= {path.as_posix(): LogFile(path) for pattern in _ATTACHMENT_PATTERNS for path in top.glob(pattern)}
        found = defaultdict(list)
        for name, file in files.items():
            if match := _ATTACHMENT.search(name):
                found[match[1]].append(file)
        return found

    def _parsed(self, file: LogFile) -> Object:
        try:
            return as_object(json.loads(file.read_bytes()))
        except (ValueError, RecursionError, OSError) as error:
            self.unreadable.append(tr("{path} cannot be read, and is passed over: {reason}", path=file, reason=error))
            return {}

    def _id_for(self, word: str, ids: list[str]) -> str:
        matches = [word] if word in ids else [each for each in ids if word and word.lower() in each.lower()]
        if not matches:
            raise TriageError(tr("no session in {path} matches {word}", path=self.path, word=word))
        if matches[1:]:
            names = ", ".join(matches[:_MATCHES_SHOWN])
            raise TriageError(tr("{word} is ambiguous: it matches {names}", word=word, names=names))
        return matches[0]

    def _home_of(self, session: Session) -> PurePath | None:
        if member := session.current.member:
            return home_above(entry_path(member).parent)
        return self.store.home if self.store and session.directory else None

    def _listed(self, folder: PurePath) -> dict[str, LogFile]:
        if isinstance(folder, Path):
            return {path.name: LogFile(path) for path in sorted(folder.glob("*")) if _is_own_file(path)}
        return self._zipped[folder]


def _is_own_file(path: Path) -> bool:
    """A link in someone else's folder could lead to this user's credentials."""
    return os.path.isfile(path) and not os.path.islink(path)


def is_copy_of_a_log(name: str) -> bool:
    return is_log_name(name) and not generation_at(Path(name)) and not name.endswith(".tmp")


def is_plain_name(name: str) -> bool:
    """Whether a file can have this name here, and stay in its folder."""
    forbidden = r'[/\\<>:"|?*\x00-\x1f]|[. ]$' if os.name == "nt" else r"[/\x00-\x1f]"
    return name not in ("", ".", "..") and not re.search(forbidden, name)


def _key(session: Session) -> tuple[str, str | None]:
    return os.path.abspath(session.current.path), session.current.member


def _past_wrappers(path: Path) -> Path:
    """Unpacking puts a folder around things, and often two."""
    if generation_at(path) and (path.parent / "subagents").is_dir():
        return path.parent
    with suppress(OSError):
        inner = [each for each in path.iterdir() if each.name not in ("__MACOSX", ".DS_Store")]
        if len(inner) == 1 and inner[0].is_dir() and not inner[0].is_symlink() and not is_bucket_name(path.name):
            return _past_wrappers(inner[0])
    return path


def _with_exported_sub_agents(session: Session) -> Iterator[Session]:
    """An unpacked export in a folder of others is listed as if that folder were a part of a store."""
    if session.directory and not is_bucket_name(session.workspace):
        yield from select([session.directory]).sessions
    else:
        yield session
