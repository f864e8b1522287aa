"""A home's small files as they are, or as they will be once some edits are made. Nothing here writes."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_triage.language import tr
from dsh_triage.system.places import dsh_home

SHIPPED_PACKAGES = ("@deepseek-ai/", "cordis:")
PATCH_FILE = "cordis.patch.yml"
MANIFEST_FILE = "package.json"
CREDENTIALS_FILE = ".credentials.yaml"
CREDENTIALS_LOCK = f"{CREDENTIALS_FILE}.lock"
ENV_FILE = ".env"
SETTINGS_FILE = "settings.yaml"
"""Of releases before 0.2, which takes it into the profile at its first start."""
SETTINGS_FILES = (PATCH_FILE, CREDENTIALS_FILE, CREDENTIALS_LOCK, ENV_FILE, SETTINGS_FILE)
"""Those that lie in the home itself."""


@dataclass(frozen=True, slots=True)
class FileEdit:
    """None stands for no file. The file keeps its mode, unless `mode` is given."""

    path: Path
    before: bytes | None = field(repr=False)
    after: bytes | None = field(repr=False)
    mode: int | None = None


def is_set_up(home: Path) -> bool:
    """Whether DSH has been started on this folder, or was meant to be. It need have no sessions."""
    marks = (home.glob(f"profiles/*/{name}") for name in (MANIFEST_FILE, PATCH_FILE))
    names: tuple[str, ...] = (PATCH_FILE, CREDENTIALS_FILE, CREDENTIALS_LOCK, "storages/workspace.json")
    names += (ENV_FILE,) if home == dsh_home() or home.name == ".dsh" else ()  # Any project may have one too.
    return any(map(any, marks)) or any(os.path.lexists(home / name) for name in names)


class HomeFiles:
    def __init__(self, home: Path, edits: Iterable[FileEdit] = ()) -> None:
        """Several edits of one file, each built on the last, become one."""
        self.home = home
        self.edits: dict[Path, FileEdit] = {}
        for edit in edits:
            first = self.edits.get(edit.path, edit)
            self.edits[edit.path] = replace(edit, before=first.before, mode=edit.mode or first.mode)

    def after(self, *edits: FileEdit) -> "HomeFiles":
        return HomeFiles(self.home, [*self.edits.values(), *edits])

    def read(self, path: Path) -> bytes | None:
        """Raises OSError for what is there but cannot be read."""
        if path in self.edits:
            return self.edits[path].after
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                raise OSError(0, tr("not a regular file"), str(path))
            return path.read_bytes()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def mode(self, path: Path) -> int:
        return (path in self.edits and self.edits[path].mode) or stat.S_IMODE(path.stat().st_mode)
