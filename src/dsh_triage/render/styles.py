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
    indent: int = 0
    """In steps of two cells."""
    mark: str = ""
    """A sign before the text, such as `!`. Wrapped lines hang under the text."""
    in_shell: str = ""
    """What the command line shows in place of `text`. Only this may name a flag."""

    @property
    def lead(self) -> str:
        return "  " * self.indent + (f"{self.mark} " if self.mark else "")
