"""Can the user go on? Asks the real DSH, in its web profile, and builds whole homes with it.

Starting DSH is what costs, so put many sessions in one home and judge them in one call.
"""

import base64
import json
import os
import shutil
import struct
import subprocess
import tempfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

from dsh_triage.log.writer import encode_log, encode_row
from dsh_triage.store.paths import session_dir_name
from tests.harness.logs import generation_of, newest_log
from tests.harness.runtime import STAND_INS, announced_port, offline_environment, wait_until
from tests.harness.strict import LIMITS, StrictModel, texts_in

DEEPSEEK = {"provider": "deepseek-official", "model": "deepseek-flash"}
GATEWAY = {"provider": "gateway", "model": "relay"}
"""A Chat Completions route, which `add_gateway` puts in a home."""
NEXT_PROMPT = "Carry on from where we were."

_NOWHERE = "http://127.0.0.1:9/v1"
"""Stands for the model's address in a home's patch file, while no DSH runs there."""
_PANELS = """
    agent-preset approval attachment brand-official chat commands conversation cordis deepseek-model-label-1017
    deliverables goal input-trigger jobs layout message-feedback model-selection open-in-app permission plan
    plugin-manager reference renderer schedule secret-mask session settings settings-account settings-agent-loop
    settings-general settings-models settings-plugin-inventory settings-plugins settings-session-log settings-shell
    settings-subagent settings-web-search shortcuts sidebar sidebar-browser sidebar-documentpreview sidebar-files
    sidebar-right sidebar-terminal skill subagent theme tool trajectory user-questions workflow-run workspace
"""
_NOT_NEEDED = [
    *("client-hmr", "harness-dev-context", "hmr", "office-to-pdf", "workspace-controller"),
    *("session-log-deepseek", "session-telemetry-otel", "session-title-llm"),
    *(f"ui-{panel}" for panel in _PANELS.split()),
]
_NO_RETRIES = {"mode": "normal", "maxRetries": 0}


class DshError(Exception):
    pass


def add_gateway(home: Path, window=131_072):
    model = {"id": GATEWAY["model"], "contextWindow": window, "maxTokens": 4096, "input": ["text", "image"]}
    provider = {"api": "openai-completions", "baseURL": _NOWHERE, "apiKeyEnv": "DEEPSEEK_API_KEY", "models": [model]}
    home.mkdir(parents=True, exist_ok=True)
    entry = {"id": "llm-pi-ai", "config": {"providers": {GATEWAY["provider"]: provider}}}
    (home / "cordis.patch.yml").write_text(json.dumps([entry], indent=2))


def png(shade):
    """A small grey picture, different for each shade from 0 to 255."""
    parts = {
        b"IHDR": struct.pack(">IIBBBBB", 16, 16, 8, 2, 0, 0, 0),
        b"IDAT": zlib.compress((b"\0" + bytes([shade]) * 48) * 16),
        b"IEND": b"",
    }
    chunks = (struct.pack(f">I4s{len(b)}sI", len(b), name, b, zlib.crc32(name + b)) for name, b in parts.items())
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


class WebDsh:
    """One DSH that writes to `home`, and talks to the strict `model`. `patch` holds profile entries."""

    def __init__(self, home: Path, limits=LIMITS, patch=()):
        from deepseek_harness_runtime import bundled_runtime_path

        home.mkdir(parents=True, exist_ok=True)
        self.home, self.model = home, StrictModel(limits)
        self._scratch = tempfile.TemporaryDirectory(prefix="dsh-judge-", ignore_cleanup_errors=True)
        scratch = Path(self._scratch.name).resolve()
        self._port_folder, self._output = scratch, scratch / "output"
        plugin = str(Path(__file__).resolve().with_suffix(".mjs"))
        entries = [
            *({"id": name, "disabled": True} for name in _NOT_NEEDED),
            {"id": "llm-deepseek", "config": {"retryPolicy": _NO_RETRIES}},
            *patch,
            *STAND_INS,
            {"insert": [{"id": "judge", "name": plugin, "config": {"portFolder": str(scratch)}}]},
        ]
        (scratch / "patch.yml").write_text(json.dumps(entries))
        self._point_gateway(_NOWHERE, f"{self.model.url}/v1")
        folders = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), str(scratch))
        env = {"DSH_HOME": str(home), "DSH_PERMISSION_MODE": "danger-full-access", **folders}
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(
                [bundled_runtime_path(), "--profile", "web", "--patch", "patch.yml", "--no-open", "--port", "0"],
                env={**os.environ, **env, **offline_environment(self.model.url)},
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def ask(self, action, **details):
        """Runs one action of judge.mjs."""
        wait_until(lambda: announced_port(self._port_folder) or self.process.poll() is not None, "DSH to start", 300)
        if self.process.poll() is not None:
            raise DshError(f"DSH exited: {self._output.read_text(errors='replace')[:1000]}")
        connection = HTTPConnection("127.0.0.1", announced_port(self._port_folder), timeout=300)
        try:
            if action != "start":
                self._post(connection, {"action": "start"})
            return self._post(connection, {"action": action, **details})
        finally:
            connection.close()

    def create(self, session_id, cwd: Path, route=DEEPSEEK):
        """A new session, in the workspace of `cwd`."""
        cwd.mkdir(parents=True, exist_ok=True)
        self.ask("create", id=session_id, cwd=str(cwd.resolve()))
        self.select(session_id, route)

    def select(self, session_id, route):
        self.ask("select", id=session_id, route=route)

    def say(self, session_id, text, *replies, images=()):
        """Plays one turn to its end. Returns None if it completed, else the error. `images` are PNG bytes."""
        self.model.queue(*replies)
        pictures = [{"type": "image", "mediaType": "image/png", "data": base64.b64encode(i).decode()} for i in images]
        reason = self.ask("prompt", id=session_id, content=[{"type": "text", "text": text}, *pictures])
        if "error" in reason:
            return f"{reason['error']['code']}: {reason['error']['message']}"
        return None if reason["kind"] == "completed" else f"the turn ended as {reason['kind']}"

    def command(self, session_id, line, *replies):
        """A slash command, such as `/compact`."""
        self.model.queue(*replies)
        return self.ask("command", id=session_id, line=line)

    def save_conversion(self, session_id):
        """The runtime on PyPI lacks the worker that saves an old log as V4."""
        for folder in self.home.glob(f"sessions/*/{session_dir_name(session_id)}"):
            log = newest_log(folder)
            if generation_of(log) < 4:
                compressed = log.suffix == ".zstd"
                pieces = encode_log(map(encode_row, self.ask("read", id=session_id)), compressed)
                (folder / ("session.v4.jsonl.zstd" if compressed else "session.v4.jsonl")).write_bytes(b"".join(pieces))

    def close(self):
        self.process.kill()
        self.process.wait()
        self._point_gateway(f"{self.model.url}/v1", _NOWHERE)
        self.model.close()
        self._scratch.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @staticmethod
    def _post(connection, body):
        connection.request("POST", "/", json.dumps(body).encode())
        answer = json.load(connection.getresponse())
        if "error" in answer:
            raise DshError(answer["error"])
        return answer.get("value")

    def _point_gateway(self, old, new):
        patch = self.home / "cordis.patch.yml"
        with suppress(FileNotFoundError):
            patch.write_bytes(patch.read_bytes().replace(old.encode(), new.encode()))


@dataclass(frozen=True)
class Judgement:
    stage: str | None = None
    """Where the user is stopped: `start`, `list`, `open` or `turn`."""
    error: str | None = None
    request: dict | None = field(default=None, repr=False)
    """The last one that the model was sent."""

    @property
    def usable(self):
        return self.stage is None

    @property
    def sent(self):
        """All the text of `request`."""
        return "\n".join(texts_in(self.request))


def judge(home: Path, *session_ids, limits=LIMITS, patch=()):
    """A `Judgement` by id: DSH lists the session in a workspace, opens it and completes a turn, on a copy."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        copy = shutil.copytree(home, Path(scratch).resolve() / "home", symlinks=True)
        with WebDsh(copy, limits, patch) as dsh:
            stage = "start"
            try:
                dsh.ask("start")
                stage = "list"
                listing = dsh.ask("list")
            except DshError as refusal:
                return dict.fromkeys(session_ids, Judgement(stage, str(refusal)))
            return {session_id: _judge_one(dsh, session_id, listing) for session_id in session_ids}


def _judge_one(dsh, session_id, listing):
    stage = "list"
    try:
        if session_id not in [item["sessionId"] for item in listing["items"]]:
            raise DshError("not listed")
        if session_id in listing["archived"]:
            raise DshError("archived")
        if session_id not in listing["grouped"]:
            raise DshError("in no workspace")
        stage = "open"
        dsh.save_conversion(session_id)
        dsh.ask("open", id=session_id)
        stage = "turn"
        dsh.model.requests.clear()
        error = dsh.say(session_id, NEXT_PROMPT)
    except DshError as refusal:
        return Judgement(stage, str(refusal))
    return Judgement(stage if error else None, error, dsh.model.requests[-1] if dsh.model.requests else None)
