"""The keys around a payload: type, time, and where a message goes on the surface."""

from dsh_triage.language import tr
from dsh_triage.log.envelope import ENVELOPE_KEYS, are_plain_seqs, source_ranges
from dsh_triage.log.old.packed import PIECES_KEY
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES
from dsh_triage.repair.log.draft import (
    BRACKETS,
    DISPATCHES,
    MESSAGE_TYPES,
    STEP_CONTENT,
    Draft,
    Entry,
    Gap,
    Repair,
)
from dsh_triage.repair.log.retyping import true_type
from dsh_triage.repair.log.rewinds import replaces_on_purpose
from dsh_triage.repair.log.spelling import MISSPELT_KEY, respell
from dsh_triage.rules.web_view import PERMISSIONS
from dsh_triage.schema.event_types import BOOKKEEPING, KNOWN_TYPES, MESSAGE_LISTS
from dsh_triage.schema.shapes import INTEGER
from dsh_triage.schema.values import ABSENT, Object, as_count, as_list, as_object, same

ENVELOPE = Repair(
    "envelope",
    tr("A row's time or surface keys are lost or mistyped, or it has a key that no row may have."),
    ("old-envelope", "invalid-row", "surface-op", "surface-op-misplaced", "source-seqs"),
)
LOST_TYPE = Repair(
    "lost-type",
    tr("A row has lost its type, or has a wrong one, and its payload shows the right one."),
    ("invalid-row", "unknown-event-type", "retired-event-type", "surface-op-misplaced"),
)
LOST_PAYLOAD = Repair(
    "lost-payload", tr("A row has lost its payload. It is rebuilt if other rows say what it held."), ("event-data",)
)

_PACKED_KEYS = frozenset({"type", "seq0", "time0", "data"})
_NEEDS_PAYLOAD = BRACKETS | STEP_CONTENT | MESSAGE_TYPES | DISPATCHES | BOOKKEEPING | {"agent/inbox/spliced"}
_OLD_TYPES = CHUNK_TYPES | PAYLOADS[0].keys() | MESSAGE_TYPES
_CONTENT_KEYS = {
    **dict.fromkeys(MESSAGE_TYPES, ("message",)),
    **{kind: (key,) for kind, key in (PIECES_KEY | MESSAGE_LISTS).items()},
    "user/message": ("content",),
    "assistant/chunk": ("chunk",),
}


def repair_envelope(draft: Draft, entry: Entry, value: Object) -> None:
    """For the row that was last added to the draft. Its seq is left to `sequence`."""
    if "data" not in value and respell(value, "data"):
        draft.edit(entry, value, MISSPELT_KEY)
    if type(value.get("data")) is dict and respell(value["data"], *_CONTENT_KEYS.get(entry.type, ())):
        draft.edit(entry, value, MISSPELT_KEY)
    if kind := true_type(draft, entry, value):
        draft.edit(entry, value := {"type": kind} | value | {"type": kind}, LOST_TYPE)
        entry.seq = -1 if entry.stored_seq is None else entry.stored_seq
    if not entry.type:
        _lose(draft, entry, LOST_TYPE)
        return
    if _is_usual(draft, entry.type, value):
        return
    kind, data = entry.type, value.get("data")
    known = kind in KNOWN_TYPES or kind in _OLD_TYPES
    if type(data) is not dict and kind == "session/end-seed":
        header = draft.header.value() if draft.header.raw else {}
        is_cut = header.get("isSeeded") is True and all(each.type != kind for each in draft.earlier(entry))
        draft.edit(entry, value := {**value, "data": {"inherited": True} if is_cut else {}}, LOST_PAYLOAD)
    elif type(data) is not dict and kind in PERMISSIONS:
        draft.edit(entry, value := {**value, "data": {}}, LOST_PAYLOAD)  # `repair_permissions` fills it.
    elif type(data) is not dict and known and (data is None or kind in _NEEDS_PAYLOAD or draft.format.is_closed):
        _lose(draft, entry, LOST_PAYLOAD)
        return
    repaired = _repaired(draft, entry, value, known)
    if repaired.keys() != value.keys() or any(not same(repaired[key], value[key]) for key in repaired):
        draft.edit(entry, repaired, ENVELOPE)


def _is_usual(draft: Draft, kind: str, value: Object) -> bool:
    """Whether the envelope is as DSH writes nearly all."""
    seq_key, time_key = ("seq0", "time0") if kind in PACKED_TYPES else ("seq", "time")
    keys = 4
    if kind in MESSAGE_TYPES:
        may_cite = kind != "assistant/message" or draft.format.has_chunks
        keys = 5 + (may_cite and are_plain_seqs(value.get("sourceEventSeqs")))
    return (
        len(value) == keys
        and (keys == 4 or value.get("surfaceOp") == "append")
        and (kind in KNOWN_TYPES or kind in CHUNK_TYPES)
        and type(value.get("data")) is dict
        and seq_key in value
        and bool(INTEGER.fits(value.get(time_key)))
    )


def _lose(draft: Draft, entry: Entry, repair: Repair) -> None:
    if entry.type not in PACKED_TYPES:
        draft.link(Gap(entry.seq, 1, entry.type or None), entry)
    draft.drop(entry, repair)


def _repaired(draft: Draft, entry: Entry, value: Object, known: bool) -> Object:
    packed = entry.type in PACKED_TYPES
    repaired = {key: field for key, field in value.items() if key in (_PACKED_KEYS if packed else ENVELOPE_KEYS)}
    if INTEGER.faults(repaired.get(clock := "time0" if packed else "time")):
        repaired[clock] = entry.previous.time() or _created_at(draft)
    repaired.setdefault("data", {})
    if repaired.get("ignorable", True) is not True:
        del repaired["ignorable"]
    is_reply = entry.type == "assistant/message" and not replaces_on_purpose(repaired)
    if is_reply:
        repaired["surfaceOp"] = "append"
    elif entry.type in MESSAGE_TYPES:
        repaired["surfaceOp"] = _surface_operation(draft, entry, repaired.get("surfaceOp"))
    elif known:
        repaired.pop("surfaceOp", None)
        repaired.pop("sourceEventSeqs", None)
    sources = repaired.get("sourceEventSeqs", ABSENT)
    if sources is not ABSENT:
        sound = [source for source in as_list(sources) if any(source_ranges([source]))]
        if (is_reply and not draft.format.has_chunks) or not (sound or (is_reply and sources == [])):
            del repaired["sourceEventSeqs"]
        elif len(sound) < len(sources):
            repaired["sourceEventSeqs"] = sound
    return repaired


def _created_at(draft: Draft) -> int:
    return as_count(draft.header.value().get("createdAt")) or 0 if draft.header.raw else 0


def _surface_operation(draft: Draft, entry: Entry, operation: object) -> object:
    if operation == "append":
        return operation
    start, end = draft.format.span_keys
    found = as_object(operation)
    ends = [as_count(found.get(key, found.get(other))) for key, other in (("startSeq", "start"), ("endSeq", "end"))]
    if None not in ends and found == {"op": "replace", start: ends[0], end: ends[1]}:
        return operation
    if None in ends and entry.previous.type in ("compaction/prune", "compaction/summary"):
        span = as_object(entry.previous.data().get("shadowedRange"))
        ends = [as_count(span.get("start")), as_count(span.get("end"))]
    return "append" if None in ends else {"op": "replace", start: ends[0], end: ends[1]}
