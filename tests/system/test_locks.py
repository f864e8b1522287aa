"""The session lock of whichever system this is, against the real DSH."""

import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from dsh_triage.analysis.state import survey
from dsh_triage.store.targets import select
from dsh_triage.system.locks import Lock, SessionInUse, Writers, hold_locks, lock_warning
from tests.harness.logs import LogBuilder, snapshot
from tests.harness.model import Reply
from tests.harness.recorder import Recorder
from tests.harness.runtime import wait_until
from tests.harness.systems import needs_posix, needs_windows


def test_only_a_held_lock_counts(tmp_path):
    assert Writers().lock(tmp_path) is Lock.FREE
    assert list(tmp_path.iterdir()) == []
    with hold_locks([tmp_path]):
        assert Writers().lock(tmp_path) is Lock.HELD
    assert Writers().lock(tmp_path) is Lock.FREE
    assert lock_warning(tmp_path) is None


def test_one_busy_session_gives_back_the_locks_taken_before_it(tmp_path):
    first, busy = tmp_path / "first", tmp_path / "busy"
    first.mkdir()
    busy.mkdir()
    with hold_locks([busy]):
        with pytest.raises(SessionInUse, match="busy is in use"), hold_locks([first, busy]):
            pass
        assert [Writers().lock(first), Writers().lock(busy)] == [Lock.FREE, Lock.HELD]


def test_locking_a_place_that_is_yet_to_be_makes_nothing(tmp_path):
    with hold_locks([tmp_path / "bucket" / "new"]):
        assert list(tmp_path.iterdir()) == []


HOLDER = """
import pathlib, sys
from dsh_triage.analysis.state import survey
from dsh_triage.store.targets import select
from dsh_triage.system.locks import hold_locks

with hold_locks([pathlib.Path(sys.argv[1])]):
    print(flush=True)
    input()
"""


def test_a_change_of_ours_that_is_killed_leaves_no_lock(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], stdin=PIPE, stdout=PIPE) as holder:
        holder.stdout.readline()
        assert Writers().lock(tmp_path) is Lock.HELD
        holder.kill()
    wait_until(lambda: Writers().lock(tmp_path) is Lock.FREE, "the lock to go")


@needs_posix("a semaphore is named after the spelling")
def test_a_link_leads_to_the_same_lock(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with hold_locks([tmp_path / "link"]):
        assert Writers().lock(tmp_path / "real") is Lock.HELD


@needs_windows("the lock is named after its path")
def test_other_spellings_lead_to_the_same_lock(tmp_path):
    spellings = [str(tmp_path).upper(), tmp_path.as_posix(), f"\\\\?\\{tmp_path}"]
    with hold_locks([tmp_path]):
        assert {Writers().lock(Path(spelling)) for spelling in spellings} == {Lock.HELD}


@needs_windows("the lock belongs to one log-on session")
def test_over_ssh_an_unheld_lock_proves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "127.0.0.1 50000 127.0.0.1 22")
    assert Writers().lock(tmp_path) is Lock.UNKNOWN
    assert "cannot be seen over SSH" in lock_warning(tmp_path)


@pytest.fixture
def dsh(tmp_path):
    """Python and JavaScript must agree on the lower case of this home's name."""
    with Recorder(tmp_path / "Höme İΣ 笔记", tmp_path / "work") as recorder:
        yield recorder


@pytest.mark.dsh
def test_dsh_is_shut_out_while_we_hold_the_lock(dsh):
    log = LogBuilder("ours", cwd=str(dsh.workspace))
    with log.turn("Hello"):
        log.say("Hi")
    folder = log.write(dsh.root).parent
    with hold_locks([folder]), pytest.raises(Exception, match="already owned"):
        dsh.dsh.resume_session("ours").run("Go on.")
    assert dsh.dsh.resume_session("ours").run("Go on.").finish_reason == "completed"


@pytest.mark.dsh
def test_we_refuse_while_dsh_holds_the_lock_and_not_once_it_is_killed(dsh, cli):
    def state():
        (status,) = survey(select(["live"], dsh.home)).values()
        return status.state

    dsh.begin("live", "Explain.", Reply("It begins", ending="stall"))
    dsh.model.wait_for_stall()
    dsh.wait_for_event("live", "session-log-deepseek/delivery-accepted")
    before = snapshot(dsh.root)
    refusal = cli("quarantine", "live", "--apply", "--home", dsh.home)
    assert refusal.status != 0
    assert "is in use" in refusal.out + refusal.err
    assert snapshot(dsh.root) == before
    assert state() == "running"

    # This process has looked at the lock and failed to take it. Neither may keep it alive.
    dsh.kill()
    assert state() == "crashed"
    assert cli("quarantine", "live", "--apply", "--home", dsh.home).status == 0
    assert not dsh.folder("live").exists()
