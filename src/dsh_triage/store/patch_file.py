"""Edits one row of a DSH patch list as text, so that everything else in the file keeps its bytes."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from dsh_triage.errors import TriageError

_ALIAS = "alias"
_DASH = re.compile(r"(?<![^\r\n\ufeff]) *-(?!--)")
_LINE_END = re.compile(r"\r\n?|\n")
_COMMA = re.compile(r"((?:\s|#.*)*+),")

Entry = Mapping[str, Any]
"""An `insert` of rows, or an override: the `id` of a row and the keys to replace in it."""

# DSH reads YAML 1.2, where these are ordinary. Each stand-in is one character, so places in the text stay true.
_UNREADABLE = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]|(?<=[^\s\[{,])\?")


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Node | None, index: Any) -> Any:
        """An alias is a node of its own, since the node that it stands for lies elsewhere in the text."""
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        alias = self.get_event()  # type: ignore[no-untyped-call]
        return ScalarNode(_ALIAS, f"*{alias.anchor}", alias.start_mark, alias.end_mark)


def entry_text(entry: Entry, *, in_ascii: bool = False) -> str:
    return yaml.safe_dump([entry], sort_keys=False, allow_unicode=not in_ascii, width=2**16)


def has_row(text: str, row_id: str) -> bool:
    """Whether the text inserts it."""
    return any(row is not entry for entry, row in _places(text, row_id))


def has_config(text: str, row_id: str) -> bool:
    return bool(_configured(text, row_id))


def mentions(text: str, word: str) -> bool:
    """Outside comments."""
    tokens = yaml.scan(_readable(text), yaml.SafeLoader)
    return any(isinstance(token, yaml.ScalarToken) and word in token.value for token in tokens)


def with_entry(text: str, entry: Entry) -> str:
    """Add it at the end of the list."""
    entries = _entries(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    if entries is not None and entries.flow_style and entries.value:
        at = entries.value[-1].end_mark.index
        return f"{text[:at]}, {_scalar(entry)}{text[at:]}"
    start = end = len(text)
    indent = ""
    if entries is not None and entries.flow_style:
        start, end = entries.start_mark.index, entries.end_mark.index
        if "#" in text[start:end] or text[end:].partition("\n")[0].strip():
            # The brackets stay, so that the comments in and after them do.
            return f"{text[: start + 1]}{_scalar(entry)}{text[start + 1 :]}"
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
    return _with_value(text, row, ("name",), name)


def with_config(text: str, row_id: str, key: str, value: Any) -> str:
    """Set it in the config that counts: an override replaces the whole of an earlier one."""
    return _with_value(text, _configured(text, row_id)[-1], ("config", key), value)


def _with_value(text: str, holder: Node, path: tuple[str, ...], value: Any) -> str:
    while path and (inner := _child(holder, path[0])) is not None:
        holder, path = inner, path[1:]
    if path and holder.tag == _ALIAS:
        raise TriageError("the plugin's config is an alias; write it out in its row")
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
    """Take the row and its overrides out, and its entry unless other rows share that."""
    while found := next(_places(text, row_id), None):
        entry, row = found
        entries, rows = _entries(text), _child(entry, "insert")
        assert entries is not None
        holder, item = (rows, row) if isinstance(rows, SequenceNode) and len(rows.value) > 1 else (entries, entry)
        start, end, kept = _span(text, holder, item)
        # DSH refuses a file with no list in it.
        empty = "[]" + ("\r\n" if "\r\n" in text else "\n") if len(holder.value) == 1 and not holder.flow_style else ""
        text = text[:start] + empty + kept + text[end:]
    return text


def _span(text: str, holder: SequenceNode, item: Node) -> tuple[int, int, str]:
    """Where a list's item lies, with its comma or its dash and lines; and what lies there that is not its own."""
    start, end = item.start_mark.index, _end_of(item)
    if not holder.flow_style:
        line_end = _LINE_END.search(text, end - 1)
        return list(_DASH.finditer(text, 0, start))[-1].start(), line_end.end() if line_end else len(text), ""
    if position := [other.start_mark.index for other in holder.value].index(start):
        comma = _COMMA.match(text, _end_of(holder.value[position - 1]))
        assert comma is not None
        gap = comma[1] + text[comma.end() : start]
        return comma.start(), end, gap if "#" in gap else ""
    comma = _COMMA.match(text, end)
    return (start, comma.end(), comma[1]) if comma else (start, end, "")


def _end_of(node: Node) -> int:
    """A block's own end mark lies past the comments after it, which are not its own."""
    if isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
        return _end_of(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _scalar(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _readable(text: str) -> str:
    return _UNREADABLE.sub("_", text).replace("\t", " ")


def _entries(text: str) -> SequenceNode | None:
    try:
        # Nodes, not values: they know their place in the text, and `!!js` tags need no meaning.
        root = yaml.compose(_readable(text), _Loader)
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


def _places(text: str, row_id: str) -> Iterator[tuple[Node, Node]]:
    """Each entry that inserts or overrides the row, and the row. An override is its own row."""
    entries = _entries(text)
    for entry in entries.value if entries else ():
        rows = _child(entry, "insert")
        for row in rows.value if isinstance(rows, SequenceNode) else (entry,):
            if (name := _child(row, "id")) is not None and name.value == row_id:
                yield entry, row


def _configured(text: str, row_id: str) -> list[Node]:
    return [row for entry, row in _places(text, row_id) if row is not entry or _child(row, "config") is not None]
