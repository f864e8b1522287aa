import os
import stat
import time

import pytest

from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.system import durable
from dsh_triage.system.reading import BrieflyOpened, changed_ns
from tests.harness.logs import LogBuilder
from tests.harness.runtime import wait_until
from tests.harness.systems import needs_windows


@pytest.fixture
def log(root):
    return LogBuilder().write(root)


def replace(path, content):
    durable.write_file(path.with_name("new"), [content])
    durable.rename(path.with_name("new"), path)


def test_a_log_that_we_are_reading_can_be_replaced_and_its_folder_moved(log):
    with open_log(LogFile(log)) as reading:
        assert reading.header.valid
        replace(log, b"one\ntwo\r\n\x1a")
        durable.rename(log.parent, log.parent.with_name("moved"))
    assert (log.parent.with_name("moved") / log.name).read_bytes() == b"one\ntwo\r\n\x1a"


def test_a_briefly_opened_file_grows_but_is_never_mixed_with_its_replacement(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"abc")
    with BrieflyOpened(path) as stream:
        assert (stream.read(2), stream.tell(), stream.read(9), stream.read(9)) == (b"ab", 2, b"c", b"")
        with path.open("ab") as writer:
            writer.write(b"de")
        assert (stream.read(9), stream.seek(-1, os.SEEK_END), stream.read(9)) == (b"de", 4, b"e")
        replace(path, b"something longer")
        with pytest.raises(OSError, match="replaced"):
            stream.read(9)


@needs_windows("an open file blocks a rename")
def test_a_rename_waits_for_a_virus_scanner_but_not_for_ever(log, monkeypatch):
    before = log.read_bytes()
    with log.open("rb") as scanner:
        monkeypatch.setattr(time, "sleep", lambda _: None)
        with pytest.raises(PermissionError, match=log.name):
            replace(log, b"new")
        assert log.read_bytes() == before
        monkeypatch.setattr(time, "sleep", lambda _: scanner.close())
        replace(log, b"new")
    assert log.read_bytes() == b"new"


def test_read_only_files_are_replaced_and_removed(log):
    log.chmod(stat.S_IREAD)
    replace(log, b"new")
    log.chmod(stat.S_IREAD)
    durable.copy(log, log.with_name("copy"))
    durable.remove(log)
    log.with_name("copy").chmod(stat.S_IREAD)
    durable.remove(log.parent)
    assert not log.parent.exists()


def test_a_rewrite_that_keeps_size_and_time_still_shows(log):
    status = log.stat()
    before = changed_ns(log, status)
    assert abs(time.time_ns() - before) < 3600e9

    def shows():
        log.write_bytes(bytes(status.st_size))
        os.utime(log, ns=(status.st_atime_ns, status.st_mtime_ns))
        return changed_ns(log, log.stat()) > before

    wait_until(shows, "the time of change to move")


def test_a_session_with_a_path_of_over_260_characters_is_mended_and_restored(root, cli, folders_are_there):
    built = LogBuilder("long", cwd="/home/dev/" + "笔记" * 40)
    with built.turn("Hello"):
        built.say("Hi")
        built.add("some-plugin/note", {})
    log = built.write(root)
    assert len(str(log)) > 260
    before = log.read_bytes()
    assert cli("repair", "long", "--apply", "--sessions-root", root).status == 0
    assert log.read_bytes() != before
    assert cli("undo", "long", "--apply", "--sessions-root", root).status == 0
    assert log.read_bytes() == before
