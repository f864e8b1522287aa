"""The problems of a selection of sessions, and of their stores and homes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dsh_triage.analysis.across_files import with_cross_file_problems
from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.home_problems import Home, Start, checked_alone
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.store_problems import stops_listing, store_problems, suspects_in
from dsh_triage.analysis.upgrade import with_conflicts_put_off
from dsh_triage.analysis.verdicts import judged
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.store.home import Store, desktop_home, store_at
from dsh_triage.store.listing import Listing, Session, list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.system.places import default_home

if TYPE_CHECKING:
    from dsh_triage.setup.look import Setup

_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class CheckReport:
    """`entries` are sorted by workspace and directory, highest generation first."""

    root: str
    problems: tuple[Problem, ...]
    """Those of a whole home or store. Each has a `path`."""
    entries: tuple[Checked, ...]
    is_whole: bool = False
    """Whether it is of all that lies in `root`."""
    not_looked_at: tuple[str, ...] = ()
    """Sentences on what an all-clear does not cover, besides the `notes` of the entries."""
    starts: Start = Start.NOT_LOOKED_AT
    """Of several homes, the worst."""

    @property
    def store_issues(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if not problem.is_warning)

    @property
    def clean(self) -> bool:
        """Whether the exit status is 0. An archived session counts against that only if it was asked about."""
        stuck = (entry.pressing if self.is_whole else entry.obstacles for entry in self.entries)
        return not self.store_issues and not any(stuck)

    @property
    def blocked(self) -> bool:
        return any(entry.blockers for entry in self.entries)


def check_selection(
    selection: Selection, *, all_generations: bool = False, use_cache: bool = False, progress: Progress | None = None
) -> CheckReport:
    # Older generations are read even if they are not reported: one may have been written to since.
    files = [file for session in selection.sessions for file in session.generations]
    scanned = {analysis.file: analysis for analysis in scan(files, use_cache=use_cache, progress=progress)}
    return report_on(selection, scanned, all_generations, use_cache=use_cache, progress=progress)


def with_dsh_verdicts(
    selection: Selection,
    scanned: Mapping[LogFile, Analysis],
    use_cache: bool,
    all_generations: bool = False,
    progress: Progress | None = None,
) -> dict[LogFile, Analysis]:
    """Each home's own DSH is asked, about the logs that the selection is about."""
    stores = Stores(selection)
    by_home: dict[Path | None, list[Analysis]] = defaultdict(list)
    for session in selection.sessions:
        store, files = stores.of(session), selection.files(session, all_generations)
        by_home[store.home if store else None] += [scanned[file] for file in files if file in scanned]
    answered = (
        each
        for home, analyses in by_home.items()
        for each in judged(analyses, home, use_cache=use_cache, progress=progress)
    )
    return {**scanned, **{analysis.file: analysis for analysis in answered}}


def report_on(
    selection: Selection,
    scanned: Mapping[LogFile, Analysis],
    all_generations: bool = False,
    *,
    use_cache: bool = False,
    progress: Progress | None = None,
    asks_dsh: bool = True,
    setup: "Setup | None" = None,
) -> CheckReport:
    """What these analyses come to in their homes, as those are now. A log without an analysis is left out."""
    sessions = sorted(selection.sessions, key=lambda session: (session.workspace, session.name))
    if asks_dsh:
        scanned = with_dsh_verdicts(selection, scanned, use_cache, all_generations, progress)
    analyses = with_cross_file_problems(sessions, scanned)
    stores = Stores(selection)
    home_at = cache(partial(Home, setup=setup))

    def problems_of(store: Store, listing: Listing, known: Mapping[LogFile, Analysis]) -> list[Problem]:
        return store_problems(listing, known, home_at(store.home).packs_logs(listing.sessions))

    of_roots = {root: problems_of(stores.at(root), listing, analyses) for root, listing in selection.listings.items()}

    @cache
    def stopping(store: Store) -> list[Problem]:
        found = of_roots.get(store.whole_root)
        if found is None:
            listing = list_sessions(store.whole_root)
            found = problems_of(store, listing, suspects_in(listing))
        return list(filter(stops_listing, found))

    def checked(session: Session, analysis: Analysis) -> Checked:
        if analysis.file != session.current or (store := stores.of(session)) is None:
            return checked_alone(session, analysis)
        if asks_dsh:
            analysis = with_conflicts_put_off(analysis, store.home, use_cache)
        return home_at(store.home).checked(session, analysis, stopping(store))

    wanted = ((session, file) for session in sessions for file in selection.files(session, all_generations))
    entries = tuple(checked(session, analyses[file]) for session, file in wanted if file in analyses)
    concerned = dict.fromkeys([*map(stores.at, selection.listings), *map(stores.of, sessions)])
    homes = [home_at(path) for path in dict.fromkeys(store.home for store in concerned if store)]
    problems = [problem for home in homes for problem in home.problems]
    problems += (problem for found in of_roots.values() for problem in found)
    problems += (problem for entry in entries for problem in entry.problems if problem.is_shared)
    not_looked_at = [sentence for home in homes for sentence in home.not_looked_at]
    if any(home.path == default_home() for home in homes) and (desktop := desktop_home()):
        not_looked_at.append(tr("The sessions of DSH Desktop. For those, give --home {home}", home=desktop))
    if None in concerned:
        not_looked_at.append(tr("The home and the project's folder of a log that lies outside DSH's sessions."))
    is_whole = len(selection.listings) == 1
    starts = min((home.starts for home in homes), key=list(Start).index, default=Start.NOT_LOOKED_AT)
    return CheckReport(selection.label, _distinct(problems), entries, is_whole, _distinct(not_looked_at), starts)


def _distinct(items: list[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(items))


def by_store(selection: Selection) -> list[Selection]:
    """One for each store that the targets lie in. What lies in none goes with the first."""
    stores, parts = Stores(selection), {selection.store: replace(selection, sessions=[], listings={})}

    def part(store: Store | None) -> Selection:
        return parts.setdefault(store or selection.store, Selection(store, named_files=selection.named_files))

    listed: dict[Session, Selection] = {}
    for root, listing in selection.listings.items():
        part(stores.at(root)).listings[root] = listing
        listed |= dict.fromkeys(listing.sessions, part(stores.at(root)))
    for session in selection.sessions:
        (listed.get(session) or part(stores.of(session))).sessions.append(session)
    return list(parts.values())


class Stores:
    """Targets may lie in several stores, each with its own home."""

    def __init__(self, selection: Selection) -> None:
        self._first = selection.store
        self.at = cache(self._at)
        self._at_name = cache(lambda root: self.at(Path(root)))

    def of(self, session: Session) -> Store | None:
        """None for a lone file or a ZIP."""
        if session.root is None or self._first is None:
            return None
        return self._at_name(session.root)

    def in_first_home(self, sessions: list[Session]) -> list[Session]:
        return [
            each for each in sessions if (store := self.of(each)) and self._first and store.home == self._first.home
        ]

    def _at(self, root: Path) -> Store:
        first = self._first
        if first and root.resolve() in (first.root.resolve(), first.whole_root.resolve()):
            return first
        return store_at(root)
