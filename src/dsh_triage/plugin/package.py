"""Copies of the JavaScript package. DSH loads a copy, so it still starts after dsh-triage has moved or gone."""

import json
import os
import shutil
import sys
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.plugin import PLUGIN_SCRIPT
from dsh_triage.plugin.words import locale_files
from dsh_triage.system import durable

_RECORD = "installed.json"
_RECORD_VERSION = 1
_SUFFIXES = (".mjs", ".js", ".json", ".css", ".svg", ".yml")


def place_package(folder: Path, *, made_patch: bool = False) -> bool:
    """Make or renew a copy that runs this Python. Says whether anything changed."""
    if any(folder.glob("[!.]*")) and not (folder / _RECORD).exists():
        raise TriageError(
            tr("{folder} is in the way: dsh-triage did not make it. Move it, and try again", folder=folder)
        )
    source = PLUGIN_SCRIPT.parent
    record = {"version": _RECORD_VERSION, "python": sys.executable, "madePatch": made_patch or has_made_patch(folder)}
    # The record comes first, so that a copy which was cut short is known for ours.
    files = {Path(_RECORD): json.dumps(record).encode()}
    files |= {path.relative_to(source): path.read_bytes() for path in source.rglob("*") if path.suffix in _SUFFIXES}
    files |= {Path(name): content for name, content in locale_files().items()}
    stale = [path for path in folder.rglob("*") if path.is_file() and path.relative_to(folder) not in files]
    for path in stale:
        path.unlink()
    written = [name for name, content in files.items() if write_if_changed(folder / name, content)]
    return bool(stale or written)


def remove_package(folder: Path) -> bool:
    """Only a folder that `place_package` made."""
    if is_ours := (folder / _RECORD).exists():
        shutil.rmtree(folder)
    return is_ours


def has_made_patch(folder: Path) -> bool:
    """Whether the profile had no patch file before this copy was installed."""
    try:
        return json.loads((folder / _RECORD).read_bytes())["madePatch"] is True
    except (OSError, ValueError, LookupError, TypeError):
        return False


def write_if_changed(path: Path, content: bytes) -> bool:
    """In one step, since a running DSH reloads what changes."""
    if path.exists() and path.read_bytes() == content:
        return False
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(content)
        durable.rename(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    return True
