"""No input gives a traceback: properties over bytes, lines and payloads."""

import io
import json
import pickle
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_triage.analysis.single_pass import Pass
from dsh_triage.catalogue import KINDS
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.log.reader import Log
from dsh_triage.log.source import LogFile
from dsh_triage.log.writer import encode_row, pack_frame
from dsh_triage.schema.event_types import KNOWN_TYPES
from dsh_triage.schema.values import deep_equal, dump_json, parse_exactly
from dsh_triage.settings import Thresholds
from tests.rules.examples import busy_log

LOGS = [*(downgrade(busy_log().rows, version) for version in range(4)), busy_log().rows]
SCALARS = st.sampled_from([None, True, False, 0, -0.0, 1, 1.0, 2, -1, 0.5, 2**53, 1e400, "", "x", "\ud83d", "append"])
VALUES = st.recursive(
    SCALARS | st.sampled_from(sorted(KNOWN_TYPES)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "kind", "id", "x"]), inner),
    max_leaves=5,
)
MANY = settings(max_examples=max(400, settings.default.max_examples))


def assert_judged(data):
    analysis = Pass(Log(LogFile(Path("log")), io.BytesIO(data), len(data)), Thresholds()).run()
    assert {finding.code for finding in analysis.issues + analysis.warnings} <= KINDS.keys()
    assert analysis.verdict == "opens" or analysis.issues
    assert pickle.loads(pickle.dumps(analysis)).issues == analysis.issues


def places(value):
    for key in value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@MANY
@given(
    st.sampled_from(LOGS),
    st.booleans(),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=12)), max_size=4),
)
@pytest.mark.slow
def test_any_bytes(rows, packed, splices):
    lines = [encode_row(row) + b"\n" for row in rows]
    data = bytearray(b"".join(map(pack_frame, lines) if packed else lines))
    for where, length, new in splices:
        start = int(where * len(data))
        data[start : start + length] = new
    assert_judged(bytes(data))


@MANY
@given(st.sampled_from(LOGS), st.randoms(use_true_random=False), st.booleans())
@pytest.mark.slow
def test_any_order_of_lines(rows, generator, renumbered):
    events = deepcopy(rows[1:])
    for _ in range(generator.randint(1, 6)):
        events.insert(generator.randrange(len(events)), deepcopy(generator.choice(events)))
        del events[generator.randrange(len(events))]
    for seq, event in enumerate(events if renumbered else ()):
        event["seq"] = seq
    assert_judged(b"".join(encode_row(row) + b"\n" for row in [rows[0], *events]))


@MANY
@given(st.sampled_from(LOGS), st.lists(st.tuples(st.integers(0, 5000), VALUES), min_size=1, max_size=8))
@pytest.mark.slow
def test_any_payloads(rows, edits):
    rows = deepcopy(rows)
    spots = list(places(rows))
    for spot, value in edits:
        holder, key = spots[spot * 7919 % len(spots)]
        holder[key] = value
    assert_judged(b"".join(encode_row(row) + b"\n" for row in rows))


@given(VALUES)
def test_what_we_write_reads_back_the_same(value):
    assert deep_equal(parse_exactly(dump_json(value).encode()), json.loads(json.dumps(value)))
