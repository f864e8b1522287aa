"""What DSH 0.2.2 and 0.2.3 write, and what merely looks newer. No DSH is asked."""

import shutil

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import generation_at
from tests.dsh.programs import chat, without_a_turn_end
from tests.harness.logs import read_rows, snapshot
from tests.store.test_database import take_over

CHILD = {
    "version": 3,
    "childId": "c",
    "childCreatedAt": 1,
    "mode": "continuable",
    "label": "Review",
    "name": "reviewer",
}
MARKER = "session-log-deepseek/delivery-accepted", {"sessionId": "source", "sessionFormatVersion": 4, "throughSeq": 1}
SEED_END = "session/end-seed", {"inherited": True}
SHAPES = {
    "named-child": lambda folder: chat("one", folder, ("subagent/catalog", CHILD)),
    "team-mode": lambda folder: chat("one", folder, ("team/mode", {"enabled": True})),
    "root-moved": lambda folder: chat("one", folder, ("workspace-root/change", {"cwd": str(folder.parent)})),
    "card": lambda folder: chat("one", folder, ("action-cards/decision", {"cardId": "k", "action": "a", "data": {}})),
    "parentless-fork": lambda folder: chat("one", folder, MARKER, SEED_END, isSeeded=True),
    "side": lambda folder: chat("one", folder, SEED_END, isSeeded=True, parentSession="source", origin="side"),
}
LOOKS_NEWER = {
    "type": lambda folder: chat("one", folder, ("tool/handed-over", {})),
    "version": lambda folder: chat("one", folder, ("subagent/catalog", {**CHILD, "version": 4, "team": "x"})),
    "mode": lambda folder: chat(
        "one", folder, *(("subagent/catalog", CHILD | each) for each in ({}, {"mode": "gone"}))
    ),
    "origin": lambda folder: chat("one", folder, origin="schedule"),
}


@pytest.fixture
def run(cli, root):
    return lambda command, *words: cli(command, "--home", root.parent, *words)


def codes(path):
    return [issue.code for issue in analyse(generation_at(path)).issues]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_of_a_later_release_is_sound(shape, run, root, tmp_path):
    SHAPES[shape](tmp_path).write(root)
    before = snapshot(root.parent)
    assert (run("check").status, run("repair", "--all", "--apply", "--allow-loss").status) == (0, 0)
    assert snapshot(root.parent) == before
    assert run("export", "one", "--format", "jsonl", "--redact", "-o", tmp_path / "shared.jsonl").status == 0
    assert not {"reviewer", "Review"} & set((tmp_path / "shared.jsonl").read_text().split('"'))
    assert run("check", tmp_path / "shared.jsonl", "--json").json["sessions"][0]["issues"] == []
    (new := tmp_path / "new").mkdir()
    assert (run("move", "one", "--to", new, "--apply").status, run("fork", "one", "--apply").status) == (0, 0)
    assert [entry["usable"] for entry in run("check", "--json").json["sessions"]] == [True, True]


@pytest.mark.parametrize("shape", [*SHAPES, *LOOKS_NEWER])
def test_a_repair_of_other_damage_keeps_it(shape, run, root, tmp_path):
    whole = (SHAPES | LOOKS_NEWER)[shape](tmp_path).rows
    path = without_a_turn_end((SHAPES | LOOKS_NEWER)[shape](tmp_path)).write(root)
    run("repair", "one", "--apply")
    assert read_rows(path) == whole


@pytest.mark.parametrize("shape", LOOKS_NEWER)
def test_what_looks_newer_is_not_judged_and_is_left_alone(shape, run, root, tmp_path):
    path = LOOKS_NEWER[shape](tmp_path).write(root)
    (entry,) = run("check", "--json").json["sessions"]
    assert (codes(path), entry["judged"], entry.get("verdict")) == (["looks-newer"], False, None)
    before = snapshot(root.parent)
    assert run("repair", "--all", "--apply", "--allow-loss").status == run("repair", "one", "--apply").status == 1
    assert snapshot(root.parent) == before


@pytest.mark.parametrize(
    ("events", "header", "code"),
    [
        ([("todo/writ", {})], {}, "unknown-event-type"),
        ([("assistant/chunk", {})], {}, "unknown-event-type"),
        ([("acme/note", {})], {}, "unknown-event-type"),
        ([], {"origin": "subagenu"}, "invalid-header"),
        ([("subagent/catalog", {**CHILD, "name": "lead"})], {}, "catalog-entry"),
        ([("subagent/catalog", CHILD), ("subagent/catalog", {**CHILD, "childId": "d"})], {}, "catalog-duplicate"),
        ([MARKER], {}, "delivery-wrong-session"),
    ],
)
def test_damage_does_not_pass_for_newer(events, header, code, root, tmp_path):
    assert codes(chat("one", tmp_path, *events, **header).write(root)) == [code]


def test_a_moved_session_leaves_its_changed_root_too(run, root, tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
    SHAPES["root-moved"](tmp_path / "old").write(root)
    run("move", "one", "--to", tmp_path / "new", "--apply")
    last = read_rows(next(root.glob("*/one/*.zstd")))[-1]
    assert (last["type"], last["data"]) == ("workspace-root/change", {"cwd": str(tmp_path / "new")})


def test_a_task_from_another_agent_was_said(run, root, tmp_path):
    log = chat("one", tmp_path)
    with log.turn():
        log.user("Review the till", "agent-message", form="relay", senderSessionId="lead")
    log.write(root)
    assert "Review the till" in run("grep", "--said", "till").out


def test_a_session_in_the_database_is_owned_up_to_and_never_changed(run, root, tmp_path):
    log = without_a_turn_end(chat("one", tmp_path))
    log.start_turn("Cut off, in the stale log.")
    log.write(root)
    take_over(root, "one", "two")
    for words in (["check"], ["ls"], ["du"], ["usage"], ["grep", "carts"], ["interrupted"], ["export", "one"]):
        result = run(*words)
        assert "2 sessions in its SQLite database" in result.out + result.err, words
    assert "SQLite" in run("ls", "--json").json["notSeen"][0]
    assert (run("check").status, run("interrupted").status, run("repair", "--all").status) == (0, 0, 0)
    assert "SQLite" in run("check", "two").err
    assert "one is left alone" in run("quarantine", "one").out
    before = snapshot(root.parent)
    for words in (["repair"], ["fork"], ["rewind"], ["delete"], ["quarantine"], ["move", "--to", root], ["resume"]):
        assert run(*words, "one", "--apply").status != 0, words
    assert snapshot(root.parent) == before


@pytest.mark.slow
def test_the_reference_homes_are_sound(corpus, cli, tmp_path):
    for case in sorted((corpus / "newer").iterdir()):
        home = shutil.copytree(case, tmp_path / case.name)
        before = snapshot(home)
        for entry in cli("check", "--home", home, "--json").json["sessions"]:
            assert (entry["verdict"], entry["issues"]) == ("opens", []), case.name
        cli("repair", "--home", home, "--all", "--apply")
        assert snapshot(home) == before, case.name
