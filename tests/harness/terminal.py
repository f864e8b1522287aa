"""A program running in a real pseudo-terminal."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

EXPLORER = (sys.executable, "-m", "dsh_triage")


def _log_in():
    os.login_tty(0)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may be run under nohup.


class Terminal:
    def __init__(self, *command, size=(120, 40), **environment):
        termios = pytest.importorskip("termios", reason="not on Windows: it has no pseudo-terminals")
        self.output = bytearray()
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, size[::-1])
        inherited = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS", "LINES")}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=slave,
            preexec_fn=_log_in,
            env={**inherited, "TERM": "xterm-256color", "COLORTERM": "truecolor", **environment},
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        try:
            self.process.wait(15)
        finally:
            self.process.kill()

    def send(self, keys):
        os.write(self._master, keys.encode())

    def read(self, timeout):
        """Whatever arrives first; empty if nothing does."""
        if not select.select([self._master], [], [], timeout)[0]:
            return b""
        try:
            data = os.read(self._master, 2**20)
        except OSError:
            return b""
        self.output += data
        return data

    def until(self, text, timeout=60, since=None):
        """Read until `text` is written from now on, or from byte `since` on. Gives the time at which it was."""
        start, deadline = len(self.output) if since is None else since, time.perf_counter() + timeout
        while self.output.find(text.encode(), start) < 0:
            if not self.read(0.05) and (time.perf_counter() > deadline or self.process.poll() is not None):
                raise TimeoutError(f"{text!r} did not appear; the output ends with {self.output[-2000:]!r}")
        return time.perf_counter()

    def drain(self, quiet):
        """Read until nothing has come for `quiet` seconds. Gives the number of bytes."""
        start = len(self.output)
        while self.read(quiet):
            pass
        return len(self.output) - start

    def wait(self, timeout=30):
        """The exit status."""
        deadline = time.perf_counter() + timeout
        while self.process.poll() is None and time.perf_counter() < deadline:
            self.read(0.05)
        self.drain(0.01)
        return self.process.wait(1)

    def hang_up(self):
        """As a dropped connection does."""
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            return [child.pid for child in psutil.Process(self.process.pid).children(recursive=True)]
        return []
