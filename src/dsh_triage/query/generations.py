"""Two generations of a session, turn by turn. Events pair by what conversion keeps: type, time and content."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_triage.conversation import parts
from dsh_triage.conversation.transcript import Places
from dsh_triage.language import tr
from dsh_triage.log.messages import is_prompt, text_of
from dsh_triage.log.reader import Log, open_log
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES, Row
from dsh_triage.log.source import LogFile
from dsh_triage.schema.values import as_integer, as_list, as_object, as_string

_UNPAIRED_HELD = 50_000
_CHARACTERS = 200
_OLDER, _NEWER = 0, 1


@dataclass(slots=True)
class Extent:
    """A turn's stored events in one generation."""

    line: int
    first_seq: int | None
    last_seq: int | None = None
    events: int = 0


@dataclass(slots=True)
class TurnComparison:
    """`turn` is 0 for all that lies outside turns. A side that lacks the turn is None. Counters go by event type."""

    turn: int
    prompt: str = ""
    """Not yet safe to show."""
    older: Extent | None = None
    newer: Extent | None = None
    shared: int = 0
    renumbered: int = 0
    chunks_folded: int = 0
    added: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, slots=True)
class Comparison:
    older_version: int
    newer_version: int
    turns: tuple[TurnComparison, ...]


class _Item(NamedTuple):
    time: int
    side: int
    identity: int
    kind: str
    seq: int | None
    turn: TurnComparison


def _content(row: Row) -> object:
    kind, data = parts.kind_of(row), parts.data_of(row)
    if row.damage is not None:
        return row.raw
    if kind in parts.CALL_TYPES:
        return as_string(data.get("name")), as_string(data.get("arguments"))
    return parts.output_of(data) if kind in parts.RESULT_TYPES else text_of(parts.message_in(row).get("content"))


def _items(log: Log, side: int, turns: dict[int, TurnComparison], folds_chunks: bool) -> Iterator[_Item]:
    place, time = Places(), 0
    for row in log.rows():
        place.advance(row)
        turn = turns.get(place.turn) or turns.setdefault(place.turn, TurnComparison(place.turn))
        extent = (turn.newer if side == _NEWER else turn.older) or Extent(row.line, row.seq)
        setattr(turn, "newer" if side == _NEWER else "older", extent)
        members = len(as_list(parts.data_of(row).get("dt"))) + 1 if row.type in PACKED_TYPES else 1
        extent.events += members
        if row.seq is not None:
            extent.last_seq = row.seq + members - 1
        kind = (row.damage or parts.kind_of(row).removeprefix("plugin:") or tr("row without a type"))[:_CHARACTERS]
        if kind == "user/message" and not turn.prompt and is_prompt(message := parts.message_in(row)):
            turn.prompt = text_of(message.get("content")).lstrip()[:_CHARACTERS]
        if folds_chunks and kind in CHUNK_TYPES:
            turn.chunks_folded += members
            continue
        time = as_integer(as_object(row.value).get("time")) or time
        yield _Item(time, side, hash((kind, time, place.turn, _content(row))), kind, row.seq, turn)


def _give_up(items: list[_Item]) -> None:
    for item in items:
        (item.turn.added if item.side == _NEWER else item.turn.left_out)[item.kind] += 1


def compare(older: LogFile, newer: LogFile) -> Comparison:
    """Reads both logs side by side, once. Raises OSError."""
    turns: dict[int, TurnComparison] = {}
    unpaired: OrderedDict[int, list[_Item]] = OrderedDict()
    with open_log(older) as old, open_log(newer) as new:
        sides = _items(old, _OLDER, turns, old.version < 2 <= new.version), _items(new, _NEWER, turns, False)
        for item in heapq.merge(*sides, key=lambda item: item.time):
            alike = unpaired.setdefault(item.identity, [])
            if alike and alike[0].side != item.side:
                item.turn.shared += 1
                item.turn.renumbered += alike.pop(0).seq != item.seq
                if not alike:
                    del unpaired[item.identity]
            else:
                alike.append(item)
                if len(unpaired) > _UNPAIRED_HELD:
                    _give_up(unpaired.popitem(last=False)[1])
    for alike in unpaired.values():
        _give_up(alike)
    return Comparison(old.version, new.version, tuple(sorted(turns.values(), key=lambda it: (not it.turn, it.turn))))
