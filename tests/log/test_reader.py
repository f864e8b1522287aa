import codecs
import io
import random

import pytest
import zstandard

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.log import limits
from dsh_triage.log.frames import Flaw, Frames
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Damage
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.log.writer import encode_row, pack_frame
from tests.harness.logs import write_log
from tests.rules.examples import busy_log

LINES = [encode_row(row) + b"\n" for row in busy_log().rows]
TEXT = b"".join(LINES)
FRAMES = [pack_frame(line) for line in LINES]


@pytest.fixture
def lone(tmp_path):
    def write(data):
        (tmp_path / "any name.txt").write_bytes(data)
        return LogFile(tmp_path / "any name.txt")

    return write


@pytest.fixture
def stored(root):
    def write(data, compressed=True):
        path = busy_log().write(root, compressed=compressed)
        path.write_bytes(data)
        return generation_at(path)

    return write


def rows_of(file):
    with open_log(file) as log:
        return [log.header_row, *log.rows()]


def codes(analysis):
    return [finding.code for finding in analysis.issues]


@pytest.mark.parametrize("data", [TEXT, TEXT.replace(b"\n", b"\r\n"), b"".join(FRAMES)], ids=["plain", "crlf", "zstd"])
def test_a_lone_file_of_any_name_reads_like_a_stored_one(lone, data):
    assert [row.value for row in rows_of(lone(data))] == busy_log().rows
    assert (analyse(lone(data)).verdict, codes(analyse(lone(data)))) == ("opens", [])


@pytest.mark.parametrize(
    ("data", "compressed", "code", "why"),
    [
        (codecs.BOM_UTF8 + TEXT, False, "missing-header", "byte order mark"),
        (TEXT, True, "zstd-structure", "plain text"),
        (b"".join(FRAMES), False, "missing-header", "lacks .zstd"),
        (pack_frame(TEXT), True, "zstd-header-frame", "first zstd frame"),
    ],
    ids=["bom", "unpacked", "renamed", "repacked"],
)
def test_a_file_as_people_save_it_reads_whole_and_says_why_dsh_refuses(stored, oracle, data, compressed, code, why):
    file = stored(data, compressed)
    assert [row.value for row in rows_of(file)] == busy_log().rows
    (issue,) = analyse(file).issues
    assert issue.code == code
    assert why in issue.detail
    assert not oracle.judge(file.path).opens


def test_utf16_is_named_as_the_one_cause(lone):
    (issue,) = analyse(lone(TEXT.decode().encode("utf-16"))).issues
    assert "UTF-16" in issue.detail


def test_reading_goes_on_past_each_kind_of_damage(lone):
    frames = [
        *FRAMES[1:5],
        pack_frame(b"oops\n"),
        FRAMES[5][:-1] + b"?",
        *FRAMES[6:9],
        bytes(9),
        *FRAMES[9:],
        FRAMES[3][:12],
    ]
    rows = rows_of(lone(b"".join(frames)))
    assert [row.damage for row in rows if row.damage] == [
        Damage.MISSING_HEADER,
        Damage.BAD_LINE,
        Damage.BAD_FRAME,
        Damage.BAD_FRAME,
        Damage.TORN_TAIL,
    ]
    assert [row.seq for row in rows if not row.damage] == [seq for seq in range(len(LINES) - 1) if seq != 4]
    assert [row.offset for row in rows if row.offset] == [len(b"".join(frames[:count])) for count in (5, 9, -1)]


def test_spans_cover_the_file():
    data = FRAMES[0] + bytes(5) + FRAMES[1] + FRAMES[2][:-2]
    spans = list(Frames(io.BytesIO(data)).spans())
    assert [span.flaw for span in spans] == [None, Flaw.MAGIC, None, Flaw.TORN]
    assert b"".join(data[span.start : span.end] for span in spans) == data


def test_one_huge_frame_is_streamed_and_what_precedes_a_cut_is_kept(lone):
    generator = random.Random(1)
    lines = [encode_row({"n": number, "noise": generator.randbytes(500).hex()}) for number in range(3000)]
    body = pack_frame(b"\n".join(lines) + b"\n")
    assert [row.raw for row in rows_of(lone(FRAMES[0] + body))[1:]] == lines
    *kept, last = rows_of(lone(FRAMES[0] + body[: len(body) // 2]))[1:]
    assert 1000 < len(kept) < 1600
    assert ([row.raw for row in kept], last.damage) == (lines[: len(kept)], Damage.TORN_TAIL)


@pytest.mark.parametrize("literal", [b'"\\ud83d"', b'"\xff\xfe"', b"1e400", b"-0", b"1" * 5000])
def test_what_javascript_parses_is_not_corrupt(stored, literal):
    line = b'{"type":"x/y","seq":%d,"time":1,"ignorable":true,"data":%s}\n' % (len(LINES) - 1, literal)
    assert codes(analyse(stored(FRAMES[0] + pack_frame(b"".join(LINES[1:]) + line)))) == []


def test_a_plain_logs_bad_tail_is_dropped_unless_a_turn_end_follows(stored, oracle):
    for lines, verdict in (
        ([*LINES[:-1], b"oops\n", LINES[-2]], "opens"),
        ([*LINES[:-1], b"oops\n", LINES[-1]], "refused"),
    ):
        file = stored(b"".join(lines), compressed=False)
        analysis = analyse(file)
        assert (analysis.verdict, codes(analysis)) == (verdict, ["invalid-row"])
        assert ("silently drops 2 lines" in analysis.issues[0].detail) == (verdict == "opens")
        assert oracle.judge(file.path).verdict == verdict


@pytest.mark.parametrize("version", [0, 3, 4])
def test_a_log_without_its_header_is_read_in_the_format_that_its_rows_show(root, lone, version):
    rows = busy_log().rows if version == 4 else downgrade(busy_log().rows, version)
    body = write_log(root, rows, compressed=False).read_bytes().partition(b"\n")[2]
    analysis = analyse(lone(body))
    assert (analysis.version, codes(analysis)) == (version, ["missing-header"])


def test_following_reads_only_new_bytes_and_waits_for_a_half_written_frame(lone):
    file = lone(b"".join(FRAMES[:3]))
    appends = [FRAMES[3][:10], FRAMES[3][10:], b"".join(FRAMES[4:])]

    def wait():
        if appends:
            with file.path.open("ab") as stream:
                return bool(stream.write(appends.pop(0)))
        return False

    with open_log(file, wait) as log:
        assert [row.value for row in log.rows()] == busy_log().events


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_LINE_BYTES", 2**20), ("MAX_DECODED_BYTES", 2**20), ("MAX_UNREADABLE_ROWS", 10), ("MAX_LINES", 10)],
)
def test_past_a_limit_reading_stops_and_the_log_is_not_judged(lone, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    filler = b"x" if "BYTES" in limit else b"x" * 999 + b"\n"
    bomb = zstandard.ZstdCompressor().compress(filler * (2**26 // len(filler)))
    file = lone(b"".join(FRAMES) + bomb)
    analysis = analyse(file)
    assert (analysis.judged, codes(analysis)[-1]) == (False, "limit-exceeded")
    assert analysis.verdict != "opens"
    assert len(rows_of(file)) < 1000


@pytest.mark.parametrize(
    ("payload", "judged"), [([{}] * 150_000, False), (["a"] * 300_000, False), ('\\",[{' * 150_000, True)], ids=range(3)
)
def test_a_line_with_too_many_values_is_passed_over_but_text_may_hold_any_signs(root, monkeypatch, payload, judged):
    monkeypatch.setattr(limits, "MAX_LINE_VALUES", 100_000)
    log = busy_log()
    log.add("plugin/table", {"cells": payload}, ignorable=True)
    log.title("After it")
    analysis = analyse(generation_at(log.write(root)))
    assert (analysis.judged, codes(analysis)) == (judged, [] if judged else ["limit-exceeded"])
    assert analysis.facts.title == "After it"


def test_findings_past_the_limit_are_counted_and_do_not_hide_other_rules(root, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FINDINGS_PER_RULE", 3)
    log = busy_log()
    for _ in range(10):
        log.add("plugin/noise", {})
    log.add("step/end", {"turn": 2, "step": 1})
    analysis = analyse(generation_at(log.write(root)))
    assert codes(analysis) == ["unknown-event-type"] * 3 + ["step-end-mismatch", "limit-exceeded"]
    assert (analysis.verdict, "7 are not" in analysis.issues[-1].detail) == ("refused", True)


@pytest.mark.parametrize(("depth", "too_deep"), [(1024, False), (1025, True)])
def test_the_nesting_limit_counts_brackets_outside_strings(depth, too_deep):
    assert limits.nests_too_deeply(b"[" * depth + b'"[[\\"{"' + b"]" * depth) is too_deep


def test_the_nesting_limit_holds_however_deep_python_can_go(lone, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NESTING", 20)
    line = b"[" * 21 + b'"\\ud83d"' + b"]" * 21 + b"\n"
    assert "limit-exceeded" in codes(analyse(lone(TEXT + line)))
