"""The one list of detectors. A new kind is named in `Kind`, and gets a line here and its thresholds in the settings."""

from collections.abc import Callable, Iterator, Sequence

from dsh_triage.detours import error_streak, oscillation, redundant_read, retry_storm, stall, waiting
from dsh_triage.detours.empty_turns import EmptyTurns
from dsh_triage.detours.self_kill import SelfKills
from dsh_triage.detours.cache_miss import CacheMisses
from dsh_triage.detours.call import Call
from dsh_triage.detours.compaction_thrash import CompactionThrash
from dsh_triage.detours.context_bloat import ContextBloat
from dsh_triage.detours.episode import Episode
from dsh_triage.detours.output_loop import OutputLoops
from dsh_triage.detours.provider_retry import ProviderRetries
from dsh_triage.detours.signal import Kind
from dsh_triage.detours.watcher import Watcher
from dsh_triage.settings import Thresholds

CALL_DETECTORS: dict[Callable[[Sequence[Call], set[Call], Thresholds], Iterator[Episode]], Kind] = {
    oscillation.find: Kind.OSCILLATION,
    redundant_read.find: Kind.REDUNDANT_READ,
    retry_storm.find: Kind.RETRY_STORM,
    stall.find: Kind.STALL,
    error_streak.find: Kind.ERROR_STREAK,
    waiting.find: Kind.STALL,
}
"""Each is given the calls of a stretch, and the set of those that the ones before it have claimed."""

WATCHERS: dict[type[Watcher], Kind] = {
    OutputLoops: Kind.OUTPUT_LOOP,
    EmptyTurns: Kind.STALL,
    SelfKills: Kind.ERROR_STREAK,
    ProviderRetries: Kind.PROVIDER_RETRY,
    CompactionThrash: Kind.COMPACTION_THRASH,
    ContextBloat: Kind.CONTEXT_BLOAT,
    CacheMisses: Kind.CACHE_MISS,
}
"""Each follows the events that it asks for."""
