"""A small vocabulary for writing down the shape of a JSON value, and for saying how a value departs from it."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.schema.predicate import Namespace
from dsh_triage.schema.values import MAX_SAFE, as_object, as_string, dump_json, is_but_must_be
from dsh_triage.text import safe_line

Path = tuple[str | int, ...]
Complaint = Callable[[str], str]
"""Makes a sentence about the place that it is given."""
FaultKind = Literal["missing", "extra", "value", "variant", "relation"]


@dataclass(frozen=True, slots=True)
class ShapeFault:
    """One way in which a value departs from its shape.

    `kind` is `missing` or `extra` for a key, `value` for a wrong type or literal, `variant` for a tag that selects no
    known form, and `relation` for fields that are each well formed but disagree. `path` leads to the key at fault.
    """

    kind: FaultKind
    path: Path = ()
    expected: Shape | None = None
    found: Any = None
    complaint: Complaint | None = None
    rule: str | None = None

    def where(self, root: str) -> str:
        where = root + "".join(f"[{key}]" if isinstance(key, int) else f".{safe_line(key, 60)}" for key in self.path)
        return where.removeprefix(".") or tr("the row")

    def words(self, root: str = "data") -> str:
        where = self.where(root)
        if self.complaint:
            return self.complaint(where)
        if self.expected is None:
            return tr("{where} is a key that is not allowed there", where=where)
        wanted = self.expected.name
        if self.kind == "missing":
            return tr("{where} is missing (it must be {wanted})", where=where, wanted=wanted)
        return is_but_must_be(where, self.found, wanted)


ShapeFaults = Sequence[ShapeFault]


def _below(key: str | int, faults: ShapeFaults) -> list[ShapeFault]:
    return [replace(fault, path=(key, *fault.path)) for fault in faults]


class Shape:
    """The base shape accepts any JSON value."""

    name = tr("any value")
    # Strings and integers that surely fit, which spares a container a call for each of its members.
    any_text = False
    words: frozenset[object] = frozenset()
    integers = range(0)

    def faults(self, value: Any) -> ShapeFaults:
        return ()

    @cached_property
    def fits(self) -> Callable[[Any], object]:
        """A quick test that only values without `faults` pass. A few odd ones fail it too, such as 1.0 for 1."""
        scope = Namespace()
        return scope.predicate(self.test("value", scope))

    def test(self, source: str, scope: Namespace) -> str:
        """`fits` as an expression, in which the expression `source` gives the value."""
        return f"({source} or True)"

    def member(self, value: Any, key: str | int) -> Shape | None:
        """The shape of `value[key]`, or None where this shape does not describe it."""
        return None

    def _wrong(self, value: Any) -> ShapeFaults:
        return (ShapeFault("value", (), self, value),)


class Scalar(Shape):
    def __init__(self, name: str, accepts: Callable[[Any], bool]) -> None:
        self.name = name
        self.accepts = accepts

    def faults(self, value: Any) -> ShapeFaults:
        return () if self.accepts(value) else self._wrong(value)

    def test(self, source: str, scope: Namespace) -> str:
        return f"{scope.constant(self.accepts)}({source})"


class String(Shape):
    def __init__(self, *, may_be_empty: bool) -> None:
        self.name = tr("a string") if may_be_empty else tr("a non-empty string")
        self.may_be_empty = may_be_empty
        self.any_text = True

    def faults(self, value: Any) -> ShapeFaults:
        return () if type(value) is str and (value or self.may_be_empty) else self._wrong(value)

    def test(self, source: str, scope: Namespace) -> str:
        it = scope.variable()
        return f"type({source}) is str" if self.may_be_empty else f"type({it} := {source}) is str and {it}"


class Whole(Shape):
    """A whole number as JavaScript sees it: 1.0 is one, and -0 is not."""

    def __init__(self, name: str, least: int, most: int = MAX_SAFE) -> None:
        self.name = name
        self.integers = range(least, most + 1)

    def faults(self, value: Any) -> ShapeFaults:
        whole = type(value) is int or (is_number(value) and value.is_integer())
        return () if whole and int(value) in self.integers else self._wrong(value)

    def test(self, source: str, scope: Namespace) -> str:
        it = scope.variable()
        return f"type({it} := {source}) is int and {self.integers.start} <= {it} < {self.integers.stop}"


class OneOf(Shape):
    def __init__(self, *choices: str | int | bool) -> None:
        self.choices = choices
        self.words = frozenset(choices)
        listed = ", ".join(json.dumps(choice) for choice in choices)
        self.name = listed if len(choices) == 1 else tr("one of {listed}", listed=listed)
        self._boolean = isinstance(choices[0], bool)

    def faults(self, value: Any) -> ShapeFaults:
        return () if value in self.choices and (type(value) is bool) == self._boolean else self._wrong(value)

    def test(self, source: str, scope: Namespace) -> str:
        it, kind = scope.variable(), type(self.choices[0])
        if kind is str:
            return f"{source} in {self.choices!r}"
        return f"type({it} := {source}) is {kind.__name__} and {it} in {self.choices!r}"


class Nullable(Shape):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.name = tr("{wanted}, or null", wanted=shape.name)

    def faults(self, value: Any) -> ShapeFaults:
        return self._wrong(value) if value is not None and self.shape.faults(value) else ()

    def test(self, source: str, scope: Namespace) -> str:
        return f"({source} is None or {self.shape.test(source, scope)})"


class Relation(NamedTuple):
    """A condition across fields, tried only once each of them is well formed."""

    complaint: Complaint
    holds: Callable[[Any], object]
    path: Path = ()


def _broken(relations: Sequence[Relation], value: Any) -> ShapeFaults:
    return [ShapeFault("relation", each.path, complaint=each.complaint) for each in relations if not each.holds(value)]


def _holding(relations: Sequence[Relation], source: str, scope: Namespace) -> list[str]:
    return [f"{scope.constant(each.holds)}({source})" for each in relations]


class ListOf(Shape):
    def __init__(self, item: Shape, *relations: Relation, least: int = 0, most: int = MAX_SAFE) -> None:
        self.item = item
        self.relations = relations
        self.least = least
        self.most = most
        self.name = (
            tr("an array of exactly {least}", least=least)
            if least == most
            else tr("a non-empty array")
            if least
            else tr("an array")
        )

    def faults(self, value: Any) -> ShapeFaults:
        if type(value) is not list or not self.least <= len(value) <= self.most:
            return self._wrong(value)
        found: list[ShapeFault] = []
        check = self.item.faults
        for index, item in enumerate(value):
            if faults := check(item):
                found += _below(index, faults)
        return _broken(self.relations, value) if self.relations and not found else found

    def test(self, source: str, scope: Namespace) -> str:
        it = scope.variable()
        tests = [f"type({it} := {source}) is list"]
        if self.least or self.most < MAX_SAFE:
            tests.append(f"{self.least} <= len({it}) <= {self.most}")
        if self.item is not ANY:
            tests.append(f"all(map({scope.constant(self.item)}.fits, {it}))")
        return " and ".join(tests + _holding(self.relations, it, scope))

    def member(self, value: Any, key: str | int) -> Shape | None:
        return self.item


class ObjectOf(Shape):
    """An object with exactly these keys. A key written with a final `?` is optional; `others` allows any more."""

    name = tr("an object")

    def __init__(self, fields: Mapping[str, Shape], *relations: Relation, others: bool = False) -> None:
        self.fields = {key.removesuffix("?"): shape for key, shape in fields.items()}
        self.required = frozenset(key for key in fields if not key.endswith("?"))
        self.relations = relations
        self.others = others

    def faults(self, value: Any) -> ShapeFaults:
        if type(value) is not dict:
            return self._wrong(value)
        found: list[ShapeFault] = []
        fields = self.fields
        for key, item in value.items():
            if key in fields:
                shape, kind = fields[key], type(item)
                if kind is str and ((item and shape.any_text) or item in shape.words):
                    continue
                if (kind is not int or item not in shape.integers) and (faults := shape.faults(item)):
                    found += _below(key, faults)
            elif not self.others:
                found.append(ShapeFault("extra", (key,), None, item))
        if not value.keys() >= self.required:
            found += [ShapeFault("missing", (key,), fields[key]) for key in sorted(self.required - value.keys())]
        return _broken(self.relations, value) if self.relations and not found else found

    def test(self, source: str, scope: Namespace) -> str:
        it = scope.variable()
        tests, keys = [f"type({it} := {source}) is dict"], [str(len(self.required))]
        for key, shape in self.fields.items():
            test = shape.test(f"{it}[{key!r}]", scope)
            if key in self.required:
                tests.append(test)
            else:
                tests.append(f"({key!r} not in {it} or {test})")
                keys.append(f"({key!r} in {it})")
        if not self.others:
            tests.append(f"len({it}) == {' + '.join(keys)}")
        return " and ".join(tests + _holding(self.relations, it, scope))

    def member(self, value: Any, key: str | int) -> Shape | None:
        return self.fields.get(str(key))


class Tagged(Shape):
    """An object whose form depends on one key. `forms` gives the other fields for each value of that key.

    `otherwise` is the shape for any other tag, or none. Without it, an unknown tag is a fault filed under `rule`.
    """

    name = tr("an object")

    def __init__(
        self,
        tag: str,
        forms: Mapping[str, Mapping[str, Shape] | Shape],
        *,
        otherwise: Shape | None = None,
        rule: str | None = None,
    ) -> None:
        self.tag = tag
        self.tags = OneOf(*forms)
        self.forms = {
            name: form if isinstance(form, Shape) else ObjectOf({tag: OneOf(name), **form})
            for name, form in forms.items()
        }
        self.otherwise = otherwise
        self.rule = rule

    def faults(self, value: Any) -> ShapeFaults:
        if type(value) is not dict:
            return self._wrong(value)
        tag = value.get(self.tag)
        if form := self.forms.get(tag, self.otherwise) if type(tag) is str else self.otherwise:
            return form.faults(value)
        if self.tag not in value:
            return (ShapeFault("missing", (self.tag,), self.tags),)
        return (
            ShapeFault("variant", (self.tag,), self.tags, tag, rule=self.rule if tag and type(tag) is str else None),
        )

    def test(self, source: str, scope: Namespace) -> str:
        it, forms = scope.variable(), scope.constant(self.forms)
        if self.otherwise:
            form = f"{forms}.get({it}.get({self.tag!r}), {scope.constant(self.otherwise)})"
        else:
            form = f"{forms}[{it}[{self.tag!r}]]"
        return f"type({it} := {source}) is dict and {form}.fits({it})"

    def member(self, value: Any, key: str | int) -> Shape | None:
        form = self.forms.get(as_string(as_object(value).get(self.tag)), self.otherwise)
        return form.member(value, key) if form else None


class Filed(Shape):
    """A shape whose faults belong to a rule of their own."""

    def __init__(self, rule: str, shape: Shape) -> None:
        self.rule = rule
        self.shape = shape
        self.name = shape.name

    def faults(self, value: Any) -> ShapeFaults:
        faults = self.shape.faults(value)
        return faults and [replace(fault, rule=self.rule) for fault in faults]

    def test(self, source: str, scope: Namespace) -> str:
        return self.shape.test(source, scope)

    def member(self, value: Any, key: str | int) -> Shape | None:
        return self.shape.member(value, key)


def is_number(value: Any) -> bool:
    """Whether JavaScript would write this number back unchanged, which rules out -0 and overflow to infinity."""
    if type(value) is not float:
        return type(value) is int
    return math.isfinite(value) and (value != 0 or math.copysign(1, value) > 0)


def is_lossless(value: Any) -> bool:
    pending = [value]
    for item in pending:
        kind = type(item)
        if kind is dict:
            pending += item.values()
        elif kind is list:
            pending += item
        elif kind is float and not is_number(item):
            return False
    return True


def as_rewritten(value: Any) -> Any:
    """The value once JavaScript has written it as JSON: 3.0 is 3, -0 is 0, and infinity is null."""

    def number(literal: str) -> float | None:
        found = float(literal)
        return None if math.isinf(found) else int(found) if found.is_integer() else found

    try:
        return json.loads(dump_json(value), parse_float=number)
    except (TriageError, RecursionError):
        return value


ANY = Shape()
LOSSLESS = Scalar(tr("JSON without -0 or a number too large to hold"), is_lossless)
OBJECT = Scalar(tr("an object"), lambda value: type(value) is dict)
BOOLEAN = Scalar(tr("true or false"), lambda value: type(value) is bool)
NUMBER = Scalar(tr("a number"), is_number)
STRING = String(may_be_empty=True)
TEXT = String(may_be_empty=False)
INTEGER = Whole(tr("a whole number"), -MAX_SAFE)
COUNT = Whole(tr("a whole number, 0 or more"), 0)
POSITIVE = Whole(tr("a whole number, 1 or more"), 1)
SEQ = Whole(tr("the seq of an earlier event"), 0)
TRUE = OneOf(True)
