import shutil

import pytest

from dsh_triage.demo.downgrade import downgrade
from dsh_triage.demo.files import write_log
from tests.history.samples import begun, save, talk

REPLY = "It took a while, but the 购物车 is mended, and the 购物车 has a test."


def hits(run, *words):
    sessions = run("grep", "--said", "--json", *words).json["sessions"]
    return [(each["sessionId"], hit["turn"], hit["role"]) for each in sessions for hit in each["hits"]]


@pytest.mark.parametrize("version", [0, 3, 4])
def test_a_message_is_one_dated_hit_and_nothing_else_is_searched(run, root, version):
    log = begun("one", title="购物车")
    with log.turn("Mend the 购物车."):
        log.use("bash", {"command": "cat 购物车"}, "购物车", reasoning="购物车")
        log.say(REPLY)
    save(root, log, version)
    assert hits(run, "购物车") == [("one", 1, "reply"), ("one", 1, "prompt")]
    result = run("grep", "--said", "购物车")
    assert result.status == 1
    assert "  2026-05-01 12:00  turn 1   prompt  Mend the 购物车.\n" in result.out


def test_a_reply_that_exists_only_as_chunks_is_found_across_them(run, root):
    rows = downgrade(talk(begun("one"), reply=REPLY).rows, 0)
    write_log(root, rows[: [row["type"] for row in rows].index("assistant/message")])
    assert hits(run, "while, but the 购物车 is") == [("one", 1, "reply")]


def test_forks_copies_and_generations_repeat_no_hit(run, root):
    log = talk(begun("one"), reply=REPLY)
    save(root, log, 3)
    folder = save(root, log).parent
    shutil.copytree(folder, root / "--other--" / "one")
    save(root, talk(log.fork("fork"), reply=REPLY))
    assert hits(run, "mended", "--all-generations") == [("fork", 2, "reply"), ("one", 1, "reply")]
    assert hits(run, "mended", "fork") == [("fork", 2, "reply"), ("fork", 1, "reply")]


def test_the_other_flags_hold(run, root):
    save(root, talk(talk(begun("one"))))
    assert run("grep", "--said", "-l", "hello").out == "one\n"
    assert "… 3 more" in run("grep", "--said", "--limit", "1", "hello").out
    assert run("grep", "--said", "-s", "hello").status == 0
    assert "takes no --filter" in run("grep", "--said", "-f", "is:reply", "hello").err
