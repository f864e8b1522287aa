"""The live guard and the package, in DSH's real web UI."""

import json
import os
import shutil
from pathlib import Path

import psutil
import pytest

from dsh_triage.plugin.install import install, uninstall
from dsh_triage.plugin.words import locale_files
from tests.harness.model import bash, call, user_texts
from tests.harness.runtime import wait_until

pytestmark = [pytest.mark.web, pytest.mark.dsh, pytest.mark.slow]


def in_circles(count=8):
    return [call("glob", pattern=("*.left", "*.right")[number % 2]) for number in range(count)]


def test_the_guard_asks_in_the_language_of_the_page_and_shows_what_it_told_the_model(open_web):
    web = open_web(language="zh-CN", theme="dark")
    install(web.home, "web", guard="ask")
    web.start()

    words = json.loads(locale_files()["locale/zh.json"])["words"]

    def answer(choice):
        question = web.page.get_by_text(words["guard.question"]).first
        assert "glob" in question.inner_text() and "`" not in question.inner_text()
        web.picture("guard")
        web.page.get_by_text(words[choice]).click()
        web.page.get_by_role("button", name="提交").click()

    web.send("找文件。", *in_circles(30))
    answer("guard.nudge")
    web.see(words["loop.nudged"], web.dock)
    web.wait_for_endings("找文件。", "completed")
    assert web.sources("找文件。").count("dsh-triage-guard") == 1
    assert sum("going in circles" in text for text in user_texts(web.model.requests[-1])) == 1

    (guard,) = (one for one in psutil.Process(web.process.pid).children() if "live_guard" in " ".join(one.cmdline()))
    assert guard.environ()["DSH_TRIAGE_LANG"] == "zh_CN"

    web.send("再找一次。", *in_circles(30))
    answer("guard.stop")
    web.see(words["ending.stopped"], web.dock)
    assert web.sources("找文件。").count("dsh-triage-guard") == 1


def test_dsh_adds_the_package_and_gives_it_a_title_an_icon_and_a_switch(web, cli):
    tools = Path(__file__).resolve().parents[2] / "node_modules" / ".bin"
    web.env |= {"PATH": f"{web.env['PATH']}{os.pathsep}{tools}", "npm_config_update_notifier": "false"}
    if not shutil.which("pnpm", path=web.env["PATH"]):
        pytest.skip("`dsh plugin add` needs pnpm; .ci/javascript installs it")
    web.home.mkdir()
    folder = cli("plugin", "path", "--home", web.home).out.strip()
    assert web.dsh("plugin", "--profile", "web", "add", folder, "--offline").wait() == 0, web.output
    install(web.home, "web", guard="nudge")
    web.start()
    web.send("Search.", *in_circles(30))
    web.see("The loop guard told the model", web.dock)
    web.wait_for_endings("Search.", "completed")
    web.send("Build.", *[bash("make-nothing")] * 12)
    web.see("make-nothing", web.dock)
    web.wait_for_endings("Search.", "completed", "completed")
    web.picture("loop")
    assert "repeat-tool-reminder" in web.sources("Search.")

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
