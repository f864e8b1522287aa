"""The converted view of a log: events as DSH 0.2.1 holds them in memory."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from dsh_triage.log.rows import Row, TypedRow
from dsh_triage.schema.values import Object, as_integer, as_object

BREAK = "\0break"
"""The type of a marker that says: here rows are lost, unreadable or out of order."""
EVERY = "\0every"
"""A handler key for all events, breaks aside."""
OTHER = "\0other"
"""A handler key for the types that V4 does not know."""


def unless_usual(kind: str) -> str:
    """A handler key for a rule that no usual event of this type can break."""
    return f"\0odd {kind}"


class Event:
    """A V4 event, and the stored row that it came from.

    `data` is the payload if that is an object, else empty; `value` is the whole envelope. `seq` and the references
    in `value` count V4 events, and `sourceEventSeqs` may still hold ranges. Show people `stored_seq` and `line`.

    To an observer, the five events of a step have their payload as a `body` too, in the types of `schema/bodies.py`.
    One that `is_usual` fitted them as it was stored.
    """

    __slots__ = ("body", "data", "is_usual", "row", "seq", "type", "value")

    def __init__(self, kind: str, seq: int, data: Object, value: Object, row: Row) -> None:
        self.type = kind
        self.seq = seq
        self.data = data
        self.value = value
        self.row = row
        self.body: Any = None
        self.is_usual = False

    @property
    def replaces(self) -> bool:
        """Whether it claims to take the place of other messages."""
        return not self.is_usual and type(self.value.get("surfaceOp")) is dict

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


class TypedEvent(Event):
    """Reading its `data` or `value` costs a second parse, so what runs in every check reads the `body`."""

    __slots__ = ()
    row: TypedRow
    is_usual = True
    replaces = False

    def __init__(self, row: TypedRow, seq: int, body: Any) -> None:
        self.type = row.typed.kind
        self.seq = seq
        self.body = body
        self.row = row

    @property
    def value(self) -> Object:  # type: ignore[override]
        return as_object(self.row.value)

    @property
    def data(self) -> Object:  # type: ignore[override]
        return as_object(self.value["data"])

    @property
    def time(self) -> int:
        return self.row.typed.time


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
