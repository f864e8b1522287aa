"""What `resume` would do. Making a plan writes nothing and starts nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dsh_triage.analysis.scan import Progress
from dsh_triage.analysis.state import State, Status, survey
from dsh_triage.language import tr
from dsh_triage.operations.resume.kept import with_kept_replies
from dsh_triage.operations.resume.launcher import Launcher
from dsh_triage.operations.resume.obstacles import Blocked, Obstacles, line_of
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection
from dsh_triage.system.stamps import Stamp, stamp_of

__all__ = ["Blocked", "Launcher", "ResumeJob", "ResumePlan", "plan_resume"]


@dataclass(frozen=True, slots=True)
class ResumeJob:
    """One run of DSH: a top-level session, with those of its family that get the empty submit, parents first.

    If `root` is not among them, it is only loaded, and DSH wakes it when a sub-agent reports back.
    """

    root: Status
    continued: tuple[Status, ...]
    stamps: tuple[Stamp, ...]

    @property
    def is_stale(self) -> bool:
        """Whether a log has changed since the plan was made."""
        return self.stamps != _stamps(self.continued)


@dataclass(frozen=True, slots=True)
class ResumePlan:
    store: Store | None
    launcher: Launcher
    jobs: tuple[ResumeJob, ...]
    blocked: tuple[Blocked, ...]

    @property
    def session_count(self) -> int:
        return sum(len(job.continued) for job in self.jobs)


def plan_resume(
    selection: Selection, launcher: Launcher | None = None, *, use_cache: bool = False, progress: Progress | None = None
) -> ResumePlan:
    """Of a root or a bucket, take what was cut off. A session named outright may also have failed or been stopped.

    A session brings along its sub-agents that were cut off.
    """
    launcher = launcher or Launcher()
    launcher = launcher.for_home(selection.store.home) if selection.store else launcher
    launcher.executable()
    statuses = with_kept_replies(selection.store, survey(selection, use_cache=use_cache, progress=progress))
    listed = {session for listing in selection.listings.values() for session in listing.sessions}
    obstacles = Obstacles(selection, statuses, launcher)
    wanted: dict[Session, None] = {}
    blocked: list[Blocked] = []
    for session in selection.sessions:
        status = statuses[session]
        if session in listed:
            if status.state.is_cut_off:
                wanted[session] = None
            continue
        descendants = list(_cut_off_descendants(status, statuses))
        if status.state is not State.FINISHED:
            wanted[session] = None
        elif not descendants:
            nothing = Blocked(status, "finished", tr("It has no unfinished turn."), tr("Send it a new prompt in DSH."))
            blocked.append((None if obstacles.checked[session].usable else obstacles.before(status)) or nothing)
        wanted.update(dict.fromkeys(descendants))

    families: dict[Session, dict[Session, Status]] = defaultdict(dict)
    for session in wanted:
        if obstacle := obstacles.before(statuses[session]):
            blocked.append(obstacle)
            continue
        root, *line = line_of(statuses[session], statuses)
        # DSH loads a sub-agent only to give it a turn, so those between the root and this one get a turn too.
        families[root.session].update({member.session: member for member in line or [root]})
    jobs = []
    for top, members in families.items():
        continued = tuple(sorted(members.values(), key=lambda member: len(line_of(member, statuses))))
        jobs.append(ResumeJob(statuses[top], continued, _stamps(continued)))
    return ResumePlan(selection.store, launcher, tuple(jobs), tuple(blocked))


def _cut_off_descendants(status: Status, statuses: Mapping[Session, Status]) -> Iterator[Session]:
    for other in statuses.values():
        if other.state.is_cut_off and any(above is status for above in line_of(other, statuses)[:-1]):
            yield other.session


def _stamps(members: tuple[Status, ...]) -> tuple[Stamp, ...]:
    """A directory changes when DSH adds a newer generation; a log, when it appends."""
    logs = [member.session.current.path for member in members]
    return tuple(stamp_of(path) for log in logs for path in (log.parent, log))
