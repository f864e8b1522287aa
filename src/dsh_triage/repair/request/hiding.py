"""Repairs that take text out of what the model sees. Each quotes it."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, dropwhile

from dsh_triage.catalogue import request as kinds
from dsh_triage.language import tr
from dsh_triage.log.messages import blocks_of, text_of
from dsh_triage.problem import Problem
from dsh_triage.repair.amendment import Amendment
from dsh_triage.repair.log import nouns, placeholders
from dsh_triage.repair.log.account import Loss, Quote
from dsh_triage.repair.log.draft import Draft, Repair
from dsh_triage.repair.request.conversation import (
    Blocks,
    Conversation,
    as_input,
    quote_of,
    retold,
    text_block,
)
from dsh_triage.rules.next_request.faults import SHARE_OF_CONTEXT
from dsh_triage.rules.next_request.finder import overlong_in_queue
from dsh_triage.rules.next_request.guesses import next_guess
from dsh_triage.rules.next_request.history import PROMPT, REPLY, RESULT, SYSTEM, Node
from dsh_triage.rules.next_request.request import RequestFault
from dsh_triage.schema.values import as_object

HIDDEN = Repair("hide-refused", tr("What the provider most likely refused gives way to a note."))
GIVEN_BACK = Repair("give-back", tr("What the last guess hid was not the cause, so the model sees it again."))
SHORTENED = Repair("shorten-message", tr("The largest messages keep only their beginning and their end."))
FORGOTTEN = Repair("hide-oldest", tr("Shortening is not enough, so the oldest messages give way to a note."))

_MOST_KEPT = 8000
_LEAST_KEPT = 400


def hide_refused(conversation: Conversation, fault: RequestFault) -> None:
    """It only appends, so that the next guess can give all of it back. A prompt that was sent again goes too."""
    conversation = _give_back(conversation)
    rank, refused = next_guess(conversation.request.history, fault.rank)
    amendment, newest = conversation.amendment, max((node.number for node in refused), default=-1)
    later = [node for node in conversation.nodes if node.role == PROMPT and node.number > newest]
    # DSH lets a result be replaced only within a turn, so its whole step is retold without it.
    calls = {node.link for node in refused if node.role == RESULT}
    replies = [node for node in conversation.nodes if node.number in calls]
    contents = conversation.contents([*later, *chain.from_iterable(conversation.spans([*refused, *replies]))])
    texts = {text_of(contents[node]).strip() for node in refused if node.role == PROMPT} - {""}
    refused += [node for node in later if any(text in text_of(contents[node]) for text in texts)]
    note = placeholders.text("this was left out, because the provider refused it.")
    for span in conversation.spans([*refused, *replies]):
        hidden = span if span[0] in refused else [node for node in span if node in refused]
        blocks = [block for node in span for block in retold(node.role, [note] if node in hidden else contents[node])]
        conversation.say(HIDDEN, fault.kind, [note] if hidden == span else blocks, span, guess=rank)
        amendment.loss += Loss.hiding(*(quote_of(node, contents[node]) for node in hidden))


def _give_back(conversation: Conversation) -> Conversation:
    """Takes out the rows by which the last guess hid messages."""
    lines = {node.line for node in conversation.nodes if node.number in conversation.request.history.guesses}

    def drop(draft: Draft) -> None:
        for entry in draft.entries():
            if entry.line in lines:
                draft.drop(entry, GIVEN_BACK)

    if not lines:
        return conversation
    conversation.amendment.redraft(drop)
    return Conversation(conversation.amendment)


def shorten_queued(amendment: Amendment, _: Sequence[Problem]) -> None:
    request = Conversation(amendment).request
    for target, at, prompt, _size in overlong_in_queue(request):
        blocks, cuts = _cut(list(map(as_input, prompt.message["content"])), min(request.window // 8, _MOST_KEPT))
        shorter = {**prompt.message, "content": blocks}
        splice = {"target": target, "start": at, "removedCount": 1, "inserted": [shorter]}
        amendment.append(SHORTENED, "agent/inbox/spliced", splice)
        amendment.loss += Loss.hiding(*(Quote.of(nouns.PASSAGE, cut, prompt.splice.line) for cut in cuts))


def fit_context(conversation: Conversation, fault: RequestFault) -> None:
    excess = sum(node.size for node in conversation.nodes) - fault.limit
    kept = max(_LEAST_KEPT, min(fault.limit // 32, _MOST_KEPT))
    chosen = []
    for node in sorted(conversation.nodes, key=lambda node: -node.size):
        if excess > 0 and node.role != SYSTEM and node.size > 2 * kept:
            chosen.append(node)
            excess -= node.size - 2 * kept
    if chosen:
        _shorten(conversation, fault, chosen, kept)
        conversation.amendment.apply()
        conversation = Conversation(conversation.amendment)
    size = sum(node.size for node in conversation.nodes)
    if size * SHARE_OF_CONTEXT > fault.limit:  # Once it fits at all, DSH can summarise the rest.
        _hide_oldest(conversation, fault, size - fault.limit)


def _shorten(conversation: Conversation, fault: RequestFault, chosen: Sequence[Node], kept: int) -> None:
    amendment, spans = conversation.amendment, conversation.spans(chosen)
    contents = conversation.contents(node for span in spans for node in span)
    results = [span[0] for span in spans if span[0].role == RESULT]
    for node in chosen:
        contents[node], cuts = _cut([as_input(block) for block in contents[node]], kept)
        quotes = [Quote.of(nouns.PASSAGE, cut, node.line) for cut in cuts]
        amendment.loss += Loss.dropping(*quotes) if node in results else Loss.hiding(*quotes)
        amendment.remark(
            SHORTENED, tr("{size:,} characters are cut at line {line}.", size=sum(map(len, cuts)), line=node.line)
        )
    conversation.retell(SHORTENED, fault.kind, [span for span in spans if span[0].role != RESULT], contents)
    changes: Mapping[int, Callable[[Blocks], Blocks]] = {
        node.line: lambda blocks: _cut([as_input(block) for block in blocks], kept)[0] for node in results
    }
    if len(results) == len(spans):
        conversation.note(fault.kind)
    conversation.rewrite(SHORTENED, changes)


def _cut(blocks: Blocks, kept: int) -> tuple[Blocks, list[str]]:
    """The blocks with each long text shortened, and what was cut. Many short texts count as one."""
    texts = blocks_of(blocks, "text")
    if sum(min(len(block["text"]), kept) for block in texts) > 2 * kept or all(len(b["text"]) <= kept for b in texts):
        blocks = [text_block(text_of(blocks)), *(block for block in blocks if block not in texts)]
    shorter, cuts = [], []
    for block in blocks:
        text, end = as_object(block).get("text", ""), kept // 2
        if len(text) > kept:
            cuts.append(text[end:-end])
            gap = f"\n[dsh-triage left out {len(cuts[-1]):,} characters here, to fit the model's context.]\n"
            shorter.append(text_block(text[:end] + gap + text[-end:]))
        else:
            shorter.append(block)
    return shorter, cuts


def _hide_oldest(conversation: Conversation, fault: RequestFault, excess: int) -> None:
    """No call is parted from its result. If the system prompt alone is too large, hiding would not help."""
    span: list[Node] = []
    unanswered = 0
    for node in dropwhile(lambda node: node.role == SYSTEM, conversation.nodes):
        span.append(node)
        excess -= node.size
        if node.role == REPLY:
            unanswered = node.link
        elif node.role == RESULT and unanswered:
            unanswered -= 1
        if excess <= 0 and not unanswered:
            note = placeholders.text("the start of this conversation was left out, to fit the model's context.")
            conversation.say(FORGOTTEN, fault.kind, [note], span)
            contents = conversation.contents(span)
            conversation.amendment.loss += Loss.hiding(*(quote_of(each, blocks) for each, blocks in contents.items()))
            return


BY_KIND = {
    kinds.CONTEXT_OVERFLOW: fit_context,
    kinds.CONTENT_REFUSED: hide_refused,
    kinds.REQUEST_REFUSED: hide_refused,
}
