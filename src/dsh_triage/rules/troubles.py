"""Warnings: what DSH's reader lets through but a provider or DSH's web view may not."""

from collections.abc import Mapping

from dsh_triage.log.event import Event, Handler
from dsh_triage.log.findings import Faults
from dsh_triage.rules.payloads import first_problem, having
from dsh_triage.schema.shapes import TEXT
from dsh_triage.schema.values import LONE_SURROGATE

_ENDING = having(reason=having(kind=TEXT))


def has_lone_surrogate(value: object) -> bool:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str) and LONE_SURROGATE.search(item):
            return True
    return False


class Troubles:
    def __init__(self, faults: Faults) -> None:
        self._faults = faults

    def handlers(self) -> Mapping[str, Handler]:
        return {"turn/end": self._turn_ended}

    def _turn_ended(self, event: Event) -> None:
        """With no reason at all the web UI shows no chat, which is `not-shown`."""
        problem = event.data.get("reason") is not None and first_problem(event.data, _ENDING)
        if problem and not self._faults.is_faulty(event.line):
            self._faults.tolerate("turn-end-reason", event, f"the turn ends without a reason: {problem}")
