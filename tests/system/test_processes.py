import os
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from dsh_triage.system import processes
from dsh_triage.system.processes import running_on
from tests.harness.recorder import Recorder


@pytest.mark.dsh
def test_an_idle_dsh_is_seen_on_its_own_home_only(tmp_path, user_home):
    (user_home / ".dsh").mkdir()
    with Recorder(tmp_path / "home 笔记", tmp_path / "work") as dsh:
        (found,) = running_on(dsh.workspace / ".." / dsh.home.name)
        assert (found.pid, found.is_certain) == (dsh.dsh.client._proc.pid, True)
        assert str(found).startswith(f"process {found.pid} (dsh --profile sdk")
        assert running_on(tmp_path) == running_on(user_home / ".dsh") == []
    assert running_on(dsh.home) == []


@contextmanager
def npm_dsh(folder, script="dsh/lib/bin.js", arguments=("web",), **environment):
    """Something that waits, started as npm's DSH is."""
    script = folder / "node_modules/@deepseek-ai" / script
    script.parent.mkdir(parents=True)
    script.write_text("print(flush=True); input()")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, script, *arguments], cwd=folder, env=os.environ | environment, **pipes
    ) as process:
        process.stdout.readline()
        yield process.pid
        process.communicate(b"\n")


@pytest.mark.parametrize(("named", "home"), [("", ".dsh"), (" ", ".dsh"), ("~/other", "other"), ("here", "cwd/here")])
def test_the_home_is_worked_out_as_that_dsh_would(user_home, named, home):
    homes = [user_home / name for name in (".dsh", "other", "cwd/here")]
    for each in homes:
        each.mkdir(parents=True)
    with npm_dsh(user_home / "cwd", DSH_HOME=named) as pid:
        assert {each: [found.pid for found in running_on(each)] for each in homes} == {
            each: [pid] if each == user_home / home else [] for each in homes
        }


def test_a_dsh_whose_home_cannot_be_seen_may_be_on_this_one(tmp_path, monkeypatch):
    def deny(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "environ", deny)
    with npm_dsh(tmp_path) as pid:
        assert f"process {pid} (dsh web, whose home cannot be seen)" in map(str, running_on(tmp_path))


def test_an_empty_environment_is_one_that_cannot_be_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil.Process, "environ", lambda process: {})
    with npm_dsh(tmp_path) as pid:
        assert (pid, False) in [(found.pid, found.is_certain) for found in running_on(tmp_path)]


def test_the_desktop_app_is_on_the_home_of_its_profile(tmp_path, user_home):
    (user_home / ".dsh").mkdir()
    with npm_dsh(tmp_path, "dsh-desktop-host/lib/index.js", ["dsh", tmp_path / "profiles" / "desktop"]) as pid:
        assert [found.pid for found in running_on(tmp_path)] == [pid]
        assert pid not in [found.pid for found in running_on(user_home / ".dsh")]


@pytest.fixture
def programs_are_seen():
    try:
        psutil.Process().exe()
    except OSError:
        pytest.skip("Wine does not tell which program a process runs")


def test_another_of_the_desktop_app_is_started_by_its_command_line(tmp_path, programs_are_seen):
    with npm_dsh(tmp_path, "dsh-desktop-host/lib/index.js", ["dsh", tmp_path / "profiles" / "desktop"]):
        _, flag, script = processes.command_running_on(tmp_path)
    assert (flag, script) == (
        "--expose-internals",
        str(tmp_path / "node_modules/@deepseek-ai/dsh-desktop-host/lib/cli.js"),
    )


def test_a_dsh_that_the_system_cannot_look_into_may_be_on_this_home(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(87, "Invalid parameter")

    with npm_dsh(tmp_path, DSH_HOME=str(tmp_path / "other")) as pid:
        monkeypatch.setattr(psutil.Process, "environ", fail)
        assert (pid, False) in [(each.pid, each.is_certain) for each in running_on(tmp_path)]


def test_the_program_of_another_user_is_never_taken_to_be_run(tmp_path, monkeypatch, programs_are_seen):
    with npm_dsh(tmp_path, DSH_HOME=str(tmp_path)):
        assert processes.command_running_on(tmp_path)[1] == str(tmp_path / "node_modules/@deepseek-ai/dsh/lib/bin.js")
        monkeypatch.setattr(psutil.Process, "username", lambda process: f"user-{process.pid}")
        assert processes.command_running_on(tmp_path) is None


@pytest.mark.parametrize(
    ("command", "is_dsh"),
    [
        (r"Harness.exe --expose-internals C:\app.asar\@deepseek-ai\dsh-desktop-host\lib\index.js web", True),
        ("/py/runtime/dsh-jsonrpc-agent-pkg-linux-x64 web", True),
        ("node /usr/local/bin/dsh web", True),
        ("/opt/node/bin/node --no-warnings /home/dev/.npm/_npx/1f/node_modules/.bin/dsh web", True),
        (r"C:\nodejs\node.exe C:\npm\\node_modules\@deepseek-ai\dsh\lib\bin.js web", True),
        (r"C:\py\runtime\deepseek-harness-sdk-runtime-win-x64.exe web", True),
        ("/py/runtime/deepseek-harness-sdk-runtime-macos-arm64 web", True),
        ("/py/runtime/deepseek-harness-sdk-runtime-linux-x64-rg web", False),
        ("python /usr/local/bin/dsh-triage web", False),
        ("node build.js /home/dev/dsh", False),
        ("less /usr/local/bin/dsh", False),
        ("", False),
    ],
)
def test_what_counts_as_dsh(command, is_dsh):
    assert processes._dsh_arguments(command.split()) == (("web",) if is_dsh else None)
