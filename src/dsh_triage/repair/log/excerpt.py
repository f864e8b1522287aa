"""Mends the few turns around the faults of a large log, and lets the other rows stream past.

This takes a fraction of the time and memory. It knows less than the whole engine, so its result is only a proposal.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, Any

from dsh_triage.analysis.result import Analysis
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Damage, Row
from dsh_triage.log.writer import encode_log, encode_row
from dsh_triage.repair.log.account import Applied, account_of
from dsh_triage.repair.log.calls import mend_calls
from dsh_triage.repair.log.conversation import Conversation
from dsh_triage.repair.log.dispatches import mend_dispatches
from dsh_triage.repair.log.draft import EARLIER_ROWS, GAP, Draft, Entry, Gap
from dsh_triage.repair.log.inbox import SPLICE, mend_inbox
from dsh_triage.repair.log.lines import REFRAME, read_rows
from dsh_triage.repair.log.messages import mend_messages
from dsh_triage.repair.log.misplaced import drop_repeated_events, move_misplaced_events
from dsh_triage.repair.log.payloads import mend_payloads
from dsh_triage.repair.log.renumber import Numbering, renumber
from dsh_triage.repair.log.rewinds import mend_rewinds
from dsh_triage.repair.log.sequence import mend_sequence
from dsh_triage.repair.log.streams import mend_chunk_references
from dsh_triage.repair.log.turns import mend_turns
from dsh_triage.repair.log.vocabulary import known_types, mend_unknown_types
from dsh_triage.schema.values import as_count, as_list, as_object, as_string

MOST_LINES = 20_000
"""A log of no more lines is mended whole, and so is one whose faults lie further apart."""

# Those that need nothing from earlier turns.
_REPAIRS: tuple[Callable[[Draft], None], ...] = (
    mend_sequence,
    mend_unknown_types,
    mend_rewinds,
    drop_repeated_events,
    mend_messages,
    move_misplaced_events,
    mend_turns,
    mend_calls,
    mend_dispatches,
    mend_chunk_references,
    mend_payloads,
)
# How one of these is mended depends on whether it is the first of its type.
_COUNTED_TYPES = frozenset({"request/header", "session/end-seed"})


class _NeedsTheWhole(Exception):
    pass


def mend_excerpt(before: Analysis, stored: IO[bytes], compressed: bool) -> tuple[bytes, tuple[Applied, ...]] | None:
    """The new log, yet to be checked, and what was done to it. None if that cannot be done here without loss."""
    lines = [issue.line or 0 for issue in before.issues if issue.offset is None]
    if (before.event_count or 0) <= MOST_LINES or not lines or len(lines) < len(before.issues):
        return None
    if min(lines) <= 1 or max(lines) - min(lines) > MOST_LINES or before.compressed != before.file.compressed:
        return None
    excerpt = _Excerpt(Log(before.file, stored, stored.seek(0, io.SEEK_END)), min(lines), max(lines))
    content = io.BytesIO()  # Joining the frames would hold them twice.
    try:
        content.writelines(encode_log(excerpt.lines(), compressed))
    except _NeedsTheWhole:
        return None
    if any(issue.code in REFRAME.fixes for issue in before.issues):
        excerpt.draft.note(REFRAME)
    return content.getvalue(), account_of(excerpt.draft, excerpt.shifted_later)


class _Excerpt:
    """It begins a turn before the first fault and ends a turn after the last, since a fault may show late."""

    def __init__(self, log: Log, first_line: int, last_line: int) -> None:
        self.draft = Draft(log.version)
        self.shifted_later = 0
        self._log = log
        self._first_line, self._last_line = first_line, last_line
        self._queues: dict[str, list[Any]] = {}

    def lines(self) -> Iterator[bytes]:
        yield self._log.header_row.raw
        rows = self._log.rows()
        held: list[Row] = []
        latest_turn = later_turns = 0
        for row in rows:
            if row.type == "turn/start":
                if row.line < self._first_line and latest_turn:
                    yield from self._earlier(held[:latest_turn])
                    del held[:latest_turn]
                latest_turn = len(held)
                later_turns += row.line > self._last_line
                if later_turns == 2:
                    rows = chain([row], rows)
                    break
            held.append(row)
            if len(held) > 2 * MOST_LINES or row.damage is Damage.BAD_FRAME:
                raise _NeedsTheWhole
        awaited, numbering = self._mend(held)
        yield from (entry.output() for entry in self.draft.entries() if entry.raw)
        yield from self._later(rows, awaited, numbering)

    def _earlier(self, rows: list[Row]) -> Iterator[bytes]:
        """Notes what they leave in the inbox."""
        for row in rows:
            if row.type == SPLICE:
                data = as_object(row.value.get("data"))
                start, count = as_count(data.get("start")) or 0, as_count(data.get("removedCount")) or 0
                queue = self._queues.setdefault(as_string(data.get("target")), [])
                queue[start : start + count] = as_list(data.get("inserted"))
            yield row.raw

    def _require_sound_inbox(self) -> None:
        """The check misses a prompt that is lost or stays queued, and mending that takes all the rows."""
        draft, revision = self.draft, self.draft.revision
        splices = (
            {"type": SPLICE, "data": {"target": target, "start": 0, "inserted": queue}}
            for target, queue in self._queues.items()
        )
        queued = [Entry(None, encode_row(splice), splice) for splice in splices]
        for entry in queued:
            draft.link(entry, draft.end.next)
        mend_inbox(draft)
        if draft.revision != revision:
            raise _NeedsTheWhole
        for entry in queued:
            draft.unlink(entry)

    def _mend(self, rows: list[Row]) -> tuple[int, Numbering]:
        """Gives the stored seq with which the log should go on."""
        draft, said = self.draft, Conversation(known_types(self.draft.format))
        if rows[0].line > 2:
            earlier = Entry(None, b"", {"type": EARLIER_ROWS})
            earlier.seq, earlier.count = 0, rows[0].seq or 0
            draft.link(earlier, draft.end)
            draft.earlier_turns = (as_count(rows[0].value["data"].get("turn")) or 1) - 1
        if (as_count(self._log.header_row.value.get("seedLength")) or 0) > (rows[0].seq or 0):
            raise _NeedsTheWhole
        read_rows(draft, [self._log.header_row, *rows], b"", said)  # Only a bad frame needs the stored bytes.
        awaited = draft.end.previous.seq + draft.end.previous.count
        for repair in _REPAIRS:
            repair(draft)
            if repair is mend_turns:
                self._require_sound_inbox()
        changed = (entry for entries in draft.touched.values() for entry in entries if not entry.dropped)
        if rows[0].line > 2 and any(entry.type in _COUNTED_TYPES for entry in changed):
            raise _NeedsTheWhole
        has_gaps = any(isinstance(gap, Gap) and gap.unexplained for gap in draft.entries({GAP}))
        numbering, history = renumber(draft), said.history()
        for entry in draft.entries():
            if entry.raw:
                history.add(entry.value())
        if has_gaps or draft.missing or said.lost_in(history) or not history.has_conversation:
            raise _NeedsTheWhole
        return awaited, numbering

    def _later(self, rows: Iterable[Row], awaited: int, numbering: Numbering) -> Iterator[bytes]:
        for row in rows:
            if row.damage:
                raise _NeedsTheWhole
            if not numbering.has_shifted and numbering.next == awaited:
                yield row.raw
                continue
            if row.seq != awaited:
                raise _NeedsTheWhole
            entry = Entry(row.line, row.raw, row.value)
            numbering.place(entry)
            awaited += entry.count
            self.shifted_later += entry.seq != entry.stored_seq
            yield entry.output()
