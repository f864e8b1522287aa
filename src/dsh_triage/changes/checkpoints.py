"""Keeps DSH's checkpoints true of a log that changes. DSH cannot tell that one is stale, and would build on it."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.changes.actions import Write
from dsh_triage.errors import TriageError
from dsh_triage.log.source import LogFile
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.schema.values import Object, as_object, dump_json, known
from dsh_triage.store.checkpoints import checkpoint_path, read_checkpoints, single_file_counts, single_file_path

_VERSION = 7
_LISTED_ROWS = ("title", "sessionListMetadata")


def reset_checkpoint(home: Path, session_id: str, cwd: str | None = None) -> list[Write]:
    """DSH folds the log afresh, and until then still lists its title and time. `cwd` is the header's, if that changes.

    A checkpoint that cannot be read is left as it is, since DSH passes over it.
    """
    path = checkpoint_path(home, session_id)
    if path is None or not path.is_file() or (document := _readable(path)) is None:
        return []
    _reset(as_object(document.get("record")))
    if cwd is not None:
        _move(as_object(document.get("record")), cwd)
    return [Write(path, _encoded(document))]


def moved_checkpoint(home: Path, session_id: str, cwd: str | None, source: LogFile | None = None) -> list[Write]:
    """The whole checkpoint, or another home's, for a log whose header now has this `cwd`.

    Raises TriageError if it cannot be read.
    """
    path = checkpoint_path(home, session_id)
    if path is None or not (source or path.is_file()):
        return []
    read_checkpoints(source or path)
    return [Write(path, partial(_with_cwd, source or path, cwd))]


def checkpoint_for_list(home: Path, analysis: Analysis, cwd: str | None) -> list[Write]:
    """For a session that comes without one: just enough for the web UI's list to show its title and time."""
    header, facts = analysis.header, analysis.facts
    path = checkpoint_path(home, header.id) if header and header.id else None
    if header is None or path is None or not (facts.title or path.exists()):
        return []
    identity = known(formatVersion=CURRENT_VERSION, createdAt=header.created_at, cwd=cwd, isSeeded=header.is_seeded)
    values = {"title": facts.title, "sessionListMetadata": {"blank": False, "lastPromptAt": facts.last_time}}
    rows = {name: {"ver": 1, "seq": -1, "val": value} for name, value in values.items()}
    return [Write(path, _encoded({"version": _VERSION, "record": {"identity": identity, "rows": rows}}))]


def reset_in_single_file(home: Path, session_ids: Collection[str]) -> list[Write]:
    """The reset, in the file of earlier releases, if DSH is going to take stale state from there."""
    document, records = _in_single_file(home, session_ids)
    # From a record that names no format, DSH takes only the title.
    stale = [record for record in records.values() if "formatVersion" in as_object(record.get("identity"))]
    for record in stale:
        _reset(record)
    return [Write(single_file_path(home), _encoded(document))] if stale else []


def moved_in_single_file(home: Path, cwds: Mapping[str, str]) -> list[Write]:
    document, records = _in_single_file(home, cwds)
    for session_id, record in records.items():
        _move(record, cwds[session_id])
    return [Write(single_file_path(home), _encoded(document))] if records else []


def _in_single_file(home: Path, session_ids: Collection[str]) -> tuple[Object, dict[str, Object]]:
    document = as_object(_readable(single_file_path(home))) if session_ids and single_file_counts(home) else {}
    table = as_object(as_object(document.get("tables")).get("sessions"))
    return document, {each: as_object(table[each]) for each in session_ids if each in table}


def _readable(path: Path) -> Object | None:
    try:
        return read_checkpoints(path)
    except TriageError:
        return None


def _reset(record: Object) -> None:
    rows = as_object(record.get("rows"))
    record["rows"] = {name: {**as_object(rows[name]), "seq": -1} for name in _LISTED_ROWS if name in rows}


def _move(record: Object, cwd: str) -> None:
    as_object(record.get("identity"))["cwd"] = cwd
    # This row starts out as the header's cwd, so DSH would go on working in the old folder.
    as_object(record.get("rows")).pop("workingDirectory", None)


def _with_cwd(source: Path | LogFile, cwd: str | None) -> Iterator[bytes]:
    document = read_checkpoints(source)
    if cwd is not None:
        _move(as_object(document.get("record")), cwd)
    yield _encoded(document)


def _encoded(document: Object) -> bytes:
    return f"{dump_json(document, indent=2)}\n".encode()
