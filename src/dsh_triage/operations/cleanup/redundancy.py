"""Proves that an undone record holds nothing that would be missed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from dsh_triage.changes.aftermath import Aftermath
from dsh_triage.changes.content import content_of, is_log_name
from dsh_triage.changes.inventory import files_in
from dsh_triage.changes.journal import SUPERSEDED, Journal
from dsh_triage.changes.record import Record, Step, in_root, place_of
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.store.listing import list_sessions
from dsh_triage.system import durable


class Staying:
    """What the sessions have in the store, and in the `records` that stay."""

    def __init__(self, journal: Journal, records: Iterable[Record]) -> None:
        self._journal = journal
        self._places: dict[str | None, list[Path]] = defaultdict(list)
        for session in list_sessions(journal.root).sessions:
            self._places[session.id].append(session.current.path.parent)
        for record in records:
            for step in _saving_logs(record):
                self._places[step.session].append(record.saved(step))
        self._digests, self._said = cache(self._digests_of), cache(self._said_by)

    def has_all_of(self, record: Record, undos: Sequence[Record]) -> bool:
        """`undos` hold what the undo of `record` displaced. Its attachments are not looked at."""
        if not undos and (record.folder / SUPERSEDED).exists():
            return False
        aftermath = Aftermath(self._journal, record)
        try:
            return not files_forced_aside(record, undos) and all(
                self._has(record, aftermath, step, file)
                for holder in (record, *undos)
                for step in _saving_logs(holder)
                for file in files_in(holder.saved(step))
            )
        except OSError:
            return False

    def _has(self, record: Record, aftermath: Aftermath, step: Step, file: Path) -> bool:
        digest, place = durable.digest_of(file), record.at(place_of(step.path))
        if file.is_symlink() or digest in self._digests(step.session) or digest == durable.digest_of(place):
            return True
        if not is_log_name(file.name):
            return False
        size = aftermath.written_size(step.session, file) if record.action != "import" else None
        is_as_written = size == file.stat().st_size
        # A rewritten log adds only placeholders to its original, which is in the record and is asked about too.
        is_rewritten = size is not None and aftermath.has_rewritten(step.session)
        if is_rewritten and is_as_written:
            return True
        content, header = content_of(file), header_of(LogFile(file))
        lacking = content.said - self._said(step.session)
        if lacking and header and header.is_seeded:
            lacking -= self._said(header.parent_session)
        if lacking and is_rewritten:
            lacking -= content_of(file, size).said
        return not lacking and (content.is_whole or is_as_written)

    def _files_of(self, session_id: str | None) -> Iterator[Path]:
        return (file for place in self._places[session_id] for file in files_in(place))

    def _digests_of(self, session_id: str | None) -> set[str | None]:
        return set(map(durable.digest_of, self._files_of(session_id)))

    def _said_by(self, session_id: str | None) -> set[int]:
        return {each for file in self._files_of(session_id) if is_log_name(file.name) for each in content_of(file).said}


def files_forced_aside(record: Record, undos: Sequence[Record]) -> list[Path]:
    """The places of the files, other than logs, whose newer version the undo of `record` displaced. Raises OSError."""
    written = {step.after for step in record.steps}
    return [
        undo.at(step.path)
        for undo in undos
        for step in _saving_other_files(undo)
        if durable.digest_of(undo.saved(step)) not in written
    ]


def _saving_logs(record: Record) -> Iterator[Step]:
    return (step for step in record.steps if step.backup and in_root(step.path))


def _saving_other_files(record: Record) -> Iterator[Step]:
    """DSH writes `storages/` anew all the time, and undo keeps the newer entries there."""
    steps = (step for step in record.steps if step.backup and not in_root(step.path))
    return (step for step in steps if not step.path.startswith(("storages/", "attachments/")))
