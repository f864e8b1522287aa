"""The suggestions of many signals, with duplicates merged and the most useful first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dsh_triage.detours.advice import line_for_agents_md
from dsh_triage.detours.cost import Cost, total_cost
from dsh_triage.detours.signal import DetourKind, Signal, Suggestion
from dsh_triage.detours.valuation import Valuation


class SessionInFamily(NamedTuple):
    session_id: str
    family: str
    """The id of the session that started it, through any sub-agents; its own if it is no sub-agent."""


@dataclass(frozen=True, slots=True)
class Remedy:
    kind: DetourKind
    suggestion: Suggestion
    """The wording, and the replay, of the signal in which it saves most."""
    session_ids: tuple[str, ...]
    signals: int
    tokens: int
    calls: int
    """What it would have saved in all of them."""
    cost: Cost
    """What they wasted."""
    detail: str
    """What was seen, in one line."""
    families: int
    """The sessions that it was seen in, each counted once with its sub-agents."""
    recurs: bool


def _calls_saved(signal: Signal) -> int:
    replay = signal.suggestion.replay
    return replay.avoided if replay.unit == "calls" else 0


def merged_remedies(found: Iterable[tuple[SessionInFamily, Signal]]) -> Iterator[Remedy]:
    """Suggestions with one title are duplicates. One that avoids nothing is left out."""
    groups: defaultdict[str, list[tuple[SessionInFamily, Signal]]] = defaultdict(list)
    for origin, signal in found:
        if signal.suggestion.is_remedy:
            groups[signal.suggestion.title].append((origin, signal))
    for group in groups.values():
        signals = [signal for _, signal in group]
        best = max(signals, key=lambda signal: (signal.suggestion.replay.tokens, _calls_saved(signal)))
        suggestion, families = best.suggestion, len({origin.family for origin, _ in group})
        if families > 1 and suggestion.rule:
            suggestion = replace(suggestion, paste=line_for_agents_md(suggestion.rule))
        yield Remedy(
            kind=best.kind,
            suggestion=suggestion,
            session_ids=tuple(dict.fromkeys(origin.session_id for origin, _ in group)),
            signals=len(signals),
            tokens=sum(signal.suggestion.replay.tokens for signal in signals),
            calls=sum(map(_calls_saved, signals)),
            cost=total_cost(signal.cost for signal in signals),
            detail=best.detail,
            families=families,
            recurs=families > 1,
        )


def ranked(remedies: Iterable[Remedy], valuation: Valuation) -> Sequence[Remedy]:
    return sorted(remedies, key=lambda remedy: (valuation.weight(remedy.cost), remedy.signals), reverse=True)
