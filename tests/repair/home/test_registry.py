import shutil

import pytest

from dsh_triage.store.workspaces import registry_path
from tests.harness.judge import WebDsh, judge
from tests.harness.logs import snapshot
from tests.repair.home.homes import REGISTRY_FAULTS, REGISTRY_ODDITIES, blockers_by_id, outside_triage


@pytest.mark.parametrize("fault", REGISTRY_FAULTS)
def test_a_broken_registry_is_a_store_issue_that_repair_mends_and_undo_restores(home, cli, fault):
    home.edit_registry(REGISTRY_FAULTS[fault])
    before = snapshot(home.path)
    found = cli("check", "--json")
    assert (found.status, [issue["code"] for issue in found.json["storeIssues"]]) == (1, ["registry-broken"])
    assert blockers_by_id(found) == {"one": ["registry-broken"], "two": ["registry-broken"]}

    assert cli("repair", "one", "--apply").status == 0

    assert cli("check").status == 0
    registry = home.registry()
    listed = {record["title"]: record["sessionIds"] for record in registry["tables"]["workspaces"].values()}
    assert "one" in listed["shop"] and listed["blog"] == ["two"]
    assert registry["global"]["pinnedSessionIds"] == ["two"]
    assert cli("undo", "one", "--apply").status == 0
    assert outside_triage(snapshot(home.path)) == before


@pytest.mark.parametrize("oddity", REGISTRY_ODDITIES)
def test_what_dsh_takes_is_no_fault(home, cli, oddity):
    home.edit_registry(REGISTRY_ODDITIES[oddity])
    assert cli("check").status == 0


@pytest.mark.dsh
@pytest.mark.slow
@pytest.mark.parametrize("case", ["in two workspaces", "no time", "deleted and in the order", "half created"])
def test_dsh_agrees_before_and_after(home, cli, case):
    home.edit_registry({**REGISTRY_FAULTS, **REGISTRY_ODDITIES}[case])
    assert judge(home.path, "one")["one"].stage == ("start" if case in REGISTRY_FAULTS else None)
    if case in REGISTRY_FAULTS:
        cli("repair", "--all", "--apply")
        assert all(each.usable for each in judge(home.path, "one", "two").values())


@pytest.mark.parametrize(("encoding", "said"), [("utf-8-sig", "UTF-8 with a BOM"), ("utf-16", "UTF-16")])
def test_a_registry_saved_by_a_windows_editor_is_named_and_mended(home, cli, encoding, said):
    path, document = registry_path(home.path), home.registry()
    path.write_bytes(path.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
    assert said in cli("check").out
    assert cli("repair", "--all", "--apply").status == 0
    assert path.read_bytes().startswith(b"{\n") and home.registry() == document


@pytest.mark.parametrize(
    "content",
    [b"", b'{"unit": {"na', b"[]", b"\0" * 99, b"[" * 100_000, b'{"unit":{"name":"workspace","version":3}}'],
    ids=len,
)
def test_a_registry_that_cannot_be_read_is_named_and_left_alone(home, cli, content):
    registry_path(home.path).write_bytes(content)
    before = snapshot(home.path)
    for command in (["check"], ["repair", "one", "--apply", "--allow-loss"], ["repair", "--all", "--apply"]):
        result = cli(*command)
        assert result.status == 1 and f"{registry_path(home.path)} cannot be read" in result.out
        assert "You cannot go on" in result.out
    assert snapshot(home.path) == before


def test_a_session_that_the_wrong_workspace_lists_or_none_is_put_in_its_own(home, cli):
    home.add_session("three", cwd=home.project.with_name("new"))
    home.project.with_name("new").mkdir()
    home.unlist("one")
    home.edit_registry(lambda _, records: records["blog"]["sessionIds"].append("one"))
    assert blockers_by_id(cli("check", "--json")) == {
        "one": ["not-in-workspace"],
        "two": [],
        "three": ["not-in-workspace"],
    }
    assert cli("repair", "--all", "--apply").status == 0
    listed = {record["title"]: record["sessionIds"] for record in home.registry()["tables"]["workspaces"].values()}
    assert listed == {"shop": ["one"], "blog": ["two"], "new": ["three"]}


def test_archived_is_a_state_that_only_naming_the_session_ends(home, cli):
    home.archive("one")
    found = cli("check", "one", "--json")
    [entry] = found.json["sessions"]
    assert (found.status, entry["archived"], entry["usable"], entry["blockers"]) == (1, True, False, [])
    before = snapshot(home.path)
    assert cli("repair", "--all", "--apply").status == 0
    assert snapshot(home.path) == before
    assert cli("repair", "one", "--apply").status == 0
    assert home.registry()["global"]["archivedSessionIds"] == []


@pytest.mark.dsh
@pytest.mark.slow
def test_the_registry_waits_until_dsh_is_closed_but_the_log_does_not(home, cli):
    home.unlist("one")
    home.unlist("two")
    home.select_model("two", "old-relay", "large")
    with WebDsh(home.path) as dsh:
        dsh.ask("start")
        stored = registry_path(home.path).read_bytes()
        refused = cli("repair", "one", "--apply")
        assert refused.status == 1 and f"Close process {dsh.process.pid}" in refused.out
        partly = cli("repair", "two", "--apply", "--json")
        [plan] = partly.json["sessions"]
        assert (partly.status, plan["applied"], plan["blockers"][0]["code"]) == (1, True, "not-in-workspace")
        assert registry_path(home.path).read_bytes() == stored
    assert cli("repair", "--all", "--apply").status == 0


def test_a_workspace_that_dsh_was_deleting_lists_nothing(home, cli):
    def half_delete(state, _):
        state["workspaceIds"].remove("shop")
        state["pendingMutation"] = {"operation": "delete", "workspaceId": "shop"}

    home.edit_registry(half_delete)
    assert blockers_by_id(cli("check", "--json"))["one"] == ["not-in-workspace"]
    assert cli("repair", "one", "--apply").status == 0
    registry = home.registry()
    assert registry["tables"]["workspaces"][registry["global"]["workspaceIds"][0]]["sessionIds"] == ["one"]


def test_a_store_that_stays_broken_is_never_a_clean_exit(home, cli):
    home.edit_registry(REGISTRY_FAULTS["no time"])
    for session_id in ("one", "two"):
        shutil.rmtree(home.folder(session_id))
    result = cli("repair", "--all", "--apply")
    assert result.status == 1 and "registry-broken" in result.out
