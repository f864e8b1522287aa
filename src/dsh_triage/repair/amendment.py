"""A few edits to a sound log, which are applied as it streams by."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from dsh_triage.analysis.ending import OPEN
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.upgrade import release_reading
from dsh_triage.language import tr
from dsh_triage.log.appendix import Appendix, NewEvent, stored_after
from dsh_triage.log.dispatch import Dispatch
from dsh_triage.log.event import Event, Observer
from dsh_triage.log.rows import Row
from dsh_triage.log.view import read_events
from dsh_triage.log.writer import encode_log, encode_row
from dsh_triage.problem import Problem
from dsh_triage.repair.log.account import Applied, Loss, RowChange, account_of
from dsh_triage.repair.log.conversation import StoredTexts
from dsh_triage.repair.log.draft import Draft, Repair
from dsh_triage.repair.log.header import repair_header
from dsh_triage.repair.log.lines import read_draft
from dsh_triage.repair.log.renumber import renumber
from dsh_triage.repair.loose_ends import LooseEnds
from dsh_triage.repair.revision import Revision
from dsh_triage.schema.event_types import FIRST_RELEASES, SURFACE_TYPES, types_in
from dsh_triage.schema.formats import format_of
from dsh_triage.schema.releases import is_before
from dsh_triage.schema.values import Object

CRASHED_CALLS = Repair(
    "crashed-calls", tr("Calls that a crash left waiting are answered first, as DSH would on resuming.")
)


class Amendment:
    """Rows are written in the log's own `format`. `analysis`, `rows` and `events` show only edits that are applied."""

    def __init__(self, revision: Revision, home: Path) -> None:
        self.home = home
        self.format = format_of(revision.analysis.version or 0)
        self.loss = Loss()
        self._original = self._revision = revision
        self._settled = len(revision.repairs)
        self._rewritten: dict[int, bytes] = {}
        self._added = self._appendix()
        self._changes: dict[Repair, list[RowChange]] = defaultdict(list)
        self._remarks: dict[Repair, list[str]] = defaultdict(list)

    @property
    def analysis(self) -> Analysis:
        return self._revision.analysis

    @property
    def next_seq(self) -> int:
        return self._added.next_seq

    @property
    def is_edited(self) -> bool:
        return bool(self._changes) or self._revision is not self._original

    @property
    def follows_a_repair(self) -> bool:
        """Whether the plan that this is part of has already changed a message."""
        return any(change.type in SURFACE_TYPES for each in self._original.repairs for change in each.changes)

    def can_append(self, kind: str) -> bool:
        """Whether the log's format has this type, and the user's release of DSH reads it."""
        if kind not in types_in(self.format.version):
            return False
        needed = FIRST_RELEASES.get(kind) if self.format.is_converted else None
        return needed is None or not is_before(release_reading(self.analysis.file, self.home), needed)

    def rows(self) -> Iterator[Row]:
        return self._revision.open().rows()

    def events(self) -> Iterator[Event]:
        return read_events(self._revision.open())

    def show_to(self, observer: Observer) -> None:
        Dispatch([observer]).send(self.events())

    def rewrite(self, repair: Repair, row: Row, value: Object) -> None:
        """Once for each row. Its seq must stay."""
        raw = self._rewritten[row.line] = encode_row(value)
        self._changes[repair].append(RowChange(row.line, row.type or "", row.raw, raw))

    def append(self, repair: Repair, kind: str, data: Object, **envelope: Any) -> int:
        """Gives the seq. The event has the time of the last one, so the session does not seem to have been used."""
        if kind == "user/message" and envelope.get("surfaceOp") == "append":
            self._answer_waiting_calls()
        seq = self.next_seq
        self._added.add(NewEvent(kind, data, envelope))
        self._changes[repair].append(RowChange(None, kind, None, self._added.lines[-1]))
        return seq

    def remark(self, repair: Repair, text: str) -> None:
        self._remarks[repair].append(text)

    def redraft(self, edit: Callable[[Draft], None]) -> None:
        """For edits that move or drop rows, or reach into others. It holds all rows in memory, and applies at once."""
        self.apply()
        log = self._revision.open()
        draft = read_draft(log, self._revision.content, StoredTexts(known_types=()))
        repair_header(draft, log.file.path.absolute().parent)  # It marks where the inherited rows end.
        edit(draft)
        renumber(draft)
        lines = chain([draft.header.raw], (entry.output() for entry in draft.entries() if entry.raw))
        if repairs := account_of(draft):
            self._revision = self._revision.revised(b"".join(encode_log(lines, log.compressed)), repairs, Loss())
            self._added = self._appendix()

    def apply(self) -> None:
        """Makes the edits so far visible, so that more can build on them."""
        if self._changes:
            repairs = [Applied(each, tuple(rows), tuple(self._remarks[each])) for each, rows in self._changes.items()]
            self._revision = self._revision.revised(self._content(), repairs, Loss())
            self._added = self._appendix()
            for pending in (self._rewritten, self._changes, self._remarks):
                pending.clear()

    def settle(self, remark: str = "") -> None:
        """Ends one repair: its edits are applied, and the remark goes with the first of them."""
        self.apply()
        repairs = list(self._revision.repairs)
        if remark and len(repairs) > self._settled:
            first = repairs[self._settled]
            repairs[self._settled] = replace(first, remarks=(*first.remarks, remark))
            self._revision = replace(self._revision, repairs=tuple(repairs))
        self._settled = len(repairs)

    def result(self) -> Revision | None:
        """None if nothing was edited."""
        self.apply()
        return replace(self._revision, loss=self._original.loss + self.loss) if self.is_edited else None

    def _appendix(self) -> Appendix:
        return Appendix(self.analysis.event_count, self.analysis.facts.last_time)

    def _answer_waiting_calls(self) -> None:
        """DSH would answer the calls of a crashed step after the new message, which most providers refuse."""
        if self.analysis.ending.reason != OPEN or CRASHED_CALLS in self._changes:
            return
        ends = LooseEnds()
        self.show_to(ends)
        for answer in ends.answers(self.format, self.next_seq):
            self.append(CRASHED_CALLS, answer.type, answer.data, **answer.envelope)

    def _content(self) -> bytes:
        log = self._revision.open()
        if self._rewritten or any(warning.code == "torn-tail" for warning in self.analysis.warnings):
            # DSH itself cuts off an unfinished write before it appends.
            rows = (row for row in chain([log.header_row], log.rows()) if row.damage is None)
            lines = chain((self._rewritten.get(row.line, row.raw) for row in rows), self._added.lines)
            return b"".join(encode_log(lines, log.compressed))
        return self._revision.content + stored_after(self._added.lines, log.compressed)


Amender = Callable[[Amendment, Sequence[Problem]], None]
"""Is given all the blockers of one kind. If it edits nothing, they remain."""
