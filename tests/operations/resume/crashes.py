"""Homes in which the real DSH was killed or shut down in the middle of its work."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.store.paths import session_dir
from tests.harness.logs import read_rows
from tests.harness.model import Reply, bash, call
from tests.harness.recorder import Recorder
from tests.harness.runtime import wait_until

PARENT_PROMPT, CHILD_PROMPT = "Delegate the rebuild.", "Rebuild the index."
HALF_DONE = "echo once >> effects; for i in $(seq 600); do kill -0 $PPID 2>/dev/null || break; sleep 0.1; done"


@dataclass(frozen=True)
class Scene:
    home: Path
    workspace: Path

    def folder(self, session_id):
        return session_dir(self.home / "sessions", str(self.workspace), session_id)

    def rows(self, session_id, kind):
        return [row["data"] for row in read_rows(self.folder(session_id)) if row["type"] == kind]

    def endings(self, session_id):
        return [end["reason"]["kind"] for end in self.rows(session_id, "turn/end")]

    def child_of(self, parent):
        return self.rows(parent, "subagent/catalog")[0]["childId"]

    def copied_to(self, folder):
        """The workspace stays shared, since the logs name it."""
        return Scene(shutil.copytree(self.home, folder / "home"), self.workspace)


def delegate(dsh: Recorder, session_id, *, parent_waits=True):
    """Leaves a sub-agent in the middle of a reply, and its parent either in one too or idle."""
    task = f"{CHILD_PROMPT} ({session_id})"
    dsh.model.queue(Reply("Rebuilding", ending="stall"), when=task)
    after = Reply("Waiting", ending="stall" if parent_waits else "normal")
    dsh.begin(session_id, f"{PARENT_PROMPT} ({session_id})", call("subagent", description="Index", prompt=task), after)
    for _ in range(1 + parent_waits):
        dsh.model.wait_for_stall()
    dsh.wait_for_event(session_id, *(("step/start", 2) if parent_waits else ("turn/end", 1)))
    child = Scene(dsh.home, dsh.workspace).child_of(session_id)
    dsh.wait_for_event(child, "request/context")
    return child


def stall_in_reply(dsh: Recorder, session_id):
    dsh.begin(session_id, f"Explain {session_id}.", Reply("It begins", reasoning="Think first.", ending="stall"))
    dsh.model.wait_for_stall()
    dsh.wait_for_event(session_id, "request/context")


def record_crash(base: Path):
    with Recorder(base / "home", base / "work") as dsh:
        dsh.run("finished", "Say hello.", "Hello.")
        dsh.run("failed", "Try this.", Reply("Bad request", status=400))
        dsh.begin("in-tool", "Migrate.", bash(HALF_DONE))
        dsh.wait_for_event("in-tool", "tool/call")
        wait_until((dsh.workspace / "effects").exists, "the command to start")
        delegate(dsh, "parent")
        delegate(dsh, "idle-parent", parent_waits=False)
        # Sessions made from here on get another model than DSH's default.
        route = {"provider": "deepseek-official", "model": "deepseek-v4-pro", "reasoning_effort": "max"}
        dsh.dsh.client.initialize(cwd=str(dsh.workspace), **route)
        stall_in_reply(dsh, "in-reply")
        dsh.kill()
    return Scene(dsh.home, dsh.workspace)


def record_shutdown(base: Path):
    with Recorder(base / "home", base / "work", env={"DSH_PERMISSION_MODE": "read-only"}) as dsh:
        stall_in_reply(dsh, "in-reply")
        delegate(dsh, "parent")
        delegate(dsh, "idle-parent", parent_waits=False)
        child = delegate(dsh, "stops-child", parent_waits=False)
        dsh.begin("stops-child", "Stop the helper.", call("interrupt_agent", agent_id=child))
        dsh.wait_for_event(child, "turn/end")
        scene = Scene(dsh.home, dsh.workspace)

        def has_heard():
            heard = any(m["source"]["kind"] == "subagent-settled" for m in scene.rows("stops-child", "user/message"))
            return heard and len(scene.rows("stops-child", "turn/start")) == len(scene.endings("stops-child"))

        wait_until(has_heard, "the parent to hear that its sub-agent stopped")
    return scene
