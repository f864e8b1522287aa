"""What has become of a change: whether its backups are whole, and whether anybody has worked on from it."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from dsh_triage.changes.content import LogContent, content_of, is_log_name, together
from dsh_triage.changes.inventory import Listed, files_in, is_intact
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import Record, Step, fingerprint, in_root, session_at
from dsh_triage.log.source import generation_at
from dsh_triage.store.listing import session_in
from dsh_triage.system import durable


class Aftermath:
    def __init__(self, journal: Journal, record: Record) -> None:
        self._journal, self._record = journal, record
        self._steps: dict[str | None, list[Step]] = defaultdict(list)
        for step in (step for step in record.steps if in_root(step.path)):
            for session_id in {step.session, session_at(step.to or step.path)}:
                self._steps[session_id].append(step)

    def is_saved_whole(self, step: Step) -> bool:
        record, saved = self._record, self._record.saved(step)
        if step.kind == "write":
            return fingerprint(saved) == step.before
        if not record.stands(step) or not os.path.lexists(saved):
            return not record.stands(step)
        return self._matches_its_successor(step) if step.files is None else is_intact(saved, step.files)

    def new_work_in(self, recorded: str, path: Path, logs_are_unchanged: bool = False) -> Path | None:
        """The first file at `path` that holds more than the change left, and DSH's bookkeeping on opening it."""
        session_id = session_at(recorded)
        for file in files_in(path):
            is_known = (logs_are_unchanged and generation_at(file)) or self._is_as_written(session_id, file)
            if not is_known and (session_id in self._changed_later or not self._adds_nothing(session_id, file)):
                return file
        return None

    def _is_as_written(self, session_id: str | None, file: Path) -> bool:
        return self.written_size(session_id, file) == file.lstat().st_size

    def written_size(self, session_id: str | None, file: Path) -> int | None:
        """How much of the file's start the change wrote for this session, if any."""
        for each in self._written(session_id):
            if each.name.rpartition("/")[2] in ("", file.name) and each.begins(file):
                return file.stat().st_size if each.size is None else each.size
        return None

    def has_rewritten(self, session_id: str | None) -> bool:
        return any(step.kind == "write" and step.backup for step in self._steps[session_id])

    def _written(self, session_id: str | None) -> Iterator[Listed]:
        for step in self._steps[session_id]:
            if step.kind == "write":
                yield from step.files or [Listed("", step.size, step.after)]

    def _backups(self, session_id: str | None) -> list[Path]:
        saved = (self._record.saved(step) for step in self._steps[session_id] if step.backup)
        return [file for place in saved for file in files_in(place)]

    def _adds_nothing(self, session_id: str | None, file: Path) -> bool:
        backups = self._backups(session_id)
        if any(_is_copy(file, each) for each in backups):
            return True
        if not is_log_name(file.name):
            return False
        content, size = content_of(file), self.written_size(session_id, file)
        if size is not None:
            return content.is_within(content_of(file, size))
        # DSH has converted the log, or has cut off an unfinished last write.
        return content.is_within(_in_logs([*backups, *_older_generations(file)]))

    def _matches_its_successor(self, step: Step) -> bool:
        """Versions 1 and 2 have no digests of what they set aside. A moved session can be compared with its copy."""
        for other in self._steps[step.session] if in_root(step.path) else ():
            if other.kind == "write" and (place := self._record.at(other.path)).is_dir():
                session = session_in(place) if fingerprint(place) == other.after else None
                logs = [file.path for file in session.generations] if session else []
                return _in_logs(logs).said <= _in_logs(self._backups(step.session)).said
        return True

    @cached_property
    def _changed_later(self) -> set[str]:
        """What a later change of ours did is no bookkeeping, however little it was."""
        later: set[str] = set()
        for record in reversed(self._journal.records()):
            if record.folder == self._record.folder:
                break
            later |= record.session_ids
        return later


def _is_copy(one: Path, other: Path) -> bool:
    return one.lstat().st_size == other.lstat().st_size and durable.digest_of(one) == durable.digest_of(other)


def _in_logs(files: list[Path]) -> LogContent:
    return together(content_of(file) for file in files if is_log_name(file.name))


def _older_generations(file: Path) -> list[Path]:
    own, session = generation_at(file), session_in(file.parent)
    return (
        [each.path for each in session.generations if (each.version or 0) < (own.version or 0)]
        if own and session
        else []
    )
