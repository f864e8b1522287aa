"""The bottom of the screen: hints for the keys, a message, or a line to type in."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual import events
from textual.geometry import Offset

from dsh_triage.errors import TriageError
from dsh_triage.text import safe_line, safe_text
from dsh_triage.tui.lines import Line, Paragraph, fit, toned, width_of, wrap
from dsh_triage.tui.model.asking import Hint, Prompt
from dsh_triage.tui.widgets.canvas import Canvas, Host

_MOST_MESSAGE_LINES = 4


class Footer(Canvas):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.hints: Sequence[Hint] = ()
        self.last_hints: Sequence[Hint] = ()
        """These stay when there is no room for all."""
        self.prompt: Prompt | None = None
        self.message: Paragraph | None = None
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
            self.host.update_soon()

    def _above(self, width: int) -> list[Line]:
        if self.message:
            return wrap(self.message, width - 1)[:_MOST_MESSAGE_LINES]
        if self.prompt is None:
            return []
        options = self.prompt.complete(self.prompt.text[: self.prompt.caret])
        words = "  ".join(safe_line(self.prompt.shorten(option)) for option in options[:40])
        guide = wrap(Paragraph(self.prompt.guide, "dim", ((" ", "plain"),)), width - 1)[:2]
        return [*guide, ((" tab ", "key"), (words, "plain"))] if options else guide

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
