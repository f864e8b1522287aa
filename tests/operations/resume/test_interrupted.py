import json
import os
import subprocess

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.state import State, statuses, survey
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.reports.interrupted import state_words
from dsh_triage.store.listing import session_in
from dsh_triage.store.targets import select
from dsh_triage.system.locks import Lock, Writers, hold_locks
from tests.changes.homes import write_registry
from tests.harness.logs import LogBuilder, snapshot, stored_pieces, write_log
from tests.harness.model import bash
from tests.harness.recorder import Recorder
from tests.harness.systems import needs_linux
from tests.operations.resume.crashes import HALF_DONE, stall_in_reply

ANY_FOLDER = os.path.abspath("/")


def states_in(home):
    return {status.id: status.state for status in survey(select(home=home)).values()}


def listed(cli, home):
    return {entry["sessionId"]: entry for entry in cli("interrupted", "--json", "--home", home).json["sessions"]}


def cut_off_log(session_id="cut", cwd=ANY_FOLDER, **header):
    log = LogBuilder(session_id, cwd=str(cwd), **header)
    log.start_turn("Go.")
    log.start_step()
    return log


def test_the_corpus_sessions_marked_resumable(cli, corpus):
    verdicts = map(json.loads, (corpus / "recorded/verdicts.jsonl").read_text().splitlines())
    found = listed(cli, corpus / "recorded")
    assert found.keys() == {verdict["session"] for verdict in verdicts if verdict["resumable"]}
    assert len(found) == 12
    assert found["v0-killed-in-stream"]["partialReasoning"] == "Start from the layers."


def test_after_a_kill(cli, crashed):
    child, idle_child = crashed.child_of("parent"), crashed.child_of("idle-parent")
    assert states_in(crashed.home) == {
        **dict.fromkeys(("in-tool", "in-reply", "parent", child, idle_child), State.CRASHED),
        "finished": State.FINISHED,
        "idle-parent": State.FINISHED,
        "failed": State.FAILED,
    }
    before = snapshot(crashed.home)
    found = listed(cli, crashed.home)
    assert snapshot(crashed.home) == before
    assert [json.loads(call["arguments"])["command"] for call in found["in-tool"]["unknownCalls"]] == [HALF_DONE]
    assert (found["in-tool"]["lastPrompt"], found["parent"]["subagents"]) == ("Migrate.", [child])
    assert len(found) == 5 and not any("blockedBy" in entry for entry in found.values())


def test_a_shutdown_is_told_from_a_parent_stopping_its_sub_agent(cli, shut_down):
    found = listed(cli, shut_down.home)
    assert found.keys() == {"in-reply", "parent", shut_down.child_of("parent"), shut_down.child_of("idle-parent")}
    assert {entry["state"] for entry in found.values()} == {"shut-down"}
    assert (found["in-reply"]["partialText"], found["in-reply"]["partialReasoning"]) == ("It begins", "Think first.")
    assert states_in(shut_down.home)[shut_down.child_of("stops-child")] is State.STOPPED


@pytest.mark.slow
def test_a_live_session_is_running_however_old_its_log(cli, tmp_path):
    with Recorder(tmp_path / "home", tmp_path / "work") as dsh:
        dsh.run("idle", "Hello.")
        stall_in_reply(dsh, "live")
        dsh.begin("in-tool", "Migrate.", bash(HALF_DONE))
        dsh.wait_for_event("in-tool", "job/registered")
        os.utime(dsh.folder("live") / "session.v4.jsonl.zstd", (0, 0))
        assert states_in(dsh.home) == {"idle": State.FINISHED, "live": State.RUNNING, "in-tool": State.RUNNING}
        assert cli("interrupted", "--home", dsh.home).status == 0
        (blocked,) = cli("resume", "live", "--apply", "--json", "--home", dsh.home).json["sessions"]
        assert blocked["blockedBy"] == "locked"
    assert [call["name"] for call in listed(cli, dsh.home)["in-tool"]["unknownCalls"]] == ["bash"]


@pytest.mark.parametrize(
    ("kind", "more", "state"),
    [
        ("completed", {}, State.FINISHED),
        ("max-tokens", {}, State.FINISHED),
        ("blocked", {}, State.FAILED),
        ("error", {"error": {"message": "No", "code": "UNKNOWN"}}, State.FAILED),
        ("interrupted", {}, State.CRASHED),
        ("aborted", {"reason": {"kind": "user"}}, State.STOPPED),
        ("aborted", {"reason": {"kind": "hook", "reason": "No"}}, State.STOPPED),
        ("aborted", {"reason": {"kind": "disposed"}}, State.SHUT_DOWN),
    ],
)
@pytest.mark.parametrize("version", [0, 4])
def test_each_way_that_a_turn_ends(cli, root, kind, more, state, version):
    log = cut_off_log()
    log.end_step()
    log.end_turn(kind, **more)
    write_log(root, log.rows if version == 4 else downgrade(log.rows, version))
    assert states_in(root.parent) == {"cut": state}
    assert cli("interrupted", root).status == int(state.is_cut_off)


@pytest.mark.parametrize(
    ("tools", "state"),
    [
        ([], State.SHUT_DOWN),
        (["interrupt_agent"], State.STOPPED),
        (["interrupt_agent", "send_message"], State.SHUT_DOWN),
    ],
)
def test_a_sub_agent_that_was_told_to_stop_is_stopped_before_its_parent_hears_back(root, tools, state):
    parent = LogBuilder("parent")
    parent.start_turn("Delegate.")
    child = parent.sub_agent("child", "Help")
    for tool in tools:
        parent.use(tool, {"agent_id": "child"}, "Done")
    child.start_turn("Help.")
    child.end_turn("aborted", reason={"kind": "parent"})
    parent.write(root)
    child.write(root)
    assert states_in(root.parent) == {"parent": State.CRASHED, "child": state}


def test_a_session_that_finishes_while_the_store_is_read_did_not_crash(root, monkeypatch):
    log = cut_off_log()
    path = log.write(root, compressed=False)
    log.end_step()
    log.end_turn()

    def look_at_locks():
        path.write_bytes(b"".join(stored_pieces(log.rows, compressed=False)))
        return Writers()

    monkeypatch.setattr("dsh_triage.analysis.state.Writers", look_at_locks)
    assert states_in(root.parent) == {"cut": State.FINISHED}


def test_a_fork_does_not_inherit_its_sources_crash(root):
    log = cut_off_log()
    log.end_step()
    log.end_turn("interrupted")
    log.write(root)
    log.fork("fork").write(root)
    assert states_in(root.parent) == {"cut": State.CRASHED, "fork": State.FINISHED}


def test_only_calls_that_started_and_never_returned_are_unknown(cli, root):
    log = cut_off_log()
    done, code, never = (log.new_call(name, {}) for name in ("read", "run_code", "bash"))
    log.reply(calls=[done, code, never])
    log.start_call(done)
    log.result(done)
    log.start_call(code)
    inner = {"rootCallId": code.id, "parentCallId": code.id, "subCallId": "1", "name": "write", "arguments": {"a": 1}}
    log.add("tool/ptc-dispatch-start", inner)
    log.write(root)
    calls = listed(cli, root.parent)["cut"]["unknownCalls"]
    assert [(call["name"], call["arguments"]) for call in calls] == [("run_code", "{}"), ("write", '{"a":1}')]


@needs_linux("elsewhere, the open files of any process cannot be seen")
def test_a_v0_log_is_running_only_while_a_process_writes_to_it(root):
    path = write_log(root, downgrade(cut_off_log().rows, 0))
    with path.open("ab") as log, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log):
        assert states_in(root.parent) == {"cut": State.RUNNING}
    assert states_in(root.parent) == {"cut": State.CRASHED}


def test_where_locks_cannot_be_seen_it_says_so(root, monkeypatch):
    monkeypatch.setattr(Writers, "lock", lambda *_: Lock.UNKNOWN)
    session = session_in(cut_off_log().write(root).parent)
    (status,) = statuses({session: analyse(session.current)}).values()
    assert "or still running" in state_words(status)


def test_log_text_cannot_disturb_the_terminal(cli, root):
    log = LogBuilder("odd\x1b[2J", cwd=ANY_FOLDER)
    log.start_turn("\x1b]52;c;AAAA\x07\n‖ forged")
    log.write(root)
    out = cli("interrupted", root).out
    assert "\x1b" not in out and "\n‖ forged" not in out and "forged" in out


def _gone(root):
    cut_off_log(cwd=root / "gone").write(root)


def _unsendable(root):
    log = cut_off_log()
    log.user("Words")
    log.events[-1]["data"]["content"] = ["a plain string"]
    log.write(root)


def _refused(root):
    log = cut_off_log()
    log.add("some/plugin-event", {})
    log.write(root)


def _dropped_tail(root):
    log = cut_off_log()
    write_log(root, [*log.rows[:-1], b"not json", log.rows[-1]], compressed=False)


def _old(root):
    write_log(root, downgrade(cut_off_log().rows, 3))


def _mixed_encodings(root):
    cut_off_log().write(root)
    LogBuilder("plain").write(root, compressed=False)


def _sub_agent(root, mode="continuable", with_parent=True, parent_fault=None):
    parent = LogBuilder("parent", cwd=ANY_FOLDER)
    child = parent.sub_agent("cut", "Help")
    child.events[0]["data"]["mode"] = parent.events[0]["data"]["mode"] = mode
    child.start_turn("Go.")
    child.write(root)
    if parent_fault:
        parent.add(parent_fault, {})
    if with_parent:
        parent.write(root)


@pytest.mark.parametrize(
    ("arrange", "code", "advice"),
    [
        (_gone, "folder-gone", "Put the folder back"),
        (_unsendable, "foreign-block", "dsh-triage repair cut"),
        (_refused, "unknown-event-type", "dsh-triage repair cut"),
        (_dropped_tail, "invalid-row", "dsh-triage repair cut"),
        (_old, "old-format", "--dsh-bin"),
        (_mixed_encodings, "encoding-mismatch", "dsh-triage repair"),
        (lambda root: _sub_agent(root, mode="one-shot"), "one-shot", "parent"),
        (lambda root: _sub_agent(root, with_parent=False), "no-parent", "parent"),
        (lambda root: _sub_agent(root, parent_fault="some/plugin-event"), "parent", "dsh-triage repair parent"),
    ],
)
def test_what_resume_cannot_take_is_left_alone_before_dsh_starts(cli, root, arrange, code, advice):
    arrange(root)
    before = snapshot(root.parent)
    assert listed(cli, root.parent)["cut"]["blockedBy"] == code
    result = cli("resume", "cut", "--apply", "--sessions-root", root)
    assert result.status == 1 and advice in result.out
    assert snapshot(root.parent) == before  # DSH would have made its profile here.


def test_among_mixed_encodings_resume_blames_the_log_that_check_blames(cli, root):
    _mixed_encodings(root)
    LogBuilder("also-plain").write(root, compressed=False)
    write_registry(root.parent, {})
    blamed = cli("check", "--json", "--home", root.parent).json["storeIssues"][0]["path"]
    assert "plain" in blamed
    assert "this log is plain" in " ".join(cli("resume", "cut", "--home", root.parent).out.split())


def test_a_crashed_session_that_is_loaded_again_is_listed_as_locked(cli, root):
    log = cut_off_log()
    log.end_step()
    log.end_turn("interrupted")
    with hold_locks([log.write(root).parent]):
        assert listed(cli, root.parent)["cut"]["blockedBy"] == "locked"


def test_resume_needs_to_be_told_what_and_has_nothing_to_do_for_a_finished_session(cli, crashed):
    assert cli("resume", "--apply", "--home", crashed.home).status == 2
    result = cli("resume", "finished", "--apply", "--home", crashed.home)
    assert result.status == 1 and "no unfinished turn" in result.out


def test_an_unreadable_log_is_named_and_the_rest_are_listed(cli, root):
    write_log(root, cut_off_log().rows)
    (root / "--home-dev-shop--/broken/session.v4.jsonl.zstd").mkdir(parents=True)
    result = cli("interrupted", "--json", "--home", root.parent)
    assert [entry["sessionId"] for entry in result.json["sessions"]] == ["cut"]
    assert result.status == 2
    assert "cannot read" in result.err
    assert "broken" in result.err
