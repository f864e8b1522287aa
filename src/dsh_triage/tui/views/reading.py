"""An entry of the transcript, laid out to be read."""

from collections.abc import Iterator

from dsh_triage.conversation import parts
from dsh_triage.conversation.timing import TurnTime, time_in
from dsh_triage.conversation.transcript import Passage
from dsh_triage.language import listed, tr
from dsh_triage.render.phrases import duration, word
from dsh_triage.render.styles import Block, Style
from dsh_triage.render.summary import call_subject, result_status
from dsh_triage.render.transcript import more_lines, render_entry, why_no_result
from dsh_triage.schema.values import Object
from dsh_triage.text import safe_line
from dsh_triage.tui.lines import Finder, Line, Paragraph, fit, lit, width_of, wrap
from dsh_triage.tui.model.document import Document

_ENTRY_CHARACTERS = 60_000
_FOLDED_DIFF_LINES = 24
_INDENT: Line = (("  ", "plain"),)
_CHANGED = (Style.ADDED, Style.REMOVED)


def is_call(passage: Passage) -> bool:
    return parts.kind_of(passage.row) in parts.CALL_TYPES


def shown_texts(passage: Passage, unfolded: bool) -> list[str]:
    """What a search can find in sight."""
    texts = [block.text[:_ENTRY_CHARACTERS] for block in _blocks(passage, unfolded)]
    return [_subject(parts.data_of(passage.row)), *texts] if is_call(passage) else texts


def passage_lines(document: Document, passage: Passage, unfolded: bool, width: int, find: Finder | None) -> list[Line]:
    lines = [_call_line(passage, unfolded, width, find)] if is_call(passage) else []
    room = _ENTRY_CHARACTERS
    for text, style, *_ in _blocks(passage, unfolded):
        if style is Style.REPLY:
            # Markdown and its lexers take longer to load than all else here.
            from dsh_triage.tui.views.markdown import markdown_lines

            lines += [(*_INDENT, *lit(line, find)) for line in markdown_lines(text[:room], width - width_of(_INDENT))]
        else:
            lines += wrap(Paragraph(text[:room], style.value, _INDENT if lines else ()), width, find)
        if (room := room - len(text)) <= 0:
            lines += wrap(Paragraph(tr("… the rest is in the details pane"), "dim", _INDENT), width)
            break
    if passage.row.type == "turn/end" and (spent := document.turn_times.get(passage.number)):
        lines += wrap(Paragraph(_time_words(spent), "dim", _INDENT), width)
    return lines


def _blocks(passage: Passage, unfolded: bool) -> list[Block]:
    """For a call, what stands under its line."""
    if is_call(passage) and not unfolded:
        return list(_diff_in(render_entry(passage.row, unfolded=True)))
    blocks = render_entry(passage.row, passage.result, passage.tool, unfolded)
    only_thinks = [block.style for block in blocks] == [Style.HEADING, Style.REASONING]
    return blocks[1:] if is_call(passage) or only_thinks else blocks


def _diff_in(blocks: list[Block]) -> Iterator[Block]:
    changed = [at for at, block in enumerate(blocks) if block.style in _CHANGED]
    if not changed:
        return
    lines = [(line, style) for text, style, *_ in blocks[changed[0] : changed[-1] + 1] for line in text.split("\n")]
    yield from (Block(line[:1000], style) for line, style in lines[:_FOLDED_DIFF_LINES])
    if len(lines) > _FOLDED_DIFF_LINES:
        yield more_lines(len(lines) - _FOLDED_DIFF_LINES)


def _subject(call: Object) -> str:
    return safe_line(f"{word(call.get('name')) or tr('unnamed tool')} {call_subject(call)}", 400)


def _call_line(call: Passage, unfolded: bool, width: int, find: Finder | None) -> Line:
    """The outcome keeps its room, and the subject has what is left."""
    outcome: Line
    if call.result is None:
        outcome = (("  " + why_no_result(call).lower(), "warning"),)
    else:
        status, style = result_status({**parts.data_of(call.result), "name": ""}, "")
        start, end = time_in(call.row), time_in(call.result)
        took = duration(end - start) if start and end else ""
        outcome = ("  " + safe_line(status, 30), style.value), (f"  {took}", "dim")
    lead = ("▾ " if unfolded else "▸ ") + ("" if call.row.type == "tool/call" else tr("from code:") + " ")
    subject = (lead, "dim"), *lit(((_subject(parts.data_of(call.row)), "command"),), find)
    return (*fit(subject, min(width_of(subject), max(width // 3, width - width_of(outcome)))), *outcome)


def _time_words(spent: TurnTime) -> str:
    shares = (
        spent.model and tr("model {time}", time=duration(spent.model)),
        spent.tools and tr("tools {time}", time=duration(spent.tools)),
        spent.user and tr("waiting for you {time}", time=duration(spent.user)),
    )
    split = listed([share for share in shares if share], tr(", "))
    return f"{duration(sum(spent))}: {split}" if split else tr("no time passed")
