"""Brings sessions in from another home, or from DSH's export ZIP. The source is only read."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dsh_triage.analysis.home_faults import Home
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.silent_loss import longer_copy
from dsh_triage.changes.actions import Action, Create, Write, look_at
from dsh_triage.changes.checkpoints import checkpoint_for_list, moved_checkpoint
from dsh_triage.changes.relocation import (
    Relocation,
    change_of_directory,
    generation_in,
    is_sound,
    needs_repair,
    relocated,
    stored_chunks,
    why_immovable,
)
from dsh_triage.changes.transfer import Left, Transfer, make_way, registry_to_edit, registry_write
from dsh_triage.errors import TriageError
from dsh_triage.log.reader import header_of, open_log
from dsh_triage.store.archive import attachments_beside
from dsh_triage.store.checkpoints import single_file_counts
from dsh_triage.store.folders import existing_folder
from dsh_triage.store.home import Store
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.paths import session_dir
from dsh_triage.store.targets import Selection, select
from dsh_triage.store.workspaces import read_registry
from dsh_triage.system import durable
from dsh_triage.system.places import is_folder_here, is_same_place
from dsh_triage.text import plural

_ATTACHMENT_ID = re.compile(rb'"attachmentId": ?"sha256:([0-9a-f]{64})"')


def plan_import(
    store: Store,
    source: str | Path,
    folder: str | Path | None = None,
    ids: Sequence[str] = (),
    *,
    progress: Progress | None = None,
) -> Transfer:
    """`folder` is their new working directory. `ids`, or parts of them, choose among the source's sessions."""
    source, cwd = Path(os.path.expanduser(source)), None if folder is None else existing_folder(folder)
    selection = select([source])
    if selection.store and is_same_place(selection.store.whole_root, store.whole_root):
        raise TriageError(f"{source} is in this store already. `dsh-triage move` gives a session another folder")
    sessions = _chosen(selection, source, [ids] if isinstance(ids, str) else ids)
    registry, registry_seen = registry_to_edit(store)
    seen = [look_at(path) for path in dict.fromkeys(file.path for each in sessions for file in each.generations)]
    analyses = {each.file: each for each in scan([session.current for session in sessions], progress=progress)}
    for analysis in analyses.values():
        if analysis.error and analysis.file.member:
            raise TriageError(why_immovable(analysis))
    present, home = list_sessions(store.whole_root).sessions, Home(store.home)
    taken = {session.id for session in present}
    compressed = home.packs_logs(present) if present else home.configuration.packs_logs is not False
    arriving: dict[Session, Relocation] = {}
    left: list[Left] = []
    actions: list[Action] = []
    for session in sessions:
        analysis = analyses[session.current]
        session_id = session.id_given(analysis.header)
        try:
            if session_id in taken:
                raise TriageError("a session with this id is here already, and is never overwritten")
            arriving[session], own = _plan_session(store, session, analysis, cwd, compressed)
        except TriageError as error:
            left.append(Left(session_id, str(error)))
            continue
        taken.add(session_id)
        actions += own
    attachments, missing = _attachments(store, selection, source, list(arriving))
    source_home = selection.store.home if selection.store else None
    source_registry = read_registry(source_home) if source_home else None
    for session in sorted(arriving, key=lambda session: analyses[session.current].facts.last_time or 0):
        each = arriving[session]
        # A first checkpoint would keep DSH from taking over those in the single file of earlier releases.
        if not single_file_counts(store.home):
            copied = moved_checkpoint(source_home, store.home, each.id, each.cwd) if source_home else []
            actions += copied or checkpoint_for_list(store.home, analyses[session.current], each.cwd)
        if registry and each.cwd and not each.is_hidden and is_folder_here(each.cwd):
            registry.forget(each.id)
            registry.list_in(each.cwd, each.id)
        if registry and source_registry and each.id in source_registry.archived - registry.archived:
            registry.state.setdefault("archivedSessionIds", []).append(each.id)
    remarks = (f"The source lacks {plural(missing, 'attachment')}, or holds a damaged copy.",) if missing else ()
    everything = (*attachments, *actions, *registry_write(registry))
    return Transfer(
        store, "import", (*arriving.values(),), (*left,), everything, (*seen, registry_seen), len(attachments), remarks
    )


def _chosen(selection: Selection, source: Path, ids: Sequence[str]) -> list[Session]:
    """With their sub-agents, which in a store lie beside them."""
    if not selection.sessions:
        raise TriageError(f"there are no sessions in {source}")
    families = Families.in_root(selection.store.whole_root) if selection.store else Families(selection.sessions)
    named = []
    for word in ids:
        by_id = {each.id_given(families.headers.get(each)): each for each in selection.sessions}
        matches = [word] if word in by_id else [each for each in by_id if word and word.lower() in each.lower()]
        if len(matches) != 1:
            problem = f"it matches {', '.join(matches[:8])}" if matches else "it matches none"
            raise TriageError(f"{word} must name one session of {source}, but {problem}")
        named.append(by_id[matches[0]])
    chosen = (each for session in named or selection.sessions for each in (session, *families.sub_agents_of(session)))
    return list({(os.path.abspath(each.current.path), each.current.member): each for each in chosen}.values())


def _plan_session(
    store: Store, session: Session, analysis: Analysis, folder: str | None, compressed: bool
) -> tuple[Relocation, list[Action]]:
    if reason := why_immovable(analysis):
        raise TriageError(reason)
    header = analysis.header
    assert header is not None
    assert header.id is not None
    cwd = folder or header.cwd
    directory = session_dir(store.whole_root, cwd, header.id)
    writes: dict[Path, Write] = {}
    remarks = []
    for file in session.generations:
        own, target = header_of(file), generation_in(directory, file, compressed)
        if own and is_sound(own) and own.id == header.id and target.path not in writes:
            added = change_of_directory(analysis, folder) if folder and file == session.current else []
            writes[target.path] = relocated(file, target, cwd, added)
        else:
            remarks.append(f"{file.path.name}, which DSH does not read, is not brought along.")
    if session.directory and (copy := longer_copy(analysis)):
        place = directory / copy.file.path.name
        writes[place] = Write(place, partial(stored_chunks, copy.file))
        remarks.append(f"{place.name} is longer than the log, and comes along. `dsh-triage repair` takes it.")
    title, is_broken = analysis.facts.title, needs_repair(analysis)
    relocation = Relocation(
        header.id, title, header.cwd, cwd, directory, header.is_subagent, is_broken, (*remarks,), bool(header.origin)
    )
    return relocation, [*make_way(directory), Create(directory, (*writes.values(),))]


def _attachments(store: Store, selection: Selection, source: Path, sessions: list[Session]) -> tuple[list[Write], int]:
    """Those that the sessions name and the home lacks, and how many of them are nowhere."""
    needed: set[str] = set()
    for session in sessions:
        with open_log(session.current) as log:
            needed.update(found.decode() for row in log.rows() for found in _ATTACHMENT_ID.findall(row.raw))
    if not needed:
        return [], 0
    writes: dict[Path, Write] = {}
    present = {each.digest for each in attachments_beside(store.home)}
    for each in attachments_beside(selection.store.home if selection.store else source):
        path = store.home / each.place
        if each.digest in needed and not os.path.lexists(path):
            try:
                is_whole = durable.digest(stored_chunks(each.file)) == each.digest
            except OSError as error:
                raise TriageError(f"{each.file} cannot be read: {error}") from error
            if is_whole:
                writes[path] = Write(path, partial(stored_chunks, each.file))
                present.add(each.digest)
    return list(writes.values()), len(needed - present)
