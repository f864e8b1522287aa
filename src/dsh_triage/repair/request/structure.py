"""Repairs of a history's form, which keep every word."""

from dsh_triage.catalogue import request as kinds
from dsh_triage.language import tr
from dsh_triage.log.messages import blocks_of
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.draft import Draft, Repair
from dsh_triage.repair.request.conversation import (
    Blocks,
    Conversation,
    in_words,
    store,
    stored_content,
)
from dsh_triage.rules.next_request import history
from dsh_triage.rules.next_request.history import REPLY, RESULT, fault_of
from dsh_triage.rules.next_request.pairing import CallStep
from dsh_triage.rules.next_request.request import RequestFault
from dsh_triage.schema.values import as_list, as_object

RESULTS_FIRST = Repair("results-first", tr("A message between a tool call and its result is moved behind the results."))
RETOLD = Repair("retold-as-text", tr("What the provider cannot take as a call or a result is sent as text, in full."))
PLAIN_BLOCKS = Repair("plain-blocks", tr("Content that DSH cannot send becomes text with the same words."))
FILLED = Repair(
    "filled-message", tr("A message that would be sent empty gives way to a note, with any reasoning it has.")
)
REASONING = Repair(
    "placeholder-reasoning", tr("A reply with tool calls and no reasoning is given a placeholder for it.")
)
PLAIN_REFERENCE = Repair("plain-reference", tr("In a tool result, `$ref` becomes `ref`."))
UNSIGNED = Repair("drop-signatures", tr("Earlier replies are sent back without their signatures. Every word stays."))


def repair_call_order(conversation: Conversation, fault: RequestFault) -> None:
    steps = conversation.request.broken_steps
    movable = [step for step in steps if _can_be_moved(step)]
    if movable:
        conversation.amendment.redraft(lambda draft: _move_behind_results(draft, movable))
    else:
        _retell(conversation, fault, conversation.spans(fault.nodes))


def _can_be_moved(step: CallStep) -> bool:
    if step.reply is None or step.is_unanswered:
        return False
    return not any(node.role == REPLY or node.traits & history.REPLACES for node in step.between)


def _move_behind_results(draft: Draft, steps: list[CallStep]) -> None:
    entries = {entry.line: entry for entry in draft.entries()}
    for step in steps:
        last = reply = entries[step.first.line]
        for entry in draft.later(reply):
            if entry.type == "step/end":
                break
            if entry.type == "tool/result" and not entry.replaces:
                last = entry
        for node in reversed(step.between):
            draft.move(entries[node.line], last.next, RESULTS_FIRST)


def _retell(conversation: Conversation, fault: RequestFault, spans: list[list[history.Node]]) -> None:
    conversation.retell(RETOLD, fault.kind, spans, conversation.contents(node for span in spans for node in span))


def repair_foreign_blocks(conversation: Conversation, fault: RequestFault) -> None:
    prompts = [node for node in fault.nodes if node.role not in (REPLY, RESULT)]
    conversation.retell(PLAIN_BLOCKS, fault.kind, [[node] for node in prompts], conversation.contents(prompts))
    changes = {REPLY: _plain_reply, RESULT: _plain_result}
    conversation.rewrite(PLAIN_BLOCKS, {node.line: changes[node.role] for node in fault.nodes if node.role in changes})


def _plain_reply(blocks: Blocks) -> Blocks:
    return [in_words(block) if fault_of(block, is_reply=True) else block for block in blocks]


def _plain_result(blocks: Blocks) -> Blocks:
    return [in_words(block) if fault_of(block, is_reply=False) else block for block in blocks]


def repair_empty_messages(conversation: Conversation, fault: RequestFault) -> None:
    contents = conversation.contents(fault.nodes)
    for node in fault.nodes:
        if node.size:
            conversation.retell(FILLED, fault.kind, [[node]], contents)
        else:
            conversation.say(FILLED, fault.kind, [placeholders.text("an empty message was here.")], [node])


def repair_missing_reasoning(conversation: Conversation, fault: RequestFault) -> None:
    """pi-ai sends back only the reasoning of the same model, so another model's calls are retold instead."""
    request = conversation.request
    if foreign := [node for node in fault.nodes if request.drops_reasoning_of(node)]:
        _retell(conversation, fault, conversation.spans(foreign))
    else:
        lines = {node.line for node in fault.nodes}
        conversation.amendment.redraft(lambda draft: _add_reasoning(draft, lines))


def repair_schema_references(conversation: Conversation, fault: RequestFault) -> None:
    def plain(blocks: Blocks) -> Blocks:
        texts = blocks_of(blocks, "text")
        return [{**each, "text": each["text"].replace("$ref", "ref")} if each in texts else each for each in blocks]

    conversation.rewrite(PLAIN_REFERENCE, {node.line: plain for node in fault.nodes})


def drop_signatures(conversation: Conversation, fault: RequestFault) -> None:
    """Without its replay state, DSH sends a reply as it would another model's."""
    lines = {node.line for node in fault.nodes}

    def edit(draft: Draft) -> None:
        for entry in draft.entries({"assistant/message"}):
            if entry.line in lines:
                value = entry.value()
                as_object(as_object(value["data"].get("message")).get("source")).pop("replayState", None)
                store(draft, entry, value, UNSIGNED)

    conversation.amendment.redraft(edit)


def _add_reasoning(draft: Draft, lines: set[int]) -> None:
    for entry in draft.entries({"assistant/message"}):
        if entry.line not in lines:
            continue
        value = entry.value()
        stored_content(entry, value).insert(0, {**placeholders.text("no reasoning was recorded."), "type": "reasoning"})
        # The replay state has an entry for each block, and DSH ignores all of it if they do not match.
        state = as_object(as_object(as_object(value["data"].get("message")).get("source")).get("replayState"))
        is_chat = as_object(state.get("response")).get("api") == "openai-completions"
        field = {"thinkingSignature": "reasoning_content"} if is_chat else {}
        as_list(state.get("blocks")).insert(0, {"type": "reasoning", **field})
        store(draft, entry, value, REASONING)


BY_KIND = {
    kinds.CALL_ORDER: repair_call_order,
    kinds.FOREIGN_BLOCK: repair_foreign_blocks,
    kinds.EMPTY_MESSAGE: repair_empty_messages,
    kinds.REASONING_MISSING: repair_missing_reasoning,
    kinds.RESULT_REFERENCE: repair_schema_references,
    kinds.REASONING_SIGNATURE: drop_signatures,
}
