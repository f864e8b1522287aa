"""One entry of the conversation, laid out for a screen."""

from collections.abc import Iterable, Iterator

from dsh_triage.conversation import parts
from dsh_triage.conversation.rewinds import mark_of
from dsh_triage.conversation.transcript import Passage
from dsh_triage.language import tr, trn
from dsh_triage.log.messages import streamed_text, text_of
from dsh_triage.log.rows import Row
from dsh_triage.render.phrases import ending, joined, moment, seq_words, word
from dsh_triage.render.reading import argument_blocks, content_blocks, made_safe, output_blocks
from dsh_triage.render.styles import Block, Style
from dsh_triage.render.summary import result_status, summarise
from dsh_triage.text import safe_line

_FOLDED_OUTPUT_LINES = 8
_FOLDED_ARGUMENT_LINES = 24
_FOLDED_MESSAGE_LINES = 200
_CHARACTERS_A_LINE = 200


def more_lines(count: int) -> Block:
    return Block(trn("… {count} more line", "… {count} more lines", count), Style.DIM)


def _folded(blocks: Iterable[Block], lines: int | None) -> Iterator[Block]:
    """The first lines of these blocks, and a note of how much is left."""
    if lines is None:
        yield from blocks
        return
    room, hidden = lines * _CHARACTERS_A_LINE, 0
    for block in blocks:
        if not (text := block.text.rstrip("\n")):
            continue
        shown = "\n".join(text[:room].split("\n")[: max(lines, 0)])
        yield Block(shown, block.style)
        hidden += text.count("\n", len(shown) + 1) + (len(shown) < len(text))
        lines, room = lines - shown.count("\n") - 1, room - len(shown)
    if hidden:
        yield more_lines(hidden)


def reply_parts(row: Row) -> tuple[str, list[Block]]:
    """The reasoning and the answer of a reply, finished or not."""
    if row.type == "assistant/attempt":
        stream = parts.data_of(row).get("stream")
        return streamed_text(stream, "reasoning"), [Block(streamed_text(stream), Style.REPLY)]
    content = parts.message_in(row).get("content")
    return text_of(content, "reasoning"), list(content_blocks(content, Style.REPLY, reasoning=False))


def aside(row: Row) -> Block:
    """The line for an entry that is no part of the talk itself, or that says how a reply fell short."""
    data = parts.data_of(row)
    if row.type == "turn/end":
        said, style = ending(data.get("reason"))
        return Block(
            safe_line(tr("Turn {turn} {ended}", turn=word(data.get("turn")), ended=said), 400),
            Style.DIM if style is Style.OK else style,
        )
    if row.type == "assistant/message":
        return Block(tr("The reply was cut short") if data.get("interrupted") else "", Style.WARNING)
    said, style = summarise(row)[:2]
    label = row.type if (row.type or "").startswith(("approval/", "command/done")) else ""
    return Block(
        joined(row.damage.words if row.damage else label, said, by=": "), Style.DIM if style is Style.PLAIN else style
    )


def why_no_result(call: Passage) -> str:
    if call.is_made_up:
        return tr("The call was not started")
    return tr("Its result, if it has one, is further down") if call.result_may_follow else tr("No result was recorded")


def _entry(row: Row, result: Row | None, tool: str, unfolded: bool) -> Iterator[Block]:
    kind, data = parts.kind_of(row), parts.data_of(row)

    def folded(blocks: Iterable[Block], lines: int) -> Iterator[Block]:
        return _folded(blocks, None if unfolded else lines)

    if kind == "turn/start":
        turn = tr("Turn {turn}", turn=word(data.get("turn")))
        yield Block(f"── {joined(turn, moment(row.value.get('time')))} ──", Style.HEADING)
    elif kind == "user/message" and (mark := mark_of(parts.message_in(row))) and not mark.is_retelling:
        turns = tr("what followed turn {turn}", turn=mark.number) if mark.number else tr("the turns above")
        what = turns if mark.kind == "turn" else seq_words(mark.number)
        yield Block(tr("Rewound: the model no longer sees {what}", what=what), Style.WARNING)
    elif kind == "user/message":
        message = parts.message_in(row)
        is_person = parts.speaker_of(message) in ("user", "")
        if is_person or unfolded:
            yield Block(
                tr("User") if is_person else tr("From {speaker}", speaker=word(parts.speaker_of(message))),
                Style.HEADING,
            )
            said = content_blocks(message.get("content"), Style.PROMPT if is_person else Style.DIM)
            yield from folded(said, _FOLDED_MESSAGE_LINES)
        else:
            yield Block(f"▸ {safe_line(aside(row).text, 70)}", Style.DIM)
    elif kind in ("assistant/message", "assistant/attempt"):
        reasoning, answer = reply_parts(row)
        if reasoning or any(block.text for block in answer):
            yield Block(tr("Assistant"), Style.HEADING)
        if reasoning:
            size = trn("reasoning, {count} character", "reasoning, {count} characters", len(reasoning))
            folded_line = f"▸ {size}: {safe_line(reasoning, 40)}"
            yield Block(reasoning if unfolded else folded_line, Style.REASONING)
        yield from folded(answer, _FOLDED_MESSAGE_LINES)
        yield aside(row)
    elif kind in parts.CALL_TYPES:
        name = word(data.get("name")) or tr("unnamed tool")
        yield Block(f"→ {name}" if kind == "tool/call" else tr("→ {tool} (called from code)", tool=name), Style.HEADING)
        yield from folded(argument_blocks(data, result), _FOLDED_ARGUMENT_LINES)
        if result is not None:
            yield from _entry(result, None, name, unfolded)
    elif kind in parts.RESULT_TYPES:
        yield Block(*result_status(data, tool))
        yield from folded(output_blocks(data), _FOLDED_OUTPUT_LINES)
    else:
        yield aside(row)


def render_entry(row: Row, result: Row | None = None, tool: str = "", unfolded: bool = False) -> list[Block]:
    """A row as part of the conversation: a call with its `result`, or a result alone under the name of its `tool`.

    Reasoning, injected context and long output are folded to a few lines unless `unfolded`.
    """
    return made_safe(_entry(row, result, tool, unfolded)) or [summarise(row, tool)]
