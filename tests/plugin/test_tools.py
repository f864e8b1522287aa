"""The plugin's tools and command, inside the real DSH."""

import json
import os
from pathlib import Path

import pytest

from dsh_triage.plugin.install import install
from tests.harness.logs import LogBuilder, read_rows
from tests.harness.model import Reply, call, user_texts
from tests.harness.recorder import Recorder
from tests.harness.runtime import wait_until
from tests.harness.systems import needs_linux
from tests.plugin.support import configured, warnings_of

pytestmark = [pytest.mark.dsh, pytest.mark.slow]

REPEAT = call("grep", pattern="round", path=".")
# The SDK has no way to type a command or to press Stop, so a tool does both to another session.
KEYBOARD = """
export const inject = ['agents', 'commands', 'tools']
export function apply(ctx) {
  ctx.tools.register({
    name: 'press', description: 'x', parameters: { type: 'object' },
    output: { schema: { type: 'object' }, render: (_, value) => [{ type: 'text', text: JSON.stringify(value) }] },
    async execute({ session, line }, { signal }) {
      const agent = ctx.agents.get(session)
      return line ? (await ctx.commands.execute(agent, line, [], signal)).result : (agent.cancel({ kind: 'user' }), {})
    },
  })
}
"""


def keyboard(folder):
    (folder / "keyboard.mjs").write_text(KEYBOARD)
    return {"insert": [{"id": "keyboard", "name": str(folder / "keyboard.mjs")}]}


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    base = tmp_path_factory.mktemp("plugin")
    install(base / "home", "sdk")
    (base / "work/dsh_triage").mkdir(parents=True)
    (base / "work/dsh_triage/__init__.py").write_text("raise SystemExit('a module of the workspace ran')")
    with Recorder(base / "home", base / "work", patch=[keyboard(base)]) as recorder:
        yield recorder


def answer(dsh, session_id, *replies):
    """The text and the error flag of the last tool result."""
    events = dsh.run(session_id, "Go.", *replies).events
    message = [event["data"]["message"] for event in events if event["type"] == "tool/result"][-1]
    return message["content"][0]["text"], message.get("isError", False)


def test_the_model_is_told_of_its_own_loop(dsh):
    text, _ = answer(dsh, "looping", *[REPEAT] * 4, call("loop_doctor_diagnose"))
    assert text.startswith("Loop-doctor diagnosis for session looping:")
    assert "[retry-storm/repeat:grep] turn 1: 4 consecutive identical grep calls" in text
    assert "repeat:grep" in json.dumps(dsh.model.requests[-1]["messages"][-1])
    assert "repeat:grep" in answer(dsh, "other", call("loop_doctor_diagnose", sessionId="looping", toTurn=1))[0]
    later, is_error = answer(dsh, "looping", call("loop_doctor_diagnose", fromTurn=2))
    assert "repeat:grep" not in later and not is_error


@pytest.mark.parametrize("session_id", ["nobody", "ask", "--all", ".", "$(touch ran)"])
def test_an_unknown_session_is_an_error(dsh, session_id):
    text, is_error = answer(dsh, "asker", call("loop_doctor_diagnose", sessionId=session_id))
    assert is_error and "unknown session" in text


def test_session_doctor_gives_the_commands_report_within_a_bound(dsh, root, capsys):
    from dsh_triage.cli.session_doctor import main

    def add_refused(numbers):
        for number in numbers:
            log = LogBuilder(f"sick-{number}")
            log.add("some/plugin-event", {})
            log.write(root)

    add_refused([0])
    assert main(["--sessions-root", str(root)]) == 1
    assert answer(dsh, "doctor", call("session_doctor", sessionsRoot=str(root))) == (
        capsys.readouterr().out.strip(),
        False,
    )
    assert answer(dsh, "doctor", call("session_doctor"))[0].startswith(f"session root: {dsh.root}\n")
    assert answer(dsh, "doctor", call("session_doctor", sessionsRoot="$(touch ran); x"))[1]
    assert not (dsh.workspace / "ran").exists()
    add_refused(range(1, 200))
    text, _ = answer(dsh, "doctor", call("session_doctor", sessionsRoot=str(root)))
    assert len(text) < 16_100 and "200 scanned" in text and "cut here" in text


def test_continue_submits_nothing(dsh):
    assert dsh.run("halted", "Begin.", Reply("No", status=400)).finish_reason == "error"
    dsh.model.queue(Reply("Going", ending="stall"), when="Begin.")
    press = call("press", session="halted", line="/continue")
    assert json.loads(answer(dsh, "hands", press)[0]) == {"kind": "success"}
    dsh.model.wait_for_stall()
    assert "already running" in answer(dsh, "hands", press)[0]
    dsh.model.release()
    dsh.wait_for_event("halted", "turn/end", 2)
    assert read_rows(dsh.folder("halted"))[-1]["data"]["reason"] == {"kind": "completed"}
    failed, continued = (texts for texts in map(user_texts, dsh.model.requests) if "Begin." in texts)
    assert continued == failed
    assert json.loads(answer(dsh, "hands", press)[0]) == {"kind": "error", "text": "There is nothing to continue."}


def test_a_service_that_dsh_lacks_turns_off_only_its_own_feature(tmp_path):
    patch = [{"id": "commands", "disabled": True}, configured(guard="shout")]
    with Recorder(tmp_path / "home", tmp_path / "work", patch=patch) as dsh:
        assert answer(dsh, "s", call("session_doctor"))[0].startswith("session root")
        assert sorted(warnings_of(dsh)) == [
            "[dsh-triage] turned off /continue: this DSH has no commands",
            "[dsh-triage] turned off the guard: `guard` must be nudge, ask or off",
        ]


def test_thresholds_come_from_the_config(tmp_path):
    with Recorder(tmp_path / "home", tmp_path / "work", patch=[configured(thresholds={"repeat_calls": 5})]) as dsh:
        text, is_error = answer(dsh, "s", *[REPEAT] * 4, call("loop_doctor_diagnose"))
        assert "retry-storm" not in text and not is_error
        assert "retry-storm" in answer(dsh, "t", *[REPEAT] * 5, call("loop_doctor_diagnose"))[0]


@needs_linux("a script stands in for Python, and /proc shows it")
def test_cancelling_stops_the_child_process(tmp_path):
    slow, pid_file = tmp_path / "slow", tmp_path / "pid"
    slow.write_text(f"#!/bin/sh\necho $$ > {pid_file}\nexec sleep 120\n")
    slow.chmod(0o700)
    patch = [configured(python=os.fspath(slow)), keyboard(tmp_path)]
    with Recorder(tmp_path / "home", tmp_path / "work", patch=patch) as dsh:
        dsh.begin("waiting", "Check.", call("session_doctor"))
        process = Path("/proc", wait_until(lambda: pid_file.exists() and pid_file.read_text().strip(), "the child"))
        assert process.exists()
        answer(dsh, "hands", call("press", session="waiting"))
        wait_until(lambda: not process.exists(), "the child to end", timeout=30)


def test_a_later_entry_that_replaces_the_config_leaves_the_tools_working(tmp_path):
    install(tmp_path / "home", "sdk")
    patch = [{"id": "dsh-triage", "config": {"thresholds": {"repeat_calls": 2}}}]
    with Recorder(tmp_path / "home", tmp_path / "work", patch=patch) as dsh:
        text, _ = answer(dsh, "s", REPEAT, REPEAT, call("loop_doctor_diagnose"))
    assert "2 consecutive identical grep calls" in text
