"""What waste is worth: money, or uncached tokens where a model has no price."""

from collections.abc import Iterable
from typing import NamedTuple

from dsh_triage.conversation.pricing import Pricing
from dsh_triage.conversation.usage import Spent, price_of
from dsh_triage.detours.cost import Cost


class Worth(NamedTuple):
    money: float
    uncached: int
    """Tokens that were not read from a cache, output included."""
    unpriced: int
    """The part of those that `money` leaves out."""


class Valuation:
    """`spent` is all that the sessions spent, wasted or not."""

    def __init__(self, pricing: Pricing | None = None, spent: Iterable[Spent] = ()) -> None:
        self.pricing = pricing or Pricing()
        self.total = self._sum(spent)
        priced = self.total.uncached - self.total.unpriced
        # To put both in one order, a token with no price counts as much as the average one that has a price.
        self._token_price = self.total.money / priced if priced and self.total.money else 1.0

    def _sum(self, spent: Iterable[Spent]) -> Worth:
        money, uncached, unpriced = 0.0, 0, 0
        for each in spent:
            tokens, price = each.usage.total - each.usage.cache_read, price_of(each, self.pricing)
            money, uncached = money + (price or 0), uncached + tokens
            unpriced += tokens if price is None else 0
        return Worth(money, uncached, unpriced)

    def of(self, cost: Cost) -> Worth:
        paid, due = self._sum(cost.spent), self._sum(cost.due)
        return Worth(max(paid.money - due.money, 0), paid.uncached - due.uncached, paid.unpriced - due.unpriced)

    def weight(self, cost: Cost) -> tuple[float, int, int]:
        """The order in which waste is ranked."""
        worth = self.of(cost)
        return worth.money + worth.unpriced * self._token_price, cost.milliseconds, cost.calls
