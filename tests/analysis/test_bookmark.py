"""A log that has grown is read on from where it was left, and gives what a whole read gives."""

import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from dsh_triage.analysis import cache, scan
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.demo.builder import LogBuilder
from dsh_triage.demo.store import build_demo_store
from dsh_triage.log import limits
from dsh_triage.log.lines import Lines
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.log.writer import encode_row, pack_frame
from dsh_triage.settings import Thresholds
from tests.differential.cases import make_case
from tests.repair.request.scenes import fail, started
from tests.rules.examples import busy_log

MODES = pytest.mark.parametrize("thresholds", [None, Thresholds()], ids=["check", "diagnose"])


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    monkeypatch.setattr(scan, "_WORTH_A_BOOKMARK_BYTES", 0)
    monkeypatch.setattr(cache.Cache, "identity", lambda *_: None)


@pytest.fixture
def parsed(monkeypatch):
    """The lines that passes were given."""
    lines, split = [], Lines._split
    monkeypatch.setattr(Lines, "_split", lambda self, data: lines.extend(new := split(self, data)) or new)
    return lines


def cached(file, data, thresholds=None):
    file.path.parent.mkdir(parents=True, exist_ok=True)
    file.path.write_bytes(data)
    (analysis,) = scan.scan([file], thresholds, use_cache=True)
    return analysis


def pieces_of(rows, packed=True):
    lines = [encode_row(row) + b"\n" for row in rows]
    return list(map(pack_frame, lines)) if packed else lines


def bookmarks():
    return [pickle.loads(entry.read_bytes()[cache._DIGEST_BYTES :]) for entry in cache.cache_directory().iterdir()]


def states_of(rng, data):
    """The file as it grows, is torn, shrinks and is changed. Most cuts lie where a frame or a line ends."""
    mark = b"\x28\xb5\x2f\xfd" if data.startswith(b"\x28") else b'{"type"'
    seams = [at for at in range(len(data)) if data.startswith(mark, at)] or [0]
    for cut in sorted(rng.choice(seams) if rng.random() < 0.8 else rng.randint(0, len(data)) for _ in range(4)):
        yield data[:cut]
    yield data
    at = rng.randint(0, len(data))
    yield rng.choice([data[: rng.choice(seams)], data[:at] + b"7" + data[at + 1 :], data + data[rng.choice(seams) :]])
    yield data


@MODES
@pytest.mark.slow
def test_any_log_cut_anywhere(tmp_path, thresholds):
    for number in range(int(os.environ.get("BOOKMARK_CASES", "60"))):
        case = make_case("bookmark", number, [], (4,) if number % 10 else (0, 3), edited=number % 4 > 0)
        file = generation_at(tmp_path / str(number) / case.path)
        for data in states_of(random.Random(number), case.data):
            assert cached(file, data, thresholds) == analyse(file, thresholds), (number, case.edits, len(data))


@pytest.mark.slow
def test_the_blockers_and_detours_of_the_demo(tmp_path):
    build_demo_store(tmp_path / "sessions", projects=tmp_path / "projects")
    found = set()
    for number, path in enumerate(sorted(tmp_path.rglob("session.v4.jsonl*"))):
        file, data = generation_at(path), path.read_bytes()
        for state in states_of(random.Random(number), data):
            analysis = cached(file, state, Thresholds())
            assert analysis == analyse(file, Thresholds()), (path, len(state))
        found |= {*analysis.detours.counts, *(blocker.code for blocker in analysis.request.problems)}
    assert len(found) > 5


@MODES
@pytest.mark.parametrize("packed", [True, False])
def test_each_row_is_parsed_once_as_a_log_grows(tmp_path, parsed, packed, thresholds):
    rows, file = busy_log().rows, LogFile(tmp_path / "log")
    pieces = pieces_of(rows, packed)
    for count in range(1, len(pieces) + 1):
        last = cached(file, b"".join(pieces[:count]), thresholds)
    assert parsed == pieces_of(rows, packed=False)
    assert last == analyse(file, thresholds)


def test_a_torn_tail_keeps_the_bookmark_before_it(tmp_path, parsed):
    pieces, file = pieces_of(busy_log().rows), LogFile(tmp_path / "log")
    cached(file, b"".join(pieces[:-1]))
    assert [each.code for each in cached(file, b"".join(pieces)[:-9]).warnings] == ["torn-tail"]
    parsed.clear()
    assert (cached(file, b"".join(pieces)).warnings, len(parsed)) == ((), 1)


def test_another_spelling_of_the_path_is_reported_as_given(tmp_path, monkeypatch, parsed):
    pieces = pieces_of(busy_log().rows)
    cached(LogFile(tmp_path / "log"), b"".join(pieces[:-1]))
    monkeypatch.chdir(tmp_path)
    assert cached(LogFile(Path("log")), b"".join(pieces)).file == LogFile(Path("log"))
    assert len(parsed) == len(pieces)


def test_a_limit_stops_both_at_the_same_line(tmp_path, monkeypatch):
    pieces, file = pieces_of(busy_log().rows * 60, packed=False), LogFile(tmp_path / "log")
    monkeypatch.setattr(limits, "MAX_LINES", 5)
    cached(file, b"".join(pieces[:4]))
    analysis = cached(file, b"".join(pieces))
    assert not analysis.judged
    assert analysis == analyse(file)


@MODES
def test_a_bookmark_holds_no_message(tmp_path, thresholds):
    log = LogBuilder("session-1")
    with log.turn("The title"):
        log.say("secret reply")
    with log.turn("secret prompt"):
        log.use("bash", {"command": "cat secret"}, "secret output")
        log.use("read", {"file_path": "secret.txt"}, "secret file")
    log.rows[[row["type"] for row in log.rows].index("system/message")]["data"]["message"]["content"][0]["text"] = (
        "secret"
    )
    pieces, file = pieces_of(log.rows), LogFile(tmp_path / "log")
    for count in range(1, len(pieces) + 1):
        cached(file, b"".join(pieces[:count]), thresholds)
        (bookmark,) = bookmarks()
        assert b"secret" not in zstandard.decompress(bookmark.state), log.rows[count - 1]["type"]
    assert b"The title" in zstandard.decompress(bookmark.state)


@pytest.mark.slow
def test_another_process_goes_on_from_it(tmp_path, parsed):
    """Python's own hashes differ between processes."""
    log = started()
    with log.turn("Again"):
        first = log.use("bash", {"command": "ls"}, "a long listing")
        before = len(log.rows)
        log.prune(first + 1)
        log.use("bash", {"command": "ls"}, "the same")
    fail(log, "`tool_use` ids must be unique")
    calls = [row["data"]["callId"].encode() for row in log.rows if row["type"] == "tool/call"]
    lines = [line.replace(calls[-1], calls[0]) for line in pieces_of(log.rows, packed=False)]
    file = LogFile(tmp_path / "log")
    file.path.write_bytes(b"".join(lines[:before]))
    code = (
        "import pathlib, sys; from dsh_triage.analysis import bookmark as b;"
        "b.analyse_from_bookmark(b.LogFile(pathlib.Path(sys.argv[1])), None, b.Cache(None))"
    )
    subprocess.run([sys.executable, "-c", code, file.path], check=True, env={**os.environ, "PYTHONHASHSEED": "random"})
    analysis = cached(file, b"".join(lines))
    assert parsed == lines[before:]
    assert (analysis.issues, [each.code for each in analysis.request.problems]) == ((), ["call-id"])
    assert analysis == analyse(file)
