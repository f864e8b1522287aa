"""A reply's Markdown as lines. Rich lays it out, and only its text and the tones made here reach the screen."""

from functools import lru_cache
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.theme import Theme

from dsh_triage.tui.lines import Line, Paragraph, wrap

_DEEPEST_BLOCK = 6
_NARROWEST = 30
_HIGHLIGHTED_CHARACTERS = 8000
_HIGHLIGHTED_LINE = 300
"""Lexers are regular expressions, and some take quadratic time on a long line."""
# Links, images, HTML and entities stay as they were written: nothing is hidden, and `&#27;` is no escape.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference", "entity"])
)
_STYLES = {
    **{f"markdown.h{level}": "bold blue" for level in range(1, 7)},
    "markdown.code": "cyan",
    "markdown.code_block": "none",
    "markdown.block_quote": "dim",
    "markdown.table.border": "dim",
    "markdown.table.header": "bold",
}
_CONSOLE = Console(theme=Theme(_STYLES), color_system=None, legacy_windows=False)
_TONE_OF_COLOUR = ("dim", "error", "ok", "warning", "link", "detour", "command", "plain")
"""By the terminal's eight colours."""


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = self.text.plain.rstrip()
        is_small = len(code) <= _HIGHLIGHTED_CHARACTERS and max(map(len, code.split("\n"))) <= _HIGHLIGHTED_LINE
        text = Syntax("", self.lexer_name if is_small else "text", theme="ansi_dark").highlight(code)
        text.rstrip()
        text.no_wrap = False
        yield Padding(text, (0, 0, 0, 2))


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Reply(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }


@lru_cache(128)
def markdown_lines(text: str, width: int) -> list[Line]:
    """`text` must be safe already. Where a layout would have no room for all of it, it is shown as written."""
    reply = _Reply("")
    reply.parsed = _PARSER.parse(text)
    blocks = "".join(token.tag[-2:] for token in reply.parsed if token.tag in ("th", "tr") and token.nesting == 1)
    columns = max(map(len, blocks.split("tr"))) // 2
    depth = max((token.level for token in reply.parsed), default=0) // 2
    if width < max(_NARROWEST, 5 * columns) or depth > _DEEPEST_BLOCK:
        return wrap(Paragraph(text, "reply"), width)
    for token in (child for parent in reply.parsed for child in parent.children or ()):
        if token.type == "softbreak":
            token.type = "hardbreak"
    rendered = _CONSOLE.render_lines(reply, _CONSOLE.options.update_width(width), pad=False)
    lines = [tuple((segment.text, _tones(segment.style)) for segment in Segment.simplify(line)) for line in rendered]
    while lines and not any(part.strip() for part, _ in lines[0]):
        del lines[0]
    return lines


def _tones(style: Style | None) -> str:
    if style is None:
        return "reply"
    number = style.color.number if style.color else None
    colour = "reply" if number is None else _TONE_OF_COLOUR[number % len(_TONE_OF_COLOUR)]
    effects = {"heading": style.bold, "emphasis": style.italic, "struck": style.strike, "dim": style.dim}
    return " ".join([colour, *(tone for tone, is_on in effects.items() if is_on)])
