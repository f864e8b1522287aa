"""A session in figures: turns, tokens, tools, time and the size of the context. Its size does not grow with the log."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dsh_triage.api_keys import masked_start
from dsh_triage.conversation.calls import Calls, answered_id_of, call_id_of
from dsh_triage.conversation.usage import Ledger
from dsh_triage.log.event import Event, Handler, merged
from dsh_triage.log.messages import Usage, is_prompt, text_of, usage_of
from dsh_triage.log.outcome import outcome_of
from dsh_triage.schema.values import Object, as_count, as_object, as_string

_TURNS_KEPT = 200
_POINTS_KEPT = 512
_NAMES_KEPT = 200
_CHARACTERS = 200


class Turn(NamedTuple):
    """`reason` is that of its `turn/end`, and None if it has none. `prompt` is not yet safe to show."""

    number: int
    line: int
    prompt: str
    steps: int
    milliseconds: int
    reason: Object | None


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
    turns: tuple[Turn, ...] = ()
    """The latest two hundred."""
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


def _short(value: object, depth: int = 0) -> object:
    """Enough of a reason to put it in words."""
    if isinstance(value, dict) and depth < 2:
        return {
            key: _short(value[key], depth + 1) for key in ("kind", "reason", "error", "code", "message") if key in value
        }
    return as_string(value)[:_CHARACTERS]


def _elapsed(start: int | None, end: int | None) -> int:
    return max(end - start, 0) if start is not None and end is not None else 0


class OverviewBuilder:
    """An observer for the single pass. Ask for `overview()` at any time."""

    def __init__(self) -> None:
        self._turns: deque[Turn] = deque(maxlen=_TURNS_KEPT)
        self._endings: Counter[str] = Counter()
        self._turn: Event | None = None
        self._latest: Event | None = None
        self._prompt = ""
        self._started: int | None = None
        self._window: int | None = None
        self._steps = self._inherited = self._working = self._requests = self._retries = self._compactions = 0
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
            "user/message": self._hear,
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

    def _this_turn(self, start: Event, reason: Object | None) -> Turn:
        spent = _elapsed(start.time, self._latest.time if self._latest else None)
        return Turn(as_count(start.data.get("turn")) or 0, start.line, self._prompt, self._steps, spent, reason)

    def _close_turn(self, reason: Object | None) -> None:
        if self._turn is not None:
            self._turns.append(self._this_turn(self._turn, reason))
            self._working += self._turns[-1].milliseconds
            kind = "not ended" if reason is None else as_string(reason.get("kind")) or "unknown"
            self._endings[kind if kind in self._endings or len(self._endings) < _NAMES_KEPT else "other"] += 1
        self._turn = None
        self._calls.give_up()

    def _start_turn(self, event: Event) -> None:
        self._close_turn(None)
        self._turn = self._latest = event
        self._prompt, self._steps = "", 0
        if self._started is None:
            self._started = event.time

    def _end_turn(self, event: Event) -> None:
        self._latest = event
        self._close_turn(as_object(_short(event.data.get("reason"))))

    def _start_step(self, event: Event) -> None:
        self._latest = event
        self._steps += 1
        self._calls.give_up()

    def _hear(self, event: Event) -> None:
        if not self._prompt and is_prompt(event.data):
            self._prompt = masked_start(text_of(event.data.get("content")).lstrip(), _CHARACTERS)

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
        name = as_string(event.data.get("name"))[:_CHARACTERS] or "unnamed"
        if name not in self._tools and len(self._tools) >= _NAMES_KEPT:
            name = "other tools"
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
        still_open = [self._this_turn(self._turn, None)] if self._turn else []
        endings = self._endings + Counter({"not ended": len(still_open)})
        tools = (ToolUse(name, *tally) for name, tally in self._tools.items())
        spending = self._ledger.spending()
        return Overview(
            turn_count=endings.total(),
            turns=(*self._turns, *still_open)[-_TURNS_KEPT:],
            endings=tuple(endings.most_common()),
            inherited_turns=self._inherited,
            started=self._started,
            working_milliseconds=self._working + sum(turn.milliseconds for turn in still_open),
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
