"""The real DSH in its web profile, over a scratch home and a scripted model, seen through a browser."""

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from tests.harness.logs import read_rows
from tests.harness.model import ScriptedModel
from tests.harness.runtime import offline_environment, wait_until

PATIENCE_SECONDS = int(os.environ.get("TRIAGE_TEST_PATIENCE", "180"))
MARKUP = "<img src=x onerror=document.title=1>"
# The runtime on PyPI keeps one package where the workspace controller does not look, and then the page stays empty.
_FIND_PICKER = """
const PICKER = '@deepseek-ai/dsh-host-directory-picker'
const NESTED = `/snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${PICKER}-browse/node_modules/${PICKER}`
if (require('node:sea').isSea()) {
  const url = require('node:url').pathToFileURL(`${NESTED}/lib/index.js`).href
  require('node:module').registerHooks({
    resolve: (name, context, next) => (name === PICKER ? { url, shortCircuit: true } : next(name, context)),
  })
}
"""
# Where loopback is the only network, Chromium calls itself offline, and DSH's page does not connect.
_ALWAYS_ONLINE = "Object.defineProperty(navigator, 'onLine', { value: true })"
_WINDOW = {"width": 1200, "height": 760}
_NOT_NEEDED = ("office-to-pdf", "session-log-deepseek", "session-telemetry-otel", "session-title-llm")
_NO_RETRIES = {"id": "llm-deepseek", "config": {"retryPolicy": {"mode": "normal", "maxRetries": 0}}}


class Web:
    def __init__(self, browser, folder: Path, language="en-US", theme="light"):
        self.folder, self.home, self.work = folder, folder / "home", (folder / "work").resolve()
        self.root = self.home / "sessions"
        self.work.mkdir(parents=True, exist_ok=True)
        self.model = ScriptedModel()
        self.process, self.page_errors = None, []
        (folder / "picker.cjs").write_text(_FIND_PICKER, encoding="utf-8")
        self.env = {
            **os.environ,
            **offline_environment(self.model.url),
            "DSH_HOME": str(self.home),
            "DSH_PERMISSION_MODE": "danger-full-access",
            "TMPDIR": str(folder),
            "NODE_OPTIONS": f"--require {json.dumps(str(folder / 'picker.cjs'))}",
        }
        self.context = browser.new_context(locale=language, color_scheme=theme, viewport=_WINDOW)
        self.context.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.context.add_init_script(_ALWAYS_ONLINE)
        self.page = page = self.context.new_page()
        page.on("pageerror", lambda error: self.page_errors.append(str(error)))
        page.on("console", lambda line: "crashed" in line.text and self.page_errors.append(line.text))
        self._has_read_notice = False
        self.box = page.locator("[data-composer-input][contenteditable=true]").last
        self.dock = page.locator(".dsh-triage")

    def dsh(self, *words, **options):
        from deepseek_harness_runtime import bundled_runtime_path

        with (self.folder / "output").open("wb") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return subprocess.Popen([bundled_runtime_path(), *words], cwd=self.work, env=self.env, **streams, **options)

    @property
    def output(self):
        return (self.folder / "output").read_text(encoding="utf-8", errors="replace")

    def start(self, patch=(), *, load=True):
        entries = [
            *({"id": name, "disabled": True} for name in _NOT_NEEDED),
            {"id": "workspace-controller", "config": {"documentsDirectory": str(self.work)}},
            _NO_RETRIES,
            *patch,
        ]
        (self.folder / "patch.yml").write_text(json.dumps(entries), encoding="utf-8")
        flags = ("--patch", self.folder / "patch.yml", "--no-open", "--host", "127.0.0.1", "--port", "0")
        self.process = self.dsh("--profile", "web", *flags)

        def address():
            assert self.process.poll() is None, self.output
            return re.search(r"dsh web: ((http://127\.0\.0\.1:\d+)\S*)\s", self.output)

        login, self.origin = wait_until(address, "DSH to start", PATIENCE_SECONDS).groups()
        if load:
            self.page.goto(login)
            self._read_notice()
            self.page.get_by_role("treeitem").first.wait_for()

    def _read_notice(self):
        """A home shows it once, at a time of its own, and it would take the focus from whatever is being typed."""
        if not self._has_read_notice:
            notice = self.page.get_by_role("dialog", name=re.compile("Preview Notice|预览"))
            notice.get_by_role("button").last.click()
            notice.wait_for(state="detached")
            self._has_read_notice = True

    def stop(self, signal=None):
        """With no signal, as by `kill -9`."""
        self.page.goto("about:blank")
        if self.process is not None and self.process.poll() is None:
            self.process.send_signal(signal) if signal else self.process.kill()
            self.process.wait()

    def children(self):
        """The command lines of DSH's child processes."""
        words = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):  # The Python that examines a session may end at any moment.
                words += child.cmdline()
        return " ".join(words)

    def close(self):
        self.stop()
        self.context.close()
        self.model.close()

    def row(self, title):
        return self.page.get_by_role("treeitem").filter(has_text=title).last

    def open(self, title):
        self.row(title).click()

    def new_session(self):
        self.page.get_by_role("button", name="New session", exact=True).last.click()
        self.page.get_by_role("tab", name="Trajectory").wait_for(state="detached")

    def open_by_id(self, session_id):
        """A session that DSH has never loaded has no title."""
        self.page.locator(f'[data-row-key="session:{session_id}"]').click()

    def type(self, text):
        self.box.click()
        self.page.keyboard.insert_text(text)
        self.box.get_by_text(text).wait_for()

    def send(self, prompt, *replies):
        self.model.queue(*replies, when=prompt)
        self.type(prompt)
        self.page.get_by_role("button", name=re.compile("^(Send message|发送消息)$")).click()

    def see(self, text, within=None):
        (within or self.page).get_by_text(text).filter(visible=True).first.wait_for()

    def press(self, name, within=None):
        (within or self.dock).get_by_role("button", name=name, exact=True).click()

    def picture(self, name):
        """For people to look at, if TRIAGE_TEST_PICTURES names a folder: as it is, and narrow in the dark theme."""
        if folder := os.environ.get("TRIAGE_TEST_PICTURES"):
            for size, theme in (({"width": 420, "height": 760}, "dark"), (_WINDOW, "light")):
                self.page.set_viewport_size(size)
                self.page.emulate_media(color_scheme=theme)
                self.page.wait_for_timeout(700)
                self.page.screenshot(path=Path(folder, f"{name}-{theme}.png"))

    def post(self, route, **body):
        """With the page's login."""
        return self.page.request.post(f"{self.origin}/api/dsh-triage/{route}", data=body)

    def folder_of(self, prompt):
        """The session that began with these words."""

        def first_words(folder):
            said = [row["data"]["content"] for row in read_rows(folder) if row["type"] == "user/message"]
            return said[0][0]["text"] if said else ""

        folders = {log.parent for log in self.root.glob("*/*/session.v4.jsonl*")}
        (found,) = (folder for folder in folders if first_words(folder).startswith(prompt))
        return found

    def rows(self, prompt, kind):
        return [row["data"] for row in read_rows(self.folder_of(prompt)) if row["type"] == kind]

    def sources(self, prompt):
        """Of the stored user messages, leaving out what DSH itself adds."""
        kinds = [row["source"]["kind"] for row in self.rows(prompt, "user/message")]
        return [kind for kind in kinds if kind not in ("runtime-context", "time-context")]

    def endings(self, prompt):
        return [end["reason"]["kind"] for end in self.rows(prompt, "turn/end")]

    def wait_for_endings(self, prompt, *kinds):
        wait_until(lambda: self.endings(prompt) == list(kinds), f"turns that end as {kinds}", PATIENCE_SECONDS)
