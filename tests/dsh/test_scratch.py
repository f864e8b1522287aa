import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from dsh_triage.dsh.program import Dsh
from dsh_triage.dsh.scratch import DshFailed, Scratch
from tests.harness.runtime import wait_until

HANGS = """
import os, subprocess, sys, time
sleeper = "import subprocess, sys; print(subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)']).pid)"
subprocess.run([sys.executable, "-c", sleeper], start_new_session=True)
print(os.getpid(), "up", flush=True)
time.sleep(99)
"""
"""Leaves an orphan, and prints both ids."""

STARTS_IT = f"""
import sys, time
from dsh_triage.dsh.program import Dsh
from dsh_triage.dsh.scratch import Scratch
with Scratch() as scratch, scratch.run(Dsh((sys.executable,)), ["-c", {HANGS!r}]) as run:
    run.wait(lambda: "up" in run.output(), 60)
    print(*run.output().split()[:2], scratch.folder, flush=True)
    time.sleep(99)
"""
PYTHON = Dsh((sys.executable,))


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_gets_a_scratch_home_and_no_secret(monkeypatch, user_home):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "secret")
    with Scratch() as scratch, scratch.run(PYTHON, ["-c", "import os, json; print(json.dumps({**os.environ}))"]) as run:
        run.process.wait()
        seen = json.loads(run.output())
    assert "secret" not in seen.values()
    assert all(Path(seen[name]).is_relative_to(scratch.folder) for name in ("HOME", "DSH_HOME", "TEMP", "TMPDIR"))
    assert seen["DSH_TELEMETRY_DISABLED"] == "1"


def test_one_that_hangs_is_ended_with_all_that_it_started():
    with pytest.raises(DshFailed, match="no answer"), Scratch() as scratch, scratch.run(PYTHON, ["-c", HANGS]) as run:
        run.wait(lambda: "up" in run.output(), 60)
        pids = run.output().split()[:2]
        run.wait(lambda: False, 0.05)
    assert not scratch.folder.exists()
    wait_until(lambda: all(map(is_gone, pids)), "the processes to end")


def test_one_that_fails_is_quoted():
    with pytest.raises(DshFailed, match=r"status 1: no such profile$"), Scratch() as scratch:  # noqa: SIM117
        with scratch.run(PYTHON, ["-c", "raise SystemExit('no such profile')"]) as run:
            run.wait(lambda: False, 60)


def test_nothing_is_left_when_we_are_killed():
    with subprocess.Popen([sys.executable, "-c", STARTS_IT], stdout=subprocess.PIPE, text=True) as ours:
        *pids, folder = ours.stdout.readline().strip().split(" ", 2)
        assert Path(folder).is_dir() and not any(map(is_gone, pids))
        ours.kill()
    wait_until(lambda: all(map(is_gone, pids)) and not Path(folder).exists(), "the cleaning up")
