"""Time and memory of our commands, of DSH's reader and of the floor. Linux only, since memory comes from /proc."""

import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson
import psutil
import zstandard

from tests.harness.oracle import Oracle

_SAMPLE_SECONDS = 0.02


class Cost(NamedTuple):
    seconds: float
    """Of CPU time, user and system, over all processes."""
    mib: float = 0
    wall_seconds: float = 0

    def __str__(self):
        return f"{self.seconds:.2f} s" + (f", {self.mib:,.0f} MiB" if self.mib else "")


def _peak_mib(pid):
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) / 1024 if peak else 0  # One that has ended has none.


def _family(pid):
    yield pid
    for task in Path(f"/proc/{pid}/task").iterdir():
        for child in (task / "children").read_text().split():
            yield from _family(int(child))


def family_mib(pid):
    """The sum of the peaks of a process and its living descendants, so shared pages count twice."""
    return sum(map(_peak_mib, _family(pid)))


def run(checkout, *arguments, cache: Path, program="dsh-triage", expected: int = 0) -> Cost:
    """From launch to exit."""
    command = [*checkout.command(program), *arguments]
    peaks, ended = [0], threading.Event()

    def watch():
        while not ended.wait(_SAMPLE_SECONDS):
            with suppress(OSError):  # a process ended meanwhile
                peaks.append(family_mib(process.pid))

    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=checkout.environment(cache))
    threading.Thread(target=watch).start()
    _, status, used = os.wait4(process.pid, 0)
    wall_seconds = time.perf_counter() - started
    ended.set()
    process.returncode = status = os.waitstatus_to_exitcode(status)
    assert status == expected, f"{command} should have ended with {expected}, but ended with {status}"
    return Cost(used.ru_utime + used.ru_stime, max(peaks), wall_seconds)


def dsh(root: Path) -> Cost:
    """A running DSH opens and reads each session in turn. Its start-up is not counted."""
    with Oracle() as oracle, tempfile.TemporaryDirectory() as empty:
        process = psutil.Process(oracle.time_reading(Path(empty))[1])
        before = sum(process.cpu_times()[:2])
        wall_seconds, _ = oracle.time_reading(root)
        return Cost(sum(process.cpu_times()[:2]) - before, _peak_mib(process.pid), wall_seconds)


def floor(root: Path) -> Cost:
    """zstd and `orjson.loads`, with nothing else."""
    started = time.process_time()
    for path in root.glob("*/*/*.zstd"):
        with open(path, "rb") as file:
            decoded = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            for line in io.BufferedReader(decoded, 2**18):
                orjson.loads(line)
    return Cost(time.process_time() - started)


_LOOK = """
import sys, time
from pathlib import Path
import dsh_triage.commands.check
from dsh_triage.analysis.home_problems import Home
started = time.process_time()
assert not Home(Path(sys.argv[1])).problems
print(time.process_time() - started)
"""


def look_at_setup(home: Path) -> Cost:
    """In a new process that has loaded the rest of `check`."""
    return Cost(float(subprocess.check_output([sys.executable, "-c", _LOOK, home])))
