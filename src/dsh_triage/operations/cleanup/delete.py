"""Takes sessions out of a home with all that hangs on them: into a record, or for good."""

import errno
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from dsh_triage.analysis.cache import forget
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.changes.actions import Action, Seen, SetAside, Write, gone_stale, look_at
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import Record, in_root
from dsh_triage.changes.shared_files import SHARED_FILES, without_sessions
from dsh_triage.changes.transaction import exclusive, recover
from dsh_triage.changes.writes import carry_out, require_no_dsh
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.header import Header
from dsh_triage.operations.cleanup.choosing import ids_named
from dsh_triage.operations.cleanup.files import size_of
from dsh_triage.operations.cleanup.purge import Purge, apply_purge, plan_purge, remove_files
from dsh_triage.operations.cleanup.records import Shelved, purge_record, share_of, shelved, write_whole
from dsh_triage.operations.cleanup.redundancy import Staying, files_forced_aside
from dsh_triage.store.checkpoints import checkpoints_in
from dsh_triage.store.database import is_in_database
from dsh_triage.store.home import Store
from dsh_triage.store.kept import plugin_files
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Session, list_sessions, session_in
from dsh_triage.system import durable
from dsh_triage.system.locks import require_lock_to_reach

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


class Relative(NamedTuple):
    """A session with some of the same conversation: a fork, the source of a fork, or the parent of a sub-agent."""

    id: str
    relation: Literal["fork", "source", "parent"]
    is_in_store: bool


@dataclass(frozen=True, slots=True)
class Deletion:
    """`titles` has the sessions that were named, by id. `directories` are those that are in the store.

    `writes` take them out of the shared files, by place. With a `purge` it is for good.
    """

    store: Store
    titles: dict[str, str | None]
    sub_agents: tuple[str, ...]
    directories: tuple[Path, ...]
    side_files: tuple[Path, ...]
    """Their checkpoints, and what the plugin keeps of them."""
    size: int
    relatives: tuple[Relative, ...]
    remarks: tuple[str, ...]
    purge: Purge | None
    writes: dict[str, Write] = field(repr=False)
    seen: tuple[Seen, ...] = field(repr=False)

    @property
    def ids(self) -> tuple[str, ...]:
        return (*self.titles, *self.sub_agents)


def plan_delete(
    store: Store, targets: Sequence[str | Session], *, for_good: bool = False, progress: Progress | None = None
) -> Deletion:
    journal = Journal(store)
    live, shelves, checkpoints = list_sessions(journal.root).sessions, shelved(journal), checkpoints_in(store.home)
    former_ids = set(checkpoints).union(*(each.session_ids for each in shelves.records))
    if for_good:  # A shared file may be all that is left of it.
        former_ids |= {
            each for each in targets if isinstance(each, str) and _out_of_shared_files(store.home, [each])[0]
        }
    named = ids_named(targets, live, former_ids, store, for_good)
    families, places = (
        Families([*live, *_in_records(shelves.records[::-1])]),
        {each.id: each.current.path.parent for each in live},
    )
    by_id = defaultdict(list)
    for session in families.headers:
        by_id[session.id].append(session)
    below: dict[str, None] = {}
    for session in (session for each in named for session in by_id[each]):
        # A copy that was made by hand has the header of its original, whose sub-agents are not the copy's.
        if (own_id := session.id_given(families.headers[session])) == session.id or own_id not in places:
            below |= {each.id: None for each in families.sub_agents_of(session) if for_good or each.id in places}
    tops = [each for each in named if each not in below] or named[:1]
    ids = dict.fromkeys([*tops, *below])
    for each in (each for each in ids if is_in_database(journal.root, each)):
        raise TriageError(tr("{session} is in DSH's database, which dsh-triage cannot change", session=each))
    directories = tuple(each.current.path.parent for each in live if each.id in ids)
    side_files = tuple(path for each in ids for path in (*checkpoints.get(each, ()), *plugin_files(store.home, each)))
    seen = [*map(look_at, directories), *(look_at(store.home / place) for place in SHARED_FILES)]
    writes, remarks = _out_of_shared_files(store.home, ids)
    relatives, purge = list(_relatives(tops, ids, families.headers, places)), None
    if for_good:
        spent = _unused_forks(
            journal, shelves, {each.id for each in relatives if each.relation == "fork"} - set(places)
        )
        relatives = [each for each in relatives if each.id not in spent]
        is_forked = any(each.relation == "fork" for each in relatives)
        purge = plan_purge(journal, frozenset({*ids, *spent}), directories, is_forked, progress)
        remarks += (
            tr("The version of {path} that `undo --force` kept goes too.", path=path)
            for record in shelves.undone
            if record.folder in purge.backups
            for path in files_forced_aside(record, shelves.undos[record.folder])
        )
    logs = {by_id[each][0].current: each for each in tops if by_id[each]}
    return Deletion(
        store,
        dict.fromkeys(tops) | {logs[each.file]: each.facts.title for each in scan(list(logs), progress=progress)},
        tuple(ids)[len(tops) :],
        directories,
        side_files,
        size_of(*directories, *side_files, *((*purge.backups, *purge.files) if purge else ())),
        tuple(relatives),
        tuple(remarks),
        purge,
        writes,
        tuple(seen),
    )


def apply_delete(plan: Deletion) -> Path | None:
    """Gives the folder of the record, or None if it was for good.

    Raises TriageError if DSH is running or the plan has gone stale, or OSError.
    """
    journal = Journal(plan.store)
    require_lock_to_reach(journal.root)
    if plan.writes:
        require_no_dsh(plan.store.home)
    recover(journal)
    _confirm_family(plan)
    actions: list[Action] = [*map(SetAside, (*plan.directories, *plan.side_files)), *plan.writes.values()]
    if plan.purge is None:
        forget(*(directory.name for directory in plan.directories))
        return carry_out(plan.store, plan.seen, actions, "delete")
    try:
        _delete_for_good(journal, plan, plan.purge, actions)
    except OSError as error:
        raise OSError(
            tr("{error}. A part may be gone already; the same command removes the rest", error=error)
        ) from error
    return None


def _delete_for_good(journal: Journal, plan: Deletion, purge: Purge, actions: Sequence[Action]) -> None:
    try:
        if actions:
            carry_out(plan.store, plan.seen, actions, "delete")
            recover(journal)  # It files the record, if there was no room to.
        apply_purge(journal, purge)
    except OSError as error:
        if error.errno not in _NO_SPACE:
            raise
        _purge_without_space(journal, plan, purge)


def _purge_without_space(journal: Journal, plan: Deletion, purge: Purge) -> None:
    """First removes what takes no writing, which makes room for the rest. It keeps no record."""
    if journal.unfinished.exists():
        recover(journal)
    in_store = [each for each in plan.directories if each.exists()]
    unfiled = [
        each.current.path.parent for each in _in_records(filter(None, [journal.interrupted()])) if each.id in purge.ids
    ]
    with exclusive(in_store):
        for seen in (each for each in plan.seen if each.place in in_store):
            seen.confirm()
        remove_files(journal, purge, [*in_store, *unfiled])
        for record in shelved(journal).records:
            if (share := share_of(record, purge.ids)) and share.rest is None:
                purge_record(journal, record, purge.ids)
        # The newest goes last, or DSH would take an older one for the session.
        logs = [log for each in in_store for log in reversed(look_at(each).logs)]
        for path in (*logs, *plan.side_files, *in_store, *unfiled):
            durable.remove(path)
    recover(journal)
    with journal.locked():
        for write in _out_of_shared_files(journal.home, plan.ids)[0].values():
            assert isinstance(write.content, bytes)
            write_whole(write.path.resolve(), [write.content], write.path)
    apply_purge(journal, purge)


def _confirm_family(plan: Deletion) -> None:
    """An undo since the plan may have brought one of them back."""
    ids, planned = plan.purge.ids if plan.purge else set(plan.ids), set(map(os.path.realpath, plan.directories))
    for session in list_sessions(plan.store.whole_root).sessions:
        if session.id in ids and os.path.realpath(session.current.path.parent) not in planned:
            raise gone_stale(session.current.path.parent)


def _in_records(records: Iterable[Record]) -> list[Session]:
    """The sessions whose directories lie in them."""
    saved = (record.saved(step) for record in records for step in record.steps if step.backup and in_root(step.path))
    return [session for path in saved if os.path.isdir(path) and (session := session_in(path))]


def _unused_forks(journal: Journal, shelves: Shelved, forks: set[str]) -> set[str]:
    """Of these forks, those that were taken back before anything had been said in them."""
    staying = Staying(journal, shelves.standing)
    used = [each for each in shelves.undone if not forks.isdisjoint(each.session_ids)]
    used = [each for each in used if not staying.has_all_of(each, shelves.undos[each.folder])]
    return forks.difference(*(each.session_ids for each in (*shelves.standing, *used)))


def _out_of_shared_files(home: Path, ids: Collection[str]) -> tuple[dict[str, Write], list[str]]:
    """By place, and a remark for each file that cannot be edited."""
    writes, remarks = {}, []
    for place in SHARED_FILES:
        try:
            if content := without_sessions(place, home / place, ids):
                writes[place] = Write(home / place, content)
        except TriageError as error:
            remarks.append(tr("{error}. What it has of the session stays.", error=error))
    return writes, remarks


def _relatives(
    tops: Sequence[str], ids: Collection[str], headers: Mapping[Session, Header | None], live: Collection[str]
) -> Iterator[Relative]:
    by_id, forks = {session.id: header for session, header in headers.items() if header}, defaultdict(list)
    for other, header in by_id.items():
        if header.is_seeded and other not in ids:
            forks[header.parent_session].append(other)
    holders = list(ids)
    for holder in holders:
        for other in forks.pop(holder, ()):
            holders.append(other)
            yield Relative(other, "fork", other in live)
    for own in filter(None, map(by_id.get, tops)):
        if (parent := own.parent_session) and parent in by_id and parent not in ids:
            yield Relative(parent, "parent" if own.is_subagent else "source", parent in live)
