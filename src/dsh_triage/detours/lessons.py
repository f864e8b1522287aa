"""What finally worked after a loop, where the run shows it. It is told as a fact of that run, never as an order."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from dsh_triage.detours import tools
from dsh_triage.detours.call import Call
from dsh_triage.detours.episode import MAX_GAP, Episode
from dsh_triage.detours.failures import is_failure
from dsh_triage.detours.stall import finds_nothing, is_search
from dsh_triage.detours.wording import file_of, quoted, subject_of, without_cwd

_MAX_CALLS = 200


class Lesson(NamedTuple):
    text: str
    is_shortcut: bool = False
    """Another call did the job, so knowing it beforehand would have spared the whole loop."""


def lesson_of(episode: Episode, last: Call, calls: Sequence[Call]) -> Lesson | None:
    """`last` is the last call of the whole loop, and `calls` are those of its stretch."""
    start = bisect_right(calls, last.attempt, key=lambda call: call.attempt)
    later = [call for call in calls[start : start + _MAX_CALLS] if call.attempt <= last.attempt + MAX_GAP]
    failed = episode.calls[-1]
    if episode.sub.startswith("search:"):
        hit = next((call for call in later[:3] if is_search(call) and _worked(call) and not finds_nothing(call)), None)
        return Lesson(f"In that run, {subject_of(hit)} then found something.") if hit else None
    if not is_failure(failed):
        return None
    for at, call in enumerate(later):
        if _worked(call) and _does_the_job(call, failed):
            return _lesson(failed, later[:at], call)
    return None


def _worked(call: Call) -> bool:
    return not (call.failed or call.shell_complaint)


def _does_the_job(call: Call, failed: Call) -> bool:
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
    return is_same_program or bool(old.operands and failed.shell_complaint)


def _lesson(failed: Call, between: Sequence[Call], success: Call) -> Lesson | None:
    if success.key == failed.key:
        change = next((call for call in reversed(between) if call.may_change and _worked(call)), None)
        if change is None:
            return None
        what = f"a change to {file_of(change)}" if change.changed_file else subject_of(change)
        return Lesson(f"In that run, it worked after {what}.")
    added = [quoted(name) for name in success.arguments.keys() - failed.arguments.keys() - tools.INCIDENTAL_ARGUMENTS]
    given = f" with {' and '.join(sorted(added)[:2])} set" if added and success.name == failed.name else ""
    if success.command:
        command = quoted(without_cwd(success.arguments["command"], success))
        where = f" in {quoted(success.directory)}" if success.directory else given
        return Lesson(f"In that run, what finally worked was {command}{where}.", is_shortcut=True)
    was_read = any(call.reads_file and call.path == success.path for call in between)
    if was_read and success.changed_file and failed.outcome.error_code.startswith("FS_"):
        return Lesson("In that run, it worked once the file had been read.")
    return Lesson(f"In that run, it worked{given}.") if given else None
