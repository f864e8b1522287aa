"""The transcript, as a stream for the export and over an index for the explorer."""

from contextlib import closing

import pytest

from dsh_triage.conversation.entries import Entries
from dsh_triage.conversation.transcript import Transcript, passages_of
from dsh_triage.log.index import IndexWriter, RowIndex
from dsh_triage.render.transcript import render_entry, why_no_result
from dsh_triage.store.targets import select
from tests.harness.logs import LogBuilder
from tests.query.samples import row_of, rows_in, shop, store


def rows_of(values):
    return [row_of(value, line) for line, value in enumerate(values, 1)]


def indexed_passages(rows):
    transcript, writer, written, entries = Transcript(), IndexWriter(), Entries(), Entries()
    for row in rows:
        written.add(transcript.advance(row))
        place = transcript.place
        writer.add(row, place.kind, place.turn, place.step, place.call_line)
        entries.extend(written.take())
    written.add(transcript.finish())
    entries.extend(written.take())
    with closing(RowIndex()) as index:
        index.extend(writer.take())
        passages = [(entry, passage) for entry in range(len(entries)) for passage in entries.passages(entry, index)]
        for entry, passage in passages:
            assert not passage.result or entries.showing(index.at_line(passage.result.line), index) == entry
    return [passage for _, passage in passages]


def read(rows):
    """The text of each passage, which is the same both ways."""
    streamed, indexed = (
        ["\n".join(block.text for block in render_entry(it.row, it.result, it.tool)) for it in passages if it.number]
        for passages in (passages_of(rows), indexed_passages(rows))
    )
    assert streamed == indexed
    return streamed


@pytest.mark.parametrize("version", [0, 3, 4])
def test_the_transcript_reads_as_the_conversation(root, version):
    said = "\n".join(read(rows_in(store(root, shop(), version))))
    parts = ["Fix the discount\nin 购物车", "▸ reasoning", '"total"\nbash ✗ exit 1', "-b = 2\n+b = 5", "is fixed"]
    assert sorted(parts, key=said.index) == parts
    assert said.count("is fixed") == 1
    assert said.endswith("Turn 2 aborted by the user")


@pytest.mark.parametrize("ends_the_step", [False, True])
def test_a_true_result_is_shown_though_a_closer_answered_first(ends_the_step):
    log = LogBuilder()
    call = log.new_call("bash", {"command": "deploy"})
    with log.turn("go"), log.step():
        log.reply(calls=[call])
        log.start_call(call)
        log.result(call, "outcome unknown", error="TOOL_OUTCOME_UNKNOWN")
        if ends_the_step:
            log.end_step()
        log.result(call, "deployed")
    first, second = read(rows_of(log.rows))[2:4]
    assert first.endswith("outcome unknown")
    assert second == "bash ✓\ndeployed"


def test_parallel_calls_each_get_their_own_result_and_pruning_hides_nothing():
    log = LogBuilder()
    first, second = (log.new_call("bash", {"command": name}) for name in ("one", "two"))
    with log.turn("go"), log.step():
        log.reply(calls=[first, second])
        log.start_call(first)
        log.start_call(second)
        log.result(second, "2")
        log.prune(log.result(first, "1\n" * 50), "[pruned]")
    said = read(rows_of(log.rows))
    assert said[2:4] == ["→ bash\n$ one\nbash ✓\n" + "1\n" * 8 + "… 42 more lines", "→ bash\n$ two\nbash ✓\n2"]
    assert "[pruned]" not in "".join(said)


def test_calls_that_never_started_are_shown_after_the_one_that_did():
    log = LogBuilder()
    calls = [log.new_call("bash", {"command": name}) for name in ("one", "two", "three")]
    log.start_turn("go")
    log.start_step()
    log.reply(calls=calls)
    log.start_call(calls[0])
    log.result(calls[1], "not started", error="TOOL_NOT_STARTED")
    rows = rows_of(log.rows)
    assert read(rows)[2:] == ["→ bash\n$ one", "→ bash\n$ two\nbash ✗ TOOL_NOT_STARTED\nnot started", "→ bash\n$ three"]
    one, _, three = list(passages_of(rows))[2:]
    assert (why_no_result(one), why_no_result(three)) == ("No result was recorded", "The call was not started")


def test_a_reply_that_exists_only_as_chunks_is_shown_once(root):
    rows = rows_in(store(root, shop(), 0))
    cut = next(at for at, row in enumerate(rows) if row.type == "assistant/message" and b"is fixed" in row.raw)
    assert "The Discount is fixed." in read(rows[:cut])[-1]


def test_the_export_does_not_say_that_a_call_has_no_result_when_it_could_not_wait_for_it():
    log = LogBuilder()
    call = log.new_call("run_code", {})
    with log.turn("go"), log.step():
        log.start_call(call)
        for _ in range(1001):
            log.add("approval/asked", {})
        log.result(call, "done")
    passages = list(passages_of(rows_of(log.rows)))
    assert "further down" in why_no_result(passages[2])
    assert (passages[-2].row.type, passages[-2].tool) == ("tool/result", "run_code")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["recorded", "reported"])
def test_both_readings_agree_on_the_corpus(corpus, name):
    for session in select([], corpus / name).sessions:
        read(rows_in(session.current))
