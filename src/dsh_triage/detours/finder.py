"""The observer that looks for every kind of detour in the single pass."""

from collections.abc import Mapping

from dsh_triage.detours.call_watcher import CallWatcher
from dsh_triage.detours.compaction_thrash import CompactionThrash
from dsh_triage.detours.context_bloat import ContextBloat
from dsh_triage.detours.output_loop import OutputLoops
from dsh_triage.detours.provider_retry import ProviderRetries
from dsh_triage.detours.signal import Detours
from dsh_triage.detours.stretch import WholeStretch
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
        self._limits = limits
        self._scoped = limits.scope != Scope()
        self._after_damage = False
        self._latest: Event | None = None
        self._start_over()

    def _start_over(self) -> None:
        self._notebook = notebook = Notebook()
        self._stretch = WholeStretch(notebook, self._limits)
        bloat = ContextBloat(notebook, self._limits)
        self._watchers: list[Watcher] = [
            CallWatcher(notebook, self._limits, self._cwd, self._stretch, bloat),
            OutputLoops(notebook, self._limits),
            ProviderRetries(notebook, self._limits),
            CompactionThrash(notebook, self._limits),
            bloat,
        ]
        self._routes: dict[str, list[Handler]] = {}
        for watcher in self._watchers:
            for kind, handler in watcher.handlers().items():
                self._routes.setdefault(kind, []).append(handler)

    def handlers(self) -> Mapping[str, Handler]:
        return {**dict.fromkeys(self._routes, self._route), BREAK: self._damaged, "session/end-seed": self._seed_ended}

    def so_far(self) -> Detours:
        """What would be reported if the log ended here."""
        others = (signal for watcher in self._watchers for signal in watcher.open_signals())
        return self._notebook.detours([*self._stretch.open_signals(), *others])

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
