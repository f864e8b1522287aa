"""The seq references that events hold, and the map from stored seqs to V4's."""

from array import array
from collections import deque
from collections.abc import Callable
from typing import Any

from dsh_triage.schema.event_types import EACH, REFERENCE_PATHS
from dsh_triage.schema.values import Object, as_object

SURFACE_PATHS = (("surfaceOp", "startSeq"), ("surfaceOp", "endSeq"))

Renumber = Callable[[Any], Any]

_DENSE_SEQS = 2**22  # A damaged seq can be of any size, so a jump far beyond this goes to a dict.
_MOST_SKIPPED = 1000
_GAPS_KEPT = 64


def map_at(value: Any, path: tuple[str, ...], renumber: Renumber) -> Any:
    """A copy with what `path` leads to renumbered. Where the path does not fit, the value is left as it is."""
    if not path:
        return renumber(value)
    if path[0] == EACH:
        return [map_at(item, path[1:], renumber) for item in value] if type(value) is list else value
    if path[0] in as_object(value):
        return {**value, path[0]: map_at(value[path[0]], path[1:], renumber)}
    return value


def map_references(event_type: str, data: Object, renumber: Renumber) -> Object:
    """The payload with `renumber` applied to each seq that it refers to, whatever its JSON type."""
    for path in REFERENCE_PATHS.get(event_type, ()):
        data = map_at(data, path, renumber)
    return data


class SeqMap:
    """Hands out V4 seqs and remembers which stored seq got which. Chunks get none."""

    def __init__(self) -> None:
        self.next = 0
        self._numbers = array("q")  # Each is one too high, so that zero means none.
        self._far: dict[int, int] = {}
        self._gaps: deque[tuple[range, int]] = deque(maxlen=_GAPS_KEPT)

    def assign(self, stored: int | None) -> int:
        number = self.next
        self.next += 1
        if stored is not None:
            numbers = self._numbers
            ahead = stored - len(numbers)
            if ahead == 0:
                numbers.append(self.next)
            elif ahead < 0:
                numbers[stored] = self.next
            elif stored < _DENSE_SEQS:
                numbers.frombytes(bytes(ahead * numbers.itemsize))
                numbers.append(self.next)
            else:
                self._far[stored] = number
        return number

    def skip(self, lost: range) -> None:
        """Leave room for events that are missing, so that a reference to one names no other event."""
        if lost:
            self._gaps.appendleft((lost, self.next))
            self.next += min(len(lost), _MOST_SKIPPED)

    def find(self, stored: int) -> int | None:
        if stored < len(self._numbers) and self._numbers[stored]:
            return self._numbers[stored] - 1
        if stored in self._far:
            return self._far[stored]
        for lost, first in self._gaps:
            if stored in lost:
                return first + min(stored - lost.start, _MOST_SKIPPED - 1)
        return None
