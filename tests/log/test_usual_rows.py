"""A row that decodes into its type must come to just what the careful way makes of it."""

import io
import sys
from pathlib import Path

import msgspec
import pytest

from dsh_triage.analysis.single_pass import Pass
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.log import bodies, limits, v4
from dsh_triage.log.event import EVERY
from dsh_triage.log.lines import Lines
from dsh_triage.log.old import decode
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.old.v0 import without
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import TypedRow
from dsh_triage.log.source import generation_at, generation_name
from dsh_triage.log.writer import encode_log
from dsh_triage.schema.bodies import USUAL_ROWS
from dsh_triage.schema.values import dump_json
from dsh_triage.settings import Thresholds
from tests.harness.logs import LogBuilder
from tests.log.old.samples import busy, chunk, find

_ODD_VALUES = [None, True, 0, 2, -1, -0.0, 1.0, 2**53, 10**20, "", "text", "tool-result", "\ud83d", [], {"type": []}]


def edits(value):
    """The value with one of its parts changed, taken away or added, in every way."""
    yield from _ODD_VALUES
    if isinstance(value, dict):
        yield {**value, "added": 1}
        for key, item in value.items():
            yield without(value, key)
            yield from ({**value, key: edited} for edited in edits(item))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield [*value, item]
            yield from ([*value[:at], edited, *value[at + 1 :]] for edited in edits(item))


def session(version):
    """Its one result is rewritten later, so all that it holds matters."""
    log = LogBuilder()
    with log.turn("List the folder"):
        call = log.use("bash", {"command": "ls"}, "cart.py", text="Looking.", reasoning="Use ls.")
        find(log.rows, "tool/result")["data"]["meta"] = {"size": 10**20, "share": 0.5}
        with log.step():
            log.prune(call + 1)
    rows = downgrade(log.rows, version) if version < 4 else log.rows
    reply = find(rows, "assistant/message")["data"]
    ends = [chunk(rows, "finish")["data"]] if version < 2 else reply["stream"][-1:]
    for holder in (reply["message"]["source"], *(end["chunk"] for end in ends)):
        holder["replayState"] = {"response": 1}
    if version < 2:
        chunk(rows, "block-start", 1)["data"]["chunk"] = {"type": "text-delta", "index": 1, "text": "Well."}
    return rows


class Seen(list):
    def handlers(self):
        return {EVERY: self.append}


def read(version, lines):
    """The analysis and the events."""
    content = b"".join(encode_log((line.encode() for line in lines), True))
    file, seen = generation_at(Path("/--home-dev-shop--/session-1", generation_name(version, compressed=True))), Seen()
    reading = Pass(Log(file, io.BytesIO(content), len(content)), Thresholds(), [seen])
    reading._wants_types = version == 4
    return reading.run(), seen


def outcome(version, lines):
    analysis, seen = read(version, lines)
    return analysis, [(each.line, each.seq, ascii(in_order(each.value))) for each in seen]


def in_order(value):
    if isinstance(value, dict):
        return sorted((key, in_order(item)) for key, item in value.items())
    if isinstance(value, list):
        return [*map(in_order, value)]
    return value + 0.0 if type(value) in (int, float) else value  # -0 too becomes 0.0


def without_types(patch):
    def refuse(*_):
        raise msgspec.ValidationError

    patch.setattr(Lines, "_decode", lambda self, lines, _: self._parse(lines, False))
    patch.setattr(bodies, "convert", refuse)
    for module in (v4, decode):
        patch.setattr(module, "plain_envelope", lambda _: None)


@pytest.mark.parametrize("version", range(5))
def test_the_rows_of_a_healthy_step_are_typed_and_never_parsed(version):
    analysis, seen = read(version, map(dump_json, session(version)))
    assert analysis.passes
    step = [event for event in seen if event.type in USUAL_ROWS][:5]
    assert {event.type for event in step} == USUAL_ROWS.keys()
    assert all(event.is_usual and type(event.row) is TypedRow and event.row._value is None for event in step)


_CHUNKS = ["block-start", "text-delta", "tool-call-chunks", "block-end", "usage", "finish"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "kind"),
    [*((version, kind) for version in (0, 2, 3, 4) for kind in USUAL_ROWS), *((0, kind) for kind in _CHUNKS)],
)
def test_types_change_nothing_for_any_edit_of_a_row(version, kind, monkeypatch):
    rows = session(version)
    row = find(rows, kind) if kind in USUAL_ROWS or kind.endswith("-chunks") else chunk(rows, kind)
    lines, at = [*map(dump_json, rows)], rows.index(row)
    for edited in edits(row):
        lines[at] = dump_json(edited).replace("-0.0", "-0")
        typed = outcome(version, lines)
        with monkeypatch.context() as patch:
            without_types(patch)
            assert outcome(version, lines) == typed, lines[at]


def test_a_row_that_nests_too_deeply_is_not_judged_however_deep_python_goes(monkeypatch):
    rows, depth = session(4), limits.MAX_NESTING + 1
    find(rows, "step/start")["data"]["deep"] = "here"
    lines = [dump_json(row).replace('"here"', "[" * depth + "]" * depth) for row in rows]
    monkeypatch.setattr(limits, "PYTHON_NESTS_DEEPER", True)
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(before + 2 * depth)
    try:
        assert "limit-exceeded" in [issue.code for issue in read(4, lines)[0].issues]
    finally:
        sys.setrecursionlimit(before)


@pytest.mark.parametrize("version", [0, 2])
def test_usual_payloads_fit_their_shape_and_none_with_a_fault_does(version):
    shapes = PAYLOADS[version]
    payloads = {row["type"]: row["data"] for row in downgrade(busy().rows, version) if row["type"] in shapes}
    assert len(payloads) > 10
    for kind, data in payloads.items():
        assert shapes[kind].fits(data)
        assert [edited for edited in edits(data) if shapes[kind].fits(edited) and shapes[kind].faults(edited)] == []
