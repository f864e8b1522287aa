"""The envelope around an event's payload, from format v2 on."""

from collections.abc import Iterator
from itertools import pairwise
from operator import countOf
from typing import Any

from dsh_triage.language import tr
from dsh_triage.schema.values import ABSENT, MAX_SAFE, Object, as_count, as_integer, as_list, describe

REQUIRED_KEYS = ("type", "seq", "time", "data")
ENVELOPE_KEYS = frozenset({*REQUIRED_KEYS, "ignorable", "surfaceOp", "sourceEventSeqs"})


def envelope_problem(value: Object) -> str | None:
    """Why DSH cannot decode this row. The seq and its sources are judged apart."""
    for key in REQUIRED_KEYS:
        if key not in value:
            return tr("the row has no {key}", key=key)
    for key in value:
        if key not in ENVELOPE_KEYS:
            return tr("the row has the key {key}, which no event may have", key=describe(key))
    if not isinstance(value["type"], str):
        return tr("type is {type} but must be a string", type=describe(value["type"]))
    if as_integer(value["time"]) is None or (value["time"] == 0 and as_count(value["time"]) is None):
        return tr("time is {time} but must be a whole number", time=describe(value["time"]))
    if value.get("ignorable", True) is not True:
        return tr("ignorable is {ignorable} but may only be true", ignorable=describe(value["ignorable"]))
    return None


def _as_range(entry: Any) -> range | None:
    if type(entry) is list and len(entry) == 2:
        start, end = as_count(entry[0]), as_count(entry[1])
    else:
        start = end = as_count(entry)
    return None if start is None or end is None or start > end else range(start, end + 1)


def are_plain_seqs(sources: object) -> bool:
    """Whether a `sourceEventSeqs` is one or more seqs, with no range. In format v0 a reply cites hundreds."""
    return (
        type(sources) is list
        and 0 < countOf(map(type, sources), int) == len(sources)
        and min(sources) >= 0
        and max(sources) <= MAX_SAFE
    )


def source_ranges(sources: object) -> Iterator[range]:
    """The well-formed entries of a `sourceEventSeqs`, never expanded."""
    return filter(None, map(_as_range, as_list(sources)))


def sources_problem(sources: object, seq: object) -> str | None:
    """Why DSH cannot decode this `sourceEventSeqs` on the event with this seq."""
    if sources is ABSENT:
        return None
    own = as_count(seq)
    if own is None:
        return tr("seq is {seq}, so sourceEventSeqs cannot be checked against it", seq=describe(seq))
    if not isinstance(sources, list):
        return tr("sourceEventSeqs is {sources} but must be an array", sources=describe(sources))
    ranges = list(source_ranges(sources))
    if len(ranges) != len(sources):
        return tr("each entry of sourceEventSeqs must be a seq or a [start, end] pair")
    if (latest := max((span[-1] for span in ranges), default=-1)) >= own:
        return tr("sourceEventSeqs names seq {latest}, which is not an earlier event", latest=latest)
    if any(isinstance(entry, list) for entry in sources):
        if any(before[-1] >= after[0] for before, after in pairwise(ranges)):
            return tr("sourceEventSeqs has a range, so it must be strictly increasing")
    elif len(set(ranges)) != len(ranges):
        return tr("sourceEventSeqs names an event twice")
    return None
