"""The harness must itself be right about DSH, or every test that leans on it is hollow."""

import shutil
from importlib.metadata import version

import pytest

from dsh_triage.schema.formats import DSH_RELEASE
from tests.harness.logs import LogBuilder, read_rows, renumber, snapshot


def busy_log():
    log = LogBuilder("busy 🙂")
    with log.turn("Fix it."):
        call_seq = log.use("bash", {"command": "ls"}, "a.py", text="Looking.", reasoning="List first.")
        log.use("read", {"file_path": "b.py"}, "not found", error="FS_NOT_FOUND")
        with log.step():
            log.retries(2)
            log.reply("Done.")
        log.prune(call_seq + 1)
        log.compact("It was fixed.")
    log.title("Fix")
    return log


def test_the_installed_dsh_is_the_release_that_the_rules_follow():
    assert version("deepseek-harness-sdk") == DSH_RELEASE.replace("-rc.", "rc")


@pytest.mark.parametrize("compressed", [True, False])
def test_dsh_opens_what_the_builder_writes(oracle, root, compressed):
    log = busy_log()
    for built in (log, log.fork("fork"), log.sub_agent("child", "Look")):
        verdict = oracle.judge(built.write(root, compressed=compressed))
        assert verdict.error is None
        assert verdict.events == built.events
    assert oracle.listing(root, compressed=compressed).ids == ["busy 🙂", "child", "fork"]


def test_the_oracle_tells_the_stages_apart_and_leaves_the_log_alone(oracle, root):
    unreadable, unresumable = busy_log(), busy_log()
    unreadable.events.remove(next(event for event in unreadable.events if event["type"] == "step/end"))
    renumber(unreadable.events)
    assert oracle.judge(unreadable.write(root)).stage == "read"
    del next(event for event in unresumable.events if event["type"] == "assistant/message")["data"]["stream"]
    path = unresumable.write(root)
    before = snapshot(root)
    assert oracle.judge(path).stage == "resume"
    assert oracle.read(path).opens
    assert snapshot(root) == before


def test_the_oracle_reports_a_root_that_cannot_be_listed(oracle, root):
    folder = busy_log().write(root).parent
    shutil.copytree(folder, folder.with_name("copy"))
    assert oracle.listing(root).error


def test_the_recorded_store_is_rich_and_opens(oracle, recorded):
    logs = recorded.logs()
    types = {row["type"] for log in logs for row in read_rows(log)}
    assert types >= {"llm/retry", "compaction/prune", "compaction/summary", "tool/ptc-dispatch", "subagent/descriptor"}
    assert [oracle.judge(log).error for log in logs] == [None] * len(logs)
    assert read_rows(recorded.log("killed-in-tool"))[-1]["type"] != "turn/end"
