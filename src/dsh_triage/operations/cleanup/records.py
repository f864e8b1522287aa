"""Takes sessions out of our records. One that spans other sessions too can still be undone for those."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_triage.changes.inventory import inventory
from dsh_triage.changes.journal import SUPERSEDED, Journal
from dsh_triage.changes.record import MANIFEST, REGISTRY, Record, Step, fingerprint, in_root, write_manifest
from dsh_triage.changes.shared_files import SHARED_FILES, without_sessions
from dsh_triage.errors import TriageError
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.store.checkpoints import checkpoint_folder, owner_of_checkpoint
from dsh_triage.store.kept import file_name_of
from dsh_triage.store.paths import unescape
from dsh_triage.system import durable


@dataclass(frozen=True, slots=True)
class Shelved:
    """The records of one root, oldest first. `undos` hold what the undo of each displaced, by its folder."""

    standing: list[Record]
    undone: list[Record]
    undos: dict[Path, list[Record]]
    unreadable: list[Path]

    @property
    def records(self) -> list[Record]:
        """One that lies inside another comes before it."""
        return [each for record in (*self.undone, *self.standing) for each in self.within(record)]

    def within(self, record: Record) -> list[Record]:
        return [*reversed(self.undos.get(record.folder, ())), record]


def shelved(journal: Journal) -> Shelved:
    found = Shelved([], [], {}, [])
    for folder in journal.filed():
        inner = (folder / SUPERSEDED, folder / SUPERSEDED / "last")
        try:
            record, undos = journal.read(folder), [journal.read(each) for each in inner if (each / MANIFEST).exists()]
        except (TriageError, OSError):
            found.unreadable.append(folder)
            continue
        if record.root == journal.root:
            (found.undone if folder == journal.undone(folder) else found.standing).append(record)
            found.undos[folder] = undos
    return found


def attachments_kept_in(records: Iterable[Record]) -> dict[Path, Path]:
    """The place in the home of each attachment that an undo took from there, by where it lies now."""
    steps = ((record, step) for record in records for step in record.steps if step.path.startswith("attachments/"))
    kept = ((record.saved(step), record.at(step.path)) for record, step in steps if step.backup)
    return {saved: place for saved, place in kept if saved.is_file()}


def give_back(attachments: dict[Path, Path]) -> None:
    """Before the record goes that holds them. Those that no log names are freed by a later clean."""
    for saved, place in attachments.items():
        if not os.path.lexists(place):
            durable.make_private_directory(place.parent)
            write_whole(place, durable.chunks_of(saved), saved)


def remove_record(folder: Path) -> None:
    """The manifest goes last, so that what an interruption leaves is found again."""
    for path in sorted(folder.iterdir(), key=lambda path: path.name == MANIFEST):
        if path.name == SUPERSEDED and path.is_dir():
            remove_record(path)
        else:
            durable.remove(path)
    folder.rmdir()


@dataclass(frozen=True, slots=True)
class RecordShare:
    """What some sessions have in one record. `rest` is the record without them, or None if it is all theirs."""

    record: Record
    paths: tuple[Path, ...]
    rest: Record | None


def share_of(record: Record, ids: Collection[str]) -> RecordShare | None:
    plugin_files = [step for step in record.steps if step.path.startswith("triage/")]
    names = set(map(file_name_of, ids)) if plugin_files else set()
    theirs = {step for step in record.steps if any(owner in ids for owner in _owners(record, step))}
    theirs |= {step for step in plugin_files if step.path.split("/")[2].partition(".")[0] in names}
    if not theirs and record.session_ids.isdisjoint(ids):
        return None
    gone = {*ids, *(step.session for step in theirs)}
    sessions = tuple(each for each in record.sessions if each not in gone)
    steps = tuple(step for step in record.steps if step not in theirs)
    if not (sessions and steps):
        return RecordShare(record, (record.folder,), None)

    def kept(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(path for path in paths if gone.isdisjoint(map(unescape, path.split("/")[2:3])))

    rest = replace(record, steps=steps, sessions=sessions, undoes=None)
    rest = replace(rest, logs=kept(record.logs), made=kept(record.made), namesakes=kept(record.namesakes))
    return RecordShare(record, tuple(record.saved(step) for step in theirs if step.backup), rest)


def scrubbed_copies(record: Record, ids: Collection[str]) -> Iterator[tuple[Path, bytes | TriageError]]:
    """The record's copies of shared files that name these sessions, each with its new content or why it has none."""
    copies = [(step.path, record.saved(step)) for step in record.steps if step.backup and step.path in SHARED_FILES]
    for place, path in (*copies, (REGISTRY, record.written_registry)):
        try:
            if content := without_sessions(place, path, ids):
                yield path, content
        except TriageError as error:
            yield path, error


def purge_record(journal: Journal, record: Record, ids: Collection[str]) -> None:
    """Its user holds the journal's lock. The manifest is true at every moment, and names the sessions until the end."""
    share = share_of(record, ids)
    if share and share.rest is None:
        give_back(attachments_kept_in([record]))
        remove_record(record.folder)
        return
    rest = share.rest if share and share.rest else record
    scrubbed: dict[Path, Path] = {}
    for path, content in scrubbed_copies(rest, ids):
        if isinstance(content, bytes):
            scrubbed[path] = path if path == record.written_registry else path.with_name(durable.digest([content])[:16])
            write_whole(scrubbed[path], [content], path)
    if scrubbed:
        rest = replace(rest, steps=tuple(_with_copy(rest, step, scrubbed) for step in rest.steps))
    if rest.steps != record.steps:
        write_manifest(replace(rest, sessions=record.sessions))
    _remove_unlisted(rest)
    if rest.sessions != record.sessions:
        write_manifest(rest)
        journal.rename(rest)


def write_whole(path: Path, chunks: Iterable[bytes], like: Path) -> None:
    staged = path.with_name(durable.STAGING_FILE)
    durable.write_file(staged, chunks, like.stat())
    durable.rename(staged, path)


def _with_copy(record: Record, step: Step, scrubbed: dict[Path, Path]) -> Step:
    if not (step.backup and (copy := scrubbed.get(record.saved(step)))):
        return step
    step = replace(step, backup=copy.relative_to(record.folder).as_posix())
    return replace(step, before=fingerprint(copy)) if step.before else replace(step, files=inventory(copy))


def _remove_unlisted(record: Record) -> None:
    """The backups that the manifest no longer names. Version 1 has them in no folders of their own."""
    listed = {record.saved(step) for step in record.steps if step.backup}
    for path in set(record.folder.glob("original/*/*")) - listed if record.version > 1 else ():
        durable.remove(path)


def _owners(record: Record, step: Step) -> Iterator[str | None]:
    yield step.session
    if step.to:
        yield unescape(step.to.split("/")[2])
    if record.at(step.path).parent == checkpoint_folder(record.home):
        yield owner_of_checkpoint(record.at(step.path).name)
    # A stray log lies in no session's directory.
    if step.backup and in_root(step.path) and step.path.count("/") == 2:
        header = header_of(LogFile(record.saved(step)))
        yield header.id if header else None
