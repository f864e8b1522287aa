"""Turn after turn that does nothing: goal rounds that only wait, and reasoning that never reaches an answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dsh_triage.detours.advice import instruction
from dsh_triage.detours.call import Key, ToolCall
from dsh_triage.detours.cost import Cost, spent_on, total_cost
from dsh_triage.detours.masking import COUNTER
from dsh_triage.detours.signal import DetourKind, Evidence, EvidencePlace, Replay, Signal, Suggestion
from dsh_triage.detours.watcher import BUSY_CALLS, Collector, Watcher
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
_STUB_CHARACTERS = 80
_REASONING_PER_STUB = 50
_WAITING = re.compile(
    r"\b(?:a?waiting|wait (?:for|until)|(?:will|ll|to) wait|still (?:\w{2,20}ing|no|not|in progress|busy)|not yet|idle"
    r"|nothing (?:new|to|has|yet|more|else)|no (?:new|changes?|updates?|progress|further)|pending|blocked"
    r"|standing by)\b"
    r"|等[待候]|[在再续稍先]等|(?:^|[，。：；])等|[仍还]在|仍[未无]|还没|尚未|暂无|[无有]新的?[进消输结变]|[没无]有?(?:变化|进展)"
    r"|无需操作|阻塞",
    re.IGNORECASE,
)
"""Whole phrases, since a word such as "still" or 等 turns up in any prose."""


class _Turn(NamedTuple):
    place: EvidencePlace
    cost: Cost
    said: str
    news: str
    """What it said, without the number of the round. Empty if it spoke of waiting."""


class EmptyTurns(Watcher):
    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        super().__init__(collector, limits)
        self._runs: dict[str, list[_Turn]] = {"goal": [], "reasoning": []}
        self._replies: list[Event] = []
        self._is_goal_round = False
        self._is_damaged = False
        self._echoed: set[Key] = set()
        self._began: int | None = None

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "turn/start": self._turn_began,
            "user/message": self._spoke,
            "assistant/message": self._replied,
            BREAK: self._damaged,
        }

    def _turn_began(self, event: Event) -> None:
        self._replies, self._is_goal_round, self._is_damaged = [], False, False
        self._began = event.time
        self.collector.work.clear()

    def _spoke(self, event: Event) -> None:
        self._is_goal_round |= source_kind(event.data) == "goal"

    def _replied(self, event: Event) -> None:
        if len(self.collector.work) < BUSY_CALLS:
            self._replies = [*self._replies[-_MAX_REPLIES:], event]

    def _damaged(self, _: Event) -> None:
        """The lost rows may have held work."""
        self._is_damaged = True

    def _marks_time(self, call: ToolCall) -> bool:
        """A glance at a silent job, or an echo that says it is waiting. The same echo again is a retry storm."""
        if call.name == "job_output":
            return call.waits and call.text.startswith("(no new output)") and not call.arguments.get("wait")
        is_echo = call.command and call.command.only_prints and call.key not in self._echoed
        return bool(is_echo and _WAITING.search(call.text[:_SHORT_REPLY]))

    def turn_ended(self, end: Event, last_calls: Sequence[ToolCall]) -> None:
        reason, work = as_object(end.data.get("reason")).get("kind"), self.collector.work
        if reason in ("interrupted", "error", "aborted") and not (work or self._is_damaged):
            return
        sub, said = "", ""
        is_light = self._replies and len(work) < BUSY_CALLS and not self._is_damaged
        if is_light and (reason == "max-tokens" or self._is_goal_round):
            content = as_object(self._replies[-1].data.get("message")).get("content")
            said = text_of(content).strip()
            if reason == "max-tokens":
                if _only_reasons(said, text_of(content, "reasoning")) and not any(call.may_change for call in work):
                    sub = "reasoning"
            elif len(said) <= _SHORT_REPLY and all(map(self._marks_time, work)):
                sub = "goal"
            self._echoed = {call.key for call in work}
        for other, run in self._runs.items():
            if run and (other != sub or len(run) == _MAX_TURNS):
                self.collector.add(self._signals(other))
                run.clear()
        if sub:
            place = self.collector.place(self._replies[-1])
            news = "" if _WAITING.search(said) else COUNTER.sub("", said)
            self._runs[sub].append(_Turn(place, self._cost(end), safe_line(said, 120), news))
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


def _only_reasons(said: str, reasoning: str) -> bool:
    """The first few words of an answer are no answer."""
    return len(said) <= _STUB_CHARACTERS and len(said) * _REASONING_PER_STUB < len(reasoning)


def _is_idle(rounds: Sequence[_Turn], limits: Thresholds) -> bool:
    """A goal may be to write a little in each round. Then the replies differ, and do not speak of waiting."""
    if len(rounds) < limits.idle_rounds:
        return False
    news = {each.news for each in rounds if each.news}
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
