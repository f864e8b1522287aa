"""Frees, for good, what nothing in a home needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from dsh_triage.analysis.cache import forget
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.verdicts import judged
from dsh_triage.changes.census import Census
from dsh_triage.changes.content import content_of
from dsh_triage.changes.journal import QUARANTINE, Journal
from dsh_triage.changes.other_roots import forget_missing_roots
from dsh_triage.changes.record import Record
from dsh_triage.changes.transaction import exclusive, recover
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.files import attachments_in, size_of, with_image_cache
from dsh_triage.operations.cleanup.records import attachments_kept_in, give_back, remove_record, shelved
from dsh_triage.operations.cleanup.redundancy import Staying
from dsh_triage.store.attachments import digest_in
from dsh_triage.store.checkpoints import checkpoints_in, owner_of_checkpoint
from dsh_triage.store.home import Store
from dsh_triage.store.kept import plugin_files
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.paths import session_dir_name
from dsh_triage.system import durable
from dsh_triage.system.locks import require_lock_to_reach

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
    """`removables` go, and those `on_request` would with `generations`, `backups_days` or `missing`.

    `given_up` can then no longer be undone, and `displaced` are undone records that hold what the store lacks.
    `held_back` says why attachments and checkpoints are left alone, and `overruled` which doubts `missing` sets aside.
    """

    store: Store
    generations: bool
    backups_days: int | None
    missing: bool
    removables: tuple[Removable, ...]
    on_request: tuple[Removable, ...]
    given_up: tuple[Record, ...]
    displaced: tuple[Record, ...]
    session_ids: frozenset[str]
    """Those of the records that go."""
    given_back: dict[Path, Path] = field(repr=False)
    """The attachments in those records that a log may need, with their places in the home."""
    held_back: tuple[str, ...] = ()
    overruled: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return sum(removable.size for removable in self.removables)

    @property
    def paths(self) -> set[Path]:
        return {path for removable in self.removables for path in removable.paths}

    def paths_of(self, kind: Kind) -> list[Path]:
        return [path for removable in self.removables if removable.kind is kind for path in removable.paths]


def plan_clean(
    store: Store,
    *,
    generations: bool = False,
    backups_days: int | None = None,
    missing: bool = False,
    progress: Progress | None = None,
) -> Cleaning:
    """With `backups_days`, also the backups that are at least that old. A quarantine is never cleaned.

    `missing` takes the logs that cannot be found for gone.
    """
    if backups_days is not None and backups_days < 0:
        raise TriageError(tr("the age of a backup cannot be below 0 days"))

    def is_expired(record: Record) -> bool:
        return backups_days is not None and _age_in_days(record) >= backups_days

    journal = Journal(store)
    shelves = shelved(journal)
    standing = [each for each in shelves.standing if each.action == QUARANTINE or not is_expired(each)]
    staying, redundant, precious = Staying(journal, standing), list[Record](), list[Record]()
    for record in shelves.undone:
        (redundant if staying.has_all_of(record, shelves.undos[record.folder]) else precious).append(record)
    undoable = [each for each in shelves.standing if each.action != QUARANTINE]
    given_up, displaced = tuple(filter(is_expired, undoable)), tuple(filter(is_expired, precious))
    old_logs = list(_spare_generations(journal, standing, progress))
    leaving = [each for record in (*redundant, *given_up, *displaced) for each in shelves.within(record)]
    plan = Cleaning(
        store,
        generations,
        backups_days,
        missing,
        _filled(
            _removable(Kind.UNDONE, [each.folder for each in redundant]),
            _removable(Kind.BACKUPS, [each.folder for each in (*given_up, *displaced)]),
            _removable(Kind.GENERATIONS, old_logs if generations else []),
        ),
        _filled(
            _removable(Kind.GENERATIONS, [] if generations else old_logs),
            _removable(Kind.BACKUPS, [each.folder for each in (*undoable, *precious)] if backups_days is None else []),
        ),
        given_up,
        displaced,
        frozenset(each for record in leaving for each in record.session_ids),
        attachments_kept_in(leaving),
    )
    return _with_unused(journal, plan, progress)


def apply_clean(plan: Cleaning) -> None:
    """It cannot be undone. Raises TriageError if any of it has come to be needed since the plan, or OSError."""
    journal = Journal(plan.store)
    require_lock_to_reach(journal.root)
    recover(journal)
    with exclusive(path.parent for path in plan.paths_of(Kind.GENERATIONS)), journal.locked():
        now = plan_clean(plan.store, generations=plan.generations, backups_days=plan.backups_days, missing=plan.missing)
        # What a later plan would also take stays, and may need what this one takes.
        if (now.paths, now.displaced, now.overruled) != (plan.paths, plan.displaced, plan.overruled):
            raise TriageError(tr("the home has changed since the plan was made, so nothing was removed. Try again"))
        give_back(now.given_back)
        orphans = (owner_of_checkpoint(path.name) or "" for path in plan.paths_of(Kind.CHECKPOINTS))
        forget(*map(session_dir_name, {*plan.session_ids, *orphans}))
        for removable in plan.removables:
            for path in removable.paths:
                if removable.kind in (Kind.UNDONE, Kind.BACKUPS):
                    remove_record(path)
                else:
                    durable.remove(path)
        if plan.missing:
            forget_missing_roots(journal.home)


def _filled(*removables: Removable) -> tuple[Removable, ...]:
    return tuple(removable for removable in removables if removable.items)


def _removable(kind: Kind, paths: Sequence[Path], items: int | None = None) -> Removable:
    return Removable(kind, len(paths) if items is None else items, size_of(*paths), tuple(paths))


def _age_in_days(record: Record) -> float:
    return max(0, (datetime.now(UTC).timestamp() - datetime.fromisoformat(record.time).timestamp()) / _DAY_SECONDS)


def _spare_generations(journal: Journal, standing: Sequence[Record], progress: Progress | None) -> Iterator[Path]:
    """Those of which a sound newer one has every event. A change that can still be undone may need its session's."""
    changed = {each for record in standing for each in record.session_ids}
    sessions = [
        each
        for each in list_sessions(journal.root).sessions
        if each.generations[1:] and each.id not in changed and not each.is_in_database
    ]
    found = {each.file: each for each in scan([file for s in sessions for file in s.generations], progress=progress)}
    # An older DSH may still read the older generation.
    found |= {each.file: each for each in judged((found[session.current] for session in sessions), journal.home)}
    for session in sessions:
        current, *older = map(found.__getitem__, session.generations)
        if current.passes and (
            sound := [each.file.path for each in older if each.passes and each.version != current.version]
        ):
            content = content_of(current.file.path)
            yield from (path for path in sound if content_of(path).is_within(content))


def _with_unused(journal: Journal, plan: Cleaning, progress: Progress | None) -> Cleaning:
    """Adds the checkpoints and attachments that no log which stays has a use for, or why they are left alone."""
    checkpoints, attachments = checkpoints_in(journal.home), attachments_in(journal.home)
    if not (checkpoints or attachments or plan.given_back):
        return plan
    census = Census(journal, plan.paths)
    if census.doubts:
        reasons = (tr("Attachments and checkpoints are left alone: {reason}.", reason=each) for each in census.doubts)
        return replace(plan, held_back=tuple(reasons))
    named = census.attachments(progress) if attachments or plan.given_back else set()
    unused = sorted(attachments.keys() - named)
    held_back = [tr("Attachments are left alone: {reason}.", reason=each) for each in census.doubts if unused]
    unused = [] if census.doubts else unused
    paths = with_image_cache(journal.home, (path for each in unused for path in attachments[each]))
    left_behind = [path for each in census.missing for path in (*plugin_files(journal.home, each), *checkpoints[each])]
    removables = _filled(
        _removable(Kind.CHECKPOINTS, left_behind, len(census.missing)),
        _removable(Kind.ATTACHMENTS, paths, len(unused)),
    )
    if census.unfound and not plan.missing:
        held_back += [
            tr("Attachments and checkpoints are left alone: {reason}.", reason=each) for each in census.unfound
        ]
        return replace(
            plan,
            on_request=plan.on_request + removables,
            held_back=tuple(held_back if removables or census.doubts else ()),
        )
    needed = {saved: place for saved, place in plan.given_back.items() if census.doubts or digest_in(place) in named}
    overruled = tuple(census.unfound if removables else ())
    return replace(
        plan,
        removables=plan.removables + removables,
        given_back=needed,
        held_back=tuple(held_back),
        overruled=overruled,
    )
