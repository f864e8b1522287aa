"""Turn after turn that does nothing: goal rounds that only wait, and reasoning that never reaches an answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dsh_triage.detours.advice import instruction
from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.cost import Cost, spent_on, total_cost
from dsh_triage.detours.signal import DetourKind, Evidence, EvidencePlace, Replay, Signal, Suggestion
from dsh_triage.detours.watcher import Collector, Watcher
from dsh_triage.detours.wording import tallied
from dsh_triage.language import tr
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.messages import source_kind, text_of, usage_of
from dsh_triage.schema.values import as_object
from dsh_triage.settings import Thresholds
from dsh_triage.text import safe_line

_MAX_TURNS = 20_000
_MAX_REPLIES = 20
_SHORT_REPLY = 600
_WAITING = re.compile(
    r"wait|still|nothing|\bno (?:new|change|update|progress|further)|not yet|pending|idle|blocked|standing by"
    r"|等|仍|还在|还没|尚未|暂无|没有|无需|无新|阻塞",
    re.IGNORECASE,
)


class _Turn(NamedTuple):
    place: EvidencePlace
    cost: Cost
    said: str
    only_waits: bool


class EmptyTurns(Watcher):
    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        super().__init__(collector, limits)
        self._runs: dict[str, list[_Turn]] = {"goal": [], "reasoning": []}
        self._replies: list[Event] = []
        self._is_goal_round = False
        self._work_before = 0
        self._began: int | None = None

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "turn/start": self._turn_began,
            "user/message": self._spoke,
            "assistant/message": self._replied,
            BREAK: self._damaged,
        }

    def _turn_began(self, event: Event) -> None:
        self._replies, self._is_goal_round = [], False
        self._work_before, self._began = self.collector.work_calls, event.time

    def _spoke(self, event: Event) -> None:
        self._is_goal_round |= source_kind(event.data) == "goal"

    def _replied(self, event: Event) -> None:
        if self.collector.work_calls == self._work_before:
            self._replies = [*self._replies[-_MAX_REPLIES:], event]

    def _damaged(self, _: Event) -> None:
        """The lost rows may have held work."""
        self._work_before = -1

    def turn_ended(self, end: Event, last_calls: Sequence[ToolCall]) -> None:
        reason = as_object(end.data.get("reason")).get("kind")
        did_work = self.collector.work_calls != self._work_before
        if reason in ("interrupted", "error", "aborted") and not did_work:
            return
        sub, said = "", ""
        if self._replies and not did_work and (reason == "max-tokens" or self._is_goal_round):
            content = as_object(self._replies[-1].data.get("message")).get("content")
            said = text_of(content).strip()
            if reason == "max-tokens":
                sub = "" if said or not text_of(content, "reasoning") else "reasoning"
            elif len(said) <= _SHORT_REPLY:
                sub = "goal"
        for other, run in self._runs.items():
            if run and (other != sub or len(run) == _MAX_TURNS):
                self.collector.add(self._signals(other))
                run.clear()
        if sub:
            place = self.collector.place(self._replies[-1])
            self._runs[sub].append(_Turn(place, self._cost(end), safe_line(said, 120), bool(_WAITING.search(said))))
        self._replies = []

    def _cost(self, end: Event) -> Cost:
        usages = list(filter(None, (usage_of(reply.data) for reply in self._replies)))
        spent = tuple(spent_on(self.collector.route, end.time, usage) for usage in usages)
        took = max(end.time - self._began, 0) if end.time and self._began else 0
        return Cost(0, sum(usage.total for usage in usages), took, spent)

    def open_signals(self) -> Iterator[Signal]:
        for sub in self._runs:
            yield from self._signals(sub)

    def _signals(self, sub: str) -> Iterator[Signal]:
        turns = self._runs[sub]
        if not (_is_idle(turns, self.limits) if sub == "goal" else len(turns) >= self.limits.capped_turns):
            return
        cost = total_cost(turn.cost for turn in turns[1:])
        note = tr("As if only the first of these turns had been run. That is an assumption.")
        replay = Replay(len(turns), 1, "turns", note, simulated=True, tokens=cost.tokens)
        detail, suggestion = (_about_goal if sub == "goal" else _about_reasoning)(len(turns), replay)
        yield Signal(
            kind=DetourKind.STALL,
            sub=sub,
            metric=len(turns),
            metric_unit="turns",
            detail=detail,
            evidence=Evidence.at([turn.place for turn in turns]),
            cost=cost,
            suggestion=suggestion,
            repeated=tallied(turn.said for turn in turns if turn.said),
            account=tr("{detail}.", detail=detail),
        )


def _is_idle(rounds: Sequence[_Turn], limits: Thresholds) -> bool:
    """A goal may be to write a little in each round. Then the replies differ, and do not speak of waiting."""
    if len(rounds) < limits.idle_rounds:
        return False
    news = {each.said for each in rounds if not each.only_waits}
    return 2 * len(news) <= len(rounds)


def _about_goal(rounds: int, replay: Replay) -> tuple[str, Suggestion]:
    rule = tr(
        "When a goal can only wait, wait with a blocking call, or mark the goal as blocked and say what it needs."
    )
    return (
        tr("{count} goal rounds in a row did no work", count=rounds),
        instruction("stall-goal", 0.7, tr("Do not spend goal rounds on waiting"), rule, replay),
    )


def _about_reasoning(turns: int, replay: Replay) -> tuple[str, Suggestion]:
    action = tr("Lower the reasoning effort, or ask for one part of the task at a time, instead of sending it again.")
    return (
        tr("{count} turns in a row spent the whole output limit on reasoning, and gave no answer", count=turns),
        Suggestion("stall-reasoning", "config", 0.6, tr("Leave room for an answer"), action, replay),
    )
