"""The observer that looks for every kind of detour in the single pass."""

from collections.abc import Mapping

from dsh_triage.conversation.usage import route_of
from dsh_triage.detours.call_watcher import CallWatcher
from dsh_triage.detours.cost import ProviderModel
from dsh_triage.detours.registry import WATCHERS
from dsh_triage.detours.stretch import WholeStretch
from dsh_triage.detours.sub_agents import SubAgentNotes
from dsh_triage.detours.tally import Detours
from dsh_triage.detours.traps import Traps
from dsh_triage.detours.watcher import Collector, Watcher
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.header import Header
from dsh_triage.schema.values import as_object
from dsh_triage.settings import LogScope, Thresholds


def _within(value: int | None, least: int | None, most: int | None) -> bool:
    return value is None or ((least is None or value >= least) and (most is None or value <= most))


class DetourFinder:
    """Keeps from the watchers what they must not count: inherited events, repeated rows, and all outside the scope."""

    def __init__(self, header: Header | None, limits: Thresholds) -> None:
        self._cwd = (header and header.cwd) or ""
        self._is_subagent = bool(header and header.is_subagent)
        self._limits = limits
        self._scoped = limits.scope != LogScope()
        self._after_damage = False
        self._latest: Event | None = None
        self._start_over(("", ""))

    def _start_over(self, route: ProviderModel) -> None:
        self._collector = collector = Collector(route)
        self._stretch = WholeStretch(collector, self._limits)
        others = [watcher(collector, self._limits) for watcher in (*WATCHERS, Traps)]
        others.append(SubAgentNotes(collector, self._limits, self._is_subagent))
        self._watchers: list[Watcher] = [
            CallWatcher(collector, self._limits, self._cwd, self._stretch, others),
            *others,
        ]
        self._handlers: dict[str, list[Handler]] = {}
        for watcher in self._watchers:
            for kind, handler in watcher.handlers().items():
                self._handlers.setdefault(kind, []).append(handler)

    def handlers(self) -> Mapping[str, Handler]:
        own = {BREAK: self._damaged, "session/end-seed": self._seed_ended, "request/header": self._model_chosen}
        return {**dict.fromkeys(self._handlers, self._hand_on), **own}

    def so_far(self) -> Detours:
        """What would be reported if the log ended here."""
        others = (signal for watcher in self._watchers for signal in watcher.open_signals())
        detours = self._collector.detours([*self._stretch.open_signals(), *others])
        for watcher in self._watchers:
            detours = watcher.added_to(detours)
        return detours

    def _model_chosen(self, event: Event) -> None:
        """It holds until the next one, wherever the scope begins."""
        config = as_object(as_object(event.data.get("header")).get("config"))
        self._collector.route = route_of(config, self._collector.route)
        self._hand_on(event)

    def _hand_on(self, event: Event) -> None:
        if self._after_damage:
            if self._was_seen(event):
                return
            self._after_damage = False
        self._latest = event
        if self._scoped and not self._in_scope(event):
            return
        for handle in self._handlers[event.type]:
            handle(event)

    def _was_seen(self, event: Event) -> bool:
        """Both its seq and its time lie in the past. Either alone may be what was damaged."""
        latest = self._latest
        return latest is not None and event.stored_seq <= latest.stored_seq and (event.time or 0) <= (latest.time or 0)

    def _in_scope(self, event: Event) -> bool:
        scope, turn = self._limits.scope, self._collector.turn_of(event)
        return _within(turn, scope.first_turn, scope.last_turn) and _within(event.time, scope.since, scope.until)

    def _damaged(self, event: Event) -> None:
        self._after_damage = True
        for handle in self._handlers[BREAK]:
            handle(event)

    def _seed_ended(self, event: Event) -> None:
        if event.data.get("inherited") is True:
            self._start_over(self._collector.route)
