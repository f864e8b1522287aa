"""Hands each event to the observers that asked for its type."""

from collections.abc import Iterable, Mapping, Sequence

from dsh_triage.log.bodies import give_body
from dsh_triage.log.event import BREAK, EVERY, OTHER, Event, Handler, Observer, unless_usual
from dsh_triage.schema.bodies import USUAL_ROWS
from dsh_triage.schema.event_types import KNOWN_TYPES

_ODD_KEYS = {unless_usual(kind): kind for kind in USUAL_ROWS}


class Dispatch:
    """A table from event type to handlers, in the observers' order."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        self._observers = list(observers)
        self._by_type: dict[str, list[Handler]] = {kind: [] for kind in (*KNOWN_TYPES, OTHER, BREAK)}
        self._if_usual: dict[str, list[Handler]] = {kind: [] for kind in USUAL_ROWS}
        for table in (observer.handlers() for observer in self._observers):
            for_all = [(kind, table[EVERY]) for kind in (*KNOWN_TYPES, OTHER)] if EVERY in table else []
            for key, handler in (*for_all, *table.items()):
                if key in self._if_usual:
                    self._if_usual[key].append(handler)
                if (kind := _ODD_KEYS.get(key, key)) in self._by_type:
                    self._by_type[kind].append(handler)
        self._otherwise = self._by_type.pop(OTHER)

    def send(self, events: Iterable[Event]) -> None:
        by_type, if_usual, otherwise = self._by_type, self._if_usual, self._otherwise
        for event in events:
            if event.body is None and event.type in if_usual:
                give_body(event)
            for handle in if_usual[event.type] if event.is_usual else by_type.get(event.type, otherwise):
                handle(event)

    def __reduce__(self) -> tuple[object, ...]:
        """Not every handler can be pickled."""
        return Dispatch, (self._observers,)


class Backlog:
    """An observer that only puts events aside, for groups of others that report no faults.

    Each group then works through them alone, which keeps its code in the processor's caches and saves a tenth.
    """

    def __init__(self, *groups: Sequence[Observer]) -> None:
        self._groups = [Dispatch(group) for group in groups if group]
        self._events: list[Event] = []

    def handlers(self) -> Mapping[str, Handler]:
        return dict.fromkeys((EVERY, BREAK), self._events.append) if self._groups else {}

    def catch_up(self) -> None:
        for group in self._groups:
            group.send(self._events)
        self._events.clear()
