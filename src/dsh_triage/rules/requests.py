"""What refers back to a request header: retries of the model request, and tools added by a developer message."""

from collections import Counter
from collections.abc import Hashable, Mapping
from itertools import compress

from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.findings import link_to
from dsh_triage.log.messages import blocks_of, message_of
from dsh_triage.log.rows import Row
from dsh_triage.problem import Link
from dsh_triage.rules.context import Context, link
from dsh_triage.rules.payloads import TOOL_DEFINITION
from dsh_triage.rules.turns import Turns
from dsh_triage.schema.values import (
    ABSENT,
    as_count,
    as_list,
    as_object,
    as_string,
    describe,
    is_text,
    same,
    strict_key,
)

_RETRY_BEFORE = tr("the retry before")


class Retries:
    def __init__(self, context: Context, turns: Turns) -> None:
        self._context = context
        self._turns = turns
        self._provider: object = ABSENT
        self._header: Row | None = None
        self._chains: dict[Hashable, tuple[str, int, Link]] = {}
        self._ids: set[str] = set()
        self._scheduled: dict[tuple[str, int], Hashable] = {}
        self._started: set[tuple[str, int]] = set()
        self._excused: set[Hashable] = set()

    def handlers(self) -> Mapping[str, Handler]:
        return {"request/header": self._routed, "llm/retry": self._retry, "llm/retry-started": self._retry}

    def _routed(self, event: Event) -> None:
        self._provider = as_object(as_object(event.data.get("header")).get("config")).get("provider", ABSENT)
        self._header = event.row

    def _retry(self, event: Event) -> None:
        retry_id, number = event.data.get("retryId"), as_count(event.data.get("retry"))
        place = tuple(strict_key(event.data.get(key, ABSENT)) for key in ("turn", "step"))
        if not is_text(retry_id) or number is None:
            self._excused.add(place)
            return
        judge = self._schedule if event.type == "llm/retry" else self._start
        problem = judge(event, retry_id, number, place)
        if problem and self._excused.isdisjoint((retry_id, place)) and not self._turns.broke_in_step():
            code, detail, other = problem
            restarted = code == "retry-numbering" and number == 1
            cause = tr("A second retry chain starts at 1 for the same request.") if restarted else None
            self._context.fault(code, event, detail, other, cause=cause)
        if problem:
            self._excused |= {retry_id, place}

    def _schedule(
        self, event: Event, retry_id: str, number: int, place: Hashable
    ) -> tuple[str, str, Link | None] | None:
        data = event.data
        provider = data.get("provider", ABSENT)
        chain = (place, strict_key(provider), strict_key(data.get("policyKey", ABSENT)))
        chain_id, before, previous = self._chains.get(chain, (None, 0, None))
        reused = retry_id in self._ids
        self._chains[chain] = retry_id, number, link_to(event, _RETRY_BEFORE)
        self._ids.add(retry_id)
        self._scheduled.setdefault((retry_id, number), place)
        if not self._turns.lost and not any(
            now.in_turn and same(data.get("turn"), now.turn) and same(data.get("step"), now.step)
            for now in self._turns.readings
        ):
            turn, step = describe(data.get("turn", ABSENT)), describe(data.get("step", ABSENT))
            return (
                "retry-scope",
                tr("the retry names turn {turn}, step {step}, which is not the current one", turn=turn, step=step),
                None,
            )
        if not same(provider, self._provider) and not self._context.broke_since(self._header):
            detail = tr(
                "the retry's provider is {found}, but the request's is {due}",
                found=describe(provider),
                due=describe(self._provider),
            )
            self._provider = provider
            return "retry-provider", detail, link(self._header, tr("the request header"))
        if number != before + 1:
            return (
                "retry-numbering",
                tr("the retry's number is {number} where {due} is due", number=number, due=before + 1),
                previous,
            )
        if reused if chain_id is None else chain_id != retry_id:
            return "retry-id", tr("a chain of retries must keep one retryId, and share it with no other"), previous
        return None

    def _start(self, _: Event, retry_id: str, number: int, place: Hashable) -> tuple[str, str, None] | None:
        attempt = (retry_id, number)
        again = attempt in self._started
        self._started.add(attempt)
        if attempt not in self._scheduled:
            return "retry-started", tr("retry {number} starts, but no llm/retry scheduled it", number=number), None
        if self._scheduled[attempt] != place:
            return (
                "retry-started",
                tr("retry {number} starts in another turn or step than it was scheduled for", number=number),
                None,
            )
        return ("retry-started", tr("retry {number} starts a second time", number=number), None) if again else None


class ToolAdditions:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._usable_tools: dict[int, frozenset[str]] = {}
        self._latest: frozenset[str] = frozenset()

    def handlers(self) -> Mapping[str, Handler]:
        return {"request/header": self._defined, "developer/message": self._added}

    def _defined(self, event: Event) -> None:
        tools = [as_object(tool) for tool in as_list(as_object(event.data.get("header")).get("tools"))]
        names = [as_string(tool.get("name")) for tool in tools]
        uses, complete = Counter(names), compress(names, map(TOOL_DEFINITION.fits, tools))
        usable = frozenset(name for name in complete if uses[name] == 1)
        if usable != self._latest:
            self._latest = usable
        self._usable_tools[event.seq] = self._latest

    def _added(self, event: Event) -> None:
        header_seq = as_count(event.data.get("headerSeq"))
        if header_seq is None or header_seq <= self._context.damaged_through:
            return
        if header_seq not in self._usable_tools:
            self._context.fault("developer-header", event, tr("headerSeq does not name an earlier request/header"))
            return
        for block in blocks_of(message_of(event.type, event.data).get("content"), "tool-addition"):
            if (name := as_string(block.get("toolName"))) not in self._usable_tools[header_seq]:
                detail = tr(
                    "the header must define the tool {name} once, with a description and parameters",
                    name=describe(name),
                )
                self._context.fault("developer-header", event, detail)
