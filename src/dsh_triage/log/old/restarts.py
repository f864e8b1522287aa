"""The one missing `turn/end` that conversion makes up for."""

from dsh_triage.log.old.draft import EventDraft
from dsh_triage.schema.values import as_count, as_list, as_object

_WATCHED = frozenset({"turn/start", "turn/end", "step/start", "step/end", "agent/inbox/spliced"})


class Restarts:
    """Old releases, restarted between two steps, queued the next prompt and began a new turn over the open one."""

    def __init__(self) -> None:
        self._turn: int | None = None
        self._in_step = False
        self._just_queued = False

    def closer_before(self, draft: EventDraft) -> EventDraft | None:
        """Show it every event. It gives the `turn/end` that belongs before this one, if any does."""
        just_queued, self._just_queued = self._just_queued, False
        kind = draft.type
        if kind not in _WATCHED:
            return None
        if kind == "agent/inbox/spliced":
            data = as_object(draft.data)
            self._just_queued = data.get("target") == "next-turn" and bool(as_list(data.get("inserted")))
            return None
        was_in_step, self._in_step = self._in_step, kind == "step/start"
        if kind == "turn/end":
            self._turn = None
        elif kind == "turn/start":
            open_turn, self._turn = self._turn, as_count(as_object(draft.data).get("turn"))
            if just_queued and not was_in_step and open_turn is not None and self._turn == open_turn + 1:
                return draft.beside("turn/end", {"turn": open_turn, "reason": {"kind": "interrupted"}})
        return None
