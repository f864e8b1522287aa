"""The stored view of a log: a row for each line, and one for each piece of damage."""

import codecs
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from dsh_triage.language import tr
from dsh_triage.log.frames import Flaw
from dsh_triage.schema.values import MAX_SAFE, as_integer, parse_json

if TYPE_CHECKING:
    from dsh_triage.schema.bodies import UsualRow

PACKED_TYPES = frozenset({"text-chunks", "reasoning-chunks", "tool-call-chunks"})
CHUNK_TYPES = PACKED_TYPES | {"assistant/chunk"}


class Damage(StrEnum):
    BAD_LINE = "bad line"
    BAD_FRAME = "bad frame"
    TORN_TAIL = "torn tail"
    MISSING_HEADER = "missing header"
    OVER_LIMIT = "over a limit"
    GONE = "no longer there"
    """Only an index gives this, for a row of a log that has changed since."""

    @property
    def words(self) -> str:
        return {
            Damage.BAD_LINE: tr("bad line"),
            Damage.BAD_FRAME: tr("bad frame"),
            Damage.TORN_TAIL: tr("torn tail"),
            Damage.MISSING_HEADER: tr("missing header"),
            Damage.OVER_LIMIT: tr("over a limit"),
            Damage.GONE: tr("no longer there"),
        }[self]


class Row:
    """A line of the decoded file, counted from 1. `raw` lacks the newline. Never change `value`: it is shared."""

    __slots__ = ("line", "raw", "value")

    damage: Damage | None = None
    detail = ""
    offset: int | None = None
    flaw: Flaw | None = None
    unusual = False
    """Only the exact parser could read it, so it may hold a lone surrogate."""

    def __init__(self, line: int, raw: bytes, value: Any) -> None:
        self.line = line
        self.raw = raw
        self.value = value

    @property
    def has_bom(self) -> bool:
        """Whether an editor has put a byte order mark before it, which `value` is read without."""
        return self.raw.startswith(codecs.BOM_UTF8)

    @property
    def type(self) -> str | None:
        kind = self.value.get("type") if type(self.value) is dict else None
        return kind if type(kind) is str else None

    @property
    def seq(self) -> int | None:
        """The stored seq; for a packed row, its first."""
        value = self.value
        if type(value) is not dict:
            return None
        seq = value["seq"] if "seq" in value else value.get("seq0")
        return seq if type(seq) is int and 0 <= seq <= MAX_SAFE else as_integer(seq)


class UnusualRow(Row):
    unusual = True


class TypedRow(Row):
    """A row that was decoded straight into its type. It is parsed again only if its `value` is asked for."""

    __slots__ = ("_value", "typed")

    def __init__(self, line: int, raw: bytes, typed: "UsualRow") -> None:
        self.line = line
        self.raw = raw
        self.typed = typed
        self._value = None

    @property
    def value(self) -> Any:
        if self._value is None:
            self._value = parse_json(self.raw)
        return self._value

    @property
    def type(self) -> str:
        return self.typed.kind

    @property
    def seq(self) -> int:
        return self.typed.seq


class DamagedRow(Row):
    """Something that is not a JSON line; its `value` is None.

    A bad frame, a torn frame and a missing header take up no line: their `line` is that of whatever follows.
    Frame damage has an `offset` in the stored file, and its `flaw`.
    """

    def __init__(
        self, line: int, raw: bytes, damage: Damage, detail: str, offset: int | None = None, flaw: Flaw | None = None
    ) -> None:
        super().__init__(line, raw, None)
        self.damage = damage
        self.detail = detail
        self.offset = offset
        self.flaw = flaw
