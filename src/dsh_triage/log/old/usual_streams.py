"""The usual parts of a reply's stream in formats v0 to v3, as types."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType

from dsh_triage.log.old.streams import is_equal, kept_state
from dsh_triage.schema.bodies import Block, BlockType, Count, ExactPart, Reply, Text, Tokens, require
from dsh_triage.schema.shapes import is_lossless

# However many gaps a line holds, they add up to a safe time.
Time = Annotated[int, Meta(ge=0, le=2**52)]
_Gap = Annotated[int, Meta(ge=-(2**31), le=2**31)]


class ExactTokens(Tokens, forbid_unknown_fields=True):
    total_tokens: Count | UnsetType = UNSET
    reasoning_tokens: Count | UnsetType = UNSET


class _BlockStart(ExactPart, tag="block-start"):
    index: Count
    block_type: BlockType


class _BlockEnd(ExactPart, tag="block-end"):
    index: Count
    block: Block


class _TextDelta(ExactPart, tag="text-delta"):
    index: Count
    text: str


class _ReasoningDelta(_TextDelta, tag="reasoning-delta"):
    pass


class _CallDelta(ExactPart, tag="tool-call-delta"):
    index: Count
    id: str
    arguments_delta: str
    name: str | UnsetType = UNSET


class _UsageChunk(ExactPart, tag="usage"):
    usage: ExactTokens


class _Reason(ExactPart):
    kind: Literal["stop", "tool-calls"]


class Finish(ExactPart, tag="finish"):
    reason: _Reason
    replay_state: Any = UNSET

    def __post_init__(self) -> None:
        require(self.replay_state is UNSET or is_lossless(self.replay_state))


Chunk = _BlockStart | _BlockEnd | _TextDelta | _ReasoningDelta | _CallDelta | _UsageChunk | Finish


class _Run(ExactPart):
    index: Count
    dt: list[_Gap]


class TextRun(_Run, kw_only=True):
    texts: list[str]

    def __post_init__(self) -> None:
        require(len(self.texts) == len(self.dt) + 1)


class CallRun(_Run, kw_only=True):
    id: Text
    args: list[str]
    name: Text | UnsetType = UNSET

    def __post_init__(self) -> None:
        require(len(self.args) == len(self.dt) + 1)


StreamPart = Chunk | _Run


def adds_up(parts: Iterable[StreamPart], reply: Reply) -> bool:
    """Whether a stream ends each of its blocks, and gives just this reply. If not, `check_stream` has the last word."""
    blocks: dict[int, Block | None] = {}
    usage: object = UNSET
    state: object = UNSET
    for part in parts:
        if isinstance(part, _UsageChunk):
            usage = part.usage
        elif isinstance(part, Finish):
            state = part.replay_state
        elif blocks.get(part.index):
            return False
        else:
            blocks[part.index] = part.block if type(part) is _BlockEnd else None
    message = reply.message
    if list(blocks.values()) != message.content or usage != reply.usage:
        return False
    stated = message.source.replay_state
    return stated is state is UNSET or is_equal(stated, kept_state(state, [True] * len(blocks)))
