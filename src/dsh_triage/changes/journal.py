"""The record, under `<home>/triage/`, of every change made to a store, with what is needed to take it back.

A change is prepared in `unfinished/`, whose manifest is written before the store is touched. Whether a step was
carried out is read from the store itself, so a record is right wherever the program was killed.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from dsh_triage.errors import TriageError
from dsh_triage.store.home import Store
from dsh_triage.system import durable

MANIFEST_VERSION = 1
MANIFEST = "manifest.json"
QUARANTINE = "quarantine"
_BACKUPS, _UNDONE, _UNFINISHED = "backups", "undone", "unfinished"


@dataclass(frozen=True, slots=True)
class Step:
    """One atomic change. Paths are relative to the root; `before` and `after` are SHA-256 digests."""

    kind: Literal["write", "move", "set-aside"]
    path: str
    to: str | None = None
    before: str | None = None
    after: str | None = None
    size: int | None = None


@dataclass(frozen=True, slots=True)
class Record:
    """One repair, quarantine or other change to one session. `generations` are the logs that it left there."""

    folder: Path
    root: Path
    action: str
    session: str
    time: str
    steps: tuple[Step, ...]
    generations: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def saved(self, step: Step) -> Path:
        """Where the original of a written or set-aside path is kept."""
        return self.folder / "original" / Path(step.path).name

    def took_effect(self, step: Step) -> bool:
        path = self.root / step.path
        if step.kind == "write":
            return durable.digest_of(path) != step.before and durable.digest_of(path, step.size) == step.after
        return os.path.lexists(self.root / step.to if step.to else self.saved(step))


class Journal:
    def __init__(self, store: Store) -> None:
        self.home = store.home.resolve()
        self.root = store.whole_root.resolve()
        self.directory = self.home / "triage"
        self.unfinished = self.directory / _UNFINISHED

    def records(self) -> list[Record]:
        """The changes to this root that still stand, oldest first."""
        folders = sorted(self._folders(_BACKUPS, QUARANTINE), key=_number)
        records = [self._read(folder) for folder in folders if (folder / MANIFEST).exists()]
        if (interrupted := self._interrupted()) and any(map(interrupted.took_effect, interrupted.steps)):
            records.append(interrupted)
        return [record for record in records if record.root == self.root]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait for any other dsh-triage that is changing this home, and tidy up after one that was killed."""
        if sys.platform == "win32":
            raise TriageError("a store cannot be locked on Windows. Work on a copy under Linux, WSL or macOS")
        import fcntl

        if self.directory.resolve().is_relative_to(self.root):
            raise TriageError(f"backups would go to {self.directory}, inside the session root. Name another --home")
        durable.make_private_directory(self.directory)
        with open(os.open(self.directory / "lock", os.O_RDONLY | os.O_CREAT, 0o600)) as lock:
            durable.hand_to_owner(self.directory / "lock")
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.settle()
            yield

    def begin(self, record: Record) -> None:
        """Save the logs that are about to be overwritten, then the manifest."""
        durable.make_private_directory(record.folder / "original")
        for step in record.steps:
            if step.before is not None:
                path, saved = record.root / step.path, record.saved(step)
                durable.write_file(saved, durable.chunks_of(path))
                if durable.digest_of(saved) != step.before:
                    raise TriageError(f"{path} changed while it was being saved; nothing was changed")
                os.utime(saved, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))
        durable.sync(record.folder / "original")
        # A relative root keeps the record true of a home that is moved or copied.
        root = record.root.relative_to(self.home) if record.root.is_relative_to(self.home) else record.root
        manifest = {"version": MANIFEST_VERSION, **asdict(record), "root": str(root)}
        del manifest["folder"]
        durable.write_file(record.folder / durable.STAGING_FILE, [json.dumps(manifest, indent=2).encode(), b"\n"])
        durable.rename(record.folder / durable.STAGING_FILE, record.folder / MANIFEST)

    def settle(self) -> Path | None:
        """File the unfinished record if any of it took effect, and give its folder; else discard it."""
        record = self._interrupted()
        if record is not None:
            for step in record.steps:
                if step.kind == "write":
                    durable.remove((record.root / step.path).with_name(durable.STAGING_FILE))
            if any(map(record.took_effect, record.steps)):
                number = 1 + max(map(_number, self._folders(_BACKUPS, QUARANTINE, _UNDONE)), default=0)
                label = Path(record.steps[0].path).parts[1][:80]
                shelf = QUARANTINE if record.action == QUARANTINE else _BACKUPS
                folder = self.directory / shelf / f"{number:06}-{label}"
                durable.move(record.folder, folder)
                return folder
        durable.remove(self.unfinished)
        return None

    def refiled(self, record: Record) -> Record:
        """The record where it lies now that the journal is settled."""
        if record.folder == self.unfinished:
            filed = (each for each in reversed(self.records()) if replace(each, folder=record.folder) == record)
            record = next(filed, record)
        if not (record.folder / MANIFEST).exists():
            raise TriageError(f"the {record.action} of {record.session} has been undone already")
        return record

    def retire(self, record: Record) -> Path:
        folder = self.directory / _UNDONE / record.folder.name
        durable.move(record.folder, folder)
        return folder

    def _folders(self, *shelves: str) -> list[Path]:
        return [folder for shelf in shelves for folder in (self.directory / shelf).glob("[0-9]*-*")]

    def _interrupted(self) -> Record | None:
        return self._read(self.unfinished) if (self.unfinished / MANIFEST).exists() else None

    def _read(self, folder: Path) -> Record:
        path = folder / MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["version"] != MANIFEST_VERSION:
                raise TriageError(f"{path} has format version {manifest['version']}; upgrade dsh-triage to use it")
            steps = tuple(Step(**step) for step in manifest["steps"])
            places = [Path(place) for step in steps for place in (step.path, step.to) if place is not None]
            if not steps or any(place.is_absolute() or ".." in place.parts or len(place.parts) < 2 for place in places):
                raise ValueError("it names no path inside a bucket of the root")
            action, session, time = (str(manifest[key]) for key in ("action", "session", "time"))
            generations, notes = (tuple(map(str, manifest[key])) for key in ("generations", "notes"))
            return Record(folder, self.home / manifest["root"], action, session, time, steps, generations, notes)
        except (ValueError, KeyError, TypeError) as error:
            raise TriageError(f"{path} is damaged ({error}). Move its folder out of {self.directory}") from error


def _number(folder: Path) -> int:
    digits = folder.name.partition("-")[0]
    return int(digits) if digits.isdecimal() else 0
