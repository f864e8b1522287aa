"""The prompts that wait in the inbox, and that DSH will add to the next request."""

from collections.abc import Mapping
from typing import NamedTuple

from dsh_triage.log.event import Event, Handler
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string


class QueuedPrompt(NamedTuple):
    """It holds the whole event, of which a bookmark keeps only the place."""

    splice: Event
    at: int

    @property
    def message(self) -> Object:
        return as_object(self.splice.data["inserted"][self.at])


class Queues:
    def __init__(self) -> None:
        self.by_target: dict[str, list[QueuedPrompt]] = {}

    def handlers(self) -> Mapping[str, Handler]:
        return {"agent/inbox/spliced": self._spliced}

    def _spliced(self, event: Event) -> None:
        data = event.data
        start = as_count(data.get("start")) or 0
        inserted = [QueuedPrompt(event, at) for at in range(len(as_list(data.get("inserted"))))]
        queue = self.by_target.setdefault(as_string(data.get("target")), [])
        queue[start : start + (as_count(data.get("removedCount")) or 0)] = inserted
