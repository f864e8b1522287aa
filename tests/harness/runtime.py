"""The one place where the suite starts DSH, whose defaults would reach outside hosts."""

import json
import os
import subprocess
import time
import uuid
from pathlib import Path

from dsh_triage.store import yaml_text
from tests.harness.systems import ON_WINDOWS

_LITTLE_BASH = {"id": "little-bash", "name": str(Path(__file__).with_name("little-bash.mjs"))}
STAND_INS = [{"insert": [_LITTLE_BASH]}] if ON_WINDOWS else []
"""Profile entries for the tools that DSH lacks on this system."""


def offline_environment(model_url):
    """What any process that may start DSH needs, besides a scratch home."""
    return {"DEEPSEEK_BASE_URL": model_url, "DEEPSEEK_API_KEY": "not-a-key", "DSH_TELEMETRY_DISABLED": "1"}


def start_dsh(home: Path, workspace: Path, scratch: Path, model_url, patch=(), patch_files=(), env=None):
    """`patch` is a list of profile entries. Whatever is not DSH's own goes in `scratch`."""
    from deepseek_harness import DeepSeekHarness

    for folder in (home, workspace, scratch):
        folder.mkdir(parents=True, exist_ok=True)
    patch_file = scratch / f"patch-{uuid.uuid4().hex}.yml"
    patch_file.write_text(json.dumps([*patch, *STAND_INS]))
    dsh = DeepSeekHarness(
        dsh_home=str(home),
        cwd=str(workspace),
        patches=(str(patch_file), *map(str, patch_files)),
        env={"HOME": str(scratch), "USERPROFILE": str(scratch), **(env or {}), **offline_environment(model_url)},
        initialize_timeout_seconds=180,
        shutdown_timeout_seconds=20,
    )
    dsh.start()
    return dsh


def composed_rows(home: Path, profile="web"):
    """By id, the rows that DSH would run. It starts none of them."""
    from deepseek_harness_runtime import bundled_runtime_path

    env = {**os.environ, "DSH_HOME": str(home), **offline_environment("http://127.0.0.1:0")}
    command = [bundled_runtime_path(), "--profile", profile, "--dump-config"]
    dumped = subprocess.run(command, env=env, cwd=home, capture_output=True, check=True).stdout.decode()
    return {row["id"]: row for row in yaml_text.value_of(yaml_text.compose(dumped))}


def kill_dsh(dsh):
    """SIGKILL: nothing is flushed or closed."""
    process = dsh.client._proc
    if process is not None:
        process.kill()
        process.wait()
    dsh.close()


def announced_port(folder: Path):
    """A plugin gives its port as the name of a file, since Windows may refuse to open one that has just appeared."""
    return next((int(path.stem) for path in folder.glob("*.port")), None)


def wait_until(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result
