"""The files in `storages/` that have entries for many sessions."""

from collections.abc import Collection
from pathlib import Path

from dsh_triage.changes.record import REGISTRY
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.schema.values import Object, as_list, as_object, as_string, dump_json, parse_json
from dsh_triage.store.checkpoints import single_file_path
from dsh_triage.store.workspaces import MARKS, Registry

SCHEDULES = "storages/schedule.json"
OLD_CHECKPOINTS = single_file_path(Path()).as_posix()
SHARED_FILES = (SCHEDULES, OLD_CHECKPOINTS, REGISTRY)


def without_sessions(place: str, path: Path, ids: Collection[str]) -> bytes | None:
    """For the file that belongs at `place`, or a copy. None if it has nothing of them, or is not there.

    Raises TriageError if it names one, but cannot be edited.
    """
    stored = path.read_bytes() if path.is_file() else b""
    if not any(dump_json(each).encode() in stored for each in ids):
        return None
    if place == REGISTRY:
        registry = Registry(path, stored)
        if fault := next(registry.faults(), None):
            raise TriageError(tr("{path} cannot be edited: {reason}", path=path, reason=fault))
        for each in ids:
            registry.forget(each)
        return registry.encoded()
    document = _parsed(path)
    table = _table(document, "tasks" if place == SCHEDULES else "sessions")
    theirs = _tasks_of(table, ids) if place == SCHEDULES else table.keys() & ids
    for key in theirs:
        del table[key]
    return _encoded(document) if theirs else None


def only_of_sessions(place: str, path: Path, ids: Collection[str]) -> bytes | None:
    """The registry's marks or the schedules of these sessions, as a file of that kind. None if they have none."""
    if not path.is_file():
        return None
    if place == SCHEDULES:
        document = _parsed(path)
        tasks = schedules_of(document, ids)
        return _encoded({**document, "tables": {"tasks": tasks}}) if tasks else None
    state, marks = Registry(path, path.read_bytes()).state, Registry.before_first_start(path)
    for name in MARKS:
        marks.state[name] = [each for each in map(as_string, as_list(state.get(name))) if each in ids]
    return marks.encoded() if any(map(marks.state.get, MARKS)) else None


def schedules_of(document: Object, ids: Collection[str]) -> Object:
    return _tasks_of(_table(document, "tasks"), ids)


def scheduled_sessions(home: Path) -> set[str]:
    """The ids that have a schedule, as far as the file can be read."""
    try:
        tasks = _table(_parsed(home / SCHEDULES), "tasks")
    except (TriageError, OSError):
        return set()
    return {as_string(as_object(task).get("sessionId")) for task in tasks.values()}


def with_schedules_from(saved: Path, present: Path, ids: Collection[str]) -> bytes | None:
    """`present`, with the tasks that these sessions have in `saved`. None if either cannot be read."""
    try:
        before, document = _parsed(saved), _parsed(present)
    except (TriageError, FileNotFoundError):
        return None
    tasks = as_object(document.get("tables")).get("tasks")
    if type(tasks) is not dict:
        return None
    tasks.update(schedules_of(before, ids) | tasks)
    return _encoded(document)


def _parsed(path: Path) -> Object:
    try:
        return as_object(parse_json(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise TriageError(tr("{path} cannot be edited: it is not JSON ({error})", path=path, error=error)) from None


def _table(document: Object, name: str) -> Object:
    return as_object(as_object(document.get("tables")).get(name))


def _tasks_of(tasks: Object, ids: Collection[str]) -> Object:
    return {key: task for key, task in tasks.items() if as_string(as_object(task).get("sessionId")) in ids}


def _encoded(document: Object) -> bytes:
    return f"{dump_json(document, indent=2)}\n".encode()
