"""The keys around a payload: type, time, and where a message goes on the surface."""

from itertools import islice

from dsh_triage.log.envelope import ENVELOPE_KEYS, source_ranges
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES
from dsh_triage.repair.mending.draft import (
    BOOKKEEPING,
    BRACKETS,
    DISPATCHES,
    MESSAGE_TYPES,
    STEP_CONTENT,
    Draft,
    Entry,
    Gap,
    Repair,
)
from dsh_triage.schema.event_types import KNOWN_TYPES
from dsh_triage.schema.shapes import INTEGER
from dsh_triage.schema.values import ABSENT, Object, as_count, as_list, as_object, as_string, is_text

ENVELOPE = Repair(
    "envelope", "A row's time or surface keys are lost or mistyped, or it has a key that no row may have."
)
LOST_TYPE = Repair("lost-type", "A row has lost its type, which its payload shows.")
LOST_PAYLOAD = Repair("lost-payload", "A row has lost its payload. It is rebuilt if other rows say what it held.")

_PACKED_KEYS = frozenset({"type", "seq0", "time0", "data"})
_NEEDS_PAYLOAD = BRACKETS | STEP_CONTENT | MESSAGE_TYPES | DISPATCHES | BOOKKEEPING | {"agent/inbox/spliced"}
_OLD_TYPES = CHUNK_TYPES | PAYLOADS[0].keys() | MESSAGE_TYPES
# A payload that has all of these keys is of that type. The first match counts.
_TELLTALES = {
    "tool-call-chunks": "dt args",
    "assistant/chunk": "turn step chunk",
    "agent/inbox/spliced": "target start",
    "assistant/attempt": "turn step stream",
    "tool/call": "turn step callId",
    "llm/retry": "retryId delayMs",
    "llm/retry-started": "retryId retry",
    "tool/ptc-dispatch": "subCallId content",
    "tool/ptc-dispatch-start": "subCallId",
    "turn/end": "turn reason",
    "request/header": "header reason",
    "compaction/summary": "compactionId summary",
    "compaction/prune": "shadowedSeqs",
    "request/context": "provider model contextWindow",
    "session-log-deepseek/delivery-accepted": "throughSeq",
    "subagent/catalog": "childId childCreatedAt",
    "subagent/descriptor": "version mode provider",
    "job/settled": "jobId finishedAt",
    "job/registered": "jobId",
    "working-directory/change": "cwd",
    "deliverables/presented": "callId files",
    "image/offload": "targets",
}
_LOOK_BACK = 5000


def mend_envelope(draft: Draft, entry: Entry, value: Object) -> None:
    """For the row that was last added to the draft. Its seq is left to `sequence`."""
    kind = entry.type
    usual = 4 if kind not in MESSAGE_TYPES else 5 if value.get("surfaceOp") == "append" else -1
    if (
        len(value) == usual
        and kind in KNOWN_TYPES
        and type(value.get("data")) is dict
        and type(value.get("time")) is int
        and "seq" in value
        and abs(value["time"]) < 2**53
    ):
        return
    if not kind or ("/" not in kind and "surfaceOp" in value):
        if guess := _type_of(draft, entry, as_object(value.get("data"))):
            value = {"type": guess} | value | {"type": guess}
            draft.edit(entry, value, LOST_TYPE)
            entry.seq = -1 if entry.stored_seq is None else entry.stored_seq
        elif not kind:
            _lose(draft, entry, LOST_TYPE)
            return
    kind, data = entry.type, value.get("data")
    known = kind in KNOWN_TYPES or kind in _OLD_TYPES
    if type(data) is not dict and kind == "session/end-seed":
        header = draft.header.value() if draft.header.raw else {}
        is_cut = header.get("isSeeded") is True and all(each.type != kind for each in draft.earlier(entry))
        draft.edit(entry, value := {**value, "data": {"inherited": True} if is_cut else {}}, LOST_PAYLOAD)
    elif type(data) is not dict and known and (data is None or kind in _NEEDS_PAYLOAD or draft.format.is_closed):
        _lose(draft, entry, LOST_PAYLOAD)
        return
    mended = _mended(draft, entry, value, known)
    if mended.keys() != value.keys() or any(mended[key] is not value[key] for key in mended):
        draft.edit(entry, mended, ENVELOPE)


def _lose(draft: Draft, entry: Entry, repair: Repair) -> None:
    if entry.type not in PACKED_TYPES:
        draft.link(Gap(entry.seq, 1, entry.type or None), entry)
    draft.drop(entry, repair)


def _mended(draft: Draft, entry: Entry, value: Object, known: bool) -> Object:
    packed = entry.type in PACKED_TYPES
    mended = {key: field for key, field in value.items() if key in (_PACKED_KEYS if packed else ENVELOPE_KEYS)}
    if INTEGER.faults(mended.get(clock := "time0" if packed else "time")):
        mended[clock] = entry.previous.time() or _created_at(draft)
    mended.setdefault("data", {})
    if mended.get("ignorable", True) is not True:
        del mended["ignorable"]
    if entry.type in MESSAGE_TYPES:
        mended["surfaceOp"] = _surface_operation(draft, entry, mended.get("surfaceOp"))
    elif known:
        mended.pop("surfaceOp", None)
        mended.pop("sourceEventSeqs", None)
    sources = mended.get("sourceEventSeqs", ABSENT)
    if sources is not ABSENT:
        is_reply = entry.type == "assistant/message"
        sound = [source for source in as_list(sources) if any(source_ranges([source]))]
        if (is_reply and not draft.format.has_chunks) or not (sound or (is_reply and sources == [])):
            del mended["sourceEventSeqs"]
        elif len(sound) < len(sources):
            mended["sourceEventSeqs"] = sound
    return mended


def _created_at(draft: Draft) -> int:
    return as_count(draft.header.value().get("createdAt")) or 0 if draft.header.raw else 0


def _surface_operation(draft: Draft, entry: Entry, operation: object) -> object:
    if operation == "append" or entry.type == "assistant/message":
        return operation if operation == "append" or (draft.format.has_chunks and type(operation) is dict) else "append"
    start, end = draft.format.span_keys
    found = as_object(operation)
    ends = [as_count(found.get(key, found.get(other))) for key, other in (("startSeq", "start"), ("endSeq", "end"))]
    if None not in ends and found == {"op": "replace", start: ends[0], end: ends[1]}:
        return operation
    if None in ends and entry.previous.type in ("compaction/prune", "compaction/summary"):
        span = as_object(entry.previous.data().get("shadowedRange"))
        ends = [as_count(span.get("start")), as_count(span.get("end"))]
    return "append" if None in ends else {"op": "replace", start: ends[0], end: ends[1]}


def _type_of(draft: Draft, entry: Entry, data: Object) -> str | None:
    message = as_object(data.get("message"))
    if is_text(role := message.get("role")):
        return "tool/result" if as_object(message.get("source")).get("kind") == "tool" else f"{role}/message"
    if data.keys() >= {"content", "source"}:
        return "user/message"
    if entry.type:
        return None
    for kind, keys in _TELLTALES.items():
        if data.keys() >= set(keys.split()):
            return kind.replace("tool/ptc-dispatch", draft.format.dispatch_type)
    for own_keys, family in (({"turn", "step"}, "step"), ({"compactionId", "turn"}, "compaction")):
        if data.keys() - {"error", "sourceCommandId"} == own_keys:
            pair = f"{family}/start", f"{family}/end"
            latest = next((each.type for each in islice(draft.earlier(entry), _LOOK_BACK) if each.type in pair), "")
            return pair[latest == pair[0]]
    if "texts" in data:
        started = as_object(entry.previous.data().get("chunk")) if entry.previous.raw else {}
        return f"{as_string(started.get('blockType')) or 'text'}-chunks"
    fitting = [kind for kind, shape in PAYLOADS[2].items() if not shape.faults(data)]
    return fitting[0] if len(fitting) == 1 else None
