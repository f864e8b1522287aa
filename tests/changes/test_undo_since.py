"""Since a change: DSH's bookkeeping needs no force, work does, and a harmed backup replaces nothing."""

import json
import shutil

import pytest

from dsh_triage.store.workspaces import registry_path
from tests.changes.homes import append, chat, continued, files_in, go_on, merely_open, write_registry
from tests.harness.judge import WebDsh
from tests.harness.logs import newest_log, snapshot, write_log
from tests.repair.scenes import in_format, short, with_plugin_event


@pytest.fixture
def home(root):
    return root.parent


@pytest.fixture
def run(cli, home):
    return lambda *words: cli(*words, "--apply", "--home", home)


def as_version_2(home):
    for path in home.glob("triage/*/*/manifest.json"):
        manifest = json.loads(path.read_bytes())
        steps = [
            {key: value for key, value in step.items() if key not in ("files", "size")} for step in manifest["steps"]
        ]
        path.write_text(json.dumps(manifest | {"version": 2, "steps": steps}), encoding="utf-8")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("harm", ["removed", "cut"])
def test_a_harmed_backup_does_not_replace_a_moved_session(run, home, root, tmp_path, harm, version):
    short().write(root)
    run("move", "session-1", "--to", tmp_path)
    if version == 2:
        as_version_2(home)
    (saved,) = home.glob("triage/backups/*/original/*/*/*.zstd")
    saved.unlink() if harm == "removed" else saved.write_bytes(saved.read_bytes()[:900])
    before = snapshot(home)
    result = run("undo", "session-1", "--force")
    assert (result.status, "missing or damaged" in result.out, snapshot(home)) == (1, True, before)


def test_a_file_that_was_edited_in_quarantine_comes_back_with_force(run, home):
    registry = write_registry(home, {})
    run("quarantine", registry)
    next(home.glob("triage/quarantine/*/original/1/*")).write_bytes(b"edited")
    assert (run("undo", "--all").status, run("undo", "--all", "--force").status) == (1, 0)
    assert registry.read_bytes() == b"edited"


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["session.v4 (conflict).jsonl.zstd", "my notes.txt"])
def test_a_file_that_arrived_after_a_move_needs_force_and_outlasts_a_clean(run, home, root, tmp_path, name, version):
    short().write(root)
    run("move", "session-1", "--to", tmp_path)
    if version == 2:
        as_version_2(home)
    (log,) = root.glob("*/*/*.zstd")
    go_on(copy := shutil.copy(log, log.with_name("copy.zstd")))
    content = copy.rename(log.with_name(name)).read_bytes()
    result = run("undo", "session-1")
    assert (result.status, name in result.out) == (1, True)
    assert (run("undo", "session-1", "--force").status, run("clean").status) == (0, 0)
    assert content in snapshot(home).values()


WORK = {
    "a turn": lambda log: (log.start_turn("Thanks"), log.say("Welcome."), log.end_turn()),
    "a queued prompt": lambda log: log.start_turn("Next"),
    "a new title": lambda log: log.title("Mine"),
    "a narrower permission": lambda log: [
        log.add("sandbox/mode", {"mode": mode}) for mode in ("workspace-write", "read-only")
    ],
}


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("work", [None, *WORK])
def test_only_work_needs_force(run, home, root, work, version):
    path = with_plugin_event(short()).write(root)
    before = files_in(home)
    run("repair", "--all")
    if version == 2:
        as_version_2(home)
    merely_open(path)
    if work:
        WORK[work](log := continued(path))
        append(path, log)
    assert (run("undo", "--all").status, files_in(home) == before) == ((1, False) if work else (0, True))


def test_a_later_change_is_never_taken_for_bookkeeping(run, home, root):
    path = with_plugin_event(short()).write(root)
    run("repair", "--all")
    append(path, with_plugin_event(continued(path)))
    run("repair", "--all")
    assert "later repair" in run("undo", next(home.glob("triage/backups/000001-*"))).out


@pytest.mark.dsh
@pytest.mark.slow
def test_all_is_undone_without_force_after_dsh_has_started_and_opened_it(cli, run, home, root, tmp_path):
    folder, elsewhere = (str(tmp_path.resolve() / name) for name in ("project", "elsewhere"))
    for each in (folder, elsewhere):
        (tmp_path / each).mkdir()
    for name in ("repaired", "crashed", "torn"):
        log = short(name, cwd=folder)
        if name == "repaired":
            with_plugin_event(log)
        else:
            log.start_turn("Run it")
            log.start_step()
            log.reply("Running.", [call := log.new_call("bash", {"command": "make"})])
            log.start_call(call)
        path = log.write(root)
    path.write_bytes(path.read_bytes()[:-9])
    write_log(root, in_format(short("old", cwd=folder), 3))
    chat("imported", folder).write(tmp_path / "laptop" / "sessions")
    write_registry(home, {})
    before = files_in(root)
    run("quarantine", registry_path(home))
    run("repair", "repaired")
    run("move", "crashed", "torn", "--to", elsewhere)
    run("rewind", "old", "--turn", 1)
    run("import", tmp_path / "laptop")
    cli("fork", "repaired", "--apply", "--home", home)
    directories = {path: newest_log(path).read_bytes() for path in root.glob("*/*")}
    with WebDsh(home) as dsh:
        for directory in directories:
            dsh.save_conversion(directory.name)
            dsh.command(directory.name, "/no-such-command")
    assert [newest_log(path).read_bytes() != stored for path, stored in directories.items()] == [True] * 6

    result = run("undo", "--all")

    assert result.status == 0, result.out
    assert files_in(root) == before
    run("clean")
    assert [path.name[7:] for path in home.glob("triage/undone/*")] == ["imported"]
