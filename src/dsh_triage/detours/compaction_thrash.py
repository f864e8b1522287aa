"""Compactions that keep failing, or that the context outgrows at once."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dsh_triage.detours.advice import Setting, setting
from dsh_triage.detours.cost import Cost
from dsh_triage.detours.signal import Evidence, Kind, Place, Replay, Signal
from dsh_triage.detours.watcher import Notebook, Watcher
from dsh_triage.detours.wording import tallied
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.messages import usage_of
from dsh_triage.schema.values import as_count, as_string
from dsh_triage.settings import Thresholds
from dsh_triage.text import plural, safe_line

_MAX_COMPACTIONS = 50_000
_ADVICE = {
    "rejected": (
        "Make room for a summary that DSH accepts",
        "If the summary request itself fails, name another model with summarizationProvider and summarizationModel on "
        "compaction-basic. To leave more to summarise",
    ),
    "refill": (
        "Leave more room after each compaction",
        "If large results fill the context again, set maxInlineTokens: 4000 on spill-policy. To keep less",
    ),
}


class _Compaction(NamedTuple):
    place: Place
    step: int
    tokens: int | None
    """None if the log has no usage for it, as when it failed."""
    shadowed_tokens: int
    milliseconds: int
    error: str


class CompactionThrash(Watcher):
    def __init__(self, notebook: Notebook, limits: Thresholds) -> None:
        super().__init__(notebook, limits)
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
        compaction = _Compaction(
            place=self.notebook.place(start),
            step=self.notebook.steps,
            tokens=usage.total if usage else None,
            shadowed_tokens=as_count(summary.get("shadowedTokenCount")) or 0,
            milliseconds=max(event.time - start.time, 0) if event.time and start.time else 0,
            error=safe_line(as_string(event.data.get("error")), 160),
        )
        if compaction.error:
            self._extend("rejected", compaction)
            return
        self._settle("rejected")
        run = self._runs["refill"]
        if run and self.notebook.steps - run[-1].step > self.limits.refill_steps:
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
        self.notebook.add(self._signals(sub))
        self._runs[sub] = []

    def _signals(self, sub: str) -> Iterator[Signal]:
        run = self._runs[sub]
        if len(run) < self.limits.compactions:
            return
        spent = [each.shadowed_tokens if each.tokens is None else each.tokens for each in run]
        if sub == "rejected":
            detail = f"{len(run)} compactions in a row failed"
            repeated = tallied(each.error for each in run)
        else:
            steps = plural(run[-1].step - run[0].step + 1, "step")
            detail = f"the context filled up and was compacted {len(run)} times in {steps}"
            repeated = (f"A compaction, each within {plural(self.limits.refill_steps, 'step')} of the one before.",)
        if any(spent):
            note = "Tokens spent on these compactions, if only the first had been needed. That is an assumption."
            replay = Replay(sum(spent), spent[0], "tokens", note, simulated=True, tokens=sum(spent[1:]))
        else:
            note = "The log has no tokens for these. Counted as if only the first had been needed."
            replay = Replay(len(run), 1, "compactions", note, simulated=True)
        title, purpose = _ADVICE[sub]
        change = Setting(purpose, "compaction-basic", {"retainRatio": 0.08})
        yield Signal(
            kind=Kind.COMPACTION_THRASH,
            sub=sub,
            metric=len(run),
            metric_unit="compactions",
            detail=detail,
            evidence=Evidence.at([each.place for each in run]),
            cost=Cost(0, sum(each.tokens or 0 for each in run[1:]), sum(each.milliseconds for each in run[1:])),
            suggestion=setting(f"compaction-thrash-{sub}", 0.5, title, change, replay),
            repeated=repeated,
        )
