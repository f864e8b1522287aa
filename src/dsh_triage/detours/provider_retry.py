"""Requests that the provider keeps failing: within one step, or turn after turn."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dsh_triage.detours.advice import provider_way_out, setting
from dsh_triage.detours.cost import Cost
from dsh_triage.detours.signal import DetourKind, Evidence, EvidencePlace, Replay, Signal, SuggestedSetting, Suggestion
from dsh_triage.detours.watcher import Collector, Watcher
from dsh_triage.detours.wording import provider_cause, quoted, short_name, tallied
from dsh_triage.language import tr, trn
from dsh_triage.log.event import Event, Handler
from dsh_triage.schema.values import as_object, as_string
from dsh_triage.settings import Thresholds
from dsh_triage.text import safe_line

_MAX_DELAY_MS = 2**31
_MAX_FAILURES = 50_000


class _Failure(NamedTuple):
    place: EvidencePlace
    code: str
    message: str
    milliseconds: float


def _failure(place: EvidencePlace, failure: object, milliseconds: object) -> _Failure:
    fields = as_object(failure)
    code = short_name(as_string(fields.get("code"))) or "UNKNOWN"
    waited = milliseconds if isinstance(milliseconds, int | float) and 0 < milliseconds < _MAX_DELAY_MS else 0
    return _Failure(place, code, safe_line(as_string(fields.get("message")), 160), waited)


def _time_of(failures: list[_Failure]) -> int:
    return round(sum(failure.milliseconds for failure in failures))


def _messages(failures: list[_Failure]) -> tuple[str, ...]:
    return tallied(f"{failure.code}: {failure.message}" for failure in failures)


class ProviderRetries(Watcher):
    def __init__(self, collector: Collector, limits: Thresholds) -> None:
        super().__init__(collector, limits)
        self._position: tuple[object, ...] = ()
        self._number: object = None
        self._retries: list[_Failure] = []
        self._failed_turns: list[_Failure] = []
        self._turn_started: int | None = None
        self._steps_before = self._replies_before = 0

    def handlers(self) -> Mapping[str, Handler]:
        return {"llm/retry": self._retried, "turn/start": self._turn_began, "turn/end": self._turn_ended}

    def open_signals(self) -> Iterator[Signal]:
        yield from self._retry_signals(gave_up=False)
        yield from self._turn_signals()

    def _retried(self, event: Event) -> None:
        data = event.data
        position, number = (data.get("turn"), data.get("step")), (data.get("retryId"), data.get("retry"))
        if position != self._position or len(self._retries) == _MAX_FAILURES:
            self._settle_retries(gave_up=False)
        elif number == self._number and None not in number:
            return
        self._position, self._number, self._replies_before = position, number, self.collector.replies
        self._retries.append(_failure(self.collector.place(event), data.get("failure"), data.get("delayMs")))

    def _settle_retries(self, gave_up: bool) -> None:
        if self.collector.replies > self._replies_before and len(self._retries) >= self.limits.provider_retries:
            self.collector.needed.add("maxRetries")
        self.collector.add(self._retry_signals(gave_up))
        self._retries = []

    def _turn_began(self, event: Event) -> None:
        self.collector.turn_of(event)
        self._turn_started, self._steps_before = event.time, self.collector.steps

    def _turn_ended(self, event: Event) -> None:
        reason = as_object(event.data.get("reason"))
        failure = None
        if reason.get("kind") == "error":
            ended = event.time
            took = ended - self._turn_started if ended and self._turn_started else 0
            failure = _failure(self.collector.place(event), reason.get("error"), took)
            if self.collector.steps - self._steps_before > 1:
                failure = failure._replace(milliseconds=0)  # it did work first, so the prompt was not sent in vain
        if self._retries:
            self._settle_retries(gave_up=failure is not None and failure.code == self._retries[-1].code)
        if self._failed_turns:
            last = self._failed_turns[-1]
            if self.collector.turn_of(event) == last.place.turn:
                return
            follows = failure and (failure.code, failure.place.turn) == (last.code, last.place.turn + 1)
            if not follows or len(self._failed_turns) == _MAX_FAILURES:
                self.collector.add(self._turn_signals())
                self._failed_turns = []
        if failure:
            self._failed_turns.append(failure)

    def _retry_signals(self, gave_up: bool) -> Iterator[Signal]:
        retries = self._retries
        if len(retries) < self.limits.provider_retries:
            return
        code = Counter(retry.code for retry in retries).most_common(1)[0][0]
        waited = _time_of(retries)
        yield Signal(
            kind=DetourKind.PROVIDER_RETRY,
            sub=code,
            metric=len(retries),
            metric_unit="retries",
            detail=trn(
                "a request was retried {count} time after {code}, waiting {seconds:.1f} s",
                "a request was retried {count} times after {code}, waiting {seconds:.1f} s",
                len(retries),
                code=code,
                seconds=waited / 1000,
            ),
            evidence=Evidence.at([retry.place for retry in retries]),
            cost=Cost(milliseconds=waited),
            suggestion=self._retry_suggestion(gave_up, waited),
            repeated=_messages(retries),
            cause=provider_cause(code),
        )

    def _retry_suggestion(self, gave_up: bool, waited: int) -> Suggestion:
        provider = self.collector.route[0]
        if not (gave_up and provider):
            detail = tr("This is the recorded waiting time. The log cannot tell when the provider was ready again.")
            return Suggestion("provider-retry-backoff", "config", 0.4, "", "", Replay(waited, waited, "ms", detail))
        kept = self._retries[: self.limits.provider_retries - 1]
        known = {retry.code for retry in self._retries} <= {retry.code for retry in kept}
        detail = tr("Giving up after retry {count} skips the later waits; the turn failed anyway.", count=len(kept))
        replay = Replay(waited, _time_of(kept), "ms", detail, foreseeable=known)
        title = tr("Give up sooner on an outage of {provider}", provider=quoted(provider))
        purpose = tr(
            "No retry after {code} helped. Set maxRetries to {value}, to fail sooner.",
            code=quoted(self._retries[-1].code),
            value=len(kept),
        )
        return setting(
            "provider-retry-give-up", 0.5, title, purpose, SuggestedSetting("maxRetries", len(kept), provider), replay
        )

    def _turn_signals(self) -> Iterator[Signal]:
        turns, allowed = self._failed_turns, self.limits.failed_turns
        if len(turns) < allowed:
            return
        code = turns[0].code
        action = tr(
            "{code} did not go away by itself. Before you send the prompt again: {step}",
            code=quoted(code),
            step=provider_way_out(code),
        )
        note = tr("As if the cause had been fixed after the first failed turn. That is an assumption.")
        replay = Replay(len(turns), 1, "turns", note, simulated=True)
        title = tr("Fix the cause of {code}", code=code)
        yield Signal(
            kind=DetourKind.PROVIDER_RETRY,
            sub=code,
            metric=len(turns),
            metric_unit="turns",
            detail=trn(
                "{count} turn in a row ended with {code}",
                "{count} turns in a row ended with {code}",
                len(turns),
                code=code,
            ),
            evidence=Evidence.at([turn.place for turn in turns]),
            cost=Cost(milliseconds=_time_of(turns[1:])),
            suggestion=Suggestion("provider-retry-turns", "config", 0.6, title, action, replay),
            repeated=_messages(turns),
            cause=provider_cause(code),
        )
