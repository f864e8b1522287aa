import pytest

from dsh_triage.demo.downgrade import downgrade
from dsh_triage.demo.store import build_demo_store, demo_id
from tests.harness.logs import read_rows, write_log

REFUSED = {
    demo_id("Resize the product photos"): "outside an open turn",
    demo_id("Upgrade SQLAlchemy"): "torn JSONL record",
    demo_id("同步冲突会丢内容"): "unknown to this harness",
    demo_id("Is staging up?"): "unresolved tool call",
    demo_id("Limit login attempts"): "failed validation",
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo") / "sessions"
    build_demo_store(root)
    return root


def test_dsh_refuses_the_damaged_sessions_and_opens_the_rest(demo, oracle):
    errors = {log: oracle.judge(log).error for log in demo.glob("*/*/session*")}
    refused = {log.parent.name: error for log, error in errors.items() if error}
    assert refused.keys() == REFUSED.keys()
    assert all(REFUSED[name] in error for name, error in refused.items())
    assert oracle.listing(demo).ids == sorted({log.parent.name for log in errors})


def test_we_refuse_the_same_sessions(demo, cli):
    report = cli("check", demo, "--json").json
    assert {entry["sessionId"] for entry in report["sessions"] if entry["verdict"] != "opens"} == REFUSED.keys()
    assert report["storeIssues"] == []


def test_only_the_sessions_that_are_meant_to_be_are_blocked(demo, cli):
    report = cli("check", demo, "--json").json
    assert {
        entry["sessionId"]: [one["code"] for one in entry["blockers"]]
        for entry in report["sessions"]
        if entry["blockers"]
    } == {
        demo_id("整理抓取的文章"): ["content-refused"],
        demo_id("Quote the failing query"): ["foreign-block"],
        demo_id("Add an RSS feed"): ["folder-gone"],
    }


def test_the_demo_has_loops_and_cut_off_sessions(demo, cli):
    loops = cli("diagnose", "--all", "--details", "--sessions-root", demo).out
    for kind in ("retry-storm", "error-streak", "oscillation", "redundant-read", "output-loop", "provider-retry"):
        assert kind in loops
    assert "Keep the agent from ending its own DSH" in loops
    cut_off = cli("interrupted", "--json", "--sessions-root", demo).json["sessions"]
    titles = ("Run the staging migration", "Release notes for 2.4")
    assert {session["sessionId"] for session in cut_off} == set(map(demo_id, titles))


@pytest.mark.parametrize("version", range(4))
def test_dsh_converts_a_downgraded_log_back_to_the_same_conversation(recorded, oracle, root, version):
    def conversation(events):
        return [event["data"]["message"] for event in events if event["type"] in ("assistant/message", "tool/result")]

    for log in recorded.logs():
        rows = read_rows(log)
        verdict = oracle.judge(write_log(root, downgrade(rows, version)))
        assert verdict.error is None
        assert conversation(verdict.events) == conversation(rows)
