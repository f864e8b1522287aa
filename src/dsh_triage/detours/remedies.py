"""The suggestions of many signals, with duplicates merged and the most useful first."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from dsh_triage.detours.signal import Kind, Signal, Suggestion


@dataclass(frozen=True, slots=True)
class Remedy:
    kind: Kind
    suggestion: Suggestion
    """The wording, and the replay, of the signal in which it saves most."""
    session_ids: tuple[str, ...]
    signals: int
    tokens: int
    calls: int
    """What it would have saved in all of them."""


def _calls_saved(signal: Signal) -> int:
    replay = signal.suggestion.replay
    return replay.avoided if replay.unit == "calls" else 0


def remedies(found: Iterable[tuple[str, Signal]]) -> list[Remedy]:
    """From signals with their sessions' ids.

    Suggestions with one title are duplicates. One that avoids nothing is left out.
    """
    groups: defaultdict[str, list[tuple[str, Signal]]] = defaultdict(list)
    for session_id, signal in found:
        if signal.suggestion.is_remedy:
            groups[signal.suggestion.title].append((session_id, signal))
    merged = []
    for group in groups.values():
        session_ids, signals = zip(*group, strict=True)
        best = max(signals, key=lambda signal: (signal.suggestion.replay.tokens, _calls_saved(signal)))
        tokens, calls = sum(signal.suggestion.replay.tokens for signal in signals), sum(map(_calls_saved, signals))
        merged.append(Remedy(best.kind, best.suggestion, tuple(dict.fromkeys(session_ids)), len(group), tokens, calls))
    return sorted(merged, key=lambda remedy: (remedy.tokens, remedy.calls, remedy.signals), reverse=True)
