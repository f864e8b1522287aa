"""The one way that a store is changed: locked, checked against what was planned on, saved first, and atomic."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from dsh_triage.analysis.single_pass import Pass
from dsh_triage.changes.journal import Journal, Record, Step
from dsh_triage.changes.projections import forget_projections
from dsh_triage.errors import TriageError
from dsh_triage.log.reader import Log
from dsh_triage.log.source import LogFile
from dsh_triage.log.writer import encode_log
from dsh_triage.store.home import Store
from dsh_triage.store.listing import session_in
from dsh_triage.store.paths import unescape
from dsh_triage.system import durable
from dsh_triage.system.locks import SessionInUse, hold_lock
from dsh_triage.system.openers import openers_of


@dataclass(frozen=True, slots=True)
class Write:
    """Give a log these bytes. It gets the mode and owner of `like`, which is the log itself unless it is new."""

    path: Path
    content: bytes
    like: Path


@dataclass(frozen=True, slots=True)
class Move:
    path: Path
    to: Path


@dataclass(frozen=True, slots=True)
class SetAside:
    path: Path


Action = Write | Move | SetAside


@dataclass(frozen=True, slots=True)
class Seen:
    """The logs of a session directory, or one stray file, as they were: inode, size and time, by path."""

    place: Path
    logs: dict[Path, tuple[int, int, int]]

    def confirm(self) -> None:
        if look_at(self.place) != self:
            raise TriageError(f"{self.place.name} has changed since the plan was made, so it was left alone. Try again")


def look_at(place: Path) -> Seen:
    """Call this before reading what a change will be based on."""
    session = session_in(place) if place.is_dir() else None
    logs = {}
    for path in [file.path for file in session.generations] if session else [place]:
        if path.is_file():
            status = path.stat()
            logs[path] = (status.st_ino, status.st_size, status.st_mtime_ns)
    return Seen(place, logs)


@contextmanager
def exclusive(place: Path) -> Iterator[None]:
    """Keep DSH out of a session directory. Raises SessionInUse if it is there already."""
    with hold_lock(place) if place.is_dir() else nullcontext():
        if pids := openers_of(look_at(place).logs):
            raise SessionInUse(f"The session is in use: process {pids[0]} has its log open. Close it, then retry.")
        yield


def install(path: Path, chunks: Iterable[bytes], like: Path, last_check: Callable[[], None]) -> None:
    """Put a log in place with one rename."""
    staged = path.with_name(durable.STAGING_FILE)
    try:
        durable.write_file(staged, chunks, like.stat())
        last_check()
        durable.rename(staged, path)
    finally:
        staged.unlink(missing_ok=True)


def carry_out(store: Store, seen: Seen, actions: Sequence[Action], action: str, notes: Iterable[str] = ()) -> Path:
    """Make the changes to one session, and give the folder that holds what `undo` needs."""
    journal = Journal(store)
    seen.confirm()
    with exclusive(seen.place), journal.writing():
        seen.confirm()
        record = _describe(journal, seen, actions, action, tuple(notes))
        try:
            journal.begin(record)
            for session_id in session_ids(record):
                forget_projections(journal.home, session_id)
            for each, step in zip(actions, record.steps, strict=True):
                _perform(each, record.saved(step), seen)
                seen = look_at(seen.place)
        except BaseException:
            with suppress(OSError):
                journal.settle()
            raise
        folder = journal.settle()
    if folder is None:
        raise TriageError(f"{seen.place.name} is already as it would be written")
    return folder


def session_ids(record: Record) -> set[str]:
    """The ids that the session had before and after."""
    return {unescape(Path(place).parts[1]) for step in record.steps for place in (step.path, step.to) if place}


def _perform(action: Action, saved: Path, seen: Seen) -> None:
    if isinstance(action, Write):
        install(action.path, [action.content], action.like, seen.confirm)
        return
    seen.confirm()
    destination = action.to if isinstance(action, Move) else saved
    if os.path.lexists(destination):
        raise TriageError(f"{destination} exists already, so {action.path.name} was not moved")
    durable.move(action.path, destination)


def _describe(journal: Journal, seen: Seen, actions: Sequence[Action], action: str, notes: tuple[str, ...]) -> Record:
    def relative(path: Path) -> str:
        resolved = path.parent.resolve() / path.name if path.name else path.resolve()
        if not resolved.parent.parent.is_relative_to(journal.root):
            raise TriageError(f"{path} is not in a workspace bucket of {journal.root}")
        return str(resolved.relative_to(journal.root))

    steps = []
    generations = {path.name for path in seen.logs}
    for each in actions:
        if isinstance(each, Write):
            before, after = durable.digest_of(each.path), durable.digest([each.content])
            steps.append(Step("write", relative(each.path), None, before, after, len(each.content)))
            generations.add(each.path.name)
        elif isinstance(each, Move):
            if os.path.lexists(each.to):
                raise TriageError(f"{each.to} exists already, so {each.path.name} was not moved")
            steps.append(Step("move", relative(each.path), relative(each.to)))
        else:
            steps.append(Step("set-aside", relative(each.path)))
            generations.discard(each.path.name)
    session = unescape(Path(steps[0].path).parts[1])
    now = datetime.now(UTC).isoformat(timespec="seconds")
    left = tuple(sorted(generations))
    return Record(journal.unfinished, journal.root, action, session, now, tuple(steps), left, notes)


def replace_log(
    store: Store, file: LogFile, lines: Iterable[bytes], seen: Seen, action: str, notes: Iterable[str] = ()
) -> Path:
    """Give one log these lines, header first, if the result passes the check. Gives the backup's folder."""
    content = b"".join(encode_log(lines, bool(file.compressed)))
    analysis = Pass(Log(file, io.BytesIO(content), len(content))).run()
    if not analysis.passes:
        reason = analysis.issues[0].detail if analysis.issues else "it cannot be judged"
        raise TriageError(f"the new log does not pass the check ({reason}), so nothing was changed")
    return carry_out(store, seen, [Write(file.path, content, file.path)], action, notes)
