"""Makes a change whole or not at all.

Everything new is first written to a holder, which lies near its place but where DSH does not look. Then the manifest is
written, and each step is one rename. What a step displaces waits in the holder, so going back needs no free space.
How far a change got is read from the holders, so it can be finished or taken back wherever the program was killed.
"""

import errno
import json
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_triage.changes.actions import Action, Create, Seen, Write, gone_stale, look_at
from dsh_triage.changes.inventory import inventory
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import (
    DONE_IN_PART,
    MANIFEST,
    REGISTRY,
    Record,
    Step,
    fingerprint,
    in_root,
    place_of,
    write_manifest,
)
from dsh_triage.changes.safeguards import refuse_worse_logs
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.system import durable
from dsh_triage.system.locks import LOCK_FILE, SessionInUse, hold_locks, require_lock_to_reach
from dsh_triage.system.openers import openers_of

_INTENT = "intent.json"
_Stamps = dict[str, tuple[int, int]]


@dataclass(frozen=True, slots=True)
class _Slot:
    """The paths of one step. `target` is behind the link, if a link is written to."""

    step: Step
    target: Path
    new: Path
    old: Path


class Transaction:
    """The record in `unfinished` or `finished`. Its user holds the journal's lock and the sessions' locks."""

    def __init__(self, journal: Journal, record: Record, shelf: Path, token: str, links: dict[str, str]) -> None:
        self._journal, self.record, self._shelf, self._token, self._links = journal, record, shelf, token, links

    @classmethod
    def begin(cls, journal: Journal, record: Record) -> "Transaction":
        """Say where the holders will be, before there are any."""
        replaced = [step.path for step in record.steps if step.kind == "write" and step.backup]
        links = {path: os.path.realpath(record.at(path)) for path in replaced if record.at(path).is_symlink()}
        transaction = cls(journal, record, journal.folder_for(record), os.urandom(4).hex(), links)
        durable.make_private_directory(record.folder)
        transaction._write_intent()
        return transaction

    @classmethod
    def left_in(cls, journal: Journal, folder: Path) -> "Transaction":
        record, intent = journal.read(folder, _INTENT), json.loads((folder / _INTENT).read_bytes())
        record = journal.read(folder) if (folder / MANIFEST).exists() else record
        return cls(journal, record, journal.directory / intent["shelf"], intent["token"], intent["links"])

    def run(self, actions: Sequence[Action], seen: Iterable[Seen]) -> None:
        stamps = [_stamps(slot.target) if slot.step.backup or slot.step.to else {} for slot in self._slots()]
        for holder in self._holders():
            durable.make_private_directory(holder)
        steps = tuple(self._prepare(slot, action) for slot, action in zip(self._slots(), actions, strict=True))
        if all(step.changes_nothing for step in steps):
            raise TriageError(tr("{name} is already as it would be written", name=self.record.session))
        refuse_worse_logs(self.record, ((slot.step, slot.new) for slot in self._slots()))
        self.record = replace(self.record, steps=steps)
        write_manifest(self.record)
        for each in seen:
            each.confirm()
        for slot, stamp in zip(self._slots(), stamps, strict=True):
            self._perform(slot, stamp)

    def commit(self) -> None:
        for slot in self._slots():
            if slot.step.kind == "set-aside" and os.path.lexists(slot.old):
                _keep(slot.old, self.record.saved(slot.step))
        durable.rename(self.record.folder, self._journal.finished)

    def file(self) -> Path:
        """Tidy up after the commit, and give the record's folder."""
        for holder in self._holders():
            durable.remove(holder)
        self._journal.file(replace(self.record, folder=self._journal.finished), self._shelf)
        durable.remove(self._shelf / _INTENT)
        return self.folder

    @property
    def folder(self) -> Path:
        """Where the record ends up. For an undo, that is the record which it retires."""
        return self._shelf.parent if self.record.undoes else self._shelf

    @property
    def has_begun(self) -> bool:
        return (self.record.folder / MANIFEST).exists() and any(map(self._took_effect, self._slots()))

    @property
    def is_whole(self) -> bool:
        return self.has_begun and all(slot.step.changes_nothing or self._took_effect(slot) for slot in self._slots())

    def roll_back(self) -> bool:
        """False if DSH has worked on from the new state of some session. That part stays, and is to be committed."""
        if (self.record.folder / MANIFEST).exists():
            done = [slot for slot in self._slots() if self._took_effect(slot)]
            moved = {slot.step.path: slot.step.to for slot in done if slot.step.to}
            in_use = {slot.step.session for slot in done if self._is_built_on(slot, moved)}
            for slot in reversed(done):
                if slot.step.session not in in_use:
                    self._take_back(slot)
            if in_use:
                return False
            durable.remove(self.record.folder / MANIFEST)
            durable.sync(self.record.folder)
        for holder in self._holders():
            durable.remove(holder)
        for path in reversed(self.record.made):
            with suppress(OSError):
                self.record.at(path).rmdir()
        durable.remove(self.record.folder)
        return True

    def keep_what_stands(self) -> None:
        """Half an undo is filed as a change of its own."""
        steps = tuple(slot.step for slot in self._slots() if self._took_effect(slot))
        self.record = replace(self.record, undoes=None, notes=(*self.record.notes, DONE_IN_PART))
        self._shelf = self._journal.folder_for(self.record)
        self._write_intent()
        write_manifest(replace(self.record, steps=steps))

    def _write_intent(self) -> None:
        shelf = self._shelf.relative_to(self._journal.directory).as_posix()
        write_manifest(self.record, _INTENT, shelf=shelf, token=self._token, links=self._links)

    def _slots(self) -> Iterator[_Slot]:
        for step in self.record.steps:
            target = Path(self._links[step.path]) if step.path in self._links else self.record.at(step.path)
            near = target if step.path in self._links else self.record.at(place_of(step.path))
            holder = near.with_name(f"triage.{self._token}.tmp")
            yield _Slot(step, target, holder / f"{step.number}.new", holder / f"{step.number}.old")

    def _holders(self) -> list[Path]:
        return sorted({slot.new.parent for slot in self._slots() if slot.step.kind != "move"})

    def _prepare(self, slot: _Slot, action: Action) -> Step:
        step = slot.step
        if isinstance(action, Create):
            durable.make_private_directory(slot.new)
            for file in action.files:
                _stage(file, slot.new / file.path.name, None)
            durable.sync(slot.new)
        elif isinstance(action, Write):
            _stage(action, slot.new, slot.target if step.backup else None)
        else:
            return step if step.to else replace(step, files=inventory(slot.target))
        if step.backup:
            saved = self.record.saved(step)
            durable.make_private_directory(saved.parent)
            durable.write_file(saved, durable.chunks_of(slot.target))
            _copy_times(slot.target, saved)
            durable.sync(saved.parent)
            try:
                # A writer that takes no lock may append at the last moment. A second name for the file catches that.
                os.link(slot.target, slot.old)
            except OSError:
                durable.copy(slot.target, slot.old)
            old_mode, new_mode = (stat.S_IMODE(path.stat().st_mode) for path in (slot.target, slot.new))
            step = replace(step, before=fingerprint(saved), old_mode=None if old_mode == new_mode else old_mode)
            if step.path == REGISTRY:
                durable.write_file(self.record.written_registry, durable.chunks_of(slot.new))
        durable.sync(slot.new.parent)
        if slot.new.is_dir():
            return replace(step, after=fingerprint(slot.new), files=inventory(slot.new))
        return replace(step, after=fingerprint(slot.new), size=slot.new.lstat().st_size)

    def _perform(self, slot: _Slot, stamps: _Stamps) -> None:
        step = slot.step
        if step.changes_nothing:
            return
        if step.kind == "set-aside":
            durable.rename(slot.target, slot.old)
            if _stamps(slot.old) != stamps:
                raise gone_stale(slot.target)
        elif step.backup:
            displaced = _stamps(slot.old)
            if _stamps(slot.target) != stamps:
                raise gone_stale(slot.target)
            durable.rename(slot.new, slot.target)
            if _stamps(slot.old) != displaced:
                raise gone_stale(slot.target)
        else:
            source, destination = (slot.target, self.record.at(step.to)) if step.to else (slot.new, slot.target)
            if os.path.lexists(destination):
                raise TriageError(tr("{path} exists already, so nothing was changed", path=destination))
            durable.make_private_directory(destination.parent)
            durable.rename(source, destination)

    def _took_effect(self, slot: _Slot) -> bool:
        step = slot.step
        if step.to:
            return os.path.lexists(self.record.at(step.to)) and not look_at(slot.target).logs
        if step.kind == "set-aside":
            return os.path.lexists(slot.old) or os.path.lexists(self.record.saved(step))
        return not os.path.lexists(slot.new) and (not step.backup or os.path.lexists(slot.old))

    def _is_built_on(self, slot: _Slot, moved: dict[str, str]) -> bool:
        step, place = slot.step, place_of(slot.step.path)
        if step.kind != "write" or step.is_checkpoint:
            return False
        return fingerprint(self.record.at(moved.get(place, place) + step.path.removeprefix(place))) != step.after

    def _take_back(self, slot: _Slot) -> None:
        step = slot.step
        if step.kind == "write" and step.backup:
            durable.rename(slot.old, slot.target)
        elif step.kind == "write":
            durable.rename(slot.target, slot.new)
        elif step.to:
            _put_back(self.record.at(step.to), slot.target)
        elif os.path.lexists(slot.old):
            durable.remove(self.record.saved(step))
            _put_back(slot.old, slot.target)
        else:
            _put_back(self.record.saved(step), slot.target)


@contextmanager
def exclusive(places: Iterable[Path]) -> Iterator[None]:
    """Keep DSH out of these session directories. Raises SessionInUse if it is in one already."""
    places = sorted(set(places))
    with hold_locks(place for place in places if not place.is_file()):
        if pids := openers_of([log for place in places for log in look_at(place).logs]):
            raise SessionInUse(
                tr("The session is in use: process {pid} has its log open. Close it, then retry.", pid=pids[0])
            )
        yield


def places_of(record: Record) -> set[Path]:
    paths = (path for step in record.steps for path in (step.path, step.to) if path and in_root(path))
    return {record.at(place_of(path)) for path in paths}


def recover(journal: Journal) -> Path | None:
    """Finish or take back a change that was killed. Gives the folder of its record if it stands."""
    if journal.is_settled:
        return None
    require_lock_to_reach(journal.root)
    with journal.locked():
        if journal.finished.exists():
            return Transaction.left_in(journal, journal.finished).file()
        if not (journal.unfinished / _INTENT).exists():
            return _file_version_1(journal)
        transaction = Transaction.left_in(journal, journal.unfinished)
        if not transaction.is_whole:
            with exclusive(places_of(transaction.record)):
                if transaction.roll_back():
                    return None
            transaction.keep_what_stands()
        transaction.commit()
        return transaction.file()


def _file_version_1(journal: Journal) -> Path | None:
    if record := journal.interrupted():
        folder = journal.folder_for(record)
        journal.file(record, folder)
        return folder
    durable.remove(journal.unfinished)
    return None


def _stamps(path: Path) -> _Stamps:
    """Size and time, which stay the same when a file or a session directory is renamed. A link may then dangle."""
    logs = look_at(path).logs
    return {
        "" if log == path else log.name: (stamp.size, stamp.modified_ns)
        for log, stamp in logs.items()
        if not log.is_symlink()
    }


def _stage(write: Write, staged: Path, present: Path | None) -> None:
    content, like = write.content, write.like or present
    access = like.stat() if like else None
    if isinstance(content, Path) and like is None:
        durable.copy(content, staged)
    elif isinstance(content, Path):
        durable.write_file(staged, durable.chunks_of(content), access)
        _copy_times(content, staged)
    else:
        durable.write_file(staged, [content] if isinstance(content, bytes) else content(), access)
    if write.mode is not None:
        staged.chmod(write.mode)
    if write.check:
        write.check(staged)


def _copy_times(source: Path, destination: Path) -> None:
    status = source.stat()
    os.utime(destination, ns=(status.st_atime_ns, status.st_mtime_ns))


def _keep(displaced: Path, saved: Path) -> None:
    """From another file system it is copied, and the one in the holder counts until the commit."""
    durable.remove(saved)
    durable.make_private_directory(saved.parent)
    try:
        durable.rename(displaced, saved)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        durable.copy(displaced, saved)
        durable.sync(saved.parent)


def _put_back(source: Path, place: Path) -> None:
    # DSH makes a directory with a lock in it when it is asked for a session that is not there.
    if place.is_dir() and {path.name for path in place.iterdir()} <= {LOCK_FILE}:
        durable.remove(place)
    if os.path.lexists(place):
        raise TriageError(
            tr("an interrupted change cannot be taken back while {path} is there. Move it away", path=place)
        )
    durable.rename(source, place)
