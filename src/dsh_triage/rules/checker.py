"""All the rules about one log, ready to be fed its events."""

from dsh_triage.log.event import Observer
from dsh_triage.log.reader import Log


class Checker:
    def __init__(self, log: Log) -> None:
        self.observers: list[Observer] = []

    def finish(self) -> None:
        """Settle the rules that need the end of the log."""
