"""The sessions of the store, as far as the scan has got."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.standing import Standing, standing_of
from dsh_triage.analysis.state import Status
from dsh_triage.catalogue.kind import Fix
from dsh_triage.detours.signal import Suggestion
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.query.badges import CALM, INTERRUPTED, LOOPING, badges_of
from dsh_triage.query.live import Activity, activities
from dsh_triage.render.phrases import short_id
from dsh_triage.store.lineage import parents_of
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import unescape
from dsh_triage.system.stamps import Stamp, stamp_of
from dsh_triage.text import safe_line, short_path
from dsh_triage.tui.work.watching import HomeNews, StoreNews


def title_in(analysis: Analysis | None) -> str:
    """Safe to show. A sub-agent goes by its task."""
    return safe_line(analysis.facts.name if analysis else "", 200)


class SessionItem:
    """A session, with what the tree says of it worked out once."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.key = str(session.directory or session.current)
        self.workspace_key = f"workspace {session.workspace}"
        self.parent: SessionItem | None = None
        self.children: list[SessionItem] = []
        self._modified = stamp_of(session.current.path).modified_ns // 1_000_000
        self.describe(None, None, None, [])

    def describe(
        self, analysis: Analysis | None, status: Status | None, checked: Checked | None, older: list[Analysis]
    ) -> None:
        self.analysis, self.status, self.checked = analysis, status, checked
        self.blockers = checked.blockers if checked else ()
        self.archived = bool(checked and checked.archived)
        header = analysis.header if analysis else None
        self.id = self.session.id_given(header)
        self.short_id = short_id(self.session.id)
        self.title = title_in(analysis) or self.short_id
        self.task = safe_line((analysis and analysis.facts.task) or "", 200)
        self.created = (header and header.created_at) or 0
        self.cwd = short_path(header.cwd[:500]) if header and header.cwd else ""
        self.time = (analysis and analysis.facts.last_time) or self.created or self._modified
        self.badges = badges_of(analysis, status, checked)
        self.standing = standing_of(checked, status) if checked else None
        self.works_for = (header.parent_session or "") if header and header.is_subagent else ""
        """The id of a sub-agent's parent."""
        self.is_stuck = bool(checked and checked.pressing)
        self.wants_rehearsal = bool(checked and checked.wants_rehearsal)
        self.pressing_codes = {one.code for one in checked.pressing if not one.is_shared} if checked else set()
        self.needs_move = any(blocker.kind.fix is Fix.MOVE for blocker in self.blockers)
        self.needs_attention = not CALM.issuperset(self.badges)
        self.has_sick_generation = any(one.issues or one.warnings or one.error for one in older)
        self._words = " ".join(
            (self.title, self.id, self.session.id, self.cwd, unescape(self.session.workspace))
        ).lower()
        self.tags = {f"is:{name}" for name in (*self._codes(), *(badge.name for badge in self.badges))}
        if self.standing:
            # A running session that waits has the standing "needs you", and each count must list what it counts.
            self.tags = self.tags - {f"is:{Standing.RUNNING}"} | {f"is:{self.standing}"}

    @property
    def is_troubled(self) -> bool:
        """Whether it has a place to open at, other than its start."""
        return self.is_stuck or not {INTERRUPTED, LOOPING}.isdisjoint(self.badges)

    @property
    def suggested_settings(self) -> list[Suggestion]:
        suggestions = (signal.suggestion for signal in (self.analysis.detours.signals if self.analysis else ()))
        return list({each.id: each for each in suggestions if each.setting and each.is_remedy}.values())

    def matches(self, word: str) -> bool:
        """Part of its title, id or workspace; or `is:` and a state, or a kind of problem or detour."""
        return word in self.tags or word in self._words

    def _codes(self) -> Iterator[str]:
        yield from (problem.code for problem in (self.checked.problems if self.checked else ()))
        if self.analysis:
            yield from self.analysis.detours.counts


class StoreModel:
    def __init__(self, sessions: list[Session]) -> None:
        self.entries = {session: SessionItem(session) for session in sessions}
        self.analyses: dict[LogFile, Analysis] = {}
        self.stamps: dict[LogFile, Stamp] = {}
        self.faults: list[Problem] = []
        self.home = HomeNews()
        self.scanning = True
        self.revision = 0
        self._statuses: dict[Session, Status] = {}
        self._checked: dict[Session, Checked] = {}
        self._by_file = self._files()
        self._relate()

    def take(self, news: StoreNews) -> None:
        self.scanning = news.scanning
        self.faults = self.faults if news.faults is None else news.faults
        self.home = news.home or self.home
        self.stamps.update(news.stamps)
        self.analyses.update(news.analyses)
        self._statuses.update(news.statuses)
        self._checked.update(news.checked)
        touched = {*news.statuses, *news.checked}
        if news.sessions is not None:
            touched.update(session for session in news.sessions if session not in self.entries)
            self.entries = {session: self.entries.get(session) or SessionItem(session) for session in news.sessions}
            self._by_file = self._files()
        touched.update(entry.session for file in news.analyses if (entry := self.entry_of(file)))
        for session in touched & self.entries.keys():
            older = [self.analyses[file] for file in session.generations[1:] if file in self.analyses]
            status, checked = self._statuses.get(session), self._checked.get(session)
            self.entries[session].describe(self.analyses.get(session.current), status, checked, older)
        self._relate()
        self.revision += 1

    @property
    def statuses(self) -> dict[Session, Status]:
        return {session: entry.status for session, entry in self.entries.items() if entry.status}

    def activities(self, now: float) -> list[Activity]:
        return activities(self.statuses.values(), round(now * 1000))

    def entry_of(self, file: LogFile) -> SessionItem | None:
        return self._by_file.get(file)

    def blockers_of(self, file: LogFile) -> tuple[Problem, ...]:
        """An older generation has none."""
        entry = self.entry_of(file)
        return entry.blockers if entry and file == entry.session.current else ()

    def entry_with_id(self, session_id: str) -> SessionItem | None:
        return next((entry for entry in self.entries.values() if entry.id == session_id), None)

    def entry_holding(self, path: Path) -> SessionItem | None:
        return next(
            (entry for session, entry in self.entries.items() if session.directory in (path, path.parent)), None
        )

    def _files(self) -> dict[LogFile, SessionItem]:
        return {file: entry for session, entry in self.entries.items() for file in session.generations}

    def _relate(self) -> None:
        entries = self.entries.values()
        for entry in entries:
            entry.parent, entry.children = None, []
        headers = {entry.session: entry.analysis.header for entry in entries if entry.analysis}
        for child, parent in parents_of(headers).items():
            self.entries[child].parent = self.entries[parent]
            self.entries[parent].children.append(self.entries[child])
        self.tally = Counter(entry.standing for entry in entries)
        self.titles = Counter(entry.title for entry in entries)
