"""The live guard, inside the real DSH. Its question card is in tests/web."""

import json
import sys

import pytest

from dsh_triage.cli.live_guard import answers
from dsh_triage.settings import Thresholds
from tests.harness.logs import read_rows
from tests.harness.model import Reply, call, user_texts
from tests.harness.recorder import Recorder
from tests.harness.runtime import wait_until
from tests.harness.systems import needs_posix
from tests.operations.resume.crashes import HALF_DONE
from tests.plugin.support import configured, warnings_of

pytestmark = [pytest.mark.dsh, pytest.mark.slow]

TO_AND_FRO = [call("glob", pattern="*.left"), call("glob", pattern="*.right")]
SAME = call("glob", pattern="*.same")


def heard(dsh, session_id):
    """Who spoke to the model about repeating itself."""
    dsh.wait_for_event(session_id, "turn/end")
    kinds = [
        row["data"]["source"]["kind"] for row in read_rows(dsh.folder(session_id)) if row["type"] == "user/message"
    ]
    return [kind for kind in kinds if kind in ("dsh-triage-guard", "repeat-tool-reminder")]


def play_until_nudged(dsh, name):
    """The guard does not wait for its detectors, and on a busy machine they take a while to start."""
    for number in range(50):
        assert dsh.run(f"{name}-{number}", "Look.", *TO_AND_FRO * 6).finish_reason == "completed"
        if spoken := heard(dsh, f"{name}-{number}"):
            return spoken
    return []


@pytest.mark.parametrize("mode", ["nudge", "ask"])
def test_the_model_is_told_once_and_not_what_dsh_has_told_it(tmp_path, mode):
    """In this profile there is nobody to ask."""
    with Recorder(tmp_path / "home", tmp_path / "work", patch=[configured(guard=mode)]) as dsh:
        assert play_until_nudged(dsh, "looping") == ["dsh-triage-guard"]
        (nudge,) = (text for text in user_texts(dsh.model.requests[-1]) if "going in circles" in text)
        assert "glob" in nudge
        dsh.run("same", "Look.", *[SAME] * 7)
        assert heard(dsh, "same") == ["repeat-tool-reminder"] * 2
        dsh.run("varied", "Look.", *(call("glob", pattern=f"*.{number}") for number in range(2)))
        assert heard(dsh, "varied") == [] and warnings_of(dsh) == []


def test_it_is_off_unless_asked_for(tmp_path):
    with Recorder(tmp_path / "home", tmp_path / "work", patch=[configured(python=str(tmp_path / "absent"))]) as dsh:
        dsh.run("looping", "Look.", *TO_AND_FRO * 3)
        assert heard(dsh, "looping") == [] and warnings_of(dsh) == []


def test_turns_go_on_when_the_detectors_fail(tmp_path):
    patch = [configured(guard="nudge", thresholds={"no_such_threshold": 1})]
    with Recorder(tmp_path / "home", tmp_path / "work", patch=patch) as dsh:
        for count in (1, 2, 3):
            wait_until(lambda count=count: len(warnings_of(dsh)) >= count, "the detectors to fail")
            assert dsh.run("s", "Look.", *TO_AND_FRO).finish_reason == "completed"
        assert len(warnings := warnings_of(dsh)) == 3
    assert "no_such_threshold" in warnings[0] and "until DSH restarts" in warnings[-1]


@needs_posix("a script stands in for Python")
def test_turns_go_on_when_the_detectors_never_answer(tmp_path):
    mute = tmp_path / "mute"
    mute.write_text(f"#!{sys.executable}\nimport sys\nsys.stdin.read()\n", encoding="utf-8")
    mute.chmod(0o700)
    with Recorder(tmp_path / "home", tmp_path / "work", patch=[configured(guard="ask", python=str(mute))]) as dsh:
        assert dsh.run("s", "Look.", *TO_AND_FRO * 4).finish_reason == "completed"


@needs_posix("the stand-in for bash starts no job")
def test_an_agent_that_polls_a_running_job_is_left_alone(tmp_path):
    with Recorder(tmp_path / "home", tmp_path / "work", patch=[configured(guard="nudge")]) as dsh:
        assert play_until_nudged(dsh, "looping")
        job = call("bash", description="Build", command=HALF_DONE, run_in_background=True)
        dsh.begin("polling", "Build.", job, Reply(calls=SAME.calls, ending="stall"))
        dsh.wait_for_event("polling", "job/registered")
        (job_id,) = (
            row["data"]["jobId"] for row in read_rows(dsh.folder("polling")) if row["type"] == "job/registered"
        )
        dsh.model.queue(*[call("job_output", job_id=job_id)] * 6, when="Build.")
        dsh.model.release()
        assert "dsh-triage-guard" not in heard(dsh, "polling")
        rows = read_rows(dsh.folder("polling"))
        polls = [json.dumps(row["data"]) for row in rows if row["type"] == "tool/result"][2:]
        assert len(polls) == 6 and all("running" in poll for poll in polls)
    lines = [{"session": "s", "turn": 1, "cwd": ""}, *({"session": "s", "event": row} for row in rows[1:])]
    assert list(answers((json.dumps(line).encode() for line in lines), Thresholds())) == []
