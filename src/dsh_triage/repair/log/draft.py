"""A log being repaired: a chain of rows that can be edited, moved, added and dropped, with a note of each change."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from dsh_triage.log.old.packed import pieces
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES
from dsh_triage.log.writer import encode_row
from dsh_triage.schema.event_types import KNOWN_TYPES, RENAMED_IN_V1, SURFACE_TYPES
from dsh_triage.schema.formats import format_of
from dsh_triage.schema.values import Object, as_count, as_integer, as_object, as_string, parse_json

GAP = "\0gap"
SEED_CUT = "\0cut"
BRACKETS = frozenset({"turn/start", "turn/end", "step/start", "step/end"})
DISPATCHES = frozenset(f"tool/{family}-dispatch{end}" for family in ("ptc", "code") for end in ("", "-start"))
MESSAGE_TYPES = SURFACE_TYPES | {"steering/message"}
STEP_CONTENT = (SURFACE_TYPES - {"user/message"}) | CHUNK_TYPES | {"assistant/attempt", "tool/call", "llm/retry"}
"""The types that name the turn and step they belong to."""
DSH_TYPES = KNOWN_TYPES | CHUNK_TYPES | DISPATCHES | MESSAGE_TYPES
"""Those of any format. No plugin's event has one."""

_NEW_SEQS = 2**52
_GAP_REACH = 50
_OWN_SEQ = re.compile(rb'\{"type":"[^"\\]*","seq0?":(\d+)(?=,"time)')


@dataclass(frozen=True, slots=True)
class Repair:
    """`fixes` holds the ids of the rules whose findings it repairs."""

    name: str
    summary: str
    fixes: tuple[str, ...] = ()


class Entry:
    """A row. Until the draft is renumbered, `seq` is only the label by which other rows refer to it.

    One that `is_usual` was stored as one of `log/old/usual_rows.py`, so no repair of a row on its own applies to it.
    """

    __slots__ = (
        "cites", "count", "dropped", "is_usual", "line", "next", "previous", "raw", "replaces", "seq", "step",
        "stored", "stored_seq", "turn", "type",
    )  # fmt: skip

    previous: "Entry"
    next: "Entry"

    def __init__(self, line: int | None, raw: bytes, value: Object) -> None:
        self.line = line
        self.stored = raw
        self.dropped = False
        self.hold(raw, value)
        self.seq = -1 if self.stored_seq is None else self.stored_seq

    def hold(self, raw: bytes, value: Object) -> None:
        kind, data = as_string(value.get("type")), as_object(value.get("data"))
        self.raw = raw
        self.is_usual = False
        self.type = RENAMED_IN_V1.get(kind, kind)
        packed = kind in PACKED_TYPES
        self.stored_seq = as_count(value.get("seq0" if packed else "seq"))
        self.count = max(1, len(pieces(kind, data))) if packed else 1
        self.turn, self.step = as_count(data.get("turn")), as_count(data.get("step"))
        self.replaces = type(value.get("surfaceOp")) is dict
        self.cites = self.replaces or "sourceEventSeqs" in value

    @property
    def place(self) -> tuple[int | None, int | None]:
        return self.turn, self.step

    @property
    def says_where(self) -> bool:
        """Whether it names the turn and step that it lies in. A pruned result names those of its original."""
        is_pruned = self.replaces and self.type == "tool/result"
        return self.type in BRACKETS or (self.type in STEP_CONTENT and not is_pruned)

    def value(self) -> Object:
        """A fresh copy, free to change. Only bytes are kept, since parsed rows take many times the memory."""
        value: Object = parse_json(self.raw)
        return value

    def data(self) -> Object:
        return as_object(self.value().get("data"))

    def time(self) -> int:
        entry = self
        while not entry.raw and entry.type:
            entry = entry.previous
        value = entry.value() if entry.raw else {}
        return as_integer(value.get("time", value.get("time0"))) or 0

    def output(self) -> bytes:
        """The line to store."""
        if self.seq == self.stored_seq:
            return self.raw
        if own := _OWN_SEQ.match(self.raw):
            return b"%b%d%b" % (self.raw[: own.start(1)], self.seq, self.raw[own.end(1) :])
        value, key = self.value(), "seq0" if self.type in PACKED_TYPES else "seq"
        return encode_row({"type": value.get("type"), key: self.seq} | value | {key: self.seq})


class Gap(Entry):
    """Events that are missing, all of type `of` if that is known. One that is rebuilt is no longer `unexplained`."""

    __slots__ = ("of", "unexplained")

    def __init__(self, seq: int, count: int, of: str | None = None) -> None:
        super().__init__(None, b"", {"type": GAP})
        self.seq, self.count, self.unexplained, self.of = seq, count, count, of


class Draft:
    def __init__(self, version: int, accepted: frozenset[str] = frozenset()) -> None:
        self.format = format_of(version)
        self.accepted = accepted
        """The types of the rows that only the user's DSH knows. They stay as they are."""
        self.header = Entry(None, b"", {})
        self.end = Entry(None, b"", {})
        """The chain is a ring, and this is neither its first row nor its last but the link between them."""
        self.end.next = self.end.previous = self.end
        self.touched: dict[Repair, dict[Entry, None]] = {}
        self.remarks: dict[Repair, dict[str, None]] = {}
        self.moved: set[Entry] = set()
        self.aliases: dict[int, int] = {}
        """For the seq of a dropped repeat, the seq of the row that it repeated."""
        self.missing: Counter[str] = Counter()
        """How much was lost before the repair, by noun."""
        self.remains: dict[Entry, Entry] = {}
        """For the gap that a broken line leaves, the row that can be made of what is left of it."""
        self.hidden: set[Entry] = set()
        """Messages that a replacement now covers, although it did not name them."""
        self.events_dropped = 0
        """Those that no repair fits, and that are more than bookkeeping."""
        self.revision = 0
        self._added = 0

    def entries(self, types: Container[str] | None = None) -> Iterator[Entry]:
        """The rows as they stand now. Those that are dropped on the way are skipped."""
        found, end = [], self.end
        entry = end.next
        while entry is not end:
            if types is None or entry.type in types:
                found.append(entry)
            entry = entry.next
        return (entry for entry in found if not entry.dropped)

    def earlier(self, entry: Entry) -> Iterator[Entry]:
        while (entry := entry.previous) is not self.end:
            yield entry

    def later(self, entry: Entry) -> Iterator[Entry]:
        while (entry := entry.next) is not self.end:
            yield entry

    def link(self, entry: Entry, before: Entry) -> None:
        """Put a row in the chain without noting a change."""
        entry.previous, entry.next = before.previous, before
        before.previous.next = entry
        before.previous = entry

    def unlink(self, entry: Entry) -> None:
        entry.previous.next, entry.next.previous = entry.next, entry.previous

    def discard(self) -> None:
        """Frees the rows at once. Linked both ways, they would wait for the garbage collector."""
        for entry in (*self.entries(), self.end):
            del entry.previous, entry.next

    def note(self, repair: Repair, entry: Entry | None = None, remark: str = "") -> None:
        self.revision += 1
        rows = self.touched.setdefault(repair, {})
        if entry is not None:
            rows[entry] = None
        if remark:
            self.remarks.setdefault(repair, {})[remark] = None

    def edit(self, entry: Entry, value: Object, repair: Repair) -> None:
        entry.hold(encode_row(value), value)
        self.note(repair, entry)

    def update(self, entry: Entry, repair: Repair, **fields: Any) -> None:
        """Set fields of the payload, unless they have those values."""
        value = entry.value()
        data = as_object(value.get("data"))
        if any(key not in data or encode_row(data[key]) != encode_row(field) for key, field in fields.items()):
            self.edit(entry, {**value, "data": {**data, **fields}}, repair)

    def drop(self, entry: Entry, repair: Repair, twin: Entry | None = None) -> None:
        self.unlink(entry)
        entry.dropped = True
        self.note(repair, entry)
        if twin is not None and twin.seq != entry.seq:
            self.aliases[entry.seq] = twin.seq

    def move(self, entry: Entry, before: Entry, repair: Repair) -> None:
        if before not in (entry, entry.next):
            self.unlink(entry)
            self.link(entry, before)
            self.moved.add(entry)
            self.note(repair, entry)

    def new_seq(self) -> int:
        self._added += 1
        return _NEW_SEQS + self._added

    def add(self, kind: str, data: Object, before: Entry, repair: Repair, seq: int = -1, **envelope: Any) -> Entry:
        """A new row, with the time of the row before it."""
        seq = self.new_seq() if seq < 0 else seq
        time = before.previous.time() or before.time()
        value = {"type": kind, "seq": seq, "time": time, "data": data, **envelope}
        entry = Entry(None, encode_row(value), value)
        self.link(entry, before)
        self.note(repair, entry)
        return entry

    def gap_before(self, entry: Entry, kind: str, across: Container[str] = ()) -> Gap | None:
        """A gap that a lost row of this type could have left, since the last row that says where it belongs."""
        for _, other in zip(range(_GAP_REACH), self.earlier(entry), strict=False):
            if isinstance(other, Gap) and other.unexplained and other.of in (None, kind):
                return other
            if other.type not in across and (other.type in BRACKETS or other.type in STEP_CONTENT):
                break
        return None

    def rebuild(self, kind: str, data: Object, gap: Gap, repair: Repair, **envelope: Any) -> Entry:
        """A new row in the place of a lost one."""
        gap.unexplained -= 1
        return self.add(kind, data, gap, repair, gap.seq if gap.count == 1 else -1, **envelope)

    def restore(self, kind: str, data: Object, before: Entry, repair: Repair, missed_at: Entry | None = None) -> Entry:
        """A row that must have been there: in the gap that it left, if there is one before the row that misses it."""
        gap = self.gap_before(missed_at or before, kind)
        return self.rebuild(kind, data, gap, repair) if gap else self.add(kind, data, before, repair)
