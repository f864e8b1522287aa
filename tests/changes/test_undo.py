"""Undo gives back every byte, loses nothing newer, and leaves no store worse than it was before the change."""

import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from dsh_triage.changes.actions import look_at
from dsh_triage.changes.logs import appended
from dsh_triage.changes.writes import carry_out
from dsh_triage.log.source import generation_at
from dsh_triage.log.writer import encode_row
from dsh_triage.store.home import find_store
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.workspaces import read_registry, registry_path
from dsh_triage.system import durable
from tests.changes.homes import (
    OLD,
    contents,
    family,
    files_in,
    read_json,
    workspaces_of,
    write_checkpoint,
    write_json,
    write_registry,
)
from tests.harness.logs import snapshot
from tests.harness.systems import needs_posix
from tests.repair.scenes import short, with_plugin_event

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def home(root):
    return root.parent


@pytest.fixture
def run(cli, home):
    return lambda *words: cli(*words, "--home", home)


@pytest.mark.parametrize("version", ["v1", "v2", "v3-sessions"])
def test_what_an_earlier_release_stored_is_undone(cli, tmp_path, version):
    home = shutil.copytree(STORED / version / "changed", tmp_path / "home")
    changes = cli("undo", "--all", "--apply", "--json", "--home", home).json["changes"]
    assert [each.get("error") for each in changes] == [None] * len(list(home.glob("triage/undone/*")))
    assert {each["action"] for each in changes} >= {"repair", "quarantine"}
    assert files_in(home) == files_in(STORED / version / "original")


@pytest.mark.parametrize(("name", "count"), [("v2-repair-all", 3), ("v3-group", 1)])
def test_a_stored_repair_of_all_sessions_is_undone(cli, tmp_path, name, count):
    home = shutil.copytree(STORED / name / "changed", tmp_path / "home")
    changes = cli("undo", "--all", "--apply", "--json", "--home", home).json["changes"]
    assert [each["applied"] for each in changes] == [True] * count
    assert files_in(home) == files_in(STORED / name / "original")


def test_a_stored_rewind_of_project_files_is_undone(cli, tmp_path):
    home = shutil.copytree(STORED / "v3-project" / "changed", tmp_path / "home")
    (manifest,) = home.glob("triage/backups/*/manifest.json")
    write_json(manifest, read_json(manifest) | {"project": str(home / "project")})
    assert cli("undo", "--all", "--apply", "--home", home).status == 0
    assert files_in(home) == files_in(STORED / "v3-project" / "original")


def test_a_new_change_is_filed_after_those_of_version_1(cli, tmp_path):
    home = shutil.copytree(STORED / "v1" / "changed", tmp_path / "home")
    assert cli("quarantine", "refused", "--apply", "--home", home).status == 0
    assert [each["action"] for each in cli("undo", "--json", "--home", home).json["changes"][:2]] == [
        "quarantine",
        "repair",
    ]
    assert cli("undo", "--all", "--apply", "--home", home).status == 0
    assert files_in(home) == files_in(STORED / "v1" / "original")


def test_an_append_that_races_an_undo_is_never_lost(run, home, root, tmp_path):
    log = with_plugin_event(short()).write(root)
    run("repair", "--all", "--apply")
    repaired = shutil.copytree(home, tmp_path / "repaired")
    for moment in count():
        shutil.rmtree(home)
        shutil.copytree(repaired, home)
        calls = count()

        def racing(real, calls=calls, moment=moment):
            def call(*arguments):
                if next(calls) == moment:
                    with log.open("ab") as stream:
                        stream.write(b"appended")
                return real(*arguments)

            return call

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(durable.native, "flush", lambda _: None)
            for name in ("chunks_of", "rename"):
                patch.setattr(durable, name, racing(getattr(durable, name)))
            run("undo", "--all", "--apply")
        if next(calls) <= moment:
            break
        assert log.read_bytes().endswith(b"appended"), moment
    assert moment > 8


def test_an_id_that_another_workspace_uses_by_now_is_not_doubled(run, root):
    short().write(root)
    before = files_in(root)
    run("quarantine", "session-1", "--apply")
    newer = short(cwd="/elsewhere").write(root).read_bytes()
    result = run("undo", "session-1", "--apply")
    assert (result.status, "same id" in result.out) == (1, True)
    assert len(list_sessions(root).sessions) == 1
    assert run("undo", "session-1", "--apply", "--force").status == 0
    assert files_in(root) == before
    assert newer in snapshot(root.parent / "triage").values()


def test_a_second_copy_that_was_there_before_comes_back_with_a_warning(run, root):
    spare, _ = (short(cwd=cwd).write(root).parent for cwd in ("/a", "/b"))
    before = contents(root)
    run("quarantine", spare, "--apply")
    result = run("undo", "session-1", "--apply")
    assert (result.status, "As before" in result.out) == (0, True)
    assert contents(root) == before


def test_a_session_does_not_come_back_into_a_root_of_the_other_encoding(run, root):
    short().write(root)
    folder = Path(run("quarantine", "session-1", "--apply", "--json").json["targets"][0]["backup"])
    short("plain").write(root, compressed=False)
    result = run("undo", "session-1", "--apply", "--force")
    assert (result.status, "dsh-triage import" in result.out) == (1, True)
    assert run("import", folder / "original" / "1" / "session-1", "--apply").status == 0
    assert [each.current.compressed for each in list_sessions(root).sessions] == [False, False]


def test_a_checkpoint_comes_back_although_dsh_has_rewritten_it(run, home, root):
    log = with_plugin_event(short())
    log.write(root)
    checkpoint = write_checkpoint(home, log)
    before = contents(home)
    run("repair", "--all", "--apply")
    checkpoint.write_bytes(b"folded from the repaired log")
    assert run("undo", "--all", "--apply").status == 0
    assert contents(home) == before


def test_a_checkpoint_that_dsh_made_of_the_changed_log_is_reset(run, home, root):
    log = with_plugin_event(short())
    log.write(root)
    run("repair", "--all", "--apply")
    checkpoint = write_checkpoint(home, log)
    run("undo", "--all", "--apply")
    assert read_json(checkpoint)["record"]["rows"] == {"title": {"ver": 1, "seq": -1, "val": "The cart"}}


def test_an_append_leaves_the_checkpoint_and_the_old_bytes_alone(run, home, root):
    log = short()
    path, checkpoint = log.write(root), write_checkpoint(home, log)
    before, old, cached = contents(home), path.read_bytes(), checkpoint.stat().st_ino
    log.title("Later")
    write = appended(generation_at(path), [encode_row(log.events[-1])])
    carry_out(find_store(home), look_at(path.parent), [write], "repair")
    assert (path.read_bytes()[: len(old)], checkpoint.stat().st_ino) == (old, cached)
    checkpoint.write_bytes(b"folded from the longer log")
    assert run("undo", "--all", "--apply").status == 0
    assert contents(home) == before


@pytest.mark.parametrize("which", [["parent"], ["--from", OLD]])
@pytest.mark.parametrize("new_session_in", ["new", "other"])
def test_a_registry_that_dsh_has_rewritten_keeps_its_newer_entries(run, home, tmp_path, which, new_session_in):
    family(home)
    write_registry(home, {OLD: ["first", "parent", "last"]})
    (tmp_path / "new").mkdir()
    assert run("move", *which, "--to", tmp_path / "new", "--apply").status == 0
    registry = read_registry(home)
    registry.list_in(str(tmp_path / new_session_in), "newer")
    registry.state["pinnedSessionIds"] = ["parent"]
    registry_path(home).write_bytes(registry.encoded())
    assert run("undo", "parent", "--apply").status == 0
    newer = os.path.realpath(tmp_path / new_session_in)
    assert workspaces_of(home) == {OLD: ["first", "parent", "last"], newer: ["newer"]}
    assert (read_registry(home).state["pinnedSessionIds"], list(read_registry(home).faults())) == (["parent"], [])


def test_a_later_change_to_another_session_of_the_record_is_named(run, home, tmp_path):
    family(home)
    run("move", "parent", "--to", tmp_path, "--apply")
    run("quarantine", "parent-child", "--apply")
    result = run("undo", "parent", "--apply")
    assert (result.status, "later quarantine of parent-child" in result.out) == (1, True)


@needs_posix("making a link takes a privilege")
def test_a_linked_root_keeps_its_backups_in_the_home(cli, tmp_path, monkeypatch, folders_are_there):
    log = with_plugin_event(short()).write(tmp_path / "disk" / "logs")
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "sessions").symlink_to(tmp_path / "disk" / "logs")
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "home"))
    before = contents(tmp_path / "disk")
    for target in ("session-1", log.parent):
        assert cli("repair", log.parent, "--apply").status == 0
        assert cli("undo", target, "--apply").status == 0
        assert contents(tmp_path / "disk") == before
    assert not (tmp_path / "disk" / "triage").exists()


def test_a_root_outside_the_home_is_recorded_in_a_form_that_any_system_reads(cli, tmp_path):
    with_plugin_event(short()).write(tmp_path / "a" / "logs")
    before = contents(tmp_path / "a" / "logs")
    cli("repair", "--all", "--apply", "--home", tmp_path / "a" / "home", "--sessions-root", tmp_path / "a" / "logs")
    seen_as = (tmp_path / "a").rename(tmp_path / "b")
    (manifest,) = seen_as.glob("home/triage/backups/*/manifest.json")
    assert b"\\" not in manifest.read_bytes()
    assert cli("undo", "--all", "--apply", "--home", seen_as / "home", "--sessions-root", seen_as / "logs").status == 0
    assert contents(seen_as / "logs") == before
