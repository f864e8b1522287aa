"""Puts the rows in the order of their seqs: repeats, two writers, swapped lines, and the gaps that remain."""

from collections import Counter
from itertools import groupby, pairwise
from operator import attrgetter

from dsh_triage.language import tr
from dsh_triage.log.messages import message_of
from dsh_triage.repair.log.draft import GAP, Draft, Entry, Gap, Repair
from dsh_triage.repair.log.placeholders import INTERRUPTED_ID
from dsh_triage.repair.log.writers import runs_by_writer
from dsh_triage.schema.values import as_object, as_string

REPEATED_LINE = Repair("repeated-line", tr("A line that was written twice is kept once."), ("seq-gap",))
LOST_SEQ = Repair("lost-seq", tr("A row's seq is lost or wrong, and its neighbours show what it was."), ("seq-gap",))
CLOSERS_RACE = Repair(
    "closers-race-writer",
    tr("A second process closed or reopened the session while the first was writing. Its rows go; the history stays."),
    ("seq-gap",),
)
COLLISION = Repair(
    "seq-collision", tr("Two writers gave their events the same numbers. Those of both are kept."), ("seq-gap",)
)
LINE_ORDER = Repair("line-order", tr("Lines that are out of order are sorted by their numbers."), ("seq-gap",))

_CLOSERS = ("tool/result", "step/end", "turn/end", "session/end-seed")


def repair_sequence(draft: Draft) -> None:
    rows = list(draft.entries())
    if not rows or (rows[0].seq == 0 and all(one.seq + one.count == other.seq for one, other in pairwise(rows))):
        return
    _drop_repeated_lines(draft)
    _restore_seqs(draft)
    claimed = [(entry.seq, entry.seq + entry.count) for entry in draft.entries()]
    runs = runs_by_writer(draft)
    _drop_raced_closers(draft)
    _untangle(draft, runs)
    _mark_gaps(draft, claimed)


def is_closing_result(entry: Entry) -> bool:
    own_id = as_string(message_of(entry.type, entry.data()).get("id")) if INTERRUPTED_ID.encode() in entry.raw else ""
    return entry.type == "tool/result" and own_id.startswith(INTERRUPTED_ID) and not entry.replaces


def _drop_repeated_lines(draft: Draft) -> None:
    seen: dict[bytes, Entry] = {}
    whole = {entry.seq for entry in draft.entries() if entry.type != GAP and entry.seq >= 0}
    before = draft.end
    for entry in draft.entries():
        if entry.type == GAP:
            if entry.seq in whole:  # The write was cut short, and then made again.
                draft.unlink(entry)
            continue
        is_repeat = entry.seq >= 0 and seen.setdefault(entry.raw.rstrip(), entry) is not entry
        # Amid a second writer's own rows, a line that is alike is a coincidence: both closed a step at once.
        if is_repeat and (before.dropped or before.seq + before.count != entry.seq):
            draft.drop(entry, REPEATED_LINE)
        before = entry


def _restore_seqs(draft: Draft) -> None:
    rows = list(draft.entries())
    claims = Counter(entry.seq for entry in rows)
    expected = 0
    awaited: set[int] = set()  # The seqs with which some writer may yet go on.
    for entry, following in zip(rows, [*rows[1:], None], strict=True):
        if _is_synthetic_end(entry):
            awaited.update(closer.seq for closer in _closers_ending_at(entry))
        if entry.seq != expected:
            if following is None:
                fits = entry.seq < entry.previous.seq and entry.seq not in awaited
            else:
                fits = following.seq == expected + entry.count
            if entry.seq < 0 or (fits and not claims[expected]):
                entry.seq = expected
                draft.note(LOST_SEQ, entry if entry.raw else None)
            else:
                awaited.add(expected)
        expected = entry.seq + entry.count


def _is_reopening(entry: Entry) -> bool:
    return entry.type == "session/end-seed" and "inherited" not in entry.data()


def _is_synthetic_end(entry: Entry) -> bool:
    interrupted = entry.type == "turn/end" and as_object(entry.data().get("reason")).get("kind") == "interrupted"
    return interrupted or _is_reopening(entry)


def _closers_ending_at(last: Entry) -> list[Entry]:
    """The rows that a reopening DSH wrote in one go."""
    group = [last]
    while (entry := group[-1].previous).type in _CLOSERS and entry.seq + 1 == group[-1].seq:
        rank, later_rank = _CLOSERS.index(entry.type), _CLOSERS.index(group[-1].type)
        if not (
            is_closing_result(entry)
            or (entry.type == "step/end" and group[-1].type == "turn/end")
            or (rank < later_rank and _is_synthetic_end(entry))
        ):
            break
        group.append(entry)
    return group[::-1]


def _drop_raced_closers(draft: Draft) -> None:
    claims = Counter(seq for entry in draft.entries() for seq in range(entry.seq, entry.seq + entry.count))
    for last in reversed(list(draft.entries(_CLOSERS[2:]))):
        if not last.dropped and _is_synthetic_end(last):
            group = _closers_ending_at(last)
            contested = next((at for at, entry in enumerate(group) if claims[entry.seq] > 1), len(group))
            for entry in group[contested:]:
                claims[entry.seq] -= 1
                draft.drop(entry, CLOSERS_RACE)


def _untangle(draft: Draft, by_writer: list[list[Entry]]) -> None:
    """Put the runs one after another. What a writer added after its closers comes after the history that they cut."""
    runs = [list(rows) for run in by_writer for dropped, rows in groupby(run, attrgetter("dropped")) if not dropped]
    runs.sort(key=lambda each: each[0].seq)
    for before, after in pairwise(runs):
        if after[0].seq < before[-1].seq + before[-1].count:
            draft.note(COLLISION, after[0] if after[0].raw else None)
    wanted = [entry for each in runs for entry in each]
    for one, following in pairwise(entry for entry in wanted if entry.line):
        if (following.line or 0) < (one.line or 0):
            draft.note(LINE_ORDER, following)
            draft.moved.add(following)
    for entry in wanted:
        draft.unlink(entry)
        draft.link(entry, draft.end)


def _mark_gaps(draft: Draft, claimed: list[tuple[int, int]]) -> None:
    """A seq is missing if no row had it, not even one that has been dropped."""
    missing, reached = [], 0
    for start, end in sorted(claimed):
        if start > reached:
            missing.append(Gap(reached, start - reached))
        reached = max(reached, end)
    missing.reverse()
    for entry in draft.entries():
        while missing and missing[-1].seq < entry.seq:
            draft.link(missing.pop(), entry)
    while missing:
        draft.link(missing.pop(), draft.end)
