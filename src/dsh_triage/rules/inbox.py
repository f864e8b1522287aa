"""The two queues of waiting input, replayed splice by splice."""

from collections import Counter
from collections.abc import Hashable, Mapping

from dsh_triage.language import tr, trn
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.rows import Row
from dsh_triage.rules.context import Context, link
from dsh_triage.schema.values import ABSENT, as_integer, as_list, as_object, as_string, describe, strict_key


class Inbox:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._queues: dict[str, list[Hashable]] = {"next-turn": [], "next-step": []}
        self._queued: Counter[Hashable] = Counter()
        self._previous: Row | None = None
        self._unsure: set[str] = set()
        """Queues that may have missed an insert, until their next removal."""

    def handlers(self) -> Mapping[str, Handler]:
        return {"agent/inbox/spliced": self._splice, BREAK: self._broke}

    def _broke(self, _: Event) -> None:
        self._unsure = set(self._queues)

    def _fault(self, event: Event, detail: str, cause: str | None = None) -> None:
        self._context.fault("inbox-splice", event, detail, link(self._previous, tr("the splice before")), cause=cause)

    def _splice(self, event: Event) -> None:
        data = event.data
        target, start = as_string(data.get("target")), as_integer(data.get("start"))
        removed = 0 if data.get("removedCount") is None else as_integer(data["removedCount"])
        if target not in self._queues:
            self._fault(
                event,
                tr('target is {target}, not "next-turn" or "next-step"', target=describe(data.get("target", ABSENT))),
            )
        elif start is None or removed is None or min(start, removed) < 0:
            self._fault(event, tr("start and removedCount must be whole numbers, not negative"))
        else:
            self._apply(event, target, start, removed)
        if self._context.faults.is_faulty(event.line):
            self._broke(event)
        self._previous = event.row

    def _apply(self, event: Event, target: str, start: int, removed: int) -> None:
        queue, sure = self._queues[target], target not in self._unsure
        if start + removed > len(queue) and sure:
            detail = trn(
                "the splice removes {removed} at position {start}, but {target} holds {count} message",
                "the splice removes {removed} at position {start}, but {target} holds {count} messages",
                len(queue),
                removed=removed,
                start=start,
                target=target,
            )
            self._fault(
                event, detail, tr("The insert that this splice removes was dropped, often by an earlier repair.")
            )
        ids = [strict_key(as_object(message).get("id", ABSENT)) for message in as_list(event.data.get("inserted"))]
        for gone in queue[start : start + removed]:
            self._queued[gone] -= 1
            if not self._queued[gone]:
                del self._queued[gone]
        queue[start : start + removed] = ids
        self._queued.update(ids)
        if sure and any(self._queued[queued] > 1 for queued in ids):
            self._fault(event, tr("a message is queued while another with the same id is still waiting"))
        if removed:
            self._unsure.discard(target)
