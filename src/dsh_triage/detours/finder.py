"""The observer that looks for every kind of detour in the single pass."""

from collections.abc import Mapping

from dsh_triage.detours.call_watcher import CallWatcher
from dsh_triage.detours.family import Family
from dsh_triage.detours.registry import WATCHERS
from dsh_triage.detours.stretch import WholeStretch
from dsh_triage.detours.tally import Detours
from dsh_triage.detours.watcher import Notebook, Watcher
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.header import Header
from dsh_triage.settings import Scope, Thresholds


def _within(value: int | None, least: int | None, most: int | None) -> bool:
    return value is None or ((least is None or value >= least) and (most is None or value <= most))


class DetourFinder:
    """Keeps from the watchers what they must not count: inherited events, repeated rows, and all outside the scope."""

    def __init__(self, header: Header | None, limits: Thresholds) -> None:
        self._cwd = (header and header.cwd) or ""
        self._is_subagent = bool(header and header.is_subagent)
        self._limits = limits
        self._scoped = limits.scope != Scope()
        self._after_damage = False
        self._latest: Event | None = None
        self._start_over()

    def _start_over(self) -> None:
        self._notebook = notebook = Notebook()
        self._stretch = WholeStretch(notebook, self._limits)
        self._family = Family(notebook, self._limits, self._is_subagent)
        others = [*(watcher(notebook, self._limits) for watcher in WATCHERS), self._family]
        self._watchers: list[Watcher] = [CallWatcher(notebook, self._limits, self._cwd, self._stretch, others), *others]
        self._routes: dict[str, list[Handler]] = {}
        for watcher in self._watchers:
            for kind, handler in watcher.handlers().items():
                self._routes.setdefault(kind, []).append(handler)

    def handlers(self) -> Mapping[str, Handler]:
        return {**dict.fromkeys(self._routes, self._route), BREAK: self._damaged, "session/end-seed": self._seed_ended}

    def so_far(self) -> Detours:
        """What would be reported if the log ended here."""
        others = (signal for watcher in self._watchers for signal in watcher.open_signals())
        return self._family.added_to(self._notebook.detours([*self._stretch.open_signals(), *others]))

    def _route(self, event: Event) -> None:
        if self._after_damage:
            if self._was_seen(event):
                return
            self._after_damage = False
        self._latest = event
        if self._scoped and not self._in_scope(event):
            return
        for handle in self._routes[event.type]:
            handle(event)

    def _was_seen(self, event: Event) -> bool:
        """Both its seq and its time lie in the past. Either alone may be what was damaged."""
        latest = self._latest
        return latest is not None and event.stored_seq <= latest.stored_seq and (event.time or 0) <= (latest.time or 0)

    def _in_scope(self, event: Event) -> bool:
        scope, turn = self._limits.scope, self._notebook.turn_of(event)
        return _within(turn, scope.first_turn, scope.last_turn) and _within(event.time, scope.since, scope.until)

    def _damaged(self, event: Event) -> None:
        self._after_damage = True
        for handle in self._routes[BREAK]:
            handle(event)

    def _seed_ended(self, event: Event) -> None:
        if event.data.get("inherited") is True:
            self._start_over()
