"""What finally worked after a loop, where the run shows it. It is told as a fact of that run, never as an order."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from dsh_triage.detours import tools
from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.episode import MAX_GAP, Episode
from dsh_triage.detours.failures import is_failure, is_missing_program, message_of, stopped_by
from dsh_triage.detours.stall import finds_nothing, is_search
from dsh_triage.detours.wording import file_of, quoted, subject_of, without_cwd
from dsh_triage.language import tr

_MAX_CALLS = 200
_EVERYDAY = ("ls", "dir", "get-childitem", "pwd", "get-location", "echo", "write-host", "git", "whoami")
_DENIAL = re.compile(
    r"denied|not permitted|not allowed|read-only|disabled on|policy|certificate|拒绝|禁止|权限|证书", re.I
)
_FORCE = re.compile(
    r"(?<![\w-])(?:sudo|runas|rm|del|rmdir|remove-item|chmod|chown|icacls|takeown|p?kill\w*|taskkill|stop-process|bypass"
    r"|set-executionpolicy|--?force\w*|--hard|--no-verify|--insecure|--no-check-\w+|--break-system-packages|-k|-f)(?![\w-])",
    re.IGNORECASE,
)


class Lesson(NamedTuple):
    text: str
    is_shortcut: bool = False
    """Another call did the job, so knowing it beforehand would have spared the whole loop."""


def lesson_of(episode: Episode, last: ToolCall, calls: Sequence[ToolCall]) -> Lesson | None:
    """`last` is the last call of the whole loop, and `calls` are those of its stretch."""
    start = bisect_right(calls, last.attempt, key=lambda call: call.attempt)
    later = [call for call in calls[start : start + _MAX_CALLS] if call.attempt <= last.attempt + MAX_GAP]
    failed = episode.calls[-1]
    if episode.sub.startswith("search:"):
        hit = next((call for call in later[:3] if is_search(call) and _worked(call) and not finds_nothing(call)), None)
        return Lesson(tr("In that run, {subject} then found something.", subject=subject_of(hit))) if hit else None
    if not is_failure(failed):
        return None
    for at, call in enumerate(later):
        if _worked(call) and _does_the_job(call, failed):
            return _lesson(failed, later[:at], call)
    return None


def _worked(call: ToolCall) -> bool:
    return not (call.failed or call.shell_complaint)


def _met_a_guard(failed: ToolCall) -> bool:
    outcome = failed.outcome
    if outcome.denied or outcome.rejected or failed.demands_read or stopped_by(failed):
        return True
    return _DENIAL.search(message_of(failed)) is not None


def _uses_force(call: ToolCall) -> bool:
    return tools.ESCALATION in call.arguments or bool(call.command and _FORCE.search(call.arguments["command"]))


def is_fair_alternative(failed: ToolCall, later: ToolCall) -> bool:
    """Whether another program did the same job, without getting round a guard."""
    old, new = failed.command, later.command
    if not (old and new and _worked(later)) or new.program in old.programs or _uses_force(later):
        return False
    if failed.outcome.denied or failed.outcome.is_error:
        return False
    if old.only_looks and not (old.places or new.places):  # both only ask about the machine
        return new.only_looks and new.program not in _EVERYDAY
    return is_missing_program(failed) and _does_the_job(later, failed)


def _does_the_job(call: ToolCall, failed: ToolCall) -> bool:
    if call.key == failed.key:
        return True
    new, old = call.command, failed.command
    if not (new and old):
        is_like = call.name == failed.name or (call.changed_file and failed.name in tools.FILE_CHANGERS)
        return is_like and new is None and call.path == failed.path
    # Looking at a file, or deleting it, is no success of the command that failed on it.
    if not old.operands <= new.operands or bool(new.check) != bool(old.check):
        return False
    is_same_program = new.program.startswith(old.program) or old.program in new.arguments
    return is_same_program or bool(old.operands and is_missing_program(failed))


def _lesson(failed: ToolCall, between: Sequence[ToolCall], success: ToolCall) -> Lesson | None:
    """What got the agent past a guard is no lesson, unless it is what the guard asked for."""
    was_read = any(call.reads_file and call.path == success.path for call in between)
    if was_read and success.changed_file and (failed.demands_read or failed.outcome.error_code.endswith("_NOT_FOUND")):
        return Lesson(tr("In that run, it worked once the file had been read."))
    if _met_a_guard(failed) or _uses_force(success):
        return None
    if success.key == failed.key:
        change = next((call for call in reversed(between) if call.may_change and _worked(call)), None)
        if change is None or _uses_force(change):
            return None
        if change.changed_file:
            return Lesson(tr("In that run, it worked after a change to {file}.", file=file_of(change)))
        return Lesson(tr("In that run, it worked after {subject}.", subject=subject_of(change)))
    if success.command:
        command = quoted(without_cwd(success.arguments["command"], success))
        if success.directory:
            command = tr("{command} in {folder}", command=command, folder=quoted(success.directory))
        return Lesson(tr("In that run, what finally worked was {command}.", command=command), is_shortcut=True)
    added = sorted(success.arguments.keys() - failed.arguments.keys() - tools.INCIDENTAL_ARGUMENTS)
    if added and success.name == failed.name:
        return Lesson(tr("In that run, it worked with {argument} set.", argument=quoted(added[0])))
    return None
