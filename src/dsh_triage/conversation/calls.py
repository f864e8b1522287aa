"""Which result answers which call, in any format. The rules and the repairs have stricter pairings of their own."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from dsh_triage.log.messages import result_of
from dsh_triage.schema.values import Object, as_string

Call = TypeVar("Call")

_MOST_WAITING = 10_000


def call_id_of(data: Object) -> str:
    """From the payload of a `tool/call`, or of a call made from code."""
    return as_string(data.get("subCallId") or data.get("callId"))


def answered_id_of(data: Object) -> str:
    """From the payload of a `tool/result`, or of the result of a call made from code."""
    message = data.get("message")
    if type(message) is dict and type(call_id := message.get("toolCallId")) is str:
        return call_id
    return result_of(data).call_id


class Calls(Generic[Call]):
    """The calls that wait for a result, each as whatever the user of this class wants to keep of it.

    A call has one answer. Providers reuse ids, even within a reply, so calls that share one are answered in the
    order they started. No call outlives its step: `give_up` when a step or a turn starts or ends.
    """

    def __init__(self) -> None:
        self._waiting: dict[str, list[Call]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Call]:
        return (call for calls in self._waiting.values() for call in calls)

    def start(self, call_id: str, call: Call) -> None:
        if self._count < _MOST_WAITING:
            self._waiting.setdefault(call_id, []).append(call)
            self._count += 1

    def waiting(self, call_id: str) -> Call | None:
        """The call that a result with this id would answer, such as the root of a call made from code."""
        calls = self._waiting.get(call_id)
        return calls[0] if calls else None

    def answer(self, call_id: str) -> Call | None:
        """None if the call is lost, was given up, or has had its result."""
        calls = self._waiting.get(call_id)
        if calls is None:
            return None
        if len(calls) == 1:
            del self._waiting[call_id]
        self._count -= 1
        return calls.pop(0)

    def give_up(self) -> list[Call]:
        """The calls that got no result."""
        if not self._count:
            return []
        unanswered = list(self)
        self._waiting.clear()
        self._count = 0
        return unanswered
