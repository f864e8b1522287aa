"""The things that a repair can lose. Their ids are keys in JSON, and people read `counted`."""

from collections.abc import Callable

from dsh_triage.language import trn

PROMPT, REPLY, CALL, RESULT = "prompt", "reply", "tool call", "tool result"
QUEUED, CONTEXT, STREAMED, FRAGMENT = "queued message", "context message", "streamed text", "broken line"
MESSAGE, PASSAGE, IMAGE, BLOCK = "message", "long passage", "image", "content block"
TURN, EVENT, FRAME, BYTE = "turn", "event", "damaged frame", "unreadable byte"

_COUNTED: dict[str, Callable[[int], str]] = {
    PROMPT: lambda count: trn("{count} prompt", "{count} prompts", count),
    REPLY: lambda count: trn("{count} reply", "{count} replies", count),
    CALL: lambda count: trn("{count} tool call", "{count} tool calls", count),
    RESULT: lambda count: trn("{count} tool result", "{count} tool results", count),
    QUEUED: lambda count: trn("{count} queued message", "{count} queued messages", count),
    CONTEXT: lambda count: trn("{count} context message", "{count} context messages", count),
    STREAMED: lambda count: trn("{count} streamed text", "{count} streamed texts", count),
    FRAGMENT: lambda count: trn("{count} broken line", "{count} broken lines", count),
    MESSAGE: lambda count: trn("{count} message", "{count} messages", count),
    PASSAGE: lambda count: trn("{count} long passage", "{count} long passages", count),
    IMAGE: lambda count: trn("{count} image", "{count} images", count),
    BLOCK: lambda count: trn("{count} content block", "{count} content blocks", count),
    TURN: lambda count: trn("{count} turn", "{count} turns", count),
    EVENT: lambda count: trn("{count} event", "{count} events", count),
    FRAME: lambda count: trn("{count} damaged frame", "{count} damaged frames", count),
    BYTE: lambda count: trn("{count} unreadable byte", "{count} unreadable bytes", count),
}


def counted(noun: str, count: int = 1) -> str:
    return _COUNTED[noun](count)
