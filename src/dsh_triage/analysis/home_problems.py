"""The problems that a session has in its home, here and now. None of this is cached, so it is never stale."""

import os
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.silent_loss import longer_copy, lost_turns
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.store_problems import is_mostly_packed
from dsh_triage.analysis.unchanged import while_unchanged
from dsh_triage.analysis.upgrade import release_reading
from dsh_triage.catalogue import surroundings as kinds
from dsh_triage.catalogue.startup import OF_THE_PLUGINS, OF_THE_SETUP
from dsh_triage.catalogue.wordings import read_error
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.log.header import Header
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.rules.next_request.found import attachment_problems
from dsh_triage.schema.releases import PRESETS_IN_PATCHES, is_before
from dsh_triage.schema.values import describe
from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.home_files import HomeFiles, is_set_up
from dsh_triage.store.listing import Session
from dsh_triage.store.profiles import Configuration
from dsh_triage.store.workspaces import Registry, read_registry, registry_path
from dsh_triage.system.places import is_folder_here, is_place_to_work

if TYPE_CHECKING:
    from dsh_triage.setup.found import SetupProblem
    from dsh_triage.setup.look import Setup

_FAILURE_NOTE = tr("Whether the error that ended the last turn comes back.")
_FAULTS_SHOWN = 3
_DATABASE_NOTE = tr("What DSH keeps of a session in its SQLite database. The log that was read is out of date.")
_PLAIN_NOTE = tr("Whether DSH is set to read plain logs. It lists them only if its setting `compression` is `none`.")


class Start(StrEnum):
    """What is known of whether DSH starts."""

    FAILS = "fails"
    DOUBTFUL = "doubtful"
    NOT_LOOKED_AT = "not-looked-at"
    LIKELY = "likely"
    SEEN = "seen"


def checked_alone(session: Session, analysis: Analysis) -> Checked:
    """For a log with no home to judge: a lone file, a ZIP, or a generation that DSH no longer reads."""
    blockers = analysis.blockers if analysis.file == session.current else ()
    return Checked(session, analysis, (*analysis.issues, *blockers, *analysis.warnings))


def _as_it_is_now(file: LogFile) -> Analysis:
    return while_unchanged(file.path, analyse, file)


def _setup_of(home: Path) -> "Setup | None":
    if not is_set_up(home):
        return None
    from dsh_triage.setup.look import Setup  # slow to import, and a bare copy of the sessions has none

    return Setup(HomeFiles(home))


class Home:
    """One look at a DSH home and at the folders that its sessions work in, for any number of sessions."""

    def __init__(self, path: Path, setup: "Setup | None" = None, disproved: Sequence[str] = ()) -> None:
        """A `setup` of this home stands in for a look at its files: it may have edits planned, or be rehearsed.

        `disproved` are kinds of problem that a running DSH does not have, as when `--patch` gave it a provider.
        """
        self._disproved = disproved
        self.path = path
        self.setup = setup if setup and setup.files.home == path else _setup_of(path)
        self.configuration = Configuration(self.setup.files if self.setup else path)
        self.registry: Registry | None = None
        self.registry_problem: Problem | None = None
        self.is_folder = cache(is_folder_here)
        self._real_path = cache(os.path.realpath)
        try:
            self.registry = read_registry(path)
        except TriageError as error:
            self.registry_problem = Problem(kinds.REGISTRY_UNREADABLE.id, str(error), path=registry_path(path))
        if self.registry and (faults := list(self.registry.faults())):
            shown = "; ".join(faults[:_FAULTS_SHOWN]) + ("; …" if len(faults) > _FAULTS_SHOWN else "")
            detail = tr("DSH cannot load its registry of workspaces: {reasons}", reasons=shown)
            self.registry_problem = Problem(kinds.REGISTRY_BROKEN.id, detail, path=self.registry.path)

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        """Those of the whole home, with or without sessions. Each that `is_shared` stops every session."""
        of_the_start = [each.problem for each in self.setup.of_the_start] if self.setup else []
        return (*of_the_start, *filter(None, [self.registry_problem]))

    @property
    def starts(self) -> Start:
        if self.setup is None:
            return Start.NOT_LOOKED_AT
        if self.setup.rehearsed:
            return Start.SEEN if self.setup.rehearsed.has_started else Start.FAILS
        if any(each.problem.is_shared for each in self.setup.of_the_start):
            return Start.FAILS
        return Start.DOUBTFUL if self.setup.doubts else Start.LIKELY

    @cached_property
    def not_looked_at(self) -> tuple[str, ...]:
        """What an all-clear for this home does not cover."""
        if self.starts is Start.SEEN:
            return (tr("Whether your provider answers (key, balance, network)."),)
        doubts = self.setup.doubts if self.setup else []
        return (*doubts, tr("Whether your plugins load, and whether your provider answers (key, balance, network)."))

    @property
    def is_whole(self) -> bool:
        """Whether the web UI has run here. Else this may be a bare copy of the sessions, whose lacks prove nothing."""
        return self.registry is not None or self.registry_problem is not None

    def packs_logs(self, sessions: Sequence[Session]) -> bool:
        """Whether DSH expects these sessions' logs to be zstd. Where nothing shows that, most of them are right."""
        setting = self.configuration.packs_logs
        is_mixed = len({file.compressed for session in sessions for file in session.generations}) > 1
        if is_mixed and setting is not None:
            return setting
        is_own = bool(sessions) and sessions[0].current.path.absolute().is_relative_to(self.path.absolute())
        return (self.is_whole and setting is not False and (is_own or is_mixed)) or is_mostly_packed(sessions)

    def is_archived(self, session_id: str | None) -> bool:
        return self.registry is not None and session_id in self.registry.archived

    def checked(self, session: Session, analysis: Analysis, of_the_store: Sequence[Problem] = ()) -> Checked:
        """For the current generation of a session of this home. `of_the_store` keep DSH from listing its store."""
        if session.is_in_database:
            return Checked(
                session, analysis, tuple(each for each in self.problems if each.is_shared), (_DATABASE_NOTE,)
            )
        own = (analysis.file.path, analysis.file.path.parent) if analysis.issues else ()
        # One names the trouble; the report on the store has them all.
        of_others = islice((each for each in of_the_store if each.path not in own), 1)
        problems = [*analysis.issues, *(each for each in self.problems if each.is_shared), *of_others]
        problems += [*self.of_the_place(analysis), *self.of_the_next_turn(analysis)]
        notes = list(self._notes_on(analysis))
        doubts = self._doubts_on(analysis) if all(each.is_warning for each in problems) else []
        is_unplaced = any(each.code in OF_THE_PLUGINS and not each.path for each in problems)
        try:
            problems += self._of_silent_loss(analysis)
        except TriageError as error:
            notes.append(tr("Whether turns were lost: {error}. DSH will write a new one.", error=error))
        if self.is_archived(analysis.header.id if analysis.header else None):
            problems.append(Problem(kinds.ARCHIVED.id, tr("DSH's web UI hides it, and runs no turn of it")))
        return Checked(
            session, analysis, (*problems, *analysis.warnings), (*notes, *doubts), is_unplaced or bool(doubts)
        )

    def _doubts_on(self, analysis: Analysis) -> list[str]:
        """Sentences on what only a rehearsal can settle."""
        if self.setup is None or self._is_rehearsed(analysis):
            return []
        ending = analysis.ending
        has_failed = any(each.code in OF_THE_PLUGINS for each in analysis.blockers) or (
            ending.reason == "error" and "UNKNOWN" in ending.words and read_error(ending.error) is None
        )
        return [*self.setup.doubts, *self.setup.doubts_on_preset(analysis.needs), *[_FAILURE_NOTE] * has_failed]

    def _is_rehearsed(self, analysis: Analysis) -> bool:
        rehearsed = self.setup and self.setup.rehearsed
        return bool(rehearsed and analysis.header and rehearsed.session == analysis.header.id)

    def _notes_on(self, analysis: Analysis) -> Iterator[str]:
        if self.is_whole:
            return
        has, preset, route = self.configuration, analysis.needs.preset, analysis.needs.route
        if not analysis.file.compressed and has.packs_logs is not False:
            yield _PLAIN_NOTE
        if route and has.lacks_provider(route.provider):
            yield tr("Whether your DSH has the provider {name}, which is needed.", name=describe(route.provider))
        if preset and has.lacks_preset(preset.name):
            yield tr("Whether your DSH has the preset {name}, which is needed.", name=describe(preset.name))

    def of_the_place(self, analysis: Analysis) -> Iterator[Problem]:
        header = analysis.header
        if header is None:
            return
        if not header.cwd:
            if self.registry and header.valid and not header.origin:
                detail = tr("its header names no folder, so the web UI does not list it")
                yield Problem(kinds.FOLDER_GONE.id, detail, line=1)
        elif not is_place_to_work(header.cwd):
            yield Problem(kinds.FOREIGN_FOLDER.id, tr("{path} is a path of another system", path=header.cwd), line=1)
        elif self.is_folder(header.cwd):
            if self.registry and not self.registry_problem and not self.is_listed(header):
                detail = tr("no workspace for {folder} lists the session", folder=header.cwd)
                yield Problem(kinds.NOT_IN_WORKSPACE.id, detail, path=self.registry.path)
        elif not ((changed := analysis.ending.changed_directory) and self.is_folder(changed)):
            yield Problem(kinds.FOLDER_GONE.id, tr("there is no folder {folder}", folder=header.cwd), line=1)

    def is_listed(self, header: Header, registry: Registry | None = None) -> bool:
        """Whether the web UI shows it where it should. A sub-agent or a side session is in no workspace."""
        registry = registry or self.registry
        if registry is None or header.origin or not header.id or not header.cwd:
            return True
        if not self.is_folder(header.cwd):
            return True
        folders = registry.folders_of(header.id)
        return self._real_path(header.cwd) in folders if folders else registry.adopts_sessions

    def of_the_next_turn(self, analysis: Analysis) -> Iterator[Problem]:
        """The problems that DSH's reader lets through, and an edit to the log can repair."""
        if analysis.header and not analysis.header.is_subagent:
            yield from (each for each in self._of_the_configuration(analysis) if each.code not in self._disproved)
        yield from (each for each in analysis.blockers if self.setup is None or each.code not in OF_THE_SETUP)
        yield from (each.problem for each in self.of_the_setup(analysis))
        yield from attachment_problems(analysis.request, self.path)

    def of_the_setup(self, analysis: Analysis) -> "list[SetupProblem]":
        """What in the presets, plugins and routes fails this session's turns."""
        if self.setup is None or analysis.header is None:
            return []
        found = [] if analysis.header.is_subagent else list(self.setup.of_the_preset(analysis.needs))
        for problem in (each for each in analysis.blockers if each.code in OF_THE_SETUP):
            failed_at = (analysis.facts.last_time or 0) / 1000
            found += self.setup.of_a_failed_turn(
                problem, analysis.request.error, analysis.needs, analysis.file.path, failed_at
            )
        return self.setup.as_rehearsed(found) if self._is_rehearsed(analysis) else found

    def _of_the_configuration(self, analysis: Analysis) -> Iterator[Problem]:
        has, preset, route = self.configuration, analysis.needs.preset, analysis.needs.route
        if preset and self.is_whole and has.lacks_preset(preset.name) and not self._is_in_folder(preset.name, analysis):
            detail = tr("this home has no preset {name}", name=describe(preset.name))
            yield Problem(kinds.PRESET_GONE.id, detail, preset.seq, preset.line)
        if route is None or not (self.is_whole or f'provider "{route.provider}"' in analysis.ending.error):
            return
        provider, model = describe(route.provider), describe(route.model)
        if has.lacks_provider(route.provider):
            detail = tr("this home has no provider {name}", name=provider)
            yield Problem(kinds.PROVIDER_GONE.id, detail, analysis.needs.route_seq, analysis.needs.route_line)
        elif has.lacks_model(route.provider, route.model):
            detail = tr("the provider {provider} has no model {model} in this home", provider=provider, model=model)
            yield Problem(kinds.PROVIDER_GONE.id, detail, analysis.needs.route_seq, analysis.needs.route_line)

    def _is_in_folder(self, preset: str, analysis: Analysis) -> bool:
        """Whether the user's DSH is one that still reads presets from folders, and this preset has one."""
        if preset not in (folder.name for folder in self.path.glob(".agent-presets/*")):
            return False
        return is_before(release_reading(analysis.file, self.path), PRESETS_IN_PATCHES)

    def _of_silent_loss(self, analysis: Analysis) -> Iterator[Problem]:
        if not (analysis.passes and analysis.header and analysis.header.id):
            return
        if copy := longer_copy(analysis):
            detail = tr(
                "{copy} (turns: {turns}, events: {events:,}) is longer than the log "
                "(turns: {own_turns}, events: {own_events:,})",
                copy=copy.file.path.name,
                turns=copy.needs.turns,
                events=copy.event_count,
                own_turns=analysis.needs.turns,
                own_events=analysis.event_count,
            )
            yield Problem(kinds.CONFLICT_COPY.id, detail, path=copy.file.path)
        # A running session may have gone on since it was read, so the log is read again before it is blamed.
        elif lost_turns(self.path, analysis) and (lost := lost_turns(self.path, _as_it_is_now(analysis.file))):
            detail = trn(
                "the log lacks turn {first}, which DSH's checkpoint has: {quote}",
                "the log lacks turns {first} to {last}, which DSH's checkpoint has: {quote}",
                len(lost),
                first=lost[0].turn,
                last=lost[-1].turn,
                quote=describe(lost[0].prompt or lost[0].reply),
            )
            yield Problem(kinds.LOST_TURNS.id, detail, path=checkpoint_path(self.path, analysis.header.id))
