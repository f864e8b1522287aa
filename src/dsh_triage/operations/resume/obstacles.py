"""Why a session must be left alone. All of it is known before DSH is started."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from dsh_triage.analysis.home_faults import Home
from dsh_triage.analysis.state import State, Status
from dsh_triage.analysis.store_faults import store_issues
from dsh_triage.catalogue.request import REQUEST_REFUSED
from dsh_triage.log.findings import Verdict
from dsh_triage.log.header import is_windows_path
from dsh_triage.operations.resume.launcher import Launcher
from dsh_triage.rules.next_request.found import request_blockers
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.system.locks import Lock
from dsh_triage.system.places import is_place_to_work
from dsh_triage.system.shell import command_line

_STOP_EVERY_OPEN = ("flat-layout", "encoding-mismatch")


@dataclass(frozen=True, slots=True)
class Blocked:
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
    blocked = map(Obstacles(selection.store, statuses, Launcher()).before, cut_off)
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
    def __init__(self, store: Store | None, statuses: Mapping[Session, Status], launcher: Launcher) -> None:
        self._store = store
        self._statuses = statuses
        self._launcher = launcher
        analyses = {status.analysis.file: status.analysis for status in statuses.values()}
        self._store_issues = []
        if store:
            listing = list_sessions(store.whole_root)
            self._store_issues = store_issues(listing, analyses, Home(store.home).packs_logs(listing.sessions))

    def before(self, status: Status) -> Blocked | None:
        """What keeps this session from being continued. A sub-agent needs its parents to load too."""
        if own := self._own(status):
            return Blocked(status, *own)
        for ancestor in line_of(status, self._statuses)[:-1]:
            if inherited := self._own(ancestor):
                reason = f"a sub-agent is continued through its parent {ancestor.id}, and {inherited[1]}"
                return Blocked(status, "parent", reason, inherited[2])
        return None

    def _own(self, status: Status) -> tuple[str, str, str] | None:
        return (
            _in_use(status)
            or _unsound(status)
            or self._store_fault(status)
            or self._unfit(status)
            or self._unsent(status)
        )

    def _store_fault(self, status: Status) -> tuple[str, str, str] | None:
        directory = status.session.directory
        if (
            self._store is None
            or directory is None
            or directory.resolve().parents[1] != self._store.whole_root.resolve()
        ):
            return "outside-store", "it is not in the DSH store", "Name the session in the store that DSH uses."
        for issue in self._store_issues:
            is_its_twin = issue.code == "duplicate-session-id" and issue.path.name == directory.name
            # To convert an old log DSH lists the whole root, so then any fault stops it.
            stops_all = issue.code in _STOP_EVERY_OPEN or status.analysis.version != CURRENT_VERSION
            if is_its_twin or stops_all:
                reason = f"DSH cannot open it because of {issue.path}: {issue.detail}"
                return "store-fault", reason, "See `dsh-triage check`, then `dsh-triage repair --all`."
        return None

    def _unfit(self, status: Status) -> tuple[str, str, str] | None:
        analysis, header = status.analysis, status.analysis.header
        assert header is not None
        if header.cwd is None:
            return "no-directory", "its log names no directory to work in", "Continue it from the program that made it."
        if not is_place_to_work(header.cwd) or working_directory(status) is None:
            elsewhere = "on Windows" if is_windows_path(header.cwd) else "on Linux or macOS"
            where = "gone" if is_place_to_work(header.cwd) else elsewhere
            move = _command("move", status, "--to", "FOLDER")
            return "no-directory", f"its directory {header.cwd} is {where}", f"Put the directory back, or run `{move}`."
        if status.is_subagent and status.parent is None:
            reason = f"its parent {header.parent_session} is not in the store, and without it its scope would be lost"
            return "no-parent", reason, "Put the parent back, or give the task to a new session."
        if status.is_subagent and not analysis.ending.continuable:
            return "one-shot", "DSH cannot continue a one-shot sub-agent", "Its parent can delegate the task again."
        if analysis.version != CURRENT_VERSION and self._launcher.dsh_bin is None:
            reason = f"its log is format v{analysis.version}, and the DSH from PyPI cannot save a converted log"
            return "old-format", reason, "Point --dsh-bin at your own `dsh`."
        return None

    def _unsent(self, status: Status) -> tuple[str, str, str] | None:
        for blocker in request_blockers(status.analysis.request, self._store.home if self._store else None):
            # The cause of that one lies outside the log, so only another request shows whether it is still there.
            if blocker.kind != REQUEST_REFUSED:
                remedy = blocker.remedy.replace("dsh-triage repair ID", _command("repair", status))
                return "next-request", f"its next request would fail ({blocker.code}): {blocker.message}", remedy
        return None


def _in_use(status: Status) -> tuple[str, str, str] | None:
    if status.state is State.RUNNING:
        return "locked", "it is running now", "Let it finish, or stop it in DSH."
    if status.lock is Lock.HELD:
        return "locked", "a running DSH holds its lock", "Continue it there, or close that DSH and try again."
    return None


def _unsound(status: Status) -> tuple[str, str, str] | None:
    analysis = status.analysis
    if analysis.error:
        return "unreadable", f"its log cannot be read: {analysis.error}", "Check the file and its permissions."
    if analysis.passes and analysis.header:
        return None
    if not analysis.judged:
        return "unjudged", "its log could not be fully judged", f"See `{_command('check', status)}`."
    if analysis.verdict is Verdict.OPENS:
        code, reason = "would-lose-lines", "DSH would cut off the end of its log for good"
    else:
        code, reason = "refused", "DSH refuses to resume its log"
    rule = f" ({analysis.issues[0].code})" if analysis.issues else ""
    return code, reason + rule, f"Mend it first: `{_command('repair', status)}`."


def _command(name: str, status: Status, *flags: str) -> str:
    return command_line("dsh-triage", name, status.session.id, *flags)
