"""Reads a log into a draft, keeping every row that can be got out of damaged lines and frames."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from dsh_triage.language import tr, trn
from dsh_triage.log.frames import Flaw
from dsh_triage.log.old.usual_rows import decoder_for
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES, Damage, Row, TypedRow
from dsh_triage.repair.log import nouns
from dsh_triage.repair.log.conversation import SPOKEN_TYPES, StoredTexts
from dsh_triage.repair.log.draft import GAP, MESSAGE_TYPES, Draft, Entry, Gap, Repair
from dsh_triage.repair.log.envelope import repair_envelope
from dsh_triage.repair.log.vocabulary import known_types
from dsh_triage.schema.values import Object, parse_json

REFRAME = Repair(
    "reframe",
    tr("The log is packed again as DSH packs it, with the header in a frame of its own."),
    ("zstd-header-frame", "zstd-torn-record"),
)
ZERO_TAIL = Repair("zero-tail", tr("Zeros that a power failure left in the file are removed."), ("zstd-structure",))
TORN_TAIL = Repair("torn-tail", tr("An unfinished last write, which DSH leaves out too, is removed."))
BAD_FRAME = Repair(
    "bad-frame",
    tr("Bytes that are no readable frame are left out."),
    ("zstd-structure", "zstd-frame-invalid", "zstd-frame-overrun"),
)
STRAY_LINE = Repair("stray-line", tr("A line that holds no event is removed."), ("invalid-row",))
LINE_BREAKS = Repair(
    "line-breaks", tr("Rows that were glued, split or given stray bytes get a clean line each."), ("invalid-row",)
)
CUT_ROW = Repair("cut-row", tr("A row that breaks off after its whole message is completed."), ("invalid-row",))

_ROW_START = re.compile(r'\{\s*"type"\s*:')
_CUT_ROW = re.compile(rb'\{"type":"([^"\\]+)","seq0?":(\d{1,15}),')
_MESSAGE_START = re.compile(r'"data":(\{"turn":\d+,"step":\d+,"message":)?(?=\{)')
_HEADER_KEYS = frozenset({"id", "createdAt", "delegationDepth", "cwd", "version"})
_EVENT_KEYS = frozenset({"seq", "seq0", "data"})
_MOST_FALSE_STARTS = 50


def read_draft(log: Log, stored: bytes, said: StoredTexts) -> Draft:
    draft = Draft(log.version, log.file.accepted)
    header = [] if log.header_row.damage is Damage.MISSING_HEADER else [log.header_row]
    if log.format.is_converted:
        log.lines.usual = decoder_for(log.version)
    reader = _Reader(draft, stored, said)
    for row in chain(header, log.rows()):
        reader.read(row)
    reader.finish()
    return draft


class _Reader:
    def __init__(self, draft: Draft, stored: bytes, said: StoredTexts) -> None:
        self.draft = draft
        self._stored = stored
        self._said = said
        self._unreadable: Row | None = None
        """The last line, if it is no JSON: the next may be its other half."""
        self._trailing_bytes = 0
        """Unreadable bytes since the last event. Before an event, the seqs show whether anything was lost."""

    def read(self, row: Row) -> None:
        if row.damage is Damage.BAD_LINE and self._unreadable and self._joins(self._unreadable, row):
            return
        self._salvage()
        if type(row) is TypedRow:
            value = row.value
            self._add_event(Entry(row.line, row.raw, value), value).is_usual = True
        elif type(row.value) is dict and not row.has_bom:
            self._take(row.line, row.raw, row.value)
        elif row.offset is not None:
            self._frame_damage(row, row.offset)
            self._remnant(row, row.raw)
        else:
            self._unreadable = row

    def finish(self) -> None:
        self._salvage()
        if self._trailing_bytes:
            self.draft.missing[nouns.BYTE] += self._trailing_bytes

    def _take(self, line: int, raw: bytes, value: Object) -> Entry:
        draft, entry = self.draft, Entry(line, raw, value)
        if not _EVENT_KEYS.isdisjoint(value) and value.get("type") != "session":
            repair_envelope(draft, self._add_event(entry, value), value)
        elif not draft.header.raw and not _HEADER_KEYS.isdisjoint(value):
            draft.header = entry
        else:
            self._said.add_broken(line, raw)
            self._discard(line, raw, STRAY_LINE)
        return entry

    def _add_event(self, entry: Entry, value: Object) -> Entry:
        self._trailing_bytes = 0
        self._said.add(entry.line or 0, entry.raw, value)
        self.draft.link(entry, self.draft.end)
        return entry

    def _discard(self, line: int, raw: bytes, repair: Repair) -> None:
        entry = Entry(line, raw, {})
        entry.dropped = True
        self.draft.note(repair, entry)

    def _joins(self, first: Row, second: Row) -> bool:
        try:
            value = parse_json(first.raw + second.raw)
        except ValueError:
            return False
        if type(value) is not dict:
            return False
        self._unreadable = None
        entry = self._take(first.line, first.raw + second.raw, value)
        entry.stored = first.raw + b"\n" + second.raw
        self.draft.note(LINE_BREAKS, entry)
        return True

    def _salvage(self) -> None:
        row, self._unreadable = self._unreadable, None
        if row is None:
            return
        rest = row.raw
        for raw, value in _rows_within(row.raw):
            before, _, rest = rest.partition(raw)
            self._remnant(row, before)
            entry = self._take(row.line, raw, value)
            entry.stored = row.raw
            self.draft.note(LINE_BREAKS, entry)
        if rest is row.raw:
            zeros = rest and not rest.strip(b"\0")
            torn = row.damage is Damage.TORN_TAIL
            self._discard(row.line, rest, ZERO_TAIL if zeros else TORN_TAIL if torn else STRAY_LINE)
        self._remnant(row, rest)

    def _remnant(self, row: Row, text: bytes) -> None:
        """The start of a row still says which event was lost, and may hold all of its message."""
        cut = _CUT_ROW.match(text)
        kind = cut[1].decode(errors="replace") if cut else ""
        if kind in SPOKEN_TYPES or kind not in known_types(self.draft.format) or kind in CHUNK_TYPES:
            self._said.add_broken(row.line, text)
        remains = _whole_message(row, text) if kind in MESSAGE_TYPES else None
        if row.damage is Damage.TORN_TAIL and not remains:
            return
        if cut and kind not in PACKED_TYPES:
            gap = Gap(int(cut[2]), 1, kind)
            self.draft.link(gap, self.draft.end)
            if remains:
                self.draft.remains[gap] = remains
        elif b'"' in text and row.line > 1 and row.offset is None:
            self._trailing_bytes += len(text)

    def _frame_damage(self, row: Row, offset: int) -> None:
        draft = self.draft
        rest = memoryview(self._stored)[offset:]
        if row.damage is Damage.TORN_TAIL:
            draft.note(TORN_TAIL, remark=row.detail)
        elif not any(rest):
            draft.note(
                ZERO_TAIL,
                remark=trn(
                    "{count} zero byte from byte {offset:,} on",
                    "{count} zero bytes from byte {offset:,} on",
                    len(rest),
                    offset=offset,
                ),
            )
        else:
            draft.note(BAD_FRAME, remark=row.detail)
            if row.flaw is Flaw.INVALID and offset:
                # Rows may have come out of it before its checksum failed, so the seqs prove nothing.
                draft.missing[nouns.FRAME] += 1
            else:
                self._trailing_bytes += len(rest)


def restore_cut_rows(draft: Draft) -> None:
    """Once the rows are in order, since a write that was cut short may have been made again."""
    for gap in draft.entries({GAP}):
        if entry := draft.remains.get(gap):
            entry.seq = gap.seq
            draft.link(entry, gap)
            draft.unlink(gap)
            draft.note(CUT_ROW, entry)
            repair_envelope(draft, entry, entry.value())


def _whole_message(row: Row, start: bytes) -> Entry | None:
    """The row up to the end of its message, if it was cut only after that."""
    text = start.decode(errors="surrogateescape")
    if found := _MESSAGE_START.search(text):
        with suppress(ValueError, RecursionError):
            end = json.JSONDecoder().raw_decode(text, found.end())[1]
            raw = (text[:end] + ("}}" if found[1] else "}")).encode(errors="surrogateescape")
            entry = Entry(row.line, raw, parse_json(raw))
            entry.stored = row.raw
            return entry
    return None


def _rows_within(raw: bytes) -> Iterator[tuple[bytes, Object]]:
    """The whole rows in a line that is not one."""
    text = raw.decode(errors="surrogateescape")
    decoder = json.JSONDecoder()
    at = false_starts = 0
    while (start := _ROW_START.search(text, at)) and false_starts < _MOST_FALSE_STARTS:
        at = start.end()
        try:
            end = decoder.raw_decode(text, start.start())[1]
            found = text[start.start() : end].encode(errors="surrogateescape")
            value = parse_json(found)
        except (ValueError, RecursionError):
            false_starts += 1
            continue
        at = end
        if value.get("type") == "session" or ("data" in value and not value.keys().isdisjoint(("seq", "seq0"))):
            yield found, value
