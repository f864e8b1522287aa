"""The explorer as a process, in a real pseudo-terminal."""

import base64
import re
import signal
from pathlib import Path

import pytest

from tests.harness.runtime import wait_until
from tests.harness.systems import needs_posix
from tests.harness.terminal import EXPLORER, Terminal
from tests.tui.logs import LogBuilder

pytestmark = [pytest.mark.slow, needs_posix("uses a pseudo-terminal")]

SCANNED = "fixable 7"
LEAVES_ITS_SCREEN = b"\x1b[?1049l"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_from_launch_to_the_bad_event_and_its_cause_on_the_clipboard(demo):
    with Terminal(*EXPLORER, demo, size=(80, 24)) as terminal:
        terminal.until(SCANNED)
        terminal.send("/sqlalchemy\r\r")
        terminal.until("Two writers")
        terminal.send("y")
        terminal.until("\a")
        assert b"seq-gap" in base64.b64decode(re.search(rb"\x1b]52;c;(.*?)\a", terminal.output)[1])
        wait_until(lambda: not terminal.read(1.5), "an idle explorer to stop painting")
        terminal.send("q")
        assert terminal.wait() == 0
        assert LEAVES_ITS_SCREEN in terminal.output


def test_log_text_never_reaches_the_terminal_as_controls_and_no_color_is_obeyed(root):
    hostile = "\x1b]0;OWNED\a\x1b[31337m\x9b31337m\u202e\ud83d [bold]x[/nope] \r\x08"
    log = LogBuilder("hostile", cwd="/" + hostile)
    log.title(hostile)
    with log.turn(hostile):
        log.use(hostile, {hostile: hostile}, hostile, error=hostile)
        log.add(hostile, {hostile: hostile})
    with Terminal(*EXPLORER, log.write(root), NO_COLOR="1") as terminal:
        terminal.until("unknown-event-type")
        for keys in ("2", "3", "4", "1", *"k" * 8, "t", "G", "m", "e", "q", "m/OWNED\r", "\x1b", "r", "q", "o"):
            terminal.send(keys)
            terminal.drain(0.15)
        assert "␛]0;OWNED".encode() in terminal.output
        for control in ("\x1b]0;OWNED", "\x1b[31337", "\x9b", "\u202e", "\x08"):
            assert control.encode() not in terminal.output
        assert not re.search(rb"\x1b\[[\d;]*[34]8;[25];", terminal.output)
        assert terminal.process.poll() is None


@pytest.mark.parametrize("ending", ["q", "ctrl+c", "hang-up", "SIGTERM", "SIGKILL"])
def test_no_file_and_no_worker_is_left(ending, demo, tmp_path):
    # Nothing can clean up after SIGKILL, so that case has no demo store to remove.
    with Terminal(*EXPLORER, demo if ending == "SIGKILL" else "--demo", TMPDIR=str(tmp_path)) as terminal:
        terminal.until(SCANNED)
        terminal.send("emo")
        terminal.until("following")
        workers = wait_until(lambda: len(found := terminal.descendants()) >= 3 and found, "the workers to start")
        if ending == "hang-up":
            terminal.hang_up()
            terminal.process.wait(30)
        else:
            if ending.startswith("SIG"):
                terminal.process.send_signal(getattr(signal, ending))
            else:
                terminal.send("q" if ending == "q" else "\x03")
            terminal.wait()
            assert ending == "SIGKILL" or LEAVES_ITS_SCREEN in terminal.output
            assert b"Traceback" not in terminal.output
    wait_until(lambda: not any(map(is_running, workers)), "the workers to end")
    assert list(tmp_path.iterdir()) == []


def test_with_no_store_it_opens_and_leads_to_the_demo(user_home, tmp_path):
    with Terminal(*EXPLORER, size=(80, 24), TMPDIR=str(tmp_path)) as terminal:
        terminal.until("~/.dsh/sessions, which does not exist")
        terminal.send("\r")
        terminal.until(SCANNED)
        terminal.send("q")
        assert terminal.wait() == 0
    assert not (user_home / ".dsh").exists()
    assert list(tmp_path.iterdir()) == []
