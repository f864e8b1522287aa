"""Queued input: each splice must fit the queue, and what was delivered must not stay queued."""

from itertools import islice

from dsh_triage.language import tr
from dsh_triage.log.messages import is_prompt, source_kind
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.repair.log import nouns
from dsh_triage.repair.log.draft import Draft, Entry, Gap, Repair
from dsh_triage.repair.log.misplaced import MISPLACED_EVENT, REPEATED_EVENT
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string

ORPHAN_SPLICE = Repair(
    "orphan-splice", tr("An inbox splice no longer removes a message that was never queued."), ("inbox-splice",)
)
SPLICE_FIELDS = Repair(
    "splice-fields", tr("An inbox splice gets the target, position or list that it lacks."), ("inbox-splice",)
)
LOST_PROMPT = Repair(
    "lost-prompt", tr("A prompt whose row is lost is restored from its copy in the inbox."), ("seq-gap",)
)

SPLICE = "agent/inbox/spliced"
_TARGETS = ("next-turn", "next-step")
_REACH = 50


def repair_inbox(draft: Draft) -> None:
    _Inbox(draft).run()


def _ids(messages: object) -> list[str]:
    return [as_string(as_object(message).get("id")) for message in as_list(messages)]


class _Inbox:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._queues: dict[str, list[Object]] = {target: [] for target in _TARGETS}
        self._delivered = {as_string(entry.data().get("id")) for entry in draft.entries({"user/message"})}
        self._done: set[Entry] = set()

    def run(self) -> None:
        for entry in self._draft.entries({SPLICE}):
            if entry not in self._done:
                self._splice(entry)

    def _splice(self, entry: Entry) -> None:
        draft, data = self._draft, entry.data()
        inserted = [message for message in as_list(data.get("inserted")) if type(message) is dict]
        target = data.get("target")
        if target not in _TARGETS:
            target = "next-step" if self._queues["next-step"] and not inserted else "next-turn"
        queue, start = self._queues[target], as_count(data.get("start")) or 0
        removing = as_count(data.get("removedCount", 0))
        removing = int(not inserted) if removing is None else removing
        if start + removing > len(queue) and removing:
            self._fetch_insertion(entry, target)
        start = min(start, max(0, len(queue) - removing))
        removed = queue[start : start + removing]
        staying = {own for each in self._queues.values() for own in _ids(each)}.difference(_ids(removed))
        fresh = [message for message in inserted if as_string(message.get("id")) not in staying]
        if inserted and not fresh and not removed:
            draft.drop(entry, REPEATED_EVENT)
            return
        if "inserted" not in data and not removing and not self._next_delivery(entry):
            draft.missing[nouns.QUEUED] += 1
        draft.update(entry, SPLICE_FIELDS, target=target, start=start, inserted=fresh)
        if len(removed) != data.get("removedCount", 0) or data.get("removedCount") is True:
            draft.update(entry, ORPHAN_SPLICE, removedCount=len(removed))
        queue[start : start + removing] = fresh
        if data.get("outcome") != "canceled":
            for message in removed:
                if as_string(message.get("id")) not in self._delivered:
                    self._restore(entry, message)

    def _next_delivery(self, entry: Entry) -> Object:
        nearby = islice(self._draft.later(entry), _REACH)
        return next((each.data() for each in nearby if each.type == "user/message"), {})

    def _fetch_insertion(self, removal: Entry, target: str) -> None:
        """The message about to be delivered may have been queued by a row that comes too late, or that is lost."""
        draft, message = self._draft, self._next_delivery(removal)
        for entry in draft.later(removal) if message else ():
            data = entry.data() if entry.type == SPLICE else {}
            if data.get("target") == target and (queued := _ids(data.get("inserted"))):
                if message.get("id") in queued:
                    draft.move(entry, removal, MISPLACED_EVENT)
                    self._done.add(entry)
                    self._splice(entry)
                    return
                break
        if message and (gap := draft.gap_before(removal, SPLICE, across=("turn/start",))):
            data = {"target": target, "start": len(self._queues[target]), "inserted": [message]}
            self._splice(draft.rebuild(SPLICE, data, gap, ORPHAN_SPLICE))

    def _restore(self, claim: Entry, message: Object) -> None:
        """Only on evidence that its row is lost, since a hook may also have held the message back or reworded it."""
        draft = self._draft
        opening: Entry | None = None
        in_step, is_awaited = False, is_prompt(message)
        for entry in islice(draft.later(claim), _REACH):
            in_step |= entry.type == "step/start"
            is_request = entry.type.startswith("assistant/") or entry.type in CHUNK_TYPES
            if in_step and isinstance(entry, Gap) and entry.unexplained and entry.of in (None, "user/message"):
                draft.rebuild("user/message", message, entry, LOST_PROMPT, surfaceOp="append")
                return
            if entry.type == "user/message":
                data = entry.data()
                is_awaited &= source_kind(data) != "user" and data.get("content") != message.get("content")
            if in_step and (is_request or entry.type.startswith(("user/", "request/", "session/title"))):
                opening = opening or entry
            # The model was asked, or a title made, and there is no prompt to be the cause.
            if (is_request or entry.type == "session/title") and opening and is_awaited:
                draft.add("user/message", message, opening, LOST_PROMPT, surfaceOp="append")
                return
            if is_request or entry.type.startswith(("turn/", "step/end")):
                return
