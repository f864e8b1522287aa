"""Replies whose row is lost. In v0 and v1 their chunks may still hold them."""

from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.messages import blocks_of
from dsh_triage.repair.log import nouns, placeholders
from dsh_triage.repair.log.draft import GAP, Draft, Entry, Repair
from dsh_triage.repair.log.messages import latest_route
from dsh_triage.repair.log.streams import ends_a_whole_reply, finished_blocks
from dsh_triage.schema.values import Object, as_object

LOST_REPLY = Repair(
    "lost-reply",
    tr("A lost reply is restored from its chunks. Without them, a placeholder makes its calls."),
    ("tool-not-advertised",),
)


def add_reply(draft: Draft, before: Entry, place: Object, content: list[Any], *, is_restored: bool) -> Entry:
    """`is_restored` says that the content is the lost reply's own, so that nothing is missing any more."""
    message = {
        "role": "assistant",
        "content": content,
        "source": {"kind": "model", **latest_route(draft, before)},
        "id": placeholders.message_id("reply", before.seq),
    }
    data: Object = {**place, "message": message} | ({} if draft.format.has_chunks else {"stream": []})
    envelope: Object = {"surfaceOp": "append"} | ({"sourceEventSeqs": []} if draft.format.has_chunks else {})
    gap = draft.gap_before(before, "assistant/message")
    if gap and is_restored:
        return draft.rebuild("assistant/message", data, gap, LOST_REPLY, **envelope)
    if not gap and not is_restored:
        draft.missing[nouns.REPLY] += 1
    return draft.add("assistant/message", data, before, LOST_REPLY, **envelope)


def restore_streamed_replies(draft: Draft) -> None:
    """Those that made no call. A turn that was stopped may rightly lack the reply to its last whole stream."""
    for end in draft.entries({"step/end"}) if draft.format.has_chunks else ():
        last = next(each for each in draft.earlier(end) if each.type != GAP)
        if not ends_a_whole_reply(last):
            continue
        reason = as_object(end.next.data().get("reason")) if end.next.type == "turn/end" else {}
        content = finished_blocks(draft, end)
        is_due = draft.gap_before(end, "assistant/message") or reason.get("kind") == "completed"
        if is_due and content and not blocks_of(content, "tool-call"):
            add_reply(draft, end, {"turn": end.turn, "step": end.step}, content, is_restored=True)
