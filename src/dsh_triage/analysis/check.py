"""Verdicts, findings and blockers for a selection of sessions."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from dsh_triage.analysis.across_files import with_cross_file_findings
from dsh_triage.analysis.home_faults import Home, Readiness, readiness_without_home
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.store_faults import StoreIssue, store_issues, suspects_in
from dsh_triage.catalogue.blocker import Blocker
from dsh_triage.log.source import LogFile
from dsh_triage.store.home import Store, store_at
from dsh_triage.store.listing import Listing, Session, list_sessions
from dsh_triage.store.targets import Selection


@dataclass(frozen=True, slots=True)
class Checked:
    """One generation of one session. Only the current one has an readiness."""

    session: Session
    analysis: Analysis
    readiness: Readiness = field(default_factory=Readiness)

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        return self.readiness.blockers

    @property
    def archived(self) -> bool:
        return self.readiness.archived

    @property
    def is_current(self) -> bool:
        return self.analysis.file == self.session.current

    @property
    def usable(self) -> bool:
        """Whether the user can go on from this log, as things stand."""
        return self.is_current and self.analysis.passes and not self.blockers and not self.archived


@dataclass(frozen=True, slots=True)
class CheckReport:
    """`entries` are sorted by workspace and directory, highest generation first."""

    root: str
    store_issues: tuple[StoreIssue, ...]
    entries: tuple[Checked, ...]
    is_whole: bool = False
    """Whether it is of all that lies in `root`."""

    @property
    def clean(self) -> bool:
        """Blockers do not count."""
        return not self.store_issues and not any(entry.analysis.issues for entry in self.entries)

    @property
    def blocked(self) -> bool:
        return any(entry.blockers for entry in self.entries)


def check_selection(
    selection: Selection, *, all_generations: bool = False, use_cache: bool = False, progress: Progress | None = None
) -> CheckReport:
    # Older generations are read even if they are not reported: one may have been written to since.
    files = [file for session in selection.sessions for file in session.generations]
    scanned = {analysis.file: analysis for analysis in scan(files, use_cache=use_cache, progress=progress)}
    return report_on(selection, scanned, all_generations)


def report_on(selection: Selection, scanned: Mapping[LogFile, Analysis], all_generations: bool = False) -> CheckReport:
    """What these analyses come to in their homes, as those are now. A log without an analysis is left out."""
    sessions = sorted(selection.sessions, key=lambda session: (session.workspace, session.name))
    analyses = with_cross_file_findings(sessions, scanned)
    stores = Stores(selection)
    home_at = cache(Home)

    def issues_of(store: Store, listing: Listing, known: Mapping[LogFile, Analysis]) -> list[StoreIssue]:
        return store_issues(listing, known, home_at(store.home).packs_logs(listing.sessions))

    of_roots = {root: issues_of(stores.at(root), listing, analyses) for root, listing in selection.listings.items()}

    @cache
    def issues_in(store: Store) -> list[StoreIssue]:
        found = of_roots.get(store.whole_root)
        if found is None:
            listing = list_sessions(store.whole_root)
            found = issues_of(store, listing, suspects_in(listing))
        return [issue for issue in found if issue.stops_listing]

    def checked(session: Session, analysis: Analysis) -> Checked:
        if analysis.file != session.current:
            return Checked(session, analysis)
        if (store := stores.of(session)) is None:
            return Checked(session, analysis, readiness_without_home(analysis))
        return Checked(session, analysis, home_at(store.home).readiness(analysis, issues_in(store)))

    homes = dict.fromkeys(stores.at(root).home for root in selection.listings)
    issues = [
        issue for found in (*of_roots.values(), *(home_at(home).store_issues for home in homes)) for issue in found
    ]
    wanted = ((session, file) for session in sessions for file in selection.files(session, all_generations))
    entries = (checked(session, analyses[file]) for session, file in wanted if file in analyses)
    return CheckReport(selection.label, tuple(issues), tuple(entries), len(selection.listings) == 1)


class Stores:
    """Targets may lie in several stores, each with its own home."""

    def __init__(self, selection: Selection) -> None:
        self._first = selection.store
        self.at = cache(self._at)
        self._above = cache(lambda bucket: self.at(Path(bucket).parent))

    def of(self, session: Session) -> Store | None:
        """None for a lone file or a ZIP."""
        if session.directory is None or self._first is None:
            return None
        return self._above(os.path.dirname(os.path.abspath(session.directory)))

    def _at(self, root: Path) -> Store:
        first = self._first
        if first and root.resolve() in (first.root.resolve(), first.whole_root.resolve()):
            return first
        return store_at(root)
