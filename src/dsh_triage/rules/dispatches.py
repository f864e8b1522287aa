"""Tool calls made from model-written code: each has one start, one result and a parent."""

from collections.abc import Mapping

from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.findings import link_to
from dsh_triage.problem import Link
from dsh_triage.rules.context import Context
from dsh_triage.schema.values import ABSENT, deep_equal, describe, is_text

_FIRST_EVENT = tr("the first event of this sub-call")


class Dispatches:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[str, tuple[str, Link]] = {}
        """Each sub-call's root, and its start."""
        self._running: dict[str, Event] = {}
        self._excused: set[str] = set()

    def handlers(self) -> Mapping[str, Handler]:
        return dict.fromkeys(("tool/ptc-dispatch-start", "tool/ptc-dispatch"), self._dispatch)

    def _dispatch(self, event: Event) -> None:
        call_id, root, parent = (event.data.get(key) for key in ("subCallId", "rootCallId", "parentCallId"))
        if not is_text(call_id):
            return
        if not is_text(root) or not is_text(parent):
            self._excused.add(call_id)
            return
        known = self._known.get(call_id)
        if (problem := self._problem(event, call_id, root, parent)) and call_id not in self._excused:
            self._excused.add(call_id)
            repeated = problem[0] == "dispatch-duplicate"
            cause = tr("Two calls made from model-written code share a subCallId.") if repeated else None
            self._context.fault(problem[0], event, problem[1], known[1] if known else None, cause=cause)
        if event.type == "tool/ptc-dispatch-start":
            self._running[call_id] = event
        else:
            self._running.pop(call_id, None)
        if known is None:
            self._known[call_id] = root, link_to(event, _FIRST_EVENT)

    def _problem(self, event: Event, call_id: str, root: str, parent: str) -> tuple[str, str] | None:
        known = self._known.get(call_id)
        intact = self._context.damaged_through < 0
        if known and known[0] != root:
            return "dispatch-parent", tr(
                "the sub-call {call_id} was under the root {root} before",
                call_id=describe(call_id),
                root=describe(known[0]),
            )
        if parent != root and (self._known[parent][0] != root if parent in self._known else intact):
            return "dispatch-parent", tr(
                "the parent {parent} is neither the root nor one of its sub-calls", parent=describe(parent)
            )
        if event.type == "tool/ptc-dispatch-start":
            return (
                ("dispatch-duplicate", tr("the subCallId {call_id} was used before", call_id=describe(call_id)))
                if known
                else None
            )
        start = self._running.get(call_id)
        if start is None:
            if known:
                return "dispatch-unpaired", tr(
                    "the sub-call {call_id} has its result already", call_id=describe(call_id)
                )
            return (
                ("dispatch-unpaired", tr("the sub-call {call_id} was never started", call_id=describe(call_id)))
                if intact
                else None
            )
        for key in ("parentCallId", "name", "arguments"):
            if not deep_equal(start.data.get(key, ABSENT), event.data.get(key, ABSENT)):
                return "dispatch-mismatch", tr(
                    "the result of the sub-call {call_id} differs from its start in {key}",
                    call_id=describe(call_id),
                    key=key,
                )
        return None
