"""Every place that holds the id of a tool call, or of a call made from model-written code."""

from collections.abc import Iterator, Mapping

from dsh_triage.language import tr
from dsh_triage.log.messages import blocks_of
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.draft import DISPATCHES, Draft, Entry, Repair
from dsh_triage.repair.log.streams import chunks_before, stream_parts
from dsh_triage.schema.event_types import CALL_MENTIONS
from dsh_triage.schema.values import Object, as_object, as_string, is_text

CLOSER_ID = Repair(
    "not-started-result",
    tr("A result that calls its call not started gets the id that DSH demands or, if it did start, no error code."),
    ("fork-result", "old-repair-id"),
)

MENTIONING = DISPATCHES | CALL_MENTIONS


def _streamed_calls(data: Object) -> Iterator[tuple[str, Object]]:
    """The index of each piece of a call in a stream, and the object that holds its id."""
    for part in stream_parts(data):
        block = as_object(part.get("block"))
        if block.get("type") == "tool-call":
            yield repr(part.get("index")), block
        elif "args" in part or part.get("type") == "tool-call-delta":
            yield repr(part.get("index")), part


def rename_calls(draft: Draft, reply: Entry, calls: Mapping[int, tuple[Object, Repair]]) -> None:
    """Give the calls at these positions in a reply, and their pieces in its stream, these ids and names."""
    positions: dict[str, int] = {}
    for entry in [*chunks_before(draft, reply), reply]:
        value = entry.value()
        data = value["data"]
        holders = [(positions.setdefault(index, len(positions)), held) for index, held in _streamed_calls(data)]
        if entry is reply:
            holders += enumerate(blocks_of((as_object(data.get("message")) or data).get("content"), "tool-call"))
        repairs = []
        for position, holder in holders:
            if position in calls:
                call, repair = calls[position]
                keys = ("id", "name") if "name" in holder or "arguments" in holder else ("id",)
                if any(holder.get(key) != call[key] for key in keys):
                    holder.update({key: call[key] for key in keys})
                    repairs.append(repair)
        for repair in dict.fromkeys(repairs):
            draft.edit(entry, value, repair)


def rename_unanswered_chunks(draft: Draft, rows: list[Entry], repair: Repair) -> None:
    """Before V4 even a call in a failed attempt needs an id."""
    for entry in rows if draft.format.is_converted else ():
        if (entry.type in CHUNK_TYPES or entry.type == "assistant/attempt") and b"tool-call" in entry.raw:
            value = entry.value()
            for index, holder in _streamed_calls(as_object(value["data"])):
                if not is_text(holder.get("id")) and holder.get("type") != "tool-call-delta":
                    holder["id"] = f"call_triage_{index}"
                    draft.edit(entry, value, repair)


def rename_result(draft: Draft, result: Entry, value: Object, call_id: str, repair: Repair) -> None:
    data = value["data"]
    message = as_object(data.get("message"))
    places = [(data, "callId")]
    if message:
        holder = message if draft.format.has_tool_role else message["content"][0]
        places = [(message["source"], "callId"), (holder, "toolCallId")]
    if all(holder.get(key) == call_id for holder, key in places):
        return
    for holder, key in places:
        holder[key] = call_id
    if (own_id := as_string(message.get("id"))).startswith(placeholders.INTERRUPTED_ID):
        message["id"] = f"{placeholders.INTERRUPTED_ID}{call_id}-{own_id.rpartition('-')[2]}"
    draft.edit(result, value, repair)


def repair_closer(draft: Draft, result: Entry, call_id: str, *, was_started: bool) -> None:
    """DSH dictates the id of a result which says that its call never started."""
    if b"TOOL_NOT_STARTED" not in result.raw:
        return
    value = result.value()
    data = value["data"]
    message = as_object(data.get("message"))
    own_id = as_string(message.get("id"))
    if not message or as_object(data.get("error")).get("code") != "TOOL_NOT_STARTED":
        return
    if own_id.startswith(placeholders.FORKED_ID) and not draft.format.is_converted:
        draft.update(result, CLOSER_ID, message={**message, "id": f"{placeholders.FORKED_ID}{call_id}-{result.seq}"})
    elif was_started and draft.format.is_closed and not own_id.startswith(placeholders.INTERRUPTED_ID):
        del data["error"]
        draft.edit(result, value, CLOSER_ID)


def rename_mention(draft: Draft, entry: Entry, names: Mapping[str, tuple[str, Repair]]) -> None:
    value = entry.value()
    data = as_object(value["data"])
    for holder in (data, as_object(data.get("toolCall"))):
        for key in ("callId", "rootCallId", "parentCallId"):
            old = holder.get(key)
            if type(old) is str and old in names and names[old][0] != old:
                holder[key], repair = names[old]
                draft.edit(entry, value, repair)


def rename_mentions(draft: Draft, rows: list[Entry], starts: Mapping[Entry, tuple[str, str, Repair]]) -> None:
    """A job, an approval or a dispatch means the latest call that was started under the id it gives."""
    names: dict[str, tuple[str, Repair]] = {}
    for entry in rows:
        if entry in starts:
            old, new, repair = starts[entry]
            names[old] = (new, repair)
        elif entry.type in MENTIONING:
            rename_mention(draft, entry, names)
