"""A session in figures: turns, tokens, tools, time and the size of the context. Its size does not grow with the log."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dsh_triage.analysis.ending import OPEN
from dsh_triage.conversation.calls import Calls, answered_id_of, call_id_of
from dsh_triage.conversation.usage import Ledger
from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler, merged
from dsh_triage.log.messages import Usage, usage_of
from dsh_triage.log.outcome import outcome_of
from dsh_triage.schema.values import as_count, as_object, as_string

_POINTS_KEPT = 512
_NAMES_KEPT = 200
_CHARACTERS = 200


class ToolUse(NamedTuple):
    name: str
    calls: int
    failures: int
    milliseconds: int


class ContextPoint(NamedTuple):
    """The largest prompt in a run of requests, and whether a compaction came before one of them."""

    tokens: int
    compacted: bool


@dataclass(frozen=True, slots=True)
class Overview:
    turn_count: int = 0
    endings: tuple[tuple[str, int], ...] = ()
    inherited_turns: int = 0
    started: int | None = None
    working_milliseconds: int = 0
    models: tuple[str, ...] = ()
    requests: int = 0
    retries: int = 0
    usage: Usage = Usage()  # noqa: RUF009
    """Its own. A fork's parent paid for `inherited_usage`."""
    inherited_usage: Usage = Usage()  # noqa: RUF009
    tools: tuple[ToolUse, ...] = ()
    context: tuple[ContextPoint, ...] = ()
    context_window: int | None = None
    last_context: int = 0
    compactions: int = 0


def _elapsed(start: int | None, end: int | None) -> int:
    return max(end - start, 0) if start is not None and end is not None else 0


class OverviewBuilder:
    """An observer for the single pass. Ask for `overview()` at any time."""

    def __init__(self) -> None:
        self._endings: Counter[str] = Counter()
        self._turn: Event | None = None
        self._latest: Event | None = None
        self._started: int | None = None
        self._window: int | None = None
        self._inherited = self._working = self._requests = self._retries = self._compactions = 0
        self._ledger = Ledger()
        self._models: dict[str, None] = {}
        self._calls: Calls[tuple[list[int], Event]] = Calls()
        self._tools: dict[str, list[int]] = {}
        self._context: list[ContextPoint] = []
        self._requests_a_point, self._sized_requests, self._last_context = 1, 0, 0
        self._compacted = False

    def handlers(self) -> Mapping[str, Handler]:
        own: dict[str, Handler] = {
            "turn/start": self._start_turn,
            "turn/end": self._end_turn,
            "step/start": self._start_step,
            "assistant/message": self._count_request,
            "assistant/attempt": self._count_request,
            "llm/retry": self._retry,
            "request/header": self._note_model,
            "request/context": self._note_window,
            "compaction/summary": self._compact,
            "session/end-seed": self._end_seed,
            **dict.fromkeys(("tool/call", "tool/ptc-dispatch-start"), self._call),
            **dict.fromkeys(("tool/result", "tool/ptc-dispatch"), self._settle),
        }
        return merged(own, self._ledger.handlers())

    def _time_in_turn(self) -> int:
        return _elapsed(self._turn.time, self._latest.time) if self._turn and self._latest else 0

    def _close_turn(self, kind: str = OPEN) -> None:
        if self._turn is not None:
            self._working += self._time_in_turn()
            self._endings[kind if kind in self._endings or len(self._endings) < _NAMES_KEPT else "other"] += 1
        self._turn = None
        self._calls.give_up()

    def _start_turn(self, event: Event) -> None:
        self._close_turn()
        self._turn = self._latest = event
        if self._started is None:
            self._started = event.time

    def _end_turn(self, event: Event) -> None:
        self._latest = event
        self._close_turn(as_string(as_object(event.data.get("reason")).get("kind"))[:_CHARACTERS] or "unknown")

    def _start_step(self, event: Event) -> None:
        self._latest = event
        self._calls.give_up()

    def _count_request(self, event: Event) -> None:
        self._latest = event
        self._requests += 1
        if (usage := usage_of(event.data)) and usage.prompt:
            self._plot(usage.prompt)

    def _plot(self, tokens: int) -> None:
        points = self._context
        if self._sized_requests % self._requests_a_point == 0:
            if len(points) == _POINTS_KEPT:
                points[:] = map(merge_points, points[::2], points[1::2])
                self._requests_a_point *= 2
            points.append(ContextPoint(tokens, self._compacted))
        elif self._compacted or tokens > points[-1].tokens:
            points[-1] = merge_points(points[-1], ContextPoint(tokens, self._compacted))
        self._sized_requests += 1
        self._last_context, self._compacted = tokens, False

    def _retry(self, _: Event) -> None:
        self._retries += 1

    def _note_model(self, event: Event) -> None:
        model = as_string(as_object(as_object(event.data.get("header")).get("config")).get("model"))
        if model and len(self._models) < _NAMES_KEPT:
            self._models[model[:_CHARACTERS]] = None

    def _note_window(self, event: Event) -> None:
        self._window = as_count(event.data.get("contextWindow")) or self._window

    def _compact(self, _: Event) -> None:
        self._compactions += 1
        self._compacted = True

    def _end_seed(self, event: Event) -> None:
        if event.data.get("inherited") is True:
            self._inherited = self._endings.total() + (self._turn is not None)

    def _call(self, event: Event) -> None:
        name = as_string(event.data.get("name"))[:_CHARACTERS] or tr("unnamed")
        if name not in self._tools and len(self._tools) >= _NAMES_KEPT:
            name = tr("other tools")
        tally = self._tools.setdefault(name, [0, 0, 0])
        tally[0] += 1
        self._latest = event
        self._calls.start(call_id_of(event.data), (tally, event))

    def _settle(self, event: Event) -> None:
        if pending := self._calls.answer(answered_id_of(event.data)):
            tally, call = pending
            tally[1] += outcome_of(event.data).failed
            tally[2] += _elapsed(call.time, event.time)
            self._latest = event

    def overview(self) -> Overview:
        endings = self._endings + Counter({OPEN: int(self._turn is not None)})
        tools = (ToolUse(name, *tally) for name, tally in self._tools.items())
        spending = self._ledger.spending()
        return Overview(
            turn_count=endings.total(),
            endings=tuple(endings.most_common()),
            inherited_turns=self._inherited,
            started=self._started,
            working_milliseconds=self._working + self._time_in_turn(),
            models=tuple(self._models),
            requests=self._requests,
            retries=self._retries,
            usage=spending.own,
            inherited_usage=spending.inherited,
            tools=tuple(sorted(tools, key=lambda tool: -tool.calls)),
            context=tuple(self._context),
            context_window=self._window,
            last_context=self._last_context,
            compactions=self._compactions,
        )


def merge_points(one: ContextPoint, other: ContextPoint) -> ContextPoint:
    return ContextPoint(max(one.tokens, other.tokens), one.compacted or other.compacted)
