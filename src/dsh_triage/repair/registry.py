"""Makes the registry of workspaces load, and show a session where it belongs."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dsh_triage.analysis.home_problems import Home
from dsh_triage.catalogue.surroundings import NOT_IN_WORKSPACE, REGISTRY_BROKEN
from dsh_triage.changes.actions import Write, gone_stale
from dsh_triage.language import tr
from dsh_triage.log.header import Header
from dsh_triage.log.reader import header_of
from dsh_triage.repair.log.account import Applied
from dsh_triage.repair.log.draft import Repair
from dsh_triage.schema.values import Object, as_list, as_object, is_text
from dsh_triage.store.home import Store
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.workspaces import Registry, new_record, read_registry, registry_path
from dsh_triage.system.places import is_folder_here

REPAIR_REGISTRY = Repair(
    "mend-registry", tr("The registry of workspaces is made to load again."), (REGISTRY_BROKEN.id,)
)
LIST = Repair("list-in-workspace", tr("The session is listed in the workspace of its folder."), (NOT_IN_WORKSPACE.id,))
UNARCHIVE = Repair("unarchive", tr("The session is brought back from the archive."))

FolderOf = Callable[[str], str | None]
"""A session's folder, by its id: its real path, if it is here."""


class RegistryEntry(NamedTuple):
    """What is due in the registry for one session, besides that it must load."""

    session_id: str | None = None
    list_in: str | None = None
    unarchive: bool = False


def sound_registry(store: Store, stored: Registry) -> Registry:
    return repaired(stored.copy(), _folders_in(store)) if any(stored.faults()) else stored


def entry_for(
    home: Home, sound: Registry, header: Header | None, unarchive: bool
) -> tuple[RegistryEntry, list[Applied]]:
    """There are no repairs if the registry is right as it is. `sound` is the home's, made to load."""
    session_id = header.id if header else None
    cwd = header.cwd if header and session_id and not home.is_listed(header, sound) else None
    entry, repairs = RegistryEntry(session_id, cwd, unarchive and home.is_archived(session_id)), []
    if home.registry and home.registry is not sound:
        remarks = tuple(tr("Put right: {problem}.", problem=each) for each in home.registry.faults())
        repairs.append(Applied(REPAIR_REGISTRY, remarks=remarks))
    if cwd:
        repairs.append(Applied(LIST, remarks=(tr("In {folder}.", folder=os.path.realpath(cwd)),)))
    if entry.unarchive:
        repairs.append(Applied(UNARCHIVE))
    return entry, repairs


def registry_with(store: Store, entries: Iterable[RegistryEntry]) -> Write:
    """The registry as it is now, made to load, and with these entries."""
    stored = read_registry(store.home)
    if stored is None:
        raise gone_stale(registry_path(store.home))
    registry = sound_registry(store, stored)
    for session_id, cwd, unarchive in entries:
        if session_id and cwd:
            registry.list_in(cwd, session_id)
        if session_id and unarchive:
            registry.unarchive(session_id)
    return Write(registry.path, registry.encoded())


def _folders_in(store: Store) -> FolderOf:
    logs = {session.id: session.current for session in list_sessions(store.whole_root).sessions}

    def folder_of(session_id: str) -> str | None:
        header = header_of(logs[session_id]) if session_id in logs else None
        cwd = header.cwd if header else None
        return os.path.realpath(cwd) if cwd and is_folder_here(cwd) else cwd

    return folder_of


def repaired(registry: Registry, folder_of: FolderOf) -> Registry:
    """The same workspaces, order and marks, as far as they do not contradict each other."""
    records, state = registry.records, registry.state
    pending = as_object(state.pop("pendingMutation", None)).get("workspaceId")
    order = _distinct_ids(state.get("workspaceIds"))
    if isinstance(pending, str) and pending not in order and not as_object(records.get(pending)).get("sessionIds"):
        records.pop(pending, None)
    by_path: dict[str, str] = {}
    for key in dict.fromkeys([*(key for key in order if key in records), *records]):
        record = _whole(as_object(records[key]), folder_of)
        if record is None:
            del records[key]
        elif (twin := by_path.setdefault(record["path"], key)) != key:
            records[twin]["sessionIds"] = _distinct_ids(records[twin]["sessionIds"] + record["sessionIds"])
            del records[key]
        else:
            records[key] = record
    _list_each_once([records[key] for key in by_path.values()], folder_of)
    state["workspaceIds"] = list(by_path.values())
    for name in registry.misfit_state():
        if name == "initialized":
            state[name] = False  # DSH then adopts the sessions that no workspace lists.
        elif name == "defaultWorkspaceId":
            del state[name]
        else:
            state[name] = _distinct_ids(state[name])
    return registry.copy()


def _whole(record: Object, folder_of: FolderOf) -> Object | None:
    """None for a workspace that has no path, and no session that could tell it."""
    ids = _distinct_ids(record.get("sessionIds"))
    path = record["path"] if is_text(record.get("path")) else next(filter(None, map(folder_of, ids)), None)
    if path is None:
        return None
    missing = {name: value for name, value in new_record(path).items() if type(record.get(name)) is not str}
    return {**record, **missing, "path": path, "sessionIds": ids}


def _list_each_once(records: list[Object], folder_of: FolderOf) -> None:
    """A session stays in the workspace of its folder, or else in the first."""
    holders: dict[str, list[Object]] = {}
    for record in records:
        for session_id in record["sessionIds"]:
            holders.setdefault(session_id, []).append(record)
    for session_id, rivals in holders.items():
        if len(rivals) > 1:
            folder = folder_of(session_id)
            rightful = next((record for record in rivals if record["path"] == folder), rivals[0])
            for record in rivals:
                if record is not rightful:
                    record["sessionIds"].remove(session_id)


def _distinct_ids(value: object) -> list[str]:
    """A lone id stands for a list of one."""
    return list(dict.fromkeys(each for each in (as_list(value) or [value]) if isinstance(each, str)))
