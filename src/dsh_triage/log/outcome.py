"""How a tool call ended. DSH leaves `isError` false for a failed command, and says so only at the end of the text."""

import re
from typing import NamedTuple

from dsh_triage.log.messages import result_of, text_of
from dsh_triage.schema.values import Object, as_object, as_string

UNFINISHED_CODES = frozenset({"ABORTED", "ABORTED_BEFORE_DISPATCH", "TOOL_NOT_STARTED", "TOOL_OUTCOME_UNKNOWN"})

# Whatever DSH appends after a marker starts on a new line, and is shorter than this.
_TAIL_CHARACTERS = 1200
_MARKER = re.compile(
    r"\[(?:(?:exit code:|Command finished with exit code|shell exited: code|status: \w+, exit code:)"
    r" (?P<exit>-?\d{1,10})"
    r"|(?:shell )?killed by signal: (?P<signal>\w{1,20})"
    r"|(?P<timeout>timed out after [\d.]+ ?ms|Command timed out or OOM)"
    r"|(?P<denied>sandbox: file access denied .*)"
    r"|(?:sandbox|stopped|status): .*)\]"
)
_NOTICES = ("(Omitted ", "The persistent ")
_REFUSAL = re.compile(r"(?:Error: )?the user rejected ")


class CallOutcome(NamedTuple):
    is_error: bool = False
    error_code: str = ""
    exit_code: int | None = None
    """None unless the text has a marker; most tools write none for 0."""
    signal: str = ""
    timed_out: bool = False
    denied: bool = False
    """By the sandbox."""
    rejected: bool = False
    """By the person who was asked to approve it."""

    @property
    def failed(self) -> bool:
        return bool(self.is_error or self.exit_code or self.signal or self.timed_out or self.denied)

    @property
    def code(self) -> str:
        """One word for the failure, such as `FS_NOT_FOUND`, `timeout` or `exit-2`; empty for a success."""
        if not self.failed:
            return ""
        if self.error_code:
            return self.error_code
        for happened, word in (
            (self.rejected, "rejected"),
            (self.denied, "sandbox-denied"),
            (self.timed_out, "timeout"),
        ):
            if happened:
                return word
        return self.signal or (f"exit-{self.exit_code}" if self.exit_code else "error")


SUCCESS = CallOutcome()


def outcome_of(data: Object) -> CallOutcome:
    """From the payload of a `tool/result` in any format, or of a dispatch's result."""
    result = result_of(data)
    return outcome_from(text_of(result.content), result.is_error, data.get("error"))


def outcome_from(text: str, is_error: bool, error: object = None) -> CallOutcome:
    """From the parts of a result. Only markers on the last lines count, so output that quotes one does not."""
    if is_error:
        code = as_string(as_object(error).get("code"))
        denied = code == "FS_SANDBOX_DENIED" or "[sandbox: file access denied " in text[:_TAIL_CHARACTERS]
        rejected = _REFUSAL.match(text) is not None
        return CallOutcome(True, code, timed_out=code == "TOOL_TIMEOUT", denied=denied, rejected=rejected)
    tail = text[-_TAIL_CHARACTERS:]
    if "]" not in tail:
        return SUCCESS
    found: dict[str, str] = {}
    while tail:
        tail, _, line = tail.rpartition("\n")
        if marker := _MARKER.fullmatch(line):
            if marker.lastgroup:
                found.setdefault(marker.lastgroup, marker[marker.lastgroup])
        elif found or (line and not line.startswith(_NOTICES)):
            break
    if not found:
        return SUCCESS
    return CallOutcome(
        exit_code=int(found["exit"]) if "exit" in found else None,
        signal=found.get("signal", ""),
        timed_out="timeout" in found,
        denied="denied" in found,
    )
