"""The detours of sessions, and their ranking by waste."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import dsh_triage.detours.finder  # noqa: F401  (loaded once here, rather than in each forked worker)
from dsh_triage.analysis.list_prices import pricing_for
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.conversation.pricing import Pricing
from dsh_triage.conversation.usage import Spent
from dsh_triage.detours.cost import total_cost
from dsh_triage.detours.recurring import all_remedies
from dsh_triage.detours.remedies import Remedy, SessionInFamily, ranked
from dsh_triage.detours.siblings import Child, with_siblings_joined
from dsh_triage.detours.tally import Detours
from dsh_triage.detours.valuation import Valuation
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.settings import Prices, Thresholds
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.targets import Selection


@dataclass(frozen=True, slots=True)
class Diagnosis:
    session: Session
    analysis: Analysis
    flags: tuple[str, ...] = ()
    """What a suggested command needs in order to mean its store."""

    @property
    def session_id(self) -> str:
        return self.session.id_given(self.analysis.header)

    @property
    def detours(self) -> Detours:
        return self.analysis.detours

    @property
    def error(self) -> str | None:
        """Why nothing can be said about the session."""
        analysis = self.analysis
        if analysis.error or analysis.header or analysis.event_count:
            return analysis.error
        return tr("it has neither a session header nor events")


def diagnose(
    selection: Selection,
    thresholds: Thresholds | None = None,
    *,
    prices: Prices | None = None,
    use_cache: bool = False,
    progress: Progress | None = None,
) -> Sequence[Diagnosis]:
    """A diagnosis of each selected session, the one with most avoidable waste first."""
    limits = thresholds or Thresholds()
    sessions = {selection.files(session)[0]: session for session in selection.sessions}
    analyses = list(scan(sessions, limits, use_cache=use_cache, progress=progress))
    unselected = [file for file in _sub_agents(selection, analyses) if file not in sessions]
    # A sub-agent numbers its own turns.
    any_turn = replace(limits, scope=replace(limits.scope, first_turn=None, last_turn=None))
    analyses += scan(unselected, any_turn, use_cache=use_cache)
    analyses = with_sibling_signals(analyses, limits)
    flags = tuple(selection.flags)
    found = [Diagnosis(sessions[analysis.file], analysis, flags) for analysis in analyses if analysis.file in sessions]
    found.sort(key=lambda diagnosis: str(diagnosis.analysis.file))
    valuation = Valuation(Pricing(prices or Prices()), _spent(found))
    return sorted(found, key=lambda diagnosis: _weight([diagnosis], valuation), reverse=True)


def _spent(diagnoses: Iterable[Diagnosis]) -> list[Spent]:
    return [spent for each in diagnoses for spent in each.analysis.facts.spending.spent]


def _weight(diagnoses: Sequence[Diagnosis], valuation: Valuation) -> tuple[tuple[float, int, int], int]:
    cost = total_cost(each.detours.avoidable_cost for each in diagnoses)
    return valuation.weight(cost), sum(sum(each.detours.avoidable.values()) for each in diagnoses)


def _sub_agents(selection: Selection, analyses: Sequence[Analysis]) -> list[LogFile]:
    """The logs of the sub-agents that these sessions started. They lie in their parent's bucket."""
    parents = {analysis.header.id for analysis in analyses if analysis.header and analysis.detours.launches}
    if not parents or selection.listings or selection.store is None:
        return []
    workspaces = {session.workspace for session in selection.sessions}
    nearby = [session for session in list_sessions(selection.store.root).sessions if session.workspace in workspaces]
    headers = Families(nearby).headers
    return [
        session.current
        for session, header in headers.items()
        if header and header.is_subagent and header.parent_session in parents
    ]


def with_sibling_signals(analyses: Sequence[Analysis], limits: Thresholds) -> list[Analysis]:
    """The same analyses, but what sibling sub-agents have in common is one signal of their parent, if that is here."""
    amended = list(analyses)
    headers = {at: analysis.header for at, analysis in enumerate(analyses) if analysis.header}
    parents = {header.id: at for at, header in headers.items()}
    families: dict[int, list[int]] = {}
    for at, header in headers.items():
        if header.is_subagent and header.parent_session and parents.get(header.parent_session, at) != at:
            families.setdefault(parents[header.parent_session], []).append(at)
    for parent, members in families.items():
        children = [Child(headers[at].id or "", headers[at].created_at or 0, amended[at].detours) for at in members]
        joined, rest = with_siblings_joined(amended[parent].detours, children, limits)
        for at, detours in zip([parent, *members], [joined, *rest], strict=True):
            amended[at] = replace(amended[at], detours=detours)
    return amended


@dataclass(frozen=True, slots=True)
class Ranking:
    families: Sequence[Sequence[Diagnosis]]
    """Each session and then its sub-agents, the most wasteful first. Sub-agents of a parent that is gone are one."""
    remedies: Sequence[Remedy]
    valuation: Valuation
    unreadable: Sequence[Diagnosis]

    @property
    def flags(self) -> Sequence[str]:
        return self.families[0][0].flags if self.families else ()


def _origins(diagnoses: Sequence[Diagnosis]) -> list[SessionInFamily]:
    headers = ((each.session_id, each.analysis.header) for each in diagnoses)
    parents = {name: head.parent_session for name, head in headers if head and head.is_subagent and head.parent_session}

    def family_of(name: str) -> str:
        seen = set()
        while name in parents and name not in seen:
            seen.add(name)
            name = parents[name]
        return name

    return [SessionInFamily(each.session_id, family_of(each.session_id)) for each in diagnoses]


def rank(
    diagnoses: Sequence[Diagnosis],
    thresholds: Thresholds | None = None,
    prices: Prices | None = None,
    use_cache: bool = False,
) -> Ranking:
    """With `prices`, list prices stand in for those that it lacks."""
    readable = [each for each in diagnoses if not each.error]
    origins, spent = _origins(readable), _spent(readable)
    families: dict[str, list[Diagnosis]] = {}
    for origin, each in zip(origins, readable, strict=True):
        members = families.setdefault(origin.family, [])
        members.insert(0 if origin.family == origin.session_id else len(members), each)
    sessions = [(origin, each.detours) for origin, each in zip(origins, readable, strict=True)]
    remedies = list(all_remedies(sessions, thresholds or Thresholds()))
    has_waste = remedies or any(each.detours.avoidable for each in readable)
    valuation = Valuation(pricing_for(prices, spent, use_cache) if prices and has_waste else None, spent)
    return Ranking(
        sorted(families.values(), key=lambda members: _weight(members, valuation), reverse=True),
        ranked(remedies, valuation),
        valuation,
        [each for each in diagnoses if each.error],
    )


def merge_suggestions(diagnoses: Iterable[Diagnosis]) -> list[Remedy]:
    """Those that avoid something, without duplicates, the one for the costliest waste first."""
    return list(rank(list(diagnoses)).remedies)
