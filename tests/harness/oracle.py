"""What the real DSH makes of a stored session. It only ever sees copies."""

import json
import shutil
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection
from pathlib import Path

from dsh_triage.log.writer import encode_log, encode_row
from dsh_triage.store.paths import unescape
from tests.harness.logs import newest_log
from tests.harness.model import ScriptedModel
from tests.harness.runtime import announced_port, kill_dsh, start_dsh, wait_until


@dataclass(frozen=True)
class Verdict:
    error: str | None = None
    stage: str | None = None
    """Where DSH gave up: `read` (storage) or `resume` (building the session)."""
    header: dict | None = field(default=None, repr=False)
    events: list | None = field(default=None, repr=False)
    """As converted to V4, without closers. None if reading failed."""
    replay_error: str | None = None
    """Why DSH would not save its conversion of an old log."""
    stack: str = field(default="", repr=False)

    @property
    def opens(self):
        return self.error is None

    @property
    def verdict(self):
        return "refused" if self.error is not None else "view-only" if self.replay_error else "opens"


@dataclass(frozen=True)
class Listing:
    ids: list[str]
    error: str | None = None


class Oracle:
    """Starts DSH on first use: one process for zstd roots and one for plain ones."""

    def __init__(self):
        self._readers = {}

    def judge(self, path: Path) -> Verdict:
        """Reads, then resumes, one session alone in a root: a session directory, or one generation file in it."""
        return self._verdict(path, resume=True)

    def read(self, path: Path) -> Verdict:
        """The storage reader only."""
        return self._verdict(path, resume=False)

    def listing(self, root: Path, *, compressed=True) -> Listing:
        reader = self._reader(compressed)
        with reader.emptied_afterwards():
            shutil.copytree(root, reader.root, symlinks=True, dirs_exist_ok=True)
            answer = reader.ask("list")
        return Listing(sorted(answer.get("ids", [])), answer.get("error"))

    def time_reading(self, root: Path):
        """The seconds that DSH takes to read every session of a zstd root, and its process id."""
        reader = self._reader(True)
        with reader.emptied_afterwards():
            shutil.copytree(root, reader.root, dirs_exist_ok=True)
            started = time.perf_counter()
            for folder in root.glob("*/*"):
                answer = reader.ask("count", unescape(folder.name))
                assert "error" not in answer, answer
            return time.perf_counter() - started, reader.pid

    def close(self):
        while self._readers:
            self._readers.popitem()[1].close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _reader(self, compressed):
        if compressed not in self._readers:
            self._readers[compressed] = _Reader(compressed)
        return self._readers[compressed]

    def _verdict(self, path, resume):
        log = newest_log(path) if path.is_dir() else path
        compressed = log.suffix == ".zstd"
        reader = self._reader(compressed)
        session_id = unescape(log.parent.name)
        folder = reader.root / log.parent.parent.name / log.parent.name
        with reader.emptied_afterwards():
            folder.mkdir(parents=True)
            shutil.copyfile(log, folder / log.name)
            answer = reader.ask("read", session_id)
            if "error" in answer:
                return Verdict(stage="read", **answer)
            verdict = Verdict(**answer)
            if not resume:
                return verdict
            current = folder / ("session.v4.jsonl.zstd" if compressed else "session.v4.jsonl")
            if not current.exists():  # The runtime on PyPI lacks the worker that saves a conversion.
                rows = [{"type": "session", **verdict.header}, *verdict.events]
                current.write_bytes(b"".join(encode_log(map(encode_row, rows), compressed)))
                verdict = replace(verdict, replay_error=reader.ask("replay", session_id).get("error"))
            answer = reader.ask("resume", session_id)
            return replace(verdict, stage="resume", **answer) if answer else verdict


class _Reader:
    def __init__(self, compressed):
        self._scratch = tempfile.TemporaryDirectory(prefix="dsh-oracle-", ignore_cleanup_errors=True)
        base = Path(self._scratch.name).resolve()
        self.root = base / "home" / "sessions"
        self.root.mkdir(parents=True)
        storage = {"root": str(self.root), "compression": "zstd" if compressed else "none"}
        plugin = {
            "id": "oracle",
            "name": str(Path(__file__).with_suffix(".mjs")),
            "config": {"portFolder": str(base)},
        }
        patch = [
            {"id": "session-persistence-jsonl", "config": storage},
            # A checkpoint from an earlier log of the same id would let DSH skip checks.
            {"id": "session-projection-cache", "disabled": True},
            {"insert": [plugin]},
        ]
        self._model = ScriptedModel()
        self._dsh = start_dsh(base / "home", base / "work", base, self._model.url, patch)
        self.pid = self._dsh.client._proc.pid
        port = wait_until(lambda: announced_port(base), "the oracle plugin")
        self._connection = HTTPConnection("127.0.0.1", port, timeout=300)
        self.ask("list")  # DSH remembers its first check of the root, so let that be of an empty one.

    def ask(self, question, session_id=None):
        self._connection.request("POST", "/", json.dumps({"question": question, "id": session_id}).encode())
        answer = json.load(self._connection.getresponse())
        if "error" in answer:
            answer["error"] = answer["error"].replace(str(self.root), "<root>")
        return answer

    @contextmanager
    def emptied_afterwards(self):
        try:
            yield
        finally:
            shutil.rmtree(self.root)
            self.root.mkdir()

    def close(self):
        self._connection.close()
        kill_dsh(self._dsh)
        self._model.close()
        self._scratch.cleanup()
