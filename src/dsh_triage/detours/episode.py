"""What a detector that compares calls finds. Episodes of one loop are joined before they become a signal."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.signal import DetourKind
from dsh_triage.language import tr

MAX_GAP = 20
"""Repeats with more attempts than this between them are no longer one loop."""


class Advice(NamedTuple):
    fix_pattern_id: str
    confidence: float
    title: str
    rule: str
    """It holds no seq or count of this run, so that equal advice is merged."""
    is_the_guard: bool = True
    """The rule says what the guard does, so the replay of the one is a replay of the other."""


class Guard(NamedTuple):
    """The advice, replayed."""

    name: str
    stopped: Sequence[ToolCall]
    doubt: str = ""
    """Why the outcome of what it stops was not known by then."""


@dataclass(frozen=True, slots=True, eq=False)
class Episode:
    kind: DetourKind
    sub: str
    detail: str
    account: str
    calls: Sequence[ToolCall]
    wasted: Sequence[ToolCall]
    advice: Advice
    guard: Guard
    repeated: tuple[str, ...]
    differences: tuple[str, ...]
    metric: tuple[int, str] | None = None
    """An amount and its unit, if that is not the number of calls."""
    consecutive: bool = False
    topic: Hashable = None
    """Episodes that share one and follow each other are one loop."""


def beyond(calls: Sequence[ToolCall], attempts: int) -> list[ToolCall]:
    """The calls that came after so many attempts."""
    allowed = set(sorted({call.attempt for call in calls})[:attempts])
    return [call for call in calls if call.attempt not in allowed]


def surprise_doubt(surprise: ToolCall | None) -> str:
    if surprise is None:
        return ""
    return tr("It also stops the call at event {seq}, which ended differently.", seq=surprise.place.seq)
