"""Changes the id, name or arguments of tool calls, in every row that repeats them."""

import hashlib
import re
from collections.abc import Callable

from dsh_triage.catalogue import request as kinds
from dsh_triage.language import tr
from dsh_triage.log.messages import blocks_of, result_of
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.call_ids import rename_mentions, rename_result
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.surrogates import LONE_SURROGATE, repair_surrogates
from dsh_triage.repair.request.conversation import Conversation, store, stored_content
from dsh_triage.rules.next_request.history import PLAIN_ID, PLAIN_NAME, escapes_half_a_character
from dsh_triage.rules.next_request.request import RequestFault
from dsh_triage.schema import values
from dsh_triage.schema.values import Object, as_object, as_string, dump_json, parse_json

CALL_NAME = Repair("placeholder-name", tr("A tool call whose name the provider refuses is given one that it takes."))
CALL_ID = Repair(
    "plain-call-id", tr("A tool call whose id the provider refuses gets a new one, and so does its result.")
)

_NEW_ID_LENGTH = 24

RowChange = Callable[[Object, Entry], Object]
"""Gives the fields to set in a call of this reply."""


def repair_call_names(conversation: Conversation, fault: RequestFault) -> None:
    def change(call: Object, _: Entry) -> Object:
        name = as_string(call.get("name"))
        if PLAIN_NAME.fullmatch(name):
            return {}
        return {"name": "_".join(PLAIN_NAME.findall(name))[:64] or placeholders.UNKNOWN_TOOL}

    conversation.amendment.redraft(lambda draft: _change_calls(draft, fault, change, CALL_NAME))


def repair_call_ids(conversation: Conversation, fault: RequestFault) -> None:
    """A limit of 0 means that the ids are repeats."""

    def change(call: Object, reply: Entry) -> Object:
        if len(call["id"]) <= fault.limit and PLAIN_ID.fullmatch(call["id"]):
            return {}
        digest = hashlib.sha256(ascii((reply.line, call["id"])).encode()).hexdigest()
        return {"id": digest[: min(fault.limit or _NEW_ID_LENGTH, _NEW_ID_LENGTH)]}

    conversation.amendment.redraft(lambda draft: _change_calls(draft, fault, change, CALL_ID))


def repair_half_characters(conversation: Conversation, fault: RequestFault) -> None:
    def change(call: Object, _: Entry) -> Object:
        arguments = as_string(call.get("arguments"))
        if not escapes_half_a_character(arguments):
            return {}
        return {"arguments": dump_json(_whole(parse_json(arguments.encode())))}

    def edit(draft: Draft) -> None:
        repair_surrogates(draft)
        _change_calls(draft, fault, change, LONE_SURROGATE)

    conversation.amendment.redraft(edit)


def _whole(value: object) -> object:
    if isinstance(value, dict):
        return {key: _whole(field) for key, field in value.items()}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return values.LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def _change_calls(draft: Draft, fault: RequestFault, change: RowChange, repair: Repair) -> None:
    lines = {node.line for node in fault.nodes}
    changed: dict[str, Object] = {}
    new_ids: dict[int, str] = {}
    """By the seq of a result, since its pruned copy may lie turns later."""
    starts: dict[Entry, tuple[str, str, Repair]] = {}
    for entry in draft.entries():
        if entry.type == "step/start":
            changed.clear()
        elif entry.type == "assistant/message" and entry.line in lines:
            changed |= _change_reply(draft, entry, change, repair)
        elif entry.type == "tool/call":
            old = entry.data()["callId"]
            fields = dict(changed.get(old, {}))
            starts[entry] = old, fields.pop("id", old), repair
            draft.update(entry, repair, callId=starts[entry][1], **fields)
        elif entry.type == "tool/result" and (changed or entry.replaces):
            value = entry.value()
            old = result_of(value["data"]).call_id
            if entry.replaces:
                new = new_ids.get(value["surfaceOp"][draft.format.span_keys[0]])
            else:
                new = changed.get(old, {}).get("id")
            if new:
                new_ids[entry.seq] = new
                message = as_object(value["data"].get("message"))
                if own_id := as_string(message.get("id")):
                    message["id"] = re.sub(f"(?<=^forked-tool-result-){re.escape(old)}", new, own_id)
                rename_result(draft, entry, value, new, repair)
    rename_mentions(draft, list(draft.entries()), starts)


def _change_reply(draft: Draft, reply: Entry, change: RowChange, repair: Repair) -> dict[str, Object]:
    value, changed = reply.value(), {}
    for call in blocks_of(stored_content(reply, value), "tool-call"):
        if fields := change(call, reply):
            changed[call["id"]] = fields
            call.update(fields)
    if changed:
        store(draft, reply, value, repair)
    return changed


BY_KIND = {
    kinds.HALF_CHARACTER: repair_half_characters,
    kinds.CALL_NAME: repair_call_names,
    kinds.CALL_ID: repair_call_ids,
}
