"""Log text as Markdown that stays inert: no HTML, link or image can come of it.

A reply is parsed and written anew with all its text escaped, so that a renderer which would have read the original
differently still finds only the markup that was written here.
"""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from dsh_triage.text import safe_line, safe_text

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.disable(["link", "image", "autolink", "reference", "entity"])
_MOST_CHARACTERS = 50_000
_DEEPEST = 16  # The parser drops what lies deeper than 20.
_HEADINGS_TAKEN = 2

# Other names, such as mermaid, make a renderer run the block.
_LANGUAGE = re.compile(
    r"bash|sh|shell|console|powershell|c|cpp|csharp|css|diff|dockerfile|go|ini|java|javascript|js|jsx|json|kotlin|lua"
    r"|makefile|markdown|php|python|py|ruby|rust|sql|swift|toml|typescript|ts|tsx|vue|xml|html|yaml|yml"
)
# Renderers make links of these by themselves.
_ADDRESS = re.compile(r"((?<![\w.+-])[\w.+-]*(?:://|www\.|@)(?:[.:?]*+[\w/@%#=&~+-])++)", re.ASCII | re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]<>&|~#${]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)((?<!\d)[-+=:]|(?<=\d)[.)](?!\S))")
_EMPHASIS = {"em": "*", "strong": "**", "s": "~~"}
_ALIGNMENTS = {"text-align:left": ":--", "text-align:center": ":-:", "text-align:right": "--:"}


def _ticks(text: str, least: int) -> str:
    if "`" not in text:
        return "`" * least
    return "`" * max(least, 1 + max(map(len, re.findall("``*", text))))  # Unlike `+, it is searched for as a literal.


def code_span(line: str) -> str:
    pad = " " if "`" in line else ""
    return f"{_ticks(line, 1)}{pad}{line or ' '}{pad}{_ticks(line, 1)}"


def code_block(text: str, language: str = "text") -> str:
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def _pieces(node: Node, in_cell: bool) -> Iterator[str]:
    for child in node.children:
        if child.type in _EMPHASIS:
            yield from (_EMPHASIS[child.type], *_pieces(child, in_cell), _EMPHASIS[child.type])
        elif child.type in ("softbreak", "hardbreak"):
            yield "  \n" if child.type == "hardbreak" else "\n"
        elif child.type == "code_inline":
            yield code_span(re.sub(r"(?<!\\)\\*+\|", r"\\|", child.content) if in_cell else child.content)
        else:
            for at, part in enumerate(_ADDRESS.split(safe_line(child.content))):
                yield code_span(part) if at % 2 else _MARKUP.sub(r"\\\g<0>", part)


def _inline(block: Node) -> str:
    pieces = [""]
    for piece in (piece for node in block.children for piece in _pieces(node, block.type in ("th", "td")) if piece):
        # The backticks of two spans must not run together.
        pieces.append(f" {piece}" if piece.startswith("`") and pieces[-1].endswith("`") else piece)
    return "\n".join(_BLOCK_START.sub(r"\1\\\2", line.lstrip()) for line in "".join(pieces).split("\n"))


def _indented(text: str, first: str, rest: str) -> str:
    return first + text.replace("\n", f"\n{rest}")


def _list(node: Node) -> str:
    start, items = int(node.attrs.get("start", 1)), []
    for number, item in enumerate(node.children, start):
        marker = f"{min(number, 999_999_999)}. " if node.type == "ordered_list" else "- "
        items.append(_indented(_blocks(item), marker, " " * len(marker)))
    return "\n".join(items)


def _table(node: Node) -> str:
    head, *body = (row for section in node.children for row in section.children)
    rule = [_ALIGNMENTS.get(str(cell.attrs.get("style")), "---") for cell in head.children]
    rows = [map(_inline, head.children), rule, *(map(_inline, row.children) for row in body)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _block(node: Node) -> str:
    if node.type == "heading":
        level = min(int(node.tag[1]) + _HEADINGS_TAKEN, 6)
        return "#" * level + " " + _inline(node).replace("\n", " ")
    if node.type in ("fence", "code_block"):
        language = node.info.strip().lower()
        return code_block(node.content.removesuffix("\n"), language if _LANGUAGE.fullmatch(language) else "text")
    if node.type in ("bullet_list", "ordered_list"):
        return _list(node)
    if node.type == "blockquote":
        return _indented(_blocks(node), "> ", "> ")
    if node.type == "table":
        return _table(node)
    return "___" if node.type == "hr" else _inline(node)


def _blocks(node: Node) -> str:
    return "\n\n".join(map(_block, node.children))


def inert_markdown(text: str) -> str:
    """Text that is too long or too deeply nested to parse becomes a code block."""
    text = safe_text(text)
    if len(text) <= _MOST_CHARACTERS:
        tokens = _PARSER.parse(text)
        if all(each.level < _DEEPEST for token in tokens for each in (token, *(token.children or ()))):
            return _blocks(Node(tokens))
    return code_block(text)
