"""Adds the plugin to a DSH profile, and takes it out."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.plugin import PLUGIN_SCRIPT
from dsh_triage.plugin.package import has_made_patch, place_package, remove_package, write_if_changed
from dsh_triage.plugin.partial import partial_folder
from dsh_triage.schema.values import Object, as_object
from dsh_triage.store import patch_file

NAME = "dsh-triage"
"""Of the package, of its row and of its folder in a profile."""
GUARDS = ("off", "nudge", "ask")
_PATCH_FILE = "cordis.patch.yml"
_SHIPPED_PROFILES = ("web", "headless", "acp", "sdk", "sdk-minimal")
_REPLACED_PLUGINS = ("dsh-resume", "dsh-session-doctor", "loop-doctor")
_STATE_FILES = ("resume-state.json*", "resume-state.log", "triage/resume-attempts.json*")


@dataclass(frozen=True, slots=True)
class Installation:
    profile: str
    patch: Path
    changed: bool
    rivals: tuple[str, ...] = ()
    """Other plugins of the profile that do the same jobs under the same names."""
    is_bundle: bool = False
    """Whether `dsh plugin add` has put the package in this profile. Only `dsh plugin remove` takes that out."""


def overlay(*, auto_resume: bool = False, guard: str | None = None, as_json: bool = False) -> str:
    """A patch for `dsh --patch` that loads the plugin from this package."""
    entry = _insert(str(PLUGIN_SCRIPT), _chosen(auto_resume, guard))
    # PowerShell decodes what it redirects by the console's code page, which would garble a Chinese path.
    return json.dumps([entry]) + "\n" if as_json else patch_file.entry_text(entry, in_ascii=True)


def bundle_folder(home: str | Path) -> Path:
    """Makes or renews the copy that `dsh plugin add` links to."""
    folder = _bundle_in(Path(home)).absolute()
    place_package(folder)
    return folder


def install(
    home: str | Path, profile: str | None = None, *, auto_resume: bool | None = None, guard: str | None = None
) -> Installation:
    """A second run renews the package and the path to Python. It keeps the config, but for the options given."""
    home = Path(home)
    directory = _profile_directory(home, profile)
    patch, is_bundle, chosen = directory / _PATCH_FILE, _has_bundle(directory), _chosen(auto_resume, guard)
    before = _read(patch)
    with _naming(patch):
        # With a row of our own as well, the profile keeps that: it is the later of the two, and the one that DSH runs.
        has_own_row = not is_bundle or patch_file.has_row(before, NAME)
        after = _with_own_row(before, chosen) if has_own_row else _with_override(before, chosen)
    changes = [
        is_bundle and place_package(_bundle_in(home)),
        has_own_row and place_package(directory / NAME, made_patch=not patch.exists()),
        after != before and write_if_changed(patch, after.encode()),
        _remove_single_script(directory),
    ]
    packages = _read(directory / "package.json")
    rivals = tuple(name for name in _REPLACED_PLUGINS if name in packages or patch_file.mentions(before, name))
    return Installation(directory.name, patch, any(changes), rivals, is_bundle)


def uninstall(home: str | Path, profile: str | None = None) -> Installation:
    """With the last profile, the plugin's files in the home go too. Replies that no log has yet are kept."""
    home = Path(home)
    directory = _profile_directory(home, profile)
    patch = directory / _PATCH_FILE
    before = _read(patch)
    with _naming(patch):
        after = patch_file.without_row(before, NAME)
    if after != before:
        write_if_changed(patch, after.encode())
    if after.strip() == "[]" and has_made_patch(directory / NAME):
        patch.unlink()
    changes = [after != before, remove_package(directory / NAME), _remove_single_script(directory)]
    profiles = [path for path in home.glob("profiles/*") if path.is_dir()]
    if not any(map(_has_bundle, profiles)):
        changes.append(remove_package(_bundle_in(home)))
    if any(changes):
        if not any(map(_uses_state_files, profiles)):
            for path in [path for pattern in _STATE_FILES for path in home.glob(pattern)]:
                path.unlink()
        for folder in (partial_folder(home), home / "triage", directory, directory.parent):
            with suppress(OSError):
                folder.rmdir()
    return Installation(directory.name, patch, any(changes), is_bundle=_has_bundle(directory))


def _chosen(auto_resume: bool | None, guard: str | None) -> Object:
    if guard not in (None, *GUARDS):
        raise TriageError(f"the guard must be one of {', '.join(GUARDS)}, not {guard!r}")
    return {key: value for key, value in (("enabled", auto_resume), ("guard", guard)) if value is not None}


def _insert(script: str, chosen: Object) -> Object:
    config = {"python": sys.executable, "enabled": False, "restoreDelayMs": 2000, **chosen}
    return {"insert": [{"id": NAME, "name": script, "config": config}]}


def _with_own_row(text: str, chosen: Object) -> str:
    script = f"./{NAME}/{PLUGIN_SCRIPT.name}"
    if not patch_file.has_row(text, NAME):
        text = patch_file.with_entry(text, _insert(script, chosen))
    if not patch_file.has_row(text, NAME):
        raise TriageError("its layout is unusual")
    text = patch_file.with_name(text, NAME, script)
    return _with_config(text, {"python": sys.executable, **chosen})


def _with_override(text: str, chosen: Object) -> str:
    if chosen and not patch_file.has_config(text, NAME):
        return patch_file.with_entry(text, {"id": NAME, "config": chosen})
    return _with_config(text, chosen)


def _with_config(text: str, config: Object) -> str:
    for key, value in config.items():
        text = patch_file.with_config(text, NAME, key, value)
    return text


def _remove_single_script(directory: Path) -> bool:
    """Release 0.1.0 installed the plugin as this one file."""
    script = directory / PLUGIN_SCRIPT.name
    if exists := script.exists():
        script.unlink()
    return exists


def _bundle_in(home: Path) -> Path:
    return home / "triage" / "plugin"


def _has_bundle(directory: Path) -> bool:
    try:
        return NAME in as_object(as_object(json.loads((directory / "package.json").read_bytes())).get("dependencies"))
    except (FileNotFoundError, ValueError):
        return False


def _uses_state_files(directory: Path) -> bool:
    """dsh-resume keeps the same ones."""
    files = [path for name in (_PATCH_FILE, "package.json") if (path := directory / name).is_file()]
    is_ours = (directory / NAME).exists() or (directory / PLUGIN_SCRIPT.name).exists() or _has_bundle(directory)
    return is_ours or any(b"dsh-resume" in path.read_bytes() for path in files)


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


@contextmanager
def _naming(patch: Path) -> Iterator[None]:
    try:
        yield
    except TriageError as error:
        raise TriageError(f"{patch} was left alone: {error}") from None


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise TriageError(f"{path} was left alone: it is not UTF-8") from None
