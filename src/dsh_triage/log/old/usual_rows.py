"""The usual rows of formats v0 to v3, as types. As in `schema/bodies.py`, they stay narrower than the rules.

No stage of the conversion has anything to say against such a row on its own.
"""

from functools import cache
from typing import Any, Literal

from msgspec import UNSET, UnsetType, field, json

from dsh_triage.log.old.usual_streams import CallRun, Chunk, ExactTokens, TextRun, Time, adds_up
from dsh_triage.schema.bodies import (
    Block,
    Call,
    CallBlock,
    Count,
    ExactPart,
    ModelSource,
    Place,
    Positive,
    ReasoningBlock,
    Reply,
    ReplyMessage,
    Result,
    ResultMessage,
    Text,
    TextBlock,
    ToolSource,
    UsualDecoder,
    UsualRow,
    require,
)
from dsh_triage.schema.shapes import is_lossless


class _Place(Place, forbid_unknown_fields=True):
    turn: Positive
    step: Positive


class _Call(Call, forbid_unknown_fields=True):
    turn: Positive
    step: Positive
    name: Text


class _ModelSource(ModelSource, forbid_unknown_fields=True):
    pass


class _ReplyMessage(ReplyMessage, forbid_unknown_fields=True):
    source: _ModelSource

    def __post_init__(self) -> None:
        for block in self.content:
            require(type(block) is not CallBlock or block.name)


class _Reply(Reply, forbid_unknown_fields=True):
    turn: Positive
    step: Positive
    message: _ReplyMessage
    usage: ExactTokens | UnsetType = UNSET


class _Wrapper(ExactPart):
    type: Literal["tool-result"]
    tool_call_id: Text
    content: list[TextBlock | ReasoningBlock]  # Outside a union, msgspec would let the tag be missing.
    is_error: bool | UnsetType = UNSET


class _WrappingMessage(ExactPart):
    id: Text
    role: Literal["user"]
    source: ToolSource
    content: tuple[_Wrapper]


class _WrappedResult(_Place):
    message: _WrappingMessage
    meta: Any = UNSET


class _StepStartRow(UsualRow, tag="step/start"):
    kind = "step/start"
    data: _Place


class _StepEndRow(UsualRow, tag="step/end"):
    kind = "step/end"
    data: _Place


class _CallRow(UsualRow, tag="tool/call"):
    kind = "tool/call"
    data: _Call


class ResultRow(UsualRow, tag="tool/result"):
    kind = "tool/result"
    data: _WrappedResult
    surface_op: Literal["append"]
    source_event_seqs: tuple[Count]

    def __post_init__(self) -> None:
        message = self.data.message
        require(self.source_event_seqs[0] < self.seq and message.content[0].tool_call_id == message.source.call_id)

    def unwrapped(self) -> Result:
        data, message, (wrapper,) = self.data, self.data.message, self.data.message.content
        content: list[Block] = [*wrapper.content]
        own = ResultMessage(message.id, "tool", message.source, wrapper.tool_call_id, content, wrapper.is_error)
        return Result(data.turn, data.step, own, data.meta)


# From v2 on, a reply holds its stream.


class _ChunkRecord(ExactPart, tag="chunk"):
    time: Time
    chunk: Chunk


class _TextRecord(TextRun, tag="text-chunks"):
    time0: Time


class _ReasoningRecord(_TextRecord, tag="reasoning-chunks"):
    pass


class _CallRecord(CallRun, tag="tool-call-chunks"):
    time0: Time


class _StreamedReply(_Reply, kw_only=True):
    stream: list[_ChunkRecord | _TextRecord | _ReasoningRecord | _CallRecord]

    def __post_init__(self) -> None:
        require(adds_up([each.chunk if isinstance(each, _ChunkRecord) else each for each in self.stream], self))


class _StreamedReplyRow(UsualRow, tag="assistant/message"):
    kind = "assistant/message"
    data: _StreamedReply
    surface_op: Literal["append"]


# Before v2, the chunks are rows of their own, which the reply cites.


class _PlacedChunk(_Place):
    chunk: Chunk


class _PlacedTextRun(TextRun):
    turn: Positive
    step: Positive


class _PlacedCallRun(CallRun):
    turn: Positive
    step: Positive


class ChunkRow(UsualRow, tag="assistant/chunk"):
    kind = "assistant/chunk"
    time: Time
    data: _PlacedChunk


class _TextRunRow(UsualRow, tag="text-chunks"):
    kind = "text-chunks"
    seq: Count = field(name="seq0")
    time: Time = field(name="time0")
    data: _PlacedTextRun


class _ReasoningRunRow(_TextRunRow, tag="reasoning-chunks"):
    kind = "reasoning-chunks"


class _CallRunRow(_TextRunRow, tag="tool-call-chunks"):
    kind = "tool-call-chunks"
    data: _PlacedCallRun  # type: ignore[assignment]


class CitingReplyRow(UsualRow, tag="assistant/message"):
    """It cites the seqs just before its own, one by one."""

    kind = "assistant/message"
    data: _Reply
    surface_op: Literal["append"]
    source_event_seqs: list[int]

    def __post_init__(self) -> None:
        first = self.seq - len(self.source_event_seqs)
        require(0 <= first < self.seq and self.source_event_seqs == list(range(first, self.seq)))


class _EarlyResultRow(ResultRow, tag="tool/result"):
    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.data.meta is UNSET or is_lossless(self.data.meta))


@cache
def decoder_for(version: int) -> UsualDecoder:
    chunks = ChunkRow | _TextRunRow | _ReasoningRunRow | _CallRunRow
    own = ResultRow | _StreamedReplyRow if version >= 2 else _EarlyResultRow | CitingReplyRow | chunks
    return UsualDecoder(json.Decoder(_StepStartRow | _StepEndRow | _CallRow | own).decode, misreads_negative_zero=True)
