"""Where each stored row stands: its turn and step, its tool, and the call that it answers."""

from dsh_triage.conversation.parts import CALL_TYPES, RESULT_TYPES, data_of, kind_of
from dsh_triage.log.messages import result_of
from dsh_triage.log.rows import Row
from dsh_triage.schema.values import Object, as_count, as_string

_CALLS_REMEMBERED = 10_000


def call_id_of(data: Object) -> str:
    """The id under which a call's result will come."""
    return as_string(data.get("subCallId") or data.get("callId"))


class Places:
    """Give it every row in order. Its fields then describe the latest, with 0 or "" for none."""

    def __init__(self) -> None:
        self.turn = self.step = 0
        self.tool = ""
        self.call_line = 0
        self._open_turn = self._open_step = 0
        # Kept after their results, which pruning may rewrite much later.
        self._calls: dict[str, tuple[str, int]] = {}
        self._earlier_calls: dict[str, tuple[str, int]] = {}

    def advance(self, row: Row) -> None:
        kind, data = kind_of(row), data_of(row)
        if kind == "turn/start":
            self._open_turn, self._open_step = as_count(data.get("turn")) or self._open_turn + 1, 0
        elif kind == "step/start":
            self._open_step = as_count(data.get("step")) or self._open_step + 1
        self.turn = self._open_turn or as_count(data.get("turn")) or 0
        self.step = self._open_step or as_count(data.get("step")) or 0
        self.tool, self.call_line = "", 0
        if kind in CALL_TYPES:
            self.tool = as_string(data.get("name"))
            if len(self._calls) >= _CALLS_REMEMBERED:
                self._earlier_calls, self._calls = self._calls, {}
            self._calls[call_id_of(data)] = (self.tool, row.line)
        elif kind in RESULT_TYPES:
            call_id = result_of(data).call_id
            unpaired = (as_string(data.get("name")), 0)
            self.tool, self.call_line = self._calls.get(call_id) or self._earlier_calls.get(call_id, unpaired)
        elif kind == "step/end":
            self._open_step = 0
        elif kind == "turn/end":
            self._open_turn = self._open_step = 0
