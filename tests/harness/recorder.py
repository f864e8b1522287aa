"""Runs scripted sessions through the real DSH, with real tools, in a scratch home."""

import tempfile
from pathlib import Path

from dsh_triage.store.paths import session_dir
from tests.harness.logs import read_rows
from tests.harness.model import ScriptedModel
from tests.harness.runtime import kill_dsh, start_dsh, wait_until
from tests.harness.systems import ON_WINDOWS

_QUICK_RETRIES = {"mode": "normal", "backoff": {"initialDelayMs": 2, "maxDelayMs": 10}}


class Recorder:
    """One DSH process. `patch` holds profile entries, `patch_files` paths of whole patches."""

    def __init__(self, home: Path, workspace: Path, *, patch=(), patch_files=(), env=None):
        self.home, self.root, self.workspace = home, home / "sessions", workspace.resolve()
        self.model = ScriptedModel()
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        patch = [{"id": "llm-deepseek", "config": {"retryPolicy": _QUICK_RETRIES}}, *patch]
        env = {"DSH_PERMISSION_MODE": "danger-full-access", **(env or {})}
        self.dsh = start_dsh(home, workspace, Path(self._scratch.name), self.model.url, patch, patch_files, env)

    def folder(self, session_id):
        return session_dir(self.root, str(self.workspace), session_id)

    def run(self, session_id, prompt, *replies):
        """Plays one turn to its end. Returns the SDK's result, with `events` and `finish_reason`."""
        self.model.queue(*replies)
        return self.dsh.run(prompt, session_id=session_id)

    def begin(self, session_id, prompt, *replies):
        """Starts a turn and returns at once. The prompt must differ from those of other running turns."""
        self.model.queue(*replies, when=prompt)
        self.dsh.client.session_prompt(session_id, [{"type": "text", "text": prompt}])

    def wait_for_event(self, session_id, event_type, count=1):
        """Waits until the log on disk has that many events of the type."""
        if ON_WINDOWS and event_type == "job/registered":
            event_type = "tool/call"  # The stand-in for bash starts no job.

        def is_stored():
            logs = self.folder(session_id).glob("session.v4.jsonl*")
            rows = [row for log in logs if log.suffix != ".tmp" for row in read_rows(log)]
            return sum(row["type"] == event_type for row in rows) >= count

        wait_until(is_stored, f"{event_type} in {session_id}")

    def kill(self):
        kill_dsh(self.dsh)
        self.close()

    def close(self):
        """An orderly shutdown."""
        self.dsh.close()
        self.model.close()
        self._scratch.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
