"""Each short cut for usual rows must come to what the careful way does."""

import io
from pathlib import Path

import pytest

from dsh_triage.demo.downgrade import downgrade
from dsh_triage.log.old import v3
from dsh_triage.log.old.convert import old_events
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.old.v0 import without
from dsh_triage.log.old.v1 import Folding
from dsh_triage.log.reader import Log
from dsh_triage.log.source import generation_at, generation_name
from dsh_triage.schema.values import dump_json
from tests.log.old.samples import busy, chunk, find, plain

_ODD_VALUES = [None, True, 0, -1, -0.0, 1.0, 2**53, "", "text", [], {"type": []}]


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


def conversions(rows, row):
    """The findings and events for each edit of one row."""
    lines, at = [dump_json(each) + "\n" for each in rows], rows.index(row)
    file = generation_at(Path(generation_name(rows[0]["version"], compressed=False)))
    results = []
    for edited in edits(row):
        content = "".join([*lines[:at], dump_json(edited) + "\n", *lines[at + 1 :]]).encode()
        log = Log(file, io.BytesIO(content), len(content))
        events = [(event.line, repr(event.value)) for event in old_events(log, log.rows())]
        results.append((log.faults.judge(log.lines.count), log.event_count, events))
    return results


def first_step(version):
    rows = plain(version)
    return rows[: rows.index(find(rows, "step/end")) + 1]


@pytest.mark.parametrize("version", [0, 2])
def test_usual_payloads_fit_their_shape_and_none_with_a_fault_does(version):
    shapes = PAYLOADS[version]
    payloads = {row["type"]: row["data"] for row in downgrade(busy().rows, version) if row["type"] in shapes}
    assert len(payloads) > 10
    for kind, data in payloads.items():
        assert shapes[kind].fits(data)
        assert [edited for edited in edits(data) if shapes[kind].fits(edited) and shapes[kind].faults(edited)] == []


@pytest.mark.parametrize("kind", ["block-start", "text-delta", "tool-call-chunks", "block-end", "finish"])
def test_the_loop_over_chunk_rows_changes_nothing(kind, monkeypatch):
    rows = first_step(0)
    chunk(rows, "block-start", 1)["data"]["chunk"] = {"type": "text-delta", "index": 1, "text": "Well."}
    row = find(rows, kind) if kind.endswith("-chunks") else chunk(rows, kind)
    quick = conversions(rows, row)
    monkeypatch.setattr(Folding, "take_plain_chunks", lambda _, row, __: row)
    assert conversions(rows, row) == quick


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["assistant/message", "tool/result"])
def test_the_short_cuts_for_v3_messages_change_nothing(kind, monkeypatch):
    rows = first_step(3)
    quick = conversions(rows, find(rows, kind))
    monkeypatch.setattr(v3, "is_plain_reply", lambda _: False)
    monkeypatch.setattr(v3._PLAIN_RESULT, "fits", lambda _: False)
    assert conversions(rows, find(rows, kind)) == quick
