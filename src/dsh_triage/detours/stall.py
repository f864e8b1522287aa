"""Work that changes from step to step and gets nowhere: edits that leave a check as it was, and empty searches."""

import posixpath
import re
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise

from dsh_triage.detours import tools
from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.episode import MAX_GAP, Advice, Episode, Guard, beyond
from dsh_triage.detours.failures import is_failure
from dsh_triage.detours.signal import DetourKind
from dsh_triage.detours.wording import (
    call_text,
    failure_of,
    listed,
    quoted,
    result_text,
    short_name,
    subject_of,
)
from dsh_triage.language import tr, trn
from dsh_triage.settings import Thresholds

_TAIL_CHARACTERS = 600
_SHORT_CHARACTERS = 40
_QUICK_ROUND = 5
_RESULTS_REMEMBERED = 3
_RED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|errors?)\b|\bFAIL(?:ED|URE)?\b|Traceback \(|(?:Error|Exception):|\berror(?::|\[| TS)"
    r"|\bERROR:|[❌✗✘]|失败"
)
_RED_HINTS = ("rror", " fail", "FAIL", "Traceback (", "Exception:", "ERROR:", "❌", "✗", "✘", "失败")
"""`_RED` is slow, and matches only text that has one of these."""
_GREEN = re.compile(
    r"\b(?:pass(?:ed|es|ing)?|ok|succe\w+|done|saved|wrote|written|generated|built|complete\w*)\b|[✓✔✅]|通过|成功|完成|已",
    re.IGNORECASE,
)
_LINE_NUMBER = re.compile(r"(?:\bline |(?<=[a-z])[:(])\d+(?:[:,]\d+)?")
_NOTHING = re.compile(r"No (?:matches|files|results) found\.?|(?:\(no output\))?\s*(?:\[exit code: (?:1|123)\])?")
_SEARCH_TOOLS = tools.FILE_SEARCHES | {"web_search"}


@dataclass
class _Checks:
    """Runs of one check that told nothing new, but for the first."""

    calls: list[ToolCall]
    between: list[Sequence[ToolCall]] = field(default_factory=list)

    @cached_property
    def edited(self) -> list[set[str]]:
        """The files that were changed before each run but the first."""
        return [{file for call in calls for file in _files_written(call)} for calls in self.between]


def find(calls: Sequence[ToolCall], claimed: set[ToolCall], limits: Thresholds) -> Iterator[Episode]:
    for checks in _unchanged_checks(calls, claimed, limits):
        claimed.update(checks.calls)
        yield _check_episode(checks, limits)
    for searches in _empty_searches(calls, limits):
        if not claimed.issuperset(searches):
            claimed.update(searches)
            yield _search_episode(searches, limits)


def _files_written(call: ToolCall) -> set[str]:
    if call.changed_file:
        return set(map(posixpath.basename, call.paths))
    return set(map(posixpath.basename, call.command.written)) if call.command else set()


def _unchanged_checks(calls: Sequence[ToolCall], claimed: set[ToolCall], limits: Thresholds) -> Iterator[_Checks]:
    # Reading every command is slow, so only those that failed or came again are read.
    keys = Counter(call.key for call in calls)
    again = [call for call in calls if call.outcome.exit_code or (keys[call.key] > 1 and _may_check(call))]
    if len(again) < limits.stalled_checks:
        return
    runs: dict[Hashable, list[int]] = {}
    candidates = set(again) - claimed
    for at, call in enumerate(calls):
        if call in candidates and (check := _check_in(call)):
            runs.setdefault(check, []).append(at)
    written = cache(lambda: {file for call in calls for file in _files_written(call)})
    for places in runs.values():
        if len(places) >= limits.stalled_checks:
            yield from (checks for checks in _without_news(calls, places) if _is_stuck(checks, written, limits))


def _may_check(call: ToolCall) -> bool:
    return call.name not in tools.FILE_CHANGERS and call.name not in tools.LOOKERS


def _check_in(call: ToolCall) -> Hashable:
    if call.command:
        return None if call.waits or not call.command.check else (call.command.check, call.directory)
    return call.key if is_failure(call) else None


def _without_news(calls: Sequence[ToolCall], places: list[int]) -> Iterator[_Checks]:
    """A result is no news if one of the last few runs gave it, as when fixing one thing breaks another."""
    checks = _Checks([calls[places[0]]])
    recent = deque(checks.calls, maxlen=_RESULTS_REMEMBERED)
    for before, at in pairwise(places):
        call = calls[at]
        pause = call.attempt - calls[before].attempt
        if pause <= MAX_GAP and _is_known(call, recent, is_quick=pause <= _QUICK_ROUND):
            checks.calls.append(call)
            checks.between.append(calls[before + 1 : at + 1])
        else:
            yield checks
            checks = _Checks([call])
        recent.appendleft(call)
    yield checks


def _is_known(check: ToolCall, recent: Sequence[ToolCall], is_quick: bool) -> bool:
    """An edit moves the lines that an error points at. With much else in between, the error may have moved on too."""
    if any(check.text == earlier.text for earlier in recent):
        return True
    alike = [earlier for earlier in recent if check.ended_like(earlier, ignoring=_LINE_NUMBER)]
    return bool(alike) and ((is_quick and _is_red(check)) or any(map(check.ended_like, alike)))


def reads_as_failed(output: str) -> bool:
    """A pipe hides the exit code, and a script may only print what went wrong."""
    tail = output[-_TAIL_CHARACTERS:]
    return any(hint in tail for hint in _RED_HINTS) and _RED.search(tail) is not None


def _is_red(check: ToolCall) -> bool:
    return check.failed or reads_as_failed(check.text)


def _is_stuck(checks: _Checks, written: Callable[[], set[str]], limits: Thresholds) -> bool:
    """A check that stays green after each edit is good work. One that neither fails nor passes counts only if the
    agent wrote it to show a fault, and keeps reworking some other file.
    """
    first, fixes = checks.calls[0], limits.stalled_checks - 1
    if len(checks.between) < fixes or sum(map(bool, checks.edited)) < fixes:
        return False
    not_red = [call for call in checks.calls if not _is_red(call)]
    if not not_red:
        return True
    if first.command is None or any(_GREEN.search(call.text[-_TAIL_CHARACTERS:]) for call in not_red):
        return False
    script = set(map(posixpath.basename, first.command.check))
    others = [files - script for files in checks.edited if files - script]
    if _NOTHING.fullmatch(first.text):  # silence may be how it passes
        fixes *= 2
    if len(others) < fixes or 2 * max(Counter(file for files in others for file in files).values()) <= fixes:
        return False
    return not script.isdisjoint(written())


def _check_episode(checks: _Checks, limits: Thresholds) -> Episode:
    calls, first = checks.calls, checks.calls[0]
    files = Counter(file for files in checks.edited for file in sorted(files))
    check = quoted(" ".join(first.command.check)) if first.command and first.command.written else subject_of(first)
    file = quoted(files.most_common(1)[0][0])
    allowed, rounds = min(limits.failed_attempts, limits.stalled_checks - 1), sum(map(bool, checks.edited))
    rule = tr("When edits leave the result of {check} as it was, find the cause before the next edit.", check=check)
    fields = {"rounds": rounds, "file": file, "check": check}
    if _is_red(first):
        account = tr(
            "After {rounds} rounds of edits, mostly to {file}, {check} still fails with {failure}.",
            failure=failure_of(first),
            **fields,
        )
    else:
        account = tr("After {rounds} rounds of edits, mostly to {file}, {check} still gives the same output.", **fields)
    detail = tr(
        "{check} ran {count} times with no new result, through {rounds} rounds of edits",
        check=check,
        count=len(calls),
        rounds=rounds,
    )
    title = tr("Stop guessing at fixes for {check}", check=check)
    guard = tr("Stopping after {count} runs with no news", count=allowed)
    return Episode(
        kind=DetourKind.STALL,
        sub=f"check:{short_name(first.name)}",
        detail=detail,
        account=account,
        calls=calls,
        wasted=calls[1:],
        advice=Advice("stall-check", 0.6, title, rule),
        guard=Guard(guard, beyond(calls, allowed), tr("Each followed a new edit.")),
        repeated=(call_text(first), result_text(first)),
        topic=_check_in(first),
        differences=tuple(
            trn("{file} was edited in {count} round", "{file} was edited in {count} rounds", n, file=short_name(name))
            for name, n in files.most_common(6)
        ),
    )


def is_search(call: ToolCall) -> bool:
    return call.name in _SEARCH_TOOLS or bool(call.command and call.command.searches and call.command.only_looks)


def finds_nothing(call: ToolCall) -> bool:
    return call.outcome.error_code == "FS_NOT_FOUND" or (
        len(call.text) < _SHORT_CHARACTERS and bool(_NOTHING.fullmatch(call.text))
    )


def _empty_searches(calls: Sequence[ToolCall], limits: Thresholds) -> Iterator[list[ToolCall]]:
    """Anything that shows something new, or changes something, ends a run."""
    if (
        sum(finds_nothing(call) for call in calls if call.failed or len(call.text) < _SHORT_CHARACTERS)
        < limits.empty_searches
    ):
        return
    runs: list[list[ToolCall]] = [[]]
    shown: set[str] = set()
    for call in calls:
        if finds_nothing(call) and not call.unfinished and (call.reads_file or is_search(call)):
            runs[-1].append(call)
        elif runs[-1] and call.name not in tools.BOOKKEEPERS:
            is_news = call.text not in shown and not call.outcome.is_error
            if is_news or call.may_change:
                runs.append([])
        shown.add(call.text)
    # Code that searches for each of a list of things is one question.
    long = (run for run in runs if len({call.request for call in run}) >= limits.empty_searches)
    # So is asking which programs are installed.
    yield from (run for run in long if not all(call.command and call.command.looks_up_a_program for call in run))


def _search_episode(calls: list[ToolCall], limits: Thresholds) -> Episode:
    first, allowed = calls[0], limits.empty_searches // 2
    subject = subject_of(first)
    rule = tr(
        "After {count} searches in a row that find nothing, as {subject} did, stop guessing and list what is there.",
        count=allowed,
        subject=subject,
    )
    account = tr(
        "{count} searches in a row found nothing, from {first} to {last}.",
        count=len(calls),
        first=subject,
        last=subject_of(calls[-1]),
    )
    guard = tr("Stopping after {count} empty searches", count=allowed)
    return Episode(
        kind=DetourKind.STALL,
        sub=f"search:{short_name(first.name)}",
        detail=tr("{count} searches in a row found nothing", count=len(calls)),
        account=account,
        calls=calls,
        wasted=calls[1:],
        advice=Advice("stall-search", 0.6, tr("Give up sooner on searches like {subject}", subject=subject), rule),
        guard=Guard(guard, beyond(calls, allowed), tr("They asked something new.")),
        repeated=(result_text(first),),
        topic="search",
        differences=listed(calls),
    )
