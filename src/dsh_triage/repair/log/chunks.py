"""The chunk rows of v0 and v1. Of a reply that was cut off, they are the only copy."""

from itertools import islice, takewhile

from dsh_triage.language import tr
from dsh_triage.log.old.packed import PIECES_KEY, pieces, times_fit
from dsh_triage.log.rows import PACKED_TYPES
from dsh_triage.repair.log.draft import BRACKETS, Draft, Entry, Repair
from dsh_triage.schema.values import Object, as_count, as_integer, as_list, as_object, as_string, is_text

CHUNK_FIELDS = Repair(
    "chunk-fields",
    tr("A chunk that has its text is given the index, times or id that it lacks."),
    ("old-chunk", "old-stream-invalid", "invalid-row"),
)

_LOOK_BACK = 5000


def block_start_before(draft: Draft, entry: Entry) -> Object:
    """The chunk that began the latest block, if the step has one."""
    in_step = takewhile(lambda each: each.type not in BRACKETS, islice(draft.earlier(entry), _LOOK_BACK))
    chunks = (as_object(each.data().get("chunk")) for each in in_step if b'"block-start"' in each.raw)
    return next(chunks, {})


def repair_chunk(draft: Draft, entry: Entry) -> bool:
    """For a chunk row that fails the check: whether it has a text, and has been rebuilt around that."""
    value, start = entry.value(), block_start_before(draft, entry)
    data = as_object(value.get("data"))
    rebuilt = _run(entry, data, start) if entry.type in PACKED_TYPES else _delta(as_object(data.get("chunk")), start)
    repaired = {"turn": entry.turn, "step": entry.step, **rebuilt}
    if not rebuilt or repr(repaired) == repr({key: data.get(key) for key in repaired | data}):
        return False
    draft.edit(entry, {**value, "data": repaired}, CHUNK_FIELDS)
    return True


def _index(part: Object, start: Object) -> int:
    own = as_count(part.get("index"))
    return own if own is not None else as_count(start.get("index")) or 0


def _call(part: Object, index: int) -> Object:
    name = {"name": part["name"]} if is_text(part.get("name")) else {}
    return {"id": as_string(part.get("id")) or f"call_triage_{index}", **name}


def _run(entry: Entry, run: Object, start: Object) -> Object:
    key, index = PIECES_KEY[entry.type], _index(run, start)
    texts = [as_string(piece) for piece in pieces(entry.type, run) or [run.get(key)]]
    gaps = [as_integer(gap) or 0 for gap in as_list(run.get("dt"))]
    if len(gaps) != len(texts) - 1 or not times_fit(entry.time(), gaps):
        gaps = [0] * (len(texts) - 1)
    call = _call(run, index) if key == "args" else {}
    return {"index": index, "dt": gaps, **call, key: texts} if any(texts) else {}


def _delta(chunk: Object, start: Object) -> Object:
    index = _index(chunk, start)
    if type(text := chunk.get("argumentsDelta")) is str:
        return {"chunk": {"type": "tool-call-delta", "index": index, **_call(chunk, index), "argumentsDelta": text}}
    if type(text := chunk.get("text")) is str:
        is_reasoning = chunk.get("type") == "reasoning-delta" or start.get("blockType") == "reasoning"
        return {"chunk": {"type": "reasoning-delta" if is_reasoning else "text-delta", "index": index, "text": text}}
    return {}
