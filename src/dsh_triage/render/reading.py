"""A stored row laid out for reading: real newlines, commands as commands, edits as diffs."""

import json
from collections.abc import Iterable, Iterator, Sequence
from difflib import unified_diff
from itertools import groupby, islice, takewhile
from typing import Any

from dsh_triage.conversation import parts
from dsh_triage.language import tr
from dsh_triage.log.messages import result_of, streamed_text, usage_of
from dsh_triage.log.rows import PACKED_TYPES, Row
from dsh_triage.render.phrases import attachment, joined, word
from dsh_triage.render.styles import Block, Style
from dsh_triage.render.summary import result_status, summarise
from dsh_triage.schema.values import Object, as_list, as_object, as_string
from dsh_triage.text import safe_text

# Matching lines takes quadratic time at worst, so longer changes show as one removal and one addition.
_MATCHED_LINES = 400
_CONTEXT_LINES = 3
_OUTLINE_LINES = 5000
_OUTLINE_DEPTH = 12
_EDIT_KEYS = (("old_string", "new_string"), ("old_str", "new_str"))
_DIFF_STYLES = {"+": Style.ADDED, "-": Style.REMOVED, "@": Style.DIM, " ": Style.OUTPUT}
_TODO_MARKS = {"completed": "[x]", "in_progress": "[>]"}


def made_safe(blocks: Iterable[Block]) -> list[Block]:
    return [Block(safe_text(block.text.rstrip("\r\n")), block.style) for block in blocks if block.text]


def _far_from_change(old: Iterable[str], new: Iterable[str]) -> int:
    """How many leading lines are the same in both, and not needed as context."""
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
    return max(shared - _CONTEXT_LINES, 0)


def _diff_lines(old: list[str], new: list[str]) -> Iterable[str]:
    head = _far_from_change(old, new)
    tail = _far_from_change(reversed(old[head:]), reversed(new[head:]))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MATCHED_LINES:
        return [f"-{line}" for line in old] + [f"+{line}" for line in new]
    lines = islice(unified_diff(old, new, n=_CONTEXT_LINES, lineterm=""), 3, None)
    # An edit holds only a piece of its file, so line numbers would mislead.
    return ["@@" if line.startswith("@@") else line for line in lines]


def diff(old: str, new: str) -> Iterator[Block]:
    lines = _diff_lines(old.split("\n") if old else [], new.split("\n") if new else [])
    for sign, run in groupby(lines, key=lambda line: line[0]):
        yield Block("\n".join(run), _DIFF_STYLES[sign])


def _outline_lines(value: Any, depth: int = 0) -> Iterator[str]:
    indent = "  " * depth
    if not isinstance(value, dict | list):
        yield indent + (value.replace("\n", "\n" + indent) if isinstance(value, str) else json.dumps(value))
        return
    items = value.items() if isinstance(value, dict) else enumerate(value, 1)
    for key, item in items:
        nested = isinstance(item, dict) or (isinstance(item, list) and any(type(one) is not int for one in item))
        if (nested and item and depth < _OUTLINE_DEPTH) or (isinstance(item, str) and "\n" in item):
            yield f"{indent}{key}:"
            yield from _outline_lines(item, depth + 1)
        elif isinstance(item, list) and not nested:
            yield f"{indent}{key}: {', '.join(map(str, item)) or 'none'}"
        else:
            yield f"{indent}{key}: {item if isinstance(item, str) else word(item) or 'null'}"


def outline(value: Any, style: Style = Style.PLAIN) -> Block:
    """Any value as indented `key: value` lines."""
    lines = list(islice(_outline_lines(value), _OUTLINE_LINES + 1))
    if len(lines) > _OUTLINE_LINES:
        lines[-1] = tr("… the rest is in the event's JSON")
    return Block("\n".join(lines), style)


def content_blocks(content: Any, style: Style, *, reasoning: bool = True) -> Iterator[Block]:
    """A message's content, apart from its tool calls."""
    if not isinstance(content, list):
        yield outline(content, style) if content is not None else Block("")
    for block in as_list(content):
        kind = as_object(block).get("type")
        if kind == "text" or (kind == "reasoning" and reasoning):
            yield outline(block.get("text", ""), style if kind == "text" else Style.REASONING)
        elif kind in ("image", "file", "tool-addition", "tool-removal"):
            yield Block(attachment(block), Style.DIM)
        elif kind not in ("tool-call", "reasoning"):
            yield outline(block, Style.DIM)


def hunk_blocks(hunks: Iterable[tuple[str, str]]) -> Iterator[Block]:
    for at, hunk in enumerate(hunks):
        if at:
            yield Block("@@", Style.DIM)
        yield from diff(*hunk)


def argument_blocks(call: Object, result: Row | None = None) -> Iterator[Block]:
    """What a call asks for. Of an edit that replaces every occurrence, only its `result` knows the places."""
    arguments = parts.arguments_of(call)
    if not isinstance(arguments, dict):
        yield Block(tr("The arguments are not a JSON object:"), Style.WARNING)
        yield outline(arguments, Style.OUTPUT)
        return
    rest = dict(arguments)

    def take(key: str) -> str:
        return as_string(rest.pop(key)) if isinstance(rest.get(key), str) else ""

    body: list[Block] = []
    if path := take("file_path") or ("command" in rest and take("path")):
        body.append(Block(path, Style.COMMAND))
    if command := take("command"):
        body.append(Block(command if path else f"$ {command}", Style.COMMAND))
    body.append(Block(take("code") or take("script"), Style.COMMAND))
    for old, new in _EDIT_KEYS:
        if isinstance(rest.get(old), str) and isinstance(rest.get(new), str):
            asked = [(take(old), take(new))]
            made = parts.hunks_in(parts.data_of(result)) if result and rest.get("replace_all") is True else []
            body += hunk_blocks(made or asked)
    if path:
        body += diff("", (take("content") or take("file_text")).removesuffix("\n"))
    if isinstance(rest.get("todos"), list):
        body.append(_todo_list(rest.pop("todos")))
    only_arguments = not any(block.text for block in body)
    yield from body
    yield outline(rest, Style.PLAIN if only_arguments else Style.DIM)


def _todo_list(todos: object) -> Block:
    items = map(as_object, as_list(todos))
    lines = (f"{_TODO_MARKS.get(as_string(todo.get('status')), '[ ]')} {word(todo.get('content'))}" for todo in items)
    return Block("\n".join(lines))


def _call(call: Object) -> Iterator[Block]:
    yield Block(f"→ {word(call.get('name')) or tr('unnamed tool')}", Style.HEADING)
    yield from argument_blocks(call)


def output_blocks(data: Object) -> Iterator[Block]:
    """What a result says."""
    yield from content_blocks(result_of(data).content, Style.OUTPUT)


def _result(data: Object, tool: str) -> Iterator[Block]:
    yield Block(*result_status(data, tool))
    yield from output_blocks(data)
    for change in map(as_object, as_list(as_object(data.get("meta")).get("diffs"))):
        yield Block(as_string(change.get("path")), Style.COMMAND)
        yield from diff(as_string(change.get("oldText")), as_string(change.get("newText")))


def _reply(row: Row) -> Iterator[Block]:
    data, message = parts.data_of(row), parts.message_in(row)
    yield from content_blocks(message.get("content"), Style.REPLY)
    for call in parts.calls_in(message):
        yield from _call(call)
    if data.get("interrupted"):
        yield Block(tr("The reply was cut short."), Style.WARNING)
    usage = usage_of(data)
    tokens = usage and tr(
        "{prompt:,} tokens in ({cached:,} from cache), {output:,} out",
        prompt=usage.prompt,
        cached=usage.cache_read,
        output=usage.output,
    )
    yield Block(joined(as_object(message.get("source")).get("model"), tokens), Style.DIM)


def _request(data: Object) -> Iterator[Block]:
    header = dict(as_object(data.get("header")))
    system, tools = header.pop("system", ""), as_list(header.pop("tools", None))
    if tools:
        header["tools"] = ", ".join(word(as_object(tool).get("name")) for tool in tools)
    yield outline({**{key: value for key, value in data.items() if key != "header"}, **header})
    yield outline(system, Style.OUTPUT)


def _body(row: Row, tool: str) -> Iterator[Block]:
    kind, data = parts.kind_of(row), parts.data_of(row)
    if row.damage is not None:
        yield Block(row.detail, Style.ERROR)
        yield Block(row.raw.decode(errors="replace"), Style.OUTPUT)
    elif not data:
        yield summarise(row)
        yield outline(row.value, Style.DIM) if as_object(row.value).get("data") != {} else Block("")
    elif kind in parts.CALL_TYPES:
        yield from _call(data)
    elif kind in parts.RESULT_TYPES:
        yield from _result(data, tool)
    elif kind == "assistant/message":
        yield from _reply(row)
    elif kind in ("user/message", "system/message", "developer/message"):
        message = parts.message_in(row)
        speaker = parts.speaker_of(message)
        yield Block("" if speaker in ("user", "") else tr("from {speaker}", speaker=word(speaker)), Style.DIM)
        yield from content_blocks(message.get("content"), Style.PROMPT if speaker == "user" else Style.OUTPUT)
    elif kind == "assistant/attempt":
        yield summarise(row)
        yield Block(streamed_text(data.get("stream"), "reasoning"), Style.REASONING)
        yield Block(streamed_text(data.get("stream")), Style.REPLY)
    elif kind == "request/header":
        yield from _request(data)
    elif kind == "todo/write":
        yield _todo_list(data.get("todos"))
    elif kind in PACKED_TYPES:
        yield Block(parts.chunk_text(row)[1], Style.OUTPUT)
    elif kind == "compaction/summary":
        yield from content_blocks(data.get("summary"), Style.OUTPUT)
        yield outline({key: value for key, value in data.items() if key not in ("summary", "rawOutput")}, Style.DIM)
    else:
        yield summarise(row)
        yield outline(data, Style.DIM)


def render(row: Row, tool: str = "") -> list[Block]:
    """The whole of a row. A result does not name its `tool`, so pass that where it is known."""
    blocks = made_safe(_body(row, tool))
    if parts.is_replacement(row):
        first, last = map(word, parts.replaced_span(row))
        span = first if first == last else tr("{first} to {last}", first=first, last=last)
        return (
            made_safe([Block(tr("In the model's context, this replaces seq {span}.", span=span), Style.DIM)]) + blocks
        )
    return blocks or [summarise(row, tool)]


def render_chunks(rows: Sequence[Row]) -> list[Block]:
    """What a run of v0 or v1 chunk rows adds up to."""
    styles = {"text": Style.REPLY, "reasoning": Style.REASONING}
    pieces = (piece for piece in map(parts.chunk_text, rows) if piece[0])
    runs = groupby(pieces, key=lambda piece: piece[0])
    blocks = made_safe(Block("".join(text for _, text in run), styles.get(kind, Style.COMMAND)) for kind, run in runs)
    return blocks + [summarise(row) for row in rows[-1:] if parts.is_failure(row) or not blocks]
