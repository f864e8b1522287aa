"""Where each turn's time went."""

from typing import NamedTuple

from dsh_triage.conversation.transcript import Places
from dsh_triage.log.rows import Row
from dsh_triage.schema.values import as_count

_ASKING_TOOLS = frozenset({"ask_user_question", "exit_plan_mode"})


class TurnTime(NamedTuple):
    """In milliseconds. `user` is spent waiting for an approval or an answer; `model` is whatever is left."""

    model: int
    tools: int
    user: int


def time_in(row: Row) -> int | None:
    return as_count(row.value.get("time")) if type(row.value) is dict else None


class TurnClock:
    """The time between two rows goes to what was awaited then, so calls that overlap count once."""

    def __init__(self) -> None:
        self._start(None)

    def _start(self, time: int | None) -> None:
        self._latest = time
        self._awaited = "model"
        self._spent = dict.fromkeys(TurnTime._fields, 0)
        self._questions: set[str | int] = set()

    def advance(self, row: Row, place: Places) -> TurnTime | None:
        """Give it every row, after `place` has seen it. At the end of a turn it tells of that turn."""
        kind = place.kind
        if kind == "turn/start":
            self._start(time_in(row))
        if self._latest is None:
            return None
        if (now := time_in(row)) is not None and now > self._latest:
            self._spent[self._awaited] += now - self._latest
            self._latest = now
        if kind == "turn/end":
            spent = TurnTime(**self._spent)
            self._start(None)
            return spent
        if kind == "approval/asked":
            self._questions.add(str(place.data.get("id")))
        elif kind == "approval/decided":
            self._questions.discard(str(place.data.get("id")))
        elif place.call is not None and place.tool in _ASKING_TOOLS:
            self._questions ^= {place.call.number}
        elif kind == "step/end":
            self._questions.clear()
        self._awaited = "user" if self._questions else "tools" if place.waiting else "model"
        return None
