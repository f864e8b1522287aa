"""A home that the real DSH has built comes to harm in every way at once, and DSH judges it before and after."""

import sys

import pytest

from tests.harness.judge import GATEWAY, WebDsh, add_gateway, judge
from tests.harness.logs import snapshot
from tests.repair.home.homes import ScratchHome, blockers_by_id, outside_triage

pytestmark = [pytest.mark.dsh, pytest.mark.slow]

EXPECTED = {
    "healthy": [],
    "unlisted": ["not-in-workspace"],
    "archived": [],
    "preset": ["preset-gone"],
    "provider": ["provider-gone"],
    "renamed": ["folder-gone"],
    "foreign": ["foreign-folder"],
    "shortened": ["lost-turns"],
    "synced": ["conflict-copy"],
    "everything": ["not-in-workspace", "preset-gone", "provider-gone", "conflict-copy"],
}


def talk(home, session_ids, relayed=()):
    add_gateway(home.path)
    with WebDsh(home.path) as dsh:
        for session_id in session_ids:
            dsh.create(session_id, home.project)
            if session_id in relayed:
                dsh.select(session_id, GATEWAY)
            for turn in ("first", "second"):
                assert dsh.say(session_id, f"The {turn} question.", f"The {turn} answer.") is None
    (home.path / "cordis.patch.yml").unlink()


@pytest.fixture
def built(tmp_path, monkeypatch):
    home = ScratchHome(tmp_path.resolve() / "dsh", tmp_path.resolve() / "shop")
    monkeypatch.setenv("DSH_HOME", str(home.path))
    return home


def assert_all_go_on(home, session_ids):
    for session_id, judgement in judge(home.path, *session_ids).items():
        assert judgement.usable, (session_id, judgement)
        assert "The second question." in judgement.sent and "The second answer." in judgement.sent, session_id


def test_every_blocker_is_dshs_too_and_is_mended_and_undone(built, cli):
    home = built
    talk(home, EXPECTED, relayed=("provider", "everything"))
    home.archive("archived")
    home.set_folder("renamed", home.project.with_name("old name"))
    home.set_folder("foreign", "/home/dev/shop" if sys.platform == "win32" else "C:\\Users\\dev\\shop")
    home.keep_turns("shortened", 1)
    for session_id in ("preset", "everything"):
        home.set_header(session_id, agentPreset="reviewer")
        (home.path / f"storages/session_projcache/sessions/{session_id}.json").unlink()
    for session_id in ("unlisted", "everything"):
        home.unlist(session_id)
    for session_id in ("synced", "everything"):
        (home.folder(session_id) / "session.v4.jsonl (conflicted copy).zstd").write_bytes(
            home.keep_turns(session_id, 1)
        )
    before = snapshot(home.path)

    assert blockers_by_id(cli("check", "--json")) == EXPECTED
    whole = {
        name
        for name, each in judge(home.path, *EXPECTED).items()
        if each.usable and "The second question." in each.sent
    }
    assert whole == {"healthy"}

    assert cli("move", "renamed", "foreign", "--to", home.project, "--apply").status == 0
    assert cli("repair", *EXPECTED, "--apply", "--allow-loss").status == 0
    assert "You can go on with all 10 sessions" in cli("check").out
    assert_all_go_on(home, EXPECTED)
    assert cli("undo", "--all", "--apply").status == 0
    assert outside_triage(snapshot(home.path)) == before


def test_a_session_moved_by_hand_follows_to_its_new_folder(built, cli):
    home, new = built, built.project.with_name("新的 shop")
    talk(home, ["moved", "sibling"])
    home.project.rmdir()
    home.add_workspace(new)
    for session_id in ("moved", "sibling"):
        home.move_directory(session_id, new)
    before = snapshot(home.path)

    one = cli("repair", "moved", "--apply")
    assert "follow-move" in one.out and "You cannot go on" in one.out and "repair --all" in one.out
    assert cli("repair", "--all", "--apply").status == 0

    assert home.rows("moved")[0]["cwd"] == str(new)
    assert_all_go_on(home, ["moved", "sibling"])
    assert cli("undo", "--all", "--apply").status == 0
    assert outside_triage(snapshot(home.path)) == before
