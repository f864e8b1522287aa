"""What a change did, as its `manifest.json` keeps it."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Literal

from dsh_triage.changes.actions import look_at
from dsh_triage.changes.inventory import Listed
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.schema.values import Object, as_string, known
from dsh_triage.store.checkpoints import session_of_checkpoint
from dsh_triage.store.home_files import SETTINGS_FILES
from dsh_triage.store.paths import unescape
from dsh_triage.store.workspaces import registry_path
from dsh_triage.system import durable

MANIFEST = "manifest.json"
MANIFEST_VERSION = 3
ROOT = "sessions"
"""A recorded path is relative to the home, and this first part stands for the session root, wherever that lies."""
PROJECT = "project"
"""In a record that has a `project`, this first part stands for that folder."""
REGISTRY = registry_path(Path()).as_posix()
DONE_IN_PART = "interrupted, and done in part"
"""The note that marks such a record. Stored manifests hold these very words."""

_ACTION_WORDS = {
    "repair": tr("repair"),
    "move": tr("move"),
    "import": tr("import"),
    "quarantine": tr("quarantine"),
    "delete": tr("delete"),
    "fork": tr("fork"),
    "rewind": tr("rewind"),
    "setting": tr("change of a setting"),
    "fold": tr("saving of a partial reply"),
    "undo": tr("undo"),
}
_LISTS = ("sessions", "notes", "logs", "made", "namesakes")


@dataclass(frozen=True, slots=True)
class Step:
    """One rename. `before` and `after` are fingerprints, and `backup` is where in the record the original lies."""

    number: int
    kind: Literal["write", "move", "set-aside"]
    path: str
    to: str | None = None
    backup: str | None = None
    before: str | None = None
    after: str | None = None
    size: int | None = None
    """Of a file that is written. Version 2 lacks it."""
    old_mode: int | None = None
    """Only if the step changes the file's mode."""

    files: tuple[Listed, ...] | None = None
    """Of what is set aside, or of a directory that is written. Versions 1 and 2 lack it."""

    @property
    def session(self) -> str | None:
        """The id of the session whose directory, log or checkpoint this is."""
        return session_at(self.path)

    @property
    def is_checkpoint(self) -> bool:
        return session_of_checkpoint(self.path) is not None

    @property
    def changes_nothing(self) -> bool:
        """Such a write is there for its backup."""
        return self.before is not None and self.before == self.after and self.old_mode is None


@dataclass(frozen=True, slots=True)
class Record:
    """One change. docs/reference/stored-formats.md describes each field."""

    folder: Path
    home: Path
    root: Path
    action: str
    time: str
    steps: tuple[Step, ...]
    sessions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    logs: tuple[str, ...] = ()
    made: tuple[str, ...] = ()
    namesakes: tuple[str, ...] = ()
    mixed: bool = False
    undoes: str | None = None
    version: int = MANIFEST_VERSION
    group: str | None = None
    """Shared by the records of what the user agreed to at once."""
    project: Path | None = None
    """The real path of the session's folder, if files in it are changed."""

    @property
    def session(self) -> str:
        """The first session, or the file if the change is about none."""
        return self.sessions[0] if self.sessions else PurePosixPath(self.steps[0].path).name

    @property
    def action_words(self) -> str:
        """What users read for `action`, which is an id."""
        return _ACTION_WORDS.get(self.action, self.action)

    @property
    def session_ids(self) -> set[str]:
        """With the ids that its sessions have after it."""
        return {*self.sessions, *(unescape(step.to.split("/")[2]) for step in self.steps if step.to)}

    @property
    def written_registry(self) -> Path:
        """Undo needs it to tell what the change did from what DSH has done since."""
        return self.folder / "written-workspace.json"

    def at(self, path: str) -> Path:
        first, _, rest = path.partition("/")
        if self.project and first == PROJECT:
            return self.project / rest
        return self.root / path.removeprefix(f"{ROOT}/") if in_root(path) else self.home / path

    def saved(self, step: Step) -> Path:
        assert step.backup is not None
        return self.folder / step.backup

    def stands(self, step: Step) -> bool:
        """Version 1 filed a change of which only some steps were made, and left it to the store to show which."""
        if self.version > 1:
            return True
        if step.kind == "write":
            path = self.at(step.path)
            return durable.digest_of(path) != step.before and durable.digest_of(path, step.size) == step.after
        return os.path.lexists(self.at(step.to) if step.to else self.saved(step))


def in_root(path: str) -> bool:
    return path.startswith(f"{ROOT}/")


def session_at(path: str) -> str | None:
    return unescape(path.split("/")[2]) if in_root(path) else session_of_checkpoint(path)


def place_of(path: str) -> str:
    """The session directory that a path in the root lies in, or the path itself."""
    return "/".join(path.split("/")[:3]) if in_root(path) else path


def fingerprint(path: Path) -> str | None:
    """The SHA-256 of a file, or for a session directory that of its logs' names and digests."""
    if not path.is_dir():
        return durable.digest_of(path)
    return durable.digest(f"{log.name} {durable.digest_of(log)}\n".encode() for log in look_at(path).logs)


def write_manifest(record: Record, name: str = MANIFEST, **more: object) -> None:
    root = record.root
    # A relative root stays true of a home that is copied, or is reached from Windows and from WSL.
    with suppress(ValueError):
        root = Path(os.path.relpath(root, record.home))
    manifest = known(
        version=MANIFEST_VERSION,
        root=root.as_posix(),
        action=record.action,
        time=record.time,
        **{key: getattr(record, key) for key in _LISTS},
        mixed=record.mixed,
        undoes=record.undoes,
        group=record.group,
        project=record.project and str(record.project),
        steps=[known(**asdict(step)) for step in record.steps],
    )
    staged = record.folder / durable.STAGING_FILE
    durable.write_file(staged, [json.dumps(manifest | more, indent=2).encode(), b"\n"])
    durable.rename(staged, record.folder / name)


def read_manifest(path: Path, home: Path) -> Record:
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["version"]
        if version not in (1, 2, MANIFEST_VERSION):
            raise TriageError(
                tr("{path} has format version {version}; upgrade dsh-triage to use it", path=path, version=version)
            )
        manifest = _from_version_1(manifest) if version == 1 else manifest
        lists: Object = {key: tuple(map(str, manifest[key])) for key in _LISTS}
        record = Record(
            path.parent,
            home,
            Path(os.path.normpath(home / manifest["root"])),
            str(manifest["action"]),
            datetime.fromisoformat(manifest["time"]).isoformat(),
            tuple(map(_step, manifest["steps"])),
            **lists,
            mixed=bool(manifest["mixed"]),
            undoes=manifest.get("undoes"),
            version=version,
            group=as_string(manifest.get("group")) or None,
            project=Path(manifest["project"]) if "project" in manifest else None,
        )
        _check_paths(record)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise TriageError(
            tr(
                "{path} is damaged ({error}). Move its folder out of {folder}",
                path=path,
                error=error,
                folder=home / "triage",
            )
        ) from error
    return record


def _step(stored: Object) -> Step:
    step = Step(**stored)
    return step if step.files is None else replace(step, files=tuple(Listed(*each) for each in step.files))


def _from_version_1(manifest: Object) -> Object:
    """It was about one session, with paths relative to the root and backups under their own names."""
    steps = []
    for number, step in enumerate(manifest["steps"], 1):
        path, to = (step.get(key) and f"{ROOT}/{PureWindowsPath(step[key]).as_posix()}" for key in ("path", "to"))
        is_saved = step["kind"] == "set-aside" or step.get("before")
        backup = f"original/{PurePosixPath(path).name}" if is_saved else None
        steps.append({**step, "number": number, "path": path, "to": to, "backup": backup})
    logs = [f"{place_of(step['path'])}/{name}" for step in steps[:1] for name in manifest["generations"]]
    unknown = {"made": [], "namesakes": [], "mixed": False}
    return {**manifest, **unknown, "steps": steps, "sessions": [manifest["session"]], "logs": logs}


def _check_paths(record: Record) -> None:
    if not record.steps:
        raise ValueError(tr("it has no steps"))
    for step in record.steps:
        is_whole = {"write": step.backup or not step.before, "set-aside": step.backup, "move": in_root(step.to or "")}
        if type(step.number) is not int or not is_whole.get(step.kind):
            raise ValueError(tr("the step for {path} is incomplete", path=step.path))
        for path in filter(None, (step.path, step.to)):
            if path.count("/") < (2 if in_root(path) else 0 if path in SETTINGS_FILES else 1):
                raise ValueError(tr("{path} is in no folder", path=path))
    paths = [path for step in record.steps for path in (step.path, step.to, step.backup)]
    for path in filter(None, (*paths, *record.made, *record.namesakes, record.undoes)):
        if PureWindowsPath(path).anchor or ".." in PureWindowsPath(path).parts:
            raise ValueError(tr("{path} leads out of the home", path=path))
