"""Brings sessions in from another home, a safe copy or DSH's export, or brings them up to date from there."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.home_problems import Home
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.verdicts import judged
from dsh_triage.catalogue import surroundings
from dsh_triage.catalogue.kind import Fix
from dsh_triage.catalogue.request import ATTACHMENT_MISSING
from dsh_triage.changes.actions import Action, Create, Seen, SetAside, Write, look_at
from dsh_triage.changes.checkpoints import checkpoint_for_list, moved_checkpoint
from dsh_triage.changes.content import history_of
from dsh_triage.changes.import_attachments import attachments_for
from dsh_triage.changes.import_source import Source, is_plain_name
from dsh_triage.changes.relocation import (
    Relocation,
    change_of_directory,
    generation_in,
    is_valid,
    needs_repair,
    relocated,
    stored_chunks,
    why_immovable,
)
from dsh_triage.changes.shared_files import SCHEDULES, schedules_of
from dsh_triage.changes.transfer import Left, Transfer, make_way, registry_to_edit, registry_write
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.log.header import Header
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.schema.values import as_list, as_object
from dsh_triage.store.checkpoints import checkpoint_path, single_file_counts
from dsh_triage.store.database import record_path
from dsh_triage.store.folders import existing_folder
from dsh_triage.store.home import Store
from dsh_triage.store.kept import kept_folder, partial_path
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.paths import session_dir
from dsh_triage.store.workspaces import MARKS, Registry, registry_path
from dsh_triage.system.places import is_folder_here, is_same_place

_IN_A_HOME = Path()


def plan_import(
    store: Store,
    source: str | Path,
    folder: str | Path | None = None,
    ids: Sequence[str] = (),
    *,
    progress: Progress | None = None,
) -> Transfer:
    """`folder` is their new working directory. `ids`, or parts of them, choose among the source's sessions."""
    cwd, origin = None if folder is None else existing_folder(folder), Source(Path(os.path.expanduser(source)))
    if origin.store and is_same_place(origin.store.whole_root, store.whole_root):
        raise TriageError(
            tr("{path} is in this store already. `dsh-triage move` gives a session another folder", path=source)
        )
    sessions = origin.chosen([ids] if isinstance(ids, str) else ids)
    plan = _Import(store, origin, cwd, sessions)
    scanned = scan([session.current for session in sessions], progress=progress)
    analyses = {each.file: each for each in judged(scanned, store.home)}
    for session in sessions:
        plan.add(session, analyses[session.current])
    return plan.finished()


class _Import:
    def __init__(self, store: Store, source: Source, folder: str | None, sessions: Sequence[Session]) -> None:
        self._store, self._source, self._folder, self._home = store, source, folder, Home(store.home)
        self._registry, registry_seen = registry_to_edit(store)
        paths = dict.fromkeys(file.path for each in sessions for file in each.generations)
        self._seen: list[Seen] = [*map(look_at, paths), registry_seen]
        present = list_sessions(store.whole_root).sessions
        self._present = {session.id: session for session in present}
        is_packed = self._home.configuration.packs_logs is not False
        self._compressed = self._home.packs_logs(present) if present else is_packed
        self._arriving: dict[str, tuple[Session, Analysis, Relocation]] = {}
        self._cwds: dict[str | None, str | None] = {}
        """Of the sessions that are here already. Their sub-agents belong beside them."""
        self._left: list[Left] = []
        self._up_to_date: dict[str, Session] = {}
        self._actions: list[Action] = []

    def add(self, session: Session, analysis: Analysis) -> None:
        if analysis.error and analysis.file.member:
            raise TriageError(why_immovable(analysis))
        session_id, header = session.id_given(analysis.header), analysis.header
        try:
            if (reason := why_immovable(analysis)) or header is None:
                raise TriageError(reason)
            if session_id in self._arriving:
                raise TriageError(tr("the source has another session with this id"))
            if self._source.file(session, record_path(Path("sessions"), session_id)):
                raise TriageError(tr("the source keeps it in DSH's database, and its log there is out of date"))
            own = self._present.get(session_id)
            planned = self._update(session, analysis, own) if own else self._create(session, analysis, header)
        except TriageError as error:
            self._left.append(Left(session_id, str(error)))
            return
        if planned is None:
            self._up_to_date[session_id] = session
            return
        cwd, directory, remarks = planned
        remarks += self._bring_what_the_plugin_kept(session, session_id)
        remarks += () if own else self._remarks_on_schedules(session, session_id)
        about = (header.is_subagent, needs_repair(analysis), tuple(remarks), bool(header.origin))
        relocation = Relocation(session_id, analysis.facts.title, header.cwd, cwd, directory, *about)
        self._arriving[session_id] = (session, analysis, relocation)

    def finished(self) -> Transfer:
        arriving = list(self._arriving.values())
        # One that has all its turns may still have lost an attachment.
        sessions = [*(session for session, _, _ in arriving), *self._up_to_date.values()]
        logs = (file for session in sessions for file in session.generations)
        attachments, missing = attachments_for(self._store.home, self._source, logs)
        relocations = []
        for _, analysis, each in arriving:
            checked = self._judged(analysis, each)
            obstacles = tuple(problem for problem in checked.blockers if _outlasts_the_import(problem, missing))
            relocations.append(replace(each, obstacles=obstacles, notes=checked.notes))
        for session, analysis, each in sorted(arriving, key=lambda each: each[1].facts.last_time or 0):
            if each.id not in self._present:
                self._enter_in_the_list(session, analysis, each)
        lacking = trn(
            "The source lacks {count} attachment, or holds a damaged copy.",
            "The source lacks {count} attachments, or holds a damaged copy.",
            len(missing),
        )
        return Transfer(
            self._store,
            "import",
            tuple(relocations),
            tuple(self._left),
            (*attachments, *self._actions, *registry_write(self._registry)),
            tuple(self._seen),
            len(attachments),
            (*([lacking] if missing else []), *self._source.unreadable),
            updated=frozenset(self._arriving.keys() & self._present.keys()),
            up_to_date=tuple(self._up_to_date),
        )

    def _create(self, session: Session, analysis: Analysis, header: Header) -> tuple[str | None, Path, list[str]]:
        beside_parent = self._cwds.get(header.parent_session) if header.is_subagent else None
        cwd = beside_parent or self._folder or header.cwd
        directory = session_dir(self._store.whole_root, cwd, header.id or "")
        writes: dict[Path, Write] = {}
        remarks = []
        for file in session.generations:
            own, target = header_of(file), generation_in(directory, file, self._compressed)
            if own and is_valid(own) and own.id == header.id and target.path not in writes:
                writes[target.path] = self._rewritten(file, target, analysis, cwd)
            else:
                remarks.append(tr("{file}, which DSH does not read, is not brought along.", file=file))
        for name, copy in self._source.copies_beside(session).items():
            if not history_of(copy).is_within(history_of(session.current)):
                writes[directory / name] = Write(directory / name, partial(stored_chunks, copy))
                remarks.append(tr("{file} may hold what the log lacks, and comes along. Check the session.", file=name))
        self._actions += [*make_way(directory), Create(directory, tuple(writes.values()))]
        if beside_parent:
            self._cwds[header.id] = cwd
        return cwd, directory, remarks

    def _update(self, session: Session, analysis: Analysis, own: Session) -> tuple[str | None, Path, list[str]] | None:
        """None if the session here has all that the source has."""
        directory = own.current.path.parent
        seen, header = look_at(directory), header_of(own.current)
        if own.is_in_database:
            raise TriageError(tr("DSH keeps a session with this id in its database here"))
        if header and analysis.header and header.created_at != analysis.header.created_at:
            raise TriageError(tr("another session with this id is here already, and is never overwritten"))
        self._cwds[own.id] = cwd = header.cwd if header else None
        here, there = history_of(own.current), history_of(session.current)
        if here.is_whole and there.is_within(here):
            return None
        if not here.is_whole:
            raise TriageError(tr("it is here already, but damaged. To take this copy, quarantine that one first"))
        if needs_repair(analysis):
            raise TriageError(tr("it is here already, and the source's log needs a repair"))
        if not here.is_within(there):
            raise TriageError(tr("it has gone on differently here. To take this copy, quarantine that one first"))
        target = generation_in(directory, session.current, self._compressed)
        newer = [file for file in own.generations if (file.version or 0) >= (target.version or 0) and file != target]
        self._actions += [
            self._rewritten(session.current, target, analysis, cwd),
            *(SetAside(file.path) for file in newer),
        ]
        self._seen.append(seen)
        return cwd, directory, []

    @staticmethod
    def _rewritten(file: LogFile, target: LogFile, analysis: Analysis, cwd: str | None) -> Write:
        is_moved = file == analysis.file and analysis.header and cwd != analysis.header.cwd
        return relocated(file, target, cwd, change_of_directory(analysis, cwd) if cwd and is_moved else [])

    def _bring_what_the_plugin_kept(self, session: Session, session_id: str) -> list[str]:
        reply, folder = partial_path(_IN_A_HOME, session_id), kept_folder(_IN_A_HOME, session_id)
        kept = self._source.files_in(session, folder)
        files = {folder / name: file for name, file in kept.items() if is_plain_name(name)}
        if file := self._source.file(session, reply):
            files[reply] = file
        for place, file in files.items():
            self._actions.append(Write(self._store.home / place, partial(stored_chunks, file)))
        return [tr("Its half-written reply, which the plugin kept, comes along.")] if reply in files else []

    def _remarks_on_schedules(self, session: Session, session_id: str) -> Iterator[str]:
        if count := len(schedules_of(self._source.document(session, Path(SCHEDULES)), [session_id])):
            yield trn(
                "Its schedule stays behind, since it would start turns here unasked.",
                "Its {count} schedules stay behind, since they would start turns here unasked.",
                count,
            )

    def _judged(self, analysis: Analysis, each: Relocation) -> Checked:
        """As it will lie in this home."""
        file = generation_in(each.directory, analysis.file, self._compressed)
        session = Session(each.directory.name, each.directory.parent.name, (file,), each.directory)
        header = analysis.header and replace(analysis.header, cwd=each.cwd)
        return self._home.checked(session, replace(analysis, file=file, header=header))

    def _enter_in_the_list(self, session: Session, analysis: Analysis, each: Relocation) -> None:
        home, place = self._store.home, checkpoint_path(_IN_A_HOME, each.id)
        # A first checkpoint would keep DSH from taking over those in the single file of earlier releases.
        if place and not single_file_counts(home):
            copied = []
            with suppress(TriageError):  # DSH passes over one that cannot be read.
                if file := self._source.file(session, place):
                    copied = moved_checkpoint(home, each.id, each.cwd, file)
            self._actions += copied or checkpoint_for_list(home, analysis, each.cwd)
        if self._registry and each.cwd and not each.is_hidden and is_folder_here(each.cwd):
            self._registry.forget(each.id)
            self._registry.list_in(each.cwd, each.id)
        state = as_object(self._source.document(session, registry_path(_IN_A_HOME)).get("global"))
        for name in (name for name in MARKS if each.id in as_list(state.get(name))):
            self._registry = self._registry or Registry.before_first_start(registry_path(home))
            self._registry.mark(name, each.id)


def _outlasts_the_import(problem: Problem, missing_attachments: set[Path]) -> bool:
    """The plan has its own words for a folder that is not here."""
    if problem.code == ATTACHMENT_MISSING.id:
        return bool(missing_attachments)
    return problem.kind.fix is not Fix.MOVE and problem.code not in (
        surroundings.NOT_IN_WORKSPACE.id,
        surroundings.LOST_TURNS.id,
    )
