"""A plugin takes messages back by putting an empty reply in their place. DSH lets only a user's message do that."""

from dsh_triage.language import tr
from dsh_triage.log.messages import blocks_of, message_of
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.renumber import cited_seqs
from dsh_triage.schema.values import Object, as_list, as_object, as_string

REWIND = Repair(
    "rewind-marker",
    tr("A plugin's rewind is restated in the form that DSH accepts. What it took back stays taken back."),
    ("old-chunk-references", "turn-scope", "step-outside-turn", "source-seqs", "surface-sources"),
)

_END_KEYS = ("startSeq", "endSeq", "start", "end")


def says_nothing(message: Object) -> bool:
    content = message.get("content")
    return not content or all(block == {"type": "text", "text": ""} for block in as_list(content) or [content])


def replaces_on_purpose(reply: Object) -> bool:
    """Whether a reply is a plugin's marker, and not a real one whose `surfaceOp` is damaged."""
    operation, data = as_object(reply.get("surfaceOp")), as_object(reply.get("data"))
    ends = [operation[key] for key in _END_KEYS if key in operation]
    if not ends or type(data.get("message")) is not dict:
        return False
    cited = cited_seqs(reply)
    return (says_nothing(data["message"]) and not data.get("stream")) or all(end in cited for end in ends)


def repair_rewinds(draft: Draft) -> None:
    for entry in draft.entries({"assistant/message"}):
        if entry.replaces:
            _restate(draft, entry)


def _restate(draft: Draft, entry: Entry) -> None:
    value = entry.value()
    message = message_of(entry.type, value["data"])
    source = as_object(message.get("source"))
    plugin = as_string(source.get("plugin")) or as_string(source.get("provider")) or placeholders.UNKNOWN
    marker = {
        "id": as_string(message.get("id")) or placeholders.message_id("rewind", entry.seq),
        "role": "user",
        "content": [],
        "source": placeholders.plugin_source(draft.format, plugin),
    }
    if says_nothing(message):
        _drop_brackets_around(draft, entry)
    elif _lies_in_a_turn(draft, entry) or blocks_of(message["content"], "tool-call"):
        # It rewrites a reply. So the marker clears the span, and the reply follows as one of its own.
        span = {key: value.pop(key) for key in ("sourceEventSeqs", "surfaceOp") if key in value}
        draft.add("user/message", marker | {"id": placeholders.message_id("rewind", entry.seq)}, entry, REWIND, **span)
        draft.edit(entry, {**value, "surfaceOp": "append"}, REWIND)
        return
    else:
        marker["content"] = message["content"]
        _drop_brackets_around(draft, entry)
    draft.edit(entry, {**value, "type": "user/message", "data": marker}, REWIND)


def _lies_in_a_turn(draft: Draft, entry: Entry) -> bool:
    return next((each.type for each in draft.earlier(entry) if each.type.startswith("turn/")), "") == "turn/start"


def _drop_brackets_around(draft: Draft, marker: Entry) -> None:
    """A step or turn that holds nothing else was only there because a reply needs one."""
    for scope in ("step", "turn"):
        if (marker.previous.type, marker.next.type) == (f"{scope}/start", f"{scope}/end"):
            draft.drop(marker.previous, REWIND)
            draft.drop(marker.next, REWIND)
