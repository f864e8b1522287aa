"""The macOS layer, as far as Linux can run it. On macOS itself, test_locks.py covers it against DSH."""

import ctypes
import os
import subprocess
import sys

import pytest

from dsh_triage.system import durable
from dsh_triage.system.locks import Lock
from tests.harness.recorder import Recorder
from tests.harness.systems import needs_linux

pytestmark = needs_linux("it stands in for macOS")

# On Linux F_GETLK does not see flock, so the holder takes the kind of lock that it does see.
HOLDER = (
    "import fcntl, sys; file = open(sys.argv[1], 'w'); fcntl.lockf(file, fcntl.LOCK_EX); print(flush=True); input()"
)


class LinuxLockRange(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int16), ("whence", ctypes.c_int16), ("start_length_pid", ctypes.c_int64 * 3))


@pytest.fixture
def macos(monkeypatch):
    from dsh_triage.system import macos

    monkeypatch.setattr(macos, "LockRange", LinuxLockRange)
    return macos


def test_the_lock_is_looked_at_without_taking_it(macos, tmp_path):
    assert macos.Writers().lock(tmp_path) is Lock.FREE
    assert list(tmp_path.iterdir()) == []
    command = [sys.executable, "-c", HOLDER, tmp_path / "session.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert macos.Writers().lock(tmp_path) is Lock.HELD
        holder.communicate(b"\n")
    assert macos.Writers().lock(tmp_path) is Lock.FREE


@pytest.mark.dsh
def test_the_holder_is_found_among_the_files_that_dsh_has_open(macos, tmp_path):
    with Recorder(tmp_path / "home", tmp_path / "work") as dsh:
        dsh.run("held", "Hello.")
        assert macos.Writers().holder(dsh.folder("held")) == dsh.dsh.client._proc.pid
        assert macos.Writers().holder(dsh.folder("other")) is None


@pytest.mark.parametrize(("is_supported", "expected"), [(True, ["full"]), (False, ["full", "plain"])])
def test_a_write_is_flushed_past_the_drives_cache_where_it_can_be(tmp_path, monkeypatch, is_supported, expected):
    import fcntl

    flushes = []

    def control(_, command):
        flushes.append({51: "full"}[command])
        if not is_supported:
            raise OSError("not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: flushes.append("plain"))
    durable.write_file(tmp_path / "log", [b"x"])
    assert flushes == expected
