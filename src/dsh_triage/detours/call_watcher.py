"""Pairs calls with their results, and hands each stretch between two prompts to the detectors that compare calls."""

from collections.abc import Mapping, Sequence

from dsh_triage.conversation.calls import Calls, call_id_of
from dsh_triage.detours import tools
from dsh_triage.detours.bare_continue import is_bare_continue
from dsh_triage.detours.call import ModelRequest, ToolCall, answer_in
from dsh_triage.detours.shell import pauses
from dsh_triage.detours.shell_errors import complaint_in
from dsh_triage.detours.stretch import Stretch
from dsh_triage.detours.watcher import Collector, Watcher, shadowed_seqs
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.messages import is_prompt, usage_of_reply
from dsh_triage.log.outcome import SUCCESS, outcome_from
from dsh_triage.schema.bodies import Call
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.values import as_string
from dsh_triage.settings import Thresholds

_MAX_CALLS_SEARCHED = 2000


class CallWatcher(Watcher):
    def __init__(
        self, collector: Collector, limits: Thresholds, cwd: str, stretch: Stretch, others: Sequence[Watcher]
    ) -> None:
        super().__init__(collector, limits)
        self._cwd = cwd
        self._stretch = stretch
        self._others = others
        self._request = ModelRequest()
        self._position: tuple[int | None, int | None] = (None, None)
        self._attempt = self._era = 0
        self._after_damage = False
        self._pending: Calls[ToolCall] = Calls()
        self._dispatches: Calls[ToolCall] = Calls()
        self._questions = self._asked_at = 0
        self._last_calls: list[ToolCall] = []
        self._failed_attempt = -1

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "step/start": self._step_started,
            "assistant/message": self._replied,
            "tool/call": self._called,
            "tool/result": self._answered,
            "tool/ptc-dispatch-start": self._dispatch_started,
            "tool/ptc-dispatch": self._dispatch_ended,
            "approval/asked": self._asked,
            "approval/decided": self._decided,
            "user/message": self._spoke,
            "turn/end": self._turn_ended,
            "compaction/prune": self._pruned,
            "compaction/summary": self._compacted,
            **dict.fromkeys(DIRECTORY_CHANGES, self._moved),
            BREAK: self._damaged,
        }

    def _step_started(self, event: Event) -> None:
        self.collector.steps += 1
        self.collector.step_began = began = event.time
        self._request = ModelRequest(began, self.collector.route)
        self._questions = 0

    def _replied(self, event: Event) -> None:
        self._request.usage = usage_of_reply(event)
        self.collector.replies += 1
        self._last_calls = []

    def _turn_ended(self, event: Event) -> None:
        for watcher in self._others:
            watcher.turn_ended(event, self._last_calls)
        self._last_calls = []

    def _called(self, event: Event) -> None:
        body: Call = event.body
        position = (body.turn, body.step)
        if position != self._position:
            self._begin_attempt(position, event)
        call = ToolCall(event, self.collector.turn, self._attempt, self._request, self._era, self._cwd)
        if call.name in tools.SHELLS and (earlier := self._stretch.calls):
            call.paced = earlier[-1].is_a_pause
        self._pending.start(body.call_id, call)
        self._last_calls.append(call)
        if call.name not in tools.NO_WORK:
            self.collector.work.append(call)

    def _begin_attempt(self, position: tuple[int | None, int | None], event: Event) -> None:
        for call in self._pending.give_up() + self._dispatches.give_up():
            self._stretch.add(call)
        if self._after_damage:
            # The lost rows may have held an edit or a prompt, unless this step follows straight on.
            self._after_damage = False
            if position != (self._position[0], (self._position[1] or 0) + 1):
                self._stretch.close()
        if position[0] != self._position[0]:
            self.collector.turn_of(event)
        self._position = position
        self._attempt += 1

    def _answered(self, event: Event) -> None:
        if event.replaces:
            self._pruned(event)
            self._replaced(event)
            return
        call_id, text, is_error = answer_in(event)
        call = self._pending.answer(call_id)
        if call is None:
            self._lost_call()
            return
        self._finish(call, event, text, is_error)
        call.result_seq = event.seq
        # Code stands for the calls that it made, unless it failed by itself.
        if not call.made_calls or (call.failed and not call.made_failed_call):
            self._keep(call)

    def _lost_call(self) -> None:
        """A result whose call is lost may stand for an edit. One that was written twice is skipped before this."""
        if self._after_damage:
            self._stretch.close()

    def _finish(self, call: ToolCall, event: Event, text: str, is_error: bool) -> None:
        call.end(text, outcome_from(text, is_error, None if event.is_usual else event.data.get("error")))
        call.result_line = event.row.line
        if call.name in tools.SHELLS:
            call.shell_complaint = complaint_in(text, call.arguments.get("command"), call.outcome)
        call.finished = event.time
        if self._questions:
            self._note_wait(event)
        call.waited = call.request.waited
        if call.outcome is not SUCCESS or call.shell_complaint:
            self._failed_attempt = call.attempt
        is_at_failure = call.attempt <= self._failed_attempt + 1
        if is_at_failure or len(text) > self.limits.bloat_characters or call.name in tools.DELEGATORS:
            for watcher in self._others:
                watcher.answered(call, event)

    def _keep(self, call: ToolCall) -> None:
        call.request.calls += 1
        self._stretch.add(call)

    def _dispatch_started(self, event: Event) -> None:
        if not self._dispatches:
            self._attempt += 1
        call = ToolCall(event, self.collector.turn, self._attempt, self._request, self._era, self._cwd)
        call.from_code = True
        if root := self._pending.waiting(as_string(event.data.get("rootCallId"))):
            if not root.made_calls:
                root.made_calls, root.paced = True, pauses(as_string(root.arguments.get("code")))
            call.paced = root.paced
        self._dispatches.start(call_id_of(event.data), call)

    def _dispatch_ended(self, event: Event) -> None:
        call_id, text, is_error = answer_in(event)
        call = self._dispatches.answer(call_id)
        if call is None:
            self._lost_call()
            return
        self._finish(call, event, text, is_error)
        self._keep(call)
        root = self._pending.waiting(as_string(event.data.get("rootCallId")))
        if root and call.failed:
            root.made_failed_call = True

    def _asked(self, event: Event) -> None:
        self._note_wait(event)
        self._questions += 1

    def _decided(self, event: Event) -> None:
        self._note_wait(event)
        self._questions = max(self._questions - 1, 0)

    def _note_wait(self, event: Event) -> None:
        """Time in which several approvals are open counts once."""
        now = event.time or self._asked_at
        if self._questions:
            self._request.waited += max(now - self._asked_at, 0)
        self._asked_at = now

    def _replaced(self, event: Event) -> None:
        for watcher in self._others:
            watcher.replaced(event)

    def _spoke(self, event: Event) -> None:
        if event.replaces:
            self._era += 1
            self._replaced(event)
        elif is_prompt(event.data) and not is_bare_continue(event.data):
            self._stretch.close()

    def _pruned(self, event: Event) -> None:
        seqs = set(shadowed_seqs(event))
        for call in self._stretch.calls[-_MAX_CALLS_SEARCHED:]:
            if call.result_seq in seqs and call.pruned_at is None:
                call.pruned_at = self._attempt

    def _compacted(self, _: Event) -> None:
        self._era += 1

    def _moved(self, event: Event) -> None:
        self._cwd = as_string(event.data.get("cwd")) or self._cwd

    def _damaged(self, _: Event) -> None:
        self._after_damage = True
