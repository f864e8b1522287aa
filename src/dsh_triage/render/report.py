"""What a command has to say, for the command line and the explorer alike, and the lines that it is made of."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from dsh_triage.language import tr
from dsh_triage.render.styles import Block, Style
from dsh_triage.text import safe_line

if TYPE_CHECKING:
    from dsh_triage.render.columns import Column

CLEAN, FOUND, FAILED = 0, 1, 2
BLANK = Block("")


class Table(NamedTuple):
    columns: Sequence["Column[Any]"]
    items: Sequence[Any]
    keep: int | None = None
    """The position of a column that is shown whatever else has to go."""
    notes: Sequence[str] = ()


class Choice(NamedTuple):
    """A key in the explorer that leads to another report. On the command line, a flag does that."""

    key: str
    label: str
    report: Callable[[], "Report"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """`blocks` may be a generator, and `as_json` is a function, so that only the form that is shown is made."""

    blocks: Iterable[Block | Table] = ()
    as_json: Callable[[], Any] | None = None
    status: int = CLEAN
    errors: Sequence[str] = ()
    """For standard error."""
    choices: Sequence[Choice] = ()
    is_data: bool = False
    """Its output may go into a file or a program, so nothing is added to it."""


def line(text: str, style: Style = Style.PLAIN, indent: int = 0, mark: str = "") -> Block:
    return Block(safe_line(text), style, indent, mark)


def heading(text: str) -> Block:
    """Of a plan."""
    return line(text, Style.HEADING, mark="→")


def warning(text: str, indent: int = 1) -> Block:
    return line(text, Style.WARNING, indent, "!")


def failure(text: str, indent: int = 0) -> Block:
    return line(text, Style.ERROR, indent, "✗")


def typed(text: str, style: Style = Style.PLAIN, indent: int = 0, mark: str = "", *, otherwise: str = "") -> Block:
    """A line that names a flag or a command. The explorer shows `otherwise`, or leaves the line out."""
    return Block(safe_line(otherwise), style, indent, mark, safe_line(text))


def root_line(folder: object) -> Block:
    return line(tr("sessions in: {folder}", folder=folder))


def more(count: int, indent: int = 2, flag: str = "") -> list[Block]:
    """The line after a list of which `count` items are not shown, if there are any. `flag` would show them."""
    if count <= 0:
        return []
    hinted = tr("… {count:,} more ({flag} shows all)", count=count, flag=flag) if flag else ""
    return [Block(tr("… {count:,} more", count=count), Style.DIM, indent, in_shell=hinted)]


def laid_out(parts: Iterable[Block | Table], width: int | None) -> Iterator[Block]:
    """With each table as lines that fit `width`."""
    for part in parts:
        if isinstance(part, Block):
            yield part
            continue
        from dsh_triage.render.columns import table_lines, wrapped  # Slow to import, and most reports have no table.

        notes = list(part.notes)
        if part.items:
            lines, left_out = table_lines(part.columns, part.items, width, part.keep)
            if names := ", ".join(filter(None, left_out)):
                notes.append(tr("A wider window, or a pipe, also shows: {columns}", columns=names))
            yield from (Block(lines[0], Style.DIM), *map(Block, lines[1:]), *([BLANK] if notes else ()))
        yield from (Block(note, Style.DIM) for note in wrapped(notes, width))


def shell_line(block: Block) -> str:
    return block.lead + (block.in_shell or block.text)


def as_text(parts: Iterable[Block | Table], width: int | None = None) -> str:
    return "\n".join(map(shell_line, laid_out(parts, width)))
