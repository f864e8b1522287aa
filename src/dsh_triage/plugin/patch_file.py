"""Edits one row of a DSH patch list as text, so that everything else in the file keeps its bytes."""

import json
from collections.abc import Mapping
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from dsh_triage.errors import TriageError

Row = Mapping[str, Any]
"""A plugin's `id`, `name` and `config`."""


def entry_text(row: Row) -> str:
    """The patch entry that inserts `row`."""
    return yaml.safe_dump([{"insert": [row]}], sort_keys=False, allow_unicode=True, width=2**16)


def has_row(text: str, row_id: str) -> bool:
    return _find(text, row_id) is not None


def with_row(text: str, row: Row) -> str:
    """Add the row at the end of the list."""
    entries = _entries(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    if entries is not None and entries.flow_style and entries.value:
        at = entries.value[-1].end_mark.index
        return f"{text[:at]}, {_scalar({'insert': [row]})}{text[at:]}"
    start = end = len(text)
    indent = ""
    if entries is not None and entries.flow_style:
        start, end = entries.start_mark.index, entries.end_mark.index
    elif entries is not None:
        start = end = entries.end_mark.index
        indent = " " * entries.start_mark.column
    before = text[:start].rstrip(" ")
    opening = "" if before.lstrip("\ufeff")[-1:] in ("", "\n") else newline
    entry = "".join(indent + line + newline for line in entry_text(row).split("\n")[:-1])
    return before + opening + entry + text[end:].removeprefix(newline)


def with_value(text: str, row_id: str, path: tuple[str, ...], value: Any) -> str:
    """Set one key, perhaps nested, of a row that is there."""
    found = _find(text, row_id)
    assert found is not None
    holder: Node = found[1]
    while path and (inner := _child(holder, path[0])) is not None:
        holder, path = inner, path[1:]
    for key in reversed(path):
        value = {key: value}
    start = holder.start_mark.index
    if path and isinstance(holder, MappingNode) and holder.value:
        first = holder.value[0][0].start_mark
        gap = ", " if holder.flow_style else ("\r\n" if "\r\n" in text else "\n") + " " * first.column
        return f"{text[: first.index]}{path[0]}: {_scalar(value[path[0]])}{gap}{text[first.index :]}"
    if isinstance(holder, ScalarNode) and holder.value == (value if isinstance(value, str) else _scalar(value)):
        return text
    return text[:start] + (" " if start == _end_of(holder) else "") + _scalar(value) + text[_end_of(holder) :]


def without_row(text: str, row_id: str) -> str:
    """Take the row out, with its entry unless other rows share that."""
    while found := _find(text, row_id):
        entry, row = found
        entries, rows = _entries(text), _child(entry, "insert")
        assert entries is not None and isinstance(rows, SequenceNode)
        holder, item = (rows, row) if len(rows.value) > 1 else (entries, entry)
        start, end = _span(text, holder, item)
        # DSH refuses a file with no list in it.
        empty = "[]" + ("\r\n" if "\r\n" in text else "\n") if len(holder.value) == 1 and not holder.flow_style else ""
        text = text[:start] + empty + text[end:]
    return text


def _span(text: str, holder: SequenceNode, item: Node) -> tuple[int, int]:
    """The text of a list's item, with the comma or the dash and lines that belong to it."""
    start, end = item.start_mark.index, _end_of(item)
    if not holder.flow_style:
        return text.rfind("\n", 0, text.rindex("-", 0, start)) + 1, text.find("\n", end - 1) + 1 or len(text)
    starts = [other.start_mark.index for other in holder.value]
    position = starts.index(start)
    if position + 1 < len(starts):
        return start, starts[position + 1]
    return (_end_of(holder.value[position - 1]), end) if position else (start, holder.end_mark.index - 1)


def _end_of(node: Node) -> int:
    """A block's own end mark lies past the comments after it, which are not its own."""
    if isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
        return _end_of(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _scalar(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _entries(text: str) -> SequenceNode | None:
    try:
        # Nodes, not values: they know their place in the text, and `!!js` tags need no meaning.
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise TriageError(f"it is not valid YAML: {error}") from None
    if root is None or (isinstance(root, ScalarNode) and not root.value):
        return None
    if not isinstance(root, SequenceNode):
        raise TriageError("it is not a YAML list of patch entries")
    return root


def _child(node: Node, key: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def _find(text: str, row_id: str) -> tuple[Node, Node] | None:
    """The entry that inserts the row, and the row."""
    entries = _entries(text)
    for entry in entries.value if entries else ():
        rows = _child(entry, "insert")
        for row in rows.value if isinstance(rows, SequenceNode) else ():
            if (name := _child(row, "id")) is not None and name.value == row_id:
                return entry, row
    return None
