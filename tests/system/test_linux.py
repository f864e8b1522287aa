import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from dsh_triage.system.locks import Lock, Writers, hold_locks
from tests.harness.systems import needs_linux

pytestmark = needs_linux("reads /proc")


@contextmanager
def other_process_with(file):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[file.fileno()]) as child:
        yield child.pid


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


@pytest.mark.parametrize(
    "kind", ["9p rw,aname=drvfs;path=C:\\134;uid=1000", "drvfs rw,noatime"], ids=["WSL 2", "WSL 1"]
)
def test_on_a_windows_drive_an_unheld_lock_proves_nothing(tmp_path, kind):
    drive, proc = tmp_path / "c drive", tmp_path / "proc"
    proc.mkdir()
    mount_point = str(drive).replace(" ", r"\040")
    mounts = ["/dev/sdc / ext4 rw", f"C:\\134 {mount_point} {kind}", f"none {mount_point}/inner tmpfs rw"]
    (proc / "mounts").write_text("".join(f"{line} 0 0\n" for line in mounts))
    answers = [Writers(proc).lock(place / "session") for place in (drive, drive / "inner", tmp_path)]
    assert answers == [Lock.UNKNOWN, Lock.FREE, Lock.FREE]


def test_a_lock_file_that_is_swapped_under_us_is_locked_again(tmp_path, monkeypatch):
    import fcntl

    flock = fcntl.flock

    def swap_first(*arguments):
        monkeypatch.setattr(fcntl, "flock", flock)
        (tmp_path / "session.lock").rename(tmp_path / "moved")
        (tmp_path / "session.lock").touch()
        flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", swap_first)
    with hold_locks([tmp_path]):
        assert Writers().holder(tmp_path) == os.getpid()


MANY_LOCKS = """
import pathlib, resource, sys
from dsh_triage.system.locks import hold_locks

resource.setrlimit(resource.RLIMIT_NOFILE, (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
with hold_locks(pathlib.Path(sys.argv[1]).iterdir()):
    open(sys.executable, "rb")
"""


def test_more_sessions_can_be_locked_than_files_may_be_open(tmp_path):
    for number in range(100):
        (tmp_path / str(number)).mkdir()
    assert subprocess.run([sys.executable, "-c", MANY_LOCKS, tmp_path]).returncode == 0
