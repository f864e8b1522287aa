"""What `check` and `repair` say of a store with blockers."""

import shutil
import sys

import pytest

from dsh_triage.catalogue import KINDS
from tests.harness.logs import stored_pieces
from tests.repair.home.homes import blockers_by_id
from tests.rules.home_examples import FOREIGN


def heading(count, code):
    return f"{count} sessions: {KINDS[code].summary}"


def add_plugin_event(home, session_id):
    rows = home.rows(session_id)
    home.rewrite(session_id, [*rows, {"type": "cost-meter/sample", "seq": len(rows) - 1, "time": 1, "data": {}}])


def test_a_blocker_gives_exit_status_1_and_leaves_the_verdict(home, cli):
    home.set_folder("one", FOREIGN)
    found = cli("check", "one", "--json")
    [entry] = found.json["sessions"]
    [blocker] = entry["blockers"]
    assert (found.status, entry["verdict"], entry["usable"]) == (1, "opens", False)
    assert (blocker["code"], blocker["place"]) == ("foreign-folder", {"line": 1})
    assert FOREIGN in blocker["message"] and "dsh-triage move" in blocker["remedy"]
    assert sys.platform == "win32" or "does not open on this system" in cli("check").out
    for command in (["check"], ["repair", "--all", "--apply"]):
        plain = cli(*command)
        assert plain.status == 1
        assert "You can go on with 1 of 2 sessions" in plain.out and "dsh-triage move --from" in plain.out


def test_a_cached_answer_follows_the_folder_and_the_home(home, cli):
    assert "You can go on with all 2 sessions" in cli("check").out
    home.project.rmdir()
    assert blockers_by_id(cli("check", "--json"))["one"] == ["folder-gone"]
    home.project.mkdir()
    home.unlist("one")
    assert blockers_by_id(cli("check", "--json"))["one"] == ["not-in-workspace"]


def test_either_of_its_two_folders_is_enough(home, cli):
    rows = home.rows("one")
    change = {"type": "working-directory/change", "seq": len(rows) - 1, "time": 1, "data": {"cwd": str(home.path)}}
    home.rewrite("one", [*rows, change])
    home.project.rmdir()
    assert cli("check").status == 0


def test_a_lone_file_has_no_place_to_judge(home, cli, tmp_path):
    home.set_folder("one", FOREIGN)
    lone = shutil.copy(home.folder("one") / "session.v4.jsonl.zstd", tmp_path / "sent to me.zstd")
    [entry] = cli("check", lone, "--json").json["sessions"]
    assert (entry["usable"], entry["blockers"]) == (True, [])


def test_one_named_session_is_not_usable_while_another_breaks_the_store(home, cli):
    home.move_directory("two", "/elsewhere")
    found = cli("check", "one")
    assert found.status == 1 and "You cannot go on" in found.out and str(home.folder("two")) in found.out


def test_in_a_web_home_mixed_logs_become_zstd_however_many_are_plain(home, cli):
    for name in ("a", "b", "c"):
        rows = home.add_session(name).rows
        (home.folder(name) / "session.v4.jsonl.zstd").unlink()
        (home.folder(name) / "session.v4.jsonl").write_bytes(b"".join(stored_pieces(rows, compressed=False)))
    assert cli("repair", "--all", "--apply").status == 0
    assert {path.suffix for path in home.root.glob("*/*/session.v4*")} == {".zstd"}


@pytest.mark.slow
def test_many_sessions_are_told_by_cause_and_the_receipt_says_what_is_left(home, cli):
    names = [f"s{number:02}" for number in range(30)]
    for name in names:
        home.add_session(name, cwd=home.project if name < "s20" else home.project.with_name("gone"))
        add_plugin_event(home, name)
    brief = cli("check").out
    assert len(brief.splitlines()) < 35 < len(cli("check", "--verbose").out.splitlines())
    for words in (heading(30, "unknown-event-type"), heading(20, "not-in-workspace"), heading(10, "folder-gone")):
        assert words in brief
    assert "dsh-triage repair --all" in brief

    plan = cli("repair", "--all").out
    assert "30 sessions can be repaired" in plan and len(plan.splitlines()) < 15
    receipt = cli("repair", "--all", "--apply").out
    for words in ("30 repaired", "go on with 22 of 32", heading(10, "folder-gone"), "dsh-triage undo"):
        assert words in receipt
    after = cli("repair", "--all", "--json").json["receipt"]
    assert (len(after["usable"]), [each["sessionId"] for each in after["blocked"]]) == (22, names[20:])


def test_a_session_without_a_folder_needs_a_move_in_a_web_home(home, cli):
    header, *events = home.rows("one")
    del header["cwd"]
    home.rewrite("one", [header, *events])
    home.folder("one").parent.rename(home.root / "_no-cwd")
    result = cli("check")
    assert result.status == 1 and "dsh-triage move one --to NEW_FOLDER" in result.out
    assert cli("move", "one", "--to", home.project, "--apply").status == 0
    assert cli("check").status == 0
