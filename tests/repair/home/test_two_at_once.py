"""Faults that are each mended alone, in one session."""

import pytest

from tests.harness.logs import snapshot
from tests.harness.systems import needs_posix
from tests.repair.home.homes import REGISTRY_FAULTS, outside_triage, small_home
from tests.repair.home.test_silent_loss import LOG, write_checkpoint


def rename_project(home):
    new = home.project.rename(home.project.with_name("新的 shop"))
    home.add_workspace(new)
    return new


def leave_longer_copy(home):
    (home.folder("one") / "session.v4.jsonl 2.zstd").write_bytes(home.keep_turns("one", 1))


def add_sub_agent(home, session_id):
    home.add_session(session_id)
    home.set_header(session_id, origin="subagent", parentSession="one", delegationDepth=1)


def assert_mended_at_once(home, cli, target, folder):
    before, earlier = snapshot(home.path), set(home.path.glob("triage/backups/*"))
    result = cli("repair", target, "--apply")
    assert result.status == 0, result.out
    assert home.rows("one")[0]["cwd"] == str(folder)
    assert "Answer 2." in str(home.rows("one"))
    assert cli("check").status == 0
    for record in sorted(set(home.path.glob("triage/backups/*")) - earlier, reverse=True):
        assert cli("undo", record, "--apply").status == 0
    assert outside_triage(snapshot(home.path)) == outside_triage(before)


@pytest.mark.parametrize("fault", ["in two workspaces", "no path", "not in the order"])
def test_moved_by_hand_with_a_broken_registry(home, cli, fault):
    home.move_directory("one", new := rename_project(home))
    home.edit_registry(REGISTRY_FAULTS[fault])
    assert_mended_at_once(home, cli, "one", new)


def test_moved_by_hand_with_a_longer_copy(home, cli):
    leave_longer_copy(home)
    home.move_directory("one", new := rename_project(home))
    assert_mended_at_once(home, cli, "one", new)


def test_a_longer_copy_does_not_take_a_move_back(home, cli):
    leave_longer_copy(home)
    new = rename_project(home)
    assert cli("move", "one", "--to", new, "--apply").status == 0
    assert_mended_at_once(home, cli, "one", new)


@needs_posix("links need a privilege")
def test_moved_by_hand_to_the_bucket_of_a_link(home, cli):
    new, link = rename_project(home), home.project.with_name("link")
    link.symlink_to(new)
    home.add_session("neighbour", cwd=link)
    home.edit_registry(lambda _, records: records[new.name]["sessionIds"].append("neighbour"))
    home.move_directory("one", link)
    assert_mended_at_once(home, cli, "one", link)


@pytest.mark.parametrize("sub_agent", ["before", "then"])
def test_moved_by_hand_with_its_sub_agent(home, cli, sub_agent):
    add_sub_agent(home, sub_agent)
    new = rename_project(home)
    for session_id in ("one", sub_agent):
        home.move_directory(session_id, new)
    assert "cannot be repaired" not in cli("repair", "--all").out
    assert_mended_at_once(home, cli, "--all", new)


def test_moved_by_hand_without_its_damaged_sub_agent(home, cli):
    add_sub_agent(home, "helper")
    rows = home.rows("helper")
    home.rewrite("helper", [*rows, rows[-1]])
    new = home.project.rename(home.project.with_name("new"))  # Its bucket comes before the old one.
    home.add_workspace(new)
    home.move_directory("one", new)
    assert_mended_at_once(home, cli, "--all", new)


def test_a_registry_is_mended_whatever_folder_a_header_names(home, cli):
    home.set_folder("one", f"{home.project}\0")
    home.edit_registry(REGISTRY_FAULTS["in two workspaces"])
    assert cli("repair", "--all", "--apply").status == 1
    assert cli("check", "--json").json["storeIssues"] == []


def test_the_receipt_names_the_command_for_what_blocks_an_archived_session(home, cli):
    home.archive("one")
    home.select_model("one", "gone", "model")
    assert "repair:  dsh-triage repair one" in cli("repair", "--all", "--apply").out


@pytest.mark.parametrize("left", [b"", bytes(4096)], ids=["empty", "zeros"])
def test_a_sound_copy_takes_the_place_of_a_log_that_has_lost_even_its_header(home, cli, left):
    leave_longer_copy(home)
    (home.folder("one") / LOG).write_bytes(left)
    assert_mended_at_once(home, cli, "one", home.project)


def test_a_sound_copy_of_the_same_length_gives_back_what_damage_took(home, cli):
    rows = home.rows("one")
    (home.folder("one") / "session.v4.jsonl 2.zstd").write_bytes((home.folder("one") / LOG).read_bytes())
    home.rewrite("one", [row for row in rows if "Answer 2." not in str(row)])
    assert_mended_at_once(home, cli, "one", home.project)


def test_an_import_brings_a_longer_copy_along(home, cli, tmp_path):
    (tmp_path / "laptop").mkdir()
    source = small_home(tmp_path / "laptop")
    leave_longer_copy(source)
    assert cli("quarantine", "one", "--apply").status == 0
    assert "comes along" in cli("import", source.path, "one", "--to", home.project, "--apply").out
    assert_mended_at_once(home, cli, "one", home.project)


def test_mending_an_archived_log_does_not_wipe_out_what_is_known_of_its_lost_turns(home, cli):
    write_checkpoint(home, "one")
    home.keep_turns("one", 1)
    home.archive("one")
    rows = home.rows("one")
    home.rewrite("one", [*rows, rows[-1]])
    assert "only with --allow-loss" in cli("repair", "--all", "--apply").out
    assert cli("repair", "--all", "--apply", "--allow-loss").status == 0
    assert "Question 2?" in str(home.rows("one")[-1])
