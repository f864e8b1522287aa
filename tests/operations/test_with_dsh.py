"""The real DSH lists what was forked or rewound, and sends the model just what the plan said."""

import pytest

from dsh_triage.repair.request import conversation
from tests.changes.test_with_dsh import listed_titles
from tests.harness.judge import GATEWAY, WebDsh, add_gateway, judge, png
from tests.harness.logs import newest_log, read_rows, write_log
from tests.harness.model import bash
from tests.operations.stories import crash, found_in, queue, story, texts_of
from tests.repair.scenes import in_format, seen_by_the_model

pytestmark = [pytest.mark.dsh, pytest.mark.slow]


def rows_of(home, session_id):
    return read_rows(newest_log(next(home.glob(f"sessions/*/{session_id}"))))


def test_forks_and_rewinds_go_on(cli, tmp_path):
    home, project = tmp_path.resolve() / "home", tmp_path.resolve() / "project"
    add_gateway(home)
    with WebDsh(home) as dsh:
        dsh.create("real", project)
        dsh.create("relayed", project, GATEWAY)
        for name in ("real", "relayed"):
            for turn in (1, 2, 3):
                replies = bash(f"echo result-{turn}$(echo a)", f"reply-{turn}"), f"answer-{turn}"
                assert dsh.say(name, f"prompt-{turn}", *replies, images=[png(turn)]) is None
                if (name, turn) == ("real", 2):
                    theirs = dsh.ask("fork", id=name)
        dsh.command("real", "/compact", "summary-3")
    assert any(row["type"] == "compaction/summary" for row in rows_of(home, "real"))

    def run(*arguments):
        result = cli(*arguments, "--apply", "--json", "--home", home)
        assert result.status == 0, result
        return result.json

    def said(*turns):
        return {text for text in texts_of(*turns) if not text.startswith("call") and not text.endswith("b")}

    ours = run("fork", "real", "--turn", 2)
    (own_header, *own), (their_header, *their) = rows_of(home, ours["sessionId"]), rows_of(home, theirs)
    assert own_header | {"id": theirs, "createdAt": their_header["createdAt"]} == their_header
    assert own[:-1] == their[: len(own) - 1]
    assert own[-2]["type"] == "session/end-seed"

    result = next(row["seq"] for row in rows_of(home, "relayed") if row["type"] == "tool/result")
    run("rewind", "real", "--turn", 2)
    run("rewind", "relayed", "--seq", result)
    run("rewind", "relayed", "--turn", 2)
    expected = {ours["sessionId"]: said(1, 2), "real": said(1, 2), "relayed": said(1, 2) - {"result-1a"}}
    titles = {ours["sessionId"]: ours["title"]}
    in_crash = {"prompt-4", "reply-4", "call-4a"}
    for version in (0, 3, 4):
        for name in (f"turn-{version}", f"seq-{version}"):
            rows = in_format(
                queue(crash(story(name, project)), "prompt-5") if "turn" in name else crash(story(name, project)),
                version,
            )
            write_log(home / "sessions", rows)
            run("move", name, "--to", project)
        for turn, texts in ((2, texts_of(1, 2)), (4, texts_of(1, 2, 3) | in_crash | {"result-4a"})):
            fork = run("fork", f"turn-{version}", "--turn", turn)
            expected[fork["sessionId"]], titles[fork["sessionId"]] = texts, fork["title"]
        run("rewind", f"turn-{version}", "--turn", 1)
        run("rewind", f"seq-{version}", "--seq", [row["seq"] for row in rows if row["type"] == "tool/result"][-1])
        expected |= {f"turn-{version}": texts_of(1), f"seq-{version}": texts_of(1, 2, 3) | in_crash}

    assert titles.items() <= listed_titles(home, tmp_path).items()
    found = judge(home, *expected)
    assert {name: each.error for name, each in found.items()} == dict.fromkeys(expected)
    assert {name: found_in(each.sent) for name, each in found.items()} == expected


@pytest.mark.parametrize("version", [0, 2, 3, 4])
def test_dsh_takes_the_range_that_a_long_rewind_cites(cli, oracle, root, monkeypatch, version):
    monkeypatch.setattr(conversation, "_MOST_LISTED", 2)
    path = write_log(root, in_format(story(), version))

    assert cli("rewind", path, "--turn", 1, "--apply").status == 0

    assert found_in(str(seen_by_the_model(oracle.judge(path).events))) == texts_of(1)
