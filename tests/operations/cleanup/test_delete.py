import shutil
from hashlib import sha256

import pytest

from dsh_triage.analysis import cache, unchanged
from dsh_triage.changes import writes
from dsh_triage.operations.cleanup import purge
from dsh_triage.store.kept import partial_path
from dsh_triage.system.locks import hold_locks
from tests.changes.homes import chat, contents, workspaces_of, write_registry
from tests.harness.judge import WebDsh, judge, png
from tests.harness.logs import read_rows
from tests.harness.strict import images_in
from tests.operations.cleanup.samples import attach, furnish, scheduled, traces, write_schedules


def test_a_delete_takes_all_that_hangs_on_the_session_and_can_be_undone(cli, change, home, project):
    furnish(home, project)
    before = contents(home)
    assert cli("delete", "ann", "--home", home).status == 1
    assert cli("delete", "ann", "--for-good", "--home", home).status == 1
    assert contents(home) == before

    assert change("delete", "ann")["subAgents"] == ["ann-child", "ann-grandchild"]

    assert traces("ann", home / "sessions", home / "storages") == []
    assert (workspaces_of(home), scheduled(home)) == ({str(project): ["bob"]}, {"bob"})
    change("undo", "ann")
    assert contents(home) == before


def test_undo_keeps_the_schedules_that_were_made_since(change, home, project):
    furnish(home, project)
    change("delete", "ann")
    write_schedules(home, "cy")

    change("undo", "ann")

    assert scheduled(home) == {"ann", "cy"}


@pytest.mark.parametrize("earlier", [None, "delete", "quarantine", "by hand"])
@pytest.mark.slow
def test_for_good_leaves_no_trace_and_the_others_can_still_be_undone(
    cli, change, home, project, tmp_path, temporary_folder, monkeypatch, earlier
):
    logs, elsewhere = furnish(home, project), tmp_path.resolve() / "elsewhere"
    elsewhere.mkdir()
    bob = logs["bob"].read_bytes()
    spilled = temporary_folder / "dsh-spill-abcdef" / f"session-{sha256(b'ann').hexdigest()[:12]}" / "out.txt"
    for path in (spilled, partial_path(home, "ann")):
        path.parent.mkdir(parents=True)
        path.write_bytes(b"secret-ann")
    change("undo", change("fork", "ann")["sessionId"])
    change("rewind", "ann", "--turn", 0)
    change("move", "--from", project, "--to", elsewhere)
    change("undo", "bob")
    change("move", "--from", project, "--to", elsewhere)
    change("delete", "bob")
    monkeypatch.setattr(unchanged, "_CLOCK_TICK_NS", 0)
    cli("check", "--home", home)
    assert traces("secret-ann", cache.cache_directory())
    if earlier == "by hand":
        shutil.rmtree(next(home.glob("sessions/*/ann")))
    elif earlier:
        change(earlier, "ann")

    plan = change("delete", "ann", "--for-good")

    assert "rewind" in [each["action"] for each in plan["noLongerUndoable"]]
    assert "backup" not in plan
    assert traces("secret-ann", home, temporary_folder, cache.cache_directory()) == []
    assert [path for path in traces("ann", home) if path.name != "manifest.json" or b'"ann' in path.read_bytes()] == []
    assert [path.read_bytes() for path in home.glob("attachments/v1/objects/*/*")] == [png(2)]
    change("undo", "--all")
    assert logs["bob"].read_bytes() == bob
    assert (workspaces_of(home), scheduled(home)) == ({str(project): ["bob"]}, {"bob"})
    assert [path.name for path in home.glob("sessions/*/*")] == ["bob"]


def test_it_says_which_copies_remain(change, home, project):
    furnish(home, project)
    fork = change("fork", "ann")["sessionId"]
    deleted = change("fork", fork)["sessionId"]
    change("delete", deleted)

    copy = shutil.copytree(next(home.glob("sessions/*/ann")), home / "my-backup" / "ann")

    plan = change("delete", "ann", "--for-good")

    assert plan["forks"] == [fork, deleted]
    said = " ".join(plan["remaining"])
    assert all(
        words in said for words in ("in a backup", "2 attachments that other logs use", copy.parent.name, "provider")
    )
    assert read_rows(next(home.glob(f"sessions/*/{fork}/*.zstd")))[0]["parentSession"] == "ann"


def test_a_copy_made_by_hand_does_not_take_the_sub_agents_of_its_original(change, home, project):
    directory = furnish(home, project)["ann"].parent
    before = contents(home)
    shutil.copytree(directory, directory.with_name("ann - Copy"))

    change("delete", directory.with_name("ann - Copy"), "--for-good")

    assert contents(home) == before


def test_attachments_stay_while_another_log_cannot_be_read(change, home, project):
    furnish(home, project)["bob"].write_bytes(b"not a log")

    assert "cannot be read whole" in " ".join(change("delete", "ann", "--for-good")["remaining"])
    assert len(list(home.glob("attachments/v1/objects/*/*"))) == 2


def test_an_interrupted_purge_is_finished_by_the_same_command(cli, change, home, project, monkeypatch):
    furnish(home, project)
    change("rewind", "ann", "--turn", 0)
    purge_record = purge.purge_record

    def fail_at_the_last(journal, record, ids):
        if record.action == "delete":
            raise OSError("the disk is gone")
        purge_record(journal, record, ids)

    with monkeypatch.context() as patch:
        patch.setattr(purge, "purge_record", fail_at_the_last)
        assert "removes the rest" in cli("delete", "ann", "--for-good", "--apply", "--home", home).out
    change("delete", "ann", "--for-good")

    assert traces("secret-ann", home) == []


def test_nothing_goes_while_dsh_would_mind(cli, home, project, monkeypatch):
    logs = furnish(home, project)
    with hold_locks([logs["ann"].parent.with_name("ann-child")]):
        before = contents(home)
        assert "in use" in cli("delete", "ann", "--for-good", "--apply", "--home", home).out
    monkeypatch.setattr(writes, "_running_on", lambda home: "process 7")
    assert "Close process 7" in cli("delete", "ann", "--for-good", "--apply", "--home", home).out
    assert contents(home) == before


def test_only_one_session_can_be_named(cli, change, home, project):
    logs = furnish(home, project)
    change("delete", "bob")
    for target, words in (
        ("an", "ambiguous"),
        ("zed", "no session"),
        ("", "no session"),
        ("bob", "--for-good"),
        (home, "whole store"),
        (logs["ann"].parents[1], "whole store"),
    ):
        result = cli("delete", target, "--apply", "--home", home)
        assert (result.status, words in result.err) == (2, True), result


@pytest.mark.dsh
@pytest.mark.slow
def test_dsh_goes_on_after_a_delete_a_purge_and_a_clean(change, home, project):
    with WebDsh(home) as dsh:
        for shade, name in enumerate(("kept", "back", "gone")):
            dsh.create(name, project)
            assert dsh.say(name, f"secret-{name}", "Done.", images=[png(shade), png(9)]) is None
    stray = attach(home, 77)

    change("delete", "back")
    change("delete", "gone", "--for-good")
    change("clean")
    change("undo", "back")

    assert (traces("secret-gone", home), stray.exists()) == ([], False)
    assert len(list(home.glob("attachments/v1/objects/*/*"))) == 3
    found = judge(home, "kept", "back", "gone")
    assert {name: each.error for name, each in found.items()} == {"kept": None, "back": None, "gone": "not listed"}
    assert [len(images_in(found[name].request["messages"])) for name in ("kept", "back")] == [2, 2]


def test_several_sessions_go_as_one_change(change, home, project):
    furnish(home, project)
    before = contents(home)
    plan = change("delete", "ann-child", "bo", "ann")
    assert (plan["sessionIds"], sorted(plan["subAgents"])) == (["bob", "ann"], ["ann-child", "ann-grandchild"])
    assert (list(home.glob("sessions/*/*")), workspaces_of(home)) == ([], {str(project): []})
    assert len(change("undo", "bob")["changes"]) == 1
    assert contents(home) == before


def test_older_than_spares_what_is_pinned_scheduled_or_still_in_use(cli, change, home, root, project):
    for name in ("old", "pinned", "scheduled", "damaged", "parent"):
        log = chat(name, str(project))
        if name == "parent":
            child = log.sub_agent("busy-child", "Look")
            child.time = 4_000_000_000_000
            child.title("Lately")
            child.write(root)
        path = log.write(root)
        if name == "damaged":
            path.write_bytes(path.read_bytes() + b"something newer that cannot be read")
    write_registry(home, {}, pinnedSessionIds=["pinned"])
    write_schedules(home, "scheduled")
    assert "2 old sessions stay" in cli("delete", "--older-than", "2026-06-01", "--home", home).out

    assert change("delete", "--older-than", "2026-06-01")["sessionIds"] == ["old"]

    assert change("delete", "--older-than", "2026-06-01", "--for-good")["sessionIds"] == []
    for words in ([], ["pinned", "--older-than", "1d"], ["--older-than", "soon"]):
        assert cli("delete", *words, "--apply", "--home", home).status == 2
