"""Changes with several records, of which one session's part can be undone alone."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from dsh_triage.changes.actions import Write, look_at
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import REGISTRY, Record, write_manifest
from dsh_triage.changes.registry import without_edit
from dsh_triage.changes.writes import carry_out
from dsh_triage.store.home import Store


def latest_change(records: Sequence[Record]) -> list[Record]:
    """The first of these, which are newest first, and those of its group."""
    return [records[0], *(each for each in records[1:] if each.group and each.group == records[0].group)]


def is_registry_part(record: Record) -> bool:
    """Whether it is the one write of the registry for many sessions of a group."""
    return record.group is not None and all(step.path == REGISTRY for step in record.steps)


def entries_named(record: Record, targets: Collection[str]) -> frozenset[str]:
    """Of a registry part, the sessions that these targets mean. None of them, if the whole record is meant."""
    ids = record.sessions if is_registry_part(record) else ()
    meant = [{word} if word in ids else {each for each in ids if word.lower() in each.lower()} for word in targets]
    named = frozenset().union(*meant)
    return named if all(meant) and len(named) < len(ids) else frozenset()


def undo_entries(store: Store, record: Record, ids: Collection[str]) -> Path:
    """Takes back what a registry part did for these sessions. It goes on standing for the others."""
    journal, seen = Journal(store), look_at(record.at(REGISTRY))
    edited = without_edit(record.saved(record.steps[0]), record.written_registry, seen.place, ids)
    is_due = edited and edited != seen.place.read_bytes()
    folder = carry_out(store, seen, [Write(seen.place, edited)], "undo") if edited and is_due else None
    with journal.locked():
        rest = replace(record, sessions=tuple(each for each in record.sessions if each not in ids))
        write_manifest(rest)
        journal.rename(rest)
        return journal.retire(folder) if folder else journal.directory
