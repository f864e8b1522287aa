"""Edits one row of a DSH patch list as text, so that everything else in the file keeps its bytes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from yaml import Node, ScalarNode, SequenceNode

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.store.yaml_text import (
    child,
    compose,
    dumped,
    end_of,
    inline,
    items_of,
    newline_of,
    pairs_of,
    with_value,
)

_DASH = re.compile(r"(?<![^\r\n\ufeff]) *-(?!--)")
_LINE_END = re.compile(r"\r\n?|\n")
_COMMA = re.compile(r"((?:\s|#.*)*+),")

Entry = Mapping[str, Any]
"""An `insert` of rows, or an override: the `id` of a row and the keys to replace in it."""


def entry_text(entry: Entry, *, in_ascii: bool = False) -> str:
    return dumped([entry], in_ascii=in_ascii)


def has_row(text: str, row_id: str) -> bool:
    """Whether the text inserts it."""
    return any(row is not entry for entry, row in _places(text, row_id))


def has_config(text: str, row_id: str) -> bool:
    return bool(_configured(text, row_id))


def mentions(text: str, word: str) -> bool:
    """Outside comments."""
    pending = [compose(text)]
    while pending:
        node = pending.pop()
        if isinstance(node, ScalarNode) and word in node.value:
            return True
        pending += [*items_of(node), *(part for pair in pairs_of(node) for part in pair)]
    return False


def with_entry(text: str, entry: Entry) -> str:
    """Add it at the end of the list."""
    entries = _entries(text)
    newline = newline_of(text)
    if entries is not None and entries.flow_style and entries.value:
        at = entries.value[-1].end_mark.index
        return f"{text[:at]}, {inline(entry)}{text[at:]}"
    start = end = len(text)
    indent = ""
    if entries is not None and entries.flow_style:
        start, end = entries.start_mark.index, entries.end_mark.index
        if "#" in text[start:end] or text[end:].partition("\n")[0].strip():
            # The brackets stay, so that the comments in and after them do.
            return f"{text[: start + 1]}{inline(entry)}{text[start + 1 :]}"
    elif entries is not None:
        start = end = entries.end_mark.index
        indent = " " * entries.start_mark.column
    elif document_end := re.search(r"^\.\.\.", text, re.MULTILINE):
        start = end = document_end.start()
    before = text[:start].rstrip(" \t")
    opening = "" if before.lstrip("\ufeff")[-1:] in ("", "\n", "\r") else newline
    lines = "".join(indent + line + newline for line in entry_text(entry).split("\n")[:-1])
    return before + opening + lines + text[end:].removeprefix(newline)


def with_name(text: str, row_id: str, name: str) -> str:
    """For a row that the text inserts."""
    row = next(row for entry, row in _places(text, row_id) if row is not entry)
    return with_value(text, row, ("name",), name)


def with_config(text: str, row_id: str, key: str, value: Any) -> str:
    """Set it in the config that counts: an override replaces the whole of an earlier one."""
    return with_value(text, _configured(text, row_id)[-1], ("config", key), value)


def without_row(text: str, row_id: str) -> str:
    """Take the row and its overrides out, and its entry unless other rows share that."""
    while found := next(_places(text, row_id), None):
        entry, row = found
        entries, rows = _entries(text), child(entry, "insert")
        assert entries is not None
        holder, item = (rows, row) if isinstance(rows, SequenceNode) and len(rows.value) > 1 else (entries, entry)
        start, end, kept = _span(text, holder, item)
        # DSH refuses a file with no list in it.
        empty = "[]" + newline_of(text) if len(holder.value) == 1 and not holder.flow_style else ""
        text = text[:start] + empty + kept + text[end:]
    return text


def _span(text: str, holder: SequenceNode, item: Node) -> tuple[int, int, str]:
    """Where a list's item lies, with its comma or its dash and lines; and what lies there that is not its own."""
    start, end = item.start_mark.index, end_of(item)
    if not holder.flow_style:
        line_end = _LINE_END.search(text, end - 1)
        return list(_DASH.finditer(text, 0, start))[-1].start(), line_end.end() if line_end else len(text), ""
    if position := [other.start_mark.index for other in holder.value].index(start):
        comma = _COMMA.match(text, end_of(holder.value[position - 1]))
        assert comma is not None
        gap = comma[1] + text[comma.end() : start]
        return comma.start(), end, gap if "#" in gap else ""
    comma = _COMMA.match(text, end)
    return (start, comma.end(), comma[1]) if comma else (start, end, "")


def _entries(text: str) -> SequenceNode | None:
    root = compose(text)
    if root is not None and not isinstance(root, SequenceNode):
        raise TriageError(tr("it is not a YAML list of patch entries"))
    return root


def _places(text: str, row_id: str) -> Iterator[tuple[Node, Node]]:
    """Each entry that inserts or overrides the row, and the row. An override is its own row."""
    entries = _entries(text)
    for entry in entries.value if entries else ():
        rows = child(entry, "insert")
        for row in rows.value if isinstance(rows, SequenceNode) else (entry,):
            if (name := child(row, "id")) is not None and name.value == row_id:
                yield entry, row


def _configured(text: str, row_id: str) -> list[Node]:
    return [row for entry, row in _places(text, row_id) if row is not entry or child(row, "config") is not None]


def without_entry(text: str, entry: Node) -> str:
    """Turn an entry of the list into a comment, from which it can be had back."""
    entries = _entries(text)
    assert entries is not None
    start, end, kept = _span(text, entries, entry)
    newline = newline_of(text)
    comment = "".join(f"# {line}{newline}" for line in _LINE_END.split(text[start:end].rstrip("\r\n")))
    if entries.flow_style:
        return text[:start] + newline + comment + " " + kept + text[end:]
    return text[:start] + comment + (f"[]{newline}" if len(entries.value) == 1 else "") + text[end:]
