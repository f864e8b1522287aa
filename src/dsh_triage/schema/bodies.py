"""The five events that make up a step, as types.

A row that decodes into one of `USUAL_ROWS` breaks no rule on its own, so these types must stay narrower than the rules.
They never report. Any other row is judged the careful way, and `log/bodies.py` fills the same types from it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, get_args

from msgspec import UNSET, Meta, Struct, UnsetType, ValidationError, convert, json

from dsh_triage.schema.values import MAX_SAFE

Count = Annotated[int, Meta(ge=0, le=MAX_SAFE)]
Positive = Annotated[int, Meta(ge=1, le=MAX_SAFE)]
"""For a count that a rule reads. msgspec takes -0 for 0, and to DSH it is no count."""
Text = Annotated[str, Meta(min_length=1)]
BlockType = Literal["text", "reasoning", "tool-call"]


def require(condition: object) -> None:
    """For a condition across fields. Where it fails, so does decoding."""
    if not condition:
        raise ValueError


class Part(Struct, rename="camel", gc=False):
    """Keys that it does not name are skipped."""


class ExactPart(Part, forbid_unknown_fields=True):
    """It holds all that was stored."""


class TextBlock(ExactPart, tag="text"):
    text: str


class ReasoningBlock(ExactPart, tag="reasoning"):
    text: str


class CallBlock(ExactPart, tag="tool-call"):
    id: Text
    name: str
    arguments: str


class OtherBlock(Part):
    """An image, a file or something malformed, which no usual row has."""

    stored: Any


if TYPE_CHECKING:
    Block = TextBlock | ReasoningBlock | CallBlock | OtherBlock
else:  # what is decoded
    Block = TextBlock | ReasoningBlock | CallBlock


class Tokens(Part):
    input_tokens: Count
    output_tokens: Count
    cache_read_tokens: Count | UnsetType = UNSET
    cache_write_tokens: Count | UnsetType = UNSET


class Place(Part):
    """The payload of `step/start` and `step/end`. None stands for anything but a count."""

    turn: Positive | None
    step: Positive | None


class Call(Place):
    call_id: Text
    name: str
    arguments: str


class _StreamedBlock(Part):
    type: BlockType


class _Chunk(Part):
    type: str
    block: _StreamedBlock | None = None
    block_type: BlockType | None = None
    usage: Tokens | UnsetType = UNSET


class _ChunkRecord(Part, tag="chunk"):
    chunk: _Chunk


class _TextRun(Part, tag="text-chunks"):
    pass


class _ReasoningRun(Part, tag="reasoning-chunks"):
    pass


class _CallRun(Part, tag="tool-call-chunks"):
    pass


class ModelSource(Part):
    kind: Literal["model"]
    provider: Text
    model: Text
    replay_state: Any = UNSET


class ReplyMessage(Part):
    id: Text
    role: Literal["assistant"]
    source: ModelSource
    content: list[Block]


class Reply(Place):
    """Its `usage` is its own, or else the last in its stream."""

    message: ReplyMessage
    usage: Tokens | UnsetType = UNSET


class _StreamedReply(Reply, kw_only=True):
    stream: list[_ChunkRecord | _TextRun | _ReasoningRun | _CallRun]

    def __post_init__(self) -> None:
        if not self.usage:
            stated = (each.chunk for each in reversed(self.stream) if isinstance(each, _ChunkRecord))
            self.usage = next((chunk.usage for chunk in stated if chunk.type == "usage"), UNSET)


class ToolSource(ExactPart):
    kind: Literal["tool"]
    call_id: Text


class ResultMessage(ExactPart):
    id: Text
    role: Literal["tool"]
    source: ToolSource
    tool_call_id: Text
    content: list[Block]
    is_error: bool | UnsetType = UNSET

    def __post_init__(self) -> None:
        require(self.tool_call_id == self.source.call_id)


class Result(Place, forbid_unknown_fields=True):
    message: ResultMessage
    meta: Any = UNSET


class Envelope(ExactPart):
    type: str
    seq: Count
    time: Count
    data: dict[Any, Any]
    surface_op: Any = None
    source_event_seqs: tuple[Count] = (-1,)


def plain_envelope(value: object) -> Envelope | None:
    """That of a parsed row of any type, if it is one that DSH usually writes."""
    try:
        envelope = convert(value, Envelope)
    except (ValidationError, UnicodeEncodeError):
        return None
    return envelope if envelope.source_event_seqs[0] < envelope.seq else None


class UsualRow(ExactPart):
    kind: ClassVar[str]
    seq: Positive
    time: Positive
    data: Any


class _StepStartRow(UsualRow, tag="step/start"):
    kind = "step/start"
    data: Place


class _StepEndRow(UsualRow, tag="step/end"):
    kind = "step/end"
    data: Place


class _CallRow(UsualRow, tag="tool/call"):
    kind = "tool/call"
    data: Call


class _ReplyRow(UsualRow, tag="assistant/message"):
    kind = "assistant/message"
    data: _StreamedReply
    surface_op: Literal["append"]


class _ResultRow(UsualRow, tag="tool/result"):
    kind = "tool/result"
    data: Result
    surface_op: Literal["append"]
    source_event_seqs: tuple[Positive]

    def __post_init__(self) -> None:
        require(self.source_event_seqs[0] < self.seq)


AnyUsualRow = _StepStartRow | _ReplyRow | _CallRow | _ResultRow | _StepEndRow
USUAL_ROWS: dict[str, type[UsualRow]] = {row.kind: row for row in get_args(AnyUsualRow)}


class UsualDecoder(NamedTuple):
    decode: Callable[[bytes], UsualRow]
    misreads_negative_zero: bool
    """Whether it would take a -0 that a rule refuses. Looking for one first costs a twentieth of a check."""


V4_DECODER = UsualDecoder(json.Decoder(AnyUsualRow).decode, misreads_negative_zero=False)
