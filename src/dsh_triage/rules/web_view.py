"""What DSH's web UI holds to a schema before it shows or runs a session. Of each setting, the latest value counts."""

from collections.abc import Mapping
from pathlib import PurePosixPath, PureWindowsPath

from dsh_triage.catalogue.projections import NOT_SHOWN
from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler, unless_usual
from dsh_triage.log.findings import Faults
from dsh_triage.rules.payloads import first_problem, having
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.shapes import ANY, BOOLEAN, POSITIVE, STRING, TEXT, ListOf, Nullable, OneOf, Scalar, Shape

_ABSOLUTE = Scalar(
    tr("an absolute path"),
    lambda path: type(path) is str and (PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()),
)
_ENDING = having(reason=having(kind=TEXT))
_TODO = having(content=STRING, status=OneOf("pending", "in_progress", "completed"))
SETTINGS: dict[str, Shape] = {
    "agent-preset/selected": having(agentPreset=Nullable(STRING)),
    "model/selection": having({"reasoningEffort": TEXT}, provider=TEXT, model=TEXT),
    "plan/mode": having(active=BOOLEAN),
    "request/context": having({"contextWindow": POSITIVE}),
    "session/title": having(title=Nullable(TEXT)),
    "todo/write": having(todos=Nullable(ListOf(_TODO))),
    **dict.fromkeys(DIRECTORY_CHANGES, having(cwd=Nullable(_ABSOLUTE))),
}
PERMISSIONS: dict[str, Shape] = {
    "approval/policy": having(policy=ANY),
    "permission/preset": having(preset=ANY),
    "sandbox/mode": having(mode=Nullable(OneOf("read-only", "workspace-write", "danger-full-access"))),
}
"""With a bad one the session opens, but every turn fails."""

# JavaScript makes a number of null, true or "5", so these are all that surely spoil the total.
_ADDEND = Scalar(tr("a whole number"), lambda figure: type(figure) is not float or figure.is_integer())
USAGE = having(inputTokens=_ADDEND, outputTokens=_ADDEND)


class WebView:
    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._latest: dict[str, Event] = {}

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys((*SETTINGS, *PERMISSIONS), self._set),
            "turn/start": self._turn_started,
            "turn/end": self._turn_ended,
            unless_usual("assistant/message"): self._replied,
        }

    def _set(self, event: Event) -> None:
        self._latest[event.type] = event

    def _turn_started(self, _: Event) -> None:
        self._latest.pop("todo/write", None)

    def _turn_ended(self, event: Event) -> None:
        if event.data.get("reason") is None:
            self._report(event, tr("the turn ends without a reason, and the chat is blank once that turn is loaded"))
        elif (problem := first_problem(event.data, _ENDING)) and not self._faults.is_faulty(event.line):
            self._faults.tolerate(
                "turn-end-reason", event, tr("the turn ends without a reason: {problem}", problem=problem)
            )

    def _replied(self, event: Event) -> None:
        usage = event.data.get("usage")
        if type(usage) is dict:
            self._report(event, first_problem(usage, USAGE, "data.usage"))

    def finish(self) -> None:
        for kind, event in self._latest.items():
            self._report(event, first_problem(event.data, SETTINGS.get(kind) or PERMISSIONS[kind]))

    def _report(self, event: Event, problem: str | None) -> None:
        if problem and self._faults.is_kept(event.line) and not self._faults.is_faulty(event.line):
            if event.type in PERMISSIONS:
                detail = tr("DSH's web UI cannot run a turn of the session: {problem}", problem=problem)
            else:
                detail = tr("DSH's web UI cannot open the session: {problem}", problem=problem)
            self._faults.tolerate(NOT_SHOWN.id, event, detail)
