"""The tokens that a session spent, by time and model. Titles and searches record none, so a sum is a lower bound."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import mul
from typing import TYPE_CHECKING, NamedTuple

from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import Usage, usage_of, usage_of_reply
from dsh_triage.schema.values import Object, as_count, as_object, as_string

if TYPE_CHECKING:
    from dsh_triage.conversation.pricing import Pricing
    from dsh_triage.schema.bodies import Reply

SLOT_MILLISECONDS = 15 * 60_000
"""Every time zone's day starts at a quarter of an hour."""

_REQUESTS_HELD = 2000
_NO_REQUEST = (0, None)
_MOST_SLOTS = 20_000
_CHARACTERS = 200

_Slot = tuple[int, tuple[str, str]]


class Spent(NamedTuple):
    """The requests to one model in one quarter of an hour. The names may be empty, and are not yet safe to show."""

    time: int
    """The start of the quarter, in epoch milliseconds; 0 if the log does not say."""
    provider: str
    model: str
    requests: int
    usage: Usage


def price_of(spent: Spent, pricing: "Pricing") -> float | None:
    """What requests cost, by their usage, model and time; None without a price. All money is worked out here."""
    price = pricing.own.of(spent.provider, spent.model)
    if price is None and (listed := pricing.listed.get((spent.provider, spent.model))):
        price = listed.at(spent.time, spent.usage.prompt / max(spent.requests, 1))
    return sum(map(mul, spent.usage, price)) / 1e6 if price else None


def add_up(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*usages, strict=True)))


class Share(NamedTuple):
    """What one session spent, as far as a fork inherited it. All forks of that session have the same `first`."""

    first: tuple[int, str]
    """The time and the id of its first reply."""
    spent: tuple[Spent, ...]


class Spending(NamedTuple):
    """To add up a store, take `spent` or `own` from the current generation of each session."""

    spent: tuple[Spent, ...] = ()
    """Replies, failed attempts and compactions, but not those of its sub-agents, nor those that a fork inherited."""
    shares: tuple[Share, ...] = ()
    """What it inherited, the earliest ancestor's first."""
    turns: int = 0
    """Those that it inherited too."""
    inherited_turns: int = 0
    model: str = ""
    """That of the latest request."""
    first: tuple[int, str] | None = None
    """As in the `Share` that a fork of it would have."""

    @property
    def inherited(self) -> Usage:
        return add_up(each.usage for share in self.shares for each in share.spent)

    @property
    def own(self) -> Usage:
        return add_up(each.usage for each in self.spent)


class Ledger:
    """An observer for the single pass. It runs in every check, so it puts figures aside and adds them up in bulk."""

    def __init__(self) -> None:
        self._held: dict[tuple[int, object], tuple[_Slot, Usage]] = {}
        """By time and step, which a row that was written twice shares with its copy."""
        self._slots: dict[_Slot, Spent] = {}
        self._latest: tuple[int, object] = _NO_REQUEST
        """The key of the latest figure, while another for the same step would correct it."""
        self._route = ("", "")
        self._shares: list[Share] = []
        self._first: tuple[int, str] | None = None
        self._turns: set[object] = set()
        self._inherited_turns = 0

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "assistant/message": self._replied,
            "assistant/attempt": self._attempted,
            "compaction/summary": self._compacted,
            "llm/retry-started": self._request_starts,
            "step/start": self._request_starts,
            "request/header": self._routed,
            "turn/start": self._turn_started,
            "session/end-seed": self._seed_ended,
        }

    def _replied(self, event: Event) -> None:
        if (usage := usage_of_reply(event)) is not None:
            reply: Reply = event.body
            source = reply.message.source
            if source.model and self._route != (source.provider, source.model):
                self._route = source.provider[:_CHARACTERS], source.model[:_CHARACTERS]
            self._hold(event, usage, (reply.turn, reply.step), reply.message.id)

    def _attempted(self, event: Event) -> None:
        """An attempt names no model, and went to that of the request header."""
        if (usage := usage_of(event.data)) is not None:
            self._hold(event, usage, (as_count(event.data.get("turn")), as_count(event.data.get("step"))), "")

    def _hold(self, event: Event, usage: Usage, step: tuple[int | None, int | None], message_id: str) -> None:
        time = event.time
        if time is None or None in step:
            time, step = time or 0, (event.line, None)
        if self._first is None:
            self._first = (time, message_id[:_CHARACTERS])
        if step == self._latest[1]:
            del self._held[self._latest]
        elif len(self._held) >= _REQUESTS_HELD:
            self._slots, self._held = self._added_up(), {}
        self._latest = key = (time, step)
        self._held[key] = ((time // SLOT_MILLISECONDS, self._route), usage)

    def _compacted(self, event: Event) -> None:
        self._latest = _NO_REQUEST
        if (usage := usage_of(event.data)) is not None:
            time = event.time or 0
            self._held[time, event.stored_seq] = ((time // SLOT_MILLISECONDS, route_of(event.data, self._route)), usage)

    def _request_starts(self, _: Event) -> None:
        self._latest = _NO_REQUEST

    def _routed(self, event: Event) -> None:
        self._route = route_of(as_object(as_object(event.data.get("header")).get("config")), self._route)

    def _turn_started(self, event: Event) -> None:
        self._turns.add(as_count(event.data.get("turn")))

    def _seed_ended(self, event: Event) -> None:
        if event.data.get("inherited") is True:
            spent = self.take()
            if self._first:
                self._shares.append(Share(self._first, spent))
            self._inherited_turns, self._first = len(self._turns), None

    def _added_up(self) -> dict[_Slot, Spent]:
        slots, groups = dict(self._slots), defaultdict(list)
        for slot, usage in self._held.values():
            groups[slot if slot in slots or len(slots) < _MOST_SLOTS else (0, ("", ""))].append(usage)
        for (quarter, route), usages in groups.items():
            before = slots.get((quarter, route)) or Spent(0, "", "", 0, Usage())
            total = add_up([before.usage, *usages])
            slots[quarter, route] = Spent(quarter * SLOT_MILLISECONDS, *route, before.requests + len(usages), total)
        return slots

    def take(self) -> tuple[Spent, ...]:
        """What has been spent since the last time. It is then no longer in `spending`."""
        spent = tuple(self._added_up().values())
        self._slots, self._held, self._latest = {}, {}, _NO_REQUEST
        return spent

    def spending(self) -> Spending:
        """It may be asked for at any time."""
        spent = tuple(self._added_up().values())
        return Spending(spent, (*self._shares,), len(self._turns), self._inherited_turns, self._route[1], self._first)


def route_of(holder: Object, otherwise: tuple[str, str]) -> tuple[str, str]:
    provider, model = (as_string(holder.get(key))[:_CHARACTERS] for key in ("provider", "model"))
    return (provider, model) if model else otherwise
