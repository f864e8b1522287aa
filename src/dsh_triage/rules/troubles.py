"""Warnings: what DSH's reader lets through but a provider or one of the standard plugins does not."""

from collections.abc import Mapping

from dsh_triage.log.event import Event, Handler
from dsh_triage.log.findings import Faults
from dsh_triage.log.messages import message_of
from dsh_triage.log.values import ABSENT, LONE_SURROGATE, as_list, as_object, strict_key
from dsh_triage.log.vocabulary import SURFACE_TYPES
from dsh_triage.rules.payloads import ROUTE, TEXT, first_problem, having
from dsh_triage.rules.shapes import replaced_range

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
        self._priced: Event | None = None
        self._has_policy = False

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys(SURFACE_TYPES, self._message),
            "compaction/summary": self._compacted,
            "compaction/prune": self._compacted,
            "turn/end": self._turn_ended,
            "subagent/model-selection-policy": self._policy,
        }

    def _warn(self, code: str, event: Event, detail: str, cause: str | None = None) -> None:
        if not self._faults.is_faulty(event.line):
            self._faults.warn(code, event, detail, cause=cause)

    def _message(self, event: Event) -> None:
        if event.row.unusual and has_lone_surrogate(message_of(event.type, event.data).get("content")):
            detail = "the message holds half of a surrogate pair, so providers reject every later request"
            self._faults.warn("lone-surrogate", event, detail, cause="Text was cut through an emoji.")
        if self._priced is not None:
            self._check_price(event, self._priced)
            self._priced = None

    def _compacted(self, event: Event) -> None:
        self._priced = event

    def _check_price(self, event: Event, priced: Event) -> None:
        ends, claimed = replaced_range(event), as_object(priced.data.get("shadowedRange"))
        if ends is None or event.seq != priced.seq + 1 or self._faults.is_faulty(priced.line):
            return
        if ends != (claimed.get("start"), claimed.get("end")):
            self._warn("shadow-price", event, f"the replacement has another range than the {priced.type} before it")
        elif event.type == "system/message":
            self._warn("shadow-price", event, f"a system message replaces the range of a {priced.type}")

    def _turn_ended(self, event: Event) -> None:
        if problem := first_problem(event.data, _ENDING):
            self._warn("turn-end-reason", event, f"the turn ends without a reason: {problem}")

    def _policy(self, event: Event) -> None:
        routes = as_list(event.data.get("allowedModels"))
        distinct = {
            tuple(strict_key(as_object(route).get(key, ABSENT)) for key in ("provider", "model")) for route in routes
        }
        if not self._has_policy and (
            not routes or len(distinct) != len(routes) or any(first_problem(route, ROUTE) for route in routes)
        ):
            self._warn("model-policy", event, "allowedModels must list one or more distinct providers and models")
        self._has_policy = True
