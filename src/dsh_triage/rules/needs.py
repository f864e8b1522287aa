"""What a log asks of the home around it. This much is cached; the home itself is looked at afresh each time."""

from collections.abc import Mapping
from typing import NamedTuple

from dsh_triage.conversation.route import Route, route_in
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.reader import Log
from dsh_triage.schema.formats import V4, format_of
from dsh_triage.schema.values import Object, as_count, as_object, as_string


class Preset(NamedTuple):
    name: str
    line: int
    seq: int | None


class Needs(NamedTuple):
    """`route` is that of the next request, which heeds a pending selection. `turns` counts inherited turns too."""

    preset: Preset | None = None
    route: Route | None = None
    turns: int = 0
    last_turn_end: int = -1
    """The seq, in V4's count."""
    route_seq: int | None = None
    route_line: int | None = None


class NeedsFinder:
    def __init__(self, log: Log) -> None:
        name = as_string(as_object(log.header_row.value).get("agentPreset"))
        if name == format_of(log.version).code_preset:
            name = V4.code_preset
        self._preset = Preset(name, 1, None) if name else None
        self._selected: Event | None = None
        self._requested: Event | None = None
        self._turn: Event | None = None
        self._last_turn_end = -1

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "agent-preset/selected": self._preset_selected,
            "model/selection": self._model_selected,
            "request/header": self._model_requested,
            "turn/start": self._turn_started,
            "turn/end": self._turn_ended,
        }

    def _preset_selected(self, event: Event) -> None:
        self._preset = Preset(as_string(event.data.get("agentPreset")), event.line, event.stored_seq)

    def _model_selected(self, event: Event) -> None:
        self._selected = event

    def _model_requested(self, event: Event) -> None:
        """A selection holds until a request has used it."""
        self._requested = event
        if self._selected and route_in(self._selected.data) == route_in(_config(event)):
            self._selected = None

    def _turn_started(self, event: Event) -> None:
        self._turn = event

    def _turn_ended(self, event: Event) -> None:
        self._last_turn_end = event.seq

    def needs(self) -> Needs:
        turns = as_count(self._turn.data.get("turn")) if self._turn else None
        needs = Needs(self._preset, None, turns or 0, self._last_turn_end)
        if event := self._selected or self._requested:
            route = route_in(event.data if self._selected else _config(event))
            return needs._replace(route=route, route_seq=event.stored_seq, route_line=event.line)
        return needs


def _config(request: Event) -> Object:
    return as_object(as_object(request.data.get("header")).get("config"))
