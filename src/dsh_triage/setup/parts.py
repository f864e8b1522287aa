"""What the user has added to a profile, in parts that can each be switched off: plugins and patch entries."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dsh_triage.language import tr
from dsh_triage.schema.values import as_string
from dsh_triage.setup import manifest
from dsh_triage.setup.found import Correction, place
from dsh_triage.store import patch_file
from dsh_triage.store.home_files import SHIPPED_PACKAGES, FileEdit
from dsh_triage.store.layers import SHIPPED_PROFILES, Profile, Written, modified
from dsh_triage.store.profiles import sources_in
from dsh_triage.store.yaml_text import encoded, end_of

_CORE_BUNDLES = {bundle for bundles in SHIPPED_PROFILES.values() for bundle in bundles}
_MOST_SOURCE_BYTES = 32 * 2**20


@dataclass(frozen=True, slots=True)
class SetupPart:
    """A bundle; or in one of the user's patch files an inserted row, an override, or a plugin of a preset."""

    name: str
    path: Path
    line: int | None
    written: Written | None = field(default=None, repr=False)
    """None for a bundle."""
    is_override: bool = False
    is_in_preset: bool = False

    @property
    def label(self) -> str:
        if self.is_override:
            return tr("your change to {row} ({place})", row=self.name, place=place(self.path, self.line))
        if self.written:
            return tr("the plugin {name} ({place})", name=self.name, place=place(self.path, self.line))
        return tr("the plugin {name}", name=self.name)

    def brings(self, written: Written) -> bool:
        """Whether this mapping of some layer is the part, or lies in it."""
        if self.written is None:
            return written.layer.bundle == self.name
        start = self.written.node.start_mark.index
        return written.layer.path == self.path and start <= written.node.start_mark.index < end_of(self.written.node)


def parts_of(profile: Profile) -> list[SetupPart]:
    """Those that are on, in the order in which DSH applies them."""
    parts = [
        SetupPart(name, profile.manifest_path, manifest.line_of_bundle(profile, name))
        for name in dict.fromkeys(profile.bundles)
        if name not in _CORE_BUNDLES
    ]
    off = {id(row.sources[0].node) for row in profile.rows.values() if row.is_inserted and row.disabled}
    for entry in (entry for entry in profile.entries if not entry.layer.bundle):
        is_override = entry.value.get("insert") is None
        for written in [entry] if is_override else (row for row in entry.under("insert") if id(row.node) not in off):
            parts.append(_part(written, is_override=is_override))
            parts += [_part(member, is_in_preset=True) for member in members_of(written)]
    return parts


def part_with(profile: Profile, written: Written) -> SetupPart | None:
    return next((part for part in reversed(parts_of(profile)) if part.brings(written)), None)


def last_changed(profile: Profile, part: SetupPart | None = None) -> float:
    """The time of the newest file that says what the profile runs, or of those of one part."""
    if part is None:
        return max(map(modified, (profile.manifest_path, *profile.own_patches)))
    code = _code_of(profile, part)
    return max(modified(part.path) if part.written else 0, modified(code) if code else 0)


def _code_of(profile: Profile, part: SetupPart) -> Path | None:
    """The file or the folder. None for what DSH ships."""
    package = as_string(part.written.value.get("name")) if part.written else part.name
    if not package or part.is_override or package.startswith(SHIPPED_PACKAGES):
        return None
    if package.startswith(".") or os.path.isabs(package):
        entry = part.path.parent / package
        return entry.parent if entry.parent != part.path.parent and profile.manifest_in(entry.parent) else entry
    return profile.package_folder("/".join(package.split("/")[: 2 if package[0] == "@" else 1]))


def members_of(preset: Written) -> Iterator[Written]:
    """The plugins of a preset's row that are on, those in groups too."""
    pending = list(preset.under("config", "plugins"))[::-1]
    while pending:
        if (member := pending.pop()).value.get("disabled") is not True:
            yield member
            pending += list(member.under("config"))[::-1]


def _part(written: Written, **kind: bool) -> SetupPart:
    name = as_string(written.value.get("id")) or as_string(written.value.get("name"))
    return SetupPart(name, written.layer.path, written.line, written, **kind)


def without(profile: Profile, parts: Iterable[SetupPart]) -> Profile:
    """From the last to the first, so that those still to come keep their place in the list."""
    listed = parts_of(profile)
    for position in sorted({listed.index(part) for part in parts}, reverse=True):
        part = listed[position]
        same = (each for each in parts_of(profile) if (each.name, each.path) == (part.name, part.path))
        earlier = sum((each.name, each.path) == (part.name, part.path) for each in listed[:position])
        if now := list(same)[earlier : earlier + 1]:
            profile = profile.after(_edit_without(profile, now[0]))
    return profile


def _edit_without(profile: Profile, part: SetupPart) -> FileEdit:
    if part.written is None:
        return manifest.with_bundles(profile, [name for name in profile.bundles if name != part.name])
    if part.is_override:
        return part.written.layer.edit(patch_file.without_entry(part.written.layer.text, part.written.node))
    return _switch_of(profile, part, part.written).with_value(("disabled",), True)


def _switch_of(profile: Profile, part: SetupPart, written: Written) -> Written:
    """The mapping whose `disabled` counts."""
    row = None if part.is_in_preset else profile.row(part.name)
    return (row and row.source_of("disabled")) or written


def switched_off(profile: Profile, part: SetupPart) -> Correction:
    if part.written is None:
        text = tr(
            "Switch off {name}. It stays installed: to get it back, list it in dsh.profile.bundles again.",
            name=part.name,
        )
    elif part.is_override:
        text = tr(
            "Comment out your change to {name}, at line {line}. To get it back, remove the # marks.",
            name=part.name,
            line=part.line,
        )
    elif _switch_of(profile, part, part.written).value.get("disabled", False) is not False:
        text = tr(
            "Switch off {name}, at line {line}. `disabled: true` replaces your condition: to get both back, undo this.",
            name=part.name,
            line=part.line,
        )
    else:
        text = tr(
            "Switch off {name}, at line {line}. To get it back, remove its `disabled: true`.",
            name=part.name,
            line=part.line,
        )
    return Correction(text, _edit_without(profile, part), tr("DSH goes on without {part}.", part=part.label), True)


class Sources:
    """The code and the config of a profile's parts. They are read only when something is looked for."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._is_whole = True

    def mentioning(self, *words: str) -> list[SetupPart]:
        """The parts that have any of them. Of a preset and a plugin in it, only the plugin."""
        wanted = [encoded(word) for word in words]
        found = [part for part, text in self._texts if any(word in text for word in wanted)]
        inner = [part.written for part in found if part.is_in_preset and part.written]
        return [part for part in found if not any(part.brings(each) and each is not part.written for each in inner)]

    def may_provide(self, service: str) -> bool:
        """By its own code, or with another of DSH's packages that it inserts under a like name."""
        stem = service.lower()[:5]
        if any(row.is_inserted and stem in row.name for row in self._profile.rows.values()):
            return True
        return self._may_have(rf"(?:provide\(|super\([\w.]+,)\s*['\"`]{service}['\"`]")

    def may_register_variable(self, name: str) -> bool:
        return self._may_have(rf"\.variable\(\s*(?:['\"`]{re.escape(name)}['\"`]|[^'\"\s])")

    def _may_have(self, pattern: str) -> bool:
        return any(re.search(encoded(pattern), text) for _, text in self._texts) or not self._is_whole

    @cached_property
    def _texts(self) -> list[tuple[SetupPart, bytes]]:
        texts, room = [], _MOST_SOURCE_BYTES
        for part in parts_of(self._profile):
            own = part.written
            pieces = [encoded(own.layer.text[own.node.start_mark.index : end_of(own.node)])] if own else []
            for file in sources_in(code) if (code := _code_of(self._profile, part)) else ():
                with suppress(OSError):
                    if (room := room - file.stat().st_size) > 0:
                        pieces.append(self._profile.files.read(file) or b"")
                        continue
                self._is_whole = False
            texts.append((part, b"\n".join(pieces)))
        return texts
