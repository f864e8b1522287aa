"""One tool call with its result. Whatever is costly to work out waits until a detector asks for it."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

from dsh_triage.detours import tools
from dsh_triage.detours.cost import Cost
from dsh_triage.detours.masking import masked
from dsh_triage.detours.shell import Command, read_command
from dsh_triage.detours.signal import Evidence, Place
from dsh_triage.log.event import Event
from dsh_triage.log.messages import result_of, text_of, usage_of
from dsh_triage.log.outcome import UNFINISHED_CODES, CallOutcome
from dsh_triage.schema.values import Object, as_integer, as_list, as_object, as_string, parse_json

Key = tuple[str, Hashable]
"""Equal for calls that ask for the same thing."""

UNKNOWN = CallOutcome(is_error=True, error_code="TOOL_OUTCOME_UNKNOWN")

_LOG_TEXT = ("arguments", "key", "text", "mistake", "command", "target", "path", "masked_text")
"""What a call leaves out of the cache, and works out again from its events."""


class Request:
    """The model request that a step's calls came from."""

    __slots__ = ("calls", "started", "usage", "waited")

    def __init__(self, started: object = None) -> None:
        self.started = started
        self.usage: object = None
        self.calls = self.waited = 0


def _parse(raw: object) -> Object:
    value: Any = raw
    if type(raw) is str:
        try:
            value = parse_json(raw.encode(errors="surrogatepass"))
        except ValueError:
            value = raw
    return value if type(value) is dict else {"arguments": value}


def _key(name: str, arguments: Object) -> Key:
    essential = [item for item in arguments.items() if item[0] not in tools.INCIDENTAL_ARGUMENTS]
    try:
        return name, frozenset(essential)
    except TypeError:  # some value is an array or an object
        try:
            return name, json.dumps(dict(essential), sort_keys=True)
        except RecursionError:
            return name, id(arguments)


def output_text(content: object) -> str:
    if type(content) is list and len(content) == 1 and type(block := content[0]) is dict:
        text = block.get("text")
        if type(text) is str:
            return text
    attachments = (as_object(as_object(block).get("attachment")).get("attachmentId") for block in as_list(content))
    return "\n".join([*filter(None, map(as_string, attachments)), text_of(content)])


def answer_in(result: Event) -> tuple[str, object, bool]:
    """The call's id, the content, and whether that is an error."""
    message = result.data.get("message") if result.type == "tool/result" else None
    if type(message) is dict and type(call_id := message.get("toolCallId")) is str:
        return call_id, message.get("content"), message.get("isError") is True
    return result_of(result.data)


class Call:
    """Calls of one `attempt` were made together, so none of them could learn from another."""

    result: Event | None = None
    text = ""
    outcome = UNKNOWN
    finished: object = None
    shell_complaint = ""
    """Why the shell could not run some part of the command. The exit code tells only of the last part."""
    mistake: Hashable = None
    """Kept by `failures.mistake_of`."""
    result_seq = -1
    waited = 0
    """Milliseconds between the start of its step and its result in which the person was asked for approval."""
    pruned_at: int | None = None
    """The latest attempt when its result was pruned."""
    from_code = False
    paced = False
    """The code that made it sleeps."""
    made_calls = False
    made_failed_call = False

    def __init__(self, event: Event, turn: int, attempt: int, request: Request, era: int, cwd: str) -> None:
        name = event.data.get("name")
        self.event = event
        self.name = name if type(name) is str else ""
        self.arguments = _parse(event.data.get("arguments"))
        self.key = _key(self.name, self.arguments)
        self.turn = turn
        self.attempt = attempt
        self.request = request
        self.era = era
        """How many compactions came before it."""
        self.cwd = cwd

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in _LOG_TEXT}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.arguments = _parse(self.event.data.get("arguments"))
        self.key = _key(self.name, self.arguments)
        if self.result:
            self.text = output_text(answer_in(self.result)[1])

    @property
    def place(self) -> Place:
        return Place(self.event.line, self.event.stored_seq, self.turn)

    @property
    def unfinished(self) -> bool:
        """It was cut off, so its result says nothing about the call."""
        return self.outcome.error_code in UNFINISHED_CODES

    @cached_property
    def command(self) -> Command | None:
        text = self.arguments.get("command")
        return read_command(text) if self.name in tools.SHELLS and type(text) is str else None

    @cached_property
    def target(self) -> str:
        """The file, address or job that it is about, as the model wrote it."""
        return next(filter(None, (as_string(self.arguments.get(name)) for name in tools.TARGET_ARGUMENTS)), "")

    @cached_property
    def path(self) -> str:
        """The target, in one spelling."""
        path, cwd = self.target.replace("\\", "/"), self.cwd.replace("\\", "/")
        return posixpath.normpath(path if path[1:2] == ":" else posixpath.join(cwd, path))

    @property
    def directory(self) -> str:
        return as_string(self.arguments.get("workdir"))

    @property
    def reads_file(self) -> bool:
        return self.name == "read" or (self.name == tools.EDITOR and self.arguments.get("command") == "view")

    @property
    def changed_file(self) -> bool:
        return self.name in tools.FILE_CHANGERS and not self.reads_file and not self.outcome.failed

    @property
    def may_change(self) -> bool:
        """Whether a later call has reason to expect a different result because of this one."""
        if self.unfinished or not self.outcome.is_error or self.outcome.timed_out:
            if self.command is not None:
                return self.waits or not self.command.only_looks
            return self.waits or not (self.name in tools.LOOKERS or self.name in tools.BOOKKEEPERS or self.reads_file)
        return self.outcome.error_code == "FS_STALE_VERSION"

    @property
    def demands_read(self) -> bool:
        """DSH told the model to read the file first."""
        return self.outcome.error_code in tools.STALE_FILE_CODES

    @property
    def waits(self) -> bool:
        """Whether it lets time pass on purpose. A wait that DSH had to give up on does not."""
        if self.outcome.is_error or self.outcome.timed_out or "; moved to background job " in self.text[-300:]:
            return False
        if self.paced or self.name in tools.WAITERS or self.arguments.get("wait") is True:
            return True
        return self.command is not None and self.command.waits

    @property
    def shows_content(self) -> bool:
        """A time in a file is content."""
        return not self.outcome.is_error and (self.reads_file or self.name in tools.FILE_SEARCHES)

    @cached_property
    def masked_text(self) -> str:
        return self.text if self.shows_content else masked(self.text, self.event.time)

    def ended_like(self, earlier: "Call", ignoring: re.Pattern[str] | None = None) -> bool:
        """Masking is slow, so only lines that differ are masked, and only until one still does."""
        if self.outcome != earlier.outcome:
            return False
        if self.text == earlier.text:
            return True
        if self.shows_content or self.text.count("\n") != earlier.text.count("\n"):
            return False
        for new, old in zip(self.text.split("\n"), earlier.text.split("\n"), strict=True):
            if new != old:
                new, old = masked(new, self.event.time), masked(old, earlier.event.time)
                if new != old and not (ignoring and ignoring.sub("", new) == ignoring.sub("", old)):
                    return False
        return True

    def in_context_at(self, later: "Call") -> bool:
        return self.era == later.era and (self.pruned_at is None or self.pruned_at >= later.attempt)

    def repeats(self, earlier: "Call") -> bool:
        """Whether it is the same call, and taught nothing new."""
        if self.key != earlier.key or self.unfinished or not self.ended_like(earlier):
            return False
        return self.outcome.failed or not self.reads_file or earlier.in_context_at(self)


def evidence_of(calls: Iterable[Call]) -> Evidence:
    return Evidence.at([call.place for call in calls])


def attempts_in(calls: Iterable[Call]) -> list[int]:
    return sorted({call.attempt for call in calls})


def cost_of(wasted: Iterable[Call]) -> Cost:
    """A step's tokens and time are shared equally between its calls."""
    by_request: defaultdict[Request, list[Call]] = defaultdict(list)
    for call in wasted:
        by_request[call.request].append(call)
    tokens = milliseconds = 0.0
    for request, calls in by_request.items():
        share = len(calls) / max(request.calls, len(calls))
        if usage := usage_of({"usage": request.usage}):
            tokens += usage.total * share
        started, finished = as_integer(request.started), as_integer(calls[-1].finished)
        if started is not None and finished is not None:
            milliseconds += max(finished - started - calls[-1].waited, 0) * share
    return Cost(sum(map(len, by_request.values())), round(tokens), round(milliseconds))
