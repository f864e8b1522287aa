"""Runs of chunks: the packed rows of v0 and v1, and the like records in an embedded stream."""

from itertools import accumulate
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.rows import PACKED_TYPES
from dsh_triage.schema.shapes import COUNT, INTEGER, STRING, TEXT, ListOf, ObjectOf, Relation, Shape
from dsh_triage.schema.values import MAX_SAFE, Object, as_list

PIECES_KEY = {"text-chunks": "texts", "reasoning-chunks": "texts", "tool-call-chunks": "args"}


def pieces(kind: str, run: Object) -> list[Any]:
    """The strings of a packed run, one for each chunk."""
    return as_list(run.get(PIECES_KEY[kind]))


def run_shape(kind: str, fields: dict[str, Shape], name: Shape) -> ObjectOf:
    key = PIECES_KEY[kind]
    call = {"id": TEXT, "name?": name} if key == "args" else {}
    return ObjectOf(
        {**fields, "index": COUNT, "dt": ListOf(INTEGER), key: ListOf(STRING, least=1), **call},
        Relation(
            lambda where: tr("{where} must have one entry fewer than {key}", where=where, key=key),
            lambda it: len(it["dt"]) == len(it[key]) - 1,
            ("dt",),
        ),
    )


def times_fit(start: int, gaps: list[int]) -> bool:
    return max(map(abs, accumulate(gaps, initial=start))) <= MAX_SAFE


PACKED_ROWS = {
    kind: ObjectOf(
        {
            "type": STRING,
            "seq0": COUNT,
            "time0": INTEGER,
            "data": run_shape(kind, {"turn": COUNT, "step": COUNT}, STRING),
        },
        Relation(
            lambda where: tr("{where} adds up to a time out of range", where=where),
            lambda it: times_fit(it["time0"], it["data"]["dt"]),
            ("data", "dt"),
        ),
    )
    for kind in PACKED_TYPES
}
