"""`repair`, `quarantine` and `undo` on a store, as a user runs them."""

import json
import shutil

import pytest

from dsh_triage.repair import planner
from dsh_triage.repair.log import engine
from tests.changes.homes import on_another_disk
from tests.harness.logs import log_path, read_rows, snapshot, write_log
from tests.repair.scenes import in_format, logs_in, short, with_plugin_event


@pytest.fixture
def run(cli, root):
    return lambda *words: cli(*words, "--home", root.parent)


def test_the_verbose_plan_shows_rows_before_and_after_and_names_unknown_types(run, root):
    with_plugin_event(short()).write(root)
    plain, result = run("repair", "session-1").out, run("repair", "session-1", "--verbose")
    assert ("“What is here?”" in plain, "{" in plain) == (True, False)
    rows = [line.strip() for line in result.out.splitlines() if line.startswith(("    - ", "    + "))]
    assert [(row[0], '"ignorable":true' in row) for row in rows] == [("-", False), ("+", True)]
    assert "Type: cost-meter/sample" in result.out
    assert "newer DSH" in result.out
    assert result.status == 1


def test_the_sessions_of_a_relative_root_are_not_read_again_for_their_plans(cli, root, monkeypatch):
    for name in ("one", "two"):
        with_plugin_event(short(name)).write(root)
    monkeypatch.chdir(root.parent)
    monkeypatch.setattr(planner, "state_of", lambda path: (path.stat().st_size,))  # They are too new to be trusted.
    monkeypatch.setattr(planner, "analyse", lambda file: pytest.fail(f"{file} was read again"))
    assert len(cli("repair", "--all", "--json", "--sessions-root", root.name).json["sessions"]) == 2


def test_a_long_plan_is_summed_up_and_log_text_stays_text(run, root):
    log = short()
    for _ in range(2500):
        log.add("acme/\x1b[2J", {"text": "\x1b]0;x\x07" * 100})
    log.write(root)
    out = run("repair").out
    assert len(out.splitlines()) < 40
    assert "\x1b" not in run("repair", "--verbose").out
    assert "\x1b" not in out
    assert len(run("repair", "--json").json["sessions"][0]["repairs"][0]["changes"]) == 2500


@pytest.mark.parametrize("command", ["repair", "undo"])
def test_apply_needs_a_target_or_all(run, command):
    assert run(command, "--apply").status == 2


def test_a_second_run_changes_nothing(run, root, folders_are_there):
    with_plugin_event(short()).write(root)
    assert run("repair", "--all", "--apply").status == 0
    after = snapshot(root.parent)
    assert run("repair", "--all", "--apply").status == 0
    assert snapshot(root.parent) == after


def test_a_log_outside_a_store_is_not_written(cli, root, tmp_path):
    loose = shutil.copy(with_plugin_event(short()).write(root), tmp_path / "copy.zstd")
    result = cli("repair", loose, "--apply")
    assert (result.status, "not in a session store" in result.out) == (1, True)
    assert cli("quarantine", loose, "--apply").status == 2


def misplaced(root):
    folder = short("moved").write(root).parent
    (root / "--elsewhere--").mkdir()
    folder.rename(root / "--elsewhere--" / "other-name")


def plain_with_an_older_generation(root):
    for name in "bcd":
        short(name).write(root)
    write_log(root, in_format(short("moved"), 3), compressed=False)
    short("moved").write(root, compressed=False)


def twins_of_which_the_plain_is_longer(root):
    write_log(root, short("moved").rows[:-3])
    short("moved").write(root, compressed=False)


def misnamed_generation(root):
    path = short("moved").write(root)
    path.rename(path.with_name("session.v3.jsonl.zstd"))


@pytest.mark.parametrize(
    "fault", [misplaced, plain_with_an_older_generation, twins_of_which_the_plain_is_longer, misnamed_generation]
)
def test_a_store_fault_is_mended_and_undone(run, root, oracle, fault, folders_are_there):
    bucket = short("a").write(root).parents[1]
    fault(root)
    before = logs_in(root)
    assert run("check").status == 1
    assert run("repair", "--all", "--apply").status == 0
    assert "moved" in oracle.listing(root).ids
    assert read_rows(bucket / "moved") == short("moved").rows
    assert run("check").status == 0
    assert run("undo", "moved", "--apply").status == 0
    assert logs_in(root) == before


def test_twins_that_differ_and_spare_copies_are_left_to_the_user(run, root):
    folder = short("copied").write(root).parent
    shutil.copytree(folder, folder.with_name("copied-2"))
    with_plugin_event(short("twin")).write(root)
    other = short("twin")
    other.user("Something else")
    other.write(root, compressed=False)
    before = logs_in(root)
    result = run("repair", "--all", "--apply", "--allow-loss")
    assert result.status == 1
    assert f"quarantine {folder.with_name('copied-2')}" in result.out
    assert "differ" in result.out
    assert logs_in(root) == before


@pytest.mark.parametrize("across_file_systems", [False, True])
@pytest.mark.parametrize("kind", ["session", "generation", "stray file"])
def test_quarantine_and_undo(run, root, monkeypatch, kind, across_file_systems):
    write_log(root, in_format(short(), 3))
    log = short().write(root)
    stray = shutil.copy(log, log.parents[1] / "old.jsonl.zstd")
    path = {"session": log.parent, "generation": log, "stray file": stray}[kind]
    before = logs_in(root)
    if across_file_systems:
        on_another_disk(root, monkeypatch)
    report = run("quarantine", path, "--apply", "--json").json
    assert [(each["kind"], each["applied"]) for each in report["targets"]] == [(kind, True)]
    assert not path.exists()
    assert len(logs_in(root)) == (1 if kind == "session" else 2)
    assert run("undo", path, "--apply").status == 0
    assert logs_in(root) == before


def test_a_whole_store_cannot_be_quarantined(run, root):
    short().write(root)
    assert run("quarantine", root, "--apply").status == 2


def appended(log):
    log.write_bytes(log.read_bytes() + b"appended")
    return log


def converted(log):
    newer = short()
    with newer.turn("And now?"), newer.step():
        newer.reply("More.")
    return newer.write(log.parents[2])


@pytest.mark.parametrize("since", [appended, converted])
def test_undo_refuses_once_dsh_has_written_and_if_forced_keeps_that_too(run, root, since):
    log = write_log(root, [*in_format(short(), 3), b"[1]"])
    before = logs_in(root)
    run("repair", "--all", "--apply")
    newer = since(log).read_bytes()
    changed = logs_in(root)
    assert run("undo", "--all", "--apply").status == 1
    assert logs_in(root) == changed
    assert run("undo", "--all", "--apply", "--force").status == 0
    assert logs_in(root) == before
    assert newer in snapshot(root.parent / "triage" / "undone").values()


def test_undo_does_not_overwrite_a_new_session_of_the_same_name(run, root):
    short().write(root)
    before = logs_in(root)
    run("quarantine", "session-1", "--apply")
    newer = with_plugin_event(short()).write(root).read_bytes()
    assert run("undo", "session-1", "--apply").status == 1
    assert run("undo", "session-1", "--apply", "--force").status == 0
    assert logs_in(root) == before
    assert newer in snapshot(root.parent / "triage").values()


def test_a_target_takes_back_one_change_and_all_takes_back_every_one(run, root):
    with_plugin_event(short()).write(root)
    original = logs_in(root)
    run("repair", "--all", "--apply")
    mended = logs_in(root)
    for target, expected in (("session-1", mended), ("--all", original)):
        run("quarantine", "session-1", "--apply")
        assert run("undo", target, "--apply").status == 0
        assert logs_in(root) == expected
    assert run("undo", "session-1").status == 2


def test_undo_in_a_copied_home_leaves_the_first_alone(cli, run, root, tmp_path):
    with_plugin_event(short()).write(root)
    original = logs_in(root)
    run("repair", "--all", "--apply")
    mended = logs_in(root)
    copy = shutil.copytree(root.parent, tmp_path / "copy")
    assert cli("undo", "--all", "--apply", "--home", copy).status == 0
    assert (logs_in(root), logs_in(copy / "sessions")) == (mended, original)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": 99}, "upgrade"),
        ({"steps": [{"number": 1, "kind": "write", "path": "../x/y"}]}, "damaged"),
        ({}, "backup"),
    ],
)
def test_a_bad_record_restores_nothing(run, root, change, complaint):
    log = with_plugin_event(short()).write(root)
    run("repair", "--all", "--apply")
    mended = logs_in(root)
    (manifest,) = root.parent.glob("triage/backups/*/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    if not change:
        (manifest.parent / "original" / "1" / log.name).write_bytes(b"rot")
    result = run("undo", "--all", "--apply")
    assert result.status != 0
    assert complaint in result.out + result.err
    assert logs_in(root) == mended


def test_one_id_in_two_workspaces_is_reported(run, root, folders_are_there):
    folders = [short(cwd=cwd).write(root).parent for cwd in ("/home/dev/a", "/home/dev/b")]
    result = run("repair", "--all", "--apply", "--json")
    assert (result.status, result.json["duplicates"]) == (1, [list(map(str, folders))])
    assert f"quarantine {folders[1]}" in run("repair").out
    run("quarantine", folders[1], "--apply")
    assert run("repair").status == 0


def test_the_only_copy_is_not_called_spare(run, root):
    misplaced(root)
    log_path(root, short("moved").header).parent.mkdir()
    out = run("repair").out
    assert "holds no log" in out
    assert "quarantine" not in out.replace(str(root), "")


def test_the_plan_of_an_undo_says_what_would_be_refused(run, root):
    log = with_plugin_event(short()).write(root)
    run("repair", "--all", "--apply")
    appended(log)
    assert "Add --apply" not in run("undo").out
    assert "Add --apply" in run("undo", "--force").out


def test_a_bug_on_one_log_does_not_stop_the_rest(run, root, monkeypatch):
    def failing(draft):
        if draft.header.value()["id"] == "a":
            raise KeyError("turn")

    monkeypatch.setattr(engine, "REPAIRS", (failing, *engine.REPAIRS))
    for name in "ab":
        with_plugin_event(short(name)).write(root)
    sessions = run("repair", "--all", "--apply", "--json").json["sessions"]
    assert [(each["outcome"], each["applied"]) for each in sessions] == [("left", False), ("ready", True)]
