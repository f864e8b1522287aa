import json
import os
import shutil

import pytest

from dsh_triage.changes import writes
from dsh_triage.errors import TriageError
from dsh_triage.operations.cleanup.clean import apply_clean, plan_clean
from dsh_triage.store.home import Store
from tests.changes.homes import chat, contents, family, files_in
from tests.harness.logs import snapshot, write_log
from tests.operations.cleanup.samples import attach, furnish, session
from tests.repair.scenes import in_format


def kinds(plan):
    return {each["kind"]: each["count"] for each in plan["frees"]}


def test_du_accounts_for_every_byte_once(cli, change, home, project):
    family(home)
    session(home, "ann", project, (1,))
    change("rewind", "ann", "--turn", 0)
    stored = home / "attachments/v1/file-objects/aa" / ("a" * 64)
    named = home / "attachments/v1/files/aa" / ("a" * 64) / "notes.txt"
    for path in (stored, named):
        path.parent.mkdir(parents=True)
    stored.write_bytes(b"x" * 1000)
    os.link(stored, named)
    before = snapshot(home)

    use = cli("du", "--json", "--home", home).json

    counts = {key: use[key]["count"] for key in ("logs", "oldGenerations", "attachments", "checkpoints", "backups")}
    assert counts == {"logs": 3, "oldGenerations": 1, "attachments": 2, "checkpoints": 2, "backups": 1}
    assert use["totalBytes"] == sum(len(content or b"") for content in before.values()) - 1000
    assert {each["project"] for each in use["projects"]} == {"/home/dev/shop", str(project)}
    assert "older logs" in cli("du", "--home", home).out
    assert snapshot(home) == before


def test_clean_frees_only_what_no_log_and_no_record_needs(cli, change, home, project):
    session(home, "kept", project, (1,))
    for shade, name in enumerate(("deleted", "quarantined", "removed"), 2):
        path = session(home, name, project, (shade,))
    shutil.rmtree(path.parent)
    before = files_in(home)
    change("delete", "deleted")
    change("quarantine", "quarantined")
    change("rewind", "kept", "--turn", 0)
    change("undo", "kept")
    planned = snapshot(home)
    assert cli("clean", "--home", home).status == 1
    assert snapshot(home) == planned

    plan = change("clean")

    assert (kinds(plan), plan["noLongerUndoable"]) == ({"undone": 1}, [])
    assert "(removed)" in plan["heldBack"][0]
    plan = change("clean", "--missing")
    assert (kinds(plan), "(removed)" in plan["takenForGone"][0]) == ({"checkpoints": 1, "attachments": 1}, True)
    assert not change("clean")["applied"]
    change("undo", "--all")
    gone = {path.name for path in before.keys() - files_in(home).keys()}
    assert gone == {"removed.json", attach(home, 4).name}


def test_backups_go_on_request_with_their_attachments_but_a_quarantine_stays(change, home, project):
    for shade, name in enumerate(("deleted", "quarantined")):
        session(home, name, project, (shade,))
    change("delete", "deleted")
    change("quarantine", "quarantined")
    assert kinds(change("clean", "--backups", 1)) == {}

    plan = change("clean", "--backups", 0)

    assert kinds(plan) == {"backups": 1, "attachments": 1}
    assert [(each["action"], each["sessionIds"]) for each in plan["noLongerUndoable"]] == [("delete", ["deleted"])]
    assert [each["action"] for each in change("undo", "--all")["changes"]] == ["quarantine"]


def test_newer_turns_that_a_forced_undo_kept_are_not_taken_for_waste(change, home, project):
    path = session(home, "ann", project)
    change("rewind", "ann", "--turn", 0)
    path.write_bytes(path.read_bytes() + b"newer")
    change("undo", "ann", "--force")

    assert kinds(change("clean")) == {}
    assert len(change("clean", "--backups", 0)["newerTurnsLost"]) == 1


def test_an_old_generation_goes_on_request_and_only_if_nothing_is_lost(change, home, root):
    for name in ("upgraded", "diverged", "damaged", "changed"):
        log = chat(name, "/home/dev/shop")
        old = in_format(log, 3)
        if name == "diverged":
            old[-1] = old[-1] | {"time": old[-1]["time"] + 5000}
        write_log(root, old)
        log.add("session/end-seed", {})
        if name == "damaged":
            log.add("unknown/type", {})
        log.write(root)
    change("rewind", "changed", "--turn", 0)
    assert kinds(change("clean")) == {}

    change("clean", "--generations")

    assert {path.parent.name for path in root.glob("*/*/session.v3*")} == {"diverged", "damaged", "changed"}


@pytest.mark.parametrize("obstacle", ["flipped", "cut", "in a backup", "running", "another root"])
def test_attachments_are_left_alone_when_there_is_doubt(change, home, project, monkeypatch, obstacle):
    path, unused = furnish(home, project)["bob"], attach(home, 9)
    stored = path.read_bytes()
    if obstacle == "running":
        monkeypatch.setattr(writes, "_running_on", lambda home: "process 7")
    elif obstacle == "another root":
        patch = [{"id": "session-persistence-jsonl", "config": {"root": "./logs"}}]
        (home / "cordis.patch.yml").write_text(json.dumps(patch), encoding="utf-8")
    else:
        path.write_bytes(stored[:-9] if obstacle == "cut" else stored[:-9] + b"\xff" + stored[-8:])
        if obstacle == "in a backup":
            change("quarantine", "bob")

    assert "left alone" in change("clean")["heldBack"][0]
    assert unused.exists()


def test_the_logs_of_another_root_and_of_other_buckets_count(cli, home, project, tmp_path):
    bucket = session(home, "ann", project).parents[1]
    session(home, "bob", tmp_path, (1,))
    shutil.move(session(home, "cy", project / "cy", (2,)).parents[1], tmp_path / "other" / "--cy--")
    patch = [{"id": "session-persistence-jsonl", "config": {"root": str(tmp_path / "other")}}]
    (home / "cordis.patch.yml").write_text(json.dumps(patch), encoding="utf-8")

    plan = cli("clean", "--json", "--sessions-root", bucket).json

    assert (plan["frees"], plan["heldBack"]) == ([], [])


def test_an_attachment_that_finds_a_use_after_the_plan_stays(home, root, project):
    attach(home, 1)
    plan = plan_clean(Store(home, root))
    session(home, "ann", project, (1,))
    before = contents(home)

    with pytest.raises(TriageError, match="has changed since the plan"):
        apply_clean(plan)
    assert contents(home) == before
