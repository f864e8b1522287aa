"""Rows made from the shapes that the old formats demand, with a marker in all free text.

The shapes were written for conversion, so they are a second opinion on where redaction may keep a value.
"""

import random
from functools import cache

from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.schema import shapes

MARKER = "S3CRET"


def example(shape, choose, depth=0):
    if isinstance(shape, shapes.Filed | shapes.Nullable):
        return example(shape.shape, choose, depth)
    if isinstance(shape, shapes.Tagged):
        return example(choose(list(shape.forms.values())), choose, depth)
    if isinstance(shape, shapes.ObjectOf):
        return {key: example(field, choose, depth + 1) for key, field in shape.fields.items()}
    if isinstance(shape, shapes.ListOf):
        return [example(shape.item, choose, depth + 1)] if depth < 8 else []
    if isinstance(shape, shapes.OneOf):
        return choose(shape.choices)
    candidates = (MARKER, {MARKER: [MARKER]}, "2026-01-02T03:04:05.006Z", True, 1, 0, 300)
    return next((value for value in candidates if not shape.faults(value)), None)


@cache
def every_payload():
    choose = random.Random(7).choice
    return [
        {"type": kind, "seq": 9, "time": 1, "data": example(shape, choose)}
        for table in (PAYLOADS[0], PAYLOADS[2])
        for kind, shape in table.items()
        for _ in range(100 if kind == "user/message" else 8)
    ]
