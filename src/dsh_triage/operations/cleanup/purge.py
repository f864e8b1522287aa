"""Removes, for good, what is kept of sessions that have left the store."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.analysis.cache import forget
from dsh_triage.analysis.scan import Progress
from dsh_triage.changes.census import Census, attachments_named_in, logs_in
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import Record
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.operations.cleanup.files import attachments_in, with_image_cache
from dsh_triage.operations.cleanup.records import (
    attachments_kept_in,
    purge_record,
    remove_record,
    scrubbed_copies,
    share_of,
    shelved,
)
from dsh_triage.store.attachments import digest_in
from dsh_triage.store.kept import kept_folder, partial_path
from dsh_triage.store.paths import session_dir_name
from dsh_triage.system import durable


@dataclass(frozen=True, slots=True)
class Purge:
    """The changes `given_up` can no longer be undone, and those `narrowed` only for their other sessions.

    `backups` is their part of the records, `files` lie elsewhere, and `remaining` says what it cannot take.
    """

    ids: frozenset[str]
    is_forked: bool
    given_up: tuple[Record, ...]
    narrowed: tuple[Record, ...]
    backups: tuple[Path, ...]
    attachments: int
    files: tuple[Path, ...]
    remaining: tuple[str, ...]


def plan_purge(
    journal: Journal, ids: frozenset[str], directories: Sequence[Path], is_forked: bool, progress: Progress | None
) -> Purge:
    """`directories` are those of the sessions that are still in the store."""
    shelves = shelved(journal)
    shares = [share for record in shelves.records if (share := share_of(record, ids))]
    damaged = _named_after(shelves.unreadable, ids)
    backups = (*(path for share in shares for path in share.paths), *damaged)
    remaining = [
        tr("Whatever the damaged record {folder} holds.", folder=each)
        for each in shelves.unreadable
        if each not in damaged
    ]
    whole = {share.record.folder for share in shares if share.rest is None}
    for record in (record for record in shelves.records if record.folder not in whole):
        remaining += [f"{each}." for _, each in scrubbed_copies(record, ids) if isinstance(each, TriageError)]
    own_logs, census = logs_in([*directories, *backups]), Census(journal, [*directories, *backups], ids)
    copies = {*census.copies_of(ids), *(path.resolve() for path in own_logs if path.is_symlink() and path.exists())}
    remaining += [tr("A copy of its log: {path}", path=path) for path in sorted(copies)]
    stored = attachments_in(journal.home)
    for saved, place in attachments_kept_in(shelves.records).items():
        stored[digest_in(place)].append(saved)
    unused, kept = _own_attachments(stored.keys(), own_logs, census, progress)
    files = [*with_image_cache(journal.home, (path for each in unused for path in stored[each]))]
    files += filter(Path.exists, (place(journal.home, each) for each in ids for place in (partial_path, kept_folder)))
    if (spilled := _spill_folders(ids)) and is_forked:
        remaining += [tr("Long tool output in {folder}, which a fork still names.", folder=each) for each in spilled]
    else:
        files += spilled
    folders = {record.folder for record in shelves.standing}
    standing = [share for share in shares if share.record.folder in folders]
    return Purge(
        ids,
        is_forked,
        tuple(share.record for share in standing if share.rest is None),
        tuple(share.record for share in standing if share.rest),
        backups,
        len(unused),
        tuple(files),
        (*kept, *remaining),
    )


def apply_purge(journal: Journal, planned: Purge) -> None:
    """The newest record, by which the sessions are found again after an interruption, goes last."""
    with journal.locked():
        remove_files(journal, planned, ())
        shelves = shelved(journal)
        for folder in _named_after(shelves.unreadable, planned.ids):
            remove_record(folder)
        for record in shelves.records:
            purge_record(journal, record, planned.ids)


def remove_files(journal: Journal, planned: Purge, directories: Sequence[Path]) -> None:
    """Those outside the records, and what is cached. Another session may have come to use an attachment meanwhile."""
    still_unused = plan_purge(journal, planned.ids, directories, planned.is_forked, None).files if planned.files else ()
    for path in set(planned.files).intersection(still_unused):
        durable.remove(path)
    forget(*map(session_dir_name, planned.ids))


def _named_after(folders: Sequence[Path], ids: Collection[str]) -> list[Path]:
    names = set(map(session_dir_name, ids))
    return [folder for folder in folders if folder.name.partition("-")[2] in names]


def _own_attachments(
    stored: Collection[str], own_logs: Sequence[Path], census: Census, progress: Progress | None
) -> tuple[list[str], list[str]]:
    """The hashes that no other log names, and sentences for the attachments that stay."""
    if not stored:
        return [], []
    named, flaws = attachments_named_in(own_logs)
    kept = [tr("Any attachment that only its damaged part named. `dsh-triage clean` finds those.")] if flaws else []
    if not (own := named.intersection(stored)):
        return [], kept
    shared = set() if census.is_in_doubt else own & census.attachments(progress)
    if census.is_in_doubt:
        sentence = trn(
            "{count} attachment, since {reason}. `dsh-triage clean` frees it later.",
            "{count} attachments, since {reason}. `dsh-triage clean` frees them later.",
            len(own),
            reason=[*census.doubts, *census.unfound][0],
        )
        return [], [sentence]
    if count := len(shared):
        kept.append(
            trn("{count} attachment that other logs use too.", "{count} attachments that other logs use too.", count)
        )
    return sorted(own - shared), kept


def _spill_folders(ids: Collection[str]) -> list[Path]:
    names = [f"session-{hashlib.sha256(each.encode(errors='replace')).hexdigest()[:12]}" for each in ids]
    tops = Path(tempfile.gettempdir()).glob("dsh-spill-*")
    return [top / name for top in sorted(tops) for name in names if os.path.isdir(top / name)]
