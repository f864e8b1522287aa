"""The sessions of the store that DSH records for the suite."""

from dataclasses import dataclass
from pathlib import Path

from dsh_triage.store.paths import session_dir
from tests.harness.logs import newest_log
from tests.harness.model import Reply, bash, call
from tests.harness.recorder import Recorder

_SUMMARY_REQUEST = "compaction engine"
_UNTIL_DSH_DIES = "for i in $(seq 600); do kill -0 $PPID 2>/dev/null || break; sleep 0.1; done"


@dataclass(frozen=True)
class RecordedStore:
    """Shared between tests, so copy whatever will be written to."""

    base: Path

    @property
    def home(self):
        return self.base / "home"

    @property
    def root(self):
        return self.home / "sessions"

    @property
    def workspace(self):
        return self.base / "work"

    def folder(self, session_id):
        return session_dir(self.root, str(self.workspace.resolve()), session_id)

    def log(self, session_id):
        return newest_log(self.folder(session_id))

    def logs(self):
        return sorted(self.root.glob("*/*/session.v4.jsonl.zstd"))


def record_store(base: Path):
    store = RecordedStore(base)
    store.workspace.mkdir(parents=True)
    (store.workspace / "tax.py").write_text("def tax(amount):\n    return amount * 19\n")
    keep_little = {"id": "compaction-basic", "config": {"retainTokens": 50}}
    with Recorder(store.home, store.workspace, patch=[keep_little]) as dsh:
        for scenario in (_tools, _repeats, _retries, _endings, _compaction, _delegation, _kills):
            scenario(dsh)
    with Recorder(store.home, store.workspace, patch=[{"id": "tools", "config": {"mode": "ptc"}}]) as dsh:
        for scenario in (_programmatic, _resume, _shutdown):
            scenario(dsh)
    return store


def _tools(dsh):
    look = [("read", {"file_path": "tax.py"}), ("grep", {"pattern": "tax", "path": "."})]
    dsh.run("tools", "Why is the tax wrong?", Reply("Looking.", look, "Read it first."), "It is not a percentage.")
    dsh.run(
        "tools",
        "请修好它 🙂",
        call("todo_write", todos=[{"content": "Fix the rate", "status": "in_progress"}]),
        call("edit", file_path="tax.py", old_string="* 19", new_string="* 0.19"),
        bash("grep -c 0.19 tax.py; exit 3"),
        call("read", file_path="missing.py"),
        call("no_such_tool"),
        "已修复。",
    )


def _repeats(dsh):
    dsh.run("repeats", "Find the rounding.", *[call("grep", pattern="round", path=".")] * 4, "There is none.")


def _retries(dsh):
    failures = [Reply(status=503), Reply(status=429), Reply("Half an ans", ending="drop")]
    dsh.run("retries", "Say hello.", *failures, "Hello.")


def _endings(dsh):
    dsh.run("endings", "Write a long essay.", Reply("It was a dark and", ending="max-tokens"))
    dsh.run("endings", "Go on.", Reply("Bad request", status=400))


def _compaction(dsh):
    dsh.model.queue("The numbers were listed.", "They were listed again.", when=_SUMMARY_REQUEST)
    dsh.run("compaction", "List some numbers.", bash("seq 3000"), "There are 3000.")
    crowded = Reply(calls=bash("seq 2 3001").calls, prompt_tokens=950_000)
    dsh.run("compaction", "List them again.", crowded, "Again 3000.")


def _delegation(dsh):
    dsh.model.queue(bash("grep -c def tax.py"), "One function.", when="Count the functions.")
    dsh.model.queue("Two lines.", when="Count the lines.")
    dsh.run("delegation", "Get ready.", "Ready.")
    dsh.begin(
        "delegation",
        "Ask two others.",
        call("subagent", description="Functions", prompt="Count the functions."),
        call("subagent_fork", description="Lines", prompt="Count the lines."),
    )
    dsh.wait_for_event("delegation", "subagent/catalog", 2)
    dsh.wait_for_event("delegation", "turn/end", 2)


def _kills(dsh):
    for session_id in ("killed-in-tool", "crashed-then-resumed"):
        calls = [*bash(_UNTIL_DSH_DIES).calls, *bash("echo never").calls]
        dsh.begin(session_id, f"Run the migration ({session_id}).", Reply("Starting.", calls))
        dsh.wait_for_event(session_id, "job/registered")
    dsh.begin("killed-in-stream", "Explain the code.", Reply("The code first", ending="stall"))
    dsh.model.wait_for_stall()
    dsh.wait_for_event("killed-in-stream", "request/context")
    dsh.kill()


def _programmatic(dsh):
    code = "await tools.read({file_path: 'tax.py'}); return await tools.glob({pattern: '*.py'})"
    dsh.run("programmatic", "Look around.", call("run_code", description="Look", code=code), "One file.")


def _resume(dsh):
    dsh.dsh.resume_session("crashed-then-resumed").run("Carry on.")


def _shutdown(dsh):
    dsh.begin("shut-down", "Explain the rate.", Reply("The rate is", ending="stall"))
    dsh.model.wait_for_stall()
    dsh.wait_for_event("shut-down", "session-log-deepseek/delivery-accepted")
