"""Failures that any session in the same place would meet, such as a missing program or a denied command.

One of them is no detour. They are noted so that sessions can be compared.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from dsh_triage.detours.advice import way_out
from dsh_triage.detours.call import ToolCall, cost_of_first_try
from dsh_triage.detours.cost import total_cost
from dsh_triage.detours.failures import is_complaint, is_failure, message_of
from dsh_triage.detours.lessons import is_fair_alternative
from dsh_triage.detours.masking import masked
from dsh_triage.detours.signal import Trap
from dsh_triage.detours.tally import Detours
from dsh_triage.detours.watcher import Collector, Watcher
from dsh_triage.detours.wording import failure_of, quoted, tool_of
from dsh_triage.log.event import Event, Handler
from dsh_triage.settings import Thresholds

_MAX_TRAPS = 40
_MAX_FAILURES_READ = 300
_MAX_REPORT_CHARACTERS = 3000
_SLIPS = ("FS_", "SEARCH_", "INVALID_ARGS")
"""Errors in one call's arguments."""
_OF_THE_TASK = re.compile(
    r"assert|\d+ (?:failed|failing|errors?)\b|^FAIL|\b404\b|^(?:Type|Value|Key|Index|Name)Error", re.I
)
_SPEAKER = re.compile(r"([A-Za-z][\w.-]{1,40}) ?[:：]")
_PARTICULARS = re.compile(r"\w+://\S+|(?:[A-Za-z]:)?[\w.~-]*[/\\][^\s'\"]+|\d+")


def _is_trap(call: ToolCall) -> bool:
    """Not a red test, a wrong guess at a file's name, or the user's own refusal."""
    outcome, command = call.outcome, call.command
    if not is_failure(call) or outcome.rejected or outcome.timed_out:
        return False
    if outcome.denied or call.shell_complaint:
        return not _OF_THE_TASK.search(call.shell_complaint)
    if outcome.error_code.startswith(_SLIPS) or len(call.text) > _MAX_REPORT_CHARACTERS:
        return False
    message = message_of(call)
    if _OF_THE_TASK.search(message) or (command and command.only_looks and "No such file" in message):
        return False
    return outcome.is_error or (is_complaint(message) and not message.startswith("[sandbox"))


def _culprit(call: ToolCall) -> str:
    """The program that the message names, else the first one."""
    if call.command is None or call.outcome.is_error:
        return tool_of(call)
    speaker = _SPEAKER.match(message_of(call))
    if speaker and speaker[1].lower() in call.command.programs:
        return quoted(speaker[1])
    return tool_of(call) if call.shell_complaint else quoted(call.command.program)


def trap_in(call: ToolCall) -> str:
    """Equal for the same failure in any session, and empty if it is no trap."""
    return f"{_culprit(call)} {_PARTICULARS.sub('#', masked(message_of(call)[:200]))}" if _is_trap(call) else ""


class Traps(Watcher):
    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        super().__init__(collector, limits)
        self._traps: dict[str, Trap] = {}
        self._failures_read = 0
        self._latest: tuple[str, ToolCall] | None = None

    def handlers(self) -> Mapping[str, Handler]:
        return {}

    def answered(self, call: ToolCall, result: Event) -> None:
        if self._latest and self._latest[1].attempt < call.attempt:
            (key, failed), self._latest = self._latest, None
            if call.command and call.attempt == failed.attempt + 1 and is_fair_alternative(failed, call):
                self._traps[key] = self._traps[key]._replace(alternative=quoted(call.command.program))
        if not (call.failed or call.shell_complaint) or self._failures_read == _MAX_FAILURES_READ:
            return
        self._failures_read += 1
        key = trap_in(call)
        if known := self._traps.get(key):
            self._traps[key] = known._replace(
                times=known.times + 1, cost=total_cost([known.cost, cost_of_first_try([call])])
            )
        elif key and len(self._traps) < _MAX_TRAPS:
            culprit = _culprit(call)
            failure = re.sub(f"^{re.escape(culprit[:-1])} ?[:：] ", "`", failure_of(call))
            self._traps[key] = Trap(key, culprit, failure, way_out(call), cost_of_first_try([call]))
        if key in self._traps:
            self._latest = key, call

    def added_to(self, detours: Detours) -> Detours:
        return replace(detours, traps=tuple(self._traps.values()))
