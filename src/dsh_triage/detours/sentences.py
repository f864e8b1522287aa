"""Cuts a reply into sentences, in any script. A table, a list of terms or a piece of code counts as one."""

import re
from collections.abc import Iterator

from dsh_triage.settings import Thresholds

_SPACED_STOPS = ".!?…؟۔।॥։።"
_FULL_WIDTH_STOPS = "。！？｡"
_CLOSERS = r"""["'”’」』）)*_]{0,3}"""
# It starts with one set of characters, so that the search skips all others quickly.
_STOP = re.compile(
    rf"[{_SPACED_STOPS}{_FULL_WIDTH_STOPS}]"
    rf"(?:(?<=[{_FULL_WIDTH_STOPS}]){_CLOSERS}|{_CLOSERS}(?=\s|$)|(?<=[a-z][.!?])(?=[A-Z][a-z ]))"
)
_PIECE = re.compile(r"^[ \t]{0,8}(?P<fence>```|~~~).*\n(?:(?![ \t]{0,8}(?P=fence)).*\n)*+[ \t]{0,8}(?P=fence)|.+", re.M)
_LETTER = re.compile(r"[^\W\d_]")
_CODE_ENDING = re.compile(r"""(?:[;{}\[\](,>]|[^.!?。！？]\)|["'`]\))\s*$""")
_STRUCTURE = re.compile(r"^(?:\s\s|[-*+•#]|\d+[.)])|[=(){}\[\]<>|;\t]|,\S|^\S+: \S+$")
_NEVER_PROSE = re.compile(r"""\s*+(?:[|│#]|/[/*]|["'][\w -]+["']:|\w+\s*$)|\s++(?:- )?[\w-]+: """, re.ASCII)
"""Table rows, comments, keys with their values, and lone words."""
_OPENS_LIKE_PROSE = re.compile(r"[A-Z][a-z']*+,?(?: (?:[a-z']++|I),?){2} [a-z(]|[\u3040-\u30ff\u4e00-\u9fff，]{6}")
_INLINE_CODE = re.compile(r"`[^`]{1,200}`")
_LIST_ITEM = re.compile(r"\s*+(?:[-*+•]|\d+[.)]) ")
_MAX_ITEM_CHARACTERS = 400
_STOPS_IN_A_PARAGRAPH = 8
_RUN_ON_CHARACTERS = 150
_PROBE_CHARACTERS = 6
_LONG_REPLY_ALLOWANCE = 2.5

Sentence = tuple[int, str]
"""Where it starts, and its words."""


def are_mostly_repeats(distinct: int, total: int, limits: Thresholds) -> bool:
    """A reply of twice the least length may say its one thing in more wordings."""
    allowance = _LONG_REPLY_ALLOWANCE if total >= 2 * limits.loop_sentences else 1
    return distinct <= allowance * limits.loop_distinct_share * total + 1e-9


def fragments_of(text: str) -> list[str]:
    """At least as many as there are sentences with an end, and quick to find."""
    for stop in _SPACED_STOPS + _FULL_WIDTH_STOPS:
        text = text.replace(stop, "\n")
    return text.split("\n")


def sentences_of(text: str) -> list[Sentence]:
    found: list[Sentence] = []
    structure: tuple[int, int] | None = None
    known: dict[str, list[Sentence] | None] = {}  # a loop has few distinct lines
    for piece in _PIECE.finditer(text):
        line = piece[0]
        if line.isspace():
            continue
        if line not in known:
            known[line] = None if piece["fence"] else _sentences_in_line(line)
        if (sentences := known[line]) is None:
            structure = (structure[0] if structure else piece.start(), piece.end())
            continue
        if structure:
            found.append((structure[0], text[slice(*structure)].strip()))
            structure = None
        found += [(piece.start() + start, words) for start, words in sentences]
    if structure:
        found.append((structure[0], text[slice(*structure)].strip()))
    return found


def _sentences_in_line(line: str) -> list[Sentence] | None:
    if not _is_prose(line):
        return None
    return [(0, line.strip())] if len(line) <= _MAX_ITEM_CHARACTERS and _LIST_ITEM.match(line) else list(_split(line))


def _is_prose(line: str) -> bool:
    if _NEVER_PROSE.match(line) or not _LETTER.search(line):
        return False
    if _OPENS_LIKE_PROSE.match(line):
        return True
    line = _INLINE_CODE.sub("it", line)
    stops = len(_STOP.findall(line.lstrip("0123456789. ")))
    if stops >= _STOPS_IN_A_PARAGRAPH:
        return True
    return not (_CODE_ENDING.search(line.rstrip()[-4:]) or " = " in line) if stops else not _STRUCTURE.search(line)


def _split(line: str) -> Iterator[Sentence]:
    start = 0
    for end in (*(stop.end() for stop in _STOP.finditer(line)), len(line)):
        sentence = line[start:end]
        if len(sentence) > _RUN_ON_CHARACTERS:
            yield from _split_run_on(sentence, start)
        elif _LETTER.search(sentence):
            yield start, " ".join(sentence.split())
        start = end


def _split_run_on(sentence: str, offset: int) -> Iterator[Sentence]:
    """Some scripts, and some loops, have no full stops. Such text is cut wherever a piece from its middle recurs."""
    middle = len(sentence) // 2
    probe = sentence[middle : middle + _PROBE_CHARACTERS]
    pieces = sentence.split(probe)
    if len(pieces) < _STOPS_IN_A_PARAGRAPH or len(set(pieces)) > len(pieces) // 2 or not _LETTER.search(probe):
        yield offset, " ".join(sentence.split())
        return
    for piece in pieces:
        yield offset, piece + probe
        offset += len(piece) + len(probe)
