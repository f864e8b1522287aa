"""The messages that the model is sent, and the ways to change them in any format."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from dsh_triage.catalogue.kind import ProblemKind
from dsh_triage.language import tr
from dsh_triage.log.appendix import NewEvent
from dsh_triage.log.event import Event
from dsh_triage.log.messages import message_of, result_of, text_of
from dsh_triage.repair.amendment import Amendment
from dsh_triage.repair.log import nouns, placeholders
from dsh_triage.repair.log.account import Quote
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.streams import drop_stream
from dsh_triage.rules.next_request.history import GUESS_MARK, MARK, REPLY, RESULT, SYSTEM, History, Node, fault_of
from dsh_triage.rules.next_request.request import Request
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.formats import Format
from dsh_triage.schema.values import Object, as_list, as_object, as_string, dump_json

NOTED = Repair(
    "note-of-repair", tr("A short note is appended, which shows that the last error is older than this repair.")
)

Blocks = list[Any]

_MOST_LISTED = 1000
_NOUNS = {REPLY: nouns.REPLY, RESULT: nouns.RESULT}


class Conversation:
    """As it is before the amendment's pending edits."""

    def __init__(self, amendment: Amendment) -> None:
        self.amendment = amendment
        history = History(amendment.format.is_converted)
        amendment.show_to(history)
        self.request = Request(history, amendment.analysis.needs.route)
        self.nodes = self.request.nodes
        self._positions = {node.number: at for at, node in enumerate(self.nodes)}

    def contents(self, nodes: Iterable[Node]) -> dict[Node, Blocks]:
        """Reads the log once more."""
        return contents_of(nodes, self.request.history, self.amendment.events())

    def spans(self, nodes: Iterable[Node]) -> list[list[Node]]:
        """The span of each, unless an earlier one takes it along."""
        found: list[list[Node]] = []
        for node in sorted(nodes, key=lambda node: self._positions[node.number]):
            if not found or node not in found[-1]:
                later = range(self._positions[node.number] + 1, len(self.nodes))
                found.append(span_of(node, (self.nodes[at] for at in later)))
        return found

    def say(
        self,
        repair: Repair,
        kind: ProblemKind,
        blocks: Blocks,
        replacing: Sequence[Node] = (),
        guess: int | None = None,
    ) -> None:
        """Appends a message of our own. Its id tells a later check which refusal it answers."""
        amendment = self.amendment
        own_id = f"{MARK}{kind.id}-{amendment.next_seq}" + ("" if guess is None else f"{GUESS_MARK}{guess}")
        event = own_message(amendment.format, own_id, blocks, [node.seq for node in replacing])
        amendment.append(repair, event.type, event.data, **event.envelope)

    def note(self, kind: ProblemKind) -> None:
        """A rewritten row bears no date, so without this the last error would seem to be about it."""
        self.say(NOTED, kind, [placeholders.text("the history was repaired after a refused request.")])

    def retell(
        self, repair: Repair, kind: ProblemKind, spans: Sequence[Sequence[Node]], contents: Mapping[Node, Blocks]
    ) -> None:
        """Puts one message with the same words in the place of each span. DSH lets no reply be appended instead."""
        for span in spans:
            blocks = [block for node in span for block in retold(node.role, contents[node])]
            self.say(repair, kind, blocks, span)

    def rewrite(self, repair: Repair, changes: Mapping[int, Callable[[Blocks], Blocks]]) -> None:
        """Changes the content of the rows at these lines, which ends this object's use."""

        def edit(draft: Draft) -> None:
            for entry in draft.entries():
                if entry.line in changes:
                    value = entry.value()
                    content = stored_content(entry, value)
                    content[:] = changes[entry.line or 0](list(content))
                    store(draft, entry, value, repair)

        if changes:
            self.amendment.redraft(edit)


def contents_of(nodes: Iterable[Node], history: History, events: Iterable[Event]) -> dict[Node, Blocks]:
    """An image that has been offloaded says so."""
    wanted = {node.line: node for node in nodes if node.role != SYSTEM}
    found: dict[Node, Blocks] = defaultdict(list)
    for event in events:
        if len(found) == len(wanted):
            break
        if event.line in wanted and event.type in SURFACE_TYPES and event.type != "system/message":
            node = wanted[event.line]
            blocks = found[node] = list(as_list(message_of(event.type, event.data).get("content")))
            sent = history.images.get(node.number, {})
            for index, at in enumerate(image_positions(blocks)):
                if index not in sent and node.role != REPLY and not fault_of(blocks[at], is_reply=False):
                    blocks[at] = {**blocks[at], "offloaded": True}
    return found


def span_of(node: Node, following: Iterable[Node]) -> list[Node]:
    """What must be replaced along with it: a reply takes its results, and whatever lies among them."""
    span, end = [node], 1
    unanswered = node.link if node.role == REPLY else 0
    for later in following:
        if not unanswered:
            break
        span.append(later)
        if later.role == RESULT and later.link == node.number:
            end, unanswered = len(span), unanswered - 1
    return span[:end]


def own_message(form: Format, own_id: str, blocks: Blocks, replacing: Sequence[int] = ()) -> NewEvent:
    """It takes the place of the consecutive messages with these seqs, or else comes last."""
    envelope: Object = {"surfaceOp": "append"}
    if replacing:
        ends = dict(zip(form.span_keys, (replacing[0], replacing[-1]), strict=True))
        # A range may take in other events too, but in an old format no chunks.
        is_range = len(replacing) > _MOST_LISTED and not form.has_chunks
        sources = [[min(replacing), max(replacing)]] if is_range else list(replacing)
        envelope = {"sourceEventSeqs": sources, "surfaceOp": {"op": "replace", **ends}}
    source = placeholders.plugin_source(form, "dsh-triage")
    return NewEvent("user/message", {"role": "user", "content": blocks, "source": source, "id": own_id}, envelope)


def text_block(text: str) -> Object:
    return {"type": "text", "text": text}


def in_words(block: Any) -> Object:
    return text_block(block if isinstance(block, str) else dump_json(block))


def as_input(block: Any) -> Object:
    """The block if a user's message can hold it, else its words."""
    kind = as_object(block).get("type")
    if fault_of(block, is_reply=False):
        return in_words(block)
    if kind == "reasoning":
        return text_block(block["text"] and f"(reasoning) {block['text']}")
    if kind == "tool-call":
        return text_block(f"(tool call) {as_string(block.get('name'))} {as_string(block.get('arguments'))}")
    return dict(block)


def text_to_quote(blocks: Sequence[object]) -> str:
    """A message's text, or else its reasoning and calls."""
    return text_of(blocks) or text_of([as_input(block) for block in blocks])


def quote_of(node: Node, blocks: Blocks) -> Quote:
    return Quote.of(_NOUNS.get(node.role, nouns.MESSAGE), text_to_quote(blocks), node.line)


def image_positions(blocks: Blocks) -> list[int]:
    return [at for at, block in enumerate(blocks) if as_object(block).get("type") == "image"]


def stored_content(entry: Entry, value: Object) -> Blocks:
    """The list itself, wherever this format keeps it."""
    data = value["data"]
    if entry.type == "tool/result":
        return as_list(result_of(data).content)
    return as_list((as_object(data.get("message")) or data).get("content"))


def store(draft: Draft, entry: Entry, value: Object, repair: Repair) -> None:
    """On converting an old log, DSH refuses a reply that its stream does not add up to."""
    draft.edit(entry, value, repair)
    if entry.type == "assistant/message" and draft.format.is_converted:
        drop_stream(draft, entry)


def retold(role: int, blocks: Blocks) -> Blocks:
    """The same words, for a user's message."""
    if role not in _NOUNS:
        return list(map(as_input, blocks))
    whose = "Your earlier reply" if role == REPLY else "The result of an earlier tool call"
    return [text_block(f"[{whose}, retold as text by dsh-triage:]\n"), *map(as_input, blocks)]
