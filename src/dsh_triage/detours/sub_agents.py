"""What one log must tell for sibling sub-agents to be compared: whom it started, and how it failed."""

from collections.abc import Mapping
from dataclasses import replace

from dsh_triage.detours import tools
from dsh_triage.detours.advice import FIND_THE_CAUSE, provider_way_out, way_out
from dsh_triage.detours.call import ToolCall, cost_of_first_try
from dsh_triage.detours.cost import Cost
from dsh_triage.detours.failures import code_of, is_failure
from dsh_triage.detours.signal import Launch, SubAgentFailure
from dsh_triage.detours.tally import Detours
from dsh_triage.detours.watcher import Collector, Watcher
from dsh_triage.detours.wording import cause_of, provider_cause, short_name
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import source_kind
from dsh_triage.schema.values import as_object, as_string
from dsh_triage.settings import Thresholds

_MAX_LAUNCHES = 2000
_MAX_FAILURES = 20
_MAX_ID_CHARACTERS = 200


class SubAgentNotes(Watcher):
    def __init__(self, collector: Collector, limits: Thresholds, is_subagent: bool) -> None:
        super().__init__(collector, limits)
        self._is_subagent = is_subagent
        self._launches: list[Launch] = []
        self._failures: dict[str, SubAgentFailure] = {}
        self._final: list[SubAgentFailure] = []
        self._starter = ""
        self._has_task = False

    def handlers(self) -> Mapping[str, Handler]:
        own = {"subagent/descriptor": self._described, "user/message": self._tasked, "turn/end": self._turn_ended}
        return {"subagent/catalog": self._catalogued, **(own if self._is_subagent else {})}

    def _described(self, event: Event) -> None:
        self._starter = self._starter or short_name(as_string(event.data.get("label")))

    def _tasked(self, event: Event) -> None:
        if not self._has_task and (source := source_kind(event.data)).startswith("plugin:"):
            self._starter = short_name(source.removeprefix("plugin:"))
        self._has_task = True

    def added_to(self, detours: Detours) -> Detours:
        return replace(detours, failures=(*self._final, *self._failures.values()), launches=tuple(self._launches))

    def _catalogued(self, event: Event) -> None:
        self._launched(event, as_string(event.data.get("childId"))[:_MAX_ID_CHARACTERS])

    def _launched(self, event: Event, child_id: str) -> None:
        if len(self._launches) < _MAX_LAUNCHES:
            self._launches.append(Launch(self.collector.place(event), event.time or 0, child_id))

    def answered(self, call: ToolCall, result: Event) -> None:
        if call.name in tools.DELEGATORS:
            self._launched(call.event, "")
        if self._is_subagent and len(self._failures) < _MAX_FAILURES and is_failure(call):
            # A red test is the work itself, not a failure of the agent.
            outcome = call.outcome
            if outcome.is_error or outcome.denied or outcome.timed_out or call.shell_complaint:
                cause, code = cause_of(call), short_name(f"{call.name}:{code_of(call)}")
                self._failures.setdefault(
                    cause, SubAgentFailure(cause, code, way_out(call) or FIND_THE_CAUSE, cost_of_first_try([call]))
                )

    def _turn_ended(self, event: Event) -> None:
        reason = as_object(event.data.get("reason"))
        self._final = []
        if reason.get("kind") in ("error", "max-tokens"):
            code = as_string(as_object(reason.get("error")).get("code")) or reason["kind"]
            self._final = [
                SubAgentFailure(
                    provider_cause(code), short_name(code), provider_way_out(code), Cost(), True, self._starter
                )
            ]
