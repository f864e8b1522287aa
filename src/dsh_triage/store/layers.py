"""The rows that a profile runs, as DSH composes them: its bundles' patches, then its own, then the home's."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from yaml import Node

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.schema.values import Object, as_list, as_object, as_string
from dsh_triage.store import patch_file, yaml_text
from dsh_triage.store.home_files import MANIFEST_FILE, PATCH_FILE, SETTINGS_FILE, FileEdit, HomeFiles
from dsh_triage.store.yaml_text import KeyPath, child, decoded, encoded, items_of, line_of, with_value

BASE_BUNDLE, WEB_BUNDLE = "@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"
SHIPPED_PROFILES = {
    "web": (BASE_BUNDLE, WEB_BUNDLE),
    "headless": (BASE_BUNDLE, "@deepseek-ai/dsh-headless"),
    "acp": (BASE_BUNDLE, "@deepseek-ai/dsh-acp-app"),
    "sdk": (BASE_BUNDLE, "@deepseek-ai/dsh-sdk-app"),
    "sdk-minimal": ("@deepseek-ai/dsh-sdk-minimal",),
}
ROUTES_ROW = "llm-pi-ai"
_WINDOWS = ("web", "desktop")


@dataclass(frozen=True, slots=True)
class Layer:
    """One patch file. `bundle` is the package that brings it, or empty if it is the user's own."""

    path: Path
    text: str = field(repr=False)
    bundle: str = ""

    def edit(self, text: str) -> FileEdit:
        return FileEdit(self.path, encoded(self.text), encoded(text))


@dataclass(frozen=True, slots=True)
class Written:
    """A mapping in a layer: an entry, or a row that an entry inserts."""

    layer: Layer
    node: Node = field(repr=False)
    value: Object = field(repr=False)

    @property
    def line(self) -> int:
        return line_of(self.node)

    def under(self, *path: str) -> Iterator["Written"]:
        """The mappings that are written out in the list at this path."""
        node: Node | None = self.node
        value: Any = self.value
        for key in path:
            node, value = child(node, key), as_object(value).get(key)
        for item, item_value in zip(items_of(node), as_list(value), strict=False):
            if isinstance(item_value, dict) and not isinstance(item, yaml_text.Alias):
                yield Written(self.layer, item, item_value)

    def with_value(self, path: KeyPath, value: Any) -> FileEdit:
        return self.layer.edit(with_value(self.layer.text, self.node, path, value))


@dataclass(frozen=True, slots=True)
class ProfileRow:
    """`sources` are where it is inserted and overridden, in order. A row that DSH ships has only overrides."""

    id: str
    sources: tuple[Written, ...]
    is_inserted: bool = False

    def source_of(self, key: str) -> Written | None:
        """The one that counts: an override replaces the whole of a key."""
        return next((source for source in reversed(self.sources) if key in source.value), None)

    def get(self, key: str) -> Any:
        return source.value[key] if (source := self.source_of(key)) else None

    @property
    def name(self) -> str:
        return as_string(self.sources[0].value.get("name"))

    @property
    def config(self) -> Object:
        return as_object(self.get("config"))

    @property
    def disabled(self) -> bool:
        return self.get("disabled") is True

    @property
    def file(self) -> Path:
        return (self.source_of("config") or self.sources[0]).layer.path

    @property
    def line(self) -> int:
        return (self.source_of("config") or self.sources[0]).line


class BadPatch(TriageError):
    """DSH refuses the file."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


def entries_in(layer: Layer) -> list[Written]:
    """Raises BadPatch."""
    try:
        root = yaml_text.compose(layer.text)
        values = yaml_text.value_of(root)
    except yaml_text.NotYaml as error:
        raise BadPatch(tr("it is not valid YAML"), error.line) from None
    if root is None:
        raise BadPatch(tr("it holds no list, not even the empty one, []"))
    if not isinstance(values, list):
        raise BadPatch(tr("it is not a YAML list of patch entries"), line_of(root))
    for node, value in zip(items_of(root), values, strict=True):
        if not isinstance(value, dict):
            raise BadPatch(tr("an entry is not a mapping"), line_of(node))
        rows = value.get("insert")
        if rows is not None and (not isinstance(rows, list) or None in rows):
            raise BadPatch(tr("an `insert` is not a list of plugins"), line_of(node))
    return [Written(layer, node, value) for node, value in zip(items_of(root), values, strict=True)]


class Profile:
    """What cannot be read is passed over. DSH's own bundles lie inside DSH, so their rows are not known here."""

    def __init__(self, home: Path | HomeFiles, name: str) -> None:
        self.files = home if isinstance(home, HomeFiles) else HomeFiles(home)
        self.name = name
        self.folder = self.files.home / "profiles" / name
        self.manifest_path = self.folder / MANIFEST_FILE
        self.own_patches = (self.folder / PATCH_FILE, self.files.home / PATCH_FILE)

    def after(self, *edits: FileEdit) -> "Profile":
        return Profile(self.files.after(*edits), self.name)

    @property
    def has_window(self) -> bool:
        return self.name in _WINDOWS or WEB_BUNDLE in self.bundles

    @property
    def last_started(self) -> float:
        """DSH writes this file at every start that gets as far as the plugins."""
        return modified(self.folder / "cordis.yml")

    @cached_property
    def bundles(self) -> list[str]:
        manifest = self.manifest_in(self.folder)
        if manifest is None:
            return list(SHIPPED_PROFILES.get(self.name, ()))
        listed = as_object(as_object(manifest.get("dsh")).get("profile")).get("bundles")
        return [name for name in as_list(listed) if isinstance(name, str)]

    def manifest_in(self, folder: Path) -> Object | None:
        with suppress(OSError, ValueError, RecursionError):
            return as_object(json.loads((self.files.read(folder / MANIFEST_FILE) or b"").decode(errors="replace")))
        return None

    def package_folder(self, name: str) -> Path | None:
        """Where Node finds it from this profile, within the home."""
        places = (folder / "node_modules" / name for folder in (self.folder, self.folder.parent, self.files.home))
        return next((place for place in places if os.path.exists(place / MANIFEST_FILE)), None)

    def layer_at(self, path: Path, bundle: str = "") -> Layer | None:
        """Raises OSError."""
        stored = self.files.read(path)
        return None if stored is None else Layer(path, decoded(stored), bundle)

    @cached_property
    def entries(self) -> list[Written]:
        entries = [entry for bundle in self.bundles for entry in self._entries_of(bundle)]
        for path in self.own_patches:
            with suppress(OSError, BadPatch):
                entries += entries_in(layer) if (layer := self.layer_at(path)) else []
        return entries

    def _entries_of(self, bundle: str) -> list[Written]:
        """DSH skips the whole of a bundle that it cannot load."""
        folder = self.package_folder(bundle)
        if folder is None or bundle in (BASE_BUNDLE, WEB_BUNDLE):
            return []
        named = as_object(as_object(as_object(self.manifest_in(folder)).get("dsh")).get("bundle")).get("patch")
        with suppress(OSError, BadPatch):
            layers = [self.layer_at(folder / as_string(name), bundle) for name in as_list(named) or [named]]
            return [entry for layer in layers if layer and all(layers) for entry in entries_in(layer)]
        return []

    @cached_property
    def rows(self) -> dict[str, ProfileRow]:
        """By id; a row with none goes by its package."""
        rows: dict[str, ProfileRow] = {}

        def insert(written: Written) -> None:
            row_id = as_string(written.value.get("id")) or as_string(written.value.get("name"))
            rows[row_id] = ProfileRow(row_id, (written,), is_inserted=True)
            for member in written.under("config") if written.value.get("group") else ():
                insert(member)

        for entry in self.entries:
            row_id, name = as_string(entry.value.get("id")), as_string(entry.value.get("name"))
            row = rows.get(row_id, ProfileRow(row_id, ()))
            if entry.value.get("insert") is not None:
                for written in entry.under("insert"):
                    insert(written)
            elif row_id and not (name and row.is_inserted and name != row.name):
                rows[row_id] = replace(row, sources=(*row.sources, entry))
        return rows

    def row(self, row_id: str) -> ProfileRow | None:
        """None for a row that DSH ships and no layer touches, as for one that is not there."""
        return self.rows.get(row_id)

    @property
    def routes(self) -> dict[str, Object]:
        """The config of each provider that the user has added, by name."""
        row, older = self.row(ROUTES_ROW), self._older_settings(ROUTES_ROW)
        configs = [] if row and row.disabled else [row.config if row else {}, older.value if older else {}]
        return {
            name: as_object(each) for config in configs for name, each in as_object(config.get("providers")).items()
        }

    def with_setting(
        self, row_id: str, path: KeyPath, value: Any, defaults: Object | None = None, before: FileEdit | None = None
    ) -> FileEdit:
        """Set one value of a row's config, and keep the rest of the config that is in force.

        `defaults` is what DSH ships for the row. `before` is an edit to build on, which the result includes if it is
        of the same file. Raises TriageError if the file cannot be edited so.
        """
        if before:
            edit = self.after(before).with_setting(row_id, path, value, defaults)
            return HomeFiles(self.files.home, [before, edit]).edits[edit.path]
        if (older := self._older_settings(row_id)) and _has(older.value, path[:2]):
            return older.with_value(path, value)
        row = self.row(row_id)
        source = row and row.source_of("config")
        if source and not source.layer.bundle:
            return source.with_value(("config", *path), value)
        if source and not isinstance(source.value["config"], dict | None):
            raise TriageError(tr("the config of {row} is computed, so it cannot be repeated", row=row_id))
        config = _with(as_object(source.value["config"]) if source else defaults or {}, path, value)
        return self.with_override(row_id, "config", config)

    def with_override(self, row_id: str, key: str, value: Any) -> FileEdit:
        """Replace one key of a row: in the user's last word on that row, or else at the end of the profile's patch."""
        row = self.row(row_id)
        if row and not row.sources[-1].layer.bundle:
            return row.sources[-1].with_value((key,), value)
        path = self.own_patches[0]
        before = self.files.read(path)
        return FileEdit(
            path, before, encoded(patch_file.with_entry(decoded(before or b""), {"id": row_id, key: value}))
        )

    def _older_settings(self, row_id: str) -> Written | None:
        with suppress(OSError, yaml_text.NotYaml):
            layer = self.layer_at(self.files.home / SETTINGS_FILE)
            if layer and (node := child(yaml_text.compose(layer.text), row_id)):
                return Written(layer, node, as_object(yaml_text.value_of(node)))
        return None


def profiles_of(home: Path | HomeFiles) -> list[Profile]:
    """The likeliest first: those with a window before the others, and then the one that was started last.

    A home with none gets `web`, as DSH would make it.
    """
    files = home if isinstance(home, HomeFiles) else HomeFiles(home)
    found = (path for name in (MANIFEST_FILE, PATCH_FILE) for path in files.home.glob(f"profiles/*/{name}"))
    names = sorted({path.parent.name for path in found} - {"node_modules"}) or ["web"]
    profiles = (Profile(files, name) for name in names)
    return sorted(profiles, key=lambda each: (each.has_window, each.last_started, each.name in _WINDOWS), reverse=True)


def modified(path: Path) -> float:
    """0 for what is not there."""
    with suppress(OSError, ValueError):
        return path.stat().st_mtime
    return 0


def _has(value: Any, path: KeyPath) -> bool:
    return not path or (isinstance(value, dict) and path[0] in value and _has(value[path[0]], path[1:]))


def _with(holder: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    key = path[0]
    if isinstance(key, int):
        return [_with(item, path[1:], value) if at == key else item for at, item in enumerate(holder)]
    return {**as_object(holder), key: _with(as_object(holder).get(key), path[1:], value)}
