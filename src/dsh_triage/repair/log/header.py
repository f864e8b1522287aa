"""Repairs a header from the log's path, its events and the sessions beside it."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.header import HEADER_TYPE, header_keys
from dsh_triage.log.reader import header_of, open_log
from dsh_triage.repair.log.draft import SEED_CUT, Draft, Entry, Repair
from dsh_triage.schema.event_types import OWN_ID_KEYS
from dsh_triage.schema.values import ABSENT, Object, as_count, as_object, as_string, known, parse_json
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.paths import NO_CWD_BUCKET, bucket_name, is_bucket_name, unescape

HEADER = Repair(
    "header",
    tr("The header has an extra, missing or mistyped key. It is restored from the path and events."),
    ("invalid-header", "missing-header", "retired-header-field", "seed-marker-missing", "seed-marker-unexpected"),
)

_PATH = re.compile(rb'(?<=")(?:/|[A-Za-z]:\\\\)(?:[^"\\]|\\\\)*(?=\\?")|(?<= )/[^\s"\\]*[^\s"\\.,;)]')
_ROWS_SEARCHED = 200
_SIBLINGS_ASKED = 50


def repair_header(draft: Draft, directory: Path) -> None:
    found = draft.header.value() if draft.header.raw else {}
    clues = _Clues(draft, directory, found)
    keys = header_keys(draft.format.version, any_origin=HEADER_TYPE in draft.accepted)
    header = {key: field for key, field in found.items() if key in keys}
    for key, rule in keys.items():
        field = found.get(key, ABSENT)
        if not rule.accepts(field) and (rule.required or field is not ABSENT or not found or key == "cwd"):
            header[key] = clues.guesses[key]()
    header["version"] = draft.format.version
    if header["id"] != clues.named_id and (not header["id"] or clues.events_prefer_named_id(header["id"])):
        header["id"] = clues.named_id
    if draft.format.has_seed_marker:
        header["isSeeded"] = has_seed_marker(draft)
    header = known(**header)
    if header.keys() != found.keys() or any(
        header[key] != found[key] or not keys[key].accepts(found[key]) for key in found
    ):
        draft.edit(draft.header, header, HEADER)
    if (length := as_count(header.get("seedLength"))) is not None:
        own = next((entry for entry in draft.entries() if entry.seq >= length), draft.end)
        draft.link(Entry(None, b"", {"type": SEED_CUT}), own)


def has_seed_marker(draft: Draft) -> bool:
    return any(entry.data().get("inherited") is True for entry in draft.entries({"session/end-seed"}))


class _Clues:
    def __init__(self, draft: Draft, directory: Path, found: Object) -> None:
        self._draft, self._directory, self._found = draft, directory, found
        self.named_id = unescape(directory.name)
        self.guesses: dict[str, Callable[[], Any]] = {
            "type": lambda: "session",
            "version": lambda: draft.format.version,
            "id": lambda: self.named_id,
            "createdAt": self._created_at,
            "delegationDepth": lambda: int(self._is_subagent) + (as_count(self._parent[0].get("delegationDepth")) or 0),
            "cwd": self._cwd,
            "parentSession": lambda: self._parent[0].get("id") or self._inherited_from(),
            "origin": lambda: "subagent" if self._is_subagent else None,
            "agentPreset": lambda: None,
            "isSeeded": lambda: has_seed_marker(draft),
            "seedLength": self._seed_length,
        }

    def events_prefer_named_id(self, header_id: str) -> bool:
        """If not, it is the directory that is misnamed."""
        return self.named_id in (ids := self._ids_in_events()) and header_id not in ids

    def _ids_in_events(self) -> list[str]:
        return [as_string(entry.data().get(OWN_ID_KEYS[entry.type])) for entry in self._draft.entries(OWN_ID_KEYS)]

    def _inherited_from(self) -> str | None:
        others = [each for each in self._ids_in_events() if each and each != self.named_id]
        return others[-1] if others and has_seed_marker(self._draft) else None

    def _seed_length(self) -> int | None:
        markers = self._draft.entries({"session/end-seed"}) if "parentSession" in self._found else ()
        return next((entry.seq for entry in markers), None)

    def _created_at(self) -> int:
        first = next((entry.time() for entry in self._draft.entries() if entry.raw and entry.time() > 0), 0)
        return as_count(self._parent[1].get("childCreatedAt")) or first

    @cached_property
    def _is_subagent(self) -> bool:
        return self._found.get("origin") == "subagent" or any(self._draft.entries({"subagent/descriptor"}))

    def _siblings(self) -> Iterator[Session]:
        return (each for each in list_sessions(self._directory.parent).sessions if each.name != self._directory.name)

    @cached_property
    def _parent(self) -> tuple[Object, Object]:
        """The header of the session whose catalog lists this one, and that entry."""
        for sibling in self._siblings() if self._is_subagent else ():
            with suppress(OSError), open_log(sibling.current) as log:
                for row in log.rows():
                    data = as_object(row.value.get("data")) if row.type == "subagent/catalog" else {}
                    if data.get("childId") == self.named_id and log.header and log.header.valid:
                        return log.header_row.value, data
        return {}, {}

    def _cwd(self) -> str | None:
        """A bucket's name is lossy, so it only picks among the paths that are mentioned."""
        bucket = self._directory.parent.name
        if bucket == NO_CWD_BUCKET or not is_bucket_name(bucket):
            return None
        accepts = header_keys(self._draft.format.version)["cwd"].accepts
        if cwd := next((path for path in self._paths() if bucket_name(path) == bucket and accepts(path)), None):
            return cwd
        self._draft.note(
            HEADER, remark=tr("The project's folder is a guess from where the log lies, in which - may be /.")
        )
        return "/" + unescape(bucket[2:-2]).replace("-", "/")

    def _paths(self) -> Iterator[str]:
        for entry in islice(self._draft.entries(), _ROWS_SEARCHED):
            for path in _PATH.findall(entry.raw):
                yield parse_json(b'"%b"' % path)
        for sibling in islice(self._siblings(), _SIBLINGS_ASKED):
            if (header := header_of(sibling.current)) and header.cwd:
                yield header.cwd
