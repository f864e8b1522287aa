"""An agent that ends the DSH that it runs in, as when it frees a port or restarts a server."""

import re
from collections.abc import Iterator, Mapping, Sequence

from dsh_triage.detours.advice import instruction
from dsh_triage.detours.call import ToolCall, cost_of_first_try, evidence_of
from dsh_triage.detours.signal import DetourKind, Replay, Signal
from dsh_triage.detours.watcher import Collector, Watcher
from dsh_triage.detours.wording import listed, short_name, subject_of
from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.schema.values import as_object, as_string
from dsh_triage.settings import Thresholds

_MAX_KILLS = 1000
_MAX_CHARACTERS = 4000
_KILL = re.compile(
    r"(?<![a-z])(?<!--)(?:(?:[pfx]|task|ts|ps)?kill(?:all|port)?(?! -0)|spps|stop|restart|kickstart|terminate|shutdown"
    r"|reboot|free[_-]?port|fuser\b.{0,40} -\w*k|wmic\b.{0,200}\bdelete|(?:compose|pm2) (?:down|delete|reload))"
    r"(?![a-z])|重启|停止|关闭",
    re.IGNORECASE,
)
"""Any such word will do, in a script's name too, since it counts only in the step in which DSH went down."""


def _kills(call: ToolCall) -> bool:
    """One that came back with a failure ended nothing."""
    if (call.failed and not (call.unfinished or call.outcome.signal)) or call.outcome.error_code == "TOOL_NOT_STARTED":
        return False
    text = as_string(call.arguments.get("command" if call.command else "code"))[:_MAX_CHARACTERS]
    return _KILL.search(text) is not None and not (call.command and call.command.only_looks)


def _dsh_went_down(end: Event) -> bool:
    """DSH closes the turn at its next start after a kill, and at once if it was asked to quit."""
    reason = as_object(end.data.get("reason"))
    return reason.get("kind") == "interrupted" or as_object(reason.get("reason")).get("kind") == "disposed"


class SelfKills(Watcher):
    """Counts over the whole session: whatever the user says after such a crash, the next one is the same mistake."""

    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        super().__init__(collector, limits)
        self._kills: list[ToolCall] = []

    def handlers(self) -> Mapping[str, Handler]:
        return {}

    def turn_ended(self, end: Event, last_calls: Sequence[ToolCall]) -> None:
        if _dsh_went_down(end) and len(self._kills) < _MAX_KILLS:
            self._kills += list(filter(_kills, last_calls))[:1]

    def open_signals(self) -> Iterator[Signal]:
        if not (kills := self._kills):
            return
        subject, tool = subject_of(kills[0]), short_name(kills[0].name)
        if len(kills) == 1:
            kind, sub = DetourKind.SELF_KILL, tool
            detail = tr("DSH went down as the agent ran {subject}, which may have ended it", subject=subject)
        else:
            kind, sub = DetourKind.ERROR_STREAK, f"{tool}:{DetourKind.SELF_KILL}"
            detail = tr(
                "DSH went down {count} times as the agent ended a process, first with {subject}",
                count=len(kills),
                subject=subject,
            )
        rule = tr(
            "You run inside DSH. End only processes that you started, never one that you found by its port or name. "
            "If DSH has to restart, ask the user to do it."
        )
        cost = cost_of_first_try(kills)
        note = tr("As if the agent had left DSH running. That is an assumption.")
        replay = Replay(len(kills), 0, "turns", note, simulated=True, tokens=cost.tokens)
        yield Signal(
            kind=kind,
            sub=sub,
            metric=len(kills),
            metric_unit="turns",
            detail=detail,
            evidence=evidence_of(kills),
            cost=cost,
            suggestion=instruction("self-kill", 0.8, tr("Keep the agent from ending its own DSH"), rule, replay),
            repeated=listed(kills),
            account=tr("{detail}.", detail=detail),
        )
