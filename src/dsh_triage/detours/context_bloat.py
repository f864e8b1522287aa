"""Large results that are sent again with every later request."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dsh_triage.detours.advice import Setting, setting
from dsh_triage.detours.call import Call
from dsh_triage.detours.cost import Cost
from dsh_triage.detours.signal import CHARACTERS_PER_TOKEN, Evidence, Kind, Place, Replay, Signal
from dsh_triage.detours.watcher import Notebook, Watcher, shadowed_seqs
from dsh_triage.detours.wording import call_text, first_few, short_name
from dsh_triage.log.event import Event, Handler
from dsh_triage.settings import Thresholds
from dsh_triage.text import plural

_MAX_RESULTS = 20_000


@dataclass(slots=True)
class _Large:
    place: Place
    tool: str
    call: str
    characters: int
    entered: int
    left: int | None = None


class ContextBloat(Watcher):
    def __init__(self, notebook: Notebook, limits: Thresholds) -> None:
        super().__init__(notebook, limits)
        self._requests = 0
        self._results: dict[int, _Large] = {}

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "assistant/message": self._replied,
            "compaction/prune": self.replaced,
            "compaction/summary": self.replaced,
        }

    def answered(self, call: Call, result: Event) -> None:
        is_large = len(call.text) > self.limits.bloat_characters and not call.from_code
        if is_large and len(self._results) < _MAX_RESULTS:
            place, tool = self.notebook.place(result), short_name(call.name)
            self._results[result.seq] = _Large(place, tool, call_text(call), len(call.text), self._requests)

    def _replied(self, _: Event) -> None:
        self._requests += 1

    def replaced(self, event: Event) -> None:
        for seq in shadowed_seqs(event):
            if (result := self._results.get(seq)) and result.left is None:
                result.left = self._requests
                if self._stay(result) < self.limits.bloat_steps:
                    del self._results[seq]

    def _stay(self, result: _Large) -> int:
        return (self._requests if result.left is None else result.left) - result.entered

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
        stay = plural(max(map(self._stay, results)), "step")
        lines = [f"{each.characters:,} characters, sent {self._stay(each)} times: {each.call}" for each in results[:6]]
        spill = {"maxInlineTokens": limit // CHARACTERS_PER_TOKEN}
        change = Setting("To send longer results to a file that the model can search", "spill-policy", spill)
        if tool == "read":
            change = Setting("To have a long file read a page at a time", "tool-fs", {"readLimit": 500})
        note = f"The size above {limit:,} characters times the later requests, at {CHARACTERS_PER_TOKEN} to a token."
        replay = Replay(sent, sent - excess, "tokens", note, simulated=True, tokens=excess)
        return Signal(
            kind=Kind.CONTEXT_BLOAT,
            sub=tool,
            metric=len(results),
            metric_unit="results",
            detail=f"{plural(len(results), 'result')} over {limit:,} characters stayed in context for up to {stay}",
            evidence=Evidence.at([result.place for result in results]),
            cost=Cost(tokens=excess),
            suggestion=setting("context-bloat-spill", 0.6, f"Keep {tool} results short", change, replay),
            repeated=first_few(lines, len(results)),
        )
