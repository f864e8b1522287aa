"""Hands each event to the observers that asked for its type."""

from collections.abc import Iterable

from dsh_triage.log.event import BREAK, EVERY, OTHER, Handler, Observer
from dsh_triage.schema.event_types import KNOWN_TYPES


class Dispatch:
    """A table from event type to handlers, in the observers' order."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        tables = [observer.handlers() for observer in observers]

        def handlers_for(*keys: str) -> tuple[Handler, ...]:
            return tuple(table[key] for table in tables for key in keys if key in table)

        self.by_type = {kind: handlers_for(EVERY, kind) for kind in KNOWN_TYPES}
        self.by_type[BREAK] = handlers_for(BREAK)
        self.otherwise = handlers_for(EVERY, OTHER)
