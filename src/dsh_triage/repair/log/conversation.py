"""What was said in a log, found without the help of any repair, so that "no loss" is measured and not assumed.

A damaged log is read generously, by what each row holds. The repaired one is read as DSH reads it, by each row's type.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dsh_triage.log.messages import source_kind
from dsh_triage.log.rows import Row
from dsh_triage.repair.log.account import Quote
from dsh_triage.repair.log.draft import DSH_TYPES
from dsh_triage.repair.log.nouns import CALL, CONTEXT, FRAGMENT, PROMPT, QUEUED, REPLY, RESULT, STREAMED
from dsh_triage.repair.log.placeholders import INTERRUPTED_ID
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.values import LONE_SURROGATE, Object, as_list, as_object, as_string, dump_json, parse_json

_SPLICE = "agent/inbox/spliced"
_CALLS = frozenset({"tool/call", "tool/ptc-dispatch-start", "tool/code-dispatch-start"})
_RESULTS = frozenset({"tool/result", "tool/ptc-dispatch", "tool/code-dispatch"})
SPOKEN_TYPES = SURFACE_TYPES | _CALLS | _RESULTS | {_SPLICE, "steering/message"}

_NOUN_OF_SOURCE = {"user": PROMPT, "model": REPLY, "tool": RESULT}
_TEXT_KEYS = frozenset({"text", "arguments", "content", "message", "data"})
_NO_TEXT_KEYS = frozenset({"type", "id", "name", "toolCallId", "source", "stream", "meta", "error"})
_LITERAL = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_TEXT_IN_BYTES = re.compile(rb'"(?:text|arguments|argumentsDelta|content)":(?!"")(%b)' % _LITERAL.pattern)
_RUN_IN_BYTES = re.compile(rb'"(?:texts|args)":\[((?:%b,?)++)' % _LITERAL.pattern)


class _Said(NamedTuple):
    """An `echo` repeats what another row should hold, so any copy of its texts will do."""

    noun: str
    identity: object
    texts: list[str]
    echo: bool = False


class _Message(NamedTuple):
    noun: str
    line: int
    raw: bytes
    parts: tuple[int, ...]
    echo: bool


@dataclass(slots=True)
class _Block:
    """A block of a stream, which holds its text twice: in pieces, and whole at its end."""

    line: int
    pieces: list[str] = field(default_factory=list)
    whole: str = ""


class StoredTexts:
    """Every text that can be read in a damaged log. A row that was written twice counts once."""

    def __init__(self, known_types: Container[str]) -> None:
        self._known_types = known_types
        self._messages: dict[int, _Message] = {}
        self._fragments: dict[str, int] = {}
        self._streaming: dict[str, _Block] = {}
        self._blocks: list[_Block] = []
        """Those that no reply holds. From `_awaiting` on, their reply may be yet to come."""
        self._awaiting = 0

    def add(self, line: int, raw: bytes, value: Object) -> None:
        kind = as_string(value.get("type"))
        if value.get("ignorable") is True and kind not in self._known_types:
            return
        for part in _stream_of(value):
            self._stream(line, part)
        for said in _said(kind, value):
            parts = tuple(_fingerprint(said.noun, text) for text in said.texts)
            self._messages.setdefault(hash((said.identity, parts)), _Message(said.noun, line, raw, parts, said.echo))
            if said.noun == REPLY:
                self._settle(said.texts)

    def add_broken(self, line: int, raw: bytes) -> None:
        is_chunk = b'"message":' not in raw and (b'"chunk":' in raw or b'"dt":' in raw)
        literals = _TEXT_IN_BYTES.findall(raw)
        if is_chunk and (run := _RUN_IN_BYTES.search(raw)):
            literals += _LITERAL.findall(run[1])
        texts = [_decoded(literal) for literal in literals]
        if is_chunk and texts:
            self._blocks.append(_Block(line, texts))
        else:
            self._fragments.update(dict.fromkeys(texts, line))

    def _stream(self, line: int, part: Object) -> None:
        index, (pieces, whole) = repr(part.get("index")), _streamed(part)
        if part.get("type") == "block-start":
            self._streaming.pop(index, None)
        if pieces or whole:
            if index not in self._streaming:
                self._blocks.append(self._streaming.setdefault(index, _Block(line)))
            self._streaming[index].pieces += pieces
            if whole:
                self._streaming.pop(index).whole = whole

    def _settle(self, reply: list[str]) -> None:
        """Where the two copies in a stream differ, the one that agrees with the reply is the sound one."""
        texts, joined = set(reply), "\0".join(reply)
        self._blocks[self._awaiting :] = [
            block
            for block in self._blocks[self._awaiting :]
            if block.whole not in texts and not (block.pieces and all(piece in joined for piece in block.pieces))
        ]
        self._awaiting = len(self._blocks)
        self._streaming.clear()

    def history(self) -> "KeptTexts":
        """An empty one, to be given the repaired rows."""
        loose = [*self._fragments, *(text for block in self._blocks for text in (*block.pieces, block.whole))]
        return KeptTexts(self._known_types, set(map(_without_surrogates, loose)))

    def lost_in(self, history: "KeptTexts") -> list[Quote]:
        """A quote from each message that the history lacks, in whole or in part."""
        lost, available = [], history.parts.copy()
        for message in self._messages.values():
            if not message.echo:
                available.subtract(message.parts)
            if lacking := [part for part in message.parts if available[part] < 0 or part not in history.parts]:
                lost.append(self._quote(message, lacking))
        for block in self._blocks:
            text, pieces = block.whole or "".join(block.pieces), [piece for piece in block.pieces if piece.strip()]
            if text.strip() and not history.has_text(text) and not (pieces and all(map(history.has_text, pieces))):
                lost.append(Quote.of(STREAMED, text, block.line))
        broken: dict[int, list[str]] = {}
        for text, line in self._fragments.items():
            if not history.has_text(text):
                broken.setdefault(line, []).append(text)
        lost += [Quote.of(FRAGMENT, " ".join(texts), line) for line, texts in broken.items()]
        return sorted(lost, key=lambda quote: quote.line or 0)

    def said_at(self, lines: Container[int | None]) -> list[Quote]:
        return [self._quote(each, each.parts) for each in self._messages.values() if each.line in lines and each.parts]

    def _quote(self, message: _Message, parts: Container[int]) -> Quote:
        value = parse_json(message.raw)
        kind = as_string(value.get("type"))
        texts = (text for said in _said(kind, value) for text in said.texts)
        found = " ".join(text for text in texts if _fingerprint(message.noun, text) in parts)
        return Quote.of(message.noun, found, message.line)


class KeptTexts:
    """The texts that DSH takes from a repaired log. Of those in streams, it keeps only the `wanted`."""

    def __init__(self, known_types: Container[str], wanted: set[str]) -> None:
        self.parts: Counter[int] = Counter()
        self.nouns: set[str] = set()
        self._known_types = known_types
        self._wanted = wanted
        self._streamed: set[str] = set()

    def add(self, row: Row) -> None:
        kind = row.type or ""
        if kind not in self._known_types or not (self._wanted or kind in SPOKEN_TYPES):
            return
        value = row.value
        for part in _stream_of(value) if self._wanted else ():
            pieces, whole = _streamed(part)
            self._streamed |= self._wanted.intersection(map(_without_surrogates, (*pieces, whole)))
        for said in _said(kind, value) if kind in SPOKEN_TYPES else ():
            self.nouns.add(said.noun)
            if not said.echo or "subCallId" in value["data"]:
                self.parts.update(_fingerprint(said.noun, text) for text in said.texts)

    @property
    def has_conversation(self) -> bool:
        return bool(self.nouns - {QUEUED, CONTEXT})

    def has_text(self, text: str) -> bool:
        in_messages = any(_fingerprint(noun, text) in self.parts for noun in (REPLY, QUEUED))
        return in_messages or _without_surrogates(text) in self._streamed


def _decoded(literal: bytes) -> str:
    try:
        return str(parse_json(literal))
    except ValueError:
        return literal[1:-1].decode(errors="replace")


def _without_surrogates(text: str) -> str:
    return text if text.isascii() else LONE_SURROGATE.sub("\ufffd", text)


def _fingerprint(noun: str, text: str) -> int:
    """A prompt's copy in the inbox does not stand for the prompt, since the model never sees it."""
    return hash((noun == QUEUED, _without_surrogates(text)))


def _said(kind: str, value: Object) -> Iterator[_Said]:
    data, time = as_object(value.get("data")), repr(value.get("time"))
    message = as_object(data.get("message")) or data
    is_message = "content" in message and ("role" in message or "source" in message)
    if "inserted" in data and (kind == _SPLICE or "target" in data):
        for queued in as_list(data["inserted"]) or [data["inserted"]]:
            yield _Said(QUEUED, (QUEUED, repr(as_object(queued).get("id"))), _content_of(queued))
    elif "subCallId" in data and "content" in data and (kind in DSH_TYPES or "arguments" in data):
        yield _Said(RESULT, (time, repr(data["subCallId"])), _content_of(data))
        yield _Said(CALL, (time, repr(data["subCallId"])), list(_arguments(data)), echo=True)
    elif not is_message and "arguments" in data and (kind in _CALLS or "rootCallId" in data):
        yield _Said(CALL, (time, repr(data.get("callId", data.get("subCallId")))), list(_arguments(data)), echo=True)
    elif kind in SPOKEN_TYPES or is_message:
        own_id, noun = as_string(message.get("id")), _NOUN_OF_SOURCE.get(source_kind(message))
        is_on_surface = kind in SPOKEN_TYPES or "surfaceOp" in value
        # A closer is nothing that a tool said, and a plugin may keep messages of its own making in its events.
        if not own_id.startswith(INTERRUPTED_ID) and (is_on_surface or kind in DSH_TYPES or noun):
            by_type = RESULT if kind in _RESULTS else REPLY if kind == "assistant/message" else CONTEXT
            texts = _content_of(message if "content" in message else value)
            yield _Said(QUEUED if kind == _SPLICE else noun or by_type, (time, own_id), texts, not is_on_surface)


def _content_of(message: Any) -> list[str]:
    if type(message) is dict and "content" in message:
        return list(_texts(message["content"]))
    return list(_strewn(message))


def _texts(content: Any) -> Iterator[str]:
    pending = [content]
    while pending:
        part = pending.pop()
        if type(part) is str:
            yield part
        elif type(part) is list:
            pending += reversed(part)
        elif type(part) is dict:
            if type(part.get("text")) is str:
                yield part["text"]
            elif "arguments" in part:
                yield from _arguments(part)
            elif "content" in part:
                pending.append(part["content"])
            elif part.get("type") in ("text", "reasoning", "tool-call", "tool-result"):
                pending += [each for key, each in part.items() if key not in _NO_TEXT_KEYS]
            elif part:
                yield as_string(as_object(part.get("attachment")).get("attachmentId")) or dump_json(part)


def _strewn(value: Any) -> Iterator[str]:
    """The texts anywhere in something that should have been a message."""
    pending = [(value, True)]
    while pending:
        part, is_text = pending.pop()
        if type(part) is str and is_text:
            yield part
        elif type(part) is list:
            pending += [(each, is_text) for each in reversed(part)]
        elif type(part) is dict:
            pending += [(each, key in _TEXT_KEYS) for key, each in reversed(part.items()) if key not in _NO_TEXT_KEYS]


def _arguments(call: Object) -> Iterator[str]:
    arguments = call.get("arguments")
    if isinstance(arguments, str | dict | list) and arguments:
        yield arguments if isinstance(arguments, str) else dump_json(arguments)


def _stream_of(value: Object) -> Iterable[Object]:
    """The chunks and runs of a row."""
    data = as_object(value.get("data"))
    if "seq0" in value or ("dt" in data and "index" in data):
        return [data]
    if "step" not in data:
        return []
    records = map(as_object, [data] if "chunk" in data else as_list(data.get("stream")))
    return [as_object(record.get("chunk")) or record for record in records]


def _streamed(part: Object) -> tuple[list[str], str]:
    """The pieces of text in a chunk or a run, and the whole text if it ends a block."""
    run = part.get("texts") or part.get("args") or part.get("text") or part.get("argumentsDelta")
    is_plain = type(run) is list and all(type(piece) is str for piece in run)
    pieces = list(as_list(run) if is_plain else _strewn(run))
    block = as_object(part.get("block"))
    return pieces, as_string(block.get("text") or block.get("arguments"))
