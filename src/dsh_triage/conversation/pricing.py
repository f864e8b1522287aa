"""Which price holds for a request: the user's own, or else the list price at that time."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from dsh_triage.settings import Price, Prices

_HOUR = 3_600_000
_DAY = 24 * _HOUR
# Only DeepSeek has peak hours. The list knows the hours, but not since when they hold, nor on which days.
_PEAKS_SINCE = round(datetime(2026, 8, 17, tzinfo=UTC).timestamp() * 1000)
_WEEKDAYS_ONLY_SINCE = round(datetime(2026, 8, 23, tzinfo=UTC).timestamp() * 1000)
_WEEKDAY_OF_EPOCH = 3

Tiers = tuple[tuple[int, Price], ...]
"""Each price holds for a prompt of more than so many tokens. The smallest comes first."""


class ListPrice(NamedTuple):
    """What one model has cost over time, in dollars."""

    starts: tuple[int, ...]
    """When each of the `periods` began, in epoch milliseconds."""
    periods: tuple[Tiers, ...]
    peaks: Mapping[int, float]
    """By the hour in UTC, how many times the price is paid."""

    def at(self, time: int, prompt_tokens: float) -> Price:
        """A request with no time has the first price."""
        tiers = self.periods[max(bisect_right(self.starts, time) - 1, 0)]
        price = next((price for least, price in reversed(tiers) if prompt_tokens > least), tiers[0][1])
        is_weekend = (time // _DAY + _WEEKDAY_OF_EPOCH) % 7 >= 5
        if time < _PEAKS_SINCE or (is_weekend and time >= _WEEKDAYS_ONLY_SINCE):
            return price
        factor = self.peaks.get(time % _DAY // _HOUR)
        return Price(*(factor * each for each in price)) if factor else price


@dataclass(frozen=True, slots=True)
class Pricing:
    own: Prices = field(default_factory=Prices)
    listed: Mapping[tuple[str, str], ListPrice] = field(default_factory=dict)
    """By provider and model, for those that have no price of the user's."""
    list_release: str = ""
    is_pending: bool = False
    """While list prices are being looked up, no model is said to have none."""

    @property
    def takes_list_prices(self) -> bool:
        """They are in dollars, and are never added to prices in another currency."""
        return not self.own.by_model or self.own.currency.strip().upper() in ("$", "US$", "USD")

    @property
    def currency(self) -> str:
        return self.own.currency if self.own.by_model else "$"
