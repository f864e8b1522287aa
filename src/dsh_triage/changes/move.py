"""Gives sessions another working directory: in their headers, their bucket, the registry and their checkpoints."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.verdicts import judged
from dsh_triage.changes.actions import Action, Create, SetAside, Write, look_at
from dsh_triage.changes.checkpoints import moved_checkpoint, moved_in_single_file
from dsh_triage.changes.relocation import (
    Relocation,
    change_of_directory,
    is_valid,
    needs_repair,
    relocated,
    why_immovable,
)
from dsh_triage.changes.transfer import Left, Transfer, make_way, registry_to_edit, registry_write
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.store.folders import below, existing_folder, former_folder, joined
from dsh_triage.store.home import Store
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Namesakes, Session, session_in
from dsh_triage.store.paths import bucket_name, session_dir
from dsh_triage.store.workspaces import Registry, new_record, registry_path
from dsh_triage.system.lock_state import LOCK_FILE
from dsh_triage.system.places import is_folder_here, is_same_place

Mapper = Callable[[str], str | None]
"""Gives the new folder for an old one, and None for one that stays."""

_FOLDERS_SHOWN = 5


def plan_move(
    store: Store, sessions: Iterable[Session], folder: str | Path, *, progress: Progress | None = None
) -> Transfer:
    """These sessions and their sub-agents. One that already lies in the folder's bucket is changed where it is."""
    cwd, families = existing_folder(folder), Families.in_root(store.whole_root)
    wanted = dict.fromkeys(_with_sub_agents(store, sessions, families), cwd)
    parents = {header.id: (session, header) for session, header in families.headers.items() if header}
    for header in filter(None, map(families.headers.get, wanted)):
        if header.is_subagent and header.parent_session in parents:
            parent, above = parents[header.parent_session]
            if parent not in wanted and above.cwd != cwd:
                raise TriageError(
                    tr(
                        "{id} is a sub-agent, and works where its parent does. Move {parent}",
                        id=header.id,
                        parent=parent.id,
                    )
                )
    return _plan(store, wanted, lambda _: None, progress)


def plan_following(store: Store, session: Session, cwd: str) -> Transfer:
    """For a session that already lies in the bucket of `cwd`, spelt just so. The registry is left to the caller."""
    wanted = dict.fromkeys(_with_sub_agents(store, [session], Families.in_root(store.whole_root)), cwd)
    return _plan(store, wanted, lambda _: None, None, regroups=False)


def _with_sub_agents(store: Store, sessions: Iterable[Session], families: Families) -> Iterator[Session]:
    listed = {os.path.realpath(each.current.path.parent): each for each in families.headers}
    for named in sessions:
        if named.directory is None or not (session := listed.get(os.path.realpath(named.directory))):
            raise TriageError(
                tr(
                    "{id} is not in {root}. `dsh-triage import` brings it there",
                    id=named.id,
                    root=store.whole_root,
                )
            )
        yield from (session, *families.sub_agents_of(session))


def plan_project_move(store: Store, old: str | Path, new: str | Path, *, progress: Progress | None = None) -> Transfer:
    """Every session that works in `old` or in a folder under it, and those folders' workspaces."""
    source, target, families = former_folder(old), existing_folder(new), Families.in_root(store.whole_root)
    spellings = [source, os.path.realpath(source)] if os.path.isabs(source) else [source]
    goes_deeper = any(below(target, each) for each in spellings)

    def mapped(folder: str) -> str | None:
        if goes_deeper and below(folder, target) is not None:
            return None
        parts = next((parts for each in spellings if (parts := below(folder, each)) is not None), None)
        return None if parts is None else joined(target, parts)

    wanted: dict[Session, str] = {}
    for session, header in families.headers.items():
        if header and header.cwd and session not in wanted and (cwd := mapped(header.cwd)):
            wanted.update(dict.fromkeys([session, *families.sub_agents_of(session)], cwd))
        elif not (header and header.valid) and session.workspace.lower() == bucket_name(source).lower():
            wanted[session] = target
    if not wanted:
        folders = sorted(
            {header.cwd for header in families.headers.values() if header and header.cwd}, key=os.path.isdir
        )
        shown = ", ".join(folders[:_FOLDERS_SHOWN] + ["…"] * (len(folders) > _FOLDERS_SHOWN))
        none = tr("no session of {root} works in {folder}.", root=store.whole_root, folder=source)
        raise TriageError(none + " " + tr("They work in {folders}", folders=shown) if folders else none)
    return _plan(store, wanted, mapped, progress)


def _plan(
    store: Store, wanted: Mapping[Session, str], mapped: Mapper, progress: Progress | None, *, regroups: bool = True
) -> Transfer:
    registry, registry_seen = registry_to_edit(store) if regroups else (None, look_at(registry_path(store.home)))
    seen = {session: look_at(session.current.path.parent) for session in wanted}
    scanned = scan([session.current for session in wanted], progress=progress)
    analyses = {each.file: each for each in judged(scanned, store.home)}
    moves: dict[Session, tuple[Relocation, list[Action]]] = {}
    left: dict[str, Left] = {}
    namesakes = Namesakes(store.whole_root)
    for session, cwd in wanted.items():
        header = analyses[session.current].header
        try:
            if header and header.is_subagent and header.parent_session in left:
                raise TriageError(tr("its parent stays"))
            moves[session] = _plan_session(store, session, analyses[session.current], cwd, namesakes)
        except TriageError as error:
            left[session.id] = Left(session.id, str(error))
    created = {each.id: analyses[session.current].header for session, (each, _) in moves.items()}
    relocations = [relocation for relocation, _ in moves.values()]
    regrouped = set()
    if registry:
        before = {each.id: registry.folders_of(each.id) for each in relocations}
        oldest_first = sorted(relocations, key=lambda each: getattr(created[each.id], "created_at", 0))
        registry = _regrouped(registry, oldest_first, mapped, set(left))
        regrouped = {session_id for session_id, folders in before.items() if registry.folders_of(session_id) != folders}
    moved = [each for each, own in moves.values() if own]
    actions = [action for _, own in moves.values() for action in own]
    actions += [write for each in moved for write in moved_checkpoint(store.home, each.id, each.cwd)]
    actions += moved_in_single_file(store.home, {each.id: each.cwd for each in moved if each.cwd})
    actions += registry_write(registry)
    changed = {session: each for session, (each, own) in moves.items() if own or each.id in regrouped}
    watched = (*(seen[session] for session in changed), registry_seen)
    return Transfer(store, "move", tuple(changed.values()), tuple(left.values()), tuple(actions), watched)


def _plan_session(
    store: Store, session: Session, analysis: Analysis, cwd: str, namesakes: Namesakes
) -> tuple[Relocation, list[Action]]:
    """A header that disagrees with its bucket stops DSH altogether, so a new directory takes the old one's turn."""
    if reason := why_immovable(analysis):
        raise TriageError(reason)
    header, old = analysis.header, session.current.path.parent
    assert header is not None
    assert header.id is not None
    if header.cwd and _is_for_the_worse(header.cwd, cwd):
        raise TriageError(tr("{old} is still there, and {new} is not", old=header.cwd, new=cwd))
    if session_in(old) != session:
        raise TriageError(tr("it has changed while it was being read"))
    directory = session_dir(store.whole_root, cwd, header.id)
    for other in (*namesakes.of(directory), *filter(session_in, [directory])):
        if not is_same_place(other, old):
            raise TriageError(tr("{other} has the same id. Quarantine one of the two", other=other))
    stays, added = is_same_place(directory, old), change_of_directory(analysis, cwd)
    writes, remarks = {}, []
    for file in session.generations:
        own, rows = header_of(file), added if file == session.current else []
        if own and is_valid(own) and (own.cwd != cwd or rows):
            target = LogFile(directory / file.path.name, file.version, file.compressed)
            writes[file.path] = relocated(file, target, cwd, rows, like=file.path)
            if file.path.is_symlink() and not stays:
                remarks.append(
                    tr("{name} is a link. The moved log is a copy, and the linked file stays.", name=file.path.name)
                )
    if added:
        remarks.append(tr("It had changed its working directory, so one more such change is appended."))
    elif analysis.ending.changed_directory and needs_repair(analysis):
        remarks.append(
            tr(
                "It goes on in {folder} until it is repaired and moved again.",
                folder=analysis.ending.changed_directory,
            )
        )
    actions: list[Action] = [*writes.values()]
    if not stays:
        others = (path for path in sorted(old.iterdir()) if path not in writes and path.name != LOCK_FILE)
        files = (*writes.values(), *(Write(directory / path.name, path) for path in others))
        actions = [*make_way(directory), SetAside(old), Create(directory, files)]
    title, is_broken = analysis.facts.title, needs_repair(analysis)
    about = header.is_subagent, is_broken, (*remarks,), bool(header.origin)
    return Relocation(header.id, title, header.cwd, cwd, directory, *about), actions


def _is_for_the_worse(old: str, new: str) -> bool:
    return is_folder_here(old) and not is_folder_here(new)


def _regrouped(registry: Registry, relocations: list[Relocation], mapped: Mapper, staying: set[str]) -> Registry:
    """A project's workspace goes along, with its title and its place in the order, unless the new folder has one."""
    rank = {each: at for record in registry.records.values() for at, each in enumerate(record["sessionIds"])}
    merged = []
    for key, record in registry.records.items():
        folder = mapped(record["path"])
        if folder is None or folder == record["path"] or _is_for_the_worse(record["path"], folder):
            continue
        if folder in registry.folders:
            merged.append(key)
        elif staying.isdisjoint(record["sessionIds"]):
            if record["title"] == new_record(record["path"])["title"]:
                record["title"] = new_record(folder)["title"]
            record["path"] = folder
    edited = registry.copy()
    for each in sorted(relocations, key=lambda each: rank.get(each.id, len(rank)), reverse=True):
        if each.cwd and (not each.is_hidden or edited.folders_of(each.id)):
            edited.list_in(each.cwd, each.id)
    for key in merged:
        if not edited.records[key]["sessionIds"] and edited.state.get("defaultWorkspaceId") != key:
            del edited.records[key]
            with suppress(ValueError):
                edited.state["workspaceIds"].remove(key)
    edited.stored = registry.stored
    return edited
