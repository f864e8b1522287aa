"""Works out the change that takes a record back, from the home as it is now."""

import os
from pathlib import Path

from dsh_triage.changes.actions import Action, Move, Seen, SetAside, Write, look_at
from dsh_triage.changes.aftermath import Aftermath
from dsh_triage.changes.census import Census
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.record import REGISTRY, Record, Step, fingerprint, in_root, place_of
from dsh_triage.changes.registry import without_edit
from dsh_triage.changes.shared_files import SCHEDULES, with_schedules_from
from dsh_triage.language import tr
from dsh_triage.store.attachments import digest_in
from dsh_triage.store.checkpoints import single_file_path
from dsh_triage.store.listing import Namesakes, list_sessions, session_in
from dsh_triage.system.shell import command_line


class Reversal:
    """`obstacles` say what newer work the actions would push aside, and `refusal` why they must not be taken at all."""

    def __init__(self, journal: Journal, record: Record) -> None:
        self.obstacles: list[str] = []
        self.remarks: list[str] = []
        self.refusal = ""
        self._journal, self._record, self._aftermath = journal, record, Aftermath(journal, record)
        self._moved = {step.path: step.to for step in record.steps if step.to and record.at(step.to).exists()}
        self._cleared: dict[Path, None] = {}
        self._writes: list[Write] = []
        self._checkpoints: list[Write] = []
        self._moves: list[Move] = []
        self._attachments: list[Path] = []
        # The look comes before any reading, so that whatever is written meanwhile stops the change.
        places = dict.fromkeys(self._now(place_of(step.path)) for step in record.steps)
        self.seen: list[Seen] = [look_at(place) for place in places]
        if record.project and not record.project.is_dir():
            self._object(tr("the project's folder {folder} has been moved or removed since", folder=record.project))
        for step in reversed(record.steps):
            self._reverse(step)
        self._clear_newer_generations()
        self._clear_namesakes()
        self._check_backups()
        self._compare_encodings()
        if self._attachments:
            self.remarks.append(tr("An attachment stays if another session may use it."))

    def actions(self) -> list[Action]:
        """No id is ever in two places, and a session that stays always has a log."""
        written, cleared = {write.path for write in self._writes}, [*self._cleared, *self._unused_attachments()]
        first = [SetAside(path) for path in cleared if path.is_dir() or path in written]
        last = [SetAside(path) for path in cleared if not (path.is_dir() or path in written)]
        actions: list[Action] = [*first, *self._writes, *last, *self._moves]
        if actions or any(fingerprint(each.path) != fingerprint(Path(str(each.content))) for each in self._checkpoints):
            return [*self._checkpoints, *actions]
        return []

    def _check_backups(self) -> None:
        """One that would replace nothing may have been edited on purpose, and is better than none."""
        record = self._record
        written = {step.session or step.path for step in record.steps if step.kind == "write"}
        for step in record.steps:
            if step.backup and not self._aftermath.is_saved_whole(step):
                saved = record.saved(step)
                if (step.session or step.path) in written or not os.path.lexists(saved):
                    self.refusal = tr("the backup {path} is missing or damaged", path=saved)
                else:
                    self._object(tr("the backup {path} is no longer as it was saved", path=saved))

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
            self._clear(step.path, path)
            self._writes.append(Write(path, record.saved(step)))
        elif step.path in self._moved:
            self._clear(step.path, record.at(step.path))
            self._moves.append(Move(path, record.at(step.path)))

    def _reverse_write(self, step: Step, path: Path) -> None:
        record, found = self._record, fingerprint(path)
        if in_root(step.path) and not look_at(self._now(place_of(step.path))).logs:
            self._object(tr("the session has been removed since"))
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
        if found not in (None, step.after) or path.is_dir():
            self._object_to_new_work(step.path, path, logs_are_unchanged=found == step.after)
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
            self.remarks.append(tr("{file} has changed since. Its newer entries are kept.", file=path.name))
        else:
            self.remarks.append(tr("{file} has changed since, and stays as it is.", file=path.name))

    def _clear(self, recorded: str, path: Path) -> None:
        if os.path.lexists(path) and path not in self._cleared:
            self._cleared[path] = None
            if recorded == REGISTRY:
                self.remarks.append(tr("It takes the place of the {file} that DSH has made since.", file=path.name))
            else:
                self._object_to_new_work(recorded, path)

    def _object_to_new_work(self, recorded: str, path: Path, logs_are_unchanged: bool = False) -> None:
        file = self._aftermath.new_work_in(recorded, path, logs_are_unchanged) if in_root(recorded) else path
        if file:
            name = file.relative_to(path.parent).as_posix()
            self._object(tr("{file} has been written to since", file=name))

    def _object(self, obstacle: str) -> None:
        if obstacle not in self.obstacles:
            self.obstacles.append(obstacle)

    def _clear_newer_generations(self) -> None:
        """DSH would go on reading those."""
        known = {self._now(path) for path in (*self._record.logs, *(step.path for step in self._record.steps))}
        for place in dict.fromkeys(map(place_of, filter(in_root, self._record.logs))):
            for log in look_at(self._now(place)).logs:
                if log not in known:
                    self._clear(place, log)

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
                    remark = tr("As before, {path} then has the same id, and DSH lists no session.", path=other)
                    self.remarks.append(remark)
                else:
                    self._object(
                        tr("{path} now has the same id, and DSH lists nothing while two sessions share one", path=other)
                    )
                    self.seen.append(look_at(other))
                    self._cleared[other] = None

    def _unused_attachments(self) -> list[Path]:
        """A file is shared by every session that names its hash."""
        if not self._attachments:
            return []
        replaced = (write.path for write in self._writes)
        census = Census(self._journal, [*self._cleared, *replaced], self._record.session_ids)
        named = set() if census.is_in_doubt else census.attachments()
        return [] if census.is_in_doubt else [path for path in self._attachments if digest_in(path) not in named]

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
                self.refusal = tr(
                    "DSH lists no session while some logs are compressed and some are not, and those of {session} "
                    "differ from the rest. This converts them: {command}",
                    session=session.id,
                    command=command_line("dsh-triage", "import", str(session.directory)),
                )
