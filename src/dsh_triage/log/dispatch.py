"""Hands each event to the observers that asked for its type."""

from collections.abc import Iterable

from dsh_triage.log.event import BREAK, EVERY, OTHER, Event, Handler, Observer
from dsh_triage.schema.event_types import KNOWN_TYPES


class Dispatch:
    """A table from event type to handlers, in the observers' order."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        self._observers = list(observers)
        self._by_type: dict[str, tuple[Handler, ...]] = dict.fromkeys((*KNOWN_TYPES, OTHER, BREAK), ())
        for table in (observer.handlers() for observer in self._observers):
            for_all = [(kind, table[EVERY]) for kind in (*KNOWN_TYPES, OTHER)] if EVERY in table else []
            for kind, handler in (*for_all, *table.items()):
                if kind in self._by_type:
                    self._by_type[kind] += (handler,)
        self._otherwise = self._by_type.pop(OTHER)

    def send(self, events: Iterable[Event]) -> None:
        by_type, otherwise = self._by_type, self._otherwise
        for event in events:
            for handle in by_type.get(event.type, otherwise):
                handle(event)

    def __reduce__(self) -> tuple[object, ...]:
        """Not every handler can be pickled."""
        return Dispatch, (self._observers,)
