import subprocess
import sys
from pathlib import Path

import pytest

from dsh_triage.cli import session_doctor
from dsh_triage.demo.downgrade import downgrade
from tests.harness.logs import snapshot, write_log
from tests.rules.examples import EXAMPLES
from tests.rules.store_examples import short_log


@pytest.fixture
def doctor(capsys):
    def run(*arguments):
        status = session_doctor.main([str(argument) for argument in arguments])
        return status, capsys.readouterr().out.splitlines()

    return run


def late_log(count=1):
    log = short_log("late")
    for _ in range(count):
        log.add("request/context", {"provider": "p", "model": "m"})
    return log


def test_the_json_has_the_contracted_keys(root, cli, monkeypatch):
    late_log().write(root)
    monkeypatch.chdir(root.parent)
    result = cli("check", "--sessions-root", "sessions", "--json")
    (entry,) = result.json["sessions"]
    assert result.status == 1
    assert result.json | {"sessions": [], "notLookedAt": []} == {
        "sessionsRoot": "sessions",
        "rulesOf": "0.2.1-rc.2",
        "dshStarts": None,
        "storeIssues": [],
        "problems": [],
        "notLookedAt": [],
        "sessions": [],
    }
    assert [(each["code"], each["fix"]) for each in entry.pop("problems")][:1] == [("turn-scope", "repair")]
    assert entry | {"issues": [], "blockers": []} == {
        "sessionDir": "late",
        "judgedBy": "rules",
        "workspace": "--home-dev-shop--",
        "file": str(Path("sessions/--home-dev-shop--/late/session.v4.jsonl.zstd")),
        "version": 4,
        "compressed": True,
        "sessionId": "late",
        "cwd": "/home/dev/shop",
        "title": "Hello",
        "eventCount": 12,
        "readable": True,
        "verdict": "refused",
        "judged": True,
        "issues": [],
        "warnings": [],
        "usable": False,
        "blockers": [],
    }
    assert [entry["issues"][0][key] for key in ("code", "seq", "line", "type")] == [
        "turn-scope",
        11,
        13,
        "request/context",
    ]


def test_only_the_highest_generation_is_checked_unless_asked(root, cli, folders_are_there):
    write_log(root, downgrade(late_log().rows, 3))
    short_log("late").write(root)
    assert cli("check", root).status == 0
    everything = cli("check", root, "--all-generations", "--json")
    assert (everything.status, [entry["version"] for entry in everything.json["sessions"]]) == (1, [4, 3])


def test_session_doctors_text(root, doctor):
    short_log().write(root)
    assert doctor("--home", root.parent) == (
        0,
        [
            f"session root: {root}",
            "sessions: 1 scanned, 0 with reader-incompatible signatures",
            "all scanned generations match the supported reader rules",
        ],
    )
    path = late_log(10).write(root)
    status, lines = doctor("--home", "/nowhere", "--sessions-root", root)
    assert (status, len(lines), lines[-1]) == (1, 15, "  … 2 more")
    assert lines[1:7] == [
        "sessions: 2 scanned, 1 with reader-incompatible signatures",
        "",
        "✗ --home-dev-shop--/late",
        f"  file: {path}",
        "  events: 21, version: 4",
        "  - seq 11 request/context: turn-scope: request/context outside an open turn: turn 1 ended at seq 10",
    ]


def test_session_doctor_writes_nothing_and_loads_no_explorer(root, user_home):
    late_log().write(root)
    before = snapshot(root.parent), snapshot(user_home)
    command = [sys.executable, "-X", "importtime", "-m", "dsh_triage.cli.session_doctor", "--sessions-root", root]
    done = subprocess.run(command, capture_output=True, text=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert (done.returncode, "zstandard" in imported, imported & {"textual", "rich"}) == (1, True, set())
    assert (snapshot(root.parent), snapshot(user_home)) == before


def test_an_empty_root_is_clean_and_a_missing_one_is_an_error(root, cli):
    assert cli("check", "--sessions-root", root).status == 0
    missing = cli("check", "--sessions-root", root / "gone")
    assert (missing.status, "does not exist" in missing.err) == (2, True)
    assert "--demo" in cli("check").err


def test_a_newer_format_is_never_healthy(root, cli):
    EXAMPLES["unsupported-version"](root)
    assert ": not judged" in cli("check", root).out
    assert cli("check", root, "--json").json["sessions"][0]["judged"] is False


def test_log_text_cannot_reach_the_terminal(root, cli):
    log = short_log()
    log.title("\x1b]0;owned\x07\u202e\ud83d")
    log.add("\x1b[2J\x9b\nfake line", {})
    log.write(root)
    for arguments in ([], ["--json"]):
        printed = cli("check", root, *arguments).out
        assert not set(printed) & set("\x1b\x07\x9b\u202e\ud83d")
        assert "\nfake line" not in printed
    assert cli("check", root, "--json").json["sessions"][0]["issues"][0]["type"] == "\x1b[2J\x9b\nfake line"


def test_a_closed_pipe_ends_quietly(root):
    late_log(900).write(root)
    command = [sys.executable, "-m", "dsh_triage", "check", root, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
        program.stdout.close()
        assert program.stderr.read() == b""


def test_logs_that_dsh_has_just_written_are_clean(recorded, cli, oracle):
    result = cli("check", recorded.root, "--json")
    assert result.status == 0
    for entry in result.json["sessions"]:
        assert entry["eventCount"] == len(oracle.read(recorded.folder(entry["sessionId"])).events)
