"""Hands each event to the observers that asked for its type."""

from collections.abc import Iterable

from dsh_triage.log.event import BREAK, EVERY, OTHER, Handler, Observer
from dsh_triage.schema.event_types import KNOWN_TYPES


class Dispatch:
    """A table from event type to handlers, in the observers' order."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        self._observers = list(observers)
        self.by_type: dict[str, tuple[Handler, ...]] = dict.fromkeys((*KNOWN_TYPES, OTHER, BREAK), ())
        for table in (observer.handlers() for observer in self._observers):
            for_all = [(kind, table[EVERY]) for kind in (*KNOWN_TYPES, OTHER)] if EVERY in table else []
            for kind, handler in (*for_all, *table.items()):
                if kind in self.by_type:
                    self.by_type[kind] += (handler,)
        self.otherwise = self.by_type.pop(OTHER)

    def __reduce__(self) -> tuple[object, ...]:
        """Not every handler can be pickled."""
        return Dispatch, (self._observers,)
