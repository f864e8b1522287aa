"""Restoring at start-up, by killing and restarting the real DSH."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from dsh_triage.plugin.install import install
from dsh_triage.plugin.partial import read_partial_reply
from tests.harness.logs import LogBuilder, snapshot
from tests.harness.model import Reply, bash, call, user_texts
from tests.harness.recorder import Recorder
from tests.harness.runtime import kill_dsh, start_dsh, wait_until
from tests.operations.resume.crashes import CHILD_PROMPT, HALF_DONE, Scene, delegate

pytestmark = [pytest.mark.dsh, pytest.mark.slow]

PRESETS = """
export const inject = ['agentPresets']
export function apply(ctx) {
  ctx.agentPresets.register({ id: 'plain', plugins: [] })
  const persona = { id: 'persona', name: '@deepseek-ai/dsh-persona', config: { prefix: 'You write verse.' } }
  ctx.agentPresets.register({ id: 'poet', plugins: [persona] })
}
"""
# This profile does not watch its patch file, so a tool does what a change of config would.
RELOADER = """
export const inject = ['loader', 'tools']
export function apply(ctx) {
  ctx.tools.register({
    name: 'reload', description: 'x', parameters: { type: 'object' },
    output: { schema: { type: 'object' }, render: () => [{ type: 'text', text: 'done' }] },
    async execute() {
      await [...ctx.loader.entries()].find(({ options }) => options.id === 'dsh-triage').fiber.restart()
      return {}
    },
  })
}
"""


class Home(Scene):
    @property
    def state_file(self):
        return self.home / "resume-state.json"

    def recorded(self):
        state = json.loads(self.state_file.read_text())
        return state["running"], state["subagents"]

    def record(self, running, subagents=()):
        """As dsh-resume leaves the file."""
        state = {"version": 1, "updatedAt": 1, "running": running, "subagents": list(subagents)}
        self.state_file.write_text(json.dumps(state, indent=2))

    def log(self):
        path = self.home / "resume-state.log"
        return path.read_text() if path.exists() else ""

    def wait_for_log(self, text, count=1):
        wait_until(lambda: self.log().count(text) >= count, f"{text} in the log")

    def wait_for_rest(self):
        wait_until(lambda: self.recorded() == ([], []), "the set to empty")

    def cut_off(self, session_id, cwd=None, **header):
        log = LogBuilder(session_id, cwd=str(cwd or self.workspace), **header)
        log.start_turn(f"Work on {session_id}.")
        log.start_step()
        log.write(self.home / "sessions")

    @contextmanager
    def started(self, model, patch=()):
        dsh = start_dsh(self.home, self.workspace, self.home.parent / "scratch", model.url, patch)
        try:
            yield dsh
        finally:
            dsh.close()


@pytest.fixture
def home(tmp_path):
    patch = install(tmp_path / "home", "sdk", auto_resume=True).patch
    patch.write_text(patch.read_text().replace("restoreDelayMs: 2000", "restoreDelayMs: 1"))
    (tmp_path / "work").mkdir()
    return Home(tmp_path / "home", (tmp_path / "work").resolve())


@pytest.mark.parametrize("end", [Recorder.kill, Recorder.close], ids=["kill", "shutdown"])
def test_a_restart_brings_back_the_parent_and_child_and_no_other(home, model, oracle, end):
    with Recorder(home.home, home.workspace) as dsh:
        dsh.run("finished", "Hello.")
        stopped = delegate(dsh, "stops-child", parent_waits=False)
        dsh.begin("stops-child", "Stop the helper.", call("interrupt_agent", agent_id=stopped))
        home.wait_for_rest()
        child = delegate(dsh, "parent")
        wait_until(lambda: home.recorded() == (["parent"], [child]), "only the two to be running")
        end(dsh)
    assert json.loads(home.state_file.read_text()).keys() == {"version", "updatedAt", "running", "subagents"}
    assert home.recorded() == (["parent"], [child])
    finished = snapshot(home.folder("finished"))
    with home.started(model):
        home.wait_for_rest()
        wait_until(lambda: home.endings("parent")[-1:] == home.endings(child)[-1:] == ["completed"], "both to finish")
    stamp = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z \[dsh-triage\] "
    assert re.fullmatch(f"{stamp}restored parent\n{stamp}restored {child}\n", home.log())
    to_child = next(texts for texts in map(user_texts, model.requests) if texts[0].startswith(CHILD_PROMPT))
    assert "delegated subagent" in [text for text in to_child if "Note from dsh-triage" not in text][-1]
    assert snapshot(home.folder("finished")) == finished
    assert oracle.judge(home.folder(child)).opens


def test_a_sub_agent_that_was_told_to_stop_leaves_the_set_while_its_parent_is_busy(home):
    with Recorder(home.home, home.workspace) as dsh:
        child = delegate(dsh, "parent", parent_waits=False)
        calls = [*call("interrupt_agent", agent_id=child).calls, *bash(HALF_DONE).calls]
        dsh.begin("parent", "Stop the helper.", Reply(calls=calls))
        dsh.wait_for_event(child, "turn/end")
        assert home.recorded() == (["parent"], [])


def test_a_failed_restore_stays_for_the_next_start(home, model, tmp_path):
    home.cut_off("stuck", cwd=tmp_path / "unmounted")
    home.cut_off("fine")
    home.cut_off("offline")
    model.queue(Reply("No service", status=400), when="offline")
    home.record(["stuck", "offline", "fine"])
    with home.started(model) as dsh:
        home.wait_for_log("restored fine")
        home.wait_for_log("could not restore offline")
        dsh.run("Hello.", session_id="passer-by")
        wait_until(lambda: home.recorded() == (["stuck", "offline"], []), "only the failures to stay")
    assert re.search("could not restore stuck.*unmounted is gone", home.log())
    (tmp_path / "unmounted").mkdir()
    with home.started(model):
        home.wait_for_rest()
    prompts = [user_texts(request)[0] for request in model.requests]
    assert [prompts.count(f"Work on {name}.") for name in ("stuck", "offline", "fine")] == [1, 2, 1]


def test_a_session_gets_its_own_preset_back(home, model, tmp_path):
    presets = tmp_path / "presets.mjs"
    presets.write_text(PRESETS)
    rows = [
        {"id": "registry", "name": "@deepseek-ai/dsh-agent-preset-registry", "config": {"default": "plain"}},
        {"id": "presets", "name": str(presets)},
    ]
    home.cut_off("poet", agentPreset="poet")
    home.record(["poet"])
    with home.started(model, [{"insert": rows}]):
        home.wait_for_rest()
    assert "You write verse." in json.dumps(model.requests[0])


def test_the_tool_retries_the_sub_agents_that_failed(home, model, tmp_path):
    with Recorder(home.home, home.workspace) as dsh:
        child = delegate(dsh, "parent", parent_waits=False)
        dsh.kill()
    aside = home.folder(child).rename(tmp_path / "aside")

    def retry(dsh):
        model.queue(call("resume_interrupted_subagents"), when="Retry.")
        events = dsh.run("Retry.", session_id="operator").events
        return json.loads(
            next(e for e in events if e["type"] == "tool/result")["data"]["message"]["content"][0]["text"]
        )

    with home.started(model) as dsh:
        home.wait_for_log(f"could not restore {child}")
        failure = retry(dsh)
        assert failure["restored"][0].pop("error")
        assert failure == {"restored": [{"id": child, "ok": False}], "remaining": [child]}
        aside.rename(home.folder(child))
        assert retry(dsh) == {"restored": [{"id": child, "ok": True}], "remaining": []}
        wait_until(lambda: home.endings(child)[-1:] == ["completed"], "the sub-agent to finish")


def test_a_session_that_keeps_crashing_dsh_is_given_up_on_and_no_other(home, model):
    for session_id in ("poison", "innocent"):
        home.cut_off(session_id)
    home.record(["poison", "innocent"])
    model.queue(*[Reply("Boom", ending="stall")] * 3, when="poison")
    model.queue(*[Reply("Slow", ending="stall")] * 2, when="innocent")
    for stalls in (2, 2, 1):
        with home.started(model) as dsh:
            for _ in range(stalls):
                model.wait_for_stall()
            kill_dsh(dsh)
    with home.started(model):
        home.wait_for_rest()
    assert re.findall(r"giving up on (\w+)", home.log()) == ["poison"]
    assert [home.log().count(f"restored {name}") for name in ("poison", "innocent")] == [3, 3]


def test_the_state_that_release_0_1_0_left_is_restored(home, model):
    stored = Path(__file__).with_name("stored") / "resume-state-1.json"
    home.state_file.write_bytes(stored.read_bytes())
    (_,), (child_id,) = home.recorded()
    parent = LogBuilder("parent", cwd=str(home.workspace))
    parent.start_turn("Delegate.")
    parent.start_step()
    child = parent.sub_agent(child_id, "Index")
    child.events[0]["data"] |= {"agentProvider": "deepseek-official", "agentModel": "deepseek-v4-flash"}
    child.start_turn("Index.")
    child.start_step()
    for log in (parent, child):
        log.write(home.home / "sessions")
    with home.started(model):
        home.wait_for_rest()
    assert re.findall(r"restored (\S+)", home.log()) == ["parent", child_id]
    assert home.endings(child_id) == ["interrupted", "completed"]


def test_a_restored_turn_outlives_a_change_of_config(home, model, tmp_path):
    home.cut_off("restored")
    home.record(["restored"])
    model.queue(Reply("Going on", ending="stall"))
    reloader = tmp_path / "reloader.mjs"
    reloader.write_text(RELOADER)
    with home.started(model, [{"insert": [{"id": "reloader", "name": str(reloader)}]}]) as dsh:
        wait_until(lambda: read_partial_reply(home.home, "restored"), "the reply to begin")
        model.queue(call("reload"), when="Reload.")
        events = dsh.run("Reload.", session_id="operator").events
        assert not next(e for e in events if e["type"] == "tool/result")["data"]["message"].get("isError")
        model.release()
        home.wait_for_rest()
    assert home.endings("restored") == ["interrupted", "completed"]
    assert home.log().count("restored restored") == 1


def test_a_damaged_file_is_reported_and_kept(home, model):
    home.state_file.write_text('{"version": 1, "running": ["a",')
    with home.started(model) as dsh:
        assert dsh.run("Hello.").finish_reason == "completed"
    assert "is damaged" in home.log()
    assert [copy.read_text() for copy in home.home.glob("*.damaged-*")] == ['{"version": 1, "running": ["a",']
    assert home.recorded() == ([], [])


def test_the_resume_command_restores_only_its_plan_and_is_not_repeated_at_start(cli, home, model):
    for session_id in ("named", "other"):
        home.cut_off(session_id)
    home.record(["named", "other"])
    assert cli("resume", "named", "--apply", "--home", home.home).status == 0
    assert len(model.requests) == 1
    with home.started(model):
        home.wait_for_rest()
    assert [user_texts(request)[0] for request in model.requests] == ["Work on named.", "Work on other."]
