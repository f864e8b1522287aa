"""Requests that paid again for the start of a conversation that the provider had cached."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from dsh_triage.detours.cost import Cost, ProviderModel, merged, spent_on
from dsh_triage.detours.signal import CacheRecord, DetourKind, Evidence, EvidencePlace, Replay, Signal, Suggestion
from dsh_triage.detours.tally import Detours
from dsh_triage.detours.watcher import Collector, Watcher
from dsh_triage.detours.wording import at_event, first_few, quoted
from dsh_triage.language import tr, trn
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.messages import Usage, text_of, usage_of_reply
from dsh_triage.schema.values import Object, as_list, as_object, as_string
from dsh_triage.settings import Thresholds

_MAX_MISSES = 50_000
_LONG_PAUSE_MS = 5 * 60_000
"""The shortest time for which the common providers keep a prefix."""
_LEAST_SHARE = 0.25
"""Providers cache in blocks, and lag a little behind."""
MAY_BE_THE_ROUTE = ("route", "pause", "unknown")
"""Where a provider loses its cache with no pause too, a pause explains nothing."""


class _Cause(NamedTuple):
    after: str
    title: str = ""
    action: str = ""
    """Empty if the user could not have helped it."""


# Where several come before one request, the first here is named.
_CAUSES = {
    "model": _Cause(
        tr("after a change of model or effort"),
        tr("Keep to one model in a long session"),
        tr("Choose the model and its effort at the start, or switch right after /compact or in a new session."),
    ),
    "tools": _Cause(
        tr("after the tool list changed"),
        tr("Keep the tool list steady"),
        tr("Turn plugins and MCP servers on or off between sessions, not during one."),
    ),
    "system-prompt": _Cause(
        tr("after the system prompt changed"),
        tr("Keep the system prompt steady"),
        tr("Change the preset between sessions, and keep times and counters out of what plugins add to the prompt."),
    ),
    "compaction": _Cause(tr("after a compaction or pruning rewrote the history")),
    "pause": _Cause(
        tr("after a long pause"),
        tr("Compact before a long break"),
        tr("Run /compact before leaving a long session, or start a new one on your return."),
    ),
    "route": _Cause(
        tr("on a provider that keeps losing its cache"),
        tr("Use a provider that keeps its cache"),
        tr("Use this model through another provider, or ask this one's operator to keep a session on one server."),
    ),
    "unknown": _Cause(tr("for a reason that the log does not show")),
}


class _Miss(NamedTuple):
    place: EvidencePlace
    cause: str
    note: str
    tokens: int
    model: ProviderModel
    time: int | None


def _header_in(event: Event | None) -> Object:
    return as_object(event.data.get("header")) if event else {}


def _prompt_in(event: Event | None) -> str:
    return text_of(as_object(event.data.get("message")).get("content")) if event else ""


def _first_change(old: str, new: str) -> str:
    known = set(old.splitlines())
    line = next((line for line in new.splitlines() if line not in known), "")
    return tr("first new line {line}", line=quoted(line)) if line and old else ""


def _tool_changes(old: object, new: object) -> str:
    before, after = ({as_string(as_object(tool).get("name")): tool for tool in as_list(each)} for each in (old, new))
    names = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    return ", ".join(map(quoted, names[:3])) + (", …" if len(names) > 3 else "")


class CacheMisses(Watcher):
    """What could have been reused is the prompt of the request before, or as much of it as this one has room for."""

    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        super().__init__(collector, limits)
        self._prompt = 0
        self._latest: Event | None = None
        self._model = ("", "")
        self._effort: object = None
        self._header: Event | None = None
        self._system: Event | None = None
        self._changes: dict[str, str] = {}
        self._caching: set[tuple[str, str]] = set()
        self._misses: list[_Miss] = []
        self._hits: Counter[str] = Counter()
        """By provider, the requests that found the cache where a miss would have shown."""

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
            self._changes["model"] = f"{quoted(self._model[1])} → {quoted(model[1])}" if model != self._model else ""
        if self._model[1] and tools != old_tools:
            self._changes["tools"] = _tool_changes(old_tools, tools)
        self._model, self._effort, self._header = model, config.get("reasoningEffort"), event

    def _system_changed(self, event: Event) -> None:
        old, new = _prompt_in(self._system), _prompt_in(event)
        if new != old:
            self._changes["system-prompt"] = _first_change(old, new)
        self._system = event

    def _replied(self, event: Event) -> None:
        usage = usage_of_reply(event)
        if usage is None or not (prompt := usage.prompt):
            return
        reusable, least = self._prompt if self._prompt < prompt else prompt, self.limits.cache_miss_tokens
        if (lost := reusable - usage.cache_read) >= least and lost >= _LEAST_SHARE * reusable:
            self._missed(event, lost)
        elif reusable >= least and not self._changes:
            self._hits[self.collector.route[0]] += 1
        if usage.cache_read or usage.cache_write:
            self._caching.add(self.collector.route)
        self._prompt, self._latest = prompt, event
        self._changes.clear()

    def _missed(self, event: Event, tokens: int) -> None:
        began = self.collector.step_began
        if began and self._latest and (ended := self._latest.time) and began - ended >= _LONG_PAUSE_MS:
            self._changes["pause"] = tr("{count:,} min", count=(began - ended) // 60_000)
        cause = next((cause for cause in _CAUSES if cause in self._changes), "unknown")
        # Without a cause or an earlier hit, nothing shows that the prefix had been cached.
        if (cause != "unknown" or self.collector.route in self._caching) and len(self._misses) < _MAX_MISSES:
            note = self._changes.get(cause, "")
            self._misses.append(
                _Miss(self.collector.place(event), cause, note, tokens, self.collector.route, event.time)
            )
            if cause == "model" and self._caching and "cacheReadTokens" in as_object(event.data.get("usage")):
                self._caching.add(self.collector.route)

    def _known_misses(self) -> list[_Miss]:
        """An adapter leaves out a zero, so only some other request shows that it has figures."""
        return [miss for miss in self._misses if miss.model in self._caching]

    def _records(self) -> tuple[CacheRecord, ...]:
        misses = Counter(miss.model[0] for miss in self._known_misses() if miss.cause == "unknown")
        return tuple(CacheRecord(name, count, misses[name]) for name, count in (self._hits + misses).items())

    def added_to(self, detours: Detours) -> Detours:
        return replace(detours, caches=self._records())

    def open_signals(self) -> Iterator[Signal]:
        """One for each cause and provider."""
        unreliable = {record.provider for record in self._records() if record.is_unreliable}
        groups: defaultdict[tuple[str, str], list[_Miss]] = defaultdict(list)
        for miss in self._known_misses():
            blames_route = miss.cause in MAY_BE_THE_ROUTE and miss.model[0] in unreliable
            groups["route" if blames_route else miss.cause, miss.model[0]].append(miss)
        return (_signal(cause, misses) for (cause, _), misses in groups.items())


def _signal(name: str, misses: list[_Miss]) -> Signal:
    lost, provider = sum(miss.tokens for miss in misses), misses[0].model[0]
    lines = [
        at_event(miss.place.seq, _with_note(tr("{count:,} tokens", count=miss.tokens), miss.note))
        for miss in misses[:6]
    ]
    paid = merged(spent_on(miss.model, miss.time, Usage(fresh=miss.tokens)) for miss in misses)
    due = tuple(each._replace(usage=Usage(cache_read=each.usage.fresh)) for each in paid)
    why = _with_note(_CAUSES[name].after, quoted(provider) if name == "route" else misses[0].note)
    return Signal(
        kind=DetourKind.CACHE_MISS,
        sub=name,
        metric=lost,
        metric_unit="tokens",
        detail=trn(
            "{count} request paid again for {tokens:,} cached tokens, {why}",
            "{count} requests paid again for {tokens:,} cached tokens, {why}",
            len(misses),
            tokens=lost,
            why=why,
        ),
        evidence=Evidence.at([miss.place for miss in misses]),
        cost=Cost(tokens=lost, spent=paid, due=due),
        suggestion=cache_suggestion(name, lost),
        repeated=first_few(lines, len(misses)),
        provider=provider,
    )


def _with_note(text: str, note: str) -> str:
    return tr("{text} ({note})", text=text, note=note) if note else text


def cache_suggestion(name: str, lost: int) -> Suggestion:
    cause = _CAUSES[name]
    if cause.action:
        assumption = tr("As if these requests had found the whole prefix cached. That is an assumption.")
        replay = Replay(lost, 0, "tokens", assumption, simulated=True, tokens=lost)
    else:
        replay = Replay(lost, lost, "tokens", tr("No setting is known that would have kept this prefix cached."))
    return Suggestion(f"cache-miss-{name}", "config", 0.6, cause.title, cause.action, replay)
