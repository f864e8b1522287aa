"""The web UI's registry of workspaces, which says where each session is shown and which are archived."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.schema.values import ABSENT, Object, as_list, as_object, describe, dump_json, is_text, same

_UNIT = {"name": "workspace", "version": 2}
_RECORD_STRINGS = ("path", "title", "createdAt", "updatedAt")
MARKS = ("archivedSessionIds", "pinnedSessionIds")


def registry_path(home: Path) -> Path:
    return home / "storages" / "workspace.json"


def read_registry(home: Path) -> "Registry | None":
    """None if the web UI has not written one. Raises TriageError, naming the file, if nothing can be made of it."""
    path = registry_path(home)
    try:
        return Registry(path, path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise TriageError(tr("{path} cannot be read: {reason}", path=path, reason=error.strerror)) from error


class Registry:
    """A copy in memory. Edits keep whatever they are not about, and `encoded` gives the file that would result."""

    def __init__(self, path: Path, stored: bytes) -> None:
        self.path, self.stored = path, stored
        try:
            self.document: Object = as_object(json.loads(stored))
        except (ValueError, RecursionError) as error:
            raise TriageError(tr("{path} cannot be read: it is not JSON ({error})", path=path, error=error)) from None
        unit = as_object(self.document.get("unit"))
        if unit.get("name") != _UNIT["name"]:
            raise TriageError(tr("{path} cannot be read: it is not a registry of workspaces", path=path))
        if not same(unit.get("version"), _UNIT["version"]):
            found = describe(unit.get("version", ABSENT))
            raise TriageError(
                tr(
                    "{path} cannot be read: its version is {found}, and DSH reads {wanted}",
                    path=path,
                    found=found,
                    wanted=_UNIT["version"],
                )
            )
        tables = self.document.get("tables")
        if type(tables) is not dict or type(tables.setdefault("workspaces", {})) is not dict:
            raise TriageError(tr("{path} cannot be read: it has no table of workspaces", path=path))
        if self.document.get("global") is None:
            self.document["global"] = {"initialized": False, "workspaceIds": []}
        if type(self.document["global"]) is not dict:
            raise TriageError(
                tr(
                    "{path} cannot be read: its global state is {found}",
                    path=path,
                    found=describe(self.document["global"]),
                )
            )
        self.records: Object = tables["workspaces"]
        self.state: Object = self.document["global"]

    @classmethod
    def before_first_start(cls, path: Path) -> "Registry":
        """DSH will put the sessions that it finds into workspaces."""
        return cls(path, json.dumps({"unit": _UNIT, "tables": {}}).encode())

    def copy(self) -> "Registry":
        return Registry(self.path, self.encoded())

    def encoded(self) -> bytes:
        return f"{dump_json(self.document, indent=2)}\n".encode()

    @property
    def adopts_sessions(self) -> bool:
        """Whether DSH will, at its next start, put each session that no workspace lists into one."""
        return self.state.get("initialized") is False

    @property
    def folders(self) -> list[str]:
        return [path for record in self.records.values() if is_text(path := as_object(record).get("path"))]

    @property
    def _lasting(self) -> dict[str, Object]:
        """DSH first drops a workspace that it was creating or deleting when it stopped."""
        pending = as_object(self.state.get("pendingMutation")).get("workspaceId")
        return {key: as_object(record) for key, record in self.records.items() if key != pending}

    @cached_property
    def _listed_in(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for record in self._lasting.values():
            for session_id in _strings(record.get("sessionIds")):
                found.setdefault(session_id, []).append(str(record.get("path")))
        return found

    @cached_property
    def archived(self) -> frozenset[str]:
        return frozenset(_strings(self.state.get("archivedSessionIds")))

    def folders_of(self, session_id: str) -> list[str]:
        """The paths of the workspaces that list this id. DSH does not start if there are two."""
        return self._listed_in.get(session_id, [])

    def faults(self) -> Iterator[str]:
        """Why DSH cannot load it. Its web UI then shows no session at all."""
        if (encoding := json.detect_encoding(self.stored)) != "utf-8":
            name = tr("UTF-8 with a BOM") if encoding == "utf-8-sig" else encoding.upper()
            yield tr("it is saved as {encoding}", encoding=name)
        yield from self._misfits()
        order, records = _strings(self.state.get("workspaceIds")), self._lasting
        for key, count in Counter(order).items():
            if count > 1 or key not in records:
                yield (
                    tr("its order repeats workspace {key}", key=describe(key))
                    if count > 1
                    else tr("its order names the missing workspace {key}", key=describe(key))
                )
        if not self.adopts_sessions:
            yield from (
                tr("its order lacks workspace {key}", key=describe(key)) for key in sorted(records.keys() - set(order))
            )
        paths = Counter(path for record in records.values() if type(path := record.get("path")) is str)
        yield from (
            tr("{count} workspaces have the path {path}", count=count, path=describe(path))
            for path, count in paths.items()
            if count > 1
        )
        ids = Counter(each for record in records.values() for each in _strings(record.get("sessionIds")))
        yield from (
            tr("it lists the session {id} {count} times", id=describe(each), count=count)
            for each, count in ids.items()
            if count > 1
        )

    def _misfits(self) -> Iterator[str]:
        for key, record in self.records.items():
            fields = as_object(record)
            wrong = [name for name in _RECORD_STRINGS if type(fields.get(name)) is not str]
            if not _is_strings(fields.get("sessionIds")):
                wrong.append("sessionIds")
            if wrong:
                yield tr("workspace {key} has no valid {wrong}", key=describe(key), wrong=", ".join(wrong))
        yield from (tr("its global state has no valid {name}", name=name) for name in self.misfit_state())

    def misfit_state(self) -> list[str]:
        """The keys of the global state that DSH's schema refuses."""
        state, pending = self.state, as_object(self.state.get("pendingMutation"))
        fits = {
            "initialized": type(state.get("initialized")) is bool,
            "workspaceIds": _is_strings(state.get("workspaceIds")),
            "defaultWorkspaceId": type(state.get("defaultWorkspaceId", "")) is str,
            "pendingMutation": "pendingMutation" not in state
            or (pending.get("operation") in ("create", "delete") and type(pending.get("workspaceId")) is str),
            **{name: _is_strings(state.get(name, [])) for name in MARKS},
        }
        return [name for name, fit in fits.items() if not fit]

    # The edits below expect a registry without faults.

    def list_in(self, folder: str, session_id: str) -> None:
        """Put a session first in the workspace of this folder, which is made if need be, and in no other."""
        path = os.path.realpath(folder)
        if self.folders_of(session_id) == [path]:
            return
        self.unlist(session_id)
        record = next((record for record in self._lasting.values() if record["path"] == path), None)
        if record is None:
            from uuid import uuid4

            key = str(uuid4())
            record = self.records[key] = new_record(path)
            self.state["workspaceIds"].insert(0, key)
        record.update(sessionIds=[session_id, *record["sessionIds"]], updatedAt=_now())
        self._listed_in[session_id] = [path]

    def unlist(self, session_id: str) -> None:
        """Take a session out of its workspace. It stays archived or pinned."""
        folders = self._listed_in.pop(session_id, [])
        for record in self.records.values():
            if record["path"] in folders:
                record.update(
                    sessionIds=[each for each in record["sessionIds"] if each != session_id], updatedAt=_now()
                )

    def unarchive(self, session_id: str) -> None:
        self._unmark("archivedSessionIds", session_id)

    def forget(self, session_id: str) -> None:
        """Remove every mention of a session."""
        self.unlist(session_id)
        for name in MARKS:
            self._unmark(name, session_id)

    def mark(self, name: str, session_id: str) -> None:
        """`name` is one of MARKS."""
        if session_id not in self.state.setdefault(name, []):
            self.state[name].append(session_id)
            vars(self).pop("archived", None)

    def _unmark(self, name: str, session_id: str) -> None:
        if session_id in self.state.get(name, ()):
            self.state[name] = [each for each in self.state[name] if each != session_id]
            vars(self).pop("archived", None)


def new_record(path: str) -> Object:
    """A workspace as DSH makes one, titled after its folder."""
    title = re.split(r"[/\\]", path.rstrip("/\\"))[-1] or path
    return {"path": path, "title": title, "sessionIds": [], "createdAt": _now(), "updatedAt": _now()}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _strings(value: object) -> list[str]:
    return [each for each in as_list(value) if type(each) is str]


def _is_strings(value: object) -> bool:
    return type(value) is list and all(type(each) is str for each in value)
