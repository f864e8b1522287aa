"""The one list of detectors. A new one gets a line here, and its thresholds in the settings."""

from collections.abc import Callable, Iterator, Sequence

from dsh_triage.detours import error_streak, oscillation, redundant_read, retry_storm, stall, waiting
from dsh_triage.detours.cache_miss import CacheMisses
from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.compaction_thrash import CompactionThrash
from dsh_triage.detours.context_bloat import ContextBloat
from dsh_triage.detours.empty_turns import EmptyTurns
from dsh_triage.detours.episode import Episode
from dsh_triage.detours.output_loop import OutputLoops
from dsh_triage.detours.provider_retry import ProviderRetries
from dsh_triage.detours.self_kill import SelfKills
from dsh_triage.detours.signal import DetourKind
from dsh_triage.detours.watcher import Watcher
from dsh_triage.settings import Thresholds

CALL_DETECTORS: dict[Callable[[Sequence[ToolCall], set[ToolCall], Thresholds], Iterator[Episode]], DetourKind] = {
    oscillation.find: DetourKind.OSCILLATION,
    redundant_read.find: DetourKind.REDUNDANT_READ,
    retry_storm.find: DetourKind.RETRY_STORM,
    stall.find: DetourKind.STALL,
    error_streak.find: DetourKind.ERROR_STREAK,
    waiting.find: DetourKind.STALL,
}
"""Each is given the calls of a stretch, and the set of those that the ones before it have claimed."""

WATCHERS: dict[type[Watcher], DetourKind] = {
    OutputLoops: DetourKind.OUTPUT_LOOP,
    EmptyTurns: DetourKind.STALL,
    SelfKills: DetourKind.ERROR_STREAK,
    ProviderRetries: DetourKind.PROVIDER_RETRY,
    CompactionThrash: DetourKind.COMPACTION_THRASH,
    ContextBloat: DetourKind.CONTEXT_BLOAT,
    CacheMisses: DetourKind.CACHE_MISS,
}
"""Each follows the events that it asks for."""
