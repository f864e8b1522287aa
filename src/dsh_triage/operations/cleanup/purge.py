"""Removes, for good, what is kept of sessions that have left the store."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.analysis.cache import forget
from dsh_triage.analysis.scan import Progress
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import Record
from dsh_triage.errors import TriageError
from dsh_triage.operations.cleanup.census import Census, attachments_named_in, logs_in
from dsh_triage.operations.cleanup.files import attachments_in, with_image_cache
from dsh_triage.operations.cleanup.records import purge_record, remove_record, scrubbed_copies, share_of, shelved
from dsh_triage.plugin.partial import partial_path
from dsh_triage.store.paths import session_dir_name
from dsh_triage.system import durable
from dsh_triage.text import plural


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
    journal: Journal, ids: Collection[str], directories: Sequence[Path], is_forked: bool, progress: Progress | None
) -> Purge:
    """`directories` are those of the sessions that are still in the store."""
    shelves = shelved(journal)
    shares = [share for record in shelves.records if (share := share_of(record, ids))]
    damaged = _named_after(shelves.unreadable, ids)
    backups = (*(path for share in shares for path in share.paths), *damaged)
    remaining = [f"Whatever the damaged record {each} holds." for each in shelves.unreadable if each not in damaged]
    whole = {share.record.folder for share in shares if share.rest is None}
    for record in (record for record in shelves.records if record.folder not in whole):
        remaining += [f"{each}." for _, each in scrubbed_copies(record, ids) if isinstance(each, TriageError)]
    own_logs, census = logs_in([*directories, *backups]), Census(journal, [*directories, *backups])
    copies = {*census.copies_of(ids), *(path.resolve() for path in own_logs if path.is_symlink() and path.exists())}
    remaining += [f"A copy of its log: {path}" for path in sorted(copies)]
    attachments, kept = _own_attachments(journal.home, own_logs, census, progress)
    files = [*with_image_cache(journal.home, (path for paths in attachments for path in paths))]
    files += filter(Path.exists, (partial_path(journal.home, each) for each in ids))
    if (spilled := _spill_folders(ids)) and is_forked:
        remaining += [f"Long tool output in {folder}, which a fork still names." for folder in spilled]
    else:
        files += spilled
    standing = [share for share in shares if share.record in shelves.standing]
    return Purge(
        frozenset(ids),
        is_forked,
        tuple(share.record for share in standing if share.rest is None),
        tuple(share.record for share in standing if share.rest),
        backups,
        len(attachments),
        tuple(files),
        (*kept, *remaining),
    )


def apply_purge(journal: Journal, planned: Purge) -> None:
    """The newest record, by which the sessions are found again after an interruption, goes last."""
    ids = planned.ids
    with journal.locked():
        # Another session may have come to use an attachment since the plan was made.
        still_unused = plan_purge(journal, ids, (), planned.is_forked, None).files if planned.files else ()
        for path in set(planned.files).intersection(still_unused):
            durable.remove(path)
        for each in ids:
            forget(session_dir_name(each))
        shelves = shelved(journal)
        for folder in _named_after(shelves.unreadable, ids):
            remove_record(folder)
        for record in shelves.records:
            purge_record(journal, record, ids)


def _named_after(folders: Sequence[Path], ids: Collection[str]) -> list[Path]:
    names = set(map(session_dir_name, ids))
    return [folder for folder in folders if folder.name.partition("-")[2] in names]


def _own_attachments(
    home: Path, own_logs: Sequence[Path], census: Census, progress: Progress | None
) -> tuple[list[list[Path]], list[str]]:
    """The files of each attachment that no other log names, and a sentence for those that stay."""
    stored = attachments_in(home)
    if not stored:
        return [], []
    named, doubts = attachments_named_in(own_logs)
    kept = ["Any attachment that only its damaged part named. `dsh-triage clean` finds those."] if doubts else []
    if not (own := named & stored.keys()):
        return [], kept
    shared = own & census.attachments(progress)
    if census.doubts:
        return [], [f"Its {plural(len(own), 'attachment')}, since {census.doubts[0]}."]
    if shared:
        kept.append(f"{plural(len(shared), 'attachment')} that other logs use too.")
    return [stored[each] for each in sorted(own - shared)], kept


def _spill_folders(ids: Collection[str]) -> list[Path]:
    names = [f"session-{hashlib.sha256(each.encode(errors='replace')).hexdigest()[:12]}" for each in ids]
    tops = Path(tempfile.gettempdir()).glob("dsh-spill-*")
    return [top / name for top in sorted(tops) for name in names if os.path.isdir(top / name)]
