"""The first line of a log."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from dsh_triage.catalogue.releases import LOOKS_NEWER
from dsh_triage.language import tr
from dsh_triage.log.findings import Effect, Faults
from dsh_triage.log.rows import Row
from dsh_triage.log.source import LogFile
from dsh_triage.schema.formats import DSH_RELEASE, ORIGINS, format_of
from dsh_triage.schema.novelty import origin_looks_newer
from dsh_triage.schema.values import ABSENT, Object, as_count, describe, is_but_must_be

HEADER_TYPE = "session"
RETIRED_KEYS = ("sandboxMode", "approvalPolicy")
_A_COUNT, _A_STRING, _A_BOOLEAN = tr("a whole number"), tr("a string"), tr("true or false")
_AN_ORIGIN = tr('"subagent" or "side"')
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\")


def is_windows_path(path: str) -> bool:
    return _WINDOWS_PATH.match(path) is not None


def _is_count(value: object) -> bool:
    return as_count(value) is not None


def _is_string(value: object) -> bool:
    return isinstance(value, str)


class HeaderKey(NamedTuple):
    required: bool
    accepts: Callable[[object], bool]
    wanted: str


_EVERY_VERSION = {
    "type": HeaderKey(True, lambda value: value == "session", '"session"'),
    "version": HeaderKey(True, _is_count, _A_COUNT),
    "id": HeaderKey(True, _is_string, _A_STRING),
    "createdAt": HeaderKey(True, _is_count, _A_COUNT),
    "delegationDepth": HeaderKey(True, _is_count, _A_COUNT),
    "cwd": HeaderKey(
        False,
        lambda value: isinstance(value, str) and (value[:1] == "/" or is_windows_path(value)),
        tr("an absolute path"),
    ),
    "parentSession": HeaderKey(False, _is_string, _A_STRING),
    "origin": HeaderKey(False, lambda value: value == "subagent", '"subagent"'),
    "agentPreset": HeaderKey(False, _is_string, _A_STRING),
}


def header_keys(version: int, *, any_origin: bool = False) -> dict[str, HeaderKey]:
    """The closed set of keys in that format."""
    if version < 2:
        return {**_EVERY_VERSION, "seedLength": HeaderKey(False, _is_count, _A_COUNT)}
    keys = {**_EVERY_VERSION, "isSeeded": HeaderKey(True, lambda value: isinstance(value, bool), _A_BOOLEAN)}
    if not format_of(version).is_converted:
        keys["origin"] = HeaderKey(
            False,
            lambda value: isinstance(value, str) and (value in ORIGINS or (any_origin and origin_looks_newer(value))),
            _AN_ORIGIN,
        )
    return keys


@dataclass(frozen=True)
class Header:
    """What could be read of a header. It is `valid` if DSH accepts its shape."""

    version: int | None = None
    id: str | None = None
    created_at: int | None = None
    cwd: str | None = None
    parent_session: str | None = None
    is_subagent: bool = False
    origin: str | None = None
    """The sidebar lists only the sessions that have none."""
    is_seeded: bool = False
    seed_length: int | None = None
    delegation_depth: int | None = None
    valid: bool = False


def read_header(row: Row, version: int, file: LogFile, faults: Faults) -> Header:
    """Read a header whose body is in format `version`, and report what DSH holds against it."""
    value: Object = row.value
    claimed = as_count(value.get("version"))

    def string(key: str) -> str | None:
        return found if isinstance(found := value.get(key), str) else None

    problems = []
    form, named_version = format_of(version), file.version
    if not form.is_known:
        detail = tr(
            "format v{version} is newer than DSH {release} reads, so the log is not judged by our rules",
            version=version,
            release=DSH_RELEASE,
        )
        faults.add("unsupported-version", row, detail)
    else:
        problems = _shape_problems(value, version)
    if form.is_native and origin_looks_newer(value.get("origin")) and HEADER_TYPE not in file.accepted:
        faults.add(
            LOOKS_NEWER.id,
            row,
            tr("the header has the origin {origin}", origin=describe(value["origin"])),
            effect=Effect.UNJUDGED,
        )
    if named_version is not None and claimed not in (None, named_version):
        faults.add(
            "version-mismatch",
            row,
            tr(
                "the file name says v{named_version}, but the header says v{claimed}",
                named_version=named_version,
                claimed=claimed,
            ),
        )
    if retired := [key for key in RETIRED_KEYS if key in value]:
        faults.add("retired-header-field", row, tr("the header has the retired key {keys}", keys=", ".join(retired)))
    if problems:
        code = "invalid-header" if value.get("type") == "session" else "missing-header"
        faults.add(code, row, tr("in the header, {problems}", problems="; ".join(problems[:5])))
    cwd = string("cwd")
    return Header(
        version=claimed,
        id=string("id"),
        created_at=as_count(value.get("createdAt")),
        cwd=cwd,
        parent_session=string("parentSession"),
        is_subagent=value.get("origin") == "subagent",
        origin=string("origin"),
        is_seeded="seedLength" in value if version < 2 else value.get("isSeeded") is True,
        seed_length=as_count(value.get("seedLength")) if version < 2 else None,
        delegation_depth=as_count(value.get("delegationDepth")),
        valid=not problems and not retired,
    )


def _shape_problems(value: Object, version: int) -> list[str]:
    keys = header_keys(version, any_origin=True)
    problems = [
        tr("the key {key} is not allowed", key=describe(key)) for key in value if key not in (*keys, *RETIRED_KEYS)
    ]
    for key, rule in keys.items():
        found = value.get(key, ABSENT)
        if (rule.required or found is not ABSENT) and not rule.accepts(found):
            problems.append(is_but_must_be(key, found, rule.wanted))
    return problems
