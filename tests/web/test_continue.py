"""Going on, in DSH's real web UI. Starting DSH and its page is what costs, so each test tells a long story."""

import json
import signal
import stat

import pytest

from dsh_triage.plugin.install import install
from dsh_triage.plugin.partial import read_partial_reply
from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.kept import partial_folder
from tests.harness.judge import png
from tests.harness.logs import LogBuilder
from tests.harness.model import Reply, call, user_texts
from tests.harness.runtime import wait_until
from tests.harness.systems import needs_posix
from tests.operations.resume.crashes import HALF_DONE
from tests.web.driver import MARKUP

pytestmark = [pytest.mark.web, pytest.mark.dsh, pytest.mark.slow]

NOTE = "plugin:dsh-triage"
OWN_CONTINUE = """
export const inject = ['sessionProjections']
const schema = { parse: (value) => value }
export function apply(ctx) {
  ctx.sessionProjections.register({
    key: 'conversationContinuation', stateVersion: 1, stateSchema: schema, init: () => null,
    apply: (state, { type, seq, data }) => (type === 'turn/end' && data.reason.error?.code === 'SERVER' ? seq : state),
    wire: { viewSchema: schema, view: (state) => state },
  })
}
"""


def stalled(text, **more):
    return Reply(text, ending="stall", **more)


def wait_until_kept(web, prompt, text):
    def kept():
        reply = read_partial_reply(web.home, web.folder_of(prompt).name)
        return reply and reply.text == text

    web.model.wait_for_stall()
    wait_until(kept, "the partial reply to be on disk")


def wait_until_listed(web, prompt):
    listed = checkpoint_path(web.home, web.folder_of(prompt).name)
    wait_until(lambda: listed.exists() and prompt.encode() in listed.read_bytes(), "the title to be saved")


@needs_posix("DSH is stopped by signals")
def test_a_reply_that_was_cut_off_is_kept_and_can_be_continued(web):
    install(web.home, "web")
    # As if DSH died before it had first saved the session's place in the list.
    web.start([{"id": "session-projection-cache", "config": {"writeEveryEvents": 1000, "writeIntervalMs": 10**7}}])
    prompt, parts = "Explain tides.", ["The moon pulls the sea,", "and the sea bulges,", "twice a day,"]
    web.send(prompt, stalled(parts[0], reasoning="Gravity first."), *map(stalled, parts[1:]), "and that is all.")

    def by_enter():
        web.box.press("Enter")

    def by_command():
        web.type("/continue")
        web.page.get_by_role("option").filter(has_text="continue").first.click()

    ways = [(None, by_enter), (signal.SIGINT, lambda: web.press("Continue")), (signal.SIGTERM, by_command)]
    for part, (how, go_on) in zip(parts, ways, strict=True):
        wait_until_kept(web, prompt, part)
        wait_until_listed(web, prompt)
        (checkpoint,) = partial_folder(web.home).iterdir()
        assert [stat.S_IMODE(path.stat().st_mode) for path in (checkpoint, checkpoint.parent)] == [0o600, 0o700]
        web.stop(how)
        web.start()
        assert not checkpoint.exists()
        web.row(prompt).get_by_role("img", name="Interrupted").wait_for()
        web.open(prompt)
        web.see(part)
        web.see("The last turn was interrupted", web.dock)
        go_on()
    web.wait_for_endings(prompt, "interrupted", "interrupted", "interrupted", "completed")
    sent = json.dumps(web.model.requests[-1]["messages"])
    assert all(text in sent for text in (*parts, "Gravity first."))
    assert web.sources(prompt) == ["user", NOTE, NOTE, NOTE] and "" not in user_texts(web.model.requests[-1])
    wait_until(lambda: not any(partial_folder(web.home).iterdir()), "the checkpoint to go")

    web.see("and that is all.")
    assert web.page.get_by_text("Note from dsh-triage").count() == 0
    web.dock.wait_for(state="hidden")
    web.row(prompt).get_by_role("img", name="Interrupted").wait_for(state="detached")
    by_enter()
    by_command()
    web.see("There is nothing to continue.")
    assert len(web.model.requests) == 4
    assert "[dsh-triage]" not in web.output


def test_only_a_plain_enter_in_an_empty_box_continues_a_stopped_or_failed_turn(web):
    install(web.home, "web")
    web.start()
    prompt, continues = "Count sheep.", []
    web.page.on("request", lambda request: request.url.endswith("dsh-triage/continue") and continues.append(request))
    web.send(prompt, stalled("One sheep,"), Reply(f"Out of credit {MARKUP}", status=402), "Two sheep.")
    web.see("One sheep,")
    web.press("Stop generating", web.page)
    web.see("The last turn was stopped", web.dock)

    for held in ({"isComposing": True}, {"repeat": True}, {"keyCode": 229}):
        web.box.dispatch_event("keydown", {"key": "Enter", **held})
    web.box.press("Shift+Enter")
    web.box.press("Backspace")
    picture = {"name": "sheep.png", "mimeType": "image/png", "buffer": png(9)}
    web.page.locator("input[type=file]").first.set_input_files(picture)
    remove = web.page.get_by_role("button", name="Remove").first
    remove.wait_for(state="attached")
    # DSH would send the picture, so the key is kept from its own listeners, which come after the plugin's.
    web.page.evaluate("document.addEventListener('keydown', (e) => e.stopPropagation(), { capture: true, once: true })")
    web.box.dispatch_event("keydown", {"key": "Enter"})
    remove.dispatch_event("click")
    remove.wait_for(state="detached")
    web.press("Add files or run commands", web.page)
    web.page.get_by_role("option").filter(has_text="Permission").hover()
    web.page.get_by_role("option", selected=True).filter(has_text="Permission").wait_for()
    web.box.press("Enter")
    choices = web.page.get_by_role("textbox", name="Filter options")
    choices.or_(web.dock.get_by_text("The last turn failed")).wait_for()
    assert continues == []
    choices.press("Escape")
    choices.wait_for(state="detached")

    web.box.press("Enter")
    web.see("The last turn failed", web.dock)
    web.see(MARKUP, web.dock)
    web.box.press("Enter")
    web.wait_for_endings(prompt, "aborted", "error", "completed")
    assert len(continues) == 2 and web.sources(prompt) == ["user", NOTE]


@needs_posix("DSH is stopped by a signal")
def test_a_restored_family_says_so_and_outlives_a_change_of_config(web):
    patch = install(web.home, "web", auto_resume=True).patch
    patch.write_bytes(patch.read_bytes().replace(b"restoreDelayMs: 2000", b"restoreDelayMs: 1"))
    web.start()
    prompt, task = "Delegate the index.", "Rebuild the index."
    web.model.queue(stalled("Half of the index"), stalled("The other half"), when=task)
    web.send(prompt, call("subagent", description="Index", prompt=task), stalled("Waiting"), stalled("Still waiting"))
    web.model.wait_for_stall()
    wait_until(lambda: len(list(partial_folder(web.home).glob("*"))) == 2, "both replies to be on disk")
    wait_until_kept(web, task, "Half of the index")
    wait_until_listed(web, prompt)
    web.stop(signal.SIGTERM)

    web.start()
    web.open(prompt)
    web.see("Restored after DSH restarted", web.dock)
    web.see("Still waiting")
    wait_until_kept(web, task, "The other half")
    install(web.home, "web", guard="nudge")
    wait_until(lambda: "dsh_triage.cli.live_guard" in web.children(), "the new config to be in force")
    web.model.release()
    web.wait_for_endings(task, "interrupted", "completed")
    wait_until(lambda: web.endings(prompt)[:2] == ["interrupted", "completed"], "the parent to finish")
    to_child = [request for request in web.model.requests if user_texts(request)[0].startswith(task)][-1]
    assert "Half of the index" in json.dumps(to_child["messages"]) and "" not in user_texts(to_child)
    assert web.sources(task)[1:] == [NOTE]
    assert (web.home / "resume-state.log").read_text(encoding="utf-8").count("restored") == 2

    web.see("Restored after DSH restarted", web.dock)
    web.send("Thanks.", "Welcome.")
    web.see("Welcome.")
    web.dock.wait_for(state="hidden")


def test_continue_brings_along_a_sub_agent_that_crashed_too(web):
    install(web.home, "web")
    parent = LogBuilder("parent", cwd=str(web.work))
    parent.start_turn("Delegate.")
    parent.start_step()
    for name in ("crashed", "finished"):
        child = parent.sub_agent(name, name)
        child.events[0]["data"] |= {"agentProvider": "deepseek-official", "agentModel": "deepseek-v4-flash"}
        child.start_turn(f"Task of {name}.")
        child.start_step()
        if name == "finished":
            child.reply("Ready.")
            child.end_step()
            child.end_turn()
        child.write(web.root)
    parent.write(web.root)
    web.start()
    web.open_by_id("parent")
    web.press("Continue")
    web.wait_for_endings("Task of crashed.", "interrupted", "completed")
    assert web.endings("Task of finished.") == ["completed"] and web.sources("Task of crashed.") == ["user"]


def queue_up(web, text):
    web.type(text)
    web.box.press("Enter")
    web.page.get_by_role("button", name="Remove queued message").wait_for()


@needs_posix("DSH is stopped by a signal")
def test_after_a_crash_the_bar_says_what_was_left_half_done(web):
    web.env["DSH_PERMISSION_MODE"] = "workspace-write"
    install(web.home, "web")
    web.start()
    wider = {"sandbox_permissions": "danger-full-access", "justification": "It lies outside the project"}
    web.send("Clean up.", call("bash", description="Remove", command="rm -r ../old", **wider))
    web.see("It lies outside the project")
    wait_until_listed(web, "Clean up.")
    web.new_session()
    task = "Rebuild the index."
    web.model.queue(stalled("Half of the index"), "The other half.", when=task)
    web.send("Delegate.", call("subagent", description="Index", prompt=task), "It runs in the background.")
    web.see("It runs in the background.")
    web.wait_for_endings("Delegate.", "completed")
    wait_until_kept(web, task, "Half of the index")
    web.new_session()
    web.send("Migrate.", call("bash", description="Migrate", command=HALF_DONE, **wider), "Migrated.")
    web.press("Allow once", web.page)
    wait_until(lambda: any(web.work.rglob("effects")), "the command to start")
    web.model.queue("Tested.", when="Then test.")
    queue_up(web, "Then test.")
    wait_until_listed(web, "Migrate.")
    web.stop(signal.SIGINT)

    web.start()
    web.row("Delegate.").get_by_role("img", name="Interrupted").wait_for()
    web.open("Clean up.")
    web.see("never ran: rm -r ../old", web.dock)
    web.picture("never-ran")
    web.open("Migrate.")
    web.see("may have had effects: echo once", web.dock)
    web.see("Then test.", web.dock)
    web.picture("dropped")
    web.press("Queue it again")
    web.page.get_by_role("button", name="Remove queued message").wait_for()
    web.press("Continue")
    web.wait_for_endings("Migrate.", "interrupted", "completed", "completed")
    assert ["Then test." in user_texts(request) for request in web.model.requests[-2:]] == [False, True]

    web.open("Delegate.")
    web.see("A sub-agent was interrupted", web.dock)
    web.press("Continue")
    web.wait_for_endings(task, "interrupted", "completed")
    web.wait_for_endings("Delegate.", "completed", "completed")
    web.dock.wait_for(state="hidden")


def test_a_dropped_reply_stays_a_goal_goes_on_and_so_does_a_fork(web):
    install(web.home, "web")
    web.start()
    prompt, goal = "Write the book.", call("create_goal", objective="Write the book.", max_goal_rounds=1)
    web.send(prompt, goal, Reply("Chapter one begins", ending="drop"), "and it ends.", stalled("Chapter two"))
    web.see("The last turn failed", web.dock)
    web.see("Chapter one begins")
    web.picture("dropped-reply")
    web.press("Continue")
    web.see("Chapter two")
    assert web.sources(prompt) == ["user", NOTE, "goal"]
    web.press("Stop generating", web.page)
    web.see("The last turn was stopped", web.dock)
    web.page.get_by_role("button", name="Branch").last.click()
    wait_until(lambda: len(list(web.root.glob("*/*/session.v4.jsonl*"))) == 2, "the fork")
    web.row("(1)").wait_for()
    web.open("(1)")
    web.see("The last turn was stopped", web.dock)
    web.press("Continue")
    web.see("Done.")

    web.send("Once more.", Reply("Out of credit", status=402))
    web.see("Out of credit", web.dock)
    web.context.route("**/api/dsh-triage/continue", lambda route: route.abort())
    web.press("Continue")
    web.see("DSH is not answering", web.dock)
    web.see("Out of credit", web.dock)


def test_options_start_no_turn_and_a_restore_tells_the_truth_once(web):
    for name in ("unpaid", "old"):
        log = LogBuilder(name, cwd=str(web.work))
        log.start_turn(f"Work on {name}.")
        log.start_step()
        log.write(web.root)
    state = web.home / "resume-state.json"
    state.write_text(json.dumps({"version": 1, "updatedAt": 1, "running": ["unpaid", "old"], "subagents": []}))
    patch = install(web.home, "web").patch
    patch.write_bytes(patch.read_bytes().replace(b"restoreDelayMs: 2000", b"restoreDelayMs: 1"))
    web.start()
    task = "Rebuild the index."
    web.model.queue(stalled("Half of the index"), when=task)
    web.send("Delegate.", call("subagent", description="Index", prompt=task), "It runs in the background.")
    web.see("It runs in the background.")
    web.wait_for_endings("Delegate.", "completed")
    wait_until_kept(web, task, "Half of the index")
    install(web.home, "web", auto_resume=True)
    wait_until(lambda: json.loads(state.read_bytes())["subagents"], "the running turn to be put on record")
    install(web.home, "web", guard="nudge")
    wait_until(lambda: "dsh_triage.cli.live_guard" in web.children(), "the new config to be in force")
    web.stop()
    assert len(web.model.requests) == 3 and not (web.home / "resume-state.log").exists()

    web.model.queue(Reply("Out of credit", status=402), when="Work on unpaid.")
    web.start()
    web.wait_for_endings(task, "interrupted", "completed")
    web.wait_for_endings("Work on unpaid.", "interrupted", "error")
    web.open("Delegate.")
    web.see("A sub-agent was restored", web.dock)
    web.press("Dismiss")
    with web.page.expect_response("**/dsh-triage/situation") as answer:
        web.page.reload()
    assert answer.value.json()["notices"]
    web.see("It runs in the background.")
    assert web.dock.inner_text() == ""
    web.open_by_id("unpaid")
    web.see("Out of credit", web.dock)
    assert web.post("situation", sessionId="unpaid").json()["notices"] == []


def test_it_stands_back_where_dsh_offers_continue_and_says_when_its_python_is_gone(web):
    """A stand-in gives the projection by which DSH 0.2.2 offers its own Continue."""
    (later := web.folder / "later.mjs").write_text(OWN_CONTINUE, encoding="utf-8")
    install(web.home, "web")
    gone = {"id": "dsh-triage", "config": {"python": str(web.folder / "gone")}}
    web.start([gone, {"insert": [{"id": "later", "name": str(later)}]}])
    web.send("Hello.", Reply("Bad request", status=400), Reply("Overloaded", status=503))
    web.see("dsh-triage has been moved or removed", web.dock)
    web.picture("no-python")
    web.press("Continue")
    web.wait_for_endings("Hello.", "error", "error")
    web.see("Overloaded")
    web.see("dsh-triage has been moved or removed", web.dock)
    assert web.dock.get_by_role("button", name="Continue").count() == 0
