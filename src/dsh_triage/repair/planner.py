"""Plans the repair of sessions, from the log outwards. Planning writes nothing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from dsh_triage.analysis.check import Stores, with_dsh_verdicts
from dsh_triage.analysis.home_problems import Home
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.silent_loss import longer_copy, lost_turns
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.unchanged import state_of
from dsh_triage.analysis.upgrade import shows_upgrade
from dsh_triage.analysis.verdicts import judged
from dsh_triage.catalogue.request import CONTEXT_OVERFLOW
from dsh_triage.changes.actions import Action, SetAside, Write, look_at
from dsh_triage.changes.writes import DshIsRunning, require_no_dsh
from dsh_triage.dsh.asker import asking, asking_throughout
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.repair.dsh_verdict import confirmed, to_be_repaired
from dsh_triage.repair.encodings import fullest_copies, recoded, stored_as
from dsh_triage.repair.home.moved_by_hand import folder_moved_to, follow_move
from dsh_triage.repair.home.silent_loss import recall, take_copy
from dsh_triage.repair.layout import in_its_place, in_one_encoding
from dsh_triage.repair.log.account import Loss
from dsh_triage.repair.log.engine import wants_repair
from dsh_triage.repair.log_repair import is_repair_of, repaired, why_not
from dsh_triage.repair.plan import CannotRepair, Outcome, Plan
from dsh_triage.repair.registry import entry_for, sound_registry
from dsh_triage.repair.request.next_turn import has_larger_model, repair_next_turn
from dsh_triage.repair.revision import OnDisk, Revision
from dsh_triage.setup.look import Setup
from dsh_triage.store.database import OUT_OF_REACH
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Namesakes, Session, list_sessions, session_in
from dsh_triage.store.targets import Selection
from dsh_triage.store.workspaces import registry_path


@asking()
def plan_repair(
    store: Store | None,
    session: Session,
    allow_loss: bool = False,
    setup: Setup | None = None,
    disproved: Sequence[str] = (),
) -> Plan:
    """For the current generation of a session that the user has picked. `setup` is as a repair of it will leave it."""
    if store is None or session.directory is None:
        return _outside_a_store(session, *judged([analyse(session.current)], None))
    return _StorePlanner(store, setup, disproved).plan(session, session.current, allow_loss, is_named=True)


def plan_repairs(
    selection: Selection,
    allow_loss: bool = False,
    progress: Progress | None = None,
    *,
    use_cache: bool = False,
    setup: Setup | None = None,
) -> Iterator[Plan]:
    """A plan for each session, made only when it is asked for: apply one before taking the next."""
    return asking_throughout(_plans(selection, allow_loss, progress, use_cache, setup))


def _plans(
    selection: Selection, allow_loss: bool, progress: Progress | None, use_cache: bool, setup: Setup | None
) -> Iterator[Plan]:
    wanted = [(session, file) for session in selection.sessions for file in selection.files(session)]
    files = [file for _, file in wanted] if len(wanted) > 1 else []
    states = {_absolute(file): (file, state_of(file.path)) for file in files}
    ours = {analysis.file: analysis for analysis in scan(files, use_cache=use_cache, progress=progress)}
    scanned = with_dsh_verdicts(selection, ours, use_cache, progress=progress)

    def as_it_is_now(file: LogFile) -> Analysis:
        as_given, state = states.get(file, (file, None))
        is_unchanged = state is not None and state == state_of(file.path)
        return replace(ours[as_given], file=file) if is_unchanged else analyse(file)

    in_listings = {session for listing in selection.listings.values() for session in listing.sessions}
    stores, planner_of = Stores(selection), cache(partial(_StorePlanner, setup=setup, read=as_it_is_now))
    for done, (session, file) in enumerate(wanted):
        store, is_named = stores.of(session), session not in in_listings
        if store and (moved := _taken_along(store, session)):
            session, file = moved, moved.current
        if store is None:
            yield _outside_a_store(session, *judged([scanned.get(file) or analyse(file)], None))
        elif file in scanned and (plan := planner_of(store).if_nothing_to_repair(session, scanned[file], is_named)):
            yield plan
        else:
            share = progress and partial(_advance, progress, done, len(wanted))
            yield planner_of(store).plan(session, file, allow_loss, is_named, share)


def _absolute(file: LogFile) -> LogFile:
    return replace(file, path=Path(os.path.abspath(file.path)))


def _taken_along(store: Store, session: Session) -> Session | None:
    """A sub-agent as it lies now, if the repair of its parent has moved it."""
    if session.directory is None or os.path.isdir(session.directory):
        return None
    return Namesakes(store.whole_root).moved_from(session.directory)


def _advance(progress: Progress, sessions_done: int, sessions: int, done: int, total: int) -> None:
    progress(sessions_done * total + done, sessions * total)


def _titled(plan: Plan, analysis: Analysis) -> Plan:
    is_subagent = analysis.header is not None and analysis.header.is_subagent
    return replace(plan, title=analysis.facts.name, is_subagent=is_subagent)


def _outside_a_store(session: Session, analysis: Analysis) -> Plan:
    plan = Plan(session, analysis.file, Outcome.SOUND, blockers=analysis.blockers)
    if not (wants_repair(analysis) or plan.blockers):
        return plan
    reason = tr("it is not in a session store. Bring it into one with `dsh-triage import`")
    return replace(plan, outcome=Outcome.LEFT, reason=reason)


class _StorePlanner:
    """What the plans for one store share."""

    def __init__(
        self,
        store: Store,
        setup: Setup | None,
        disproved: Sequence[str] = (),
        read: Callable[[LogFile], Analysis] = analyse,
    ) -> None:
        self.store, self._setup, self._disproved, self.read = store, setup, disproved, read
        self._look_at_home()

    def _look_at_home(self) -> None:
        self.registry_seen = look_at(registry_path(self.store.home))
        self.home = Home(self.store.home, self._setup, self._disproved)
        self.registry = self.home.registry and sound_registry(self.store, self.home.registry)

    def _keep_up(self) -> None:
        """The plan before this one may have been applied."""
        if look_at(self.registry_seen.place) != self.registry_seen:
            self._look_at_home()

    @cached_property
    def compressed(self) -> bool:
        return self.home.packs_logs(list_sessions(self.store.whole_root).sessions)

    @cached_property
    def has_upgraded(self) -> bool:
        return shows_upgrade(self.store.whole_root)

    @cached_property
    def close_first(self) -> str:
        try:
            require_no_dsh(self.store.home, tr("its registry of workspaces"))
        except DshIsRunning as running:
            return str(running)
        return ""

    def if_nothing_to_repair(self, session: Session, analysis: Analysis, is_named: bool) -> Plan | None:
        """The short way, for a session that is plainly in no need of a plan."""
        self._keep_up()
        if wants_repair(analysis) or any(each.compressed != self.compressed for each in session.generations):
            return None
        checked = self.home.checked(session, analysis)
        plan = Plan(session, analysis.file, Outcome.SOUND, self.store, session.directory, blockers=checked.blockers)
        return _titled(plan, analysis) if plan.is_complete and not (checked.archived and is_named) else None

    def plan(
        self, session: Session, file: LogFile, allow_loss: bool, is_named: bool, progress: Progress | None = None
    ) -> Plan:
        self._keep_up()
        left = Plan(session, file, Outcome.LEFT, self.store, session.directory)
        if session.is_in_database:
            return replace(left, reason=OUT_OF_REACH) if is_named else replace(left, outcome=Outcome.SOUND)
        try:
            job = _Job(self, left, is_named)
            left = job.blank
            return job.plan(allow_loss, progress)
        except CannotRepair as error:
            return replace(left, reason=str(error), left=error.left, offers_quarantine=error.offers_quarantine)
        except (TriageError, OSError) as error:
            return replace(left, reason=str(error))
        except MemoryError:
            return replace(left, reason=tr("there is not enough memory to repair it"))


class _Job:
    """The planning for one session."""

    def __init__(self, planner: _StorePlanner, blank: Plan, is_named: bool) -> None:
        self._planner, self._home = planner, planner.home
        self._directory = Path(os.path.abspath(blank.file.path.parent))
        self._seen = [look_at(self._directory)]
        session = session_in(self._directory)
        if session is None:
            raise CannotRepair(tr("it is no longer there"))
        self._session = session
        self._copies = fullest_copies(session, is_repair_of)
        file = next((each for each in self._copies if each.version == blank.file.version), self._copies[0])
        (self._before,) = judged([planner.read(file)], self._home.path)
        self.blank = _titled(replace(blank, file=file), self._before)
        self._is_current = file == self._copies[0]
        self._is_named = is_named
        self._repairs_next_turn = self._is_current and (is_named or not self._home.is_archived(session.id))
        self._stored = OnDisk(file.path)
        self._others: list[Action] = []

    def plan(self, allow_loss: bool, progress: Progress | None) -> Plan:
        log = self._sound_log(allow_loss, progress)
        # Repairing the log of an archived session resets its checkpoint, and with it all that is known of lost turns.
        if self._repairs_next_turn or (self._is_current and log.repairs):
            with suppress(TriageError):  # A checkpoint that cannot be read shows nothing, and `check` says so.
                if lost := lost_turns(self._home.path, log.analysis):
                    log = recall(log, self._home.path, lost)
        if not self._repairs_next_turn:
            return self._assemble(log, allow_loss)
        full = repair_next_turn(log, self._home, allow_loss=True, is_named=self._is_named)
        if full.loss and not log.loss and not allow_loss:
            harmless = self._assemble(
                repair_next_turn(log, self._home, allow_loss=False, is_named=self._is_named), allow_loss
            )
            if harmless.actions or harmless.entry:
                return replace(harmless, more_with_loss=True)
        plan = self._assemble(full, allow_loss)
        overflows = plan.outcome is Outcome.LEFT and any(each.code == CONTEXT_OVERFLOW.id for each in plan.blockers)
        if overflows and not self._is_named and has_larger_model(full, self._home):
            reason = tr(
                "it can go back to its earlier, larger model with no loss, but that has another provider. "
                "Name the session: `dsh-triage repair ID`"
            )
            return replace(plan, reason=reason)
        return plan

    def _sound_log(self, allow_loss: bool, progress: Progress | None) -> Revision:
        before = to_be_repaired(self._before, self._is_named, allow_loss, lambda: self._planner.has_upgraded)
        file, compressed = before.file, self._planner.compressed
        if wants_repair(before) and (reason := why_not(before)):
            raise CannotRepair(reason)
        log = Revision(self._stored, before)
        if self._is_current and (folder := folder_moved_to(self._session, before, self._home)):
            log, self._others, seen = follow_move(log, self._planner.store, self._session, folder)
            self._seen += seen
        if self._repairs_next_turn and (copy := longer_copy(before)):
            self._seen.append(look_at(copy.file.path))
            self._others.append(SetAside(copy.file.path))
            log = take_copy(log, self._home.path, copy)
        # The engine would go on until our own rules are content, with a log that their DSH opens as it is.
        is_overruled = not before.issues and any(each.type not in file.accepted for each in before.overruled)
        if wants_repair(log.analysis) and not is_overruled:
            return repaired(log, self._session, compressed, progress)
        if file.compressed != compressed:
            return log.revised(recoded(log.open(), compressed), (), Loss(), stored_as(file, compressed))
        return log

    def _assemble(self, log: Revision, allow_loss: bool) -> Plan:
        file, rightful = self.blank.file, log.analysis.file.path
        if log.stored is not self._stored or log.repairs or self._before.issues:
            log = confirmed(log, self._home.path)
        written = {
            each.path: each for each in self._others if isinstance(each, Write) and each.path.parent == self._directory
        }
        keeps_all = log.stored is self._stored or self._stored.is_start_of(log.content)
        is_same = log.stored is self._stored or (keeps_all and len(log.content) == file.path.stat().st_size)
        if not is_same or rightful.name != file.path.name:
            only_grows = rightful.name == file.path.name and keeps_all and not log.loss.missing
            written[file.path] = Write(self._directory / rightful.name, log.content, file.path, appends=only_grows)
        actions, recodings = in_one_encoding(self._session, self._copies, written, self._planner.compressed)
        moves, placings = in_its_place(self._directory, rightful.parent)
        plan = replace(
            self.blank,
            directory=rightful.parent,
            repairs=(*log.repairs, *recodings, *placings),
            loss=log.loss,
            checked=log.analysis,
            seen=tuple(self._seen),
            actions=(*actions, *(each for each in self._others if each not in written.values()), *moves),
        )
        if self._is_current:
            plan = self._with_the_home(plan, log.analysis)
        return _concluded(plan, allow_loss)

    def _with_the_home(self, plan: Plan, analysis: Analysis) -> Plan:
        home, planner = self._home, self._planner
        blockers = [*home.of_the_place(analysis), *home.of_the_next_turn(analysis)] if self._repairs_next_turn else []
        if home.registry_problem:
            blockers.insert(0, home.registry_problem)
        if planner.registry is None:
            return replace(plan, blockers=tuple(blockers))
        entry, repairs = entry_for(
            home, planner.registry, analysis.header if self._repairs_next_turn else None, self._is_named
        )
        if not repairs or planner.close_first:
            return replace(plan, blockers=tuple(blockers), close_first=planner.close_first if repairs else "")
        return replace(
            plan,
            repairs=(*plan.repairs, *repairs),
            blockers=tuple(blocker for blocker in blockers if blocker.path != planner.registry.path),
            seen=(*plan.seen, planner.registry_seen),
            entry=entry,
        )


def _concluded(plan: Plan, allow_loss: bool) -> Plan:
    if plan.actions or plan.entry:
        return replace(plan, outcome=Outcome.NEEDS_LOSS if plan.loss and not allow_loss else Outcome.READY)
    if plan.close_first:
        return replace(plan, reason=plan.close_first)
    if not plan.is_complete:
        return replace(plan, reason=tr("no repair fits what blocks it"))
    return replace(plan, outcome=Outcome.SOUND)
