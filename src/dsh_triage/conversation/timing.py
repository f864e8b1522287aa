"""Where each turn's time went."""

from typing import NamedTuple

from dsh_triage.conversation.calls import Calls, answered_id_of, call_id_of
from dsh_triage.conversation.parts import CALL_TYPES, RESULT_TYPES
from dsh_triage.conversation.transcript import BOUNDARIES, Places
from dsh_triage.log.rows import Row
from dsh_triage.schema.values import Object, as_count, as_string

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
        self._calls: Calls[bool] = Calls()
        """Whether each is a question to the user."""
        self._questions = 0
        self._approvals: set[str] = set()

    def so_far(self) -> TurnTime | None:
        """Of the turn that is open."""
        return None if self._latest is None else TurnTime(**self._spent)

    def advance(self, row: Row, place: Places) -> TurnTime | None:
        """`tick` for a row that `place` has just seen."""
        return self.tick(place.kind, place.data, time_in(row))

    def tick(self, kind: str, data: Object, now: int | None) -> TurnTime | None:
        """Give it every event. At the end of a turn it tells of that turn."""
        if kind == "turn/start":
            self._start(now)
        if self._latest is None:
            return None
        if now is not None and now > self._latest:
            self._spent[self._awaited] += now - self._latest
            self._latest = now
        if kind == "turn/end":
            spent = self.so_far()
            self._start(None)
            return spent
        if kind in CALL_TYPES:
            is_question = as_string(data.get("name")) in _ASKING_TOOLS
            self._calls.start(call_id_of(data), is_question)
            self._questions += is_question
        elif kind in RESULT_TYPES:
            self._questions -= bool(self._calls.answer(answered_id_of(data)))
        elif kind == "approval/asked":
            self._approvals.add(str(data.get("id")))
        elif kind == "approval/decided":
            self._approvals.discard(str(data.get("id")))
        elif kind in BOUNDARIES:
            self._calls.give_up()
            self._approvals.clear()
            self._questions = 0
        else:
            return None
        self._awaited = "user" if self._questions or self._approvals else "tools" if self._calls else "model"
        return None
