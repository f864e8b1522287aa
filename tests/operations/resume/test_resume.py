"""`resume --apply` against the real DSH."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from dsh_triage.dsh.choice import using_dsh
from dsh_triage.errors import TriageError
from dsh_triage.operations.resume.launcher import Launcher
from dsh_triage.operations.resume.plan import plan_resume
from dsh_triage.operations.resume.run import apply_resume
from dsh_triage.store.targets import select
from dsh_triage.system.interrupts import press_ctrl_c
from tests.harness.logs import LogBuilder, read_rows, snapshot, write_log
from tests.harness.model import Reply, call, user_texts
from tests.harness.systems import needs_posix
from tests.operations.resume.crashes import CHILD_PROMPT, PARENT_PROMPT

pytestmark = [pytest.mark.dsh, pytest.mark.slow]

RUNTIME_CONTEXT = "Current runtime context"


def words_in(request):
    return [text for text in user_texts(request) if not text.startswith(RUNTIME_CONTEXT)]


def first_request(model, prompt):
    return next(request for request in model.requests if words_in(request)[0].startswith(prompt))


def test_without_apply_there_is_only_a_plan(cli, crashed, model):
    before = snapshot(crashed.home)
    result = cli("resume", "--all", "--home", crashed.home)
    assert result.status == 1
    assert "5 sessions to continue" in result.out
    assert "deepseek-v4-pro, effort max" in result.out
    assert "its parent idle-parent is loaded too" in result.out
    assert (snapshot(crashed.home), model.requests) == (before, [])


def test_killed_in_a_tool_call(cli, crashed, model, oracle):
    result = cli("resume", "in-tool", "--apply", "--home", crashed.home)
    assert result.status == 0, result.out
    assert crashed.endings("in-tool") == ["interrupted", "completed"]
    (request,) = model.requests
    assert words_in(request) == ["Migrate."]
    assert (crashed.workspace / "effects").read_text() == "once\n"
    assert len(crashed.rows("in-tool", "tool/call")) == 1
    assert oracle.judge(crashed.folder("in-tool")).opens


def test_killed_in_a_reply_keeps_its_model_effort_and_directory(cli, crashed, model, oracle):
    model.queue(call("write", file_path="here.txt", content="x"))
    assert cli("resume", "in-reply", "--apply", "--home", crashed.home).status == 0
    assert words_in(model.requests[0]) == ["Explain in-reply."]
    assert model.requests[0]["model"] == "deepseek-v4-pro"
    before, after = (row["header"]["config"] for row in crashed.rows("in-reply", "request/header"))
    assert after == before and after["reasoningEffort"] == "max"
    assert (crashed.workspace / "here.txt").exists()
    assert oracle.judge(crashed.folder("in-reply")).opens


def test_a_model_that_was_selected_since_the_last_request_is_used(cli, root, tmp_path, model):
    log = LogBuilder("switched", cwd=str(tmp_path))
    log.start_turn("Go.")
    log.start_step()
    log.add("model/selection", {"provider": "deepseek-official", "model": "deepseek-v4-pro", "reasoningEffort": "max"})
    path = log.write(root)
    [listed] = cli("interrupted", path, "--json").json["sessions"]
    assert (listed["model"], listed["reasoningEffort"]) == ("deepseek-v4-pro", "max")
    assert "deepseek-v4-pro, effort max" in cli("resume", path).out
    assert cli("resume", path, "--apply").status == 0
    assert model.requests[0]["model"] == "deepseek-v4-pro"
    configs = [row["data"]["header"]["config"] for row in read_rows(path) if row["type"] == "request/header"]
    assert configs[-1]["reasoningEffort"] == "max"


def test_killed_with_a_sub_agent_running(cli, crashed, model, oracle):
    child = crashed.child_of("parent")
    result = cli("resume", "parent", "--apply", "--json", "--home", crashed.home)
    assert [(one["sessionId"], one["completed"]) for one in result.json["sessions"]] == [
        ("parent", True),
        (child, True),
    ]
    assert crashed.endings(child) == ["interrupted", "completed"]
    assert words_in(first_request(model, PARENT_PROMPT)) == [f"{PARENT_PROMPT} (parent)"]
    to_child = first_request(model, CHILD_PROMPT)
    assert words_in(to_child) == [block["text"] for block in crashed.rows(child, "user/message")[0]["content"]]
    assert "delegated subagent" in [text for text in user_texts(to_child) if text.startswith(RUNTIME_CONTEXT)][-1]
    assert any(message["source"].get("senderSessionId") == child for message in crashed.rows("parent", "user/message"))
    assert oracle.judge(crashed.folder("parent")).opens and oracle.judge(crashed.folder(child)).opens


def test_all_goes_on_after_a_failure(cli, crashed, model):
    model.queue(Reply("No credit", status=400), when="Explain in-reply.")
    finished = snapshot(crashed.folder("finished"))
    result = cli("resume", "--all", "--apply", "--json", "--home", crashed.home)
    failures = [one for one in result.json["sessions"] if not one["completed"]]
    assert (result.status, len(result.json["sessions"])) == (1, 5)
    assert [(one["sessionId"], "No credit" in one["detail"]) for one in failures] == [("in-reply", True)]
    assert cli("interrupted", "--json", "--home", crashed.home).json["sessions"] == []
    assert snapshot(crashed.folder("finished")) == finished


def test_a_failed_session_is_continued_when_named(cli, crashed, model):
    assert cli("resume", "failed", "--apply", "--home", crashed.home).status == 0
    assert crashed.endings("failed") == ["error", "completed"]


def test_a_shutdown_is_continued_from_the_partial_reply_with_no_wider_permissions(cli, shut_down, model, monkeypatch):
    monkeypatch.setenv("DSH_PERMISSION_MODE", "danger-full-access")
    child = shut_down.child_of("idle-parent")
    model.queue(Reply(calls=[("write", {"file_path": "new.txt", "content": "x"})]), when=CHILD_PROMPT)
    assert cli("resume", child, "--apply", "--home", shut_down.home).status == 0
    reply, note = map(str, model.requests[0]["messages"][-2:])
    assert "Rebuilding" in reply and "Note from dsh-triage" in note
    assert shut_down.rows(child, "tool/result")[0]["message"]["isError"]
    assert not (shut_down.workspace / "new.txt").exists()
    assert {row["mode"] for row in shut_down.rows(child, "sandbox/mode")} == {"read-only"}


def test_a_log_without_a_mode_or_its_preset_gains_neither_access_nor_tools(cli, crashed, root, model, monkeypatch):
    monkeypatch.setenv("DSH_PERMISSION_MODE", "danger-full-access")
    header, *events = read_rows(crashed.folder("in-reply"))
    had = ["read", "subagent"]
    model.queue(call("subagent", description="Help", prompt="Help."))
    for event in events:
        if event["type"] in ("sandbox/mode", "permission/preset", "approval/policy"):
            event.update(type="plugin:gone", ignorable=True)
        if event["type"] == "request/header":
            event["data"]["header"]["tools"] = [t for t in event["data"]["header"]["tools"] if t["name"] in had]
    path = write_log(root, [{**header, "agentPreset": "reader"}, *events])
    assert cli("resume", path, "--apply").status == 0
    assert [row["data"]["mode"] for row in read_rows(path) if row["type"] == "sandbox/mode"] == ["workspace-write"]
    for prompt in ("Explain", "Help."):
        assert sorted(tool["name"] for tool in first_request(model, prompt)["tools"]) == had


def test_a_plain_store_away_from_its_home(cli, tmp_path, model):
    log = LogBuilder("plain", cwd=str(tmp_path))
    log.start_turn("Carry this out.")
    log.start_step()
    path = log.write(tmp_path / "logs", compressed=False)
    result = cli("resume", "--all", "--apply", "--sessions-root", tmp_path / "logs", "--home", tmp_path / "home")
    assert result.status == 0, result.out
    assert read_rows(path)[-1]["data"]["reason"] == {"kind": "completed"}


@pytest.mark.parametrize("gone", ["began", "changed"])
def test_one_of_its_two_directories_is_enough(cli, root, tmp_path, model, gone):
    folders = {name: tmp_path / name for name in ("began", "changed")}
    (left,) = (folder for name, folder in folders.items() if name != gone)
    left.mkdir()
    log = LogBuilder("moved", cwd=str(folders["began"]))
    log.add("working-directory/change", {"cwd": str(folders["changed"])})
    log.start_turn("Go.")
    log.start_step()
    result = cli("resume", log.write(root), "--apply")
    assert result.status == 0, result.out
    assert f"{'works in' if gone == 'began' else 'DSH goes back to'} {left}" in result.out
    assert json.dumps(str(left)) in " ".join(user_texts(model.requests[0]))


def test_a_prompt_that_never_reached_the_model_is_not_lost(cli, root, tmp_path, model):
    log = LogBuilder("early", cwd=str(tmp_path))
    with log.turn("First."):
        log.say("Fine.")
    log.start_turn("Second.")
    result = cli("resume", log.write(root), "--apply")
    assert "last prompt: Second." in result.out and "never reached the model" in result.out
    assert [words_in(request) for request in model.requests] == [["First.", "Second."]]


def test_a_sub_agents_own_sub_agent_is_continued_down_the_line(cli, root, tmp_path, model):
    logs = [LogBuilder("top", cwd=str(tmp_path))]
    for name in ("middle", "bottom"):
        with logs[-1].turn(f"Delegate to {name}."):
            logs[-1].say("Waiting.")
            logs.append(logs[-1].sub_agent(name, name))
        logs[-1].events[0]["data"] |= {"agentProvider": "deepseek-official", "agentModel": "deepseek-v4-flash"}
    logs[-1].start_turn("Do the work.")
    logs[-1].start_step()
    for log in logs:
        log.write(root)
    result = cli("resume", "top", "--apply", "--json", "--sessions-root", root)
    assert [(one["sessionId"], one["completed"]) for one in result.json["sessions"]] == [
        ("middle", True),
        ("bottom", True),
    ]
    assert "delegated subagent" in " ".join(user_texts(first_request(model, "Do the work.")))


def test_a_model_that_dsh_lacks_leaves_the_log_alone(cli, crashed, root, model):
    rows = read_rows(crashed.folder("in-reply"))
    next(row for row in rows if row["type"] == "request/header")["data"]["header"]["config"]["provider"] = "elsewhere"
    path = write_log(root, rows)
    before = path.read_bytes()
    result = cli("resume", path, "--apply")
    assert result.status == 1 and "elsewhere" in result.out.splitlines()[-2]
    assert path.read_bytes() == before


def test_a_plan_is_not_run_twice(crashed, model):
    plan = plan_resume(select(["in-reply"], crashed.home))
    progress = []
    assert apply_resume(plan, progress.append)[0].completed
    assert progress[1:] == ["in-reply: turn 2 started", "in-reply: Done.", "in-reply: turn 2 completed"]
    assert "changed after the plan" in apply_resume(plan)[0].detail
    assert len(model.requests) == 1


def test_the_explorers_stop_shuts_dsh_down_in_order(cli, crashed, model):
    model.queue(Reply("Going on", ending="stall"))
    stopper = threading.Thread(target=lambda: (model.wait_for_stall(), press_ctrl_c()))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        stopper.start()
        assert cli("resume", "in-reply", "--apply", "--home", crashed.home).status == 130
    finally:
        stopper.join()
        signal.signal(signal.SIGINT, handler)
    (left,) = cli("interrupted", "in-reply", "--json", "--home", crashed.home).json["sessions"]
    assert (left["state"], left["turn"], left["lock"]) == ("shut-down", 2, "free")


@needs_posix("signals")
@pytest.mark.parametrize(
    ("sender", "name"),
    [("killpg", "SIGINT"), ("kill", "SIGINT"), ("killpg", "SIGHUP")],
    ids=["ctrl+c", "to us alone", "dropped connection"],
)
def test_a_signal_shuts_dsh_down_in_order(cli, crashed, model, oracle, tmp_path_factory, sender, name):
    send, number = getattr(os, sender), getattr(signal, name)
    status = 130 if name == "SIGINT" else -number
    model.queue(*[Reply("Going on", ending="stall")] * 2)
    command = [sys.executable, "-m", "dsh_triage", "resume", "parent", "--apply", "--home", crashed.home]
    scratch = tmp_path_factory.mktemp("scratch")
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "TMPDIR": str(scratch)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as resume:
        model.wait_for_stall()
        model.wait_for_stall()
        send(resume.pid, number)
        errors = resume.stderr.read()
    assert resume.returncode == status and "Traceback" not in errors
    assert list(scratch.glob("dsh-triage-*")) == []
    for session_id in ("parent", crashed.child_of("parent")):
        (left,) = cli("interrupted", session_id, "--json", "--home", crashed.home).json["sessions"]
        assert (left["state"], left["turn"], left["lock"]) == ("shut-down", 2, "free")
        assert oracle.judge(crashed.folder(session_id)).opens


def test_without_the_sdk_it_says_what_to_install(crashed, monkeypatch):
    monkeypatch.setitem(sys.modules, "deepseek_harness", None)
    with pytest.raises(TriageError, match=r"dsh-triage\[resume\]"):
        apply_resume(plan_resume(select(["in-reply"], crashed.home)))


@needs_posix("a shell script stands in for DSH")
def test_a_dsh_that_dies_at_once_is_reported(cli, crashed, tmp_path):
    broken = tmp_path / "dsh"
    broken.write_text('#!/bin/sh\necho "no such profile: $2" >&2\nexit 3\n')
    broken.chmod(0o700)
    result = cli("resume", "in-reply", "--apply", "--home", crashed.home, "--dsh-bin", broken, "--profile", "mine")
    assert result.status == 1 and "no such profile: mine" in result.out
    assert cli("resume", "in-reply", "--home", crashed.home, "--dsh-bin", tmp_path / "absent").status == 2


def test_the_users_own_dsh_is_used_unless_another_is_named(tmp_path):
    with using_dsh(sys.executable):
        assert Launcher().for_home(tmp_path).dsh_bin == Path(sys.executable)
        assert Launcher("named").for_home(tmp_path).dsh_bin == "named"
    assert Launcher().for_home(tmp_path).dsh_bin is None
