"""The table of sessions."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from dsh_triage.analysis.check import report_on
from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.list_prices import pricing_for
from dsh_triage.analysis.scan import Progress, scan, stored_size
from dsh_triage.analysis.state import State, Status, statuses
from dsh_triage.conversation.pricing import Pricing
from dsh_triage.query.badges import BADGES, CALM, WARNED, Badge, badges_of
from dsh_triage.query.spending import (
    Bill,
    all_spent,
    bill_for,
    is_in_project,
    project_of,
    sum_of,
    with_sub_agents,
    without_copies,
)
from dsh_triage.render.phrases import folder_name
from dsh_triage.settings import Settings
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection

ATTENTION = "attention"
STATES = tuple(dict.fromkeys([ATTENTION, *(badge.name for badge in BADGES), *(state.value for state in State)]))


@dataclass(frozen=True, slots=True)
class SessionRow:
    """Its texts are not yet safe to show."""

    status: Status
    id: str
    title: str
    """A sub-agent's is its task."""
    project: str
    last_active: int
    """In epoch milliseconds; 0 if the log does not say."""
    turns: int
    """Those that it inherited too."""
    model: str
    own: Bill
    with_sub_agents: Bill
    size: int
    """The stored bytes of all its generations."""
    badges: tuple[Badge, ...]
    """The gravest first."""

    @property
    def own_turns(self) -> int:
        return self.turns - self.status.analysis.facts.spending.inherited_turns

    @property
    def needs_attention(self) -> bool:
        return not CALM.issuperset(self.badges)

    @property
    def states(self) -> set[str]:
        """Those of `STATES` that it is in."""
        names = {self.status.state.value, *(badge.name for badge in self.badges)}
        return names | {ATTENTION} if self.needs_attention else names


SORT_KEYS: Mapping[str, Callable[[SessionRow], Any]] = {
    "id": lambda row: row.id.removeprefix("session-"),
    "title": lambda row: row.title.casefold(),
    "project": lambda row: (folder_name(row.project).casefold(), row.project),
    "active": lambda row: -row.last_active,
    "turns": lambda row: -row.own_turns,
    "model": lambda row: row.model,
    "tokens": lambda row: -row.own.usage.total,
    "total": lambda row: -row.with_sub_agents.usage.total,
    "cost": lambda row: (row.own.cost is None, -(row.own.cost or 0), -row.own.usage.total),
    "size": lambda row: -row.size,
    "state": lambda row: BADGES.index(row.badges[0]),
}
"""Each puts first what people look for: the latest, the largest, the gravest."""


def session_rows(
    found: Mapping[Session, Status], checked: Mapping[Session, Checked], pricing: Pricing
) -> list[SessionRow]:
    """The latest first."""
    own = {session: bill_for(status.analysis.facts.spending.spent, pricing) for session, status in found.items()}
    families = {session: [bill] for session, bill in own.items()}
    for session in without_copies({each: status.analysis for each, status in found.items() if status.parent}):
        above = found[session].parent
        while above and above in found:
            families[above].append(own[session])
            above = found[above].parent
    rows = []
    for session, status in found.items():
        analysis, facts = status.analysis, status.analysis.facts
        badges = badges_of(analysis, status, checked.get(session))
        row = SessionRow(
            status,
            status.id,
            facts.name,
            project_of(analysis),
            facts.last_time or (analysis.header and analysis.header.created_at) or 0,
            facts.spending.turns,
            facts.spending.model,
            own[session],
            sum_of(families[session]),
            sum(map(stored_size, session.generations)),
            # With room for one word, how the session ended says more than that it has a warning.
            tuple(sorted(badges, key=lambda badge: badge is WARNED)),
        )
        rows.append(row)
    return sorted(rows, key=SORT_KEYS["active"])


def priced_rows(
    selection: Selection,
    settings: Settings,
    *,
    sort: str = "active",
    since: int | None = None,
    until: int | None = None,
    project: str | None = None,
    states: Collection[str] = (),
    use_cache: bool = False,
    progress: Progress | None = None,
) -> tuple[list[SessionRow], Pricing]:
    """The sessions and their sub-agents, and the prices of their bills."""
    whole = Selection(selection.store, with_sub_agents(selection), selection.listings)
    files = [each.current for each in whole.sessions]
    scanned = scan(files, settings.thresholds, use_cache=use_cache, progress=progress)
    entries = report_on(whole, {analysis.file: analysis for analysis in scanned}, use_cache=use_cache).entries
    found = statuses({entry.session: entry.analysis for entry in entries})
    pricing = pricing_for(settings.prices, all_spent(entry.analysis for entry in entries), use_cache)
    rows = [
        row
        for row in session_rows(found, {entry.session: entry for entry in entries}, pricing)
        if (since is None or row.last_active >= since)
        and (until is None or row.last_active <= until)
        and is_in_project(row.project, project)
        and (not states or not row.states.isdisjoint(states))
    ]
    return sorted(rows, key=SORT_KEYS[sort]), pricing


def list_rows(selection: Selection, settings: Settings, **options: Any) -> list[SessionRow]:
    """With the options of `priced_rows`."""
    return priced_rows(selection, settings, **options)[0]
