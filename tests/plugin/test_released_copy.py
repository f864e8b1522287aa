"""A copy that release 0.2.0 put in a profile goes on calling whichever dsh-triage its Python has now."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.logs import LogBuilder

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="it needs Node.js")

HERE = Path(__file__).parent


@pytest.fixture
def old_plugin(tmp_path, root):
    shutil.unpack_archive(HERE / "stored" / "package-0.2.0.zip", tmp_path / "copy")

    def call(name, **body):
        words = [tmp_path / "copy" / "dsh-triage.mjs", root.parent, json.dumps({"python": sys.executable}), name]
        command = ["node", HERE / "stand-in-dsh.mjs", *words, json.dumps(body)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return call


def talk(tmp_path, session_id):
    log = LogBuilder(session_id, cwd=str(tmp_path))
    with log.turn("Hello."):
        log.say("Hello to you.")
    return log


def test_its_card_gets_every_field_that_it_shows_and_repairs(old_plugin, tmp_path, root):
    log = talk(tmp_path, "filtered")
    log.start_turn("Something rude.")
    log.start_step()
    log.end_step()
    log.end_turn("error", error={"code": "INVALID_REQUEST", "status": 400, "message": "Content Exists Risk"})
    log.write(root)
    found = old_plugin("examine", sessionId="filtered")
    (cause,), step, quote = found["causes"], found["steps"][0], found["quotes"][0]
    assert (cause["code"], cause["trouble"], found["needsDshStopped"]) == ("content-refused", "send", False)
    assert all([cause["meaning"], step["summary"], found["loss"], quote["noun"]]) and "rude" in quote["text"]
    texts = [cause["detail"], cause["remedy"], step["remarks"], found["reason"], found["command"]]
    assert all(isinstance(text, str) for text in texts)
    assert old_plugin("repair", sessionId="filtered", plan=found["plan"], allowLoss=False)["error"]
    assert old_plugin("repair", sessionId="filtered", plan=found["plan"], allowLoss=True) == {}
    assert old_plugin("examine", sessionId="filtered")["causes"] == []


def test_its_marks_tools_and_guard_work(old_plugin, tmp_path, root):
    log = LogBuilder("cut-off", cwd=str(tmp_path))
    log.start_turn("Build.")
    for _ in range(6):
        log.use("bash", {"command": "make"}, "no rule to make target", error="FAILED")
    log.write(root)
    assert old_plugin("interrupted") == {"ids": ["cut-off"]}
    assert old_plugin("session_doctor")["report"]
    assert "make" in old_plugin("loop_doctor_diagnose", sessionId="cut-off", fromTurn=1)["report"]
    loop, *_ = old_plugin("detect", events=log.events)
    assert (loop["session"], loop["turn"]) == ("s", 1) and "make" in loop["account"]
