import pytest

from dsh_triage.store.checkpoints import checkpoint_path
from tests.harness.logs import snapshot
from tests.repair.home.homes import blockers_by_id

LOG = "session.v4.jsonl.zstd"


def write_checkpoint(home, session_id, **identity):
    header, *events = home.rows(session_id)
    starts = [event for event in events if event["type"] == "turn/start"]
    turns = [
        {"turn": turn, "seq": start["seq"], "prompt": f"Question {turn}?", "response": f"Answer {turn}."}
        for turn, start in enumerate(starts, 1)
    ]
    record = {
        "identity": {"formatVersion": 4, "createdAt": header["createdAt"], "cwd": header["cwd"], **identity},
        "rows": {"turnOutline": {"ver": 2, "seq": len(events) - 1, "val": {"turns": turns}}},
    }
    home.write(checkpoint_path(home.path, session_id), {"version": 7, "record": record})


@pytest.mark.parametrize(
    ("name", "is_conflict"),
    [
        ("session.v4.jsonl.sync-conflict-20261201-101500-ABCDEFG.zstd", True),
        ("session.v4.jsonl (Ann's conflicted copy 2026-12-01).zstd", True),
        ("session.v4.jsonl-DESKTOP-4F2K.zstd", True),
        ("session.v4.jsonl 2.zstd", True),
        ("session.v4.jsonl（冲突副本）.zstd", True),
        ("session.v4.jsonl.zstd.bak", False),
        ("session.v4.jsonl.zstd.0123456789ab.tmp", False),
    ],
)
def test_a_longer_copy_takes_the_logs_place_unless_it_is_a_backup(home, cli, name, is_conflict):
    whole = home.keep_turns("one", 1)
    (home.folder("one") / name).write_bytes(whole)
    assert blockers_by_id(cli("check", "--json"))["one"] == (["conflict-copy"] if is_conflict else [])
    assert cli("repair", "one", "--apply").status == 0
    assert ((home.folder("one") / LOG).read_bytes() == whole) is is_conflict
    assert (home.folder("one") / name).exists() is not is_conflict


def test_a_copy_that_is_shorter_or_of_another_session_is_no_blocker(home, cli):
    home.keep_turns("one", 1)
    (home.folder("one") / "session.v4.jsonl 2.zstd").write_bytes((home.folder("one") / LOG).read_bytes())
    (home.folder("one") / "session.v4.jsonl 3.zstd").write_bytes((home.folder("two") / LOG).read_bytes())
    assert cli("check").status == 0


def test_where_both_went_on_the_plan_quotes_what_only_the_log_has(home, cli):
    longer = home.add_session("one", turns=3).write(home.root).read_bytes()
    own = home.add_session("one", turns=1)
    with own.turn("Typed on the laptop."):
        own.say("Fine.")
    own.write(home.root)
    (home.folder("one") / "session.v4.jsonl 2.zstd").write_bytes(longer)
    before = snapshot(home.path)
    plan = cli("repair", "one", "--apply")
    assert plan.status == 1 and "only with --allow-loss" in plan.out and "Typed on the laptop." in plan.out
    assert snapshot(home.path) == before
    assert cli("repair", "one", "--apply", "--allow-loss").status == 0
    *_, last_turn, note = home.rows("one")
    assert last_turn["data"]["turn"] == 3 and "The user said: Typed on the laptop." in str(note)


def test_a_rewind_that_the_copy_lacks_is_named_and_what_it_took_back_is_not_retold(home, cli):
    longer = home.add_session("one", turns=4).write(home.root).read_bytes()
    own = home.add_session("one", turns=1)
    for prompt in ("Keep this.", "Forget this."):
        with own.turn(prompt):
            own.say("Fine.")
    own.write(home.root)
    assert cli("rewind", "one", "--turn", 2, "--apply").status == 0
    (home.folder("one") / "session.v4.jsonl 2.zstd").write_bytes(longer)
    assert "has a rewind that the copy lacks" in " ".join(cli("repair", "one", "--allow-loss").out.split())
    assert cli("repair", "one", "--apply", "--allow-loss").status == 0
    note = str(home.rows("one")[-1])
    assert "Keep this." in note and "Forget this." not in note


def test_turns_that_only_the_checkpoint_knows_are_recalled_once(home, cli):
    write_checkpoint(home, "one")
    assert cli("check").status == 0
    home.keep_turns("one", 1)
    assert "the log lacks turn 2" in cli("check").out
    assert cli("repair", "one", "--apply").status == 1
    assert cli("repair", "one", "--apply", "--allow-loss").status == 0
    note = home.rows("one")[-1]["data"]["content"][0]["text"]
    assert "Question 2?" in note and "Answer 2." in note and "Question 1?" not in note
    assert cli("check").status == 0


def test_a_lost_reply_is_recalled_without_its_prompt(home, cli):
    write_checkpoint(home, "one")
    rows = home.rows("one")
    home.rewrite("one", rows[: max(at for at, row in enumerate(rows) if row["type"] == "assistant/message")])
    assert cli("repair", "one", "--apply", "--allow-loss").status == 0
    [note] = [row for row in home.rows("one") if "Answer 2." in str(row)]
    assert "Question 2?" not in str(note)


@pytest.mark.parametrize("identity", [{"createdAt": 1}, {"formatVersion": 3}], ids=str)
def test_the_checkpoint_of_another_log_shows_nothing(home, cli, identity):
    write_checkpoint(home, "one", **identity)
    home.keep_turns("one", 1)
    assert cli("check").status == 0


def test_a_checkpoint_that_cannot_be_read_is_named_and_left_alone(home, cli):
    path = checkpoint_path(home.path, "one")
    home.write(path, '{"version": 7, "rec')
    before = snapshot(home.path)
    for command in (["check"], ["repair", "one", "--apply", "--allow-loss"]):
        result = cli(*command)
        assert result.status == 0 and f"{path} cannot be read" in result.out
    assert snapshot(home.path) == before
