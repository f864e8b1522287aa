"""Time and memory of our commands, of DSH's reader and of the floor. Linux only, since memory comes from /proc."""

import io
import os
import re
import resource
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson
import zstandard

from dsh_triage.log.reader import open_log
from dsh_triage.log.source import generation_at
from dsh_triage.log.view import read_events
from tests.harness.oracle import Oracle

_SAMPLE_SECONDS = 0.05


class Cost(NamedTuple):
    seconds: float
    mib: float = 0

    def __str__(self):
        return f"{self.seconds:.2f} s" + (f", {self.mib:,.0f} MiB" if self.mib else "")


def _peak_mib(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def _family(pid):
    yield pid
    for task in Path(f"/proc/{pid}/task").iterdir():
        for child in (task / "children").read_text().split():
            yield from _family(int(child))


def ours(program, *arguments, cache: Path, expected: int = 0) -> Cost:
    """From launch to exit. Memory sums the peaks of processes that live at one time, so shared pages count twice."""
    command = [Path(sys.executable).with_name(program), *arguments]
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache), "XDG_CONFIG_HOME": str(cache), "DSH_HOME": str(cache)}
    environment["DSH_TRIAGE_DSH"] = "off"  # Our own speed is measured, not that of a DSH on the path.
    peaks, ended = [0], threading.Event()

    def watch():
        while not ended.wait(_SAMPLE_SECONDS):
            with suppress(OSError, TypeError):  # a process ended meanwhile
                peaks.append(sum(map(_peak_mib, _family(process.pid))))

    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    threading.Thread(target=watch).start()
    status = process.wait()
    seconds = time.perf_counter() - started
    ended.set()
    assert status == expected, f"{command} should have ended with {expected}, but ended with {status}"
    return Cost(seconds, max(peaks))


def cpu_time(measure) -> Cost:
    """Of a command and its workers, in place of the time that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measure()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def dsh(root: Path) -> Cost:
    """A running DSH opens and reads each session in turn. Its start-up is not counted."""
    with Oracle() as oracle:
        seconds, pid = oracle.time_reading(root)
        return Cost(seconds, _peak_mib(pid))


def floor(root: Path) -> Cost:
    """zstd and `orjson.loads` on one core, with nothing else."""
    started = time.perf_counter()
    for path in root.glob("*/*/*.zstd"):
        with open(path, "rb") as file:
            decoded = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            for line in io.BufferedReader(decoded, 2**18):
                orjson.loads(line)
    return Cost(time.perf_counter() - started)


def events(root: Path) -> Cost:
    """Reading, and converting to V4, on one core, with none of the V4 rules."""
    started = time.perf_counter()
    for path in root.glob("*/*/*.zstd"):
        with open_log(generation_at(path)) as log:
            deque(read_events(log), maxlen=0)
    return Cost(time.perf_counter() - started)


_LOOK = """
import sys, time
from pathlib import Path
import dsh_triage.commands.check
from dsh_triage.analysis.home_problems import Home
started = time.perf_counter()
assert not Home(Path(sys.argv[1])).problems
print(time.perf_counter() - started)
"""


def look_at_setup(home: Path) -> Cost:
    """In a new process that has loaded the rest of `check`."""
    return Cost(float(subprocess.check_output([sys.executable, "-c", _LOOK, home])))
