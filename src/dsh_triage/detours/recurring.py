"""What shows only across sessions: a provider that loses its cache, a trap, and sub-agents that keep failing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dsh_triage.detours.advice import instruction, line_for_agents_md
from dsh_triage.detours.cache_miss import MAY_BE_THE_ROUTE, cache_suggestion
from dsh_triage.detours.cost import Cost, total_cost
from dsh_triage.detours.remedies import Remedy, SessionInFamily, merged_remedies
from dsh_triage.detours.siblings import after_final_failure
from dsh_triage.detours.signal import CacheRecord, DetourKind, Replay, Signal, SubAgentFailure, Suggestion, Trap
from dsh_triage.detours.tally import Detours
from dsh_triage.detours.wording import quoted
from dsh_triage.language import tr
from dsh_triage.settings import Thresholds

Sessions = Sequence[tuple[SessionInFamily, Detours]]


def all_remedies(sessions: Sessions, limits: Thresholds) -> list[Remedy]:
    """What recurs stands for the signals that are a part of it."""
    caches = _cache_records(sessions)
    unreliable = [name for name, record in caches.items() if record.is_unreliable]
    traps = _common_traps(sessions, limits)
    deaths = _common_deaths(sessions, limits)
    rest = (
        (origin, signal)
        for origin, detours in sessions
        for signal in detours.signals
        if not (signal.trap in traps or signal.cause in deaths or _is_lost_by(signal, unreliable))
    )
    return [
        *(remedy for name in unreliable for remedy in _lost_cache(name, caches, sessions)),
        *map(_trap_remedy, traps.values()),
        *map(_death_remedy, deaths.values()),
        *merged_remedies(rest),
    ]


def _remedy(
    kind: DetourKind, suggestion: Suggestion, origins: Sequence[SessionInFamily], cost: Cost, detail: str
) -> Remedy:
    ids, families = tuple(dict.fromkeys(each.session_id for each in origins)), {each.family for each in origins}
    saved = suggestion.replay.tokens
    return Remedy(kind, suggestion, ids, len(origins), saved, cost.calls, cost, detail, len(families), recurs=True)


def _cache_records(sessions: Sessions) -> dict[str, CacheRecord]:
    requests: Counter[str] = Counter()
    misses: Counter[str] = Counter()
    for _, detours in sessions:
        for record in detours.caches:
            requests[record.provider] += record.requests
            misses[record.provider] += record.misses
    return {name: CacheRecord(name, count, misses[name]) for name, count in requests.items()}


def _is_lost_by(signal: Signal, providers: Sequence[str]) -> bool:
    return signal.kind is DetourKind.CACHE_MISS and signal.sub in MAY_BE_THE_ROUTE and signal.provider in providers


def _lost_cache(provider: str, caches: dict[str, CacheRecord], sessions: Sessions) -> Iterator[Remedy]:
    found = [
        (origin, each) for origin, detours in sessions for each in detours.signals if _is_lost_by(each, [provider])
    ]
    if not found:
        return
    own, others = caches[provider], [record for record in caches.values() if not record.is_unreliable]
    figures = {"provider": quoted(provider), "misses": own.misses, "requests": own.requests}
    if others:
        detail = tr(
            "{provider} lost its cache for no reason in {misses:,} of {requests:,} requests; providers that keep it, "
            "in {other_misses:,} of {other_requests:,}",
            other_misses=sum(record.misses for record in others),
            other_requests=sum(record.requests for record in others),
            **figures,
        )
    else:
        detail = tr("{provider} lost its cache for no reason in {misses:,} of {requests:,} requests", **figures)
    cost = total_cost(signal.cost for _, signal in found)
    yield _remedy(
        DetourKind.CACHE_MISS, cache_suggestion("route", cost.tokens), [each for each, _ in found], cost, detail
    )


def _common_traps(sessions: Sessions, limits: Thresholds) -> dict[str, list[tuple[SessionInFamily, Trap]]]:
    met: defaultdict[str, list[tuple[SessionInFamily, Trap]]] = defaultdict(list)
    for origin, detours in sessions:
        for trap in detours.traps:
            met[trap.key].append((origin, trap))
    return {key: each for key, each in met.items() if len({one.family for one, _ in each}) >= limits.trap_sessions}


def _trap_remedy(met: Sequence[tuple[SessionInFamily, Trap]]) -> Remedy:
    traps = [trap for _, trap in met]
    first, times, cost = traps[0], sum(trap.times for trap in traps), total_cost(trap.cost for trap in traps)
    ((alternative, count),) = Counter(trap.alternative for trap in traps).most_common(1)
    if alternative and 2 * count > len(traps):
        step = tr("{program} worked in its place.", program=alternative)
    else:
        step = first.way_out or tr("If it does so again, tell the user instead of retrying.")
    names = {"culprit": first.culprit, "failure": first.failure}
    rule = tr("On this machine, {culprit} has often failed with {failure}. {step}", step=step, **names)
    note = tr("As if the agent had known of it from the start. That is an assumption.")
    replay = Replay(times, 0, "calls", note, simulated=True, tokens=cost.tokens)
    suggestion = instruction("known-trap", 0.7, tr("Warn the agent about {culprit}", **names), rule, replay)
    detail = tr("{culprit} failed {count:,} times with {failure}", count=times, **names)
    suggestion = replace(suggestion, paste=line_for_agents_md(rule))
    return _remedy(DetourKind.ERROR_STREAK, suggestion, [origin for origin, _ in met], cost, detail)


def _common_deaths(sessions: Sessions, limits: Thresholds) -> dict[str, list[tuple[SessionInFamily, SubAgentFailure]]]:
    """Errors that ended sub-agents. Those of one parent that is here are a signal of that parent already."""
    ended: defaultdict[str, list[tuple[SessionInFamily, SubAgentFailure]]] = defaultdict(list)
    for origin, detours in sessions:
        for failure in detours.failures:
            if failure.is_final:
                ended[failure.cause].append((origin, failure))
    here = {origin.session_id for origin, _ in sessions}
    return {
        cause: each
        for cause, each in ended.items()
        if len(each) >= limits.trap_sessions
        and (len(families := {origin.family for origin, _ in each}) > 1 or families.isdisjoint(here))
    }


def _death_remedy(ended: Sequence[tuple[SessionInFamily, SubAgentFailure]]) -> Remedy:
    first = ended[0][1]
    ((starter, count),) = Counter(failure.starter for _, failure in ended).most_common(1)
    if starter and 2 * count > len(ended):
        detail = tr(
            "{count:,} sub-agents ended with {code}, {started:,} of them for {starter}",
            count=len(ended),
            code=quoted(first.code),
            started=count,
            starter=quoted(starter),
        )
    else:
        detail = tr("{count:,} sub-agents ended with {code}", count=len(ended), code=quoted(first.code))
    note = tr("As if the cause had been dealt with after the first sub-agent. That is an assumption.")
    suggestion = after_final_failure(first, Replay(len(ended), 1, "sub-agents", note, simulated=True))
    return _remedy(DetourKind.SIBLING_FAILURE, suggestion, [origin for origin, _ in ended], Cost(), detail)
