"""The job that scans the store, and then keeps an eye on it. It says nothing while nothing changes."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from dsh_triage.analysis.check import report_on, with_dsh_verdicts
from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.diagnosis import with_sibling_signals
from dsh_triage.analysis.home_problems import Start
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import scan
from dsh_triage.analysis.state import State, Status, statuses
from dsh_triage.log.header import Header
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.reports.judge import database_sentences
from dsh_triage.settings import Thresholds
from dsh_triage.store.lineage import ancestry, parents_of
from dsh_triage.store.listing import Namesakes, Session, list_sessions, session_in
from dsh_triage.store.targets import Selection
from dsh_triage.store.workspaces import registry_path
from dsh_triage.system.places import is_place_to_work
from dsh_triage.system.stamps import Stamp, stamp_of
from dsh_triage.tui.work.jobs import Send
from dsh_triage.tui.work.judging import telling_so_far

Key = TypeVar("Key")
Value = TypeVar("Value")

_NEWS_SECONDS = 0.7
_NEWS_LOGS = 100
_QUIET_LOGS = 20
"""This many changed logs are read again without showing a scan."""
_POLL_SECONDS = 0.5
_LONGEST_REST_SECONDS = 10
_REST_PER_WORK = 10
"""So that watching a busy store takes about a tenth of a core."""
_IDLE_REST_PER_WORK = 100


class HomeNews(NamedTuple):
    """`starts` is None until the home has been looked at. `hidden` are sentences on sessions that cannot be seen."""

    starts: Start | None = None
    hidden: tuple[str, ...] = ()
    not_looked_at: tuple[str, ...] = ()


@dataclass(slots=True)
class StoreNews:
    """What has changed. `sessions`, `faults` and `home` are None if they have not."""

    scanning: bool
    sessions: list[Session] | None = None
    faults: list[Problem] | None = None
    home: HomeNews | None = None
    stamps: dict[LogFile, Stamp] = field(default_factory=dict)
    analyses: dict[LogFile, Analysis] = field(default_factory=dict)
    statuses: dict[Session, Status] = field(default_factory=dict)
    checked: dict[Session, Checked] = field(default_factory=dict)


def watch_store(selection: Selection, thresholds: Thresholds, use_cache: bool, send: Send) -> None:
    """It sends `StoreNews`, and `Judged` for a log that is taking long.

    It looks again when there is a sign of a change, and now and then without one, for what leaves none.
    """
    watcher = _Watcher(selection, thresholds, use_cache, send)
    watcher.look()
    seen, rest, due = None, _POLL_SECONDS, 0.0
    while True:
        time.sleep(rest)
        started, worked = time.monotonic(), time.process_time()
        signs = watcher.signs()
        if signs != seen or started >= due or watcher.sees_a_writer:
            watcher.look()
            seen, due = signs, started + _bounded(_IDLE_REST_PER_WORK * (time.process_time() - worked))
        rest = _bounded(_REST_PER_WORK * (time.monotonic() - started))


def _bounded(rest: float) -> float:
    return min(_LONGEST_REST_SECONDS, max(_POLL_SECONDS, rest))


def _changed(known: dict[Key, Value], now: Mapping[Key, Value]) -> dict[Key, Value]:
    changed = {key: value for key, value in now.items() if known.get(key) != value}
    known.update(changed)
    return changed


class _Watcher:
    def __init__(self, selection: Selection, thresholds: Thresholds, use_cache: bool, send: Send) -> None:
        self._selection, self._thresholds, self._use_cache = selection, thresholds, use_cache
        self._send = send
        self._headers: dict[Session, Header | None] = {}
        self._stamps: dict[LogFile, Stamp] = {}
        self._alone: dict[LogFile, Analysis] = {}
        self._told = StoreNews(True)
        self._telltales: set[str] = set()
        self.sees_a_writer = False
        """Whether a session is running. A crash changes no file."""

    def signs(self) -> dict[str, object]:
        return {path: stamp_of(path) for path in self._telltales}

    def look(self) -> None:
        listings = {root: list_sessions(root) for root in self._selection.listings}
        sessions = [each for listing in listings.values() for each in listing.sessions] if listings else self._named()
        now = Selection(self._selection.store, sessions, listings)
        stamps = {file: stamp_of(file.path) for session in sessions for file in session.generations}
        stale = [file for file, stamp in stamps.items() if self._stamps.get(file) != stamp]
        due, untold = 0.0, 0
        if self._told.home is None:  # Whether DSH starts does not wait for any log.
            self._tell(now, scanning=True)
        stale.sort(key=lambda file: -stamps[file].modified_ns)
        # What DSH is known to accept in a log, it accepts when that has grown.
        files = (self._alone[file].file if file in self._alone else file for file in stale)
        for analysis in scan(files, self._thresholds, use_cache=self._use_cache, watch=telling_so_far(self._send)):
            self._alone[analysis.file] = analysis
            self._stamps[analysis.file] = stamps[analysis.file]
            untold += 1
            if (self._told.scanning or len(stale) > _QUIET_LOGS) and (time.monotonic() >= due or untold >= _NEWS_LOGS):
                self._tell(now, scanning=True)
                due, untold = time.monotonic() + _NEWS_SECONDS, 0
        if self._told.scanning:  # The first screen shows what our rules say, and does not wait for DSH.
            self._tell(now, scanning=False)
        self._ask_dsh(now, stale)
        self._tell(now, scanning=False)
        self._telltales = set(map(str, self._telltales_of(now)))
        known = self._told.statuses
        self.sees_a_writer = any(known[session].state is State.RUNNING for session in sessions if session in known)

    def _ask_dsh(self, now: Selection, files: list[LogFile]) -> None:
        """One that has failed is not tried again."""
        if files and not any(each.dsh_failure for each in self._alone.values()):
            self._alone |= with_dsh_verdicts(now, {file: self._alone[file] for file in files}, self._use_cache)

    def _telltales_of(self, now: Selection) -> Iterator[Path | str]:
        """The files and folders in which most changes show."""
        yield from now.listings
        if now.store:
            yield registry_path(now.store.home)
        yield from (fault.path for fault in self._told.faults or () if fault.path)
        for session in now.sessions:
            yield session.current.path
            if session.directory:
                yield from (session.directory, os.path.dirname(session.directory))
            if checked := self._told.checked.get(session):
                yield from (blocker.path for blocker in checked.blockers if blocker.path)
            header = self._alone[session.current].header
            if header and header.cwd and is_place_to_work(header.cwd):
                yield header.cwd

    def _named(self) -> list[Session]:
        """The sessions that were asked for by name, with their parents and descendants."""
        wanted = [session for session in map(self._as_it_is_now, self._selection.sessions) if session]
        buckets: set[Path] = {session.directory.parent for session in wanted if session.directory}
        beside = [session for bucket in buckets for session in list_sessions(bucket).sessions]
        self._headers = {session: self._headers.get(session) or header_of(session.current) for session in beside}
        parents = parents_of(self._headers)
        descendants = [session for session in parents if any(above in wanted for above in ancestry(session, parents))]
        return list(
            dict.fromkeys([*(above for session in wanted for above in ancestry(session, parents)), *descendants])
        )

    def _as_it_is_now(self, named: Session) -> Session | None:
        """A move or a repair may have put it in another bucket."""
        store, directory = self._selection.store, named.directory
        if directory is None:
            return named
        if (session := session_in(directory)) or store is None:
            return session
        return Namesakes(store.whole_root).moved_from(directory)

    def _tell(self, now: Selection, *, scanning: bool) -> None:
        """The home and the folders are looked at each time, since they change while no log does."""
        told, sessions = self._told, now.sessions
        scanned = {file: self._alone[file] for each in sessions for file in each.generations if file in self._alone}
        report = report_on(now, scanned, all_generations=True, asks_dsh=False)
        current = [entry for entry in report.entries if entry.is_current]
        faults = list(report.problems)
        roots = [now.store.whole_root] if now.store else []
        home = HomeNews(report.starts, tuple(database_sentences(roots)), report.not_looked_at)
        related = with_sibling_signals([entry.analysis for entry in current], self._thresholds)
        older = [entry.analysis for entry in report.entries if not entry.is_current]
        news = StoreNews(
            scanning,
            None if sessions == told.sessions else sessions,
            None if faults == told.faults else faults,
            None if home == told.home else home,
            _changed(told.stamps, self._stamps),
            _changed(told.analyses, {analysis.file: analysis for analysis in (*related, *older)}),
            _changed(told.statuses, statuses({entry.session: entry.analysis for entry in current})),
            _changed(told.checked, {entry.session: entry for entry in current}),
        )
        if news != StoreNews(told.scanning):
            told.scanning, told.sessions, told.faults, told.home = scanning, sessions, faults, home
            self._send(news)
