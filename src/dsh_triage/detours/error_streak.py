"""Differing attempts on one target that all fail the same way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dsh_triage.detours import tools
from dsh_triage.detours.call import Call, attempts_in, cost_of, evidence_of
from dsh_triage.detours.shell import Command
from dsh_triage.detours.signal import Kind, Replay, Signal, Suggestion
from dsh_triage.detours.wording import differences, result_text, short_name
from dsh_triage.log.outcome import SUCCESS
from dsh_triage.schema.values import as_string
from dsh_triage.settings import Thresholds
from dsh_triage.text import plural

_MAX_OPEN_STREAKS = 32
_CANNOT_RUN = (126, 127)
_TERSE_CHARACTERS = 12
_MAX_USAGE_CHARACTERS = 2000
_TELLING_CODES = ("FS_", "SEARCH_INVALID_", "INVALID_ARGS", "UNKNOWN_TOOL")
"""Each names one way to fail, however the message is worded."""
_ABOUT_OPTION = re.compile("option|flag|switch|argument|选项|参数", re.IGNORECASE)
_WORD = re.compile(r"-{0,2}(\w[\w-]*)")
_NOT_FOUND = re.compile(r"not found|\b404\b", re.IGNORECASE)
_NO_HITS = re.compile(r"(?:\(no output\)|0)?\s*\[exit code: (?:1|123)\]\s*")
_EXCEPTION = re.compile(r"^[\w.]+(?:Error|Exception): .+(?=\n\[exit code: \d+\]$)", re.MULTILINE)
_FILE_ERROR = re.compile(r"No such file or directory|Permission denied|Operation not permitted|Read-only file system")
_ADVICE = {
    "FS_EDIT_NOT_FOUND": "read the file again and copy old_string from it exactly, instead of guessing",
    "FS_AMBIGUOUS_EDIT": "add surrounding lines to old_string until it is unique, or set replace_all",
    "FS_NOT_OBSERVED": "read the file before changing it",
    "FS_STALE_VERSION": "read the file again before changing it",
    "FS_NOT_FOUND": "find the file with glob before trying again",
    "INVALID_ARGS": "check the tool's parameters before calling it again",
    "UNKNOWN_TOOL": "use only the tools that are listed",
    "rejected": "take the refusal as final, and ask what the user wants instead",
    "sandbox-denied": "ask once for wider permissions, or work inside the workspace",
    "timeout": "run it in the background and wait for the job",
}


@dataclass(slots=True, eq=False)
class _Streak:
    calls: list[Call]
    operands: frozenset[str]
    """Those that all its commands share."""
    success: Call | None = None

    def concerns(self, call: Call) -> bool:
        """Whether the call is an attempt on the same target."""
        first = self.calls[0]
        if first.command and call.command:
            return bool(self.operands & call.command.operands) or _same_program(first.command, call.command, call)
        return first.path == call.path and (first.name == call.name or (_edits(first) and _edits(call)))


def _edits(call: Call) -> bool:
    return call.name in tools.FILE_CHANGERS and not call.reads_file


def _same_program(first: Command, later: Command, call: Call) -> bool:
    """The program itself is the target if it was given nothing to work on, or cannot be run."""
    bare = not (first.operands and later.operands)
    return first.program == later.program and (bare or call.outcome.exit_code in _CANNOT_RUN)


def _is_failure(call: Call) -> bool:
    if not call.outcome.failed or call.unfinished or call.waits:
        return False
    return not (call.command and call.command.searches and _NO_HITS.fullmatch(call.text))


def _fail_alike(first: Call, later: Call) -> bool:
    outcome = later.outcome
    if (first.name, first.outcome.code) != (later.name, outcome.code):
        return False
    if outcome.denied or outcome.rejected or outcome.timed_out or outcome.error_code.startswith(_TELLING_CODES):
        return True
    if _are_probes(first, later):
        return False
    if later.ended_like(first):
        return True
    if first.command and later.command and _without_options(first) == _without_options(later):
        return True
    raised, again = (_EXCEPTION.search(call.text[-500:]) for call in (first, later))
    if raised and again:
        return raised[0] == again[0]
    return not _file_errors(first).isdisjoint(_file_errors(later))


def _are_probes(first: Call, later: Call) -> bool:
    """Whether each asked about something of its own, so that the same answer was news both times."""
    if first.command is None or later.command is None:
        return not (later.target or "code" in later.arguments) and _NOT_FOUND.search(later.text[:200]) is not None
    if later.outcome.exit_code in _CANNOT_RUN:
        return False
    is_bare_no = len(later.text.rpartition("[")[0].strip()) <= _TERSE_CHARACTERS
    if is_bare_no and _each_has_its_own(first.command.arguments, later.command.arguments):
        return True
    one, other = _places(first), _places(later)
    return _each_has_its_own(one, other) and not any(place in later.text[-500:] for place in one & other)


def _places(call: Call) -> frozenset[str]:
    assert call.command is not None
    directory = as_string(call.arguments.get("workdir"))
    return call.command.places | {directory} if directory else call.command.places


def _each_has_its_own(one: frozenset[str], other: frozenset[str]) -> bool:
    return not (one <= other or other <= one)


def _without_options(call: Call) -> str:
    """An error often quotes the option that it is about."""
    options = call.command.options if call.command else frozenset()
    if not options or len(call.text) > _MAX_USAGE_CHARACTERS or not _ABOUT_OPTION.search(call.text):
        return call.masked_text
    # Only the first, since a usage text lists the good options too.
    for word in _WORD.finditer(text := call.masked_text):
        if word[1] in options:
            return text[: word.start()] + text[word.end() :]
    return text


def _file_errors(call: Call) -> set[tuple[str, str]]:
    """The operands that the system had a complaint about. Each program words the rest of the line its own way."""
    last_line = call.text[-500:].rpartition("\n[exit code")[0].rpartition("\n")[2]
    error = _FILE_ERROR.search(last_line)
    if error is None or call.command is None:
        return set()
    named = {word.strip("'\"‘’`:").removeprefix("./") for word in last_line[: error.start()].split()[1:]}
    return {(operand, error[0]) for operand in call.command.operands & named}


def find(calls: Sequence[Call], claimed: set[Call], limits: Thresholds) -> Iterator[Signal]:
    if len([call for call in calls if call.outcome is not SUCCESS]) < limits.failed_attempts:
        return
    for streak in _streaks(calls, claimed):
        if min(len({call.key for call in streak.calls}), len(attempts_in(streak.calls))) >= limits.failed_attempts:
            claimed.update(streak.calls)
            yield _signal(streak, limits)


def _streaks(calls: Sequence[Call], claimed: set[Call]) -> Iterator[_Streak]:
    running: list[_Streak] = []
    for call in calls:
        ended = [streak for streak in running if _ends(streak, call)]
        if _is_failure(call) and call not in claimed:
            alike = (s for s in running if s not in ended and s.concerns(call) and _fail_alike(s.calls[0], call))
            operands = call.command.operands if call.command else frozenset()
            if streak := next(alike, None):
                streak.calls.append(call)
                streak.operands = streak.operands & operands or streak.operands or operands
                running.remove(streak)
            running.append(streak or _Streak([call], operands))
            if len(running) - len(ended) > _MAX_OPEN_STREAKS:
                ended.append(next(streak for streak in running if streak not in ended))
        for streak in ended:
            running.remove(streak)
            streak.success = call if not call.outcome.failed and streak.concerns(call) else None
            yield streak
    yield from running


def _ends(streak: _Streak, call: Call) -> bool:
    """A success on the target does. So does any change, for commands: a red test after an edit is news."""
    first = streak.calls[0]
    if call.outcome.failed and not call.unfinished:
        ran = call.outcome.exit_code and not call.outcome.denied
        return bool(ran and first.command and call.command and call.command.edits_first)
    if first.command is None and "code" not in first.arguments:
        return not call.unfinished and streak.concerns(call)
    if call.may_change:
        return True
    return streak.concerns(call) and (call.command is None or first.command is None or _succeeds(first, call))


def _succeeds(first: Call, later: Call) -> bool:
    """Looking at the file that a command failed on is no success of that command."""
    assert first.command and later.command
    return first.command.program == later.command.program or first.command.only_looks


def _signal(streak: _Streak, limits: Thresholds) -> Signal:
    calls, first = streak.calls, streak.calls[0]
    tool, code = short_name(first.name), short_name(first.outcome.code)
    target = short_name(max(sorted(streak.operands), key=len, default="") or first.target)
    where = f" on {target}" if target else ""
    outcome = first.outcome
    reason = "sandbox-denied" if outcome.denied else "timeout" if outcome.timed_out else code
    advice = _ADVICE.get(reason, "stop trying variations, and find the cause of the error or report it")
    action = f'Add to the instructions: "When {tool} has failed {limits.failed_attempts} times with {code}, {advice}."'
    replay = _replay(streak, limits)
    confidence = 0.4 if streak.success else 0.7
    title = f"Stop guessing after {tool} fails with {code}"
    return Signal(
        kind=Kind.ERROR_STREAK,
        sub=f"{tool}:{code}",
        metric=len(calls),
        metric_unit="calls",
        detail=f"{len(calls)} differing {tool} attempts{where} failed with {code}",
        evidence=evidence_of(calls),
        cost=cost_of(calls[1:]),
        suggestion=Suggestion("error-streak-stop", "prompt", confidence, title, action, replay),
        repeated=(f"{tool}{where}", result_text(first)),
        differences=differences(calls),
    )


def _replay(streak: _Streak, limits: Thresholds) -> Replay:
    last_allowed = attempts_in(streak.calls)[limits.failed_attempts - 1]
    allowed = [call for call in streak.calls if call.attempt <= last_allowed]
    stopped = streak.calls[len(allowed) :]
    known = all(any(call.ended_like(seen) for seen in allowed[-8:]) for call in stopped)
    detail = f"Stopping after {limits.failed_attempts} failed attempts avoids {plural(len(stopped), 'call')}"
    if streak.success:
        detail += f", at the cost of the later success at seq {streak.success.place.seq}."
    elif not stopped:
        detail += ": the streak ended there by itself."
    else:
        detail += " that failed as before." if known else ", some of which failed in other words."
    return Replay(len(streak.calls), len(allowed), "calls", detail, foreseeable=known and not streak.success)
