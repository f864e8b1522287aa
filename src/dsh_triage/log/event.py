"""The converted view of a log: events as DSH 0.2.1 holds them in memory."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from dsh_triage.log.rows import Row
from dsh_triage.schema.values import Object, as_integer

BREAK = "\0break"
"""The type of a marker that says: here rows are lost, unreadable or out of order."""
EVERY = "\0every"
"""A handler key for all events, breaks aside."""
OTHER = "\0other"
"""A handler key for the types that V4 does not know."""


class Event:
    """A V4 event, and the stored row that it came from.

    `data` is the payload if that is an object, else empty; `value` is the whole envelope. `seq` and the references
    in `value` count V4 events, and `sourceEventSeqs` may still hold ranges. Show people `stored_seq` and `line`.
    """

    __slots__ = ("data", "row", "seq", "type", "value")

    def __init__(self, kind: str, seq: int, data: Object, value: Object, row: Row) -> None:
        self.type = kind
        self.seq = seq
        self.data = data
        self.value = value
        self.row = row

    @property
    def line(self) -> int:
        return self.row.line

    @property
    def stored_seq(self) -> int:
        stored = self.row.seq
        return self.seq if stored is None else stored

    @property
    def time(self) -> int | None:
        return as_integer(self.value.get("time"))


def break_at(row: Row, seq: int) -> Event:
    """The marker for damage at `row`, or just before it."""
    return Event(BREAK, seq, {}, {}, row)


Handler = Callable[[Event], Any]


class Observer(Protocol):
    """Anything that the single pass feeds."""

    def handlers(self) -> Mapping[str, Handler]:
        """What to call for each event type, and for BREAK, EVERY and OTHER."""


def merged(first: Mapping[str, Handler], second: Mapping[str, Handler]) -> dict[str, Handler]:
    """The handlers of an observer and of one that it contains."""

    def both(kind: str) -> Handler:
        return lambda event: (first[kind](event), second[kind](event))

    return {**first, **second, **{kind: both(kind) for kind in first.keys() & second.keys()}}
