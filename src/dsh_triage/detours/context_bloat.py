"""Large results that are sent again with every later request."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dsh_triage.conversation.usage import Spent
from dsh_triage.detours.advice import instruction, setting
from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.cost import Cost, ProviderModel, merged, spent_on
from dsh_triage.detours.signal import (
    CHARACTERS_PER_TOKEN,
    DetourKind,
    Evidence,
    EvidencePlace,
    Replay,
    Signal,
    SuggestedSetting,
    Suggestion,
)
from dsh_triage.detours.watcher import Collector, Watcher, shadowed_seqs
from dsh_triage.detours.wording import call_text, first_few, short_name
from dsh_triage.language import tr, trn
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import Usage
from dsh_triage.settings import Thresholds

_MAX_RESULTS = 20_000


@dataclass(slots=True)
class _Large:
    place: EvidencePlace
    tool: str
    call: str
    characters: int
    entered: int
    route: ProviderModel
    time: int | None
    left: int | None = None


class ContextBloat(Watcher):
    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        super().__init__(collector, limits)
        self._results: dict[int, _Large] = {}

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "compaction/prune": self.replaced,
            "compaction/summary": self.replaced,
        }

    def answered(self, call: ToolCall, result: Event) -> None:
        is_large = len(call.text) > self.limits.bloat_characters and not call.from_code
        if is_large and len(self._results) < _MAX_RESULTS:
            place, tool = self.collector.place(result), short_name(call.name)
            self._results[result.seq] = _Large(
                place, tool, call_text(call), len(call.text), self.collector.replies, self.collector.route, result.time
            )

    def replaced(self, event: Event) -> None:
        for seq in shadowed_seqs(event):
            if (result := self._results.get(seq)) and result.left is None:
                result.left = self.collector.replies
                if self._stay(result) < self.limits.bloat_steps:
                    del self._results[seq]

    def _stay(self, result: _Large) -> int:
        return (self.collector.replies if result.left is None else result.left) - result.entered

    def open_signals(self) -> Iterator[Signal]:
        """One for each tool that has enough large results by itself, and one for the other tools together."""
        by_tool: defaultdict[str, list[_Large]] = defaultdict(list)
        for result in self._results.values():
            if self._stay(result) >= self.limits.bloat_steps:
                by_tool[result.tool].append(result)
        enough = self.limits.bloat_results
        others = [result for group in by_tool.values() if len(group) < enough for result in group]
        for group in (*by_tool.values(), others):
            if len(group) >= enough:
                yield self._signal(group)

    def _signal(self, results: list[_Large]) -> Signal:
        limit = self.limits.bloat_characters
        tool = max(results, key=lambda result: result.characters).tool
        sent = sum(result.characters * self._stay(result) for result in results) // CHARACTERS_PER_TOKEN
        excess = sum((result.characters - limit) * self._stay(result) for result in results) // CHARACTERS_PER_TOKEN
        lines = [
            tr(
                "{size:,} characters, sent {count} times: {call}",
                size=each.characters,
                count=self._stay(each),
                call=each.call,
            )
            for each in results[:6]
        ]
        note = tr(
            "The size above {limit:,} characters times the later requests, at {count} to a token.",
            limit=limit,
            count=CHARACTERS_PER_TOKEN,
        )
        replay = Replay(sent, sent - excess, "tokens", note, simulated=True, tokens=excess)
        detail = trn(
            "{count} result over {limit:,} characters stayed in context for up to {steps} steps",
            "{count} results over {limit:,} characters stayed in context for up to {steps} steps",
            len(results),
            limit=limit,
            steps=max(map(self._stay, results)),
        )
        return Signal(
            kind=DetourKind.CONTEXT_BLOAT,
            sub=tool,
            metric=len(results),
            metric_unit="results",
            detail=detail,
            evidence=Evidence.at([result.place for result in results]),
            cost=Cost(tokens=excess, spent=merged(map(self._spent, results))),
            suggestion=_suggestion(tool, limit // CHARACTERS_PER_TOKEN, replay),
            repeated=first_few(lines, len(results)),
        )

    def _spent(self, result: _Large) -> Spent:
        """The excess is paid in full once, and comes from the cache after that."""
        excess = (result.characters - self.limits.bloat_characters) // CHARACTERS_PER_TOKEN
        return spent_on(result.route, result.time, Usage(excess, excess * (self._stay(result) - 1)))


def _suggestion(tool: str, tokens: int, replay: Replay) -> Suggestion:
    if tool == "read":  # DSH never sends what was read to a file, and the size of a page is a part of each preset
        rule = tr("Search a long file first, and read only the part that you need, with offset and limit.")
        return instruction("context-bloat-spill", 0.6, tr("Read long files in parts"), rule, replay)
    purpose = tr(
        "Set maxInlineTokens to {value}: longer results then go to a file that the model can search.", value=tokens
    )
    change = SuggestedSetting("maxInlineTokens", tokens)
    return setting("context-bloat-spill", 0.6, tr("Keep long results out of the context"), purpose, change, replay)
