"""What a quarantine takes, and what it leaves."""

import shutil

import pytest

from dsh_triage import api
from dsh_triage.store.listing import list_sessions
from tests.changes.homes import OLD, contents, family, write_registry
from tests.repair.scenes import short


def ids_in(root):
    return [each.id for each in list_sessions(root).sessions]


@pytest.mark.parametrize("targets", [["top"], ["top", "child"]])
def test_sub_agents_at_every_depth_go_along_and_forks_stay(cli, root, targets):
    top = short("top")
    top.fork("fork").write(root)
    child = top.sub_agent("child", "Look")
    for log in (child.sub_agent("grandchild", "Look closer"), child, top):
        log.write(root)
    before = contents(root.parent)
    result = cli("quarantine", *targets, "--apply", "--home", root.parent)
    assert (result.status, "2 sub-agents" in result.out, ids_in(root)) == (0, True, ["fork"])
    assert cli("undo", "grandchild", "--apply", "--home", root.parent).status == 0
    assert contents(root.parent) == before


def test_a_spare_copy_leaves_the_sub_agents_to_the_other(cli, root):
    spare = shutil.copytree(family(root.parent).parent, root / "--elsewhere--" / "parent")
    assert cli("quarantine", spare, "--apply").status == 0
    assert ids_in(root) == ["parent", "parent-child"]


@pytest.mark.parametrize("what", ["conflict copy", "registry"])
def test_any_other_file_of_a_home_is_taken_by_its_path(cli, root, what):
    log = family(root.parent)
    copy = shutil.copyfile(log, log.with_name("session.v4.jsonl (conflicted copy).zstd"))
    registry = write_registry(root.parent, {OLD: ["parent"]})
    path, before = registry if what == "registry" else copy, contents(root.parent)
    assert cli("quarantine", path, "--apply").status == 0
    assert {name for name, content in before.items() if content} - contents(root.parent).keys() == {
        path.relative_to(root.parent)
    }
    assert cli("undo", path, "--apply", "--home", root.parent).status == 0
    assert contents(root.parent) == before


def test_the_api_takes_a_string_wherever_it_takes_a_path(root):
    log, home = family(root.parent), str(root.parent)
    for where in ({"home": home}, {"sessions_root": str(root)}):
        assert len(api.select(**where).sessions) == 2
        assert [each.id for each in api.select("parent", **where).sessions] == ["parent"]
        (plan,) = api.plan_quarantines([str(log)], **where)
        api.apply_quarantine(plan)
        (undo,) = api.plan_undo(api.find_store(**where), [log])
        api.apply_undo(undo)
        assert log.exists()
