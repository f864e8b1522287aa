"""Large logs, whose rows are read from the log itself, and whose index is cached."""

import os
import pickle
import time
from contextlib import closing

import pytest
import zstandard

from dsh_triage.analysis.cache import cache_directory, forget
from dsh_triage.analysis.unchanged import state_of
from dsh_triage.conversation.transcript import passages_of
from dsh_triage.log import chunks, frames, limits, reader
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Damage
from dsh_triage.log.source import LogFile
from dsh_triage.log.writer import encode_row, pack_frame
from dsh_triage.query.overview import Overview
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.work import indexing, streaming
from tests.tui.driver import explore
from tests.tui.logs import LogBuilder

SECRET = "a word in confidence"


@pytest.fixture(autouse=True)
def every_log_is_large(monkeypatch):
    monkeypatch.setattr(indexing, "_SMALL_LOG_BYTES", 0)
    monkeypatch.setattr(frames, "_BATCH_BYTES", 1500)
    monkeypatch.setattr(frames, "_PIECE_BYTES", 1100)
    monkeypatch.setattr(reader, "_PLAIN_PIECE_BYTES", 1100)
    monkeypatch.setattr(chunks, "_NEAR_BYTES", 8000)
    monkeypatch.setattr(streaming, "NEWS_SECONDS", 0)


@pytest.fixture
def readings(monkeypatch):
    """One item for each time that a log was parsed."""
    opened = []
    monkeypatch.setattr(indexing, "open_log", lambda file: opened.append(file) or open_log(file))
    return opened


def conversation():
    """With calls that never started and a reply that is only chunks, which the transcript makes up from their text."""
    log = LogBuilder("long")
    for number in range(12):
        with log.turn(f"prompt {number}"):
            log.use("bash", {"command": f"echo {SECRET}"}, f"{SECRET} 文 {number}\n" * number * 9)
            with log.step():
                calls = [log.new_call("read", {"path": f"{SECRET} {n}"}) for n in range(number % 3)]
                log.reply(SECRET, calls)
                if len(calls) == 2:
                    log.add("tool/result", {"message": {"role": "tool", "toolCallId": calls[1].id, "content": SECRET}})
    log.start_turn("last")
    for _ in range(9):
        log.add("assistant/chunk", {"chunk": {"type": "text-delta", "text": SECRET}})
    return log


def framed(lines):
    return b"".join(map(pack_frame, lines))


def cut_anywhere(lines):
    text = b"".join(lines[1:])
    return framed([lines[0], *(text[at : at + 777] for at in range(0, len(text), 777))])


def spoilt(lines):
    frame = bytearray(pack_frame(lines[40]))
    frame[-1] ^= 1
    return framed(lines[:40]) + frame + framed([*lines[41:60], lines[60][:30]]) + bytes(99) + framed(lines[61:])


SHAPES = {
    "a frame for each row": framed,
    "one frame": lambda lines: framed([lines[0], b"".join(lines[1:])]),
    "one frame, then more": lambda lines: framed([lines[0], b"".join(lines[1:90]), *lines[90:]]),
    "packed by hand": lambda lines: pack_frame(b"".join(lines)),
    "frames that cut lines": cut_anywhere,
    "bad frames": spoilt,
    "torn": lambda lines: framed([*lines[:-9], b"".join(lines[-9:])])[:-7],
    "no header": lambda lines: framed(lines[1:]),
    "bad lines": lambda lines: framed([*lines[:50], b"\n{\n\n", *lines[50:], b"\n"]),
    "plain": b"".join,
    "plain, from an editor": lambda lines: b"\xef\xbb\xbf" + b"".join(lines).replace(b"\n", b"\r\n")[:-2],
}


def write(folder, shape="a frame for each row"):
    path = folder / "log"
    path.write_bytes(SHAPES[shape]([encode_row(row) + b"\n" for row in conversation().rows]))
    return settled(LogFile(path))


def settled(file):
    """Nothing is cached of a file that has only just changed."""
    while state_of(file.path) is None:
        time.sleep(0.005)
    return file


def opened(file):
    document = Document(file, lambda _: 0, following=False)

    def take(news):
        if isinstance(news, Overview):
            document.overview = news
            return
        for part in pickle.loads(pickle.dumps(news)):
            document.take(part)

    indexing.index_log(file, True, take)
    return document


def facts_of(row):
    return row and (row.line, row.raw, row.value, row.damage, row.detail)


def shown(file):
    """All that the explorer can show of it."""
    document = opened(file)
    with closing(document.index) as index:
        entries = range(len(document.entries))
        passages = [passage for entry in entries for passage in document.entries.passages(entry, index)]
        return {
            "rows": [facts_of(index.row(number)) for number in range(len(index))],
            "passages": [(facts_of(one.row), facts_of(one.result)) for one in passages if one.number],
            "columns": (index.seqs, index.turns, index.steps, index.turn_starts, document.shown),
            "rest": (document.turn_times, document.types, document.tools, document.overview, document.stamp),
            "is loaded": document.is_loaded,
        }


def stored_rows(file):
    with open_log(file) as log:
        return [log.header_row, *log.rows()]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_cached_opening_shows_what_a_cold_one_does_and_both_what_is_stored(tmp_path, readings, shape):
    file = write(tmp_path, shape)
    cold = shown(file)
    rows = stored_rows(file)
    assert cold["rows"] == list(map(facts_of, rows))
    assert cold["passages"] == [(facts_of(one.row), facts_of(one.result)) for one in passages_of(rows) if one.number]
    readings.clear()
    assert shown(file) == cold
    assert readings == []


def test_the_row_where_a_limit_stops_the_reading_is_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINES", 50)
    file = write(tmp_path)
    rows = list(map(facts_of, stored_rows(file)))
    assert rows[-1][3] is Damage.OVER_LIMIT
    assert shown(file)["rows"] == shown(file)["rows"] == rows


@pytest.mark.parametrize("shape", ["a frame for each row", "one frame"])
def test_the_cache_holds_no_row_and_goes_with_its_session(tmp_path, shape):
    def unpacked(data):
        """With whatever the zstd frames in it hold, at any depth."""
        inner = (frames.MAGIC + rest for rest in data.split(frames.MAGIC)[1:])
        return data + b"".join(unpacked(zstandard.ZstdDecompressor().decompressobj().decompress(it)) for it in inner)

    shown(write(tmp_path, shape))
    kept = b"".join(unpacked(entry.read_bytes()) for entry in cache_directory().iterdir())
    assert b"tool/result" in kept
    assert SECRET.encode() not in kept
    forget(tmp_path.name)
    assert list(cache_directory().iterdir()) == []


def test_other_bytes_of_the_same_size_and_time_are_read_anew(tmp_path):
    file = write(tmp_path, "plain")
    shown(file)
    before = file.path.stat()
    file.path.write_bytes(file.path.read_bytes().replace(b'"seq":70,', b'"seq":99,').replace(b'"bash"', b'"BASH"'))
    os.utime(file.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    after = shown(settled(file))
    assert after["rows"] == list(map(facts_of, stored_rows(file)))
    assert after["rest"][3].tools[0].name == "BASH"


def test_a_log_that_changes_while_it_is_read_is_not_cached(tmp_path):
    file = write(tmp_path, "plain")

    def change(_):
        with open(file.path, "r+b") as stream:
            stream.write(b" ")
        settled(file)

    indexing.index_log(file, True, change)
    assert list(cache_directory().iterdir()) == []


@pytest.mark.parametrize("harm", [lambda data: b"", lambda data: data[:-1], lambda data: data[:99] + data[:98:-1]])
def test_a_damaged_cache_is_made_anew(tmp_path, readings, harm):
    file = write(tmp_path)
    cold = shown(file)
    for entry in cache_directory().iterdir():
        entry.write_bytes(harm(entry.read_bytes()))
    assert shown(file) == cold == shown(file)
    assert len(readings) == 4  # The rows and the overview, twice.


@pytest.mark.parametrize("change", [os.unlink, lambda path: path.write_bytes(path.read_bytes().swapcase())])
def test_a_row_that_has_changed_since_is_said_to_be_gone(tmp_path, change):
    file = write(tmp_path, "plain")
    with closing(opened(file).index) as index:
        change(file.path)
        assert (index.row(70).damage, index.row(70).raw) == (Damage.GONE, b"")


@pytest.mark.slow
async def test_the_screens_of_a_second_opening_are_the_first_ones(root):
    log = conversation()
    for _ in range(300):
        log.user(os.urandom(1000).hex())
    file = settled(LogFile(log.write(root)))
    visits = []
    for _ in range(2):
        async with explore(file.path, use_cache=True, clock=lambda: 0) as user:
            visits.append([])
            for key in ("G", "4", "g", "]", "t", "G"):
                await user.press(key)
                visits[-1].append(user.screen)
    assert visits[0] == visits[1]
    assert len(list(cache_directory().iterdir())) >= 3  # The analysis, the rows and the overview.
