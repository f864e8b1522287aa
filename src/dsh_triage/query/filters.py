"""Filter terms that stack, such as `type:tool/* tool:bash turn:3..5 is:error -type:step/*`."""

import fnmatch
import re
from collections.abc import Callable, Container, Iterable, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from dsh_triage.conversation import parts
from dsh_triage.conversation.transcript import Places
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.messages import is_prompt
from dsh_triage.log.rows import PACKED_TYPES, Row
from dsh_triage.query.search import Search
from dsh_triage.schema.event_types import KNOWN_TYPES
from dsh_triage.schema.values import MAX_SAFE, as_list
from dsh_triage.text import safe_line

Marks = Mapping[str, Container[int]]
"""The lines that have a `problem`, and those in a `detour`."""
Test = Callable[[Row, Places, Marks], bool]

TERMS = {
    "type": tr("the event type, such as type:tool/* or type:turn/end"),
    "tool": tr("calls and results of a tool, such as tool:bash"),
    "turn": tr("a turn or a range, such as turn:3 or turn:3..5"),
    "step": tr("a step or a range, such as step:2.."),
    "seq": tr("a seq or a range, such as seq:100..200"),
    "line": tr("a line or a range, such as line:..50"),
    "is": tr("what the event is, such as is:error"),
    "source": tr("who a message is from, such as source:user"),
    "size": tr("the stored size in bytes, such as size:30k.."),
    "text": tr('a regular expression, such as text:"not found"'),
}
_STATES: dict[str, Test] = {
    "error": lambda row, *_: parts.is_failure(row),
    "problem": lambda row, _, marks: row.line in marks.get("problem", ()),
    "detour": lambda row, _, marks: row.line in marks.get("detour", ()),
    "prompt": lambda row, *_: parts.kind_of(row) == "user/message" and is_prompt(parts.message_in(row)),
    "reply": lambda row, *_: row.type == "assistant/message",
    "call": lambda row, *_: parts.kind_of(row) in parts.CALL_TYPES,
    "result": lambda row, *_: parts.kind_of(row) in parts.RESULT_TYPES,
    "replacement": lambda row, *_: parts.is_replacement(row),
    "damaged": lambda row, *_: row.damage is not None,
}
_SOURCES = ("user", "model", "tool", "runtime-context", "repeat-tool-reminder", "compact*", "subagent*")
_WORD = re.compile(r'(?:"[^"]*"?|[^\s"])+')
_TERM = re.compile(r"(-?)(?:([A-Za-z]+):)?(.*)", re.DOTALL)
_NUMBER = r"(\d{1,16}[km]?)"
_RANGE = re.compile(rf"{_NUMBER}?(\.\.)?{_NUMBER}?|([<>]=?){_NUMBER}")


def _number(digits: str) -> int:
    return int(digits.rstrip("km")) * {"k": 1000, "m": 1000_000}.get(digits[-1], 1)


def _range(name: str, value: str) -> range:
    match = _RANGE.fullmatch(value.lower())
    low, dots, high, sign, bound = match.groups() if match else [None] * 5
    if sign and bound:
        edge = _number(bound) + (sign in (">", "<="))
        return range(edge, MAX_SAFE) if sign[0] == ">" else range(edge)
    if not (low or high) or (high and not dots):
        raise TriageError(
            tr(
                "{name}:{value} is not a number or a range; try {name}:3 or {name}:3..5",
                name=name,
                value=safe_line(value, 30),
            )
        )
    span = range(
        _number(low) if low else 0, _number(high) + 1 if high else MAX_SAFE if dots else _number(low or "") + 1
    )
    if not span:
        raise TriageError(
            tr("{name}:{value} runs backwards; try {name}:{high}..{low}", name=name, value=value, high=high, low=low)
        )
    return span


def _last_seq(row: Row, first: int) -> int:
    data = parts.data_of(row) if row.type in PACKED_TYPES else {}
    return first + len(as_list(data.get("dt")))


def _range_test(name: str, span: range) -> Test:
    if name == "seq":
        return lambda row, *_: (seq := row.seq) is not None and seq < span.stop and _last_seq(row, seq) >= span.start
    if name == "turn":
        return lambda _, place, __: place.turn > 0 and place.turn in span
    if name == "step":
        return lambda _, place, __: place.step > 0 and place.step in span
    return lambda row, *_: (row.line if name == "line" else len(row.raw)) in span


def _name_test(name: str, value: str) -> Test:
    fits = re.compile(fnmatch.translate(value), re.IGNORECASE).match
    if name == "tool":
        return lambda _, place, __: bool(place.tool and fits(place.tool))
    if name == "source":
        return lambda row, *_: bool((speaker := parts.speaker_of(parts.message_in(row))) and fits(speaker))
    # A bare family, such as `type:tool`, stands for all of it.
    return lambda row, *_: bool((kind := row.type) and (fits(kind) or fits(kind.partition("/")[0])))


def _unknown(wrong: str, given: str, known: Iterable[str]) -> TriageError:
    near = get_close_matches(given, list(known), n=1)
    advice = tr("Did you mean {term}?", term=near[0]) if near else tr("Try {terms}", terms=" ".join(known))
    return TriageError(f"{wrong} {advice}")


def _test(name: str, value: str) -> Test:
    if name in ("text", ""):
        search = Search(value, literal=not name)
        return lambda row, *_: search.matches(row)
    if name == "is":
        if value.lower() not in _STATES:
            wrong = tr("is:{value} is not something an event can be.", value=safe_line(value, 30))
            raise _unknown(wrong, f"is:{value}", [f"is:{state}" for state in _STATES])
        return _STATES[value.lower()]
    return _name_test(name, value) if name in ("type", "tool", "source") else _range_test(name, _range(name, value))


class _Clause(NamedTuple):
    """Met when any of its tests passes; or, if not `wanted`, when none does."""

    wanted: bool
    tests: list[Test]


def _parse(text: str) -> list[_Clause]:
    clauses: dict[object, _Clause] = {}
    for position, term in enumerate(_WORD.findall(text)):
        if term.count('"') % 2:
            raise TriageError(tr("{term} has a quote that is never closed", term=safe_line(term, 30)))
        ((minus, name, value),) = _TERM.findall(term)[:1]
        name, value = name.lower(), value.replace('"', "")
        if name and name not in TERMS:
            wrong = tr("{name}: is not a filter term.", name=safe_line(name, 30))
            raise _unknown(wrong, f"{name}:", [f"{known}:" for known in TERMS])
        choices = [value] if name in ("text", "") else value.split(",")
        if not all(choices) and name:
            raise TriageError(tr("{name}: needs {what}", name=name, what=TERMS[name]))
        if not all(choices):
            raise TriageError(tr("{term} needs a word or a term after it", term=term))
        # An event has one type and one turn, so asking for two can only mean either.
        stands_alone = minus or name in ("is", "text", "")
        clause = clauses.setdefault(position if stands_alone else name, _Clause(not minus, []))
        clause.tests.extend(_test(name, choice) for choice in choices)
    return list(clauses.values())


class Filter:
    """A checked filter. Raises TriageError, naming the term at fault."""

    def __init__(self, text: str) -> None:
        _parse(text)
        self.text = text.strip()

    def test(self, marks: Marks | None = None) -> Callable[[Row], bool]:
        """A test for one reading of one log, which must be given every row in order."""
        clauses, place, known = _parse(self.text), Places(), marks or {}

        def passes(row: Row) -> bool:
            place.advance(row)
            for wanted, tests in clauses:
                for test in tests:
                    if test(row, place, known):
                        met = wanted
                        break
                else:
                    met = not wanted
                if not met:
                    return False
            return True

        return passes


def complete(text: str, types: Iterable[str] = (), tools: Iterable[str] = ()) -> list[str]:
    """The ways to finish the last term, each as the whole text. Pass the types and tools that the log has."""
    term = re.split(r"\s", text)[-1].removeprefix("-")
    name, colon, value = term.partition(":")
    if not colon:
        return [text + f"{known}:"[len(term) :] for known in TERMS if known.startswith(term)]
    kinds = sorted(set(types) or KNOWN_TYPES)
    families = sorted({f"{kind.partition('/')[0]}/*" for kind in kinds if "/" in kind})
    values = {"type": families + kinds, "tool": sorted(set(tools)), "is": list(_STATES), "source": list(_SOURCES)}
    begun = value.rpartition(",")[2]
    typable = (choice for choice in values.get(name, ()) if re.fullmatch(r"[\w/*.:@-]{1,80}", choice))
    return [text + choice[len(begun) :] for choice in typable if choice.startswith(begun) and choice != begun]
