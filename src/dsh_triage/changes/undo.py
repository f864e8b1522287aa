"""Takes back changes, byte for byte."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_triage.changes.groups import entries_named, is_registry_part, latest_change, undo_entries
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import MANIFEST, Record, in_root
from dsh_triage.changes.reversal import Reversal
from dsh_triage.changes.transaction import recover
from dsh_triage.changes.writes import carry_out
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.store.home import Store, find_store, store_at
from dsh_triage.store.paths import is_bucket_name
from dsh_triage.store.targets import select
from dsh_triage.system import durable


@dataclass(frozen=True, slots=True)
class Undo:
    """`obstacle` says why it needs force, and `refusal` why not even that helps.

    `earlier` counts the older changes to its sessions that will still stand.
    """

    store: Store
    record: Record
    obstacle: str = ""
    earlier: int = 0
    refusal: str = ""
    remarks: tuple[str, ...] = ()
    only: frozenset[str] = frozenset()
    """If the record enters many sessions in the registry, and it is undone for just these."""


def store_for_undo(targets: Sequence[str], home: Path | None = None, sessions_root: Path | None = None) -> Store:
    """The store that the targets lie in. What they name may be in quarantine, and so no longer there."""
    for path in filter(None, map(_as_path, targets)):
        if bucket := next((each for each in (path, *path.parents[:2]) if is_bucket_name(each.name)), None):
            return store_at(bucket.parent, home)
        if path.is_dir() and not (path / MANIFEST).exists() and (store := select([path], home).store):
            return store
    return find_store(home, sessions_root)


def plan_undo(store: Store, targets: Sequence[str | Path] = ()) -> list[Undo]:
    """The latest change to each session named, newest first. A root or a bucket, or no target, means every change."""
    journal = Journal(store)
    records = journal.records()[::-1]
    targets = [targets] if isinstance(targets, str | Path) else targets
    wanted: dict[Path, list[str]] = {}
    for target in targets or [store.root]:
        for each in _named(target, records, journal):
            wanted.setdefault(each.folder, []).append(str(target))
    earlier = Counter(each for record in records if record.folder not in wanted for each in record.session_ids)
    later: dict[str, Record] = {}
    plans = []
    for record in records:
        newer = [later[each] for each in record.session_ids if each in later]
        if record.folder not in wanted:
            earlier.subtract(record.session_ids)
        elif only := entries_named(record, wanted[record.folder]):
            plans.append(Undo(store, record, only=only))
        else:
            plan = Undo(store, record, earlier=max((earlier[each] for each in record.session_ids), default=0))
            # What an older change left can be compared only once the newer one is undone.
            is_exposed = journal.is_settled and not any(each.folder in wanted for each in newer)
            plans.append(_examined(journal, plan, newer) if is_exposed else plan)
        if not is_registry_part(record):
            later.update(dict.fromkeys(record.session_ids, record))
    return plans


def apply_undo(undo: Undo, *, force: bool = False) -> Path:
    """Gives the folder of the spent record. With `force`, newer versions are kept there."""
    journal, record = Journal(undo.store), undo.record
    settled = recover(journal)
    if record.folder in (journal.unfinished, journal.finished):
        if settled is None:
            return journal.directory
        record = journal.read(settled)
    elif settled == journal.undone(record.folder):
        return settled
    if not (record.folder / MANIFEST).exists():
        raise TriageError(tr("this change to {session} has been undone already", session=record.session))
    if undo.only:
        return undo_entries(undo.store, record, undo.only)
    reversal = Reversal(journal, record)
    if reversal.refusal:
        raise TriageError(reversal.refusal)
    if reversal.obstacles and not force:
        raise TriageError(needs_force(reversal.obstacles[0]))
    if not (actions := reversal.actions()):
        with journal.locked():
            return journal.retire(record.folder)
    folder = carry_out(undo.store, reversal.seen, actions, "undo", undoes=record)
    spent = replace(record, folder=folder)
    with suppress(OSError):
        for step in spent.steps:
            if step.kind == "set-aside":
                durable.remove(spent.saved(step))
    return folder


def needs_force(obstacle: str) -> str:
    return tr("{obstacle}. Use --force to go ahead; that version is then kept too", obstacle=obstacle)


def _examined(journal: Journal, undo: Undo, newer: list[Record]) -> Undo:
    reversal = Reversal(journal, undo.record)
    obstacle = "; ".join(reversal.obstacles[:3])
    if obstacle and newer:
        obstacle = tr(
            "{obstacle}. Undo the later {action} of {session} first",
            obstacle=obstacle,
            action=newer[0].action_words,
            session=newer[0].session,
        )
    return replace(undo, obstacle=obstacle, refusal=reversal.refusal, remarks=tuple(reversal.remarks))


def _as_path(target: str | Path) -> Path | None:
    is_path = isinstance(target, Path) or "/" in target or os.sep in target or os.path.isdir(target)
    return Path(os.path.abspath(os.path.expanduser(target))) if is_path else None


def _named(target: str | Path, records: list[Record], journal: Journal) -> list[Record]:
    found = [record for record in records if target in (*record.session_ids, record.session, record.group)]
    if not found and (path := _as_path(target)):
        if path.resolve() in (journal.home.resolve(), journal.root.resolve()):
            return records
        if path.resolve().parent == journal.root.resolve():
            return [
                record
                for record in records
                if any(in_root(each) and each.split("/")[1] == path.name for each in _paths(record))
            ]
        found = [record for record in records if path.resolve() == record.folder.resolve()] or _at(
            path, records, journal
        )
    elif not found:
        word = str(target).lower()
        names = sorted({each for record in records for each in record.sessions if word and word in each.lower()})
        if len(names) > 1:
            raise TriageError(tr("{word} is ambiguous: it matches {names}", word=target, names=", ".join(names[:8])))
        found = [each for each in records if word and any(word in name.lower() for name in each.session_ids)]
    if not found:
        raise TriageError(
            tr(
                "nothing to undo for {target}: `dsh-triage undo` lists the changes made to {folder}",
                target=target,
                folder=journal.root,
            )
        )
    return latest_change(found)


def _at(path: Path, records: list[Record], journal: Journal) -> list[Record]:
    """The changes to this path or to something in it; failing that, those to its directory as a whole."""
    try:
        wanted = journal.relative(path)
    except TriageError:
        return []
    within = [record for record in records if any(f"{each}/".startswith(f"{wanted}/") for each in _paths(record))]
    return within or [record for record in records if wanted.rpartition("/")[0] in _paths(record)]


def _paths(record: Record) -> list[str]:
    return [path for step in record.steps for path in (step.path, step.to) if path]
