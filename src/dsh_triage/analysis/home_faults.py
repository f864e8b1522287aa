"""Whether the user can go on with a session, here and now. None of this is cached, so it is never stale."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.silent_loss import longer_copy, lost_turns
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.store_faults import StoreIssue, is_mostly_packed
from dsh_triage.analysis.unchanged import while_unchanged
from dsh_triage.catalogue import surroundings as kinds
from dsh_triage.catalogue.blocker import Blocker
from dsh_triage.errors import TriageError
from dsh_triage.log.header import Header
from dsh_triage.log.source import LogFile
from dsh_triage.rules.next_request.found import request_blockers
from dsh_triage.rules.web_view import WEB_VIEW
from dsh_triage.schema.values import describe
from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.listing import Session
from dsh_triage.store.profiles import Configuration
from dsh_triage.store.workspaces import Registry, read_registry, registry_path
from dsh_triage.system.places import is_folder_here, is_place_to_work
from dsh_triage.text import plural

_FAULTS_SHOWN = 3
_PLAIN_NOTE = "DSH lists plain logs only if its setting `compression` is `none`, and this home does not set that."


@dataclass(frozen=True, slots=True)
class Readiness:
    """`notes` tell of what could not be judged."""

    blockers: tuple[Blocker, ...] = ()
    archived: bool = False
    notes: tuple[str, ...] = ()


def readiness_without_home(analysis: Analysis) -> Readiness:
    """A lone file or a ZIP has no home or place to judge."""
    return Readiness((*_of_the_view(analysis), *request_blockers(analysis.request, None)))


def _of_the_view(analysis: Analysis) -> Iterator[Blocker]:
    warnings = (each for each in analysis.warnings if each.code == WEB_VIEW)
    return (Blocker(kinds.NOT_SHOWN, each.detail, each.line, each.seq) for each in warnings)


def _as_it_is_now(file: LogFile) -> Analysis:
    return while_unchanged(file.path, analyse, file)


class Home:
    """One look at a DSH home and at the folders that its sessions work in, for any number of sessions."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.configuration = Configuration(path)
        self.registry: Registry | None = None
        self.registry_blocker: Blocker | None = None
        self.is_folder = cache(is_folder_here)
        self._real_path = cache(os.path.realpath)
        try:
            self.registry = read_registry(path)
        except TriageError as error:
            self.registry_blocker = Blocker(kinds.REGISTRY_UNREADABLE, str(error), path=registry_path(path))
        if self.registry and (faults := list(self.registry.faults())):
            more = f"; and {len(faults) - _FAULTS_SHOWN:,} more" if len(faults) > _FAULTS_SHOWN else ""
            message = f"DSH cannot load its registry of workspaces: {'; '.join(faults[:_FAULTS_SHOWN])}{more}"
            self.registry_blocker = Blocker(kinds.REGISTRY_BROKEN, message, path=self.registry.path)

    @property
    def store_issues(self) -> list[StoreIssue]:
        blocker = self.registry_blocker
        return [StoreIssue(blocker.code, registry_path(self.path), blocker.message)] if blocker else []

    def packs_logs(self, sessions: Sequence[Session]) -> bool:
        """Whether the root of these sessions should be zstd. One that is all of a kind is as its owner wants it."""
        encodings = {file.compressed for session in sessions for file in session.generations}
        if len(encodings) > 1 and self.configuration.packs_logs is not None:
            return self.configuration.packs_logs
        if len(encodings) > 1 and self.registry is not None:
            return True  # The web UI has run here with DSH's default.
        return is_mostly_packed(sessions)

    def is_archived(self, session_id: str | None) -> bool:
        return self.registry is not None and session_id in self.registry.archived

    def readiness(self, analysis: Analysis, store_issues: Sequence[StoreIssue] = ()) -> Readiness:
        """For the current generation of a session of this home. `store_issues` are those of its root."""
        blockers = [*self._of_the_store(analysis, store_issues), *self.of_the_place(analysis)]
        blockers += self.of_the_next_turn(analysis)
        notes: tuple[str, ...] = ()
        if not analysis.file.compressed and self.configuration.packs_logs is not False:
            notes += (_PLAIN_NOTE,)
        try:
            blockers += self._of_silent_loss(analysis)
        except TriageError as error:
            notes += (f"{error}. So it cannot show whether turns were lost. DSH will write a new one.",)
        return Readiness(tuple(blockers), self.is_archived(analysis.header.id if analysis.header else None), notes)

    def _of_the_store(self, analysis: Analysis, issues: Sequence[StoreIssue]) -> Iterator[Blocker]:
        if self.registry_blocker:
            yield self.registry_blocker
        own = analysis.file.path, analysis.file.path.parent
        if issue := next((each for each in issues if not (analysis.issues and each.path in own)), None):
            yield Blocker(kinds.STORE_UNLISTABLE, f"DSH can list no session: {issue.detail}", path=issue.path)

    def of_the_place(self, analysis: Analysis) -> Iterator[Blocker]:
        header = analysis.header
        if header is None:
            return
        if not header.cwd:
            if self.registry and header.valid and not header.is_subagent:
                yield Blocker(kinds.FOLDER_GONE, "its header names no folder, so the web UI does not list it", line=1)
        elif not is_place_to_work(header.cwd):
            yield Blocker(kinds.FOREIGN_FOLDER, f"{header.cwd} is a path of another system", line=1)
        elif self.is_folder(header.cwd):
            if self.registry and not self.registry_blocker and not self.is_listed(header):
                message = f"no workspace for {header.cwd} lists the session, so the web UI does not show it there"
                yield Blocker(kinds.NOT_IN_WORKSPACE, message, path=self.registry.path)
        elif not ((changed := analysis.ending.changed_directory) and self.is_folder(changed)):
            yield Blocker(kinds.FOLDER_GONE, f"there is no folder {header.cwd}", line=1)

    def is_listed(self, header: Header, registry: Registry | None = None) -> bool:
        """Whether the web UI shows it where it should. A sub-agent is shown under its parent."""
        registry = registry or self.registry
        if registry is None or header.is_subagent or not header.id or not header.cwd:
            return True
        if not self.is_folder(header.cwd):
            return True
        folders = registry.folders_of(header.id)
        return self._real_path(header.cwd) in folders if folders else registry.adopts_sessions

    def of_the_next_turn(self, analysis: Analysis) -> Iterator[Blocker]:
        """The blockers that an edit to the log can mend."""
        if analysis.header and not analysis.header.is_subagent:
            yield from self._of_the_configuration(analysis)
        yield from _of_the_view(analysis)
        yield from request_blockers(analysis.request, self.path)

    def _of_the_configuration(self, analysis: Analysis) -> Iterator[Blocker]:
        """Without a registry this may be a bare copy of a session root, whose lack of a config proves nothing."""
        has, preset, route = self.configuration, analysis.needs.preset, analysis.needs.route
        is_whole = self.registry is not None or self.registry_blocker is not None
        if preset and is_whole and has.lacks_preset(preset.name):
            yield Blocker(
                kinds.PRESET_GONE, f"this home has no preset {describe(preset.name)}", preset.line, preset.seq
            )
        if route is None or not (is_whole or f'provider "{route.provider}"' in analysis.ending.error):
            return
        if has.lacks_provider(route.provider):
            message = f"this home has no provider {describe(route.provider)}"
            yield Blocker(kinds.PROVIDER_GONE, message, route.line, route.seq)
        elif has.lacks_model(route.provider, route.model):
            message = f"the provider {describe(route.provider)} has no model {describe(route.model)} in this home"
            yield Blocker(kinds.PROVIDER_GONE, message, route.line, route.seq)

    def _of_silent_loss(self, analysis: Analysis) -> Iterator[Blocker]:
        if not (analysis.passes and analysis.header and analysis.header.id):
            return
        if copy := longer_copy(analysis):
            ours, theirs = (
                f"{plural(each.needs.turns, 'turn')}, {each.event_count:,} events" for each in (analysis, copy)
            )
            message = f"{copy.file.path.name} ({theirs}) is longer than the log ({ours})"
            yield Blocker(kinds.CONFLICT_COPY, message, path=copy.file.path)
        # A running session may have gone on since it was read, so the log is read again before it is blamed.
        elif lost_turns(self.path, analysis) and (lost := lost_turns(self.path, _as_it_is_now(analysis.file))):
            turns = f"turn {lost[0].turn}" if len(lost) == 1 else f"turns {lost[0].turn} to {lost[-1].turn}"
            message = f"the log lacks {turns}, which DSH's checkpoint has: {describe(lost[0].prompt or lost[0].reply)}"
            yield Blocker(kinds.LOST_TURNS, message, path=checkpoint_path(self.path, analysis.header.id))
