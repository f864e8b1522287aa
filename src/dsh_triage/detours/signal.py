"""What the loop doctor reports. Strings here may hold log text, and are not yet safe to show."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from dsh_triage.detours.cost import Cost
from dsh_triage.language import tr

MAX_EVIDENCE_SEQS = 20
MAX_EVIDENCE_LINES = 1000
CHARACTERS_PER_TOKEN = 4
_LEAST_MISSES = 3
_UNRELIABLE_SHARE = 0.1


class DetourKind(StrEnum):
    RETRY_STORM = "retry-storm"
    ERROR_STREAK = "error-streak"
    OSCILLATION = "oscillation"
    REDUNDANT_READ = "redundant-read"
    STALL = "stall"
    OUTPUT_LOOP = "output-loop"
    PROVIDER_RETRY = "provider-retry"
    COMPACTION_THRASH = "compaction-thrash"
    CONTEXT_BLOAT = "context-bloat"
    CACHE_MISS = "cache-miss"
    SIBLING_FAILURE = "sibling-failure"
    SELF_KILL = "self-kill"

    @property
    def is_loop(self) -> bool:
        """Whether the agent went in circles. The other kinds are waste of other sorts."""
        return self in _LOOPS


_LOOPS = {
    DetourKind.RETRY_STORM,
    DetourKind.ERROR_STREAK,
    DetourKind.OSCILLATION,
    DetourKind.REDUNDANT_READ,
    DetourKind.STALL,
    DetourKind.OUTPUT_LOOP,
}


@dataclass(frozen=True, slots=True)
class Replay:
    """The suggested guard, run over the recorded events."""

    before: int
    after: int
    unit: str
    detail: str
    foreseeable: bool = False
    """The outcome of everything that the guard stops was already known by then."""
    simulated: bool = False
    tokens: int = 0
    """What it saves, where the log has the figures."""

    @property
    def avoided(self) -> int:
        return self.before - self.after

    @property
    def verified(self) -> bool:
        return self.foreseeable and self.avoided > 0 and not self.simulated

    @property
    def badge(self) -> str:
        return tr("replay-verified") if self.verified else tr("simulated") if self.simulated else tr("not verified")


class SuggestedSetting(NamedTuple):
    """A limit of DSH's to lower. Which row of a profile holds it is worked out when it is applied."""

    key: Literal["maxTokens", "maxRetries", "maxInlineTokens"]
    value: int
    provider: str = ""
    model: str = ""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """For a person to review."""

    fix_pattern_id: str
    target: Literal["prompt", "tool", "config"]
    confidence: float
    title: str
    action: str
    replay: Replay
    paste: str = ""
    """A line for AGENTS.md. Only a `Remedy` has one, for what recurs across sessions."""
    rule: str = ""
    """What the agent should do, with no seq or count of this run."""
    setting: SuggestedSetting | None = None

    @property
    def id(self) -> str:
        """What `diagnose --apply` takes."""
        route = (self.setting.provider, self.setting.model) if self.setting else ()
        return ":".join([self.fix_pattern_id, *filter(None, route)])

    @property
    def is_remedy(self) -> bool:
        return self.replay.avoided > 0


class EvidencePlace(NamedTuple):
    """Where one piece of evidence is stored."""

    line: int
    seq: int
    turn: int


@dataclass(frozen=True, slots=True)
class Evidence:
    count: int
    seqs: tuple[int, ...]
    """The first few stored seqs."""
    lines: tuple[int, ...]
    """Stored lines, ascending. Past a limit the middle is left out, so the first and last still span the run."""
    turn: int
    last_turn: int

    @classmethod
    def at(cls, places: Sequence[EvidencePlace]) -> "Evidence":
        places = sorted(places)
        kept = [*places[: MAX_EVIDENCE_LINES - 1], *places[MAX_EVIDENCE_LINES - 1 :][-1:]]
        seqs = tuple(place.seq for place in places[:MAX_EVIDENCE_SEQS])
        return cls(len(places), seqs, tuple(place.line for place in kept), places[0].turn, places[-1].turn)


@dataclass(frozen=True, slots=True)
class Signal:
    kind: DetourKind
    sub: str
    metric: int
    metric_unit: str
    detail: str
    evidence: Evidence
    cost: Cost
    suggestion: Suggestion
    repeated: tuple[str, ...] = ()
    """What repeated, in a few short lines."""
    differences: tuple[str, ...] = ()
    """What differed between the attempts."""
    account: str = ""
    """For a loop, one sentence on what repeats, for the user and, in English, for the model."""
    consecutive: bool = False
    """Identical calls with no work between them, which DSH's own reminder notices too."""
    cause: str = ""
    """Equal for signals of different sessions that failed the same way."""
    trap: str = ""
    """The key of the `Trap` that the loop kept meeting."""
    provider: str = ""
    """Whose cache was lost."""

    @property
    def turn(self) -> int:
        return self.evidence.turn

    @property
    def is_marked(self) -> bool:
        """Whether to point at its events: it has a remedy, and is not spread over the session."""
        return self.suggestion.is_remedy and self.kind not in (DetourKind.CACHE_MISS, DetourKind.CONTEXT_BLOAT)


class Trap(NamedTuple):
    """A failure that other sessions may meet too."""

    key: str
    culprit: str
    failure: str
    way_out: str
    cost: Cost
    times: int = 1
    alternative: str = ""
    """The program that came next and worked, if using it gets round no guard."""


class CacheRecord(NamedTuple):
    """Of one provider's requests, those that nothing in the log kept from the cache, and how many missed it."""

    provider: str
    requests: int
    misses: int

    @property
    def is_unreliable(self) -> bool:
        return self.misses >= _LEAST_MISSES and self.misses >= _UNRELIABLE_SHARE * self.requests


class SubAgentFailure(NamedTuple):
    """One way in which a sub-agent failed, to compare with its siblings."""

    cause: str
    code: str
    way_out: str
    cost: Cost
    is_final: bool = False
    """It ended the last turn."""
    starter: str = ""
    """The plugin that gave the sub-agent its task, else its label."""


class Launch(NamedTuple):
    """Where a parent started a sub-agent, whose id only some formats give."""

    place: EvidencePlace
    time: int
    child_id: str
