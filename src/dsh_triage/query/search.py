"""Search over whole decoded events: what the strings say, not how JSON spells them."""

import json
import re
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

from dsh_triage.api_keys import masked_around
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.rows import Row
from dsh_triage.schema.values import parse_json
from dsh_triage.text import safe_line

_BEFORE, _MATCH, _AFTER = 40, 120, 80
_NOT_LETTERS = re.compile(r"\\(?:[xuU][0-9a-fA-F]+|N\{.*?\}|.)|\(\?P")
_LEADING_LITERAL = re.compile(r"\^?(?:\\b)?((?:[^\\.^$*+?{}\[\]()](?![*?{]))*)")
_SAME_IN_JSON = re.compile(r'[^"\\\x00-\x1f\ufffd\ud800-\udfff]+')
# With one of these, a row's bytes can lack a word that its decoded text has.
_SPELLED_OTHERWISE = (b"\\u", b"\\/")
_STREAMED_ONLY = ("assistant/attempt", "text-chunks", "reasoning-chunks", "tool-call-chunks")


class Excerpt(NamedTuple):
    """A match and the text around it, each on one safe line."""

    before: str
    match: str
    after: str

    def __str__(self) -> str:
        return "".join(self)


def excerpt_of(found: re.Match[str]) -> Excerpt:
    text, start, end = masked_around(found.string, *found.span(), reach=max(_BEFORE, _AFTER) + 1)
    before = text[max(start - _BEFORE - 1, 0) : start].rpartition("\n")[2]
    after = text[end : end + _AFTER + 1].partition("\n")[0]
    return Excerpt(
        safe_line("…" + before[1:] if len(before) > _BEFORE else before.lstrip()),
        safe_line(text[start:end] if end - start <= _MATCH else text[start : start + _MATCH] + "…"),
        safe_line(after[:-1] + "…" if len(after) > _AFTER else after.rstrip()),
    )


def searchable_text(row: Row) -> str:
    """Every value and then every key of a row, a line each. Arguments are decoded, and deltas joined."""
    if row.damage is not None:
        return f"{row.raw.decode(errors='replace')}\n{row.detail}"
    strings: list[str] = []
    keys: list[str] = []
    pending: list[Any] = [row.value]
    for value in pending:
        kind = type(value)
        if kind is str:
            strings.append(value)
        elif kind is dict:
            keys += value
            pending += value.values()
            if type(written := value.get("arguments")) is str and "\\" in written:
                with suppress(ValueError):
                    pending.append(parse_json(written.encode(errors="replace")))
            if "dt" in value and type(deltas := value.get("texts", value.get("args"))) is list:
                pending.append("".join([delta for delta in deltas if type(delta) is str]))
        elif kind is list:
            pending += value
        else:
            keys.append(str(value) if kind is int else json.dumps(value))
    return "\n".join(strings + keys)


def _needles(pattern: str, literal: bool, folded: bool) -> list[bytes] | None:
    """Bytes of which every matching row has one, where that is easy to tell."""
    if literal:
        starts = [pattern]
    elif "(?" in pattern or ("|" in pattern and re.search(r"[(\[\\]", pattern)):
        return None
    else:
        starts = [match[1] for choice in pattern.split("|") if (match := _LEADING_LITERAL.match(choice))]
    needles = [max(_SAME_IN_JSON.findall(start), key=len, default="") for start in starts]
    has_other_case = any(not letter.isascii() and letter.lower() != letter.upper() for letter in "".join(needles))
    if not all(needles) or (folded and has_other_case):
        return None
    return [needle.encode().lower() if folded else needle.encode() for needle in needles]


class Search:
    """A regular expression, or `literal` text. Unless told, case matters only if the pattern has a capital."""

    def __init__(self, pattern: str, literal: bool = False, ignore_case: bool | None = None) -> None:
        if not pattern:
            raise TriageError(tr("the search pattern is empty"))
        if ignore_case is None:
            ignore_case = not any(map(str.isupper, pattern if literal else _NOT_LETTERS.sub("", pattern)))
        try:
            with warnings.catch_warnings(action="ignore"):
                self.regex = re.compile(re.escape(pattern) if literal else pattern, re.M | (re.I if ignore_case else 0))
        except (re.error, OverflowError, RecursionError) as error:
            raise TriageError(
                tr(
                    "{pattern} is not a regular expression: {reason}. "
                    "Put \\ before a bracket or other sign to find it as it stands",
                    pattern=safe_line(pattern, 60),
                    reason=error,
                )
            ) from None
        self.pattern = pattern
        self._folded = ignore_case
        self._needles = _needles(pattern, literal, ignore_case)
        self._wants_json = '":' in pattern

    def _may_match(self, row: Row) -> bool:
        if self._needles is None:
            return True
        raw = row.raw.lower() if self._folded else row.raw
        for needle in (*self._needles, *_SPELLED_OTHERWISE):
            if needle in raw:
                return True
        return row.damage is not None or row.type in _STREAMED_ONLY

    def _find(self, row: Row) -> re.Match[str] | None:
        if not self._may_match(row):
            return None
        found = self.regex.search(searchable_text(row))
        if found is None and self._wants_json:
            return self.regex.search(row.raw.decode(errors="replace"))
        return found

    def matches(self, row: Row) -> bool:
        return self._find(row) is not None

    def excerpt(self, row: Row) -> Excerpt | None:
        """The row's first match, within its line."""
        found = self._find(row)
        return None if found is None else excerpt_of(found)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """What to highlight in text that is being shown."""
        return [match.span() for match in self.regex.finditer(text) if match[0]]
