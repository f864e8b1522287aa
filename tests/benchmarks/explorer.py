"""The explorer's speed as a terminal sees it, beside an empty Textual app's."""

import os
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from dsh_triage.log.writer import encode_row, pack_frame
from tests.harness.terminal import EXPLORER, Terminal

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("ready")

Empty().run()
"""
_STARTS = 7
_MOVES = 200
_MOST_KEYS = 3000
_CURSOR = "▌"
_PAGE_DOWN, _PAGE_UP = "\x1b[6~", "\x1b[5~"
# Each key moves the cursor. From the end, `e` goes round to the finding at the start, and `E` back to the last.
_WHILE_READING = ("j", "j", "j", _PAGE_DOWN, "k", "j", _PAGE_DOWN, "]", "G", "k", "g")
_WHILE_SCANNING = ("G", "k", "k", _PAGE_UP, "[", "e", "E", "j", "j", _PAGE_DOWN, "]", "e", "g")
_SCAN_ENDED = re.compile(rb"\d sessions")


def measure(big_log: Path, store_root: Path) -> dict[str, float]:
    """`big_log` is a zstd V4 log, and `store_root` a root of many sessions. Neither is changed."""
    launches = {
        "empty_app_seconds": ((sys.executable, "-c", _EMPTY_APP), "ready"),
        "tree_seconds": ((*EXPLORER, "--no-cache", store_root), "▾"),
        "first_rows_seconds": ((*EXPLORER, "--no-cache", big_log), "step/start"),
    }
    # In turns, so that a busy moment weighs on all alike.
    rounds = [{name: _start(*launch) for name, launch in launches.items()} for _ in range(_STARTS)]
    figures = {name: statistics.median(each[name] for each in rounds) for name in launches}
    figures["tree_ratio"] = figures["tree_seconds"] / figures["empty_app_seconds"]
    figures["first_rows_ratio"] = figures["first_rows_seconds"] / figures["empty_app_seconds"]
    with tempfile.TemporaryDirectory() as scratch:
        return figures | _in_use(big_log, store_root, Path(scratch))


def _start(command, sign):
    with Terminal(*command) as terminal:
        return terminal.until(sign) - terminal.started


def _in_use(big_log, store_root, scratch):
    """The big log is opened in a store of its own. Once it has been read, the other sessions arrive and are scanned."""
    root, arriving = scratch / "sessions", scratch / "arriving"
    shutil.copytree(store_root, arriving)
    # Under this name it has a finding in its header, and the stray event gives it another at its end.
    copy = root / "--big--" / "big" / "session.v4.jsonl.zstd"
    copy.parent.mkdir(parents=True)
    shutil.copyfile(big_log, copy)
    with open(copy, "ab") as stream:
        stream.write(pack_frame(encode_row({"type": "step/end", "seq": 0, "time": 0, "data": {}}) + b"\n"))

    with Terminal(*EXPLORER, "--no-cache", root) as terminal:
        terminal.until("▾")
        opened = time.perf_counter()
        # The tree is narrowed to it, or `e` would go on to the other sessions, whose folder is gone.
        terminal.send("/--big--\r\r")
        terminal.until("step/start")
        since = len(terminal.output)
        reading = _latencies(terminal, _WHILE_READING, lambda: b" events " in terminal.output[since:])
        while terminal.drain(1.5):
            pass
        read_seconds = time.perf_counter() - opened - 1.5

        for bucket in arriving.iterdir():
            bucket.rename(root / bucket.name)
        terminal.until("scanning")
        since = len(terminal.output)
        scanning = _latencies(terminal, _WHILE_SCANNING, lambda: _SCAN_ENDED.search(terminal.output, since))
        terminal.drain(1.5)

        terminal.send(":50%\r")
        terminal.drain(0.5)
        sent = [_bytes_for(terminal, "j") for _ in range(_MOVES)]
        pages = int(Path(f"/proc/{terminal.process.pid}/statm").read_text().split()[1])
        return {
            "read_whole_log_seconds": read_seconds,
            "key_p95_ms_while_reading": _p95(reading),
            "key_p95_ms_while_scanning": _p95(scanning),
            "key_p95_ms": _p95(reading + scanning),
            "key_median_ms": statistics.median(reading + scanning),
            "keys_timed": len(reading + scanning),
            "bytes_per_move": statistics.mean(sent),
            "idle_bytes": terminal.drain(5),
            "screen_process_mib": pages * os.sysconf("SC_PAGE_SIZE") / 2**20,
        }


def _latencies(terminal, keys, is_over):
    """Milliseconds from each key to the repainted cursor."""
    pause, times = random.Random(0), []
    while not (times and is_over()):
        if len(times) > _MOST_KEYS:
            raise TimeoutError("the explorer never finished reading")
        for key in keys:
            # At an uneven pace, so that keys do not fall in step with the frames.
            rest = time.perf_counter() + pause.uniform(0.04, 0.08)
            while (left := rest - time.perf_counter()) > 0:
                terminal.read(left)
            sent = time.perf_counter()
            terminal.send(key)
            times.append(1000 * (terminal.until(_CURSOR, timeout=10) - sent))
    return times


def _bytes_for(terminal, key):
    start = len(terminal.output)
    terminal.send(key)
    terminal.until(_CURSOR)
    terminal.drain(0.04)
    return len(terminal.output) - start


def _p95(times):
    return statistics.quantiles(times, n=20)[-1]


if __name__ == "__main__":
    for name, figure in measure(Path(sys.argv[1]), Path(sys.argv[2])).items():
        print(f"{name:<28}{figure:,.2f}")
