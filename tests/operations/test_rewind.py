import pytest

from dsh_triage.operations import rewind as rewinding
from tests.changes.homes import contents
from tests.harness.logs import read_rows, write_log
from tests.operations.stories import crash, in_view, play, queue, story, texts_of
from tests.repair.scenes import in_format


@pytest.fixture
def rewind(cli, root):
    def run(*arguments):
        result = cli("rewind", "story", *arguments, "--apply", "--json", "--home", root.parent)
        assert result.status == 0, result
        return result.json

    return run


def go_on(log, path, turn):
    """Plays one more turn after whatever has been appended to the stored log."""
    log.events[:] = read_rows(path)[1:]
    log.seqs[turn] = play(log, turn)
    write_log(path.parents[2], log.rows)


def test_the_plan_quotes_what_goes_and_writes_nothing(cli, root):
    story().write(root)
    before = contents(root.parent)

    result = cli("rewind", "story", "--turn", 2, "--home", root.parent)

    assert result.status == 1
    assert all(text in result.out for text in ('"prompt-3"', '"result-3b"', '"answer-3"', "not rolled back"))
    assert "prompt-2" not in result.out
    assert contents(root.parent) == before


@pytest.mark.parametrize("version", [0, 1, 2, 3, 4])
@pytest.mark.parametrize("crashed", [False, True])
def test_later_turns_leave_the_view_and_stay_in_the_log(cli, rewind, root, version, crashed):
    path = write_log(root, in_format(crash(story()) if crashed else story(), version))
    stored, before = path.read_bytes(), contents(root.parent)

    rewind("--turn", 1)

    assert in_view(root.parent, "story") == texts_of(1)
    assert path.read_bytes().startswith(stored)
    assert cli("interrupted", "--home", root.parent).status == 0
    assert not rewind("--turn", 1)["applied"]
    assert cli("undo", "story", "--apply", "--home", root.parent).status == 0
    assert contents(root.parent) == before


@pytest.mark.parametrize("compacted_after", [(1,), (2,), (3,), (1, 3), (2, 3, 4)])
def test_a_summary_of_later_turns_goes_and_gives_back_the_earlier_ones(rewind, root, compacted_after):
    story(turns=4, compacted_after=compacted_after).write(root)

    rewind("--turn", 2)

    summary = min(compacted_after)
    expected = texts_of(1, 2) if summary > 2 else {f"summary-{summary}"} | texts_of(*range(summary + 1, 3))
    assert in_view(root.parent, "story") == expected
    rewind("--turn", 1)
    assert in_view(root.parent, "story") == ({"summary-1"} if summary == 1 else texts_of(1))
    rewind("--turn", 0)
    assert in_view(root.parent, "story") == set()


def test_what_was_taken_back_stays_so(rewind, root):
    log = story(turns=4, compacted_after=(4,))
    path = log.write(root)
    rewind("--turn", 2)
    rewind("--seq", log.seqs[1]["result-a"])
    go_on(log, path, 5)
    go_on(log, path, 6)

    rewind("--turn", 5)
    assert in_view(root.parent, "story") == texts_of(1, 2, 5) - {"result-1a"}
    assert rewind("--turn", 3)["counts"] == {"message": 1, "reply": 2, "tool result": 2}
    assert in_view(root.parent, "story") == texts_of(1, 2) - {"result-1a"}
    assert not rewind("--seq", log.seqs[5]["prompt"])["applied"]


@pytest.mark.parametrize(
    ("what", "gone"),
    [
        ("prompt", {"prompt-2"}),
        ("answer", {"answer-2"}),
        ("result-a", {"result-2a"}),
        ("call-b", {"result-2b"}),
        ("reply", {"reply-2", "call-2a", "result-2a", "result-2b"}),
    ],
)
def test_one_message_goes_and_the_rest_stays(rewind, root, what, gone):
    log = story()
    log.write(root)

    rewind("--seq", log.seqs[2][what])

    assert in_view(root.parent, "story") == texts_of(1, 2, 3) - gone
    assert not rewind("--seq", log.seqs[2][what])["applied"]


@pytest.mark.parametrize("version", [0, 2, 3, 4])
def test_the_results_of_one_step_go_one_by_one(rewind, root, version):
    rows = in_format(story(), version)
    write_log(root, rows)

    for row in [row for row in rows if row["type"] == "tool/result"][:2]:
        rewind("--seq", row["seq"])

    assert in_view(root.parent, "story") == texts_of(1, 2, 3) - {"result-1a", "result-1b"}


def test_a_pruned_result_is_found_by_its_first_seq_and_belongs_to_its_first_turn(rewind, root):
    log = story()
    with log.turn("prompt-4"):
        log.prune(log.seqs[1]["result-a"], "result-1a, shorter")
        log.say("answer-4")
    log.write(root)

    rewind("--turn", 1)
    assert in_view(root.parent, "story") == texts_of(1)
    rewind("--seq", log.seqs[1]["result-a"])
    assert in_view(root.parent, "story") == texts_of(1) - {"result-1a"}


def test_a_torn_tail_an_open_compaction_and_a_queued_prompt_are_dealt_with(rewind, root):
    log = queue(crash(story()), "prompt-5")
    log.add("compaction/start", {"compactionId": "c", "turn": 4})
    path = log.write(root, compressed=False)
    path.write_bytes(path.read_bytes() + b'{"type":"tool/res')

    assert "1 queued message will not be sent." in rewind("--turn", 3)["remarks"]
    assert in_view(root.parent, "story") == texts_of(1, 2, 3)


def test_a_refused_turn_no_longer_blocks_once_it_is_rewound(cli, rewind, root, tmp_path):
    log = story(cwd=tmp_path)
    log.start_turn("prompt-4")
    log.start_step()
    log.end_step()
    log.end_turn("error", error={"code": "INVALID_REQUEST", "message": "Content Exists Risk"})
    log.write(root)
    assert "dsh-triage repair" in cli("check", "--home", root.parent).out

    rewind("--turn", 3)

    assert "dsh-triage repair" not in cli("check", "--home", root.parent).out


def test_what_cannot_be_done_is_explained(cli, root, monkeypatch):
    log = story(compacted_after=(2,))
    log.write(root)
    broken = story("broken")
    del broken.events[20]
    broken.write(root)
    monkeypatch.setattr(rewinding, "_MAX_RETOLD_CHARACTERS", 10)
    before = contents(root.parent)

    for arguments, words in (
        (("story", "--turn", 4), "has 3 turns"),
        (("story", "--turn", -1), "no turn -1"),
        (("story", "--turn", 1), "too long to be retold"),
        (("story", "--seq", 0), "not a message"),
        (("story", "--seq", log.surface[0]), "system message"),
        (("story", "--seq", log.seqs[1]["prompt"]), f"the summary at seq {log.summary}"),
        (("broken", "--turn", 1), "dsh-triage repair"),
        ((root, "--turn", 1), "whole store"),
    ):
        result = cli("rewind", *arguments, "--apply", "--home", root.parent)
        assert (result.status, words in result.err) == (2, True), result
    assert contents(root.parent) == before
