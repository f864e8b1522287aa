"""Takes back repairs and quarantines, byte for byte."""

import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.changes.journal import Journal, Record, Step
from dsh_triage.changes.projections import forget_projections
from dsh_triage.changes.writes import exclusive, install, look_at, session_ids
from dsh_triage.errors import TriageError
from dsh_triage.store.home import Store, find_store, store_at
from dsh_triage.store.paths import is_bucket_name
from dsh_triage.store.targets import select
from dsh_triage.system import durable

SUPERSEDED = "superseded"
"""The folder of a record that keeps what a forced undo had to push aside."""


@dataclass(frozen=True, slots=True)
class Undo:
    """`obstacle` says why it needs force. `earlier` counts the older changes to the session that will still stand."""

    store: Store
    record: Record
    obstacle: str = ""
    earlier: int = 0


def store_for_undo(targets: Sequence[str], home: Path | None = None, sessions_root: Path | None = None) -> Store:
    """The store that the targets lie in. What they name may be in quarantine, and so no longer there."""
    for path in map(_as_path, targets):
        if path is None:
            continue
        if bucket := next((each for each in (path, *path.parents[:2]) if is_bucket_name(each.name)), None):
            return store_at(bucket.parent, home)
        if path.is_dir() and (store := select([path], home).store):
            return store
    return find_store(home, sessions_root, writing=True)


def plan_undo(store: Store, targets: Sequence[str] = ()) -> list[Undo]:
    """The latest change to each session named, newest first. A root or a bucket, or no target, means every change."""
    journal = Journal(store)
    records = journal.records()[::-1]
    wanted = {
        record for target in targets or [str(store.root.resolve())] for record in _named(target, records, journal)
    }
    standing = [record for record in records if record not in wanted]
    plans = []
    restored: set[str] = set()
    for record in filter(wanted.__contains__, records):
        ids = session_ids(record)
        # What an older change left can be compared only once the newer one is undone.
        obstacle = "" if ids & restored else _obstacle(record)
        plans.append(Undo(store, record, obstacle, sum(bool(ids & session_ids(each)) for each in standing)))
        restored |= ids
    return plans


def apply_undo(undo: Undo, *, force: bool = False) -> Path:
    """Gives the folder of the spent record. With `force`, newer versions are kept there."""
    journal = Journal(undo.store)
    with exclusive(_directory_now(undo.record)), journal.writing():
        record = journal.refiled(undo.record)
        if not force and (obstacle := _obstacle(record)):
            raise TriageError(f"{obstacle}. Use --force to go ahead; that version is then kept too")
        for step in record.steps:
            if step.before is not None and durable.digest_of(record.saved(step)) != step.before:
                raise TriageError(f"the backup {record.saved(step)} is missing or damaged, so nothing was changed")
        for session_id in session_ids(record):
            forget_projections(journal.home, session_id)
        for path in _in_the_way(record):
            _keep(record, path)
        for step in reversed(record.steps):
            _take_back(record, step)
        return journal.retire(record)


def _as_path(target: str) -> Path | None:
    is_path = os.sep in target or os.path.isdir(target)
    return Path(target).expanduser().resolve() if is_path else None


def _named(target: str, records: list[Record], journal: Journal) -> list[Record]:
    def places(record: Record) -> list[Path]:
        return [record.root / place for step in record.steps for place in (step.path, step.to) if place]

    found = [record for record in records if target in session_ids(record)]
    if not found and (path := _as_path(target)):
        whole = path in (journal.home, journal.root)
        found = [each for each in records if whole or any(place.is_relative_to(path) for place in places(each))]
        if whole or path.parent == journal.root:
            return found
        found = found or [each for each in records if path.parent in places(each) or path == each.folder]
    elif not found:
        found = [each for each in records if target and any(target.lower() in id.lower() for id in session_ids(each))]
        if len(names := sorted({record.session for record in found})) > 1:
            raise TriageError(f"{target} is ambiguous: it matches {', '.join(names[:8])}")
    if not found:
        raise TriageError(f"nothing to undo for {target}: `dsh-triage undo` lists the changes made to {journal.root}")
    return found[:1]


def _directory_now(record: Record) -> Path:
    """The session's directory, wherever the change has left it. For a stray file, that file."""
    home = record.root.joinpath(*Path(record.steps[0].path).parts[:2])
    moved = (record.root / step.to for step in record.steps if step.to and record.took_effect(step))
    return next(moved, home)


def _in_the_way(record: Record) -> list[Path]:
    """What has been written since, and would be overwritten or would hide what is restored."""
    directory = _directory_now(record)
    found = []
    for step in record.steps:
        path = record.root / step.path
        if step.kind == "write":
            log = directory / path.name
            if durable.digest_of(log) not in (None, step.before, step.after):
                found.append(log)
        elif record.took_effect(step):
            place = directory / path.name if len(Path(step.path).parts) > 2 else path
            if os.path.lexists(place):
                found.append(place)
    if any(step.kind == "write" for step in record.steps):
        known = {*record.generations, *(Path(step.path).name for step in record.steps)}
        found += [log for log in look_at(directory).logs if log.name not in known]
    return found


def _obstacle(record: Record) -> str:
    if names := [path.name for path in _in_the_way(record)]:
        return f"{' and '.join(names)} has been written to since the {record.action}"
    if any(step.kind != "set-aside" for step in record.steps) and not look_at(_directory_now(record)).logs:
        return f"the session has been removed since the {record.action}"
    return ""


def _keep(record: Record, path: Path) -> None:
    """Keep a newer version. One that is about to be overwritten is copied, so that the session always has a log."""
    shelf = record.folder / SUPERSEDED
    folder = shelf / str(len(list(shelf.glob("*"))) + 1)
    if any(step.before and Path(step.path).name == path.name for step in record.steps):
        durable.make_private_directory(folder)
        seen = look_at(path)
        durable.write_file(folder / path.name, durable.chunks_of(path))
        durable.sync(folder)
        seen.confirm()
    else:
        with exclusive(path) if path != _directory_now(record) else nullcontext():
            durable.move(path, folder / path.name)


def _take_back(record: Record, step: Step) -> None:
    path, saved = record.root / step.path, record.saved(step)
    if step.kind == "write" and step.before is None:
        if path.exists():
            path.unlink()
            durable.sync(path.parent)
    elif step.kind == "write":
        if durable.digest_of(path) != step.before:
            durable.make_private_directory(path.parent)
            install(path, durable.chunks_of(saved), path if path.exists() else saved, look_at(path.parent).confirm)
            os.utime(path, ns=(saved.stat().st_atime_ns, saved.stat().st_mtime_ns))
    elif record.took_effect(step):
        durable.move(record.root / step.to if step.to else saved, path)
        if step.to:
            with suppress(OSError):
                (record.root / step.to).parent.rmdir()
