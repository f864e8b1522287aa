"""The job that scans the store, and then keeps an eye on it. It says nothing while nothing changes."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from dsh_triage.analysis.across_files import with_cross_file_findings
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import scan
from dsh_triage.analysis.state import Status, statuses
from dsh_triage.analysis.store_faults import StoreIssue, store_issues
from dsh_triage.log.header import Header
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.settings import Thresholds
from dsh_triage.store.lineage import ancestry, parents_of
from dsh_triage.store.listing import Session, list_sessions, session_in
from dsh_triage.store.targets import Selection
from dsh_triage.tui.work.jobs import Send
from dsh_triage.tui.work.stamps import Stamp, stamp_of

Key = TypeVar("Key")
Value = TypeVar("Value")

_NEWS_SECONDS = 0.4
_NEWS_LOGS = 100
_QUIET_LOGS = 20
"""This many changed logs are read again without showing a scan."""
_POLL_SECONDS = 0.5
_LONGEST_REST_SECONDS = 10
_REST_PER_WORK = 10
"""So that watching takes about a tenth of a core."""


@dataclass(slots=True)
class StoreNews:
    """What has changed. `sessions` and `faults` are None if they have not."""

    scanning: bool
    sessions: list[Session] | None = None
    faults: list[StoreIssue] | None = None
    stamps: dict[LogFile, Stamp] = field(default_factory=dict)
    analyses: dict[LogFile, Analysis] = field(default_factory=dict)
    statuses: dict[Session, Status] = field(default_factory=dict)


def watch_store(selection: Selection, thresholds: Thresholds, use_cache: bool, send: Send) -> None:
    watcher = _Watcher(selection, send)
    watcher.look(thresholds, use_cache)
    rest = _POLL_SECONDS
    while True:
        time.sleep(rest)
        started = time.monotonic()
        watcher.look(thresholds, use_cache)
        rest = min(_LONGEST_REST_SECONDS, max(_POLL_SECONDS, _REST_PER_WORK * (time.monotonic() - started)))


def _changed(known: dict[Key, Value], now: Mapping[Key, Value]) -> dict[Key, Value]:
    changed = {key: value for key, value in now.items() if known.get(key) != value}
    known.update(changed)
    return changed


class _Watcher:
    def __init__(self, selection: Selection, send: Send) -> None:
        self._selection = selection
        self._send = send
        self._headers: dict[Session, Header | None] = {}
        self._stamps: dict[LogFile, Stamp] = {}
        self._alone: dict[LogFile, Analysis] = {}
        self._analyses: dict[LogFile, Analysis] = {}
        self._told = StoreNews(True)

    def look(self, thresholds: Thresholds, use_cache: bool) -> None:
        listings = [list_sessions(root) for root in self._selection.listings]
        sessions = [session for listing in listings for session in listing.sessions] if listings else self._named()
        stamps = {file: stamp_of(file) for session in sessions for file in session.generations}
        stale = [file for file, stamp in stamps.items() if self._stamps.get(file) != stamp]
        due, untold = 0.0, 0
        for analysis in scan(sorted(stale, key=lambda f: -stamps[f].modified_ns), thresholds, use_cache=use_cache):
            self._alone[analysis.file] = self._analyses[analysis.file] = analysis
            self._stamps[analysis.file] = stamps[analysis.file]
            untold += 1
            if (self._told.scanning or len(stale) > _QUIET_LOGS) and (time.monotonic() >= due or untold >= _NEWS_LOGS):
                self._tell(sessions, None, scanning=True)
                due, untold = time.monotonic() + _NEWS_SECONDS, 0
        if stale or sessions != self._told.sessions:
            self._analyses = with_cross_file_findings(sessions, {file: self._alone[file] for file in stamps})
        self._tell(
            sessions, [fault for listing in listings for fault in store_issues(listing, self._analyses)], scanning=False
        )

    def _named(self) -> list[Session]:
        """The sessions that were asked for by name, with their parents and descendants."""
        named = [
            session_in(session.directory) if session.directory else session for session in self._selection.sessions
        ]
        buckets: set[Path] = {session.directory.parent for session in self._selection.sessions if session.directory}
        beside = [session for bucket in buckets for session in list_sessions(bucket).sessions]
        self._headers = {session: self._headers.get(session) or header_of(session.current) for session in beside}
        parents = parents_of(self._headers)
        wanted = [session for session in named if session]
        descendants = [session for session in parents if any(above in wanted for above in ancestry(session, parents))]
        return list(
            dict.fromkeys([*(above for session in wanted for above in ancestry(session, parents)), *descendants])
        )

    def _tell(self, sessions: list[Session], faults: list[StoreIssue] | None, *, scanning: bool) -> None:
        told = self._told
        current = {
            session: self._analyses[session.current] for session in sessions if session.current in self._analyses
        }
        news = StoreNews(
            scanning,
            None if sessions == told.sessions else sessions,
            None if faults == told.faults else faults,
            _changed(told.stamps, self._stamps),
            _changed(told.analyses, self._analyses),
            _changed(told.statuses, statuses(current)),
        )
        if news != StoreNews(told.scanning):
            told.scanning, told.sessions, told.faults = scanning, sessions, faults
            self._send(news)
