"""Compactions that keep failing, or that the context outgrows at once."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dsh_triage.conversation.usage import route_of
from dsh_triage.detours.cost import Cost, spent_on, total_cost
from dsh_triage.detours.signal import DetourKind, Evidence, EvidencePlace, Replay, Signal, Suggestion
from dsh_triage.detours.watcher import Collector, Watcher
from dsh_triage.detours.wording import tallied
from dsh_triage.language import tr, trn
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.messages import usage_of
from dsh_triage.schema.values import as_count, as_string
from dsh_triage.settings import Thresholds
from dsh_triage.text import safe_line

_MAX_COMPACTIONS = 50_000
# The settings of compaction lie inside DSH's presets. To change one, a profile would have to repeat the whole preset,
# which then breaks at an upgrade.
_ADVICE = {
    "rejected": (
        tr("Start afresh when compaction keeps failing"),
        tr("Switch to another model and run /compact, or go on in a new session."),
    ),
    "refill": (
        tr("Leave more room after each compaction"),
        tr("Switch to a model with a larger context, or ask for less at a time so that results stay small."),
    ),
}


class _Compaction(NamedTuple):
    place: EvidencePlace
    step: int
    tokens: int | None
    """None if the log has no usage for it, as when it failed."""
    shadowed_tokens: int
    cost: Cost
    error: str


class CompactionThrash(Watcher):
    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        super().__init__(collector, limits)
        self._start: Event | None = None
        self._summary: Event | None = None
        self._runs: dict[str, list[_Compaction]] = {"rejected": [], "refill": []}

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "compaction/start": self._started,
            "compaction/summary": self._summarised,
            "compaction/end": self._ended,
            BREAK: self._damaged,
        }

    def open_signals(self) -> Iterator[Signal]:
        for sub in self._runs:
            yield from self._signals(sub)

    def _damaged(self, _: Event) -> None:
        """Any number of steps may be lost."""
        self._settle("refill")

    def _started(self, event: Event) -> None:
        self._start, self._summary = event, None

    def _summarised(self, event: Event) -> None:
        self._summary = event

    def _ended(self, event: Event) -> None:
        start, self._start = self._start, None
        if start is None:
            return
        summary = self._summary.data if self._summary else {}
        usage = usage_of(summary)
        took = max(event.time - start.time, 0) if event.time and start.time else 0
        spent = (spent_on(route_of(summary, self.collector.route), event.time, usage),) if usage else ()
        compaction = _Compaction(
            place=self.collector.place(start),
            step=self.collector.steps,
            tokens=usage.total if usage else None,
            shadowed_tokens=as_count(summary.get("shadowedTokenCount")) or 0,
            cost=Cost(0, usage.total if usage else 0, took, spent),
            error=safe_line(as_string(event.data.get("error")), 160),
        )
        if compaction.error:
            self._extend("rejected", compaction)
            return
        self._settle("rejected")
        run = self._runs["refill"]
        if run and self.collector.steps - run[-1].step > self.limits.refill_steps:
            self._settle("refill")
        if "sourceCommandId" in start.data:  # asked for by the person, and so no sign of a full context
            self._settle("refill")
        else:
            self._extend("refill", compaction)

    def _extend(self, sub: str, compaction: _Compaction) -> None:
        self._runs[sub].append(compaction)
        if len(self._runs[sub]) == _MAX_COMPACTIONS:
            self._settle(sub)

    def _settle(self, sub: str) -> None:
        self.collector.add(self._signals(sub))
        self._runs[sub] = []

    def _signals(self, sub: str) -> Iterator[Signal]:
        run = self._runs[sub]
        if len(run) < self.limits.compactions:
            return
        spent = [each.shadowed_tokens if each.tokens is None else each.tokens for each in run]
        if sub == "rejected":
            detail = tr("{count} compactions in a row failed", count=len(run))
            repeated = tallied(each.error for each in run)
        else:
            detail = trn(
                "the context filled up and was compacted {times} times in {count} step",
                "the context filled up and was compacted {times} times in {count} steps",
                run[-1].step - run[0].step + 1,
                times=len(run),
            )
            repeated = (
                tr("A compaction, each within {count} steps of the one before.", count=self.limits.refill_steps),
            )
        if any(spent):
            note = tr("Tokens spent on these compactions, if only the first had been needed. That is an assumption.")
            replay = Replay(sum(spent), spent[0], "tokens", note, simulated=True, tokens=sum(spent[1:]))
        else:
            note = tr("The log has no tokens for these. Counted as if only the first had been needed.")
            replay = Replay(len(run), 1, "compactions", note, simulated=True)
        yield Signal(
            kind=DetourKind.COMPACTION_THRASH,
            sub=sub,
            metric=len(run),
            metric_unit="compactions",
            detail=detail,
            evidence=Evidence.at([each.place for each in run]),
            cost=total_cost(each.cost for each in run[1:]),
            suggestion=Suggestion(f"compaction-thrash-{sub}", "config", 0.5, *_ADVICE[sub], replay),
            repeated=repeated,
        )
