"""What the user agreed to once is one change, with one undo."""

import json
import shlex
from dataclasses import replace
from functools import partial

import pytest

from dsh_triage.changes.change import joined, make, planned_again
from dsh_triage.commands import move, repair
from dsh_triage.store.home import find_store
from dsh_triage.store.targets import select
from dsh_triage.system.locks import hold_locks
from tests.harness.logs import newest_log, snapshot
from tests.repair.home.homes import outside_triage, small_home

IDS = ["copy-1", "copy-10", "copy-2"]


def damage(home, session_id):
    rows = home.rows(session_id)
    home.rewrite(session_id, [*rows, {"type": "acme/sample", "seq": len(rows) - 1, "time": 1, "data": {}}])


@pytest.fixture
def home(tmp_path, monkeypatch):
    """No workspace lists the copies, and DSH refuses the first two."""
    built = small_home(tmp_path)
    monkeypatch.setenv("DSH_HOME", str(built.path))
    for each in IDS:
        built.add_session(each)
        built.unlist(each)
    damage(built, "copy-1")
    damage(built, "copy-10")
    return built


def state(home):
    return {path: content for path, content in outside_triage(snapshot(home.path)).items() if path.suffix != ".lock"}


def unusable(cli):
    return sorted(each["sessionId"] for each in cli("check", "--json").json["sessions"] if not each["usable"])


def listed(home):
    return {each for record in home.registry()["tables"]["workspaces"].values() for each in record["sessionIds"]}


def test_repairing_all_is_one_change_that_the_printed_command_takes_back(home, cli):
    cli("quarantine", "two", "--apply")
    before = state(home)
    done = cli("repair", "--all", "--apply")
    assert (done.status, unusable(cli)) == (0, [])
    assert len(list((home.path / "triage").rglob("workspace.json"))) == 1
    changes = cli("undo", "--json").json["changes"]
    assert [(each["action"], sorted(each["sessionIds"])) for each in changes] == [
        ("repair", IDS),
        ("quarantine", ["two"]),
    ]
    assert cli(*shlex.split(done.out.rpartition("dsh-triage ")[2].splitlines()[0])).status == 0
    assert state(home) == before
    assert [each["action"] for each in cli("undo", "--json").json["changes"]] == ["quarantine"]


@pytest.mark.parametrize("one", IDS)
def test_one_session_of_it_is_undone_alone_and_then_the_rest(home, cli, one):
    before, registry, log = state(home), home.registry(), newest_log(home.folder(one)).read_bytes()
    name = cli("repair", "--all", "--apply", "--json").json["undo"]
    assert cli("undo", one, "--apply").status == 0
    assert (unusable(cli), set(IDS) - listed(home)) == ([one], {one})
    assert newest_log(home.folder(one)).read_bytes() == log
    assert sorted(cli("undo", "--json").json["changes"][0]["sessionIds"]) == [each for each in IDS if each != one]
    assert cli("undo", name, "--apply").status == 0
    assert listed(home) == {"one", "two"}
    assert home.registry()["global"] == registry["global"]
    assert [path.name for path, content in state(home).items() if before[path] != content] in ([], ["workspace.json"])
    assert cli("undo", "--json").json["changes"] == []


def test_a_session_in_use_stops_no_other(home, cli):
    with hold_locks([home.folder("copy-1")]):
        done = cli("repair", "--all", "--apply", "--json")
    assert {each["sessionId"]: each["applied"] for each in done.json["sessions"]} == {
        "copy-1": False,
        "copy-10": True,
        "copy-2": True,
    }
    assert (done.status, unusable(cli)) == (1, ["copy-1"])


def test_a_session_that_has_gone_on_keeps_its_repair_and_its_workspace(home, cli):
    name = cli("repair", "--all", "--apply", "--json").json["undo"]
    home.add_session("copy-1", turns=3)
    assert "Add --apply" not in cli("undo", "copy-1").out
    assert cli("undo", name, "--apply").status == 1
    assert unusable(cli) == ["copy-10", "copy-2"]


def session(session_id):
    return select([session_id]).sessions[0]


def moving(session_id, folder):
    return move.for_session(find_store(), session(session_id), str(folder))


def test_a_repair_and_a_move_of_one_session_join_into_one_change(home, cli, tmp_path):
    (folder := tmp_path.resolve() / "elsewhere").mkdir()
    before, plan = state(home), partial(moving, "copy-1", folder)
    parts = [repair.for_selection(select(), False, lambda *_: None), planned_again(plan(), plan)]
    made = make(joined(parts, "repair", "repair", "Done."))
    assert (made.error, unusable(cli), home.rows("copy-1")[0]["cwd"]) == (None, [], str(folder))
    assert len(cli("undo", "--json").json["changes"]) == 1
    assert cli("undo", made.undo, "--apply").status == 0
    assert state(home) == before


def test_a_part_that_would_now_lose_something_is_not_made(home):
    shown, before = repair.for_session(find_store(), session("copy-1")), state(home)
    assert make(planned_again(shown, lambda: replace(shown, loss="A prompt is lost."))).error
    assert state(home) == before


def test_several_quarantines_are_one_change(home, cli):
    cli("quarantine", "one", "two", "--apply")
    assert [each["sessionIds"] for each in cli("undo", "--json").json["changes"]] == [["one", "two"]]
    groups = {json.loads(path.read_bytes())["group"] for path in home.path.glob("triage/quarantine/*/manifest.json")}
    assert len(groups) == 1
