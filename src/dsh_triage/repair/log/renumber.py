"""The one place where seqs change. Every reference moves with the row that it names."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.envelope import are_plain_seqs, source_ranges
from dsh_triage.log.old.delivery import MARKER
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.log.writer import encode_row
from dsh_triage.repair.log.draft import GAP, MESSAGE_TYPES, SEED_CUT, Draft, Entry, Repair
from dsh_triage.schema.event_types import REFERENCE_PATHS
from dsh_triage.schema.references import map_references
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string

RENUMBER = Repair(
    "renumber",
    tr("The events are numbered again, and every reference follows the one that it names."),
    ("seq-gap", "old-seed-length"),
)
DANGLING = Repair(
    "dangling-reference",
    tr("A reference that is repeated, or names no earlier event, is taken out."),
    ("command-source", "delivery-marker", "source-seqs-encoding", "old-reference"),
)

_REFERRING = frozenset({*REFERENCE_PATHS, MARKER, "developer/message"})
_NUMBERED_ID = re.compile(r"((?:interrupted|forked)-tool-result-.*-)([0-9]{1,16})", re.DOTALL)
_LONGEST_RANGE = 2**22


def cited_seqs(value: Object) -> list[int]:
    sources = value.get("sourceEventSeqs")
    if are_plain_seqs(sources):
        return list(as_list(sources))
    spans = source_ranges(sources)
    return [seq for span in spans if len(span) <= _LONGEST_RANGE for seq in span]


def _count(sources: list[Any]) -> int:
    return sum(map(len, source_ranges(sources)))


def renumber(draft: Draft) -> None:
    """Gaps close. Where two rows had one seq, a reference means the later of those before it."""
    numbering = _Numbering(draft)
    for entry in draft.entries():
        if entry.type == GAP:
            draft.unlink(entry)
        elif entry.type == SEED_CUT:
            header = draft.header.value()
            if header.get("seedLength") != numbering.next:
                draft.edit(draft.header, {**header, "seedLength": numbering.next}, RENUMBER)
        else:
            numbering.place(entry)
    draft.aliases.clear()


class _Numbering:
    def __init__(self, draft: Draft) -> None:
        self.next = 0
        self._draft = draft
        self._seqs: dict[int, int] = {}
        self._chunks: set[int] = set()
        self._cites_chunks = False
        self._ids: dict[str, str] = {}
        self._dangled = False
        self._has_shifted = False

    def place(self, entry: Entry) -> None:
        self._has_shifted |= entry.seq != self.next
        self._cites_chunks = entry.type in ("assistant/message", MARKER)
        numbered = entry.type == "tool/result" and b"-tool-result-" in entry.raw
        if entry.cites or numbered or entry.type in _REFERRING:
            self._dangled = False
            value = entry.value()
            moved = self._moved(entry, value)
            if moved != value:
                entry.hold(encode_row(moved), moved)
            if self._dangled or (moved != value and not self._has_shifted):
                self._draft.note(DANGLING, entry)
        for offset in range(entry.count):
            self._seqs[entry.seq + offset] = self.next + offset
        if entry.type in CHUNK_TYPES:
            self._chunks.update(range(self.next, self.next + entry.count))
        entry.seq = self.next
        self.next += entry.count

    def _find(self, reference: Any) -> int | None:
        seq = as_count(reference)
        self._dangled |= seq is None
        found = [] if seq is None else self._find_all([seq])
        return found[0] if found else None

    def _find_all(self, cited: list[int]) -> list[int]:
        barred = () if self._cites_chunks else self._chunks  # They are no events once DSH has converted the log.
        seqs, aliases = self._seqs, self._draft.aliases
        moved = [seqs.get(aliases.get(seq, seq)) for seq in cited]
        found = [seq for seq in moved if seq is not None and seq not in barred]
        self._dangled |= len(found) < len(cited)
        return found

    def _moved(self, entry: Entry, value: Object) -> Object:
        moved = dict(value)
        if sources := as_list(value.get("sourceEventSeqs")):
            cited = cited_seqs(value)
            seqs = list(dict.fromkeys(self._find_all(cited)))
            if seqs != sources and (seqs != cited or seqs != sorted(seqs) or len(cited) < _count(sources)):
                moved["sourceEventSeqs"] = _as_ranges(seqs) if list in map(type, sources) else seqs
            if not seqs and entry.type != "assistant/message":
                del moved["sourceEventSeqs"]
        if entry.replaces and entry.type in MESSAGE_TYPES:
            operation = value["surfaceOp"]
            ends = {key: self._find(operation[key]) for key in self._draft.format.span_keys if key in operation}
            moved["surfaceOp"] = {**operation, **ends}
        if type(value.get("data")) is dict:
            moved["data"] = self._moved_payload(entry, value["data"])
        return moved

    def _moved_payload(self, entry: Entry, data: Object) -> Object:
        if entry.type == "tool/result":
            return self._with_moved_id(entry, data)
        if entry.type == MARKER:
            return self._moved_watermark(data)
        if entry.type == "developer/message" and "headerSeq" in data:
            return {**data, "headerSeq": self._find(data["headerSeq"])}
        data = map_references(entry.type, data, self._find)
        if self._dangled and entry.type == "command/done":
            return {key: field for key, field in data.items() if key != "sourceEventSeq"}
        return data

    def _moved_watermark(self, data: Object) -> Object:
        # A marker from before a conversion counts in the seqs of the older format.
        if as_count(data.get("sessionFormatVersion", 0)) != self._draft.format.version:
            return data
        through = self._find(data.get("throughSeq"))
        return {**data, "throughSeq": self.next - 1 if through is None else through}

    def _with_moved_id(self, entry: Entry, data: Object) -> Object:
        """A closer's id ends in its seq, and a pruned copy of it has the same id."""
        message = as_object(data.get("message"))
        own_id = as_string(message.get("id"))
        numbered = _NUMBERED_ID.fullmatch(own_id)
        if numbered and not entry.replaces and int(numbered[2]) == entry.seq:
            self._ids[own_id] = f"{numbered[1]}{self.next}"
        return {**data, "message": {**message, "id": self._ids[own_id]}} if own_id in self._ids else data


def _as_ranges(seqs: list[int]) -> list[int | list[int]]:
    """DSH writes a run of three or more as a pair, which only an increasing list may hold."""
    if any(one >= other for one, other in pairwise(seqs)):
        return list(seqs)
    packed: list[int | list[int]] = []
    for _, members in groupby(enumerate(seqs), lambda pair: pair[1] - pair[0]):
        packed += _as_range(seq for _, seq in members)
    return packed


def _as_range(run: Iterable[int]) -> list[int | list[int]]:
    seqs = list(run)
    return [[seqs[0], seqs[-1]]] if len(seqs) > 2 else list(seqs)
