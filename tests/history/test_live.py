import time

from dsh_triage.demo import running
from dsh_triage.demo.tools import shell
from dsh_triage.system.locks import hold_locks
from tests.harness.model import call
from tests.harness.runtime import kill_dsh, start_dsh, wait_until
from tests.history.samples import begun, save, talk


def states(run, *words):
    return [(each["state"], each["detail"]) for each in run("live", "--json", *words).json["sessions"]]


def while_running(run, root, log):
    with hold_locks([save(root, log).parent]):
        return states(run)


def test_those_that_need_the_user_come_first(run, root):
    with running.running_sessions(root):
        assert [state for state, _ in states(run)] == ["waiting", "looping", "running"]
        result = run("live")
        assert (result.status, "for approval of bash: Uses the network" in result.out) == (1, True)
        assert [each["title"] for each in run("ls", "--state", "waiting", "--json").json["sessions"]] == [
            "Deploy to staging"
        ]
    assert {state for state, _ in states(run)} == {"interrupted"}


def test_a_decision_ends_the_wait_and_a_question_is_one(run, root):
    running.ask_to_deploy(log := begun("one"))
    log.add("approval/decided", {"id": "a1", "outcome": "allowed-once"})
    assert while_running(run, root, log) == [("running", "bash")]
    log.start_call(log.new_call("ask_user_question", {}))
    assert while_running(run, root, log) == [("waiting", "for an answer")]


def test_a_loop_that_the_agent_has_left_is_not_one_now(run, root):
    running.knock_on_the_database(log := begun("one"))
    log.end_step()
    for number in range(4):
        shell(log, "Go on", f"make part{number}", f"made {number}")
    assert [state for state, _ in while_running(run, root, log)] == ["running"]


def test_a_request_that_stays_silent_is_marked_but_a_long_call_is_not(run, root):
    logs = {name: begun(name) for name in ("fresh", "silent", "building")}
    for name, log in logs.items():
        log.time = round(time.time() * 1000) - (60_000 if name == "fresh" else 1_800_000)
        log.start_turn("Build it.")
    logs["building"].start_call(logs["building"].new_call("bash", {"command": "make"}))
    with hold_locks([save(root, log).parent for log in logs.values()]):
        found = run("live", "--json").json["sessions"]
        assert "Quiet for" in run("live").out
    assert [(each["sessionId"], each["silent"], each["quietMilliseconds"] > 1e6) for each in found] == [
        ("silent", True, True),
        ("fresh", False, False),
        ("building", False, True),
    ]


def test_a_failure_shows_while_it_is_recent(run, root):
    log = talk(begun("one"))
    log.start_turn("Again.")
    log.end_turn("error", error={"code": "AUTH", "message": "The key is wrong"})
    save(root, log)
    save(root, talk(begun("two")))
    assert states(run, "--since", "2026-05-01") == [("failed", "The key is wrong")]
    result = run("live", "--since", "2026-05-02")
    assert (result.status, "No session is running" in result.out) == (0, True)


def test_a_real_dsh_that_waits_for_approval(run, root, tmp_path, model):
    undecided = tmp_path / "undecided.mjs"
    undecided.write_text("export const apply = (ctx) => ctx.on('approval/request', () => new Promise(() => {}), true)")
    wider = {"sandbox_permissions": "danger-full-access", "justification": "It lies outside the project"}
    model.queue(call("write", file_path=str(tmp_path / "outside.txt"), content="x", **wider))
    patch = [{"insert": [{"id": "undecided", "name": str(undecided)}]}]
    dsh = start_dsh(root.parent, tmp_path / "project", tmp_path / "scratch", model.url, patch)
    try:
        dsh.client.session_prompt("asking", [{"type": "text", "text": "Write it."}])
        ((_, detail),) = wait_until(lambda: [each for each in states(run) if each[0] == "waiting"], "the approval")
        assert detail.startswith("for approval of write")
    finally:
        kill_dsh(dsh)
    assert states(run) == [("interrupted", "crashed")]
    (crashed,) = run("interrupted", "--json").json["sessions"]
    assert (crashed["unknownCalls"], [each["name"] for each in crashed["unapprovedCalls"]]) == ([], ["write"])
    assert "never ran: write" in run("interrupted").out
