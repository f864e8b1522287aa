"""Adds the plugin to a DSH profile, and takes it out."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.plugin import PLUGIN_SCRIPT, patch_file

ROW_ID = "dsh-triage"
_PATCH_FILE = "cordis.patch.yml"
_DEFAULT_PYTHON = "const DEFAULT_PYTHON = "
_SHIPPED_PROFILES = ("web", "headless", "acp", "sdk", "sdk-minimal")
_REPLACED_PLUGINS = ("dsh-resume", "dsh-session-doctor", "loop-doctor")


@dataclass(frozen=True, slots=True)
class Installation:
    profile: str
    patch: Path
    changed: bool
    rivals: tuple[str, ...] = ()
    """Other plugins of the profile that do the same jobs under the same names."""


def overlay(*, auto_resume: bool = False, as_json: bool = False) -> str:
    """A patch for `dsh --patch` that loads the plugin from this package."""
    row = _row(str(PLUGIN_SCRIPT), auto_resume)
    return json.dumps([{"insert": [row]}]) + "\n" if as_json else patch_file.entry_text(row)


def install(home: Path, profile: str | None = None, *, auto_resume: bool | None = None) -> Installation:
    """A second run updates the script and the path to Python. It keeps the config, but for `auto_resume` if given."""
    directory = _profile_directory(home, profile)
    patch = directory / _PATCH_FILE
    before = _read(patch)
    # A copy, so that DSH still starts after this package has moved or gone.
    row = _row(f"./{PLUGIN_SCRIPT.name}", bool(auto_resume))
    try:
        if patch_file.has_row(before, ROW_ID):
            after = patch_file.with_value(before, ROW_ID, ("name",), row["name"])
            after = patch_file.with_value(after, ROW_ID, ("config", "python"), sys.executable)
            if auto_resume is not None:
                after = patch_file.with_value(after, ROW_ID, ("config", "enabled"), auto_resume)
        else:
            after = patch_file.with_row(before, row)
        if not patch_file.has_row(after, ROW_ID):
            raise TriageError("its layout is unusual")
    except TriageError as error:
        raise TriageError(f"{patch} was left alone: {error}") from None
    directory.mkdir(parents=True, exist_ok=True)
    # A later patch entry for the row replaces its whole config, `python` included.
    script = _read(PLUGIN_SCRIPT).replace(f"{_DEFAULT_PYTHON}undefined", _DEFAULT_PYTHON + json.dumps(sys.executable))
    packages = _read(directory / "package.json")
    changes = [_write(directory / PLUGIN_SCRIPT.name, script), _write(patch, after)]
    rivals = tuple(name for name in _REPLACED_PLUGINS if name in packages or patch_file.mentions(before, name))
    return Installation(directory.name, patch, any(changes), rivals)


def uninstall(home: Path, profile: str | None = None) -> Installation:
    directory = _profile_directory(home, profile)
    patch = directory / _PATCH_FILE
    try:
        after = patch_file.without_row(_read(patch), ROW_ID)
    except TriageError as error:
        raise TriageError(f"{patch} was left alone: {error}") from None
    changed = _write(patch, after)
    (directory / PLUGIN_SCRIPT.name).unlink(missing_ok=True)
    return Installation(directory.name, patch, changed)


def _row(script: str, auto_resume: bool) -> patch_file.Row:
    config = {"python": sys.executable, "enabled": auto_resume, "restoreDelayMs": 2000}
    return {"id": ROW_ID, "name": script, "config": config}


def _profile_directory(home: Path, profile: str | None) -> Path:
    """With no name: the home's only profile, else `web`."""
    existing = sorted(patch.parent.name for patch in (home / "profiles").glob(f"*/{_PATCH_FILE}"))
    name = profile or (existing[0] if len(existing) == 1 else "web")
    known = sorted(
        {*existing, *_SHIPPED_PROFILES, *(file.parent.name for file in home.glob("profiles/*/package.json"))}
    )
    if name not in known:
        raise TriageError(f"{home} has no profile {name}. Choose from: {', '.join(known)}")
    return home / "profiles" / name


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise TriageError(f"{path} was left alone: it is not UTF-8") from None


def _write(path: Path, text: str) -> bool:
    """In one step, since a running DSH reloads the file. Says whether it changed."""
    if _read(path) == text:
        return False
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(text.encode())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return True
