"""Frees, for good, what nothing in a home needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.changes.journal import QUARANTINE, Journal
from dsh_triage.changes.record import Record
from dsh_triage.changes.transaction import exclusive, recover
from dsh_triage.changes.writes import DshIsRunning, require_no_dsh
from dsh_triage.errors import TriageError
from dsh_triage.operations.cleanup.census import Census
from dsh_triage.operations.cleanup.files import attachments_in, checkpoints_in, size_of, with_image_cache
from dsh_triage.operations.cleanup.records import remove_record, shelved
from dsh_triage.store.home import Store
from dsh_triage.store.listing import list_sessions
from dsh_triage.system import durable

_DAY_SECONDS = 86_400


class Kind(StrEnum):
    """In the order of removal, so that an interruption leaves no log without its attachments."""

    UNDONE = "undone"
    BACKUPS = "backups"
    GENERATIONS = "oldGenerations"
    CHECKPOINTS = "checkpoints"
    ATTACHMENTS = "attachments"


@dataclass(frozen=True, slots=True)
class Removable:
    kind: Kind
    items: int
    size: int
    paths: tuple[Path, ...]


@dataclass(frozen=True, slots=True)
class Cleaning:
    """`heaps` go, and those `on_request` would with `generations` or `backups_days`.

    `given_up` can then no longer be undone, and `displaced` are undone records that hold the only copy of newer work.
    `held_back` says why attachments and checkpoints are left alone, if they are.
    """

    store: Store
    generations: bool
    backups_days: int | None
    heaps: tuple[Removable, ...]
    on_request: tuple[Removable, ...]
    given_up: tuple[Record, ...]
    displaced: tuple[Record, ...]
    held_back: tuple[str, ...]

    @property
    def size(self) -> int:
        return sum(heap.size for heap in self.heaps)

    @property
    def paths(self) -> set[Path]:
        return {path for heap in self.heaps for path in heap.paths}


def plan_clean(
    store: Store, *, generations: bool = False, backups_days: int | None = None, progress: Progress | None = None
) -> Cleaning:
    """With `backups_days`, also the backups that are at least that old. A quarantine is never cleaned."""
    if backups_days is not None and backups_days < 0:
        raise TriageError("the age of a backup cannot be below 0 days")
    journal = Journal(store)
    shelves = shelved(journal)
    undone = [each for each in shelves.spent if each.folder == journal.undone(each.folder)]
    precious = [each for each in undone if shelves.holds_newer_work(each)]
    backups = [*(each for each in shelves.standing if each.action != QUARANTINE), *precious]
    expired = [each for each in backups if backups_days is not None and _age_in_days(each) >= backups_days]
    old_logs = list(_spare_generations(journal, [each for each in shelves.standing if each not in expired], progress))
    heaps = [
        _heap(Kind.UNDONE, [each.folder for each in undone if each not in precious]),
        _heap(Kind.BACKUPS, [each.folder for each in expired]),
        _heap(Kind.GENERATIONS, old_logs if generations else []),
    ]
    on_request = [
        _heap(Kind.GENERATIONS, [] if generations else old_logs),
        _heap(Kind.BACKUPS, [each.folder for each in backups] if backups_days is None else []),
    ]
    unused, held_back = _unused(journal, [path for heap in heaps for path in heap.paths], progress)
    return Cleaning(
        store,
        generations,
        backups_days,
        tuple(heap for heap in (*heaps, *unused) if heap.items),
        tuple(heap for heap in on_request if heap.items),
        tuple(each for each in expired if each not in precious),
        tuple(each for each in expired if each in precious),
        tuple(held_back),
    )


def apply_clean(plan: Cleaning) -> None:
    """It cannot be undone. Raises TriageError if any of it has come to be needed since the plan, or OSError."""
    journal = Journal(plan.store)
    recover(journal)
    sessions = {path.parent for heap in plan.heaps if heap.kind is Kind.GENERATIONS for path in heap.paths}
    with exclusive(sessions), journal.locked():
        now = plan_clean(plan.store, generations=plan.generations, backups_days=plan.backups_days)
        # What a later plan would also take stays, and may need what this one takes.
        if now.paths != plan.paths:
            raise TriageError("the home has changed since the plan was made, so nothing was removed. Try again")
        for heap in plan.heaps:
            for path in heap.paths:
                if heap.kind in (Kind.UNDONE, Kind.BACKUPS):
                    remove_record(path)
                else:
                    durable.remove(path)


def _heap(kind: Kind, paths: Sequence[Path], items: int | None = None) -> Removable:
    return Removable(kind, len(paths) if items is None else items, size_of(*paths), tuple(paths))


def _age_in_days(record: Record) -> float:
    return max(0, (datetime.now(UTC).timestamp() - datetime.fromisoformat(record.time).timestamp()) / _DAY_SECONDS)


def _spare_generations(journal: Journal, standing: Sequence[Record], progress: Progress | None) -> Iterator[Path]:
    """Those that a sound newer one goes on from. A change that can still be undone may need its session's."""
    changed = {each for record in standing for each in record.session_ids}
    sessions = [
        each for each in list_sessions(journal.root).sessions if each.generations[1:] and each.id not in changed
    ]
    found = {each.file: each for each in scan([file for s in sessions for file in s.generations], progress=progress)}
    for session in sessions:
        current, *older = map(found.__getitem__, session.generations)
        if current.passes:
            ends = {*current.facts.reopened_after, current.facts.last_time}
            for each in older:
                if each.passes and each.version != current.version and each.facts.last_time in ends:
                    yield each.file.path


def _unused(journal: Journal, leaving: Sequence[Path], progress: Progress | None) -> tuple[list[Removable], list[str]]:
    """The checkpoints and attachments that no log which stays has a use for, and why any are left alone."""
    checkpoints, attachments = checkpoints_in(journal.home), attachments_in(journal.home)
    if not (checkpoints or attachments):
        return [], []
    try:
        require_no_dsh(journal.home, "them")
    except DshIsRunning:
        return [], [
            "Attachments and checkpoints are left alone: DSH is running, and may hold some that no log has yet."
        ]
    census = Census(journal, leaving)
    if census.doubts:
        return [], [f"Attachments and checkpoints are left alone: {each}." for each in census.doubts]
    orphans = sorted(checkpoints.keys() - census.session_ids())
    heaps = [_heap(Kind.CHECKPOINTS, [path for each in orphans for path in checkpoints[each]])]
    unused = sorted(attachments.keys() - census.attachments(progress)) if attachments else []
    if unused and census.doubts:
        return heaps, [f"Attachments are left alone: {each}." for each in census.doubts]
    paths = with_image_cache(journal.home, (path for each in unused for path in attachments[each]))
    return [*heaps, _heap(Kind.ATTACHMENTS, paths, len(unused))], []
