from dsh_triage.log.index import IndexWriter, RowIndex
from dsh_triage.log.rows import Damage, DamagedRow, Row
from dsh_triage.log.writer import encode_row


def event(line, seq, kind="step/end", **data):
    value = {"type": kind, "seq0" if kind == "text-chunks" else "seq": seq, "data": data}
    return Row(line, encode_row(value), value)


def indexed(rows, calls=None, batch=7):
    writer, index = IndexWriter(), RowIndex()
    for number, row in enumerate(rows):
        writer.add(row, row.type, 1, 1, (calls or {}).get(row.line, 0))
        if number % batch == 0:
            index.extend(writer.take())
    index.extend(writer.take())
    return index


def test_every_row_comes_back_across_chunks_and_batches():
    rows = [event(line, line, text="文\ud83d" * (line * 37 % 9000)) for line in range(1, 300)]
    index = indexed(rows, batch=50)
    for number in reversed(range(len(rows))):
        assert (index.row(number).raw, index.row(number).value) == (rows[number].raw, rows[number].value)


def test_damage_that_takes_no_line_keeps_its_place():
    frame = DamagedRow(2, b"", Damage.BAD_FRAME, "spoilt", 99)
    index = indexed([event(1, 0), frame, event(2, 1)])
    assert (index.on_line(2), index.at_line(2), index.at_line(3)) == (range(1, 3), 2, None)
    assert (index.row(1).damage, index.row(1).offset) == (Damage.BAD_FRAME, 99)


def test_a_seq_is_found_when_used_twice_or_inside_a_packed_row():
    index = indexed([event(line, seq) for line, seq in enumerate([0, 1, 2, 1, 2, 256], 1)])
    assert [index.at_seq(1), index.at_seq(1, near=4), index.at_seq(256), index.at_seq(9)] == [1, 3, 5, None]
    packed = indexed([event(1, 0), event(2, 1, "text-chunks"), event(3, 5, "text-chunks"), event(4, 9)])
    assert (packed.at_seq(7), packed.run_at(2)) == (2, range(1, 3))


def test_calls_and_results_find_each_other():
    index = indexed([event(line, line) for line in range(1, 7)], calls={5: 2, 4: 3})
    assert [index.result_of(1), index.result_of(2), index.result_of(5), index.call_of(4)] == [4, 3, None, 1]
