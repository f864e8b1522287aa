"""Why `resume` leaves a session alone: what `check` finds, and the few reasons that are its own."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from dsh_triage.analysis.check import report_on
from dsh_triage.analysis.state import State, Status
from dsh_triage.catalogue.kind import Fix
from dsh_triage.language import tr
from dsh_triage.operations.resume.launcher import Launcher
from dsh_triage.problem import Problem
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection
from dsh_triage.system.locks import Lock
from dsh_triage.system.places import is_place_to_work
from dsh_triage.system.shell import command_line


@dataclass(frozen=True, slots=True)
class Blocked:
    """A session that is left alone. `code` is the id of its problem, or of one of `resume`'s own reasons."""

    status: Status
    code: str
    reason: str
    next_step: str


def find_interrupted(
    selection: Selection, statuses: Mapping[Session, Status]
) -> tuple[list[Status], dict[Session, Blocked]]:
    """The selected sessions that were cut off, newest first, and what blocks those that `resume` cannot take."""
    cut_off = [statuses[session] for session in selection.sessions if statuses[session].state.is_cut_off]
    cut_off.sort(key=lambda status: -(status.analysis.facts.last_time or 0))
    launcher = Launcher().for_home(selection.store.home) if selection.store and cut_off else Launcher()
    blocked = map(Obstacles(selection, statuses, launcher).before, cut_off)
    return cut_off, {obstacle.status.session: obstacle for obstacle in blocked if obstacle}


def line_of(status: Status, statuses: Mapping[Session, Status]) -> list[Status]:
    """The session's ancestors from the top down, then itself."""
    line = [status]
    while (parent := line[-1].parent) is not None:
        line.append(statuses[parent])
    return line[::-1]


def working_directory(status: Status) -> str | None:
    """Where DSH would work: the directory that the session last changed to, else the one that it began in."""
    header = status.analysis.header
    candidates = (status.analysis.ending.changed_directory, header.cwd if header else None)
    return next((path for path in candidates if path and is_place_to_work(path) and os.path.isdir(path)), None)


class Obstacles:
    def __init__(self, selection: Selection, statuses: Mapping[Session, Status], launcher: Launcher) -> None:
        self._store = selection.store
        self._statuses = statuses
        self._launcher = launcher
        analyses = {status.analysis.file: status.analysis for status in statuses.values()}
        report = report_on(Selection(selection.store, list(statuses), selection.listings), analyses)
        self.checked = {entry.session: entry for entry in report.entries}

    def before(self, status: Status) -> Blocked | None:
        """What keeps this session from being continued. A sub-agent needs its parents to load too."""
        if own := self._own(status):
            return own
        for ancestor in line_of(status, self._statuses)[:-1]:
            if inherited := self._own(ancestor):
                reason = tr(
                    "A sub-agent is continued through its parent, {id}. {reason}",
                    id=ancestor.id,
                    reason=inherited.reason,
                )
                return Blocked(status, "parent", reason, inherited.next_step)
        return None

    def _own(self, status: Status) -> Blocked | None:
        if in_use := _in_use(status):
            return in_use
        if obstacles := self.checked[status.session].obstacles:
            problem = obstacles[0]
            reason = f"{problem.kind.summary} ({problem.code}: {problem.detail})"
            return Blocked(status, problem.code, reason, _next_step(status.session, problem))
        return self._unfit(status)

    def _unfit(self, status: Status) -> Blocked | None:
        """The user could go on with such a session in DSH, but the SDK cannot."""
        analysis, directory = status.analysis, status.session.directory
        if not (self._store and directory and directory.resolve().parents[1] == self._store.whole_root.resolve()):
            step = tr("Name the session in the store that DSH uses.")
            return Blocked(status, "outside-store", tr("It is not among DSH's sessions."), step)
        if not (analysis.header and analysis.header.cwd):
            step = tr("Continue it from the program that made it.")
            return Blocked(status, "no-directory", tr("Its log names no folder to work in."), step)
        if status.is_subagent and status.parent is None:
            reason = tr("Its parent {id} is gone, and its limits with it.", id=analysis.header.parent_session)
            return Blocked(status, "no-parent", reason, tr("Put the parent back, or give the task to a new session."))
        if status.is_subagent and not analysis.ending.continuable:
            step = tr("Its parent can delegate the task again.")
            return Blocked(status, "one-shot", tr("DSH cannot continue a one-shot sub-agent."), step)
        if analysis.version != CURRENT_VERSION and self._launcher.dsh_bin is None:
            reason = tr(
                "Its log is format v{n}, and the DSH from PyPI cannot save a converted log.", n=analysis.version
            )
            return Blocked(status, "old-format", reason, tr("Point --dsh-bin at your own `dsh`."))
        return None


def _in_use(status: Status) -> Blocked | None:
    if status.state is State.RUNNING:
        return Blocked(status, "locked", tr("It is running now."), tr("Let it finish, or stop it in DSH."))
    if status.lock is Lock.HELD:
        step = tr("Continue it there, or close that DSH and try again.")
        return Blocked(status, "locked", tr("A running DSH holds its lock."), step)
    return None


def _next_step(session: Session, problem: Problem) -> str:
    if problem.kind.fix is Fix.MOVE:
        move = command_line("dsh-triage", "move", session.id, "--to", "FOLDER")
        return tr("Put the folder back, or run `{command}`.", command=move)
    if problem.kind.fix.is_repair:
        repair = command_line("dsh-triage", "repair", "--all" if problem.is_shared else session.id)
        return tr("Repair it first: `{command}`.", command=repair)
    return problem.remedy
