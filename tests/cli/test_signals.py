"""Signals at the worst moments. Each program sends its own, so the moment is exact."""

import signal
import subprocess
import sys

import pytest

from tests.harness.logs import LogBuilder
from tests.harness.systems import needs_posix
from tests.harness.terminal import Terminal

pytestmark = needs_posix("it has neither these signals nor pseudo-terminals")

SIGNALLING = """
import os, shutil, signal, sys
from pathlib import Path
from dsh_triage.cli.main import main

def signal_before(owner, name, number):
    original = getattr(owner, name)
    def wrapped(*arguments, **options):
        signal.raise_signal(number)
        return original(*arguments, **options)
    setattr(owner, name, wrapped)

signal.signal(signal.SIGHUP, signal.SIG_DFL)
{setup}
sys.exit(main(sys.argv[1:]))
"""
EXPLORER_PARTS = """
from textual.drivers.linux_driver import LinuxDriver
from dsh_triage.tui.app import Explorer
from dsh_triage.tui.screens.main import MainScreen
"""


def program(*setup):
    return [sys.executable, "-c", SIGNALLING.format(setup="\n".join(setup))]


@pytest.mark.parametrize(
    "moment",
    ["Explorer, 'run'", "MainScreen, 'compose'", "Explorer, '_display'", "LinuxDriver, 'stop_application_mode'"],
    ids=["before the app", "while it starts", "while it paints", "while it quits"],
)
@pytest.mark.slow
def test_sigterm_ends_the_explorer_in_order(moment, tmp_path):
    command = program(EXPLORER_PARTS, f"signal_before({moment}, signal.SIGTERM)")
    with Terminal(*command, "--demo", TMPDIR=str(tmp_path)) as terminal:
        if "stop" in moment:
            terminal.until("fixable 7")
            terminal.send("q")
        assert terminal.wait(60) == 128 + signal.SIGTERM
    assert b"Traceback" not in terminal.output
    assert terminal.output.rfind(b"\x1b[?1049l") >= terminal.output.rfind(b"\x1b[?1049h")
    assert list(tmp_path.iterdir()) == []


def test_a_second_hang_up_does_not_cut_the_explorers_cleaning(tmp_path):
    first, second = "signal_before(Explorer, 'run', signal.SIGHUP)", "signal_before(shutil, 'rmtree', signal.SIGHUP)"
    with Terminal(*program(EXPLORER_PARTS, first, second), "--demo", TMPDIR=str(tmp_path)) as terminal:
        assert terminal.wait(60) == 128 + signal.SIGHUP
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def refused(root):
    log = LogBuilder("refused")
    with log.turn("Hello"):
        log.say("Hi")
        log.add("some-plugin/note", {})
    return log.write(root)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_an_export_leaves_no_draft_though_signalled_twice(name, refused, tmp_path):
    number = signal.Signals[name]
    twice = [f"signal_before(Path, '{step}', {number:d})" for step in ("touch", "unlink")]
    out = tmp_path / "out" / "session.md"
    export = subprocess.run([*program(*twice), "export", refused, "--out", out], capture_output=True)
    assert (export.returncode, export.stderr) == (-number, b"")
    assert list(out.parent.iterdir()) == []


def test_a_repair_that_is_hung_up_on_leaves_the_session_as_it_was(refused):
    before = refused.read_bytes()
    before_the_swap = """
replace = os.replace
def hang_up_first(source, destination):
    if Path(destination).suffix == ".zstd":
        signal.raise_signal(signal.SIGHUP)
    replace(source, destination)
os.replace = hang_up_first
"""
    repair = subprocess.run([*program(before_the_swap), "repair", refused, "--apply"], capture_output=True)
    assert (repair.returncode, repair.stderr) == (-signal.SIGHUP, b"")
    assert [path.name for path in refused.parent.iterdir() if "triage" in path.name] == []
    assert refused.read_bytes() == before


def test_under_nohup_a_hang_up_changes_nothing(refused, tmp_path):
    command = program("signal.signal(signal.SIGHUP, signal.SIG_IGN)", "signal_before(Path, 'touch', signal.SIGHUP)")
    assert subprocess.run([*command, "export", refused, "--out", tmp_path / "session.md"]).returncode == 0
    assert "Hello" in (tmp_path / "session.md").read_text()
