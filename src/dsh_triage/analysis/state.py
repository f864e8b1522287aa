"""Whether a session is running, was cut off, or ended: how its log ends, set beside who is writing it now."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from dsh_triage.analysis.across_files import with_cross_file_problems
from dsh_triage.analysis.check import with_dsh_verdicts
from dsh_triage.analysis.ending import OPEN
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan, stored_size
from dsh_triage.log.header import Header
from dsh_triage.log.reader import header_of
from dsh_triage.store.lineage import ancestry, parents_of
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.system.locks import Lock, Writers

_SHUTDOWN_MS = 5000
"""How long DSH gives itself to shut down."""
_MAX_LOOKS = 3


class State(StrEnum):
    RUNNING = "running"
    CRASHED = "crashed"
    SHUT_DOWN = "shut-down"
    STOPPED = "stopped"
    FAILED = "failed"
    FINISHED = "finished"

    @property
    def is_cut_off(self) -> bool:
        """Whether the work ended in mid-turn without anyone deciding that it should."""
        return self in (State.CRASHED, State.SHUT_DOWN)


_STATE_AFTER = {
    OPEN: State.CRASHED,
    "interrupted": State.CRASHED,
    "aborted:disposed": State.SHUT_DOWN,
    "error": State.FAILED,
    "blocked": State.FAILED,
}


@dataclass(frozen=True, slots=True)
class Status:
    """A session as it is now. With an UNKNOWN lock, one that seems to have crashed may be running."""

    session: Session
    analysis: Analysis
    state: State
    lock: Lock
    parent: Session | None = None
    """The session that a sub-agent works for. A fork has none."""
    cut_off_subagents: tuple[Session, ...] = ()

    @property
    def id(self) -> str:
        return self.session.id_given(self.analysis.header)

    @property
    def is_waiting(self) -> bool:
        """Whether it is running, and has asked the user for an approval or an answer."""
        ending = self.analysis.ending
        asks = any(call.name == "ask_user_question" for call in ending.unknown_calls)
        return self.state is State.RUNNING and (asks or ending.awaited_approval is not None)

    @property
    def is_subagent(self) -> bool:
        return bool(self.analysis.header and self.analysis.header.is_subagent)


def statuses(analyses: Mapping[Session, Analysis], writers: Writers | None = None) -> dict[Session, Status]:
    """The status of each session, given the analysis of its current generation. Relatives may be missing."""
    writers = writers or Writers()
    parents = _parents({session: analysis.header for session, analysis in analyses.items()})
    locks = {session: _lock(session, analysis, writers) for session, analysis in analyses.items()}
    states = {session: _own_state(session, analysis, locks[session]) for session, analysis in analyses.items()}
    cut_off: dict[Session, list[Session]] = defaultdict(list)
    for child in sorted(parents, key=lambda child: getattr(analyses[child].header, "delegation_depth", 0) or 0):
        parent = parents[child]
        if _fell_with_parent(analyses[child], analyses[parent], states[parent]):
            states[child] = State.SHUT_DOWN
        if states[child].is_cut_off:
            cut_off[parent].append(child)
    return {
        session: Status(session, found, states[session], locks[session], parents.get(session), tuple(cut_off[session]))
        for session, found in analyses.items()
    }


def survey(selection: Selection, *, use_cache: bool = False, progress: Progress | None = None) -> dict[Session, Status]:
    """The status of the selected sessions, and of their parents and sub-agents."""
    sessions = [*selection.sessions, *_relatives(selection)]
    sizes = {session: stored_size(session.current) for session in sessions}
    scanned = scan([session.current for session in sessions], use_cache=use_cache, progress=progress)
    family = Selection(selection.store, sessions)
    latest = with_dsh_verdicts(family, {analysis.file: analysis for analysis in scanned}, use_cache)
    for _ in range(_MAX_LOOKS):
        analyses = with_cross_file_problems(sessions, latest)
        found = statuses({session: analyses[session.current] for session in sessions})
        # A writer that ended its turn and let go of the lock while the logs were being read did not crash.
        moved = [
            one for one in sessions if found[one].state is State.CRASHED and stored_size(one.current) != sizes[one]
        ]
        if not moved:
            break
        sizes |= {session: stored_size(session.current) for session in moved}
        latest |= {analysis.file: analysis for analysis in scan([one.current for one in moved], use_cache=False)}
    return found


def _relatives(selection: Selection) -> list[Session]:
    """The rest of the selected sessions' families, which share their buckets. Only headers are read."""
    selected = {session.directory.resolve(): session for session in selection.sessions if session.directory}
    buckets = {directory.parent for directory in selected}
    others = [s for bucket in buckets for s in list_sessions(bucket).sessions if s.directory not in selected]
    if not others:
        return []
    parents = _parents({session: header_of(session.current) for session in (*selected.values(), *others)})
    tops = {ancestry(session, parents)[-1] for session in selected.values()}
    return [session for session in others if ancestry(session, parents)[-1] in tops]


def _parents(headers: Mapping[Session, Header | None]) -> dict[Session, Session]:
    lineage = parents_of(headers).items()
    return {child: parent for child, parent in lineage if (header := headers[child]) and header.is_subagent}


def _lock(session: Session, analysis: Analysis, writers: Writers) -> Lock:
    if session.directory is None:
        return Lock.FREE
    # DSH 0.1.1 takes no lock, so an open file is all there is to go by.
    if analysis.version in (0, 1) and writers.opened_by(session.current.path, writing=True):
        return Lock.HELD
    return writers.lock(session.directory)


def _own_state(session: Session, analysis: Analysis, lock: Lock) -> State:
    reason = analysis.ending.reason or ""
    if reason == OPEN and lock is Lock.HELD:
        return State.RUNNING
    state = _STATE_AFTER.get(reason, State.STOPPED if reason.startswith("aborted:") else State.FINISHED)
    # The log of a session in DSH's database ends where that took over, which says nothing about the session.
    return State.FINISHED if state is not State.FINISHED and session.is_in_database else state


def _fell_with_parent(child: Analysis, parent: Analysis, parent_state: State) -> bool:
    """A shutdown stops a sub-agent in its parent's name, just as the parent does on purpose.

    The difference is that the parent neither asked for it nor ever hears of it.
    """
    if child.ending.reason != "aborted:parent" or parent_state is State.STOPPED:
        return False
    if child.ending.continuable and (parent.version or 0) >= 3:
        return child.header is not None and child.header.id in parent.ending.awaited
    apart = abs((child.facts.last_time or 0) - (parent.facts.last_time or 0))
    return parent_state is State.SHUT_DOWN and apart <= _SHUTDOWN_MS
