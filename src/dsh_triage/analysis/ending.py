"""How a log ends: its last turn, and what was half done."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from dsh_triage.api_keys import mask_keys
from dsh_triage.conversation.calls import Calls, answered_id_of, call_id_of
from dsh_triage.conversation.rewinds import is_turn_rewind
from dsh_triage.conversation.route import Route, route_in
from dsh_triage.errors import TriageError
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import is_prompt, source_kind, streamed_text, text_of
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string, dump_json, is_text, parse_json

OPEN = "open"
"""The `reason` of a turn that has no end."""

REWOUND = "rewound"
"""The `reason` of a last turn that a rewind has taken back, however it ended."""

_TEXT_CHARACTERS = 4000
_MOST_WORDS = 8
_STEP_EVENTS = 1024
_RECENT_STEPS = 4
_CUT_SHORT_CODES = ("TOOL_OUTCOME_UNKNOWN", "ABORTED")
_STEERING_TOOLS = ("interrupt_agent", "send_message")


@dataclass(frozen=True, slots=True)
class UnknownCall:
    """A call that has no outcome on record. If it started, it may have had effects."""

    name: str
    arguments: str
    seq: int
    line: int


@dataclass(frozen=True)
class Ending:
    """Its texts are cut to a few pages and hold no keys, but are not yet safe to show. A completed turn has none."""

    reason: str | None = None
    """OPEN, REWOUND, the last `turn/end`'s kind, or `aborted:<cause>`; None if it has had no turn of its own."""
    turn: int | None = None
    line: int | None = None
    seq: int | None = None
    """Where the last turn ended, or else started."""
    error: str = ""
    words: tuple[str, ...] = ()
    """Every text in the reason for the end but its kinds, such as an error's code, message and request id."""
    prompt: str = ""
    prompt_is_unread: bool = False
    """Whether the turn was cut off before its prompt had moved from the inbox to the history."""
    partial_text: str = ""
    partial_reasoning: str = ""
    partial_is_loose: bool = False
    """Whether the partial reply exists only as chunks, which DSH neither kept as a message nor threw out as failed."""
    unknown_calls: tuple[UnknownCall, ...] = ()
    unapproved_calls: tuple[UnknownCall, ...] = ()
    """Those that were still waiting for approval, and so never ran."""
    awaited_approval: str | None = None
    """The tool, and the reason, of a request for approval that has no decision."""
    recent_line: int = 0
    """Where the last few steps of an unfinished turn start."""
    awaited: frozenset[str] = frozenset()
    """The sub-agents whose end this session has not been told of, and did not ask for."""
    route: Route | None = None
    sandbox_mode: str | None = None
    changed_directory: str | None = None
    moved_by: str = ""
    """The type of the event that gave `changed_directory`. Each release of DSH heeds only the one that it writes."""
    continuable: bool = False
    """Whether it describes itself as a sub-agent that DSH can continue."""


class EndingFinder:
    """The frequent events are only put aside, and are looked at when the ending is asked for."""

    def __init__(self) -> None:
        self._step: deque[Event] = deque(maxlen=_STEP_EVENTS)
        self._step_starts: deque[Event] = deque(maxlen=_RECENT_STEPS)
        self._dispatches: Calls[Event] = Calls()
        self._last: dict[str, Event] = {}
        self._boundary: Event | None = None
        self._is_rewound = False
        self._prompt: Event | None = None
        self._offered: tuple[Event, int] | None = None
        """A splice, and which of the messages that it inserts."""
        self._unread: tuple[Event, int] | None = None
        self._awaited: set[str] = set()
        self._told_to_stop: set[str] = set()

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys(("assistant/message", "assistant/attempt", "tool/result"), self._step.append),
            **dict.fromkeys(("approval/asked", "approval/decided"), self._step.append),
            **dict.fromkeys(("request/header", "sandbox/mode", *DIRECTORY_CHANGES), self._remember),
            "turn/start": self._turn_started,
            "turn/end": self._turn_ended,
            "step/start": self._step_started,
            "tool/call": self._called,
            "tool/ptc-dispatch-start": self._dispatched,
            "tool/ptc-dispatch": self._dispatch_returned,
            "user/message": self._heard,
            "agent/inbox/spliced": self._queued,
            "subagent/descriptor": self._remember,
            "subagent/catalog": self._delegated,
            "tool-workflow/agent-end": self._workflow_agent_ended,
            "session/end-seed": self._seed_ended,
        }

    def _remember(self, event: Event) -> None:
        self._last[event.type] = event

    def _turn_started(self, event: Event) -> None:
        self._boundary, self._is_rewound = event, False
        self._unread, self._offered = self._offered, None
        self._step.clear()
        self._dispatches.give_up()

    def _turn_ended(self, event: Event) -> None:
        self._boundary = event

    def _step_started(self, event: Event) -> None:
        self._step.clear()
        self._step_starts.append(event)

    def _called(self, event: Event) -> None:
        self._step.append(event)
        if event.body.name in _STEERING_TOOLS:
            self._steered(event)

    def _steered(self, call: Event) -> None:
        arguments = call.data.get("arguments")
        with suppress(ValueError):
            arguments = parse_json(arguments.encode()) if isinstance(arguments, str) else arguments
        child = as_string(as_object(arguments).get("agent_id"))
        if call.data["name"] == "interrupt_agent":
            self._told_to_stop.add(child)
        else:
            self._told_to_stop.discard(child)

    def _dispatched(self, event: Event) -> None:
        if event.data.get("name") in _STEERING_TOOLS:
            self._steered(event)
        self._dispatches.start(call_id_of(event.data), event)

    def _dispatch_returned(self, event: Event) -> None:
        if not _was_cut_short(event):
            self._dispatches.answer(answered_id_of(event.data))

    def _heard(self, event: Event) -> None:
        if child := _settled_child(event.data):
            self._awaited.discard(child)
            self._told_to_stop.discard(child)
        elif is_prompt(event.data):
            self._prompt, self._unread = event, None
        elif is_turn_rewind(event.data):
            self._is_rewound = True

    def _queued(self, event: Event) -> None:
        if "outcome" in event.data:
            self._offered = None
        for index, message in enumerate(map(as_object, as_list(event.data.get("inserted")))):
            # At a shutdown, the notice that a sub-agent was stopped is queued and never read.
            if child := _settled_child(message):
                self._awaited.add(child)
            elif event.data.get("target") == "next-turn" and source_kind(message) == "user":
                self._offered = event, index

    def _delegated(self, event: Event) -> None:
        if event.data.get("mode") == "continuable":
            self._awaited.add(as_string(event.data.get("childId")))

    def _workflow_agent_ended(self, event: Event) -> None:
        self._awaited.discard(as_string(event.data.get("childId")))

    def _seed_ended(self, event: Event) -> None:
        if event.data.get("inherited") is True:
            self._boundary = None
            self._awaited.clear()
            self._last.pop("subagent/descriptor", None)

    def ending(self) -> Ending:
        def last(kind: str, key: str) -> object:
            return self._last[kind].data.get(key) if kind in self._last else None

        moved_by = max(DIRECTORY_CHANGES, key=lambda kind: self._last[kind].line if kind in self._last else 0)
        ending = Ending(
            reason=self._reason(),
            turn=as_count(self._boundary.data.get("turn")) if self._boundary else None,
            line=self._boundary.line if self._boundary else None,
            seq=self._boundary.stored_seq if self._boundary else None,
            awaited=frozenset(self._awaited - self._told_to_stop),
            route=_route(as_object(as_object(last("request/header", "header")).get("config"))),
            sandbox_mode=as_string(last("sandbox/mode", "mode")) or None,
            changed_directory=as_string(last(moved_by, "cwd")) or None,
            moved_by=moved_by,
            continuable=last("subagent/descriptor", "mode") == "continuable",
        )
        if self._boundary is None or ending.reason in ("completed", "forked", REWOUND):
            return ending
        failure = as_object(as_object(self._boundary.data.get("reason")).get("error"))
        prompt = self._prompt.data if self._prompt else {}
        unread = self._unread[0].data["inserted"][self._unread[1]] if self._unread else {}
        is_unread = is_prompt(unread) and ending.reason != "blocked"
        text, reasoning, is_loose = self._partial_reply()
        unapproved = self._unapproved()
        calls = list(self._unanswered(unapproved))
        return replace(
            ending,
            error=_start_of(as_string(failure.get("message"))),
            words=tuple(islice(_words_in(self._boundary.data.get("reason")), _MOST_WORDS)),
            prompt=_start_of(text_of((unread if is_unread else prompt).get("content"))),
            prompt_is_unread=is_unread,
            partial_text=_end_of(text),
            partial_reasoning=_end_of(reasoning),
            partial_is_loose=is_loose,
            unknown_calls=tuple(_unknown_call(call) for call in calls if call_id_of(call.data) not in unapproved),
            unapproved_calls=tuple(_unknown_call(call) for call in calls if call_id_of(call.data) in unapproved),
            awaited_approval=self._awaited_approval(),
            recent_line=max(event.line for event in (self._boundary, *islice(self._step_starts, 1))),
        )

    def _unapproved(self) -> set[str]:
        """The ids of the calls whose request for approval got no answer. A shutdown cancels it, and fails the call."""
        asked = {}
        for event in self._step:
            if event.type == "approval/asked":
                asked[as_string(event.data.get("id"))] = as_string(event.data.get("callId"))
            elif event.type == "approval/decided" and event.data.get("outcome") != "cancelled":
                asked.pop(as_string(event.data.get("id")), None)
        return set(asked.values()) - {""}

    def _awaited_approval(self) -> str | None:
        decided = {as_string(event.data.get("id")) for event in self._step if event.type == "approval/decided"}
        for event in self._step:
            if event.type == "approval/asked" and as_string(event.data.get("id")) not in decided:
                return _start_of(": ".join(filter(None, map(as_string, map(event.data.get, ("toolName", "reason"))))))
        return None

    def _reason(self) -> str | None:
        if self._boundary is None or self._boundary.type == "turn/start":
            return OPEN if self._boundary else None
        if self._is_rewound:
            return REWOUND
        reason = as_object(self._boundary.data.get("reason"))
        kind = as_string(reason.get("kind"))
        return f"aborted:{as_string(as_object(reason.get('reason')).get('kind'))}" if kind == "aborted" else kind

    def _partial_reply(self) -> tuple[str, str, bool]:
        reply = next((event for event in reversed(self._step) if event.type.startswith("assistant/")), None)
        if reply is not None and reply.type == "assistant/attempt":
            stream = reply.data.get("stream")
            chunks = (as_object(as_object(record).get("chunk")) for record in as_list(stream))
            failed = any(as_object(chunk.get("reason")).get("kind") == "error" for chunk in chunks)
            return streamed_text(stream), streamed_text(stream, "reasoning"), not failed
        if reply is not None and reply.data.get("interrupted") is True:
            content = as_object(reply.data.get("message")).get("content")
            return text_of(content), text_of(content, "reasoning"), False
        return "", "", False

    def _unanswered(self, unapproved: set[str]) -> Iterator[Event]:
        calls: Calls[Event] = Calls()
        for event in self._step:
            if event.type == "tool/call":
                calls.start(call_id_of(event.data), event)
            elif event.type == "tool/result" and not (
                _was_cut_short(event) or answered_id_of(event.data) in unapproved
            ):
                calls.answer(answered_id_of(event.data))
        yield from calls
        yield from (event for event in self._dispatches if calls.waiting(as_string(event.data.get("rootCallId"))))


def _was_cut_short(result: Event) -> bool:
    return as_object(result.data.get("error")).get("code") in _CUT_SHORT_CODES


def _words_in(reason: object, depth: int = 0) -> Iterator[str]:
    """In order of their keys, which puts a code before its message."""
    for key, value in sorted(as_object(reason).items()):
        if is_text(value) and key != "kind":
            yield _start_of(value)
        elif depth < 3:
            yield from _words_in(value, depth + 1)


def _settled_child(message: Object) -> str:
    source = as_object(message.get("source"))
    return as_string(source.get("senderSessionId")) if source.get("kind") == "subagent-settled" else ""


def _route(config: Object) -> Route | None:
    route = route_in(config)
    return route if route.provider and route.model else None


def _unknown_call(call: Event) -> UnknownCall:
    arguments = call.data.get("arguments")
    try:
        text = arguments if isinstance(arguments, str) else dump_json(arguments)
    except TriageError:
        text = "…"
    return UnknownCall(_start_of(as_string(call.data.get("name"))), _start_of(text), call.stored_seq, call.line)


def _start_of(text: str) -> str:
    text = mask_keys(text[: 2 * _TEXT_CHARACTERS])
    return text if len(text) <= _TEXT_CHARACTERS else text[:_TEXT_CHARACTERS] + "…"


def _end_of(text: str) -> str:
    text = mask_keys(text[-2 * _TEXT_CHARACTERS :])
    return text if len(text) <= _TEXT_CHARACTERS else "…" + text[-_TEXT_CHARACTERS:]
