"""Rows that were moved far from their place, which their times still show."""

from bisect import bisect_right

from dsh_triage.repair.log.draft import Draft, Entry
from dsh_triage.repair.log.misplaced import MISPLACED_EVENT

_MOST_STRAYS = 3


def move_by_time(draft: Draft) -> bool:
    """Whether any row was moved. Clocks may rightly go back, so this is a guess, to be kept only if it does as well."""
    rows = [entry for entry in draft.entries() if entry.raw]
    times = [entry.time() for entry in rows]
    in_order = _longest_rising(times)
    strays = sorted(set(range(len(rows))).difference(in_order))
    if len(strays) > _MOST_STRAYS:
        return False
    for at in strays:
        place = bisect_right(in_order, (times[at], _rank(rows[at])), key=lambda each: (times[each], _rank(rows[each])))
        draft.move(rows[at], rows[in_order[place]] if place < len(in_order) else draft.end, MISPLACED_EVENT)
    return bool(strays)


def _rank(entry: Entry) -> int:
    """The order of rows within one millisecond, as far as their types tell."""
    order = ("turn/start", "step/start", "", "assistant/message", "tool/call", "tool/result", "step/end", "turn/end")
    return order.index(entry.type if entry.type in order else "")


def _longest_rising(times: list[int]) -> list[int]:
    """The positions of a longest subsequence that never falls."""
    tails: list[int] = []
    before: list[int] = []
    for at, time in enumerate(times):
        length = bisect_right(tails, time, key=times.__getitem__)
        before.append(tails[length - 1] if length else -1)
        tails[length : length + 1] = [at]
    found, at = [], tails[-1] if tails else -1
    while at >= 0:
        found.append(at)
        at = before[at]
    return found[::-1]
