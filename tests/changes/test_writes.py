"""A change is locked, saved first, atomic and undoable, whatever stops it."""

import json
import os
import pickle
import stat
import subprocess
import sys

import pytest

from dsh_triage.changes.actions import Create, Move, Write, look_at
from dsh_triage.changes.change import make, with_warnings
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.quarantine import plan_quarantine
from dsh_triage.changes.writes import carry_out, replace_log
from dsh_triage.errors import TriageError
from dsh_triage.repair.plan import apply_repair
from dsh_triage.reports.quarantine import quarantine_change
from dsh_triage.store.checkpoints import single_file_path
from dsh_triage.store.home import find_store
from dsh_triage.system import durable
from dsh_triage.system.locks import SessionInUse, hold_locks
from tests.changes.homes import checkpoint_record, contents, read_json, write_json
from tests.harness.logs import read_rows, snapshot, write_log
from tests.harness.recorder import Recorder
from tests.harness.systems import ON_WINDOWS, needs_linux, needs_posix
from tests.repair.scenes import find, logs_in, plan_for, short, with_plugin_event


@pytest.fixture
def log(root):
    return with_plugin_event(short()).write(root)


def test_a_plan_writes_nothing(cli, root, log):
    before = snapshot(root.parent)
    for command in (["repair"], ["repair", "--allow-loss", "--json"], ["quarantine"]):
        assert cli(*command, log.parent).status == 1
    assert cli("undo", root).status == 0
    assert snapshot(root.parent) == before


@needs_posix("files have no modes")
def test_the_original_is_saved_privately_and_the_log_keeps_its_mode(root, log):
    log.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(log, 1234, 1234)
    original, owner = log.read_bytes(), log.stat().st_uid
    folder = apply_repair(plan_for(log))
    assert folder.is_relative_to(root.parent / "triage")
    assert (folder / "original" / "1" / log.name).read_bytes() == original
    assert json.loads((folder / "manifest.json").read_bytes())["version"] == 3
    assert not any(path.stat().st_mode & 0o077 for path in (root.parent / "triage").rglob("*"))
    assert (stat.S_IMODE(log.stat().st_mode), log.stat().st_uid) == (0o640, owner)
    assert sorted(path.name for path in log.parent.iterdir()) == ["session.lock", log.name]


def test_backups_never_go_inside_the_root(cli, root, log):
    result = cli("repair", "--all", "--apply", "--home", root, "--sessions-root", root)
    assert (result.status, "among the sessions" in result.out) == (1, True)
    assert not (root / "triage").exists()


def test_a_locked_session_is_refused(log):
    plan = plan_for(log)
    with hold_locks([log.parent]), pytest.raises(SessionInUse):
        apply_repair(plan)


@needs_linux("only there do the open files of other programs show")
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


def test_two_sessions_whose_logs_have_one_name_are_both_saved(cli, root):
    logs = [short(name).write(root) for name in "ab"]
    before = contents(root.parent)
    writes = [Write(log, lambda: [b"new ", b"bytes"]) for log in logs]
    carry_out(find_store(root.parent), [look_at(log.parent) for log in logs], writes, "repair")
    assert [log.read_bytes() for log in logs] == [b"new bytes"] * 2
    assert cli("undo", "b", "--apply", "--home", root.parent).status == 0
    assert contents(root.parent) == before


def test_a_step_that_cannot_be_made_takes_back_those_before_it(root, log):
    actions = [Write(log, b"new"), Move(log.parent, short("taken").write(root).parent)]
    before = contents(root.parent)
    with pytest.raises(TriageError, match="exists already"):
        carry_out(find_store(root.parent), look_at(log.parent), actions, "repair")
    assert contents(root.parent) == before


def test_no_change_makes_a_second_session_of_one_id(root, log):
    twin = root / "--elsewhere--" / log.parent.name
    with pytest.raises(TriageError, match="same id"):
        carry_out(find_store(root.parent), [], [Create(twin, (Write(twin / log.name, log),))], "fork")
    assert not twin.parent.exists()


@pytest.mark.parametrize("place", ["../outside/file", "triage/lock", "sessions/file", "notes.txt"])
def test_a_change_stays_within_the_buckets_and_the_folders_of_the_home(root, place):
    with pytest.raises(TriageError, match="neither among the sessions"):
        carry_out(find_store(root.parent), [], [Write(root.parent / place, b"x")], "repair")


@needs_posix("making a link takes a privilege")
def test_a_linked_log_stays_a_link(cli, root, log, tmp_path):
    original, real = log.read_bytes(), log.rename(tmp_path / "kept-elsewhere.zstd")
    log.symlink_to(real)
    apply_repair(plan_for(log))
    assert (log.is_symlink(), real.read_bytes() != original) == (True, True)
    assert cli("undo", log.parent, "--apply").status == 0
    assert (log.is_symlink(), real.read_bytes()) == (True, original)


def test_the_shelves_are_not_listed_for_each_change(cli, root, monkeypatch):
    for name in "abc":
        with_plugin_event(short(name)).write(root)
    cli("repair", "a", "--apply", "--home", root.parent)
    monkeypatch.delattr(Journal, "_folders")
    folders = [apply_repair(plan_for(path)).name for path in sorted(root.glob("*/[bc]"))]
    assert folders == ["000002-b", "000003-c"]


def test_the_single_file_of_earlier_releases_brings_no_stale_state_back(cli, root, log):
    records = {"session-1": checkpoint_record(short()), "other": checkpoint_record(short("other"))}
    single = write_json(single_file_path(root.parent), {"tables": {"sessions": records}})
    before = contents(root.parent)
    apply_repair(plan_for(log))
    now = read_json(single)["tables"]["sessions"]
    assert now["session-1"]["rows"] == {"title": {"ver": 1, "seq": -1, "val": "The cart"}}
    assert now["other"] == records["other"]
    cli("undo", "--all", "--apply", "--home", root.parent)
    assert contents(root.parent) == before


def test_an_offer_travels_between_processes_and_warns_where_the_lock_is_blind(root, log, monkeypatch):
    monkeypatch.setattr("dsh_triage.changes.change.lock_warning", lambda _: "The lock is blind.")
    offer = pickle.loads(
        pickle.dumps(with_warnings(quarantine_change(plan_quarantine(find_store(root.parent), log.parent))))
    )
    assert offer.as_json()["lockWarning"] in offer.blocks[-1].text
    assert (make(offer).folder.is_dir(), log.exists()) == (True, False)


@pytest.mark.dsh
@pytest.mark.slow
def test_dsh_continues_from_the_repaired_log_and_not_from_its_cache(tmp_path):
    home, work = tmp_path / "home", tmp_path / "work"
    with Recorder(home, work) as dsh:
        dsh.run("cached", "First prompt", "First reply")
        folder = dsh.folder("cached")
    checkpoint = home / "storages" / "session_projcache" / "sessions" / "cached.json"

    def first_prompt_seq():
        return json.loads(checkpoint.read_bytes())["record"]["rows"]["titleInput"]["val"]["first"]["seq"]

    cached = first_prompt_seq()
    header, *events = read_rows(folder)
    rival = {"type": "plan/mode", "seq": 0, "time": 1, "data": {"active": False}}
    write_log(home / "sessions", [header, rival, *events])
    apply_repair(plan_for(folder))
    assert "titleInput" not in read_json(checkpoint)["record"]["rows"]
    with Recorder(home, work) as dsh:
        dsh.model.queue("Second reply")
        assert dsh.dsh.resume_session("cached").run("Second prompt").finish_reason == "completed"
    rows = read_rows(folder)
    assert first_prompt_seq() == rows[find(rows, "user/message")]["seq"] == cached + 1


@pytest.mark.skipif(ON_WINDOWS or os.geteuid() != 0, reason="only root can write in another user's name")
def test_what_root_makes_belongs_to_the_owner_of_the_store(cli, root, log, folders_are_there):
    log.parents[1].rename(root / "--elsewhere--")
    for path in (root.parent, *root.parent.rglob("*")):
        os.chown(path, 1234, 1234)
    for command in ("repair", "undo"):
        assert cli(command, "--all", "--apply", "--home", root.parent).status == 0
        assert [path for path in root.parent.rglob("*") if path.stat().st_uid != 1234] == []


@pytest.mark.dsh
@pytest.mark.slow
def test_a_session_that_dsh_has_loaded_is_refused(cli, tmp_path):
    with Recorder(tmp_path / "home", tmp_path / "work") as dsh:
        dsh.run("live", "Prompt", "Reply")
        result = cli("quarantine", dsh.folder("live"), "--apply")
        assert (result.status, "in use" in result.out) == (1, True)
