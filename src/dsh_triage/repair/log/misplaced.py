"""Rows that were stored twice under two seqs, or in another step than their own."""

from collections import Counter
from dataclasses import dataclass, field

from dsh_triage.language import tr
from dsh_triage.log.messages import blocks_of, message_of, result_of
from dsh_triage.repair.log.draft import BRACKETS, DISPATCHES, MESSAGE_TYPES, STEP_CONTENT, Draft, Entry, Repair
from dsh_triage.schema.values import as_string

REPEATED_EVENT = Repair(
    "repeated-event",
    tr("An event that was stored twice, with the same time and payload, is kept once."),
    (
        "turn-end-without-turn",
        "dispatch-duplicate",
        "compaction-nested",
        "compaction-summary",
        "command-duplicate",
        "catalog-duplicate",
    ),
)
MISPLACED_EVENT = Repair(
    "misplaced-event", tr("An event that lies outside the step it belongs to is moved into it."), ("turn-scope",)
)

# These carry an id of their own, so two that are alike are one event wherever they lie.
_UNIQUE = frozenset(
    {"assistant/message", "tool/result", "llm/retry", "llm/retry-started", "command/run", "subagent/catalog"}
    | {"compaction/start", "compaction/summary", "compaction/end"}
)
_NEVER_TWICE_RUNNING = BRACKETS | DISPATCHES | {"tool/call"}


def _without_seq(entry: Entry) -> bytes:
    return entry.raw[max(0, entry.raw.find(b'"time"')) :]


def drop_repeated_events(draft: Draft) -> None:
    first: dict[int, Entry] = {}
    for entry in draft.entries():
        if entry.type in _UNIQUE or (entry.replaces and entry.type in MESSAGE_TYPES):
            twin = first.setdefault(hash((entry.type, _without_seq(entry))), entry)
        elif entry.type in _NEVER_TWICE_RUNNING:
            twin = entry.previous
        else:
            continue
        if twin is not entry and twin.type == entry.type and _without_seq(twin) == _without_seq(entry):
            draft.drop(entry, REPEATED_EVENT, twin)


@dataclass(slots=True)
class _Step:
    start: Entry
    end: Entry | None = None
    rows: list[Entry] = field(default_factory=list)


def call_ids(entry: Entry) -> set[str]:
    data = entry.data()
    if entry.type == "assistant/message":
        blocks = blocks_of(message_of(entry.type, data).get("content"), "tool-call")
        return {as_string(block.get("id")) for block in blocks}
    return {result_of(data).call_id} if entry.type.startswith("tool/") else set()


def _belongs(entry: Entry, step: _Step, lies_in: _Step | None) -> bool:
    """Whether the row's turn and step are right and its place is wrong, and not the other way round."""
    assert step.end is not None
    if ids := call_ids(entry):
        return any(row.type != entry.type and ids & call_ids(row) for row in step.rows)
    time = entry.time()
    fits_here = lies_in and lies_in.start.time() <= time <= (lies_in.end.time() if lies_in.end else time)
    return step.start.time() <= time <= step.end.time() and not fits_here


def move_misplaced_events(draft: Draft) -> None:
    steps: dict[tuple[int | None, int | None], _Step] = {}
    starts: Counter[tuple[int | None, int | None]] = Counter()
    strays: list[tuple[Entry, _Step | None]] = []
    latest: _Step | None = None
    for entry in draft.entries(STEP_CONTENT | BRACKETS):
        if entry.type == "step/start":
            latest = steps[entry.place] = _Step(entry)
            starts[entry.place] += 1
            while strays and strays[-1][1] is None and strays[-1][0].place == entry.place:
                strays.pop()  # It is the step/start that is late.
        elif entry.type == "step/end" and entry.place in steps:
            steps[entry.place].end = entry
        elif entry.type in STEP_CONTENT and entry.says_where:
            own = steps.get(entry.place)
            if own is not None and (own is latest or own.end is None):
                own.rows.append(entry)
            else:
                strays.append((entry, latest if latest and latest.end is None else None))
    for entry, lies_in in strays:
        own = steps.get(entry.place)
        if own and own.end and starts[entry.place] == 1 and _belongs(entry, own, lies_in):
            is_tool, time = entry.type.startswith("tool/"), entry.time()
            later = (row for row in own.rows if row.time() > time or (row.type.startswith("tool/") and not is_tool))
            draft.move(entry, next(later, own.end), MISPLACED_EVENT)
