"""A profile's package.json, which lists the bundles that DSH loads."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from dsh_triage.catalogue.startup import MANIFEST_INVALID
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.schema.values import Object, as_object
from dsh_triage.setup import slips
from dsh_triage.setup.found import Correction, SetupProblem, unreadable
from dsh_triage.setup.slips import Edited
from dsh_triage.store import yaml_text
from dsh_triage.store.home_files import MANIFEST_FILE, FileEdit
from dsh_triage.store.layers import BASE_BUNDLE, SHIPPED_PROFILES, WEB_BUNDLE, Profile
from dsh_triage.store.yaml_text import child, decoded, encoded, items_of, newline_of

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_APPS = {bundles[-1] for bundles in SHIPPED_PROFILES.values() if BASE_BUNDLE in bundles}
_ROW_OF = {BASE_BUNDLE: "agent-loop", WEB_BUNDLE: "webserver"}
"""Another bundle that inserts this row stands in for DSH's."""


def of_manifest(profile: Profile) -> SetupProblem | None:
    path = profile.manifest_path
    try:
        stored = profile.files.read(path)
    except OSError as error:
        return unreadable(MANIFEST_INVALID.id, path, error)
    if stored is None:
        return None
    if (line := _first_error(decoded(stored))) is None:
        return _of_the_bundles(profile)
    has_mark = decoded(stored).startswith("\ufeff")
    reason = tr("it starts with a byte order mark") if has_mark else tr("it is not a JSON object")
    detail = tr("DSH cannot read this file: {reason}.", reason=reason)
    for candidate in _candidates(profile, stored):
        if _first_error(candidate.text) is None:
            correction = Correction(candidate.says, FileEdit(path, stored, encoded(candidate.text)), candidate.loss)
            return SetupProblem(Problem(MANIFEST_INVALID.id, detail, line=line, path=path), correction)
    detail = tr("DSH cannot read this file: {reason}. Correct it.", reason=reason)
    return SetupProblem(Problem(MANIFEST_INVALID.id, detail, line=line, path=path))


def _first_error(text: str) -> int | None:
    try:
        return None if isinstance(json.loads(text), dict) else 1
    except (ValueError, RecursionError) as error:
        return int(getattr(error, "lineno", 1))


def _candidates(profile: Profile, stored: bytes) -> Iterator[Edited]:
    text = decoded(stored)
    yield Edited(text.removeprefix("\ufeff"), tr("Remove the byte order mark."))
    if recoded := slips.in_utf8(stored):
        yield recoded
        text = recoded.text
    text = text.removeprefix("\ufeff")
    for extra in (r"//[^\r\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(rf"({_STRING})|{extra}", lambda found: found[1] or "", text, flags=re.DOTALL)
    text = re.sub(rf'({_STRING})(?=\s*\n\s*")|({_STRING})', lambda found: found[2] or f"{found[1]},", text)
    yield Edited(text, tr("Put its commas right, and remove its comments, which JSON does not have."))
    if profile.name in SHIPPED_PROFILES:
        yield _written_anew(profile, text)


def _written_anew(profile: Profile, damaged: str) -> Edited:
    """From the bundles that are installed. Where the list is still whole, it says which of them were on."""
    modules = profile.folder / "node_modules"
    folders = sorted(path.parent for depth in ("*", "@*/*") for path in modules.glob(f"{depth}/{MANIFEST_FILE}"))
    manifests = {folder.relative_to(modules).as_posix(): as_object(profile.manifest_in(folder)) for folder in folders}
    versions = {name: each.get("version", "*") for name, each in manifests.items() if "bundle" in _dsh(each)}
    listed = re.search(r'"bundles"\s*:\s*\[([^\]]*)\]', damaged)
    wanted = re.findall(r'"([^"]+)"', listed[1]) if listed else versions
    bundles = list(dict.fromkeys([*SHIPPED_PROFILES[profile.name], *wanted]))
    manifest = {"name": f"dsh-profile-{profile.name}", "private": True, "dependencies": versions}
    return Edited(
        _dumped({**manifest, "dsh": {"profile": {"bundles": bundles}}}, damaged),
        tr("Write it anew, with these bundles: {names}.", names=", ".join(bundles)),
        tr("Whatever else the damaged package.json said is only in the backup."),
    )


def _of_the_bundles(profile: Profile) -> SetupProblem | None:
    needed = SHIPPED_PROFILES.get(profile.name, ())
    if profile.name != "web" and profile.bundles:
        needed = () if _APPS.isdisjoint(profile.bundles) else (BASE_BUNDLE,)
    if all(name in profile.bundles or _has_stand_in(profile, name) for name in needed):
        return None
    bundles = list(dict.fromkeys([*needed, *profile.bundles]))
    names = ", ".join(name for name in bundles if name not in profile.bundles)
    detail = tr("The list dsh.profile.bundles lacks DSH's own {names}.", names=names)
    correction = Correction(tr("Put {names} first in the list.", names=names), with_bundles(profile, bundles))
    return SetupProblem(
        Problem(MANIFEST_INVALID.id, detail, line=line_of_bundle(profile), path=profile.manifest_path), correction
    )


def _has_stand_in(profile: Profile, bundle: str) -> bool:
    row = profile.row(_ROW_OF.get(bundle, ""))
    return row is not None and row.is_inserted


def line_of_bundle(profile: Profile, name: str = "") -> int | None:
    """With no name, that of the list."""
    listed = _list_in(decoded(profile.files.read(profile.manifest_path) or b""))
    node = next((item for item in items_of(listed) if item.value == name), listed)
    return yaml_text.line_of(node) if node else None


def with_bundles(profile: Profile, bundles: list[str]) -> FileEdit:
    """Only the list is written anew, in the layout that it has."""
    stored = profile.files.read(profile.manifest_path) or b""
    text = decoded(stored)
    listed = _list_in(text)
    if items := items_of(listed):
        start, end = items[0].start_mark.index, items[-1].end_mark.index
        gap = text[listed.start_mark.index + 1 : start]
        text = text[:start] + f",{gap or ' '}".join(map(json.dumps, bundles)) + text[end:]
    else:
        manifest = as_object(profile.manifest_in(profile.folder))
        own = {**as_object(_dsh(manifest).get("profile")), "bundles": bundles}
        text = _dumped({**manifest, "dsh": {**_dsh(manifest), "profile": own}}, text)
    return FileEdit(profile.manifest_path, stored, encoded(text))


def _list_in(text: str) -> Any:
    """JSON is YAML, whose nodes know their place."""
    with suppress(yaml_text.NotYaml):
        return child(child(child(yaml_text.compose(text), "dsh"), "profile"), "bundles")
    return None


def _dsh(manifest: Object) -> Object:
    return as_object(manifest.get("dsh"))


def _dumped(manifest: Object, like: str) -> str:
    return f"{json.dumps(manifest, indent=2)}\n".replace("\n", newline_of(like))
