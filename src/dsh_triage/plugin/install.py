"""Adds the plugin to a DSH profile, and takes it out."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.plugin import PLUGIN_SCRIPT
from dsh_triage.plugin.package import has_made_patch, place_package, remove_package, write_if_changed
from dsh_triage.schema.values import Object, as_object
from dsh_triage.store import patch_file
from dsh_triage.store.home_files import PATCH_FILE
from dsh_triage.store.kept import partial_folder
from dsh_triage.store.layers import SHIPPED_PROFILES, Profile, ProfileRow, profiles_of

NAME = "dsh-triage"
"""Of the package, of its row and of its folder in a profile."""
GUARDS = ("off", "nudge", "ask")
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
    auto_resume: bool = False
    guard: str = "off"
    switched_off_in: Path | None = None
    """The patch file that disables the plugin, if one does."""
    was_last: bool = False
    """Whether no profile has the plugin any more."""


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
    patch, is_bundle, chosen = directory / PATCH_FILE, _has_bundle(directory), _chosen(auto_resume, guard)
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
    row = Profile(home, directory.name).row(NAME) or ProfileRow(NAME, ())
    switch = row.source_of("disabled") if row.disabled else None
    options = row.config.get("enabled") is True, str(row.config.get("guard") or "off")
    off_in = switch.layer.path if switch else None
    return Installation(directory.name, patch, any(changes), rivals, is_bundle, *options, off_in)


def uninstall(home: str | Path, profile: str | None = None) -> Installation:
    """With the last profile, the plugin's files in the home go too. Partial replies are left to the caller."""
    home = Path(home)
    having = [each.name for each in profiles_of(home) if _has_plugin(each.folder)]
    directory = _profile_directory(home, profile or next(iter(having), None))
    patch = directory / PATCH_FILE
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
    was_last = not any(map(_has_plugin, profiles))
    return Installation(directory.name, patch, any(changes), is_bundle=_has_bundle(directory), was_last=was_last)


def _chosen(auto_resume: bool | None, guard: str | None) -> Object:
    if guard not in (None, *GUARDS):
        raise TriageError(
            tr("the guard must be one of {choices}, not {given!r}", choices=", ".join(GUARDS), given=guard)
        )
    return {key: value for key, value in (("enabled", auto_resume), ("guard", guard)) if value is not None}


def _insert(script: str, chosen: Object) -> Object:
    config = {"python": sys.executable, "enabled": False, "restoreDelayMs": 2000, **chosen}
    return {"insert": [{"id": NAME, "name": script, "config": config}]}


def _with_own_row(text: str, chosen: Object) -> str:
    script = f"./{NAME}/{PLUGIN_SCRIPT.name}"
    if not patch_file.has_row(text, NAME):
        text = patch_file.with_entry(text, _insert(script, chosen))
    if not patch_file.has_row(text, NAME):
        raise TriageError(tr("its layout is unusual"))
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


def _has_plugin(directory: Path) -> bool:
    return (directory / NAME).exists() or (directory / PLUGIN_SCRIPT.name).exists() or _has_bundle(directory)


def _uses_state_files(directory: Path) -> bool:
    """dsh-resume keeps the same ones."""
    files = [path for name in (PATCH_FILE, "package.json") if (path := directory / name).is_file()]
    return _has_plugin(directory) or any(b"dsh-resume" in path.read_bytes() for path in files)


def _profile_directory(home: Path, profile: str | None) -> Path:
    """With no name: the home's only profile, else the one with a window that was started last, else `web`."""
    existing = profiles_of(home)
    likeliest = existing[0]
    name = profile or (likeliest.name if len(existing) == 1 or likeliest.has_window else "web")
    known = sorted({*SHIPPED_PROFILES, *(each.name for each in existing)})
    if name not in known:
        raise TriageError(
            tr("{home} has no profile {name}. Choose from: {choices}", home=home, name=name, choices=", ".join(known))
        )
    return home / "profiles" / name


@contextmanager
def _naming(patch: Path) -> Iterator[None]:
    try:
        yield
    except TriageError as error:
        raise TriageError(tr("{path} was left alone: {reason}", path=patch, reason=error)) from None


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise TriageError(tr("{path} was left alone: it is not UTF-8", path=path)) from None
