"""YAML 1.2 as DSH reads it, in nodes that know their place in the text, so that an edit keeps every other byte."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from dsh_triage.errors import TriageError
from dsh_triage.language import tr

KeyPath = Sequence[str | int]
"""Keys of mappings and positions in lists, from the outside in."""

_TAG = "tag:yaml.org,2002:"
_TYPES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:[0-9]{1,400}|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+)",
    "float": r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
}
# PyYAML reads YAML 1.1, which refuses these. Each stand-in is one character, so places in the text stay true.
_UNREADABLE = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\udc80-\udcff]|(?<=[^\s\[{,])\?")
_STAND_INS = 0x100000
_STAND_IN = re.compile("[\U00100000-\U0010dcff]")


class Code(str):
    """A value tagged `!!js`, which only DSH can work out."""

    __slots__ = ()


class NotYaml(TriageError):
    """It quotes nothing of the text, which may hold keys."""

    def __init__(self, line: int) -> None:
        super().__init__(tr("it is not valid YAML at line {line}", line=line))
        self.line = line


class Alias(ScalarNode):
    """A node of its own, since the node that it stands for lies elsewhere in the text."""

    target: Node | None = None


class _Loader(yaml.BaseLoader):
    def scan_anchor(self, token: Any) -> Any:
        """YAML 1.2 allows any name, such as a Chinese one."""
        start, length = self.get_mark(), 1
        while self.peek(length) not in "\0 \t\r\n,[]{}":
            length += 1
        name = self.prefix(length)[1:]
        self.forward(length)
        return token(name, start, self.get_mark())

    def compose_node(self, parent: Node | None, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # An anchor may be used again.
            return super().compose_node(parent, index)
        self.get_event()  # type: ignore[no-untyped-call]
        alias = Alias("alias", f"*{event.anchor}", event.start_mark, event.end_mark)
        alias.target = self.anchors.get(event.anchor)
        return alias


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return not (isinstance(data, dict | list) and data)


for _name, _pattern in _TYPES.items():
    for _class in (_Loader, _Dumper):
        _class.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)
_Dumper.add_representer(Code, lambda dumper, code: dumper.represent_scalar(f"{_TAG}js", str(code)))


def decoded(stored: bytes) -> str:
    """DSH reads past bytes that are not UTF-8, such as a comment in GBK. `encoded` gives them back."""
    return stored.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


@lru_cache(maxsize=64)
def compose(text: str) -> Node | None:
    """None if the text holds no value. Raises NotYaml."""
    readable = _UNREADABLE.sub(lambda found: chr(_STAND_INS + ord(found[0])), text)
    try:
        root: Node | None = yaml.compose(readable, _Loader)
    except yaml.reader.ReaderError as error:
        raise NotYaml(text.count("\n", 0, error.position) + 1) from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        if mark and readable[mark.index : mark.index + 1] == "\t":
            return _with_tabs(text)
        is_unclosed = re.search("simple key|quoted scalar|flow (?:sequence|mapping)", error.context or "")
        mark = error.context_mark if is_unclosed else mark
        raise NotYaml(mark.line + 1 if mark else 1) from None
    except (RecursionError, ValueError, OverflowError):
        raise NotYaml(1) from None
    return None if isinstance(root, ScalarNode) and not root.value and not root.style else root


def _with_tabs(text: str) -> Node | None:
    """YAML 1.2 takes a tab for a space, except where it indents a block."""
    root = compose(text.replace("\t", " "))
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
            parts = [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
            for mark in (part.start_mark for part in parts):
                if re.match(r"[ -]*\t" if pairs_of(node) else r" *\t", text[mark.index - mark.column : mark.index]):
                    raise NotYaml(mark.line + 1)
            pending += parts[::-1]
    return root


def value_of(node: Node | None, made: dict[int, Any] | None = None) -> Any:
    """Raises NotYaml for a key that is there twice, and for a tag or an alias that means nothing."""
    made = {} if made is None else made
    if node is None:
        return None
    if isinstance(node, Alias) and node.target:
        return made.get(id(node.target))
    kind = node.tag.removeprefix(_TAG)
    if isinstance(node, SequenceNode) and kind == "seq":
        value: Any = [value_of(item, made) for item in node.value]
    elif isinstance(node, MappingNode) and kind == "map":
        value = {}
        for key, item in node.value:
            name = value_of(key, made)
            name = name if isinstance(name, str) else json.dumps(name)
            if name in value:
                raise NotYaml(line_of(key))
            value[name] = value_of(item, made)
    else:
        value = _scalar_value(node, kind)
    made[id(node)] = value
    return value


def _scalar_value(node: Node, kind: str) -> Any:
    if isinstance(node, ScalarNode):
        text = _STAND_IN.sub(lambda found: chr(ord(found[0]) - _STAND_INS), node.value)
        if kind in ("str", "js"):
            return Code(text) if kind == "js" else text
        if kind in _TYPES and re.fullmatch(_TYPES[kind], text):
            if kind in ("null", "bool"):
                return None if kind == "null" else text.lower() == "true"
            return float(text) if kind == "float" else int(text, 10 if text.lstrip("+-").isdecimal() else 0)
    raise NotYaml(line_of(node))


def dumped(value: Any, *, in_ascii: bool = False) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=not in_ascii, width=2**16)


def inline(value: Any) -> str:
    """On one line, as it may stand anywhere."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return ("!!js " if isinstance(value, Code) else "") + json.dumps(value, ensure_ascii=False)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def end_of(node: Node) -> int:
    """A block's own end mark lies past the comments after it, which are not its own."""
    if isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
        return end_of(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def pairs_of(node: Node | None) -> list[tuple[Node, Node]]:
    return node.value if isinstance(node, MappingNode) else []


def items_of(node: Node | None) -> list[Node]:
    return node.value if isinstance(node, SequenceNode) else []


def child(node: Node | None, key: str | int) -> Node | None:
    if isinstance(key, int):
        return next(iter(items_of(node)[key:]), None)
    return next((value for name, value in pairs_of(node) if name.value == key), None)


def replaced(text: str, node: Node, written: str) -> str:
    start, end = node.start_mark.index, end_of(node)
    ends_line = text[start:end].endswith("\n")  # as a block of text does
    return text[:start] + (" " if start == end else "") + written + (newline_of(text) if ends_line else "") + text[end:]


def with_value(text: str, holder: Node, path: KeyPath, value: Any) -> str:
    """Set what lies at `path` under a node of the text. Mappings on the way are made, and their other keys stay."""
    while path and (inner := child(holder, path[0])) is not None:
        holder, path = inner, path[1:]
    if path and (isinstance(holder, Alias) or holder.tag == f"{_TAG}js"):
        raise TriageError(tr("the setting at line {line} is an alias or code; write it out", line=line_of(holder)))
    for key in reversed(path):
        value = {key: value}
    if path and (pairs := pairs_of(holder)):
        first, last = pairs[0][0].start_mark, end_of(holder)
        pair = f"{path[0] if re.fullmatch(r'[A-Za-z]+', str(path[0])) else inline(path[0])}: {inline(value[path[0]])}"
        if isinstance(holder, MappingNode) and holder.flow_style:
            return f"{text[: first.index]}{pair}, {text[first.index :]}"
        line_end = re.compile(r"\r?\n|\Z").search(text, last - 1)
        assert line_end is not None
        at = line_end.start() - (text[line_end.start() - 1] == "\r")
        return f"{text[:at]}{newline_of(text)}{' ' * first.column}{pair}{text[at:]}"
    if isinstance(holder, ScalarNode) and not isinstance(holder, Alias) and inline(value_of(holder)) == inline(value):
        return text
    return replaced(text, holder, inline(value))
