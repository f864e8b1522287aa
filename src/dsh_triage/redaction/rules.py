"""How a value is redacted under a rule that says what may stay of it.

A rule is a mapping (the keys that may stay, each with the rule for its value), a pattern (the strings that may stay),
`NUMBER`, a function that makes a stand-in for a string, or `GONE`. A list takes the rule for each of its items.
Whatever a rule does not name, or does not fit, is content: keys, strings and numbers alike.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, Final

from dsh_triage.redaction.stand_ins import StandIns

Rule = Mapping[str, "Rule"] | re.Pattern[str] | Callable[[StandIns, str], str] | type[float] | None

GONE: Final = None
NUMBER: Final = float
IF_STRING: Final = "\0string"
"""In a mapping, the rule for a value that is a string instead."""

_DEEPEST = 100
_NO_KEYS: Mapping[str, Rule] = {}


def one_of(words: str, pattern: str = "") -> re.Pattern[str]:
    return re.compile("|".join([*map(re.escape, words.split()), *filter(None, [pattern])]))


def gone(keys: str) -> dict[str, Rule]:
    """Keys that stay, with values that go."""
    return dict.fromkeys(keys.split(), GONE)


def numbers(keys: str) -> dict[str, Rule]:
    return dict.fromkeys(keys.split(), NUMBER)


def redact(stand_ins: StandIns, value: Any, rule: Any, depth: int = 0) -> Any:
    kind = type(value)
    if kind is str:
        if type(rule) is dict:
            rule = rule.get(IF_STRING)
        if rule is GONE or rule is NUMBER:
            return stand_ins.text(value)
        if type(rule) is re.Pattern:
            return value if rule.fullmatch(value) else stand_ins.text(value)
        return rule(stand_ins, value)
    if kind is int or kind is float:
        return value if rule is NUMBER else stand_ins.number(value)
    if kind is bool or value is None:
        return value
    if depth > _DEEPEST:
        return kind()
    if kind is list:
        return [
            item if rule is NUMBER and type(item) is int else redact(stand_ins, item, rule, depth + 1) for item in value
        ]
    keys = rule if type(rule) is dict else _NO_KEYS
    redacted = {}
    for key, item in value.items():
        if key not in keys:
            redacted[stand_ins.text(key)] = redact(stand_ins, item, GONE, depth + 1)
        elif type(item) is int and keys[key] is NUMBER:  # Half of all values, so the call is worth saving.
            redacted[key] = item
        else:
            redacted[key] = redact(stand_ins, item, keys[key], depth + 1)
    return redacted
