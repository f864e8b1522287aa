"""What a TARGET on the command line means."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.store.archive import is_archive, sessions_in_archive
from dsh_triage.store.database import OUT_OF_REACH, is_in_database
from dsh_triage.store.home import Store, find_store, parent_of, store_at
from dsh_triage.store.home_files import is_set_up
from dsh_triage.store.listing import Listing, Session, list_sessions, session_in
from dsh_triage.store.paths import is_bucket_name

_MATCHES_SHOWN = 8


@dataclass(slots=True)
class Selection:
    """The sessions that were asked for. `store` is None if they all lie outside any."""

    store: Store | None = None
    sessions: list[Session] = field(default_factory=list)
    listings: dict[Path, Listing] = field(default_factory=dict)
    """Each root or bucket that was asked for as a whole."""
    named_files: set[LogFile] = field(default_factory=set)
    """Generations that were named outright."""

    @property
    def label(self) -> str:
        """The root in use, for showing."""
        return str(self.store.root if self.store else self.sessions[0].current.path)

    @property
    def flags(self) -> list[str]:
        return self.store.flags() if self.store else []

    def files(self, session: Session, all_generations: bool = False) -> tuple[LogFile, ...]:
        """The generations of this session that the request is about."""
        if all_generations:
            return session.generations
        named = self.named_files and tuple(file for file in session.generations if file in self.named_files)
        return named or (session.current,)


def select(
    targets: Sequence[str | Path] = (),
    home: str | Path | None = None,
    sessions_root: str | Path | None = None,
    *,
    writing: bool = False,
) -> Selection:
    """Resolve ids, parts of ids and paths; with none, the whole store. Raises TriageError.

    `writing` changes nothing.
    """
    selection = Selection()
    home, sessions_root = (None if each is None else Path(each) for each in (home, sessions_root))
    targets = [targets] if isinstance(targets, str | Path) else targets
    if not targets:
        _add_store(selection, find_store(home, sessions_root))
    for target in targets:
        path = Path(os.path.expanduser(target))
        is_word = isinstance(target, str) and "/" not in target and os.sep not in target
        if not (is_word and _add_by_id(selection, str(target), home, sessions_root)):
            _add_path(selection, path, home)
    selection.sessions = list(dict.fromkeys(selection.sessions))
    return selection


def _add_by_id(selection: Selection, word: str, home: Path | None, root: Path | None) -> bool:
    """False if the word is better taken as a path: it exists, and no session has exactly that id."""
    is_path = os.path.exists(word)
    try:
        store = find_store(home, root)
    except TriageError as error:
        if is_path:
            return False
        raise TriageError(
            tr("{word} is not a file, and cannot be a session id: {error}", word=word, error=error)
        ) from None
    sessions = list_sessions(store.root).sessions
    exact = [session for session in sessions if word in (session.id, session.name)]
    if is_path and not exact:
        return False
    selection.store = selection.store or store
    selection.sessions += exact or [_match_part(word, sessions, store)]
    return True


def _match_part(word: str, sessions: list[Session], store: Store) -> Session:
    matches = [session for session in sessions if word and word.lower() in session.id.lower()]
    if len(matches) == 1:
        return matches[0]
    if matches:
        more = ", …" if len(matches) > _MATCHES_SHOWN else ""
        names = ", ".join(session.id for session in matches[:_MATCHES_SHOWN])
        raise TriageError(tr("{word} is ambiguous: it matches {names}", word=word, names=names + more))
    if is_in_database(store.whole_root, word):
        raise TriageError(f"{word}: {OUT_OF_REACH}")
    from difflib import get_close_matches

    near = get_close_matches(word, [session.id for session in sessions], n=5, cutoff=0.5)
    hint = tr("Near matches: {near}", near=", ".join(near)) if near else tr("`dsh-triage check --json` lists them all")
    raise TriageError(
        tr(
            "no session in {root} matches {word}, and no file has that name. {hint}",
            root=store.root,
            word=word,
            hint=hint,
        )
    )


def _add_store(selection: Selection, store: Store) -> None:
    listing = list_sessions(store.root)
    if listing.unreadable and listing.unreadable[0][0] == store.root:
        raise TriageError(tr("cannot read {path}: {reason}", path=store.root, reason=listing.unreadable[0][1]))
    selection.store = selection.store or store
    selection.listings[store.root] = listing
    selection.sessions += listing.sessions


def _add_path(selection: Selection, path: Path, home: Path | None) -> None:
    try:
        if path.is_dir():
            _add_directory(selection, path, home)
        elif path.is_file():
            _add_file(selection, path, home)
        else:
            raise TriageError(
                tr("{path} is not a regular file", path=path)
                if path.exists()
                else tr("{path} does not exist", path=path)
            )
    except OSError as error:
        raise TriageError(tr("cannot read {path}: {reason}", path=path, reason=error.strerror or error)) from error


def _add_directory(selection: Selection, path: Path, home: Path | None) -> None:
    session = None if is_bucket_name(path.name) else session_in(path)
    if session is not None:
        _add_session(selection, session, home)
    elif ((path / "sessions").is_dir() or is_set_up(path)) and not session_in(path / "sessions"):
        _add_store(selection, Store(path, path / "sessions"))
    else:
        _add_store(selection, store_at(path, home))


def _add_session(selection: Selection, session: Session, home: Path | None) -> None:
    assert session.directory is not None
    if is_bucket_name(session.workspace):
        selection.store = selection.store or store_at(parent_of(parent_of(session.directory)), home)
        selection.sessions.append(session)
        return
    # A directory that was copied or unpacked outside a store: names there promise nothing.
    files = tuple(LogFile(file.path) for file in session.generations)
    selection.sessions.append(Session(session.name, session.workspace, files))
    children = list_sessions(session.directory / "subagents").sessions
    selection.sessions += [Session(child.name, session.workspace, (LogFile(child.current.path),)) for child in children]


def _add_file(selection: Selection, path: Path, home: Path | None) -> None:
    generation = generation_at(path)
    session = session_in(path.parent) if generation else None
    if generation and session and is_bucket_name(session.workspace):
        _add_session(selection, session, home)
        selection.named_files.add(generation)
    elif is_archive(path):
        selection.sessions += sessions_in_archive(path)
    else:
        selection.sessions.append(Session(path.name, Path(os.path.abspath(path)).parent.name, (LogFile(path),)))
