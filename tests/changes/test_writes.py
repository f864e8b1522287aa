"""A change is locked, saved first, atomic and undoable, whatever stops it."""

import errno
import json
import os
import stat
import subprocess
import sys
from functools import partial
from itertools import count

import pytest

from dsh_triage.changes.writes import look_at, replace_log
from dsh_triage.errors import TriageError
from dsh_triage.repair.plan import apply_repair
from dsh_triage.system import durable
from dsh_triage.system.locks import SessionInUse, hold_lock
from tests.harness.logs import read_rows, snapshot, write_log
from tests.harness.recorder import Recorder
from tests.harness.systems import needs_posix
from tests.repair.scenes import find, logs_in, plan_for, short, with_plugin_event

SYSTEM_CALLS = ("fsync", "replace", "unlink", "mkdir")


@pytest.fixture
def log(root):
    return with_plugin_event(short()).write(root)


def test_a_plan_writes_nothing(cli, root, log):
    before = snapshot(root.parent)
    for command in (["repair"], ["repair", "--allow-loss", "--json"], ["quarantine"]):
        assert cli(*command, log.parent).status == 1
    assert cli("undo", root).status == 0
    assert snapshot(root.parent) == before


def test_the_original_is_saved_privately_and_the_log_keeps_its_mode(root, log):
    log.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(log, 1234, 1234)
    original, owner = log.read_bytes(), log.stat().st_uid
    folder = apply_repair(plan_for(log))
    assert folder.is_relative_to(root.parent / "triage")
    assert (folder / "original" / "1" / log.name).read_bytes() == original
    assert json.loads((folder / "manifest.json").read_text())["version"] == 2
    assert not any(path.stat().st_mode & 0o077 for path in (root.parent / "triage").rglob("*"))
    assert (stat.S_IMODE(log.stat().st_mode), log.stat().st_uid) == (0o640, owner)
    assert sorted(path.name for path in log.parent.iterdir()) == ["session.lock", log.name]


def test_backups_never_go_inside_the_root(cli, root, log):
    result = cli("repair", "--all", "--apply", "--home", root, "--sessions-root", root)
    assert (result.status, "inside the session root" in result.out) == (1, True)
    assert not (root / "triage").exists()


def test_a_locked_session_is_refused(log):
    plan = plan_for(log)
    with hold_lock(log.parent), pytest.raises(SessionInUse):
        apply_repair(plan)


@needs_posix("only there do the open files of other programs show")
def test_a_log_that_a_process_has_open_is_refused(log):
    plan = plan_for(log)
    with (
        log.open("ab") as held,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stdout=held) as writer,
    ):
        with pytest.raises(SessionInUse, match=str(writer.pid)):
            apply_repair(plan)
        writer.communicate(b"\n")
    apply_repair(plan)


@pytest.mark.parametrize("moment", ["after the plan", "just before the rename"])
def test_a_log_that_has_changed_is_refused(root, log, monkeypatch, moment):
    plan, grown = plan_for(log), log.read_bytes() + b"more"
    write_file = durable.write_file

    def append_meanwhile(path, *rest):
        write_file(path, *rest)
        if path.suffix == ".new":
            log.write_bytes(grown)

    if moment == "after the plan":
        log.write_bytes(grown)
    else:
        monkeypatch.setattr(durable, "write_file", append_meanwhile)
    with pytest.raises(TriageError, match="changed"):
        apply_repair(plan)
    assert list(logs_in(root.parent).values()) == [grown]


def test_lines_that_fail_the_check_replace_nothing(root, log):
    plan, before = plan_for(log), logs_in(root.parent)
    with pytest.raises(TriageError, match="does not pass"):
        replace_log(plan.store, plan.file, [b"{}"], look_at(log.parent), "fold")
    assert logs_in(root.parent) == before


def stop_at(step, patch, stop):
    """Makes the system call with that number call `stop` first."""
    calls = count()

    def counted(real, *args, **flags):
        return stop() if next(calls) == step else real(*args, **flags)

    for name in SYSTEM_CALLS:
        patch.setattr(os, name, partial(counted, getattr(os, name)))


def killed_at(step, cli, *command):
    """Whether the command got as far as that system call."""
    if (child := os.fork()) == 0:
        try:
            stop_at(step, pytest.MonkeyPatch(), lambda: os._exit(9))
            cli(*command)
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9


def out_of_space_at(step, cli, *command):
    failed = []

    def full():
        failed.append(step)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        stop_at(step, patch, full)
        cli(*command)
    return bool(failed)


def broken_log(root):
    with_plugin_event(short()).write(root)


def broken_misplaced_and_plain(root):
    for name in "ab":
        short(name).write(root)
    path = with_plugin_event(short()).write(root, compressed=False)
    path.parent.rename(path.parent.with_name("renamed"))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("stopped_at", [killed_at, out_of_space_at])
@pytest.mark.parametrize("command", ["repair", "undo"])
@pytest.mark.parametrize("build", [broken_log, broken_misplaced_and_plain])
def test_stopped_at_any_step_the_store_is_old_or_new_and_the_next_run_carries_on(
    tmp_path, cli, stopped_at, command, build
):
    def run(name, home):
        return cli(name, "--all", "--apply", "--home", home)

    build(tmp_path / "model" / "sessions")
    old = logs_in(tmp_path / "model" / "sessions")
    run("repair", tmp_path / "model")
    new = logs_in(tmp_path / "model" / "sessions")
    for step in count():
        home = tmp_path / str(step)
        build(root := home / "sessions")
        if command == "undo":
            run("repair", home)
        if not stopped_at(step, cli, command, "--all", "--apply", "--home", home):
            break
        now = [content for path, content in logs_in(root).items() if ".tmp" not in str(path)]
        assert len(now) >= len(old)
        assert set(now) <= {*old.values(), *new.values()}
        if command == "repair":
            assert run("repair", home).status == 0, step
            assert logs_in(root) == new
        assert run("undo", home).status == 0, step
        assert logs_in(root) == old
    assert step > 5


def test_dsh_continues_from_the_repaired_log_and_not_from_its_cache(tmp_path):
    home, work = tmp_path / "home", tmp_path / "work"
    with Recorder(home, work) as dsh:
        dsh.run("cached", "First prompt", "First reply")
        folder = dsh.folder("cached")
    checkpoint = home / "storages" / "session_projcache" / "sessions" / "cached.json"

    def first_prompt_seq():
        return json.loads(checkpoint.read_text())["record"]["rows"]["titleInput"]["val"]["first"]["seq"]

    cached = first_prompt_seq()
    header, *events = read_rows(folder)
    rival = {"type": "plan/mode", "seq": 0, "time": 1, "data": {"active": False}}
    write_log(home / "sessions", [header, rival, *events])
    apply_repair(plan_for(folder))
    with Recorder(home, work) as dsh:
        dsh.model.queue("Second reply")
        assert dsh.dsh.resume_session("cached").run("Second prompt").finish_reason == "completed"
    rows = read_rows(folder)
    assert first_prompt_seq() == rows[find(rows, "user/message")]["seq"] == cached + 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write in another user's name")
def test_what_root_makes_belongs_to_the_owner_of_the_store(cli, root, log):
    log.parents[1].rename(root / "--elsewhere--")
    for path in (root.parent, *root.parent.rglob("*")):
        os.chown(path, 1234, 1234)
    for command in ("repair", "undo"):
        assert cli(command, "--all", "--apply", "--home", root.parent).status == 0
        assert [path for path in root.parent.rglob("*") if path.stat().st_uid != 1234] == []


def test_a_session_that_dsh_has_loaded_is_refused(cli, tmp_path):
    with Recorder(tmp_path / "home", tmp_path / "work") as dsh:
        dsh.run("live", "Prompt", "Reply")
        result = cli("quarantine", dsh.folder("live"), "--apply")
        assert (result.status, "in use" in result.out) == (1, True)
