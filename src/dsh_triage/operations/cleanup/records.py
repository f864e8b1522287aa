"""Takes sessions out of our records. One that spans other sessions too can still be undone for those."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_triage.changes.journal import SUPERSEDED, Journal
from dsh_triage.changes.record import MANIFEST, REGISTRY, Record, Step, fingerprint, in_root, write_manifest
from dsh_triage.changes.shared_files import SHARED_FILES, without_sessions
from dsh_triage.errors import TriageError
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.operations.cleanup.files import owner_of_checkpoint
from dsh_triage.store.checkpoints import checkpoint_folder
from dsh_triage.store.paths import unescape
from dsh_triage.system import durable


@dataclass(frozen=True, slots=True)
class Shelved:
    """The records of one root, oldest first. A `spent` one has been undone, or holds what an undo displaced."""

    standing: list[Record]
    spent: list[Record]
    unreadable: list[Path]

    @property
    def records(self) -> list[Record]:
        """One that lies inside another comes before it."""
        return [*reversed(self.spent), *self.standing]

    def holds_newer_work(self, record: Record) -> bool:
        """Whether its undo was forced, and displaced a log that the change itself had not written."""
        written = {step.after for step in record.steps}
        undos = [each for each in self.spent if record.folder in each.folder.parents]
        displaced = (each.saved(step) for each in undos for step in each.steps if step.backup and in_root(step.path))
        is_unaccounted = not undos and (record.folder / SUPERSEDED).exists()
        return is_unaccounted or any(fingerprint(path) not in (None, *written) for path in displaced)

    def undone_forks(self) -> set[str]:
        """The ids of those that were taken back before anything had been said in them."""
        about = Counter(each for record in self.records for each in record.session_ids)
        forks = (record for record in self.spent if record.action == "fork" and not self.holds_newer_work(record))
        # The record of the fork, and that of its undo.
        return {record.session for record in forks if about[record.session] <= 2}


def shelved(journal: Journal) -> Shelved:
    found = Shelved([], [], [])
    for folder in journal.filed():
        inner = (folder / SUPERSEDED, folder / SUPERSEDED / "last")
        try:
            records = [journal.read(folder), *(journal.read(each) for each in inner if (each / MANIFEST).exists())]
        except (TriageError, OSError):
            found.unreadable.append(folder)
            continue
        if records[0].root == journal.root:
            (found.spent if folder == journal.undone(folder) else found.standing).extend(records)
    return found


def remove_record(folder: Path) -> None:
    """The manifest goes last, so that what an interruption leaves is found again."""
    for path in sorted(folder.iterdir(), key=lambda path: path.name == MANIFEST):
        durable.remove(path)
    folder.rmdir()


@dataclass(frozen=True, slots=True)
class Share:
    """What some sessions have in one record. `rest` is the record without them, or None if it is all theirs."""

    record: Record
    paths: tuple[Path, ...]
    rest: Record | None


def share_of(record: Record, ids: Collection[str]) -> Share | None:
    theirs = {step for step in record.steps if any(owner in ids for owner in _owners(record, step))}
    if not theirs and record.session_ids.isdisjoint(ids):
        return None
    gone = {*ids, *(step.session for step in theirs)}
    sessions = tuple(each for each in record.sessions if each not in gone)
    steps = tuple(step for step in record.steps if step not in theirs)
    if not (sessions and steps):
        return Share(record, (record.folder,), None)

    def kept(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(path for path in paths if gone.isdisjoint(map(unescape, path.split("/")[2:3])))

    rest = replace(record, steps=steps, sessions=sessions, undoes=None)
    rest = replace(rest, logs=kept(record.logs), made=kept(record.made), namesakes=kept(record.namesakes))
    return Share(record, tuple(record.saved(step) for step in theirs if step.backup), rest)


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
    """Its user holds the journal's lock. After an interruption it can be run again."""
    share = share_of(record, ids)
    if share and share.rest is None:
        remove_record(record.folder)
        return
    for path in share.paths if share else ():
        durable.remove(path)
    rest = share.rest if share and share.rest else record
    for path, content in scrubbed_copies(rest, ids):
        if isinstance(content, bytes):
            staged = path.with_name(durable.STAGING_FILE)
            durable.write_file(staged, [content], path.stat())
            durable.rename(staged, path)
            rest = replace(rest, steps=tuple(_with_copy(rest, step, path) for step in rest.steps))
    if rest != record:
        write_manifest(rest)
        journal.rename(rest)


def _with_copy(record: Record, step: Step, path: Path) -> Step:
    return replace(step, before=fingerprint(path)) if step.before and record.saved(step) == path else step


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
