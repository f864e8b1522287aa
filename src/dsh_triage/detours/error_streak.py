"""Differing attempts on one target that all fail the same way."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from dsh_triage.detours import tools
from dsh_triage.detours.advice import after_failure
from dsh_triage.detours.call import ToolCall, attempts_in
from dsh_triage.detours.episode import MAX_GAP, Episode, Guard, beyond
from dsh_triage.detours.failures import (
    CANNOT_RUN,
    code_of,
    complain_alike,
    fail_alike,
    is_bad_syntax,
    is_failure,
    is_missing_program,
    is_refusal,
    mistake_of,
    say_the_same,
    stopped_by,
)
from dsh_triage.detours.shell import ShellCommand
from dsh_triage.detours.signal import DetourKind
from dsh_triage.detours.wording import differences, failure_of, quoted, result_text, short_name, subject_of, tool_of
from dsh_triage.language import tr, trn
from dsh_triage.settings import Thresholds

_MAX_OPEN_STREAKS = 32


@dataclass(slots=True, eq=False)
class _Streak:
    calls: list[ToolCall]
    operands: frozenset[str]
    """Those that all its commands share."""
    success: ToolCall | None = None

    def concerns(self, call: ToolCall) -> bool:
        """Whether the call is an attempt on the same target."""
        first = self.calls[0]
        if complain_alike(first, call):
            return True
        if first.command and call.command:
            return bool(self.operands & call.command.operands) or _same_program(first.command, call.command, call)
        return first.path == call.path and (first.name == call.name or (_edits(first) and _edits(call)))


def _edits(call: ToolCall) -> bool:
    return call.name in tools.FILE_CHANGERS and not call.reads_file


def _same_program(first: ShellCommand, later: ShellCommand, call: ToolCall) -> bool:
    """The program itself is the target if it was given nothing to work on, or cannot be run."""
    bare = not (first.operands and later.operands)
    return first.program == later.program and (bare or call.outcome.exit_code in CANNOT_RUN)


def find(calls: Sequence[ToolCall], claimed: set[ToolCall], limits: Thresholds) -> Iterator[Episode]:
    failures = [call for call in calls if (call.failed or call.shell_complaint) and is_failure(call)]
    if len(failures) < min(limits.failed_attempts, limits.recurring_failures):
        return
    if any(call.outcome.denied for call in failures):
        allowed = _allowed_on_request(calls)
        failures = [call for call in failures if not (call.outcome.denied and call.attempt in allowed)]
    unclaimed = set(failures) - claimed
    may_have_streak = len({call.key for call in unclaimed}) >= limits.failed_attempts
    for streak in _streaks(calls, unclaimed) if may_have_streak else ():
        if min(len({call.key for call in streak.calls}), len(attempts_in(streak.calls))) >= limits.failed_attempts:
            claimed.update(streak.calls)
            yield _streak_episode(streak, limits)
    for chain in _chains(failures) if len(failures) >= limits.recurring_failures else ():
        # Those that other episodes hold count too, and bring those episodes together.
        if len(attempts_in(chain)) >= limits.recurring_failures and not claimed.issuperset(chain):
            claimed.update(chain)
            yield _chain_episode(chain, limits)


def _allowed_on_request(calls: Sequence[ToolCall]) -> set[int]:
    """The attempts just before one that was given wider permissions. DSH wants a denial to come first."""
    asked = (call for call in calls if tools.ESCALATION in call.arguments)
    return {
        call.attempt - back for call in asked if not (call.outcome.denied or call.outcome.rejected) for back in (1, 2)
    }


def _chains(failures: Sequence[ToolCall]) -> Iterator[list[ToolCall]]:
    """The same mistake again and again, whatever was done in between."""
    chains: dict[Hashable, list[ToolCall]] = {}
    for call in failures:
        chain = chains.setdefault(mistake_of(call), [])
        if chain and (call.attempt - chain[-1].attempt > MAX_GAP or not say_the_same(call, chain[-1])):
            yield chain.copy()
            chain.clear()
        chain.append(call)
    yield from chains.values()


def _streaks(calls: Sequence[ToolCall], failures: set[ToolCall]) -> Iterator[_Streak]:
    running: list[_Streak] = []
    for call in calls:
        if not running and call not in failures:
            continue
        ended = [streak for streak in running if _ends(streak, call)]
        if call in failures:
            alike = (s for s in running if s not in ended and s.concerns(call) and fail_alike(s.calls[0], call))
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
            streak.success = call if not call.failed and streak.concerns(call) else None
            yield streak
    yield from running


def _ends(streak: _Streak, call: ToolCall) -> bool:
    """A success on the target does. So does any change, for commands: a red test after an edit is news."""
    first = streak.calls[0]
    if call.shell_complaint:
        could_run = not (is_missing_program(call) or is_bad_syntax(call))
        return bool(could_run and call.command and call.command.written and call.command.check)
    if call.failed and not call.unfinished:
        ran = call.outcome.exit_code and not call.outcome.denied
        return bool(ran and first.command and call.command and call.command.edits_first)
    if first.command is None and "code" not in first.arguments:
        return not call.unfinished and streak.concerns(call)
    if call.may_change:
        return True
    return streak.concerns(call) and (call.command is None or first.command is None or _succeeds(first, call))


def _succeeds(first: ToolCall, later: ToolCall) -> bool:
    """Looking at the file that a command failed on is no success of that command."""
    assert first.command and later.command
    return first.command.program == later.command.program or first.command.only_looks


def _streak_episode(streak: _Streak, limits: Thresholds) -> Episode:
    calls, first = streak.calls, streak.calls[0]
    target = short_name(max(sorted(streak.operands), key=len, default="") or first.target)
    fields = {"count": len(calls), "tool": short_name(first.name), "code": short_name(code_of(first))}
    if is_refusal(first) and not first.outcome.rejected:
        detail = tr(
            "{count} differing attempts were refused with {failure}", count=len(calls), failure=failure_of(first)
        )
    elif target and not (first.shell_complaint or stopped_by(first)):
        detail = tr("{count} differing {tool} attempts on {target} failed with {code}", target=target, **fields)
    else:
        detail = tr("{count} differing {tool} attempts failed with {code}", **fields)
    return _episode(calls, detail, streak.success, limits)


def _chain_episode(calls: list[ToolCall], limits: Thresholds) -> Episode:
    detail = tr(
        "{count} {tool} calls in {steps} steps failed the same way, with {code}",
        count=len(calls),
        tool=short_name(calls[0].name),
        steps=calls[-1].attempt - calls[0].attempt + 1,
        code=short_name(code_of(calls[0])),
    )
    return _episode(calls, detail, None, limits)


def _episode(calls: list[ToolCall], detail: str, success: ToolCall | None, limits: Thresholds) -> Episode:
    first = calls[0]
    attempts = 1 if is_refusal(first) else limits.failed_attempts
    stopped = beyond(calls, attempts)
    allowed = calls[: len(calls) - len(stopped)]
    doubt = ""
    if success:
        doubt = tr("That is at the cost of the later success at event {seq}.", seq=success.place.seq)
    elif not all(any(say_the_same(call, seen) for seen in allowed[-8:]) for call in stopped):
        doubt = tr("Some of them failed in other words.")
    subject = _subject(calls)
    guard = trn("Stopping after {count} failed attempt", "Stopping after {count} failed attempts", attempts)
    return Episode(
        kind=DetourKind.ERROR_STREAK,
        sub=f"{short_name(first.name)}:{short_name(code_of(first))}",
        detail=detail,
        account=tr(
            "In {count} attempts, {subject} failed the same way, with {failure}.",
            count=len(calls),
            subject=subject,
            failure=failure_of(first),
        ),
        calls=calls,
        wasted=calls[1:],
        advice=after_failure(
            "error-streak-stop", 0.4 if success else 0.7, first, subject, None if success else attempts
        ),
        guard=Guard(guard, stopped, doubt),
        repeated=(subject, result_text(first)),
        differences=differences(calls),
    )


def _subject(calls: list[ToolCall]) -> str:
    """As much as the attempts have in common."""
    first = calls[0]
    subject = subject_of(first)
    if all(call.key == first.key or subject_of(call) == subject for call in calls):
        return subject
    if first.command and not (first.shell_complaint or stopped_by(first)):
        programs = {call.command.program for call in calls if call.command}
        return (
            quoted(first.command.program) if len(programs) == 1 else tr("a command such as {subject}", subject=subject)
        )
    return tool_of(first)
