"""What is put before the user: a key to choose, a line to type in, a page over the panes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import NamedTuple

from dsh_triage.text import safe_line
from dsh_triage.tui.lines import Paragraph


class Hint(NamedTuple):
    key: str
    label: str
    """A choice without one is in the page's text, and not in the bottom line."""
    run: Callable[[], None]


@dataclass
class Prompt:
    """A question. `submit` may raise TriageError, which is shown while the question stays open.

    It takes its keys in step with every other key, which Textual's Input does not: over a slow link, whatever was
    typed right after `/` would run as commands.
    """

    label: str
    guide: str
    submit: Callable[[str], None]
    text: str = ""
    changed: Callable[[str], None] = lambda text: None
    cancelled: Callable[[], None] = lambda: None
    complete: Callable[[str], Sequence[str]] = lambda text: ()
    shorten: Callable[[str], str] = lambda option: option.rstrip().rpartition(" ")[2]
    """How a completion is listed."""
    history: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.caret = len(self.text)
        self._recalled = len(self.history)

    def insert(self, text: str) -> None:
        self._set(self.text[: self.caret] + safe_line(text), self.text[self.caret :])

    def edit(self, key: str) -> None:
        before, after = self.text[: self.caret], self.text[self.caret :]
        match key:
            case "left" | "right":
                self.caret = max(0, min(len(self.text), self.caret + (1 if key == "right" else -1)))
            case "home" | "ctrl+a":
                self.caret = 0
            case "end" | "ctrl+e":
                self.caret = len(self.text)
            case "backspace":
                self._set(before[:-1], after)
            case "delete":
                self._set(before, after[1:])
            case "ctrl+w":
                self._set(before[: before.rstrip().rfind(" ") + 1], after)
            case "ctrl+u":
                self._set("", after)
            case "ctrl+k":
                self._set(before, "")
            case "up" | "down" if self.history:
                self._recalled = max(0, min(len(self.history), self._recalled + (1 if key == "down" else -1)))
                self._set([*self.history, ""][self._recalled], "")
            case "tab" if options := self.complete(before):
                shared = commonprefix(list(options))  # noqa: RUF071
                self._set(safe_line(shared if len(shared) > len(before) else options[0]), after)

    def _set(self, before: str, after: str) -> None:
        self.text, self.caret = before + after, len(before)
        self.changed(self.text)


@dataclass
class Page:
    """A paragraph's target here is a function to call. `escape` takes the place of closing, while work is going on."""

    title: str
    paragraphs: list[Paragraph]
    """More may be appended while it is open."""
    choices: Sequence[Hint] = ()
    closed: Callable[[], None] = lambda: None
    escape: Callable[[], None] | None = None
    note: str = ""
    """At the foot of the frame; a question is followed by its choices."""
    is_tall: bool = False
    keeps_to_end: bool = False
    left_at: tuple[tuple[int, int], int | None] = ((0, 0), None)
    """The top line and the cursor, for when it is opened again."""
