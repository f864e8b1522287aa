"""What sessions spent, in tokens and in money. It needs only their analyses, which are cached."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from dsh_triage.analysis.list_prices import pricing_for
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.conversation.pricing import Pricing
from dsh_triage.conversation.usage import SLOT_MILLISECONDS, Share, Spent, add_up, price_of
from dsh_triage.language import tr
from dsh_triage.log.header import is_windows_path
from dsh_triage.log.messages import Usage
from dsh_triage.settings import Prices
from dsh_triage.store.folders import below
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.targets import Selection

UNKNOWN = "unknown"


class Bill(NamedTuple):
    requests: int = 0
    usage: Usage = Usage()
    cost: float | None = None
    """Of the requests whose model has a price; None if none has."""
    unpriced: frozenset[str] = frozenset()
    """The models that `cost` leaves out."""


def bill_for(spent: Iterable[Spent], pricing: Pricing) -> Bill:
    bills = []
    for each in spent:
        cost = price_of(each, pricing)
        unpriced = [each.model or UNKNOWN] if cost is None and not pricing.is_pending else []
        bills.append(Bill(each.requests, each.usage, cost, frozenset(unpriced)))
    return sum_of(bills)


def sum_of(bills: list[Bill]) -> Bill:
    if len(bills) < 2:
        return bills[0] if bills else Bill()
    requests, usages, costs, unpriced = zip(*bills, strict=True)
    priced = [cost for cost in costs if cost is not None]
    return Bill(sum(requests), add_up(usages), sum(priced) if priced else None, frozenset().union(*unpriced))


def without_copies(analyses: Mapping[Session, Analysis]) -> list[Session]:
    """Of the logs that share an id and a time of creation, the one that spent most."""
    copies: dict[tuple[str, int | None], list[Session]] = defaultdict(list)
    for session, analysis in analyses.items():
        copies[session.id_given(analysis.header), analysis.header.created_at if analysis.header else None] += [session]
    return [
        max(alike, key=lambda session: analyses[session].facts.spending.own.total) if alike[1:] else alike[0]
        for alike in copies.values()
    ]


def with_sub_agents(selection: Selection) -> list[Session]:
    """Sub-agents lie in their parent's bucket, so a selection of whole buckets has them already."""
    if selection.listings:
        return selection.sessions
    buckets = {session.directory.parent for session in selection.sessions if session.directory}
    families = Families(session for bucket in buckets for session in list_sessions(bucket).sessions)
    sub_agents = (each for session in selection.sessions for each in families.sub_agents_of(session))
    return list(dict.fromkeys([*selection.sessions, *sub_agents]))


def project_of(analysis: Analysis) -> str:
    return (analysis.header and analysis.header.cwd) or ""


def is_in_project(folder: str, wanted: str | None) -> bool:
    """A whole path takes in the folders below it. Anything else is a part of the path, in any case."""
    if wanted and (wanted.startswith("/") or is_windows_path(wanted)):
        return below(folder, wanted) is not None
    return not wanted or wanted.replace("\\", "/").rstrip("/").lower() in folder.replace("\\", "/").lower()


@lru_cache(4096)
def day_of(time: int) -> str:
    """In local time."""
    try:
        return date.fromtimestamp(time / 1000).isoformat() if time > 0 else UNKNOWN
    except (ValueError, OverflowError, OSError):
        return UNKNOWN


@lru_cache(4096)
def week_of(time: int) -> str:
    """Its Monday."""
    if (day := day_of(time)) == UNKNOWN:
        return day
    return (date.fromisoformat(day) - timedelta(date.fromisoformat(day).weekday())).isoformat()


BY_TIME = ("day", "week")
GROUPINGS: Mapping[str, Callable[[Session, Analysis, Spent], str]] = {
    "day": lambda session, analysis, spent: day_of(spent.time),
    "week": lambda session, analysis, spent: week_of(spent.time),
    "project": lambda session, analysis, spent: project_of(analysis) or UNKNOWN,
    "model": lambda session, analysis, spent: spent.model or UNKNOWN,
    "session": lambda session, analysis, spent: session.id_given(analysis.header),
}


class Period(NamedTuple):
    """In epoch milliseconds; None is open. Spending is kept by the quarter of an hour, and counts if that overlaps."""

    since: int | None = None
    until: int | None = None

    def holds(self, spent: Spent) -> bool:
        is_begun = self.since is None or spent.time + SLOT_MILLISECONDS > self.since
        return is_begun and (self.until is None or 0 < spent.time < self.until)


class Group(NamedTuple):
    """Its texts are not yet safe to show."""

    keys: tuple[str, ...]
    """One for each grouping."""
    title: str
    """For a session."""
    sessions: frozenset[Session]
    bill: Bill

    @property
    def key(self) -> str:
        return self.keys[0]


@dataclass(frozen=True, slots=True)
class UsageReport:
    by: tuple[str, ...]
    groups: tuple[Group, ...]
    """Days and weeks in order; others with the most tokens first."""
    total: Bill
    pricing: Pricing
    incomplete: tuple[Analysis, ...]
    """The logs that could not be read in full, or are of a newer format."""

    @property
    def sessions(self) -> int:
        return len(frozenset().union(*(group.sessions for group in self.groups)))


def _left_by_deleted(analyses: Mapping[Session, Analysis]) -> Iterator[tuple[Session, Share]]:
    """What was spent by sessions that are gone, each with the fork that still holds the most of it."""
    ids = {session.id_given(analysis.header) for session, analysis in analyses.items()}
    counted = {analysis.facts.spending.first for analysis in analyses.values()}
    held = [
        (session, share)
        for session, analysis in analyses.items()
        if analysis.header and analysis.header.parent_session not in ids
        for share in analysis.facts.spending.shares
    ]
    for session, share in sorted(held, key=lambda pair: -sum(each.requests for each in pair[1].spent)):
        if share.first not in counted:
            counted.add(share.first)
            yield session, share


def all_spent(analyses: Iterable[Analysis]) -> Iterator[Spent]:
    """All that may need a price, with what forks inherited."""
    for analysis in analyses:
        spending = analysis.facts.spending
        yield from spending.spent
        yield from (each for share in spending.shares for each in share.spent)


def _in_order(groups: list[Group], by: Sequence[str]) -> tuple[Group, ...]:
    tokens: Counter[tuple[str, ...]] = Counter()
    for group in groups:
        for depth in range(len(by)):
            tokens[group.keys[: depth + 1]] += 0 if by[depth] in BY_TIME else group.bill.usage.total

    def place(group: Group) -> list[tuple[int, str]]:
        return [(-tokens[group.keys[: depth + 1]], key) for depth, key in enumerate(group.keys)]

    return tuple(sorted(groups, key=place))


def usage_in(
    analyses: Mapping[Session, Analysis],
    by: Sequence[str],
    pricing: Pricing,
    period: Period,
    project: str | None = None,
    *,
    is_whole_store: bool = True,
    within: tuple[str, str] | None = None,
) -> UsageReport:
    """From the analyses of current generations.

    `within` is another grouping and the key of one of its groups, such as a day, to which the figures are then limited.
    """
    sums = [(session, analyses[session].facts.spending.spent, False) for session in without_copies(analyses)]
    if is_whole_store:
        sums += [(session, share.spent, True) for session, share in _left_by_deleted(analyses)]
    spent: dict[tuple[str, ...], list[Spent]] = defaultdict(list)
    spenders: dict[tuple[str, ...], set[Session]] = defaultdict(set)
    titles: dict[tuple[str, ...], str] = {}
    for session, slots, is_inherited in sums:
        analysis = analyses[session]
        gone = analysis.header.parent_session if is_inherited and analysis.header else None
        title = tr("(gone; counted from a fork)") if is_inherited else analysis.facts.name
        for each in filter(period.holds, slots) if is_in_project(project_of(analysis), project) else ():
            if within and GROUPINGS[within[0]](session, analysis, each) != within[1]:
                continue
            keys = tuple(
                gone if gone and name == "session" else GROUPINGS[name](session, analysis, each) for name in by
            )
            titles[keys] = title if "session" in by else ""
            spent[keys].append(each)
            spenders[keys].add(session)
    groups = [Group(keys, titles[keys], frozenset(spenders[keys]), bill_for(spent[keys], pricing)) for keys in spent]
    incomplete = tuple(analysis for analysis in analyses.values() if not analysis.judged or analysis.facts.has_gaps)
    return UsageReport(tuple(by), _in_order(groups, by), sum_of([group.bill for group in groups]), pricing, incomplete)


def usage_of(
    selection: Selection,
    by: str | Sequence[str],
    prices: Prices,
    *,
    since: int | None = None,
    until: int | None = None,
    project: str | None = None,
    use_cache: bool = False,
    progress: Progress | None = None,
) -> UsageReport:
    """Of the sessions and their sub-agents, by one of the `GROUPINGS` or by several."""
    files = {session: selection.files(session)[0] for session in with_sub_agents(selection)}
    scanned = {analysis.file: analysis for analysis in scan(files.values(), use_cache=use_cache, progress=progress)}
    analyses = {session: scanned[file] for session, file in files.items()}
    pricing = pricing_for(prices, all_spent(scanned.values()), use_cache)
    groupings = [by] if isinstance(by, str) else by
    return usage_in(
        analyses, groupings, pricing, Period(since, until), project, is_whole_store=bool(selection.listings)
    )
