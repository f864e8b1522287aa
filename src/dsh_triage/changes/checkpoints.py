"""Keeps DSH's checkpoints true of a log that changes. DSH cannot tell that one is stale, and would build on it."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from dsh_triage.changes.actions import Write
from dsh_triage.errors import TriageError
from dsh_triage.schema.values import Object, as_object, dump_json
from dsh_triage.store.checkpoints import checkpoint_path, read_checkpoints, single_file_counts, single_file_path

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
        _identity(document)["cwd"] = cwd
    return [Write(path, _encoded(document))]


def moved_checkpoint(source_home: Path, home: Path, session_id: str, cwd: str | None) -> list[Write]:
    """The whole checkpoint, for a log whose header now has this `cwd`. Raises TriageError if it cannot be read."""
    source, path = checkpoint_path(source_home, session_id), checkpoint_path(home, session_id)
    if source is None or path is None or not source.is_file():
        return []
    read_checkpoints(source)
    return [Write(path, partial(_with_cwd, source, cwd))]


def reset_in_single_file(home: Path, session_ids: Collection[str]) -> list[Write]:
    """The same reset, in the file of earlier releases, if DSH is going to take stale state from there."""
    path = single_file_path(home)
    if not session_ids or not single_file_counts(home) or (document := _readable(path)) is None:
        return []
    table = as_object(as_object(document.get("tables")).get("sessions"))
    records = [as_object(table.get(session_id)) for session_id in session_ids]
    # From a record that names no format, DSH takes only the title.
    stale = [record for record in records if "formatVersion" in as_object(record.get("identity"))]
    for record in stale:
        _reset(record)
    return [Write(path, _encoded(document))] if stale else []


def _readable(path: Path) -> Object | None:
    try:
        return read_checkpoints(path)
    except TriageError:
        return None


def _reset(record: Object) -> None:
    rows = as_object(record.get("rows"))
    record["rows"] = {name: {**as_object(rows[name]), "seq": -1} for name in _LISTED_ROWS if name in rows}


def _identity(document: Object) -> Object:
    return as_object(as_object(document.get("record")).get("identity"))


def _with_cwd(source: Path, cwd: str | None) -> Iterator[bytes]:
    document = read_checkpoints(source)
    if cwd is not None:
        _identity(document)["cwd"] = cwd
    yield _encoded(document)


def _encoded(document: Object) -> bytes:
    return f"{dump_json(document, indent=2)}\n".encode()
