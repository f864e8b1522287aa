import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from dsh_triage.system.locks import Lock, SessionInUse, Writers, hold_lock

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@contextmanager
def other_process_with(file):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[file.fileno()]) as child:
        yield child.pid


def test_only_a_held_lock_counts(tmp_path):
    assert Writers().lock(tmp_path) is Lock.FREE
    assert list(tmp_path.iterdir()) == []
    with hold_lock(tmp_path):
        assert Writers().lock(tmp_path) is Lock.HELD
        assert Writers().holder(tmp_path) == os.getpid()
    assert (tmp_path / "session.lock").exists()
    assert Writers().lock(tmp_path) is Lock.FREE


def test_a_second_writer_is_refused_and_told_who_holds_it(tmp_path):
    with hold_lock(tmp_path), pytest.raises(SessionInUse, match=str(os.getpid())), hold_lock(tmp_path):
        pass


def test_without_a_lock_table_the_answer_is_unknown(tmp_path):
    (tmp_path / "session.lock").touch()
    assert Writers(proc=tmp_path / "absent").lock(tmp_path) is Lock.UNKNOWN


@pytest.mark.parametrize(("has_it_open", "expected"), [(True, Lock.HELD), (False, Lock.FREE)])
def test_a_lock_listed_under_another_device_is_confirmed_by_its_holder(tmp_path, has_it_open, expected):
    lock, proc = tmp_path / "session.lock", tmp_path / "proc"
    lock.touch()
    (proc / "7/fd").mkdir(parents=True)
    (proc / "locks").write_text(f"1: FLOCK  ADVISORY  WRITE 7 00:ff:{lock.stat().st_ino} 0 EOF\n")
    if has_it_open:
        (proc / "7/fd/3").symlink_to(lock)
    assert Writers(proc).lock(tmp_path) is expected


@pytest.mark.parametrize(("mode", "writes"), [("a", True), ("r", False)])
def test_open_logs_are_found_in_other_processes(tmp_path, mode, writes):
    log = tmp_path / "session.jsonl"
    log.touch()
    with log.open(mode) as file:
        assert Writers().opened_by(log) == []
        with other_process_with(file) as pid:
            assert Writers().opened_by(log) == [pid]
            assert Writers().opened_by(log, writing=True) == ([pid] if writes else [])
