"""Which agent presets and models a home has, as far as its files prove. In doubt, it has them."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from dsh_triage.errors import TriageError
from dsh_triage.schema.values import Object, as_list, as_object, as_string
from dsh_triage.store.home_files import PATCH_FILE, SETTINGS_FILE, SHIPPED_PACKAGES, HomeFiles

DEFAULT_PRESET = "standard"
_SHIPPED_PRESETS = frozenset({DEFAULT_PRESET, "ptc", "minimal", "cordis"})
_SHIPPED_PROVIDERS = frozenset({"deepseek-official", "deepseek-account"})
_SHIPPED_MODEL = {"provider": "deepseek-official", "model": "deepseek-flash"}
_CHOOSING_ROWS = ("agent-default-model", "agent-preset")
"""Shipped rows whose config names a model or a preset without bringing it."""
_SOURCE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".json", ".yml", ".yaml")
_COMPUTED = re.compile(rb"\b(?:providers|models|config|insert|id): *!!js")
_MOST_SOURCE_BYTES = 32 * 2**20


class Configuration:
    """The home's patch and those of all its profiles, since a log does not say which profile ran it."""

    def __init__(self, home: Path | HomeFiles) -> None:
        self._files = home if isinstance(home, HomeFiles) else HomeFiles(home)
        self._home = self._files.home
        self._in_doubt = False
        self._mentioned: dict[str, bool] = {}

    def lacks_preset(self, name: str) -> bool:
        if name in _SHIPPED_PRESETS or any(_config(row).get("id") == name for row, _ in self._rows):
            return False
        return not self._a_plugin_may_bring(name)

    def lacks_provider(self, name: str) -> bool:
        return name not in _SHIPPED_PROVIDERS and name not in self._models and not self._a_plugin_may_bring(name)

    def lacks_model(self, provider: str, model: str) -> bool:
        """A provider that lists no models has those of a catalogue inside DSH."""
        if provider in _SHIPPED_PROVIDERS:
            return False
        listed = self._models.get(provider)
        return listed is not None and None not in listed and model not in listed and not self._a_plugin_may_bring(model)

    def model_instead_of(self, provider: str) -> Object:
        """The home's default, unless that would send the conversation to another provider without need."""
        default = _SHIPPED_MODEL
        for row, _ in self._rows:
            chosen = {key: as_string(_config(row).get(key)) for key in _SHIPPED_MODEL}
            is_default = row.get("id") == "agent-default-model" and all(chosen.values())
            if is_default and not self.lacks_provider(chosen["provider"]) and not self.lacks_model(**chosen):
                default = chosen
        own = next(filter(None, self._models.get(provider, ())), None)
        return {"provider": provider, "model": own} if own and default["provider"] != provider else dict(default)

    @property
    def packs_logs(self) -> bool | None:
        """The setting `compression`, if the home has it."""
        storage = self._storage
        return {"zstd": True, "none": False}.get(as_string(storage[-1].get("compression"))) if storage else None

    @property
    def _storage(self) -> list[Object]:
        return [_config(row) for row, _ in self._rows if row.get("id") == "session-persistence-jsonl"]

    @cached_property
    def _models(self) -> dict[str, list[str | None]]:
        models: dict[str, list[str | None]] = {}
        for row, _ in self._rows:
            for name, provider in as_object(_config(row).get("providers")).items():
                listed = [
                    as_string(as_object(each).get("id")) or None for each in as_list(as_object(provider).get("models"))
                ]
                models.setdefault(name, []).extend(listed or [None])
        return models

    @cached_property
    def _rows(self) -> list[tuple[Object, Path]]:
        """Each plugin row that is not switched off, with the folder of its patch."""
        rows = []
        for patch in [*sorted(self._home.glob(f"profiles/*/{PATCH_FILE}")), self._home / PATCH_FILE]:
            rows += [(row, patch.parent) for row in _rows_in(self._parsed(patch))]
        # DSH takes this older file into the profile at its next start.
        sections = as_object(self._parsed(self._home / SETTINGS_FILE))
        return rows + [({"id": name, "config": config}, self._home) for name, config in sections.items()]

    def _parsed(self, path: Path) -> Any:
        try:
            if (stored := self._files.read(path)) is None:
                return None
            from dsh_triage.store.yaml_text import compose, decoded, value_of  # slow to import

            self._in_doubt |= _COMPUTED.search(stored) is not None
            return json.loads(stored) if path.suffix == ".json" else value_of(compose(decoded(stored)))
        except (OSError, ValueError, RecursionError, TriageError):
            self._in_doubt = True
            return None

    def _a_plugin_may_bring(self, name: str) -> bool:
        """A plugin can register anything, but hardly without the name in its config or its source."""
        if name not in self._mentioned:
            word = re.compile(rb"(?:[\"'`]|: +)%b(?![\w-])" % re.escape(name.encode(errors="replace")))
            self._mentioned[name] = any(map(word.search, self._plugin_texts))
        return self._mentioned[name] or self._in_doubt

    @cached_property
    def _plugin_texts(self) -> list[bytes]:
        places = []
        for row, folder in self._rows:
            package = as_string(row.get("name"))
            if package and not package.startswith(SHIPPED_PACKAGES):
                places.append(self._place_of(package, folder))
        for manifest in self._home.glob("profiles/*/package.json"):
            profile = as_object(as_object(as_object(self._parsed(manifest)).get("dsh")).get("profile"))
            bundles = map(as_string, as_list(profile.get("bundles")))
            places += [
                manifest.parent / "node_modules" / name for name in bundles if not name.startswith(SHIPPED_PACKAGES)
            ]
        configs = (_config(row) for row, _ in self._rows if not as_string(row.get("id")).startswith(_CHOOSING_ROWS))
        texts = [f'"{word}"'.encode(errors="replace") for config in configs for word in _words(config) if places]
        size = 0
        try:
            for file in (file for place in places for file in sources_in(place)):
                size += file.stat().st_size
                if size > _MOST_SOURCE_BYTES:
                    self._in_doubt = True
                    break
                texts.append(file.read_bytes())
        except (OSError, ValueError):
            self._in_doubt = True
        return texts

    def _place_of(self, package: str, folder: Path) -> Path:
        if package.startswith(".") or os.path.isabs(package):
            entry = folder / package
            return entry.parent if os.path.isfile(entry.parent / "package.json") and entry.parent != folder else entry
        installed = [folder / "node_modules", *self._home.glob("profiles/*/node_modules")]
        found = next((each / package for each in installed if os.path.exists(each / package)), None)
        self._in_doubt |= found is None  # It may be installed beside DSH.
        return found or folder / package


def _words(config: Object) -> Iterator[str]:
    """Its keys and strings, at any depth."""
    pending: list[Any] = [config]
    seen = set()
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            pending += [*value, *as_object(value).values()]


def _config(row: Object) -> Object:
    return as_object(row.get("config"))


def _rows_in(patch: Any) -> Iterator[Object]:
    pending, seen = as_list(patch)[::-1], set()
    while pending:
        row = as_object(pending.pop())
        if row and id(row) not in seen and row.get("disabled") is not True:
            seen.add(id(row))  # YAML aliases can repeat a row any number of times.
            yield row
            pending += [*as_list(row.get("insert")), *as_list(row.get("config"))][::-1]


def sources_in(place: Path) -> Iterator[Path]:
    if os.path.isfile(place):
        yield place
    for folder, children, names in os.walk(place):
        children[:] = [child for child in children if child not in ("node_modules", ".git")]
        yield from (Path(folder, name) for name in names if name.endswith(_SOURCE_SUFFIXES))
