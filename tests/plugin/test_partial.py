"""The reply that was being written when DSH died. The web profile's side of this is in tests/web."""

import json

import pytest

from dsh_triage.plugin.install import install
from dsh_triage.plugin.partial import read_partial_reply
from dsh_triage.store.kept import kept_folder, partial_folder, partial_path
from tests.harness.logs import snapshot
from tests.harness.model import Reply
from tests.harness.recorder import Recorder
from tests.harness.runtime import wait_until
from tests.harness.systems import needs_linux
from tests.operations.resume.crashes import Scene, delegate, stall_in_reply
from tests.plugin.support import warnings_of

pytestmark = [pytest.mark.dsh, pytest.mark.slow]


@pytest.fixture
def scene(tmp_path):
    install(tmp_path / "home", "sdk")
    return Scene(tmp_path / "home", (tmp_path / "work").resolve())


def wait_until_kept(scene, session_id, text):
    wait_until(lambda: getattr(read_partial_reply(scene.home, session_id), "text", "") == text, "the checkpoint")


def test_resume_folds_in_the_replies_of_its_plan_and_no_others(cli, scene, model, oracle):
    with Recorder(scene.home, scene.workspace) as dsh:
        child = delegate(dsh, "parent")
        stall_in_reply(dsh, "other")
        for session_id, text in (("parent", "Waiting"), (child, "Rebuilding"), ("other", "It begins")):
            wait_until_kept(scene, session_id, text)
        dsh.kill()
    (other,) = cli("interrupted", "other", "--json", "--home", scene.home).json["sessions"]
    assert (other["partialText"], other["partialReasoning"]) == ("It begins", "Think first.")
    assert "the partial reply that the plugin kept" in cli("resume", "parent", "--home", scene.home).out

    untouched = snapshot(scene.folder("other"))
    result = cli("resume", "parent", "--apply", "--json", "--home", scene.home).json
    assert [(one["foldsReply"], one["completed"]) for one in result["sessions"]] == [(True, True)] * 2
    for session_id, text in (("parent", "Waiting"), (child, "Rebuilding")):
        (kept,) = (row for row in scene.rows(session_id, "assistant/message") if row.get("interrupted"))
        assert kept["message"]["content"] == [{"type": "text", "text": text}]
        assert any(f'"{text}"' in json.dumps(request["messages"]) for request in model.requests)
        assert all(block["text"] for row in scene.rows(session_id, "user/message") for block in row["content"])
        assert [row["source"]["kind"] for row in scene.rows(session_id, "user/message")].count("plugin:dsh-triage") == 1
        assert oracle.judge(scene.folder(session_id)).opens
    assert list(partial_folder(scene.home).iterdir()) == [partial_path(scene.home, "other")]
    assert snapshot(scene.folder("other")) == untouched


def test_a_reply_that_dsh_saved_at_its_shutdown_is_not_added_again(scene):
    with Recorder(scene.home, scene.workspace) as dsh:
        stall_in_reply(dsh, "saved")
        wait_until_kept(scene, "saved", "It begins")
        checkpoint = partial_path(scene.home, "saved").read_bytes()
    partial_path(scene.home, "saved").write_bytes(checkpoint)
    with Recorder(scene.home, scene.workspace):
        wait_until(lambda: not partial_path(scene.home, "saved").exists(), "the checkpoint to go")
    assert len(scene.rows("saved", "assistant/message")) == 1


def test_uninstalling_adds_the_reply_of_a_crash_and_leaves_a_running_one_to_dsh(cli, scene, oracle):
    with Recorder(scene.home, scene.workspace) as survivor:
        with Recorder(scene.home, scene.workspace) as dsh:
            stall_in_reply(dsh, "crashed")
            wait_until_kept(scene, "crashed", "It begins")
            dsh.kill()
        stall_in_reply(survivor, "running")
        wait_until_kept(scene, "running", "It begins")
        assert "reply of crashed was added" in cli("plugin", "uninstall", "--home", scene.home).out
        survivor.model.release()
        survivor.wait_for_event("running", "turn/end")
    assert not partial_folder(scene.home).exists() and not (scene.home / "triage/kept").exists()
    for session_id in ("crashed", "running"):
        (reply,) = scene.rows(session_id, "assistant/message")
        assert [block["text"] for block in reply["message"]["content"]] == ["Think first.", "It begins"]
    assert oracle.judge(scene.folder("crashed")).opens


def test_a_reply_whose_turn_another_dsh_has_closed_is_set_aside(scene):
    with Recorder(scene.home, scene.workspace) as survivor:
        survivor.run("warm", "Hello.")
        with Recorder(scene.home, scene.workspace) as dsh:
            stall_in_reply(dsh, "shared")
            wait_until_kept(scene, "shared", "It begins")
            dsh.kill()
        assert survivor.dsh.resume_session("shared").run("Go on.").finish_reason == "completed"
        (saved,) = wait_until(lambda: list(kept_folder(scene.home, "shared").glob("*")), "the reply to be set aside")
    assert saved.read_text() == "Think first.\n\nIt begins"


def test_a_reply_is_kept_when_the_connection_drops_for_good_and_not_while_dsh_retries(scene, oracle):
    policy = {"mode": "normal", "maxRetries": 1, "retryableCodes": ["STREAM_CLOSED"]}
    with Recorder(
        scene.home, scene.workspace, patch=[{"id": "llm-deepseek", "config": {"retryPolicy": policy}}]
    ) as dsh:
        assert dsh.run("retried", "Go.", Reply("Half", ending="drop"), "Whole.").finish_reason == "completed"
        drops = [Reply("The longest of the tries, by far", ending="drop"), Reply("Short", ending="drop")]
        assert dsh.run("dropped", "Go.", *drops).finish_reason == "error"
    for session_id, text in (("retried", "Whole."), ("dropped", drops[0].text)):
        assert [row["message"]["content"][0]["text"] for row in scene.rows(session_id, "assistant/message")] == [text]
    assert oracle.judge(scene.folder("dropped")).opens


@needs_linux("/dev/full is a full disk")
def test_a_full_disk_costs_the_turn_nothing_and_is_said_once(scene):
    with Recorder(scene.home, scene.workspace) as dsh:
        dsh.run("warm", "Hello.")
        partial_folder(scene.home).mkdir(parents=True, exist_ok=True)
        for session_id in ("first", "second"):
            partial_path(scene.home, session_id).symlink_to("/dev/full")
            assert dsh.run(session_id, "Go.", Reply("A long reply. " * 50)).finish_reason == "completed"
        wait_until(lambda: not any(partial_folder(scene.home).iterdir()), "the checkpoints to go")
        (warning,) = wait_until(lambda: warnings_of(dsh), "the warning")
    assert "ENOSPC" in warning
