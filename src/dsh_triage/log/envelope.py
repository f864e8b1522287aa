"""The envelope around an event's payload, from format v2 on."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from dsh_triage.schema.values import ABSENT, Object, as_count, as_integer, as_list, describe

REQUIRED_KEYS = ("type", "seq", "time", "data")
ENVELOPE_KEYS = frozenset({*REQUIRED_KEYS, "ignorable", "surfaceOp", "sourceEventSeqs"})


def envelope_problem(value: Object) -> str | None:
    """Why DSH cannot decode this row. The seq and its sources are judged apart."""
    for key in REQUIRED_KEYS:
        if key not in value:
            return f"the row has no {key}"
    for key in value:
        if key not in ENVELOPE_KEYS:
            return f"the row has the key {describe(key)}, which no event may have"
    if not isinstance(value["type"], str):
        return f"type is {describe(value['type'])} but must be a string"
    if as_integer(value["time"]) is None or (value["time"] == 0 and as_count(value["time"]) is None):
        return f"time is {describe(value['time'])} but must be a whole number"
    if value.get("ignorable", True) is not True:
        return f"ignorable is {describe(value['ignorable'])} but may only be true"
    return None


def _as_range(entry: Any) -> range | None:
    ends = entry if isinstance(entry, list) else (entry, entry)
    if len(ends) != 2:
        return None
    start, end = as_count(ends[0]), as_count(ends[1])
    return None if start is None or end is None or start > end else range(start, end + 1)


def source_ranges(sources: object) -> Iterator[range]:
    """The well-formed entries of a `sourceEventSeqs`, never expanded."""
    return filter(None, map(_as_range, as_list(sources)))


def sources_problem(sources: object, seq: object) -> str | None:
    """Why DSH cannot decode this `sourceEventSeqs` on the event with this seq."""
    if sources is ABSENT:
        return None
    own = as_count(seq)
    if own is None:
        return f"seq is {describe(seq)}, so sourceEventSeqs cannot be checked against it"
    if not isinstance(sources, list):
        return f"sourceEventSeqs is {describe(sources)} but must be an array"
    ranges = list(source_ranges(sources))
    if len(ranges) != len(sources):
        return "each entry of sourceEventSeqs must be a seq or a [start, end] pair"
    if (latest := max((span[-1] for span in ranges), default=-1)) >= own:
        return f"sourceEventSeqs names seq {latest}, which is not an earlier event"
    if any(isinstance(entry, list) for entry in sources):
        if any(before[-1] >= after[0] for before, after in pairwise(ranges)):
            return "sourceEventSeqs has a range, so it must be strictly increasing"
    elif len(set(ranges)) != len(ranges):
        return "sourceEventSeqs names an event twice"
    return None
