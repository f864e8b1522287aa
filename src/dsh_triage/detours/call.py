"""One tool call with its result. Whatever is costly to work out waits until a detector asks for it."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any

import orjson

from dsh_triage.detours import tools
from dsh_triage.detours.cost import Cost, ProviderModel, merged, spent_on
from dsh_triage.detours.masking import masked
from dsh_triage.detours.patches import files_in_patch
from dsh_triage.detours.shell import ShellCommand, may_wait, read_command
from dsh_triage.detours.signal import Evidence, EvidencePlace
from dsh_triage.log.event import Event
from dsh_triage.log.messages import Usage, result_of, text_of
from dsh_triage.log.outcome import SUCCESS, UNFINISHED_CODES, CallOutcome
from dsh_triage.log.rows import Row
from dsh_triage.schema.bodies import ResultMessage, TextBlock
from dsh_triage.schema.values import Object, as_list, as_object, as_string, parse_json

Key = tuple[str, Hashable]
"""Equal for calls that ask for the same thing."""

UNKNOWN = CallOutcome(is_error=True, error_code="TOOL_OUTCOME_UNKNOWN")

_STATE = (
    *("event", "turn", "attempt", "request", "era", "cwd", "outcome", "finished", "shell_complaint", "result_line"),
    *("result_seq", "waited", "pruned_at", "from_code", "paced", "made_calls", "made_failed_call"),
)
_DERIVED = (
    *("name", "arguments", "key", "reads_file", "text", "failed", "unfinished", "changed_file", "mistake"),
    *("_command", "_path", "_waits", "_masked_text"),
)
"""What a call leaves out of the cache, and works out again from its events."""


class ModelRequest:
    """The model request that a step's calls came from."""

    __slots__ = ("calls", "route", "started", "usage", "waited")

    def __init__(self, started: int | None = None, route: ProviderModel = ("", "")) -> None:
        self.route = route
        self.started = started
        self.usage: Usage | None = None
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
    essential = arguments.copy()
    for incidental in tools.INCIDENTAL_ARGUMENTS.intersection(arguments):
        del essential[incidental]
    try:
        return name, frozenset(essential.items())
    except TypeError:  # some value is an array or an object
        try:
            return name, _sorted_json(essential)
        except RecursionError:
            return name, id(arguments)


def _sorted_json(value: Object) -> bytes | str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:  # a lone surrogate, a huge number or deep nesting
        return json.dumps(value, sort_keys=True)


@lru_cache(maxsize=64)
def _normal_path(path: str, cwd: str) -> str:
    path, cwd = path.replace("\\", "/"), cwd.replace("\\", "/")
    return posixpath.normpath(path if path[1:2] == ":" else posixpath.join(cwd, path))


def _output_text(content: object) -> str:
    attachments = (as_object(as_object(block).get("attachment")).get("attachmentId") for block in as_list(content))
    return "\n".join([*filter(None, map(as_string, attachments)), text_of(content)])


def answer_in(event: Event) -> tuple[str, str, bool]:
    """The call's id, the output, and whether that is an error."""
    if event.is_usual:
        message: ResultMessage = event.body.message
        text = "\n".join([block.text for block in message.content if type(block) is TextBlock])
        return message.tool_call_id, text, message.is_error is True
    result = result_of(event.data)
    return result.call_id, _output_text(result.content), result.is_error


class ToolCall:
    """Calls of one `attempt` were made together, so none of them could learn from another."""

    __slots__ = _STATE + _DERIVED

    def __init__(self, event: Event, turn: int, attempt: int, request: ModelRequest, era: int, cwd: str) -> None:
        self.event = event
        self.turn = turn
        self.attempt = attempt
        self.request = request
        self.era = era
        """How many compactions came before it."""
        self.cwd = cwd
        self.outcome = UNKNOWN
        self.finished: int | None = None
        self.shell_complaint = ""
        """Why the shell could not run some part of the command. The exit code tells only of the last part."""
        self.result_line = 0
        self.result_seq = -1
        self.waited = 0
        """Milliseconds between the start of its step and its result in which the person was asked for approval."""
        self.pruned_at: int | None = None
        """The latest attempt when its result was pruned."""
        self.from_code = False
        self.paced = False
        """The code that made it sleeps, or the command before it did nothing else."""
        self.made_calls = self.made_failed_call = False
        self._read_event()

    def _read_event(self) -> None:
        event = self.event
        self.name = name = event.body.name if event.is_usual else as_string(event.data.get("name"))
        self.arguments = _parse(event.body.arguments if event.is_usual else event.data.get("arguments"))
        self.key = _key(self.name, self.arguments)
        self.reads_file = name == "read" or (name == tools.EDITOR and self.arguments.get("command") == "view")
        self.text = ""
        self.failed = True
        self.unfinished = True
        """It was cut off, so its result says nothing about the call."""
        self.changed_file = False
        self.mistake: Hashable = None
        """Kept by `failures.mistake_of`."""
        self._command: ShellCommand | None = None
        self._path: str | None = None
        self._waits: bool | None = None
        self._masked_text: str | None = None

    def end(self, text: str, outcome: CallOutcome) -> None:
        self.text = text
        self.outcome = outcome
        self.failed = outcome is not SUCCESS and outcome.failed
        self.unfinished = self.failed and outcome.error_code in UNFINISHED_CODES
        self.changed_file = self.name in tools.FILE_CHANGERS and not (self.reads_file or self.failed)

    def __getstate__(self) -> tuple[list[object], Row | None]:
        """A bookmark keeps only the number of a row, and gives the whole row back."""
        result = Row(self.result_line, b"", None) if self.result_line else None
        return [getattr(self, name) for name in _STATE], result

    def __setstate__(self, state: tuple[list[object], Row | None]) -> None:
        values, result = state
        for name, value in zip(_STATE, values, strict=True):
            setattr(self, name, value)
        self._read_event()
        if result:
            self.end(_output_text(result_of(as_object(result.value.get("data"))).content), self.outcome)

    @property
    def place(self) -> EvidencePlace:
        return EvidencePlace(self.event.line, self.event.stored_seq, self.turn)

    @property
    def command(self) -> ShellCommand | None:
        if self._command is None and self.name in tools.SHELLS and type(text := self.arguments.get("command")) is str:
            self._command = read_command(text)
        return self._command

    @property
    def target(self) -> str:
        """The file, address or job that it is about, as the model wrote it."""
        for name in tools.TARGET_ARGUMENTS:
            if type(target := self.arguments.get(name)) is str and target:
                return target
        return next(iter(files_in_patch(self.arguments)), "") if self.name == tools.PATCHER else ""

    @property
    def path(self) -> str:
        """The target, in one spelling."""
        if self._path is None:
            self._path = _normal_path(self.target, self.cwd)
        return self._path

    @property
    def paths(self) -> list[str]:
        """A patch may be about several files."""
        names = files_in_patch(self.arguments) if self.name == tools.PATCHER else ()
        return [_normal_path(name, self.cwd) for name in names] or [self.path]

    @property
    def milliseconds(self) -> int:
        """From the start of its step to its result, less any wait for the user's approval."""
        started, finished = self.request.started, self.finished
        return 0 if started is None or finished is None else max(finished - started - self.waited, 0)

    @property
    def directory(self) -> str:
        return as_string(self.arguments.get("workdir"))

    @property
    def may_change(self) -> bool:
        """Whether a later call has reason to expect a different result because of this one."""
        if self.unfinished or not self.outcome.is_error or self.outcome.timed_out:
            if command := self.command:
                return not command.only_looks or self.waits
            return not (self.name in tools.LOOKERS or self.name in tools.BOOKKEEPERS or self.reads_file) or self.waits
        return self.outcome.error_code == "FS_STALE_VERSION"

    @property
    def demands_read(self) -> bool:
        """DSH told the model to read the file first."""
        return self.outcome.error_code in tools.STALE_FILE_CODES

    @property
    def waits(self) -> bool:
        """Whether it lets time pass on purpose. A wait that DSH had to give up on does not."""
        if self._waits is None:
            self._waits = self._asks_to_wait() and not (
                self.outcome.is_error or self.outcome.timed_out or "; moved to background job " in self.text[-300:]
            )
        return self._waits

    def _asks_to_wait(self) -> bool:
        if self.paced or self.name in tools.WAITERS or self.arguments.get("wait") is True:
            return True
        if self.name in tools.JOB_WATCHERS:  # to ask after something that is still running is to wait for it
            return "running" in self.text if self.name in tools.LISTERS else "[status: running" in self.text[-300:]
        text = self.arguments.get("command") if self.name in tools.SHELLS else None
        return type(text) is str and may_wait(text) and read_command(text).waits

    @property
    def is_a_pause(self) -> bool:
        command = self.command if self.waits else None
        return command is not None and command.waits and command.only_sleeps and not command.barely_waits

    @property
    def shows_content(self) -> bool:
        """A time in a file is content."""
        return not self.outcome.is_error and (self.reads_file or self.name in tools.FILE_SEARCHES)

    @property
    def masked_text(self) -> str:
        if self._masked_text is None:
            self._masked_text = self.text if self.shows_content else masked(self.text, self.event.time)
        return self._masked_text

    def ended_like(self, earlier: "ToolCall", ignoring: re.Pattern[str] | None = None) -> bool:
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

    def in_context_at(self, later: "ToolCall") -> bool:
        return self.era == later.era and (self.pruned_at is None or self.pruned_at >= later.attempt)

    def repeats(self, earlier: "ToolCall") -> bool:
        """Whether it is the same call, and taught nothing new."""
        if self.key != earlier.key or self.unfinished or not self.ended_like(earlier):
            return False
        return self.failed or not self.reads_file or earlier.in_context_at(self)


def evidence_of(calls: Iterable[ToolCall]) -> Evidence:
    return Evidence.at([call.place for call in calls])


def attempts_in(calls: Iterable[ToolCall]) -> list[int]:
    return sorted({call.attempt for call in calls})


def cost_of(wasted: Iterable[ToolCall]) -> Cost:
    """A step's tokens and time are shared equally between its calls."""
    by_request: defaultdict[ModelRequest, list[ToolCall]] = defaultdict(list)
    for call in wasted:
        by_request[call.request].append(call)
    tokens = milliseconds = 0.0
    spent = []
    for request, calls in by_request.items():
        share = len(calls) / max(request.calls, len(calls))
        if usage := request.usage:
            tokens += usage.total * share
            part = usage if share == 1 else Usage(*(round(amount * share) for amount in usage))
            spent.append(spent_on(request.route, calls[0].event.time, part))
        milliseconds += calls[-1].milliseconds * share
    return Cost(sum(map(len, by_request.values())), round(tokens), round(milliseconds), merged(spent))


def cost_of_first_try(calls: Iterable[ToolCall]) -> Cost:
    """The new input before a first attempt would have been paid for anyway. What it adds is one more request."""
    cost = cost_of(calls)
    spent = (each._replace(usage=Usage(cache_read=each.usage.prompt, output=each.usage.output)) for each in cost.spent)
    return cost._replace(spent=tuple(spent))
