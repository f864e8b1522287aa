"""JSON values as JavaScript sees them: all numbers are doubles, and `true` is not 1."""

import json
import math
import re
from collections.abc import Hashable
from typing import Any, Final, NoReturn, TypeGuard

import orjson

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.text import safe_line

Object = dict[str, Any]

MAX_SAFE: Final = 2**53 - 1
ABSENT: Final[Any] = type("Absent", (), {"__repr__": lambda _: "ABSENT", "__reduce__": lambda _: "ABSENT"})()
"""The default for `dict.get` where a missing key and `null` differ."""

LONE_SURROGATE: Final = re.compile(r"[\ud800-\udfff]")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(tr("{name} is not JSON", name=name))


def _integer(literal: str) -> int | float:
    return float(literal) if literal == "-0" or len(literal) > 18 else int(literal)


_exact_decoder = json.JSONDecoder(parse_int=_integer, parse_constant=_refuse_constant)
_compact_encoder = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


def parse_exactly(raw: bytes) -> Any:
    """`JSON.parse`, for what orjson refuses or blurs: lone surrogates, bad UTF-8, 1e400 and -0."""
    return _exact_decoder.decode(raw.decode(errors="replace"))


def parse_json(raw: bytes) -> Any:
    """One line's value. Raises ValueError if DSH could not parse it either, or if it nests too deeply."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        try:
            return parse_exactly(raw)
        except RecursionError:
            raise ValueError(tr("nested too deeply")) from None


def dump_json(value: Any, *, indent: int | None = None, ensure_ascii: bool = False) -> str:
    """JSON text as DSH writes it: compact unless indented, with only lone surrogates escaped."""
    try:
        text = json.dumps(value, ensure_ascii=ensure_ascii, indent=indent) if indent else _compact_encoder.encode(value)
    except RecursionError:
        raise TriageError(tr("a value is nested too deeply to be written as JSON")) from None
    if "Infinity" in text:
        text = re.sub(r'("(?:[^"\\]|\\.)*")|Infinity', lambda match: match.group(1) or "1e400", text)
    return text if text.isascii() else LONE_SURROGATE.sub(lambda match: f"\\u{ord(match.group()):04x}", text)


def as_integer(value: object) -> int | None:
    """The value if it is a safe integer. 1.0 and -0 are."""
    if type(value) is int:
        return value if -MAX_SAFE <= value <= MAX_SAFE else None
    if type(value) is float and value.is_integer() and abs(value) <= MAX_SAFE:
        return int(value)
    return None


def as_count(value: object) -> int | None:
    """The value if it is a safe integer that is neither negative nor -0."""
    if type(value) is int:
        return value if 0 <= value <= MAX_SAFE else None
    return as_integer(value) if type(value) is float and math.copysign(1, value) > 0 else None


def is_text(value: object) -> TypeGuard[str]:
    return type(value) is str and value != ""


def as_object(value: object) -> Object:
    """The value if it is an object, else an empty one."""
    return value if type(value) is dict else {}


def as_list(value: object) -> list[Any]:
    return value if type(value) is list else []


def as_string(value: object) -> str:
    return value if type(value) is str else ""


def same(left: object, right: object) -> bool:
    """JavaScript's `===`."""
    if isinstance(left, dict | list):
        return left is right
    return left == right and (type(left) is bool) == (type(right) is bool)


def strict_key(value: object) -> Hashable:
    """A key that equals another exactly where the values are `===`."""
    return object() if isinstance(value, dict | list) else (type(value) is bool, value)


def deep_equal(left: Any, right: Any) -> bool:
    """Node's `isDeepStrictEqual`, which tells 0 from -0."""
    pairs = [(left, right)]
    while pairs:
        one, other = pairs.pop()
        if type(one) is dict and type(other) is dict:
            if one.keys() != other.keys():
                return False
            pairs.extend((value, other[key]) for key, value in one.items())
        elif type(one) is list and type(other) is list:
            if len(one) != len(other):
                return False
            pairs.extend(zip(one, other, strict=True))
        elif not same(one, other) or (one == 0 and math.copysign(1, one) != math.copysign(1, other)):
            return False
    return True


def describe(value: object) -> str:
    """A value in a few safe words, for a finding."""
    if value is ABSENT:
        return tr("missing")
    if isinstance(value, dict):
        return tr("an object")
    if isinstance(value, list):
        return tr("an array") if value else tr("an empty array")
    return f'"{safe_line(value, 60)}"' if isinstance(value, str) else json.dumps(value)


def is_but_must_be(where: str, found: object, wanted: str) -> str:
    return tr("{where} is {found} but must be {wanted}", where=where, found=describe(found), wanted=wanted)


def known(**fields: object) -> Object:
    """A key with no known value is left out."""
    return {key: value for key, value in fields.items() if value is not None}


def has_lone_surrogate(value: object) -> bool:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, str) and LONE_SURROGATE.search(item):
            return True
    return False
