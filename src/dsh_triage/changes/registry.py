"""Takes an edit back out of a registry of workspaces that DSH has rewritten since."""

from collections.abc import Collection
from pathlib import Path
from uuid import uuid4

from dsh_triage.errors import TriageError
from dsh_triage.store.workspaces import MARKS, Registry


def without_edit(before: Path, after: Path, present: Path, only: Collection[str] = ()) -> bytes | None:
    """`present`, less what turned `before` into `after`. None if DSH could not load that: the registry then stays.

    With `only`, just what concerns those sessions is taken back.
    """
    try:
        old, new, now = (Registry(path, path.read_bytes()) for path in (before, after, present))
    except (TriageError, FileNotFoundError):
        return None
    if any(any(each.faults()) for each in (old, new, now)):
        return None
    _restore_workspaces(old, new, now)
    _restore_members(old, new, now, only)
    for key in new.records.keys() - old.records.keys():
        if key in now.records and not now.records[key]["sessionIds"]:
            del now.records[key]
            now.state["workspaceIds"] = [each for each in now.state["workspaceIds"] if each != key]
    for name in MARKS:
        were, became = old.state.get(name, []), new.state.get(name, [])
        if only:
            were = [each for each in became if each not in only] + [each for each in were if each in only]
        if were != became:
            kept = [each for each in now.state.get(name, []) if each in were or each not in became]
            now.state[name] = kept + [each for each in were if each not in became and each not in kept]
    return None if any(now.copy().faults()) else now.encoded()


def _restore_workspaces(old: Registry, new: Registry, now: Registry) -> None:
    """Those that the edit removed, or gave another folder."""
    for key, record in old.records.items():
        if record["path"] in now.folders or record["path"] in new.folders:
            continue
        went_along = new.records[key]["sessionIds"] if key in new.records else []
        if key in now.records and set(now.records[key]["sessionIds"]) <= set(went_along):
            now.records[key].update(path=record["path"], title=record["title"])
        else:
            # Sessions that were started in the new folder keep their workspace.
            free_key = str(uuid4()) if key in now.records else key
            now.records[free_key] = {**record, "sessionIds": []}
            now.state["workspaceIds"].append(free_key)


def _restore_members(old: Registry, new: Registry, now: Registry, only: Collection[str]) -> None:
    """A session goes back by path, since its workspace may by now be another record."""
    listed = {each for registry in (old, new) for record in registry.records.values() for each in record["sessionIds"]}
    moved = {each for each in only or listed if old.folders_of(each) != new.folders_of(each)}
    members = {record["path"]: record["sessionIds"] for record in old.records.values()}
    for record in now.records.values():
        record["sessionIds"] = [each for each in record["sessionIds"] if each not in moved]
        were = members.get(record["path"], [])
        newer = len(set(record["sessionIds"]) - set(were))
        for at, session_id in enumerate(were, newer):
            if session_id in moved:
                record["sessionIds"].insert(at, session_id)
