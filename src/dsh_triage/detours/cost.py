"""What a detour wasted."""

from collections.abc import Iterable
from typing import NamedTuple


class Cost(NamedTuple):
    """What the repeated part took. A zero means none, or that the log does not say."""

    calls: int = 0
    tokens: int = 0
    milliseconds: int = 0

    @property
    def weight(self) -> tuple[int, int, int]:
        """The order in which waste is ranked."""
        return self.tokens, self.milliseconds, self.calls


def total_cost(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))
