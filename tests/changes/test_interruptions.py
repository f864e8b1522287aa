"""Whatever stops a change, at whichever step, it is made whole or not at all."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count

import pytest

from dsh_triage.changes.journal import Journal
from dsh_triage.changes.transaction import recover
from dsh_triage.log.reader import header_of
from dsh_triage.rules.placement import misplacement
from dsh_triage.store.home import find_store
from dsh_triage.store.listing import list_sessions
from dsh_triage.system import durable
from tests.changes.homes import OLD, contents, family, files_in, on_another_disk, write_checkpoint, write_registry
from tests.harness.logs import snapshot
from tests.repair.scenes import short, with_plugin_event


class Killed(BaseException):
    pass


def disk_full():
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


STOPS = {"killed": (Killed, True), "disk stays full": (disk_full, True), "one write fails": (disk_full, False)}


def stopped(step, how, action):
    """Fails the write with that number, and for a kill all later ones too. Gives whether it got that far."""
    (failure, lasts), calls, failed = STOPS[how], count(), []

    def counted(real):
        def call(*arguments, **flags):
            if next(calls) == step or (failed and lasts):
                failed.append(step)
                raise failure()
            return real(*arguments, **flags)

        return call

    def remove_tree(path):
        for child in list(path.iterdir()):
            durable.remove(child)
        os.rmdir(path)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(durable.native, "remove_tree", remove_tree)
        for owner, names in ((durable.native, ("replace", "unlink", "flush")), (os, ("mkdir", "rmdir"))):
            for name in names:
                patch.setattr(owner, name, counted(getattr(owner, name)))
        action()
    return bool(failed)


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch, folders_are_there):
    """No power is cut here, and no DSH runs."""
    monkeypatch.setattr(durable.native, "flush", lambda _: None)
    monkeypatch.setattr(durable.native, "sync_directory", lambda _: None)
    monkeypatch.setattr("dsh_triage.changes.transaction.openers_of", lambda _: [])
    monkeypatch.setattr("dsh_triage.changes.writes._running_on", lambda _: "")
    monkeypatch.setattr("dsh_triage.store.workspaces._now", lambda: "2026-01-01T00:00:00.000Z")


def move_of_a_family(home):
    family(home)
    write_registry(home, {OLD: ["parent"], os.path.realpath(home.parent): []})
    return "move", "parent", "--to", home.parent


def quarantine_of_a_family(home):
    family(home)
    return "quarantine", "parent"


def repair_of_a_misnamed_log(home):
    log = with_plugin_event(short("parent"))
    write_checkpoint(home, log)
    path = log.write(home / "sessions")
    path.rename(path.with_name("session.v3.jsonl.zstd"))
    return "repair", "parent"


def repair_of_a_plain_and_misplaced_log(home):
    short("other").write(home / "sessions")
    path = with_plugin_event(short("parent")).write(home / "sessions", compressed=False)
    path.parent.rename(path.parent.with_name("parent-copy"))
    return "repair", "parent"


def assert_dsh_can_list(root):
    sessions = list_sessions(root).sessions
    assert len({each.id for each in sessions}) == len(sessions)
    assert not any(misplacement(each.current, header_of(each.current)) for each in sessions)


@pytest.mark.slow
@pytest.mark.parametrize("undoing", [False, True], ids=["change", "undo"])
@pytest.mark.parametrize(
    ("scene", "how", "two_disks"),
    [
        *((move_of_a_family, how, False) for how in STOPS),
        (quarantine_of_a_family, "killed", True),
        (quarantine_of_a_family, "one write fails", True),
        (repair_of_a_misnamed_log, "killed", False),
        (repair_of_a_plain_and_misplaced_log, "killed", False),
    ],
)
def test_stopped_at_any_step_a_change_ends_whole_or_not_at_all(
    tmp_path, cli, monkeypatch, scene, how, two_disks, undoing
):
    home, start, results = tmp_path / "home", tmp_path / "start", []
    change, undo = ((*words, "--apply", "--home", home) for words in (scene(home), ("undo", "--all")))
    if two_disks:
        on_another_disk(home / "sessions", monkeypatch)
    old = files_in(shutil.copytree(home, start))
    assert cli(*change).status == 0
    new = files_in(home)
    if undoing:
        start = shutil.copytree(home, tmp_path / "changed")
    command, before, after = (undo, new, old) if undoing else (change, old, new)
    for step in count():
        shutil.rmtree(home)
        shutil.copytree(start, home)
        results.clear()
        if not stopped(step, how, lambda: results.append(cli(*command))):
            break
        if scene is move_of_a_family:
            assert_dsh_can_list(home / "sessions")
        if how == "one write fails":
            visible = {path: content for path, content in files_in(home).items() if ".tmp" not in str(path)}
            assert visible == (before if results[0].status else after), step
        if step % 2:
            recover(Journal(find_store(home)))
            assert files_in(home) in (before, after), step
            assert not results or results[0].status or files_in(home) == after, step
        else:
            cli(*command)
            assert files_in(home) == after, step
        assert cli(*undo).status == 0, step
        assert files_in(home) == old, step
        assert not [path for path in contents(home) if path.suffix == ".tmp"], step
    assert step > 15


def killed_between_two_sessions(cli, home):
    """The parent has been moved and its sub-agent has not. Gives the parent's new log."""
    command, replace = (*move_of_a_family(home), "--apply", "--home", home), durable.native.replace

    def until_the_child(source, destination):
        if source.name == "parent-child":
            patch.setattr(durable.native, "replace", die)
            die()
        replace(source, destination)

    def die(*_):
        raise Killed

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(durable.native, "replace", until_the_child)
        cli(*command)
    (log,) = home.glob("sessions/*/parent/session.v4.*")
    return log


def test_a_plan_tells_of_an_interrupted_change_and_undo_takes_it_back(cli, tmp_path):
    home = tmp_path / "home"
    move_of_a_family(home)
    before = files_in(home)
    killed_between_two_sessions(cli, home)
    halfway = snapshot(home)
    assert "the move of parent was interrupted" in cli("quarantine", "parent", "--home", home).err
    assert snapshot(home) == halfway
    assert cli("undo", "parent", "--apply", "--home", home).status == 0
    assert files_in(home) == before


def test_a_session_that_dsh_went_on_with_after_the_kill_is_not_taken_back(cli, tmp_path):
    home = tmp_path / "home"
    log = killed_between_two_sessions(cli, home)
    log.write_bytes(grown := log.read_bytes() + b"more")
    assert recover(Journal(find_store(home)))
    assert log.read_bytes() == grown
    assert len(list_sessions(home / "sessions").sessions) == 2
    assert "done in part" in cli("undo", "--home", home).out
    assert cli("undo", "parent", "--apply", "--force", "--home", home).status == 0
    assert grown in snapshot(home / "triage").values()
    assert_dsh_can_list(home / "sessions")


_DYING = """
import os, sys
from dsh_triage.cli.main import main
from dsh_triage.system import durable
replace = durable.native.replace
durable.native.replace = lambda source, to: os._exit(9) if to.name == "parent-child" else replace(source, to)
main(sys.argv[1:])
"""


@pytest.mark.slow
def test_the_locks_of_a_killed_process_do_not_stop_the_next(cli, tmp_path):
    home = tmp_path / "home"
    command = [*map(str, move_of_a_family(home)), "--apply", "--home", str(home)]
    assert subprocess.run([sys.executable, "-c", _DYING, *command], capture_output=True).returncode == 9
    assert [each.id for each in list_sessions(home / "sessions").sessions] == ["parent"]
    result = cli(*command)
    assert (result.status, "taken back" in result.err) == (0, True)
    assert len({each.workspace for each in list_sessions(home / "sessions").sessions}) == 1
