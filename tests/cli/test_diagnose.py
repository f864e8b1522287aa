import random
import re
from datetime import UTC, datetime

import pytest

from dsh_triage import api
from dsh_triage.settings import settings_path
from tests.detours.support import bash, grep, prompt, session, use
from tests.harness.logs import snapshot


@pytest.fixture
def diagnose(root, cli):
    return lambda *words: cli("diagnose", "--sessions-root", root, *words)


@pytest.fixture
def looping(root):
    log = session(*[grep()] * 4, lambda log: log.wait(7200), prompt(), prompt(), *[bash("ls")] * 3, name="looping")
    log.write(root)
    return log


def test_json_has_the_keys_of_loop_doctor(diagnose, looping, root):
    before = snapshot(root.parent)
    result = diagnose("looping", "--turns", "1", "--json")
    (signal,), (suggestion,) = result.json["signals"], result.json["suggestions"]
    assert (result.status, result.json["sessionId"]) == (1, "looping")
    assert result.json["summary"] == "1 detour(s), 1 suggestion(s); apply only after human review."
    assert signal.pop("cost")["calls"] == 3
    assert signal == {
        "kind": "retry-storm",
        "sub": "repeat:grep",
        "turn": 1,
        "metric": 4,
        "metricUnit": "calls",
        "detail": "4 consecutive identical grep calls",
        "evidenceCount": 4,
        "evidenceSeqs": [event["seq"] for event in looping.events if event["type"] == "tool/call"][:4],
    }
    assert (suggestion["id"], suggestion["fixPatternId"]) == ("retry-storm:1:repeat:grep", "retry-storm-repeat")
    expected = {"before": 3, "after": 2, "avoided": 1, "verified": True, "simulated": False, "unit": "calls"}
    assert suggestion["replay"].items() >= expected.items()
    assert snapshot(root.parent) == before


def test_text_layout(diagnose, looping):
    lines = diagnose("looping").out.splitlines()
    assert lines[:3] == [
        "Loop-doctor diagnosis for session looping:",
        "2 detour(s), 1 suggestion(s) (1 replay-verified); apply only after human review.",
        "- [retry-storm/repeat:grep] turn 1: 4 consecutive identical grep calls (4 evidence events)",
    ]
    assert re.fullmatch(r"- suggestion \[retry-storm-repeat\] \(prompt, 80%\): .+ — .+ \[replay-verified\]", lines[4])
    assert len(lines) == 5, "the guard would not have stopped the second loop, so nothing is suggested for it"


def test_a_clean_session_gives_one_line(diagnose, root):
    session(grep(), name="clean").write(root)
    result = diagnose("clean")
    assert (result.status, result.out) == (0, "Loop-doctor diagnosis for session clean: no detours found.\n")


def test_narrowing(diagnose, looping):
    middle = datetime.fromtimestamp(looping.header["createdAt"] / 1000 + 3600, UTC).isoformat()

    def turns(*words):
        return [signal["turn"] for signal in diagnose("looping", "--json", *words).json["signals"]]

    assert turns("--turns", "2..7") == turns("--turns", "3..") == turns("--since", middle) == [3]
    assert turns("--turns", "..2") == turns("--until", middle) == [1]
    assert turns("--turns", "2") == turns("--until", "2001-01-01") == []


def test_the_session_of_the_shell_is_the_default(diagnose, looping, monkeypatch):
    assert "DSH_SESSION_ID" in diagnose().err
    monkeypatch.setenv("DSH_SESSION_ID", "looping")
    assert diagnose("--json").json["sessionId"] == "looping"


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["loopign"], "looping"),
        (["loop"], "looping, loopy"),
        (["looping", "--turns", "7..3"], "--turns"),
        (["looping", "--turns", "x"], "--turns"),
        (["looping", "--since", "soon"], "--since"),
        (["looping", "--threshold", "repeats=2"], "repeats"),
        (["looping", "--threshold", "repeat_calls=many"], "many"),
    ],
)
def test_errors_name_the_cause(diagnose, looping, root, words, named):
    session(name="loopy").write(root)
    result = diagnose(*words)
    assert (result.status, result.out) == (2, "")
    assert named in result.err


def test_a_file_that_is_no_log_is_not_called_clean(diagnose, tmp_path):
    (tmp_path / "notes.txt").write_text("hello\n")
    assert diagnose(tmp_path / "notes.txt").status == 2


def test_the_command_line_wins_over_the_settings(diagnose, looping):
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text("[thresholds]\nrepeat_calls = 5\n")
    assert diagnose("looping").status == 0
    assert diagnose("looping", "--threshold", "repeat_calls=3").status == 1


def test_all_ranks_by_waste(diagnose, looping, root):
    session(*[grep()] * 20, name="worst").write(root)
    session(name="clean").write(root)
    ranked = [each["sessionId"] for each in diagnose("--all", "--json").json["sessions"]]
    assert ranked == ["worst", "looping", "clean"]
    result = diagnose("--all")
    assert (result.status, re.findall(r"\d\. (\w+)", result.out)) == (1, ["worst", "looping"])


@pytest.mark.slow
def test_a_thousand_detours_fit_in_a_short_report(diagnose, root):
    session(*(step for n in range(1000) for step in [use("工具" * 200, n=n)] * 3), name="many").write(root)
    text = diagnose("many").out
    shown = text.count("\n- [retry-storm/")
    assert len(text) < 4000
    assert shown > 0
    assert f"{1000 - shown} more detour(s) left out" in text


def test_log_text_cannot_reach_the_terminal(diagnose, root):
    session(*[use("\x1b[2J\n- [fake]", "\x1b]0;title\x07", command="\x9b")] * 3, name="hostile").write(root)
    for flags in ([], ["--details"], ["--json"], ["--all"]):
        assert not re.search("[\x1b\x07\x9b]|\n- \\[fake", diagnose("hostile", *flags).out)


def test_progress_is_told_within_one_long_log(root):
    log, noise = session(), random.Random(1)
    with log.turn("read on"):
        for _ in range(200):
            log.use("read", {}, noise.randbytes(20_000).hex())
    told = []
    api.diagnose(api.select([log.write(root)]), progress=lambda done, total: told.append(done / total))
    assert told == sorted(told) and any(0 < share < 1 for share in told)
