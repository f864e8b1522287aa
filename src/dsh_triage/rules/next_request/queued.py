"""The prompts that wait in the inbox, and that DSH will add to the next request."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dsh_triage.log.event import Event, Handler
from dsh_triage.schema.values import as_count, as_list, as_string


class QueuedPrompt(NamedTuple):
    message: Any
    line: int
    seq: int


class Queues:
    def __init__(self) -> None:
        self.by_target: dict[str, list[QueuedPrompt]] = {}

    def handlers(self) -> Mapping[str, Handler]:
        return {"agent/inbox/spliced": self._spliced}

    def _spliced(self, event: Event) -> None:
        data = event.data
        start = as_count(data.get("start")) or 0
        inserted = [QueuedPrompt(each, event.line, event.stored_seq) for each in as_list(data.get("inserted"))]
        queue = self.by_target.setdefault(as_string(data.get("target")), [])
        queue[start : start + (as_count(data.get("removedCount")) or 0)] = inserted
