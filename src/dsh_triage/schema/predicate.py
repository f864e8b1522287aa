"""Makes one function of a Python expression. Shapes write the expressions, and nothing from a log gets into them."""

from collections.abc import Callable
from typing import Any

_FUNCTION = """
def fits(value):
    try:
        return {}
    except (KeyError, TypeError, RecursionError):
        return False
"""


class Namespace:
    """The names in an expression about `value`."""

    def __init__(self) -> None:
        self._constants: dict[str, Any] = {}
        self._variables = 0

    def constant(self, value: object) -> str:
        name = f"constant{len(self._constants)}"
        self._constants[name] = value
        return name

    def variable(self) -> str:
        self._variables += 1
        return f"part{self._variables}"

    def predicate(self, expression: str) -> Callable[[Any], object]:
        """It is false, too, where the expression misses a key or meets a value of the wrong type."""
        exec(_FUNCTION.format(expression), self._constants)
        fits: Callable[[Any], object] = self._constants["fits"]
        return fits
