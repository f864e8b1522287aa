"""What sessions spent, in tokens and in money. It needs only their analyses, which are cached."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.conversation.usage import SLOT_MILLISECONDS, Spent, add_up
from dsh_triage.log.messages import Usage
from dsh_triage.settings import Prices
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


def bill_for(spent: Iterable[Spent], prices: Prices) -> Bill:
    routes: dict[tuple[str, str], list[Spent]] = defaultdict(list)
    for each in spent:
        routes[each.provider, each.model].append(each)
    bills = []
    for (provider, model), slots in routes.items():
        requests, usage = sum(each.requests for each in slots), add_up(each.usage for each in slots)
        if price := prices.of(provider, model):
            bills.append(Bill(requests, usage, sum(map(mul, usage, price)) / 1e6))
        else:
            bills.append(Bill(requests, usage, None, frozenset([model or UNKNOWN])))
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
    """Whether `wanted` is a part of the folder's path, whatever the case and the slashes."""
    return not wanted or wanted.replace("\\", "/").rstrip("/").lower() in folder.replace("\\", "/").lower()


@lru_cache(4096)
def day_of(time: int) -> str:
    """In local time."""
    try:
        return date.fromtimestamp(time / 1000).isoformat() if time > 0 else UNKNOWN
    except (ValueError, OverflowError, OSError):
        return UNKNOWN


GROUPINGS: Mapping[str, Callable[[Session, Analysis, Spent], str]] = {
    "day": lambda session, analysis, spent: day_of(spent.time),
    "project": lambda session, analysis, spent: project_of(analysis) or UNKNOWN,
    "model": lambda session, analysis, spent: spent.model or UNKNOWN,
    "session": lambda session, analysis, spent: session.id_given(analysis.header),
}


class Group(NamedTuple):
    """Its texts are not yet safe to show."""

    key: str
    title: str
    """For a session."""
    sessions: frozenset[Session]
    bill: Bill


@dataclass(frozen=True, slots=True)
class UsageReport:
    by: str
    groups: tuple[Group, ...]
    """Days in order; others with the most tokens first."""
    total: Bill
    currency: str
    incomplete: tuple[Analysis, ...]
    """The logs that could not be read to the end, or are of a newer format."""

    @property
    def sessions(self) -> int:
        return len(frozenset().union(*(group.sessions for group in self.groups)))


def usage_in(
    analyses: Mapping[Session, Analysis], by: str, prices: Prices, since: int | None = None, project: str | None = None
) -> UsageReport:
    """From the analyses of current generations. `since` is rounded down to a quarter of an hour."""
    key_of = GROUPINGS[by]
    spent: dict[str, list[Spent]] = defaultdict(list)
    spenders: dict[str, dict[Session, Analysis]] = defaultdict(dict)
    for session in without_copies(analyses):
        analysis = analyses[session]
        for each in analysis.facts.spending.spent if is_in_project(project_of(analysis), project) else ():
            if since is None or each.time + SLOT_MILLISECONDS > since:
                spent[key := key_of(session, analysis, each)].append(each)
                spenders[key][session] = analysis
    groups = []
    for key, sessions in spenders.items():
        facts = next(iter(sessions.values())).facts
        title = (facts.task or facts.title or "") if by == "session" else ""
        groups.append(Group(key, title, frozenset(sessions), bill_for(spent[key], prices)))
    groups.sort(key=lambda group: (0 if by == "day" else -group.bill.usage.total, group.key))
    incomplete = tuple(analysis for analysis in analyses.values() if not analysis.judged)
    return UsageReport(by, tuple(groups), sum_of([group.bill for group in groups]), prices.currency, incomplete)


def usage_of(
    selection: Selection,
    by: str,
    prices: Prices,
    *,
    since: int | None = None,
    project: str | None = None,
    use_cache: bool = False,
    progress: Progress | None = None,
) -> UsageReport:
    """Of the sessions and their sub-agents."""
    files = {session: selection.files(session)[0] for session in with_sub_agents(selection)}
    scanned = {analysis.file: analysis for analysis in scan(files.values(), use_cache=use_cache, progress=progress)}
    return usage_in({session: scanned[file] for session, file in files.items()}, by, prices, since, project)
