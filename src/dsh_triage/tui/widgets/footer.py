"""The bottom of the screen: hints for the keys, a message, or a line to type in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.geometry import Offset

from dsh_triage.errors import TriageError
from dsh_triage.text import safe_line, safe_text
from dsh_triage.tui.lines import Line, Paragraph, fit, toned, width_of, wrap
from dsh_triage.tui.widgets.canvas import Canvas

_MOST_MESSAGE_LINES = 4


class Hint(NamedTuple):
    key: str
    label: str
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


class Footer(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.hints: Sequence[Hint] = ()
        self.last_hints: Sequence[Hint] = ()
        """These stay when there is no room for all."""
        self.prompt: Prompt | None = None
        self.message: Paragraph | None = None
        self.clicked: Callable[[], None] = lambda: None
        self._shown: list[tuple[int, Hint]] = []

    def say(self, text: str, tone: str = "plain") -> None:
        """Until the next key."""
        self.message = Paragraph(safe_text(text[:1000]), tone, ((" ", "plain"),))

    def press(self, key: str, character: str | None) -> None:
        prompt = self.prompt
        assert prompt is not None
        if key in ("escape", "ctrl+c"):
            self.prompt = None
            prompt.cancelled()
        elif key == "enter":
            self.prompt = None
            try:
                prompt.submit(prompt.text)
            except TriageError as error:
                self.prompt = prompt
                self.say(str(error), "error")
            else:
                if prompt.text and prompt.text not in prompt.history[-1:]:
                    prompt.history.append(prompt.text)
        elif character and character.isprintable():
            prompt.insert(character)
        else:
            prompt.edit(key)

    def repaint(self) -> None:
        if self.is_mounted:
            self.styles.height = len(self._above(self.app.size.width)) + 1
        super().repaint()

    def paint(self, width: int, height: int) -> list[Line]:
        last = self._typed(self.prompt, width) if self.prompt else self._hints(width)
        return [*self._above(width), toned(fit(last, width), "bar")][-height:]

    def on_click(self, event: events.Click) -> None:
        is_on_hints = not self.prompt and event.y == self.outer_size.height - 1
        if is_on_hints and (hint := next((hint for end, hint in self._shown if event.x < end), None)):
            self.message = None
            hint.run()
            self.clicked()

    def _above(self, width: int) -> list[Line]:
        if self.message:
            return wrap(self.message, width - 1)[:_MOST_MESSAGE_LINES]
        if self.prompt is None:
            return []
        options = self.prompt.complete(self.prompt.text[: self.prompt.caret])
        words = "  ".join(safe_line(option.rstrip().rpartition(" ")[2]) for option in options[:40])
        guide: Line = ((" " + self.prompt.guide, "dim"),)
        return [guide, ((" tab ", "key"), (words, "plain"))] if options else [guide]

    def _typed(self, prompt: Prompt, width: int) -> Line:
        label = f" {prompt.label} "
        before, after = prompt.text[: prompt.caret][-width:], prompt.text[prompt.caret :] + " "
        while before and cell_len(label + before) > width - 3:
            before = before[1:]
        # An input method puts its window where the terminal's cursor is.
        self.app.cursor_position = Offset(cell_len(label + before), self.app.size.height - 1)
        return (label, "key"), (before, "plain"), (after[0], "caret"), (after[1:], "plain")

    def _hints(self, width: int) -> Line:
        def spans(hint: Hint) -> Line:
            return (f" {hint.key}", "key"), (f" {hint.label} ", "plain")

        room = width - sum(width_of(spans(hint)) for hint in self.last_hints)
        fitting = []
        for hint in self.hints:
            if width_of(spans(hint)) <= room:
                fitting.append(hint)
                room -= width_of(spans(hint))
        line: Line = ()
        self._shown = []
        for hint in (*fitting, *self.last_hints):
            line += spans(hint)
            self._shown.append((width_of(line), hint))
        return line
