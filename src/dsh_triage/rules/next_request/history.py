"""A few numbers for each message that the model is sent, kept as the log streams by."""

import re
import struct
from collections.abc import Mapping
from typing import Final, NamedTuple

from msgspec import UNSET

from dsh_triage.catalogue.wordings import Sort
from dsh_triage.conversation.route import Route, route_in
from dsh_triage.conversation.surface import Nodes
from dsh_triage.log.bodies import blocks_in
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import message_of, text_of
from dsh_triage.rules.next_request.queued import Queues
from dsh_triage.rules.next_request.refusals import Refusal, refusal_in
from dsh_triage.rules.shapes import replaced_range
from dsh_triage.schema.bodies import Block, CallBlock, OtherBlock, ReasoningBlock, Reply, Result, TextBlock
from dsh_triage.schema.values import as_count, as_list, as_object, as_string, has_lone_surrogate, parse_json
from dsh_triage.store.attachments import Image, image_of

# Roles.
SYSTEM, PROMPT, SNAPSHOT, REPLY, RESULT = range(5)

# Traits. They are plain ints, since an IntFlag would cost more than all the rest of the work on a message.
HAS_TEXT: Final = 1
HAS_REASONING: Final = 2
HAS_REPLAY_STATE: Final = 4
REPLACES: Final = 8
PLACEHOLDER: Final = 16
FOREIGN: Final = 32
"""A block that DeepSeek's adapter throws on and the other leaves out."""
UNUSABLE: Final = 64
"""A block that every adapter throws on."""
NAMELESS: Final = 128
ODD_NAME: Final = 256
ODD_ID: Final = 512
HALF_CHARACTER: Final = 1024
SCHEMA_REFERENCE: Final = 2048

MARK = "dsh-triage-mend-"
"""Starts the id of a message that a repair appended. The id of the problem's kind follows, and a seq."""
GUESS_MARK = ".guess"
"""Follows that seq, with the guess's rank, where the message hides what a provider may have refused."""
PLACEHOLDER_START = "[Placeholder from dsh-triage: "
PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
PLAIN_ID = re.compile(r"[A-Za-z0-9_-]+")

_LONGEST_PLACEHOLDER = 200
_WORTH_COUNTING_TOKENS = 4000
CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_WIDE_CHARACTER = 0.6  # DeepSeek's own figure for Chinese. Other tokenizers take more.
_RECORD = struct.Struct("=IqBHIiIqI")
_pack = _RECORD.pack
_ID_MODULUS = 0x6A09E667F3BCC909  # Unlike `hash`, a remainder is the same in every process.


class Node(NamedTuple):
    """`number` counts the messages as they were written, and `size` counts their characters."""

    number: int
    line: int
    seq: int
    role: int
    traits: int
    size: int
    link: int
    """For a reply, how many calls it makes. For a result, the number of that reply."""
    longest_id: int
    first_id_hash: int
    route_number: int


class Failure(NamedTuple):
    """A refused request, which held `size` characters. `written` counts the messages until then."""

    refusal: Refusal
    route: Route
    line: int
    seq: int
    written: int
    size: int


class History:
    def __init__(self, is_converted: bool) -> None:
        self.is_converted = is_converted
        self.routes = [Route()]
        self.window: tuple[str, int] = ("", 0)
        """A model, and the context that DSH takes it to have."""
        self.waiting: dict[str, int] = {}
        self.images: dict[int, dict[int, Image]] = {}
        """By the message's number, and the image's place among its images. Offloaded ones are left out."""
        self.failures: list[Failure] = []
        """Those since the last reply."""
        self.has_failed = False
        """Whether any turn has ended in an error since the last reply, even in one that passes."""
        self.marks: set[str] = set()
        """The kinds that mends have answered since the last failure."""
        self.is_changed = False
        """Whether a message was replaced, or an image offloaded, since the last failure."""
        self.traits_seen = 0
        self.is_disturbed = False
        """Whether calls and results may have come apart."""
        self.tokens: dict[int, int] = {}
        """An estimate for each long prompt and reply, by its number."""
        self.guesses: dict[int, list[int]] = {}
        """The messages that hide others on a guess, since the last reply, and the numbers of those."""
        self.next_rank = 0
        self.queues = Queues()
        self._route = self.routes[0]
        self._route_number = 0
        self._last_replies: dict[int, int] = {}
        self._surface = Nodes()
        self._records = bytearray()
        self._count = 0

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "system/message": self._system_message,
            "developer/message": self._system_message,
            "user/message": self._user_message,
            "assistant/message": self._reply,
            "tool/result": self._result,
            "image/offload": self._offload,
            "model/selection": self._selected,
            "request/header": self._requested,
            "request/context": self._measured,
            "agent-preset/selected": lambda _: self._forget_failures(Sort.HOME),
            "turn/end": self._turn_ended,
            **self.queues.handlers(),
        }

    @property
    def last_replies(self) -> dict[Route, int]:
        """Each proves that its route took all that was written before it."""
        return {self.routes[route]: number for route, number in self._last_replies.items()}

    def nodes(self) -> list[Node]:
        """In the order that the model sees them."""
        return [self.node(number) for number in self._surface.marks]

    def nodes_given_back(self) -> list[Node]:
        """As if no guess had hidden anything."""
        return [self.node(each) for number in self._surface.marks for each in self.guesses.get(number, (number,))]

    def node(self, number: int) -> Node:
        return Node(number, *_RECORD.unpack_from(self._records, number * _RECORD.size))

    def _add(
        self, event: Event, role: int, traits: int, size: int, link: int = 0, longest_id: int = 0, id_hash: int = 0
    ) -> None:
        number = self._count
        if event.is_usual or event.value.get("surfaceOp") == "append":
            self._surface.append(event.seq, number)
        elif (ends := replaced_range(event)) and (span := self._surface.span(*ends)):
            if role == RESULT:
                link = self.node(self._surface.marks[span.start]).link
            elif role != SYSTEM:
                self.is_disturbed = True
            if number in self.guesses:
                self.guesses[number] = [self._surface.marks[at] for at in span]
            self._surface.replace(span, event.seq, number)
            self.is_changed |= role != SYSTEM
            traits |= REPLACES
        row = event.row
        if row.unusual and has_lone_surrogate(message_of(event.type, event.data).get("content")):
            traits |= HALF_CHARACTER
        seq = event.stored_seq if self.is_converted else event.seq
        self._records += _pack(row.line, seq, role, traits, size, link, longest_id, id_hash, self._route_number)
        self._count = number + 1
        self.traits_seen |= traits
        if size > _WORTH_COUNTING_TOKENS and role in (PROMPT, REPLY):
            blocks = event.body.message.content if role == REPLY else blocks_in(event.data)
            self.tokens[number] = tokens_in(blocks, size)

    def _add_input(self, event: Event, role: int, blocks: list[Block], link: int = 0) -> None:
        traits = size = images = 0
        for block in blocks:
            if type(block) is TextBlock:
                size += len(text := block.text)
                if role == RESULT and "$" in text and "$ref" in text:  # one character is found far sooner
                    traits |= SCHEMA_REFERENCE
                continue
            size += 1
            if type(block) is OtherBlock:
                traits |= fault_of(stored := block.stored, is_reply=False)
                if as_object(stored).get("type") == "image":
                    if stored.get("offloaded") is not True and (image := image_of(stored)):
                        self.images.setdefault(self._count, {})[images] = image
                    images += 1
        if 0 < size < _LONGEST_PLACEHOLDER and not traits and _is_placeholder(blocks[0]):
            traits = PLACEHOLDER
        self._add(event, role, traits, size, link)

    def _system_message(self, event: Event) -> None:
        self._add(event, SYSTEM, 0, len(text_of(message_of(event.type, event.data).get("content"))))

    def _user_message(self, event: Event) -> None:
        message = event.data
        if self.waiting:
            self.is_disturbed = True
        if self.failures and (own_id := as_string(message.get("id"))).startswith(MARK):
            self.marks.add(own_id.removeprefix(MARK).rpartition("-")[0])
            if (rank := own_id.rpartition(GUESS_MARK)[2]).isdecimal() and len(rank) < 9:
                self.guesses[self._count], self.next_rank = [], int(rank) + 1
        is_snapshot = as_object(message.get("source")).get("form") == "snapshot"
        self._add_input(event, SNAPSHOT if is_snapshot else PROMPT, blocks_in(message))

    def _result(self, event: Event) -> None:
        result: Result = event.body
        message = result.message
        self._add_input(event, RESULT, message.content, self.waiting.pop(message.tool_call_id, -1))

    def _reply(self, event: Event) -> None:
        reply: Reply = event.body
        if self.waiting:
            self.is_disturbed = True
        traits = 0 if reply.message.source.replay_state is UNSET else HAS_REPLAY_STATE
        size = calls = longest_id = id_hash = 0
        for block in reply.message.content:
            if type(block) is CallBlock:
                call_id, name, text = block.id, block.name, block.arguments
                self.waiting[call_id] = self._count
                id_hash = id_hash or int.from_bytes(call_id.encode("utf-8", "surrogatepass")) % _ID_MODULUS
                calls += 1
                if len(call_id) > longest_id:
                    longest_id = len(call_id)
                size += len(text)
                if "\\u" in text and escapes_half_a_character(text):
                    traits |= HALF_CHARACTER
                if not (name.isidentifier() and name.isascii() and call_id.isidentifier()):
                    traits |= _call_traits(call_id, name)
            elif type(block) is ReasoningBlock:
                traits |= HAS_REASONING
                size += len(block.text)
            elif type(block) is TextBlock:
                traits |= HAS_TEXT if block.text else 0
                size += len(block.text)
            elif type(block) is OtherBlock:
                traits |= fault_of(block.stored, is_reply=True)
        self._last_replies[self._route_number] = self._count
        if self.has_failed:
            self.failures, self.has_failed, self.guesses, self.next_rank = [], False, {}, 0
        self._add(event, REPLY, traits, size, calls, longest_id, id_hash)

    def _offload(self, event: Event) -> None:
        self.is_changed = True
        for target in map(as_object, as_list(event.data.get("targets"))):
            seq = as_count(target.get("seq"))
            if seq is not None and (position := self._surface.position(seq)) is not None:
                images = self.images.get(self._surface.marks[position], {})
                for index in as_list(target.get("imageIndexes")):
                    images.pop(as_count(index) or 0, None)

    def _selected(self, _: Event) -> None:
        self._forget_failures(Sort.SETTING)

    def _forget_failures(self, sort: Sort) -> None:
        """The user has made a new choice, which may be the cure."""
        self.failures = [failure for failure in self.failures if failure.refusal.sort is not sort]

    def _requested(self, event: Event) -> None:
        config = as_object(as_object(event.data.get("header")).get("config"))
        route = route_in(config)
        if route != self._route:
            self._route, self._route_number = route, len(self.routes)
            self.routes.append(route)

    def _measured(self, event: Event) -> None:
        self.window = as_string(event.data.get("model")), as_count(event.data.get("contextWindow")) or 0

    def _turn_ended(self, event: Event) -> None:
        self.waiting.clear()
        reason = as_object(event.data.get("reason"))
        if reason.get("kind") != "error":
            return
        self.has_failed = True
        error = as_object(reason.get("error"))
        if refusal := refusal_in(as_string(error.get("code")), as_string(error.get("message"))):
            size = sum(node.size for node in self.nodes()) if refusal.is_about_size else 0
            self.failures.append(Failure(refusal, self._route, event.line, event.stored_seq, self._count, size))
            self.marks, self.is_changed = set(), False


def fault_of(block: object, is_reply: bool) -> int:
    """FOREIGN or UNUSABLE, or 0 for a block that DSH can send, or that it leaves out on every route."""
    if type(block) is not dict:
        return UNUSABLE if block is None else FOREIGN
    kind = block.get("type")
    if kind in ("text", "reasoning"):
        return 0 if type(block.get("text")) is str else FOREIGN
    if kind == "image":
        return UNUSABLE if is_reply or not image_of(block) else 0
    return 0 if kind in ("tool-call", "file") else FOREIGN


def tokens_in(blocks: list[Block], size: int) -> int:
    """A low estimate for content of `size` characters."""
    text = "".join(block.text for block in blocks if isinstance(block, TextBlock | ReasoningBlock))
    wide = 0 if text.isascii() else (len(text.encode(errors="replace")) - len(text)) // 2
    return int((size - wide) / CHARACTERS_PER_TOKEN + wide * _TOKENS_PER_WIDE_CHARACTER)


def _is_placeholder(block: Block) -> bool:
    return type(block) is TextBlock and block.text.startswith(PLACEHOLDER_START)


def _call_traits(call_id: str, name: str) -> int:
    traits = 0 if PLAIN_ID.fullmatch(call_id) else ODD_ID
    if not PLAIN_NAME.fullmatch(name):
        traits |= ODD_NAME
    return traits if name else traits | NAMELESS


def escapes_half_a_character(arguments: str) -> bool:
    """DSH parses a call's arguments before it sends them."""
    if not re.search(r"\\u[dD][89a-fA-F]", arguments):
        return False
    try:
        return has_lone_surrogate(parse_json(arguments.encode(errors="replace")))
    except ValueError:
        return False
