"""Works out the change that takes a record back, from the home as it is now."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from dsh_triage.changes.actions import Action, Move, Seen, SetAside, Write, look_at
from dsh_triage.changes.record import REGISTRY, Record, Step, fingerprint, in_root, place_of
from dsh_triage.changes.registry import without_edit
from dsh_triage.changes.shared_files import SCHEDULES, with_schedules_from
from dsh_triage.errors import TriageError
from dsh_triage.log.reader import open_log
from dsh_triage.store.checkpoints import single_file_path
from dsh_triage.store.listing import Namesakes, list_sessions, session_in
from dsh_triage.system.shell import command_line


class Reversal:
    """`obstacles` say what newer work the actions would push aside, and `refusal` why they must not be taken at all."""

    def __init__(self, record: Record) -> None:
        self.obstacles: list[str] = []
        self.remarks: list[str] = []
        self.refusal = ""
        self._record = record
        self._moved = {step.path: step.to for step in record.steps if step.to and record.at(step.to).exists()}
        self._cleared: dict[Path, None] = {}
        self._writes: list[Write] = []
        self._checkpoints: list[Write] = []
        self._moves: list[Move] = []
        self._attachments: list[Path] = []
        # The look comes before any reading, so that whatever is written meanwhile stops the change.
        places = dict.fromkeys(self._now(place_of(step.path)) for step in record.steps)
        self.seen: list[Seen] = [look_at(place) for place in places]
        for step in reversed(record.steps):
            self._reverse(step)
        self._clear_newer_generations()
        self._clear_namesakes()
        self._clear_unused_attachments()
        self._compare_encodings()

    @property
    def actions(self) -> list[Action]:
        """No id is ever in two places, and a session that stays always has a log."""
        written = {write.path for write in self._writes}
        first = [SetAside(path) for path in self._cleared if path.is_dir() or path in written]
        last = [SetAside(path) for path in self._cleared if not (path.is_dir() or path in written)]
        actions: list[Action] = [*first, *self._writes, *last, *self._moves]
        if actions or any(fingerprint(each.path) != fingerprint(Path(str(each.content))) for each in self._checkpoints):
            return [*self._checkpoints, *actions]
        return []

    def confirm_backups(self) -> None:
        for step in self._record.steps:
            if step.kind == "write" and step.backup:
                is_sound = fingerprint(self._record.saved(step)) == step.before
            else:
                is_sound = not step.backup or not self._record.stands(step) or os.path.lexists(self._record.saved(step))
            if not is_sound:
                raise TriageError(
                    f"the backup {self._record.saved(step)} is missing or damaged, so nothing was changed"
                )

    def _now(self, path: str) -> Path:
        """Where a recorded path lies, if its session directory was moved afterwards."""
        place = place_of(path)
        return self._record.at(self._moved.get(place, place) + path.removeprefix(place))

    def _reverse(self, step: Step) -> None:
        record, path = self._record, self._now(step.path)
        if step.is_checkpoint:
            # The old one is true of the old log, whatever DSH has made of the new log since.
            if step.backup:
                self._checkpoints.append(Write(path, record.saved(step)))
            elif path.exists():
                self._cleared[path] = None
        elif step.kind == "write":
            self._reverse_write(step, path)
        elif step.kind == "set-aside" and record.stands(step):
            self._clear(path)
            self._writes.append(Write(path, record.saved(step)))
        elif step.path in self._moved:
            self._clear(record.at(step.path))
            self._moves.append(Move(path, record.at(step.path)))

    def _reverse_write(self, step: Step, path: Path) -> None:
        record, found = self._record, fingerprint(path)
        if in_root(step.path) and not look_at(self._now(place_of(step.path))).logs:
            self._object(f"the session has been removed since the {record.action}")
        if found == step.before and step.old_mode is None:
            return
        if found != step.after and step.path == REGISTRY:
            self._reverse_in_registry(step, path)
            return
        if found != step.after and path == single_file_path(record.home):
            return
        is_rescheduled = found != step.after and step.path == SCHEDULES and step.backup
        if is_rescheduled and (merged := with_schedules_from(record.saved(step), path, record.sessions)):
            self._writes.append(Write(path, merged))
            return
        if found not in (None, step.after):
            self._object(f"{path.name} has been written to since the {record.action}")
        if step.backup:
            self._writes.append(Write(path, record.saved(step), mode=step.old_mode))
        elif step.path.startswith("attachments/"):
            self._attachments.append(path)
        else:
            self._cleared[path] = None

    def _reverse_in_registry(self, step: Step, path: Path) -> None:
        merged = step.backup and without_edit(self._record.saved(step), self._record.written_registry, path)
        if merged:
            self._writes.append(Write(path, merged))
            self.remarks.append(f"{path.name} has changed since. Its newer entries are kept.")
        else:
            self.remarks.append(f"{path.name} has changed since, and stays as it is.")

    def _clear(self, path: Path) -> None:
        if os.path.lexists(path) and path not in self._cleared:
            self._cleared[path] = None
            if look_at(path).logs:
                self._object(f"{path.name} has been written to since the {self._record.action}")

    def _object(self, obstacle: str) -> None:
        if obstacle not in self.obstacles:
            self.obstacles.append(obstacle)

    def _clear_newer_generations(self) -> None:
        """DSH would go on reading those."""
        known = {self._now(path) for path in (*self._record.logs, *(step.path for step in self._record.steps))}
        for place in dict.fromkeys(map(place_of, filter(in_root, self._record.logs))):
            for log in look_at(self._now(place)).logs:
                if log not in known:
                    self._clear(log)

    def _clear_namesakes(self) -> None:
        """Only a second copy that was there before the change may be there after the undo."""
        record = self._record
        leaving, tolerated = {*self._cleared, *(move.path for move in self._moves)}, {*map(record.at, record.namesakes)}
        namesakes = Namesakes(record.root)
        arriving = [move.to for move in self._moves]
        for path in (write.path for write in self._writes if write.path.is_relative_to(record.root)):
            place = record.root.joinpath(*path.relative_to(record.root).parts[:2])
            if place in self._cleared or not look_at(place).logs:
                arriving.append(place)
        for place in dict.fromkeys(arriving):
            for other in namesakes.of(place):
                if other in leaving:
                    continue
                if other in tolerated:
                    self.remarks.append(f"As before, {other} then has the same id, and DSH lists no session.")
                else:
                    self._object(f"{other} now has the same id, and DSH lists nothing while two sessions share one")
                    self.seen.append(look_at(other))
                    self._cleared[other] = None

    def _clear_unused_attachments(self) -> None:
        """A file is shared by every session that names its hash."""
        unused = {path: _hash_in(path).encode() for path in self._attachments}
        for row in self._rows_written_since() if unused else ():
            if b"sha256:" in row:
                unused = {path: name for path, name in unused.items() if name not in row}
        self._cleared.update(dict.fromkeys(unused))
        if len(unused) < len(self._attachments):
            self.remarks.append("The attachments that other sessions use stay.")

    def _rows_written_since(self) -> Iterator[bytes]:
        own, since = self._record.session_ids, datetime.fromisoformat(self._record.time).timestamp()
        for session in list_sessions(self._record.root).sessions:
            if session.id not in own and session.current.path.stat().st_mtime >= since:
                with open_log(session.current) as log:
                    yield from (row.raw for row in log.rows())

    def _compare_encodings(self) -> None:
        """Plain and zstd logs in one root stop DSH from listing it."""
        sources = [write.content for write in self._writes if isinstance(write.content, Path)]
        returning = [session for source in sources if source.is_dir() and (session := session_in(source))]
        if not returning or self._record.mixed:
            return
        staying = [each for each in list_sessions(self._record.root).sessions if each.directory not in self._cleared]
        present = {file.compressed for session in staying for file in session.generations}
        for session in returning:
            if len(present) == 1 and any(file.compressed not in present for file in session.generations):
                self.refusal = (
                    f"the root's logs are now {'zstd' if True in present else 'plain'} and those of {session.id} are "
                    f"not, so DSH would list no session. This converts them: "
                    f"{command_line('dsh-triage', 'import', str(session.directory))}"
                )


def _hash_in(attachment: Path) -> str:
    """It is the name of an image's file, and of the folder of any other."""
    return max((attachment.name, attachment.parent.name), key=lambda name: len(name) == 64)
