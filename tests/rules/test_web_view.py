import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import generation_at
from tests.harness.judge import judge
from tests.harness.logs import LogBuilder, write_log
from tests.repair.home.homes import blockers_by_id
from tests.repair.scenes import in_format
from tests.rules.examples import add, lose, put


def title(text):
    return add("session/title", {"title": text, "messageSeqs": [], "source": {"kind": "user"}})


def another_turn(log):
    with log.turn("More"):
        log.say("Done.")


HIDDEN = {
    "window": [put("request/context", "data.contextWindow", -1)],
    "title": [title("")],
    "model": [add("model/selection", {"provider": "deepseek-official"})],
    "todos": [add("todo/write", {"todos": [{"content": "Ship", "status": "done"}]})],
    "folder": [add("working-directory/change", {"cwd": "src"})],
    "preset": [add("agent-preset/selected", {"agentPreset": 3})],
    "plan": [add("plan/mode", {"active": "yes"})],
    "no-count": [lose("assistant/message", "data.usage.outputTokens"), another_turn],
    "fraction": [put("assistant/message", "data.usage.inputTokens", 1.5), another_turn],
}
STUCK = {
    "sandbox": [add("sandbox/mode", {"mode": "danger-full-access"}), add("sandbox/mode", {"mode": "readonly"})],
    "no-sandbox": [add("sandbox/mode", {})],
    "no-policy": [add("approval/policy", {})],
    "no-permissions": [add("permission/preset", {})],
}
SHOWN = {
    "default-sandbox": [add("sandbox/mode", {"mode": "readonly"}), add("sandbox/mode", {"mode": None})],
    "odd-policy": [add("approval/policy", {"policy": 3}), add("permission/preset", {"preset": "custom"})],
    "no-window": [lose("request/context", "data.contextWindow")],
    "no-title": [title(None)],
    "retitled": [title(3), title("Fine")],
    "old-todos": [add("todo/write", {"todos": 3}), another_turn],
    "null-count": [put("assistant/message", "data.usage.outputTokens", None)],
}


@pytest.mark.dsh
@pytest.mark.slow
def test_the_problem_is_found_where_the_web_ui_cannot_open_or_run_the_session(tmp_path):
    warned = {}
    for name, edits in (HIDDEN | STUCK | SHOWN).items():
        log = LogBuilder(name, str(tmp_path.resolve()))
        for edit in (another_turn, *edits):
            edit(log)
        analysis = analyse(generation_at(log.write(tmp_path / "home" / "sessions")))
        assert analysis.verdict == "opens"
        warned[name] = [finding.code for finding in analysis.tolerated]
    stages = {name: judgement.stage for name, judgement in judge(tmp_path / "home", *warned).items()}
    assert stages == dict.fromkeys(HIDDEN, "open") | dict.fromkeys(STUCK, "turn") | dict.fromkeys(SHOWN)
    assert warned == {name: ["not-shown"] if stage else [] for name, stage in stages.items()}


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("edit", [put("turn/end", "data.reason", None), lose("turn/end", "data.reason")])
def test_a_turn_without_a_reason_is_a_blocker_that_is_mended_without_loss(cli, root, tmp_path, edit, version):
    log = LogBuilder("blank", str(tmp_path.resolve()))
    for step in (another_turn, edit, another_turn):
        step(log)
    write_log(root, in_format(log, version))
    assert blockers_by_id(cli("check", "--json", "--home", root.parent)) == {"blank": ["not-shown"]}
    assert cli("repair", "blank", "--apply", "--home", root.parent).status == 0
    assert cli("check", "--json", "--home", root.parent).json["sessions"][0]["warnings"] == []
