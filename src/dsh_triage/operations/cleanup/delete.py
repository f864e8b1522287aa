"""Takes a session out of a home with all that hangs on it: into a record, or for good."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.changes.actions import Action, Seen, SetAside, Write, gone_stale, look_at
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import REGISTRY, in_root
from dsh_triage.changes.shared_files import OLD_CHECKPOINTS, SCHEDULES, SHARED_FILES, without_sessions
from dsh_triage.changes.transaction import recover
from dsh_triage.changes.writes import carry_out, require_no_dsh
from dsh_triage.errors import TriageError
from dsh_triage.log.header import Header
from dsh_triage.operations.cleanup.files import checkpoints_in, size_of
from dsh_triage.operations.cleanup.purge import Purge, apply_purge, plan_purge
from dsh_triage.operations.cleanup.records import Shelved, shelved
from dsh_triage.store.home import Store
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Session, list_sessions, session_in
from dsh_triage.system.places import is_same_place

_MATCHES_SHOWN = 8
_ENTRIES = {REGISTRY: "place in the workspace", SCHEDULES: "schedules", OLD_CHECKPOINTS: "checkpoint"}


class Relative(NamedTuple):
    """Another session that holds some of the same conversation."""

    id: str
    relation: str
    """`fork`, `source` for what it is a fork of, or `parent` for what it is a sub-agent of."""
    is_in_store: bool


@dataclass(frozen=True, slots=True)
class Deletion:
    """`ids` are the session's and then its sub-agents', and `directories` those of them that are in the store.

    `entries` name what else goes. With a `purge` it is for good, and `size` is then all that it frees.
    """

    store: Store
    ids: tuple[str, ...]
    title: str | None
    directories: tuple[Path, ...]
    size: int
    entries: tuple[str, ...]
    relatives: tuple[Relative, ...]
    remarks: tuple[str, ...]
    purge: Purge | None
    actions: tuple[Action, ...] = field(repr=False)
    seen: tuple[Seen, ...] = field(repr=False)


def plan_delete(
    store: Store, target: str | Session, *, for_good: bool = False, progress: Progress | None = None
) -> Deletion:
    """`target` may be an id or part of one. For good, it may be of a session that has already left the store."""
    journal = Journal(store)
    live, shelves = list_sessions(journal.root).sessions, shelved(journal)
    former, checkpoints = _in_records(shelves), checkpoints_in(store.home)
    live_ids, recorded_ids = {each.id for each in live}, (each.session_ids for each in shelves.records)
    session_id = _id_of(target, live, set(checkpoints).union(*recorded_ids), store, for_good)
    families, named = Families([*live, *former]), [each for each in (*live, *former) if each.id == session_id]
    # A copy that was made by hand has the header of its original, whose sub-agents are not the copy's.
    tops = (each for each in named if each.id_given(families.headers[each]) not in live_ids - {session_id})
    below = (each.id for top in tops for each in families.sub_agents_of(top) if for_good or each.id in live_ids)
    ids = tuple(dict.fromkeys([session_id, *below]))
    directories = tuple(each.current.path.parent for wanted in ids for each in live if each.id == wanted)
    own_checkpoints = [path for each in ids for path in checkpoints.get(each, ())]
    seen = [*map(look_at, directories), *(look_at(store.home / place) for place in SHARED_FILES)]
    writes, remarks = _out_of_shared_files(store.home, ids)
    entries = [_ENTRIES[place] for place in ([OLD_CHECKPOINTS] if own_checkpoints else []) + [*writes]]
    relatives, purge = list(_relatives(ids, families.headers, live_ids)), None
    if for_good:
        spent = shelves.undone_forks() & {each.id for each in relatives if each.relation == "fork"} - live_ids
        relatives = [each for each in relatives if each.id not in spent]
        is_forked = any(each.relation == "fork" for each in relatives)
        purge = plan_purge(journal, {*ids, *spent}, directories, is_forked, progress)
    return Deletion(
        store,
        ids,
        next((each.facts.title for each in scan([each.current for each in named[:1]], progress=progress)), None),
        directories,
        size_of(*directories, *own_checkpoints, *((*purge.backups, *purge.files) if purge else ())),
        tuple(dict.fromkeys(entries)),
        tuple(relatives),
        tuple(remarks),
        purge,
        (*map(SetAside, (*directories, *own_checkpoints)), *writes.values()),
        tuple(seen),
    )


def apply_delete(plan: Deletion) -> Path | None:
    """Gives the folder of the record, or None if it was for good.

    Raises TriageError if DSH is running or the plan has gone stale, or OSError.
    """
    journal = Journal(plan.store)
    refuse_delete_under_dsh(plan)
    recover(journal)
    _confirm_family(plan)
    folder = carry_out(plan.store, plan.seen, plan.actions, "delete") if plan.actions else None
    if plan.purge is None:
        return folder
    try:
        apply_purge(journal, plan.purge)
    except OSError as error:
        raise OSError(f"{error}. The session has left the store; the same command purges the rest") from error
    return None


def refuse_delete_under_dsh(plan: Deletion) -> None:
    if any(isinstance(action, Write) for action in plan.actions):
        require_no_dsh(plan.store.home, "its list of workspaces and sessions")


def _confirm_family(plan: Deletion) -> None:
    """An undo since the plan may have brought one of them back."""
    for session in list_sessions(plan.store.whole_root).sessions:
        place = session.current.path.parent
        if session.id in (plan.purge.ids if plan.purge else plan.ids) and not any(
            is_same_place(place, each) for each in plan.directories
        ):
            raise gone_stale(place)


def _in_records(shelves: Shelved) -> list[Session]:
    """The sessions whose directories lie in our records, newest first."""
    records = shelves.records[::-1]
    saved = (record.saved(step) for record in records for step in record.steps if step.backup and in_root(step.path))
    return [session for path in saved if os.path.isdir(path) and (session := session_in(path))]


def _out_of_shared_files(home: Path, ids: Collection[str]) -> tuple[dict[str, Write], list[str]]:
    """By place, and a remark for each file that cannot be edited."""
    writes, remarks = {}, []
    for place in SHARED_FILES:
        try:
            if content := without_sessions(place, home / place, ids):
                writes[place] = Write(home / place, content)
        except TriageError as error:
            remarks.append(f"{error}. What it has of the session stays.")
    return writes, remarks


def _id_of(target: str | Session, live: list[Session], former: set[str], store: Store, for_good: bool) -> str:
    word, ids = target if isinstance(target, str) else target.id, [each.id for each in live]
    known = {*ids, *former}
    matches = [word] if word in known else sorted(each for each in known if word and word.lower() in each.lower())
    if not for_good:
        matches = [each for each in matches if each in ids] or matches
    if not matches:
        raise TriageError(f"no session in {store.root} matches {word}. `dsh-triage ls` lists them")
    if len(matches) > 1:
        raise TriageError(f"{word} is ambiguous: it matches {', '.join(matches[:_MATCHES_SHOWN])}")
    if ids.count(matches[0]) > 1:
        places = " and ".join(str(each.directory) for each in live if each.id == matches[0])
        raise TriageError(f"{matches[0]} is in {places}. Set one aside first, with `dsh-triage quarantine PATH`")
    if matches[0] not in ids and not for_good:
        raise TriageError(f"{matches[0]} has left the store already. --for-good purges what is kept of it")
    return matches[0]


def _relatives(ids: Collection[str], headers: Mapping[Session, Header | None], live: set[str]) -> Iterator[Relative]:
    by_id = {session.id: header for session, header in headers.items() if header}
    holders = list(ids)
    for holder in holders:
        for other, header in by_id.items():
            if header.parent_session == holder and header.is_seeded and other not in holders:
                holders.append(other)
                yield Relative(other, "fork", other in live)
    own = by_id.get(holders[0])
    if own and own.parent_session and own.parent_session in by_id:
        yield Relative(own.parent_session, "parent" if own.is_subagent else "source", own.parent_session in live)
