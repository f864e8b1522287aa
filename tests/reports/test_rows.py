"""Summaries and readings of stored rows."""

from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_triage.conversation.transcript import Places, passages_of
from dsh_triage.log.dispatch import Dispatch
from dsh_triage.log.event import Event
from dsh_triage.query.filters import Filter
from dsh_triage.query.links import links_of
from dsh_triage.query.overview import OverviewBuilder
from dsh_triage.redaction.rows import RowRedactor
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.render.reading import diff, render, render_chunks
from dsh_triage.render.styles import Block, Style
from dsh_triage.render.summary import summarise, summarise_chunks
from dsh_triage.render.transcript import render_entry
from dsh_triage.reports.overview import overview_blocks
from dsh_triage.schema.values import as_object
from tests.query.samples import row_of, rows_in, shop, store
from tests.redaction.payload_examples import every_payload

ODD_VALUES = [
    None,
    True,
    -1,
    1e400,
    2**70,
    "",
    "\x1b[2J\u202e\ud83d\n",
    [],
    [[]],
    [None, {"type": []}],
    {},
    {"kind": {}},
]


@pytest.mark.parametrize("version", [0, 3, 4])
def test_summaries_say_what_happened(root, version):
    places, lines = Places(), []
    for row in rows_in(store(root, shop(), version)):
        places.advance(row)
        lines.append(summarise(row, places.tool))
    assert Block("Fix the discount in 购物车", Style.PROMPT) in lines
    assert Block('bash pytest -k "total"', Style.COMMAND) in lines
    assert Block("bash ✗ exit 1 · 1 failed", Style.ERROR) in lines
    assert Block("read ✗ FS_NOT_FOUND · Error: no such file", Style.ERROR) in lines
    assert lines[-1] == Block("aborted by the user", Style.WARNING)


def test_a_plugins_event_is_summarised_without_json():
    row = row_of({"type": "cost-meter/sample", "data": {"cents": 3, "by": {"a": 1}, "tags": ["x", "y"]}})
    assert summarise(row).text == "cents: 3 · by: 1 field · tags: x, y"


def test_a_huge_call_has_a_short_summary_and_a_whole_reading():
    arguments = '{"file_path": "big.txt", "content": "' + "line\\n" * 200_000 + '"}'
    row = row_of({"type": "tool/call", "data": {"name": "write", "arguments": arguments}})
    assert summarise(row).text == "write big.txt · 1.2M characters"
    assert render(row)[-1] == Block("\n".join(["+line"] * 200_000), Style.ADDED)


def test_a_small_change_in_a_long_text_is_a_small_diff():
    lines = [str(number) for number in range(5000)]
    blocks = list(diff("\n".join(lines), "\n".join([*lines[:2500], "new", *lines[2501:]])))
    assert [block.text for block in blocks] == [" 2497\n 2498\n 2499", "-2500", "+new", " 2501\n 2502\n 2503"]


def test_a_run_of_chunks_reads_as_its_text(root):
    chunks = [row for row in rows_in(store(root, shop(), 0)) if "chunk" in row.type and row.value["data"]["step"] == 3]
    assert summarise_chunks(chunks).text == "streamed text: The Discount is fixed."
    assert render_chunks(chunks) == [Block("The Discount is fixed.", Style.REPLY)]


def _slots(value):
    for key in value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _slots(value[key])


def _everything_shown(values):
    rows = [row_of(value, line) for line, value in enumerate(values, 1)]
    passes, builder, redactor = (
        Filter("seq:0.. -is:error -is:prompt -source:x").test(),
        OverviewBuilder(),
        RowRedactor(StandIns()),
    )
    for row in rows:
        passes(row), links_of(row), redactor.redact(row)
        assert "\n" not in summarise(row).text
        yield from (summarise(row), *render(row), *render_entry(row, unfolded=True))
    events = (Event(row.type, 0, as_object(row.value.get("data")), row.value, row) for row in rows if row.type)
    Dispatch([builder]).send(events)
    yield from overview_blocks(builder.overview())
    yield from (block for entry in passages_of(rows) for block in render_entry(entry.row, entry.result))


@given(st.randoms(use_true_random=True))
def test_any_field_may_hold_anything_and_what_is_shown_is_safe(random):
    values = deepcopy([*shop().rows, *random.sample(every_payload(), 60)])
    for value in values:
        holder, key = random.choice(list(_slots(value)))
        holder[key] = random.choice(ODD_VALUES)
    for block in _everything_shown(values):
        assert block.text.replace("\n", "").isprintable()
