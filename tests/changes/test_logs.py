"""A staged log is judged as a whole, even where a bookmark spares reading its start again."""

import pytest

from dsh_triage.analysis.bookmark import read_and_mark
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.changes import logs
from dsh_triage.errors import TriageError
from dsh_triage.log.source import generation_at
from dsh_triage.log.writer import encode_log, encode_row
from tests.operations.stories import story


@pytest.fixture
def check(root, tmp_path):
    """Judges the story with a row appended, and perhaps with its earlier bytes changed."""
    log = story()
    file, staged = generation_at(log.write(root, compressed=False)), tmp_path / "staged"
    _, bookmark = read_and_mark(file, Pass)

    def run(turn, spoil=lambda stored: stored):
        row = {"type": "turn/start", "seq": len(log.events), "time": 1, "data": {"turn": turn}}
        staged.write_bytes(spoil(file.path.read_bytes()) + encode_row(row) + b"\n")
        logs.must_pass(file, staged, bookmark)

    return run


def test_only_the_appended_rows_are_read_and_they_must_fit_the_earlier_ones(check, monkeypatch):
    monkeypatch.setattr(logs, "Pass", None)
    check(turn=4)
    with pytest.raises(TriageError, match="5 where 4 is due"):
        check(turn=5)


def test_a_bookmark_does_not_vouch_for_other_bytes(check):
    with pytest.raises(TriageError, match="7 where 1 is due"):
        check(turn=4, spoil=lambda stored: stored.replace(b'"turn":1', b'"turn":7', 1))


def test_frames_that_are_packed_on_the_side_keep_their_order(root):
    lines = [b'{"type":"session"}', *(b'"%d %b"' % (number, b"x" * 100_000) for number in range(100))]
    path = root / "session.v4.jsonl.zstd"
    root.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(encode_log(lines, compressed=True)))
    assert list(logs.stored_lines(generation_at(path))) == lines
