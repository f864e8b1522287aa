"""The plugin in DSH's real web UI. Starting DSH and its page is what costs, so each test tells a long story."""

import json
import os
import shutil
import signal
import stat
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from dsh_triage.plugin.install import install, uninstall
from dsh_triage.plugin.partial import partial_folder, read_partial_reply
from dsh_triage.store.checkpoints import checkpoint_path
from tests.harness.judge import png
from tests.harness.logs import LogBuilder, read_rows, snapshot
from tests.harness.model import Reply, call, user_texts
from tests.harness.runtime import wait_until
from tests.harness.systems import needs_posix

pytestmark = [pytest.mark.web, pytest.mark.dsh, pytest.mark.slow]

MARKUP = "<img src=x onerror=document.title=1>"
DSH_CONTEXT = {"runtime-context", "time-context"}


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


def sources(web, prompt):
    """Of the stored user messages, leaving out what DSH itself adds."""
    return [kind for row in web.rows(prompt, "user/message") if (kind := row["source"]["kind"]) not in DSH_CONTEXT]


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
    assert sources(web, prompt) == ["user"] and "" not in user_texts(web.model.requests[-1])
    wait_until(lambda: not any(partial_folder(web.home).iterdir()), "the checkpoint to go")

    web.see("and that is all.")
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
    assert len(continues) == 2 and sources(web, prompt) == ["user"]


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
    assert len(sources(web, task)) == 1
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
    assert web.endings("Task of finished.") == ["completed"] and sources(web, "Task of crashed.") == ["user"]


def titled(web, title, cwd=None):
    log = LogBuilder(title.lower(), cwd=str(cwd or web.work))
    with log.turn(f"{title} work."):
        log.say(f"{title} answer.")
    return log


def test_a_session_that_will_not_load_or_send_is_repaired_on_a_click(web):
    broken = titled(web, "Broken")
    broken.add(MARKUP, {})
    broken_log = broken.write(web.root)
    titled(web, "Filtered").write(web.root)
    titled(web, "Moved", web.folder / "gone").write(web.root)
    install(web.home, "web")
    web.start()
    before = snapshot(web.root)
    web.open_by_id("broken")
    web.see("This session cannot be loaded", web.dock)
    web.see(MARKUP, web.dock)
    web.see("Nothing is lost", web.dock)

    with pytest.raises(HTTPError, match="401"):
        build_opener(ProxyHandler({})).open(f"{web.origin}/api/dsh-triage/examine", b'{"sessionId": "broken"}')
    for no_id in (str(broken_log), "brok", "--all", "..", 7):
        assert web.post("repair", sessionId=no_id, plan="x").json()["error"]
    assert "changed since" in web.post("repair", sessionId="broken", plan="another").json()["error"]
    assert broken_log.read_bytes() == before[broken_log.relative_to(web.root)]

    web.press("Repair")
    web.see("Repaired", web.dock)
    web.see("Broken answer.")
    web.send("And then?", "Then it worked.")
    web.see("Then it worked.")

    web.open_by_id("filtered")
    web.see("Filtered answer.")
    web.send(f"Read {MARKUP}", Reply("Content Exists Risk", status=400))
    web.see("This session cannot send its next request", web.dock)
    rows = read_rows(web.folder_of("Filtered"))
    web.press("Repair")
    web.dock.get_by_role("blockquote").filter(has_text=f"Read {MARKUP}").wait_for()
    web.press("Cancel")
    plan = web.post("examine", sessionId="filtered").json()["plan"]
    assert "not agreed" in web.post("repair", sessionId="filtered", plan=plan).json()["error"]
    assert read_rows(web.folder_of("Filtered")) == rows
    web.press("Repair")
    web.press("Repair and lose this")
    web.see("Repaired", web.dock)
    web.send("Something else.", "Gladly.")
    web.see("Gladly.")
    sent = json.dumps(web.model.requests[-1]["messages"])
    assert "Filtered answer." in sent and MARKUP not in sent
    assert web.page.title() != "1"

    web.open("Ungrouped")
    web.open_by_id("moved")
    web.see("This needs DSH stopped", web.dock)
    web.see("dsh-triage move moved --to FOLDER --apply", web.dock)
    assert web.dock.get_by_role("button", name="Repair").count() == 0


def in_circles(count=8):
    return [call("glob", pattern=("*.left", "*.right")[number % 2]) for number in range(count)]


def test_the_guard_asks_in_the_language_of_the_page_and_shows_what_it_told_the_model(open_web):
    web = open_web(language="zh-CN", theme="dark")
    install(web.home, "web", guard="ask")
    web.start()

    def answer(choice):
        web.see("似乎在原地打转")
        web.page.get_by_text(choice).click()
        web.page.get_by_role("button", name="提交").click()

    web.send("找文件。", *in_circles(30))
    answer("提醒模型并继续")
    web.see("循环守卫已提醒模型", web.dock)
    web.wait_for_endings("找文件。", "completed")
    assert sources(web, "找文件。").count("dsh-triage-guard") == 1
    assert sum("going in circles" in text for text in user_texts(web.model.requests[-1])) == 1

    web.send("再找一次。", *in_circles(30))
    answer("停止本轮")
    web.see("上一轮已停止", web.dock)
    assert sources(web, "找文件。").count("dsh-triage-guard") == 1


def test_dsh_adds_the_package_and_gives_it_a_title_an_icon_and_a_switch(web, cli):
    tools = Path(__file__).resolve().parents[2] / "node_modules" / ".bin"
    web.env |= {"PATH": f"{web.env['PATH']}{os.pathsep}{tools}", "npm_config_update_notifier": "false"}
    if not shutil.which("pnpm", path=web.env["PATH"]):
        pytest.skip("`dsh plugin add` needs pnpm; .ci/javascript installs it")
    folder = cli("plugin", "path", "--home", web.home).out.strip()
    assert web.dsh("plugin", "--profile", "web", "add", folder, "--offline").wait() == 0, web.output
    install(web.home, "web", guard="nudge")
    web.start()
    web.send("Search.", *in_circles(30))
    web.see("The loop guard told the model", web.dock)

    web.press("Plugins", web.page)
    card = web.page.get_by_role("listitem").filter(has_text="Session triage")
    web.page.wait_for_function("(icon) => icon.naturalWidth > 0", arg=card.locator("img").element_handle())
    card.get_by_role("switch").click()
    wait_until(lambda: web.post("assets").status == 404, "the plugin to be off")
    web.stop()

    assert "remove dsh-triage" in cli("plugin", "uninstall", "--profile", "web", "--home", web.home).out
    assert web.dsh("plugin", "--profile", "web", "remove", "dsh-triage").wait() == 0, web.output
    uninstall(web.home, "web")
    assert not Path(folder).exists() and b"dsh-triage" not in (web.home / "profiles/web/cordis.patch.yml").read_bytes()
