"""The home of a rehearsal: one profile with its plugins, dummy keys, no schedules, and no way back to the real one."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dsh_triage.api_keys import mask_keys
from dsh_triage.schema.values import Object, as_string
from dsh_triage.setup.credentials import of_lock
from dsh_triage.setup.env_file import assignments_in, is_for_the_launcher
from dsh_triage.setup.secrets import dummy, dummy_credentials, dummy_settings
from dsh_triage.store import home_files as names
from dsh_triage.store.home_files import SHIPPED_PACKAGES
from dsh_triage.store.layers import Profile
from dsh_triage.store.yaml_text import compose, decoded, dumped, encoded, value_of
from dsh_triage.system.durable import remove, write_file

MOST_OTHER_BYTES = 100 * 2**20
"""Of any one folder in the home that is not the profile's. It holds a plugin's data, or something that is not DSH's."""
_NOT_COPIED = re.compile(
    r"sessions|logs|cache|attachments|triage|profiles|storages|(?:\.env|\.credentials|settings\.yaml).*|\.git"
)
_OWN_STORAGES = re.compile(r"(?:workspace|schedule|session_projcache).*")
_KEEPS_DATA = re.compile(r"persistence|storage|credentials|attachment|sqlite|spill")
_PLACE_KEYS = ("root", "path", "dshHome")
_LISTENING: dict[str, Object] = {"webserver": {"host": "127.0.0.1", "port": 0}, "web-runtime": {"openBrowser": False}}


class HomeCopy:
    """`left_out` are the folders that were too large. DSH lets only the desktop app start `desktop`, hence `name`."""

    def __init__(self, profile: Profile, folder: Path) -> None:
        self._home, self.folder = Path(os.path.realpath(profile.files.home)), folder
        self._spellings = {str(self._home), os.path.abspath(profile.files.home)}
        self.name = "rehearsed-desktop" if profile.name == "desktop" else profile.name
        self._profile = profile.name
        self.left_out: list[Path] = []
        self._copied = [self._home / "profiles" / profile.name, self._home / "profiles/node_modules"]
        for place in [*self._home.glob("*"), self._home / "triage/plugin"]:
            if not _NOT_COPIED.fullmatch(place.name) and place.name not in names.SETTINGS_FILES:
                (self._copied if _size(place) <= MOST_OTHER_BYTES else self.left_out).append(place)
        self._copied += [each for each in self._home.glob("storages/*") if not _OWN_STORAGES.fullmatch(each.name)]
        for place in list(filter(os.path.exists, self._copied)):
            self._copy(place, self._place_of(place))

    def _place_of(self, real: Path) -> Path:
        parts = real.relative_to(self._home).parts
        return self.folder.joinpath(
            *(("profiles", self.name, *parts[2:]) if parts[:2] == ("profiles", self._profile) else parts)
        )

    def _copy(self, source: Path, target: Path) -> None:
        """What cannot be read is left out, and DSH says so if it needs that."""
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_file():
                shutil.copy(source, target)
            elif source.is_dir():
                target.mkdir(exist_ok=True)
                for child in source.iterdir():
                    real = Path(os.path.realpath(child))
                    if child.is_dir() and real != Path(os.path.realpath(source), child.name):
                        self._link(target / child.name, real)
                    else:
                        self._copy(child, target / child.name)

    def _link(self, link: Path, real: Path) -> None:
        """A package that is linked from outside the home is run where it lies. Any other link out of it is dropped."""
        is_package = (real / names.MANIFEST_FILE).exists() and not self._home.is_relative_to(real)
        if is_package and real.is_relative_to(self._home) and not any(map(real.is_relative_to, self._copied)):
            # It lies in another profile, or in a folder that was left out. What it imports may lie beside it.
            above = (each for each in reversed(real.parents) if each.is_relative_to(self._home))
            whole = next((each for each in above if each.name == "node_modules"), real)
            self._copied.append(whole)
            self._copy(whole, self._place_of(whole))
        if any(map(real.is_relative_to, self._copied)):
            real = self._place_of(real)
            real.mkdir(parents=True, exist_ok=True)
        elif not is_package:
            return
        if sys.platform == "win32":
            import _winapi

            _winapi.CreateJunction(str(real), str(link))  # A symbolic link would need a privilege.
        else:
            link.symlink_to(real)

    def reset(self, profile: Profile, sessions: Path) -> None:
        """Take back what the last start did, and put in the files that the profile has now."""
        for place in (self.folder / "sessions", *self.folder.glob("storages/*")):
            if place.name == "sessions" or _OWN_STORAGES.fullmatch(place.name):
                remove(place)
        shutil.copytree(sessions, self.folder / "sessions")
        files = profile.files
        own = (*(files.home / name for name in names.SETTINGS_FILES), profile.manifest_path, profile.own_patches[0])
        for path in own:
            target, stored = self._place_of(self._home / path.relative_to(files.home)), files.read(path)
            remove(target)
            # A DSH that runs on the real home may hold the lock just now, and would never give back the copy's.
            if stored is not None and (path.name != names.CREDENTIALS_LOCK or of_lock(files)):
                target.parent.mkdir(parents=True, exist_ok=True)
                write_file(target, [encoded(self._harmless(path.name, decoded(stored)))])
                target.chmod(files.mode(path) if os.path.exists(path) else 0o600)

    def _harmless(self, name: str, text: str) -> str:
        if name == names.CREDENTIALS_FILE:
            return dummy_credentials(text)
        if name == names.ENV_FILE:
            return "".join(f"{found['name']}={self._value(found['value'])}\n" for found in assignments_in(text))
        if name == names.MANIFEST_FILE:
            return text
        for spelt in self._spellings:
            posix = Path(spelt).as_posix()
            in_quotes = (json.dumps(spelt, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False))
            forms = "|".join(map(re.escape, (spelt, posix, quote(posix, safe="/:"), *in_quotes)))
            text = re.sub(rf"(?i)(?:{forms})(?![\w.-])", lambda _: self.folder.as_posix(), text)
        return mask_keys(dummy_settings(text))

    def _value(self, value: str) -> str:
        is_path = re.match(r"""["'`]?(?:[~/\\]|[A-Za-z]:[/\\])""", value)
        return (self.folder / "elsewhere").as_posix() if is_path else dummy(value)

    def environment(self, profile: Profile) -> dict[str, str]:
        """A dummy for each key of a route, and for each of our own variables that a patch reads."""
        keys = [as_string(route.get("apiKeyEnv")) for route in profile.routes.values()]
        texts = {entry.layer.text for entry in profile.entries}
        read = {name for text in texts for name in re.findall(r"""process\.env\W{1,2}(\w+)""", text)}
        values = {
            **dict.fromkeys(keys, "not-a-key"),
            **{name: self._value(os.environ[name]) for name in read & {*os.environ}},
        }
        return {
            name: value
            for name, value in values.items()
            if re.fullmatch(r"\w+", name) and not is_for_the_launcher(name)
        }

    def overlay(self, profile: Profile) -> str:
        """Keeps DSH's own rows to the copy and to a free port, where the user has pointed them elsewhere."""
        return dumped(list(self._overrides(profile)))

    def _overrides(self, profile: Profile) -> Iterator[Object]:
        for row in profile.rows.values():
            wanted: dict[str, Any] = dict(_LISTENING.get(row.id, {}))
            if _KEEPS_DATA.search(row.name or row.id) and (not row.name or row.name.startswith(SHIPPED_PACKAGES)):
                place = "sessions" if "persistence" in (row.name or row.id) else f"storages/workspace-{dummy(row.id)}"
                wanted = {key: str(self.folder / place) for key in _PLACE_KEYS} | {"compression": "zstd"}
                wanted["dshHome"] = str(self.folder)
            if changed := {key: value for key, value in wanted.items() if key in row.config}:
                config = value_of(compose(self._harmless(names.PATCH_FILE, dumped(row.config))))
                yield {"id": row.id, "config": config | changed}


def _size(place: Path) -> int:
    """It stops counting above the limit."""
    size = 0
    files = (Path(folder, name) for folder, _, found in os.walk(place) for name in found)
    for file in files if place.is_dir() else [place]:
        with suppress(OSError):
            size += max(file.stat().st_size, 4096)
        if size > MOST_OTHER_BYTES:
            break
    return size
