"""The repair card, in DSH's real web UI."""

import json
import re
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from dsh_triage.plugin.install import install
from dsh_triage.store.checkpoints import checkpoint_path
from tests.harness.logs import LogBuilder, newest_log, read_rows, snapshot
from tests.harness.model import Reply
from tests.harness.runtime import wait_until
from tests.web.driver import MARKUP

pytestmark = [pytest.mark.web, pytest.mark.dsh, pytest.mark.slow]


TOO_LONG = "prompt is too long: 1350000 tokens > 1000000 maximum"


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
    web.see("loses nothing", web.dock)
    web.picture("card")

    with pytest.raises(HTTPError, match="401"):
        build_opener(ProxyHandler({})).open(f"{web.origin}/api/dsh-triage/examine", b'{"sessionId": "broken"}')
    for no_id in (str(broken_log), "brok", "--all", "..", 7):
        assert web.post("repair", sessionId=no_id, plan="x").json()["error"]
    assert "changed since" in web.post("repair", sessionId="broken", plan="another").json()["error"]
    assert broken_log.read_bytes() == before[broken_log.relative_to(web.root)]

    web.press("Repair")
    web.see("Repaired", web.dock)
    web.see("Broken answer.")
    web.press("Undo")
    web.see("The repair was undone", web.dock)
    assert broken_log.read_bytes() == before[broken_log.relative_to(web.root)]
    web.press("Repair")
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
    web.picture("loss")
    web.press("Cancel")
    web.picture("lossy-card")
    plan = web.post("examine", sessionId="filtered").json()["plan"]
    assert "not agreed" in web.post("repair", sessionId="filtered", plan=plan).json()["error"]
    assert read_rows(web.folder_of("Filtered")) == rows
    other_tab = web.context.new_page()
    other_tab.goto(web.origin)
    other_tab.locator('[data-row-key="session:filtered"]').click()
    web.see("This session cannot send its next request", other_tab)
    web.press("Repair")
    web.press("Repair and lose this")
    web.see("Repaired", other_tab)
    other_tab.close()
    web.see("The last turn can be continued now", web.dock)
    web.picture("repaired")
    web.press("Undo")
    web.see("This session cannot send its next request", web.dock)
    assert read_rows(web.folder_of("Filtered"))[: len(rows)] == rows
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
    web.see("present folder in place of NEW_FOLDER", web.dock)
    web.see("dsh-triage move moved --to NEW_FOLDER --apply", web.dock)
    web.picture("moved")
    assert web.dock.get_by_role("button", name="Repair").count() == 0


def test_a_loss_is_shown_whole_and_lost_turns_outlive_the_opening(web):
    huge = titled(web, "Huge")
    huge.start_turn("Read the dump.")
    huge.use("read", {"file_path": "dump"}, f"<path>dump</path>\n<content>{'row of data ' * 450_000}THE END</content>")
    huge.end_turn("error", error={"code": "CONTEXT_WINDOW_EXCEEDED", "message": TOO_LONG})
    huge.write(web.root)
    titled(web, "Short").write(web.root)
    install(web.home, "web")
    web.start()
    web.open_by_id("huge")
    web.press("Repair")
    web.see(re.compile(r"turn 2 · 5,\d{3},\d{3} characters"), web.dock)
    web.dock.get_by_text("Show the whole text").click()
    with web.page.expect_download() as download:
        web.picture("whole")
        web.press("Save all of it")
    assert download.value.path().read_text(encoding="utf-8").count("row of data") > 400_000

    web.press("Cancel")
    web.press("Go on in a new session")
    web.picture("handover")
    web.press("Start the new session")
    web.see("This new session has a summary of the old one", web.dock)
    web.picture("handed-over")
    web.send("Where were we?", "At the dump.")
    web.see("At the dump.")
    sent = json.dumps(web.model.requests[-1]["messages"])
    assert "Huge work." in sent and len(sent) < 200_000

    web.open_by_id("short")
    web.see("Short answer.")
    log = newest_log(web.folder_of("Short"))
    before = log.read_bytes()
    web.send("Name the cat.", "Call it Cedar.")
    checkpoint = checkpoint_path(web.home, "short")
    wait_until(lambda: checkpoint.exists() and b"Cedar" in checkpoint.read_bytes(), "the checkpoint")
    web.wait_for_endings("Short", "completed", "completed")
    web.stop()
    log.write_bytes(before)
    web.start()
    web.open_by_id("short")
    wait_until(lambda: b"Cedar" not in checkpoint.read_bytes(), "DSH to overwrite its checkpoint")
    web.see("Part of this session is damaged or missing", web.dock)
    web.picture("lost-turns")
    web.press("Repair")
    web.see("Repaired", web.dock)
    assert web.post("examine", sessionId="short").json()["causes"] == []
    web.send("What was its name?", "Cedar, as I said.")
    web.see("Cedar, as I said.")
    assert "Call it Cedar." in json.dumps(web.model.requests[-1]["messages"])
