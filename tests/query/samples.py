"""A small session with something of everything, and ways to read it back."""

from dsh_triage.demo.downgrade import downgrade
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Row
from dsh_triage.log.source import generation_at
from dsh_triage.log.writer import encode_row
from dsh_triage.schema.values import parse_exactly
from tests.harness.logs import LogBuilder, write_log

EDIT = {"file_path": "cart.py", "old_string": "a = 1\nb = 2\nc = 3", "new_string": "a = 1\nb = 5\nc = 3"}


def shop(session_id="shop"):
    log = LogBuilder(session_id)
    with log.turn("Fix the discount\nin 购物车"):
        log.use("bash", {"command": 'pytest -k "total"'}, "1 failed\n[exit code: 1]", reasoning="Run the tests first.")
        log.use("edit", EDIT, "updated")
        log.say("The Discount is fixed.")
    log.start_turn("Ship it")
    log.use("read", {"file_path": "gone.txt"}, "Error: no such file", error="FS_NOT_FOUND")
    log.end_turn("aborted", reason={"kind": "user"})
    return log


def store(root, log, version=4):
    return generation_at(write_log(root, log.rows if version == 4 else downgrade(log.rows, version)))


def rows_in(file):
    with open_log(file) as log:
        return [log.header_row, *log.rows()]


def row_of(value, line=2):
    raw = encode_row(value)
    return Row(line, raw, parse_exactly(raw))
