"""Requests that paid again for the start of a conversation that the provider had cached."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dsh_triage.detours.cost import Cost
from dsh_triage.detours.signal import Evidence, Kind, Place, Replay, Signal, Suggestion
from dsh_triage.detours.watcher import Notebook, Watcher
from dsh_triage.detours.wording import first_few, quoted
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.messages import text_of, usage_of
from dsh_triage.schema.values import Object, as_integer, as_list, as_object, as_string
from dsh_triage.settings import Thresholds
from dsh_triage.text import plural

_MAX_MISSES = 50_000
_LONG_PAUSE_MS = 5 * 60_000
"""The shortest time for which the common providers keep a prefix."""
_LEAST_SHARE = 0.25
"""Providers cache in blocks, and lag a little behind."""


class _Cause(NamedTuple):
    after: str
    title: str = ""
    action: str = ""
    """Empty if the user could not have helped it."""


# Where several come before one request, the first here is named.
_CAUSES = {
    "model": _Cause(
        "after a change of model or effort",
        "Keep to one model in a long session",
        "Choose the model and its effort at the start, or switch right after /compact or in a new session.",
    ),
    "tools": _Cause(
        "after the tool list changed",
        "Keep the tool list steady",
        "Turn plugins and MCP servers on or off between sessions, not during one.",
    ),
    "system-prompt": _Cause(
        "after the system prompt changed",
        "Keep the system prompt steady",
        "Change the preset between sessions, and keep times and counters out of what plugins add to the prompt.",
    ),
    "compaction": _Cause("after a compaction or pruning rewrote the history"),
    "pause": _Cause(
        "after a long pause",
        "Compact before a long break",
        "Run /compact before leaving a long session, or start a new one on your return.",
    ),
    "unknown": _Cause("for a reason that the log does not show"),
}


class _Miss(NamedTuple):
    place: Place
    cause: str
    note: str
    tokens: int
    model: tuple[str, str]


def _header_in(event: Event | None) -> Object:
    return as_object(event.data.get("header")) if event else {}


def _prompt_in(event: Event | None) -> str:
    return text_of(as_object(event.data.get("message")).get("content")) if event else ""


def _first_change(old: str, new: str) -> str:
    known = set(old.splitlines())
    line = next((line for line in new.splitlines() if line not in known), "")
    return f"first new line {quoted(line)}" if line and old else ""


def _tool_changes(old: object, new: object) -> str:
    before, after = ({as_string(as_object(tool).get("name")): tool for tool in as_list(each)} for each in (old, new))
    names = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    return ", ".join(map(quoted, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


class CacheMisses(Watcher):
    """What could have been reused is the prompt of the request before, or as much of it as this one has room for."""

    def __init__(self, notebook: Notebook, limits: Thresholds) -> None:
        super().__init__(notebook, limits)
        self._prompt = 0
        self._latest: Event | None = None
        self._model = ("", "")
        self._effort: object = None
        self._header: Event | None = None
        self._system: Event | None = None
        self._changes: dict[str, str] = {}
        self._caching: set[tuple[str, str]] = set()
        self._misses: list[_Miss] = []

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "assistant/message": self._replied,
            "request/header": self._header_changed,
            "system/message": self._system_changed,
            "compaction/summary": self.replaced,
            "image/offload": self.replaced,
            BREAK: self._damaged,
        }

    def replaced(self, event: Event) -> None:
        self._changes["compaction"] = ""

    def _damaged(self, _: Event) -> None:
        self._prompt = 0

    def _header_changed(self, event: Event) -> None:
        config = as_object(_header_in(event).get("config"))
        old_tools, tools = _header_in(self._header).get("tools"), _header_in(event).get("tools")
        model = (as_string(config.get("provider")), as_string(config.get("model")))
        if self._model[1] and (model, config.get("reasoningEffort")) != (self._model, self._effort):
            self._changes["model"] = f"{quoted(self._model[1])} to {quoted(model[1])}" if model != self._model else ""
        if self._model[1] and tools != old_tools:
            self._changes["tools"] = _tool_changes(old_tools, tools)
        self._model, self._effort, self._header = model, config.get("reasoningEffort"), event

    def _system_changed(self, event: Event) -> None:
        old, new = _prompt_in(self._system), _prompt_in(event)
        if new != old:
            self._changes["system-prompt"] = _first_change(old, new)
        self._system = event

    def _replied(self, event: Event) -> None:
        usage = usage_of(event.data)
        if usage is None or not (prompt := usage.prompt):
            return
        reusable = min(self._prompt, prompt)
        lost = reusable - usage.cache_read
        if lost >= self.limits.cache_miss_tokens and lost >= _LEAST_SHARE * reusable:
            self._missed(event, lost)
        if usage.cache_read or usage.cache_write:
            self._caching.add(self._model)
        self._prompt, self._latest = prompt, event
        self._changes.clear()

    def _missed(self, event: Event, tokens: int) -> None:
        began = as_integer(self.notebook.step_began)
        if began and self._latest and (ended := self._latest.time) and began - ended >= _LONG_PAUSE_MS:
            self._changes["pause"] = f"{(began - ended) // 60_000:,} min"
        cause = next((cause for cause in _CAUSES if cause in self._changes), "unknown")
        # Without a cause or an earlier hit, nothing shows that the prefix had been cached.
        if (cause != "unknown" or self._model in self._caching) and len(self._misses) < _MAX_MISSES:
            note = self._changes.get(cause, "")
            self._misses.append(_Miss(self.notebook.place(event), cause, note, tokens, self._model))
            if cause == "model" and self._caching and "cacheReadTokens" in as_object(event.data.get("usage")):
                self._caching.add(self._model)

    def open_signals(self) -> Iterator[Signal]:
        """One for each cause. An adapter leaves out a zero, so only some other request shows that it has figures."""
        by_cause: defaultdict[str, list[_Miss]] = defaultdict(list)
        for miss in self._misses:
            if miss.model in self._caching:
                by_cause[miss.cause].append(miss)
        return map(_signal, by_cause.values())


def _signal(misses: list[_Miss]) -> Signal:
    name, lost = misses[0].cause, sum(miss.tokens for miss in misses)
    cause = _CAUSES[name]
    lines = [f"seq {miss.place.seq}: {miss.tokens:,} tokens; {miss.note}".removesuffix("; ") for miss in misses[:6]]
    note = f" ({misses[0].note})" if misses[0].note else ""
    detail = f"{plural(len(misses), 'request')} paid again for {lost:,} cached tokens, {cause.after}{note}"
    if cause.action:
        assumption = "As if these requests had found the whole prefix cached. That is an assumption."
        replay = Replay(lost, 0, "tokens", assumption, simulated=True, tokens=lost)
    else:
        replay = Replay(lost, lost, "tokens", "No setting is known that would have kept this prefix cached.")
    action = f"{cause.action} The cache was lost {cause.after}{note}.".lstrip()
    return Signal(
        kind=Kind.CACHE_MISS,
        sub=name,
        metric=lost,
        metric_unit="tokens",
        detail=detail,
        evidence=Evidence.at([miss.place for miss in misses]),
        cost=Cost(tokens=lost),
        suggestion=Suggestion(f"cache-miss-{name}", "config", 0.6, cause.title or "No remedy", action, replay),
        repeated=first_few(lines, len(misses)),
    )
