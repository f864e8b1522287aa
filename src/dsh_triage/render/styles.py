"""Text with a meaning, for whoever gives it a colour."""

from enum import StrEnum
from typing import NamedTuple


class Style(StrEnum):
    PLAIN = "plain"
    DIM = "dim"
    HEADING = "heading"
    PROMPT = "prompt"
    REPLY = "reply"
    REASONING = "reasoning"
    COMMAND = "command"
    OUTPUT = "output"
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"
    ADDED = "added"
    REMOVED = "removed"


class Block(NamedTuple):
    """One or more whole lines, unwrapped and safe to show."""

    text: str
    style: Style = Style.PLAIN
