"""What a detour wasted. Analyses are cached and prices change, so it is kept as tokens and priced when it is shown."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from dsh_triage.conversation.usage import SLOT_MILLISECONDS, Spent, add_up
from dsh_triage.log.messages import Usage

ProviderModel = tuple[str, str]


class Cost(NamedTuple):
    """What the repeated part took. A zero means none, or that the log does not say."""

    calls: int = 0
    tokens: int = 0
    milliseconds: int = 0
    spent: tuple[Spent, ...] = ()
    due: tuple[Spent, ...] = ()
    """What would have been paid in place of `spent`, such as the same tokens from the cache."""

    def less(self, part: "Cost") -> "Cost":
        return total_cost([self, Cost(-part.calls, -part.tokens, -part.milliseconds, part.due, part.spent)])


def spent_on(route: ProviderModel, time: int | None, usage: Usage) -> Spent:
    return Spent((time or 0) // SLOT_MILLISECONDS * SLOT_MILLISECONDS, *route, 1, usage)


def merged(spent: Iterable[Spent]) -> tuple[Spent, ...]:
    """One for each model and quarter of an hour."""
    slots: defaultdict[tuple[int, str, str], list[Spent]] = defaultdict(list)
    for each in spent:
        slots[each.time, each.provider, each.model].append(each)
    return tuple(
        Spent(*slot, sum(each.requests for each in alike), add_up(each.usage for each in alike))
        if alike[1:]
        else alike[0]
        for slot, alike in slots.items()
    )


def total_cost(costs: Iterable[Cost]) -> Cost:
    calls, tokens, milliseconds, spent, due = zip(Cost(), *costs, strict=True)
    paid, owed = (merged(each for part in parts for each in part) for parts in (spent, due))
    return Cost(sum(calls), sum(tokens), sum(milliseconds), paid, owed)
