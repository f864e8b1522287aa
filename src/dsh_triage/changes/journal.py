"""The shelves under `<home>/triage/` on which the record of every change is filed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from dsh_triage.changes.record import MANIFEST, PROJECT, ROOT, Record, read_manifest
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.store.home import Store
from dsh_triage.store.home_files import SETTINGS_FILES
from dsh_triage.store.paths import session_dir_name
from dsh_triage.system import durable

QUARANTINE = "quarantine"
_BACKUPS, _UNDONE = "backups", "undone"
SUPERSEDED = "superseded"
_KEPT_BY_PLUGIN = (("triage", "partial"), ("triage", "kept"))

GROUP: ContextVar[str | None] = ContextVar("group", default=None)
"""The name that the records now being made share."""


@contextmanager
def one_change(action: str | None) -> Iterator[str]:
    """The records made inside are undone together, by the name that this gives. It does nothing without an `action`.

    Each is still a transaction of its own, so one session that is in use stops no other, and memory stays bounded.
    """
    name = GROUP.get() or (action and f"{action}-{os.urandom(3).hex()}")
    token = GROUP.set(name)
    try:
        yield name or ""
    finally:
        GROUP.reset(token)


class Journal:
    """A change is made in `unfinished`, which becomes `finished` once there is no going back, and is then filed."""

    def __init__(self, store: Store, project: Path | None = None) -> None:
        self.project = project
        # As they were spelt, since DSH's lock on Windows is named after that.
        self.home = Path(os.path.abspath(store.home))
        self.root = Path(os.path.abspath(store.whole_root))
        self.directory = self.home / "triage"
        self.unfinished = self.directory / "unfinished"
        self.finished = self.directory / "finished"
        self.shelves = [self.directory / name for name in (_BACKUPS, QUARANTINE, _UNDONE)]
        self._counter = self.directory / "last-number"

    def relative(self, path: Path) -> str:
        """A path as it is recorded. Raises TriageError for one that is not ours to change."""
        spelt = Path(os.path.abspath(path))
        if (parts := _parts_under(self.root, spelt)) is not None:
            parts = (ROOT, *parts) if len(parts) > 1 else ()
        elif self.project and self._is_project_file(self.project, spelt):
            parts = (PROJECT, *spelt.relative_to(self.project).parts)
        elif parts := _parts_under(self.home, spelt):
            is_ours = parts[0] in SETTINGS_FILES if len(parts) == 1 else parts[0] not in (ROOT, self.directory.name)
            parts = parts if is_ours or (parts[:2] in _KEPT_BY_PLUGIN and parts[2:]) else ()
        if not parts:
            raise TriageError(
                tr(
                    "{path} is neither among the sessions in {sessions} nor in a folder of {home}",
                    path=path,
                    sessions=self.root,
                    home=self.home,
                )
            )
        return "/".join(parts)

    def _is_project_file(self, project: Path, path: Path) -> bool:
        """Of a home and a project, the one that lies inside the other has the file. No link may lead out."""
        home = self.home.resolve()
        if not path.is_relative_to(project) or (path.is_relative_to(home) and not project.is_relative_to(home)):
            return False
        if not path.resolve().is_relative_to(project):
            raise TriageError(tr("{path} now leads out of {folder}, so nothing was changed", path=path, folder=project))
        return True

    def records(self) -> list[Record]:
        """The changes to this root that still stand, oldest first. One that was interrupted comes last."""
        folders = sorted(self._folders(_BACKUPS, QUARANTINE), key=_number)
        records = [self.read(folder) for folder in folders if (folder / MANIFEST).exists()]
        if (interrupted := self.interrupted()) and not interrupted.undoes:
            records.append(interrupted)
        return [record for record in records if record.root == self.root]

    def filed(self) -> list[Path]:
        """The folder of every record, of any root and undone or not, oldest first."""
        return sorted(self._folders(_BACKUPS, QUARANTINE, _UNDONE), key=_number)

    def interrupted(self) -> Record | None:
        """The change that is being made, or that was when dsh-triage was killed."""
        for folder in (self.unfinished, self.finished):
            if (folder / MANIFEST).exists():
                record = self.read(folder)
                return record if any(map(record.stands, record.steps)) else None
        return None

    @property
    def is_settled(self) -> bool:
        return not (self.unfinished.exists() or self.finished.exists())

    def read(self, folder: Path, name: str = MANIFEST) -> Record:
        record = read_manifest(folder / name, self.home)
        return replace(record, root=self.root) if record.root.resolve() == self.root.resolve() else record

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other dsh-triage that is changing this home."""
        from filelock import FileLock

        if self.directory.resolve().is_relative_to(self.root.resolve()):
            raise TriageError(
                tr("backups would go to {folder}, among the sessions. Name another --home", folder=self.directory)
            )
        durable.make_private_directory(self.directory)
        with FileLock(self.directory / "lock", mode=0o600):
            durable.hand_to_owner(self.directory / "lock")
            yield

    def folder_for(self, record: Record) -> Path:
        """Where a new record is to be filed. The number is kept on file, so that the shelves need not be listed."""
        if record.undoes:
            return self.undone(Path(record.undoes)) / SUPERSEDED
        try:
            number = 1 + int(self._counter.read_bytes())
        except (FileNotFoundError, ValueError):
            number = 1 + max(map(_number, self.filed()), default=0)
        shelf = QUARANTINE if record.action == QUARANTINE else _BACKUPS
        return self.directory / shelf / _name(number, record)

    def rename(self, record: Record) -> None:
        """For a filed record whose first session is now another."""
        folder = record.folder.with_name(_name(_number(record.folder), record))
        if record.folder.parent in self.shelves and folder != record.folder:
            durable.rename(record.folder, folder)

    def file(self, record: Record, folder: Path) -> None:
        """Shelve a record. That of an undo goes inside the one that it has retired."""
        if not record.undoes:
            durable.write_file(self._counter, [b"%d\n" % _number(folder)])
        elif (self.directory / record.undoes).exists():
            self.retire(self.directory / record.undoes)
        durable.make_private_directory(folder.parent)
        if folder.exists():
            # An undo by a release that wrote version 1 got this far and no further.
            folder /= "last"
        durable.rename(record.folder, folder)

    def retire(self, folder: Path) -> Path:
        durable.make_private_directory(self.directory / _UNDONE)
        durable.rename(folder, self.undone(folder))
        return self.undone(folder)

    def undone(self, folder: Path) -> Path:
        return self.directory / _UNDONE / folder.name

    def _folders(self, *shelves: str) -> list[Path]:
        return [folder for shelf in shelves for folder in (self.directory / shelf).glob("[0-9]*-*")]


def _parts_under(top: Path, path: Path) -> tuple[str, ...] | None:
    """Either may be spelt through a link. The path's own last part is never followed."""
    if not path.is_relative_to(top):
        top, path = top.resolve(), path.parent.resolve() / path.name
    return path.parts[len(top.parts) :] if path.is_relative_to(top) else None


def _name(number: int, record: Record) -> str:
    return f"{number:06}-{session_dir_name(record.session)[:80].rstrip('.')}"


def _number(folder: Path) -> int:
    digits = folder.name.partition("-")[0]
    return int(digits) if digits.isdecimal() else 0
