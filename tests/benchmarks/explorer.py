"""The explorer's speed as a terminal sees it, beside an empty Textual app's."""

import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_triage.log.writer import encode_row, pack_frame
from tests.benchmarks import commands
from tests.benchmarks.checkouts import OURS
from tests.harness.terminal import EXPLORER, Terminal

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("ready")

Empty().run()
"""
_STARTS = 5
_OPENINGS = 3
_IDLE_SECONDS = 20
_PATIENCE_SECONDS = 600
_MOVES = 200
_MOST_KEYS = 3000
_CURSOR = "▌"
_PAGE_DOWN, _PAGE_UP = "\x1b[6~", "\x1b[5~"
# Each key moves the cursor. From the end, `e` goes round to the finding at the start, and `E` back to the last.
_WHILE_READING = ("j", "j", "j", _PAGE_DOWN, "k", "j", _PAGE_DOWN, "]", "G", "k", "g")
_WHILE_SCANNING = ("G", "k", "k", _PAGE_UP, "[", "e", "E", "j", "j", _PAGE_DOWN, "]", "e", "g")
_MODES = {"table": "", "transcript": "t"}
_LAST_ROW, _VERDICT = "end of the log", " events · "


def measure(big_log: Path, store_root: Path) -> dict[str, float]:
    """`big_log` is a zstd V4 log alone in its root, and `store_root` a root of many sessions. Neither is changed."""
    launches = {
        "empty_app_seconds": ((sys.executable, "-c", _EMPTY_APP), "ready"),
        "tree_seconds": ((*EXPLORER, "--no-cache", store_root), "▾"),
        "first_rows_seconds": ((*EXPLORER, "--no-cache", big_log), "Turn 1"),
    }
    # In turns, so that a busy moment weighs on all alike.
    rounds = [{name: _start(*launch) for name, launch in launches.items()} for _ in range(_STARTS)]
    figures = {name: statistics.median(each[name] for each in rounds) for name in launches}
    figures["tree_ratio"] = figures["tree_seconds"] / figures["empty_app_seconds"]
    figures["first_rows_ratio"] = figures["first_rows_seconds"] / figures["empty_app_seconds"]
    openings = [_openings(big_log) for _ in range(_OPENINGS)]
    figures |= {name: statistics.median(each[name] for each in openings) for name in openings[0]}
    for mode, key in _MODES.items():
        with _big_log_opened(big_log) as (terminal, root):
            terminal.send(key)
            figures |= {f"{mode}_{name}": figure for name, figure in _keys(terminal, root, store_root).items()}
            if mode == "table":
                figures |= _at_rest(terminal)
    return figures


def target_rows(figures):
    """Each is the work, what was measured, and the most that it may be."""

    def checks(name):
        return figures[name] / figures["check_seconds"]

    yield "Launch to a usable tree: empty app start-ups", figures["tree_ratio"], 2
    yield "Launch to the first of a million rows: empty app start-ups", figures["first_rows_ratio"], 2
    yield "Launch to the last of a million rows: times `check`", checks("last_row_seconds"), 1.2
    yield "Launch to their verdict and detours: times `check`", checks("verdict_seconds"), 1.2
    yield "Opening that log again and going to its end: times `check`", checks("again_seconds"), 0.1
    for mode in _MODES:
        for work in ("reading", "scanning"):
            yield f"Key to repaint in its {mode}, while {work}: ms, 95%", figures[f"{mode}_key_p95_ms_while_{work}"], 16
    yield "Bytes sent per cursor move at 120x40, mean", figures["bytes_per_move"], 4000
    yield f"Bytes sent in {_IDLE_SECONDS} idle seconds", figures["idle_bytes"], 0
    yield "An idle explorer on that store: percent of a core", figures["idle_cpu_percent"], 5


def start_and_keys(checkout, target, scratch):
    """The CPU time from launch until it is at rest, and that of moving the cursor down and up."""
    with Terminal(*checkout.command(), "--no-cache", target, **checkout.environment(scratch)) as terminal:
        terminal.until(_CURSOR)
        _wait_for_jobs(terminal)
        start = commands.Cost(_cpu_seconds(terminal), commands.family_mib(terminal.process.pid))
        for key in "jk" * (_MOVES // 2):
            _bytes_for(terminal, key)
        return start, commands.Cost(_cpu_seconds(terminal) - start.seconds)


def _openings(big_log):
    """The first is timed from launch, as `check` is; the second from the key, in a new explorer that shows the tree."""
    with tempfile.TemporaryDirectory() as cache:
        seconds = {"check_seconds": commands.run(OURS, "check", "--no-cache", big_log, cache=cache).wall_seconds}
        with Terminal(*EXPLORER, big_log, XDG_CACHE_HOME=cache) as terminal:
            terminal.until("Turn 1")
            terminal.send("tG")
            signs = {"last_row_seconds": _LAST_ROW, "verdict_seconds": _VERDICT}
            while signs.keys() - seconds.keys():
                assert time.perf_counter() - terminal.started < _PATIENCE_SECONDS, "the explorer never finished reading"
                terminal.read(0.05)
                for name, sign in signs.items():
                    if name not in seconds and sign.encode() in terminal.output:
                        seconds[name] = time.perf_counter() - terminal.started
            _wait_for_jobs(terminal)
        with Terminal(*EXPLORER, big_log.parents[2], XDG_CACHE_HOME=cache) as terminal:
            terminal.until("fine 1")
            terminal.drain(0.5)
            sent = time.perf_counter()
            terminal.send("jj\rtG")
            seconds["again_seconds"] = terminal.until(_LAST_ROW, _PATIENCE_SECONDS) - sent
    return seconds


def _cpu_seconds(terminal):
    """Of the explorer and its living jobs."""
    return _cpu_seconds_of((terminal.process.pid, *terminal.descendants()))


def _cpu_seconds_of(pids):
    ticks = 0
    for pid in pids:
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _wait_for_jobs(terminal):
    while True:
        before = _cpu_seconds(terminal)
        terminal.drain(1)
        if _cpu_seconds(terminal) - before < 0.1:
            return


def _start(command, sign):
    with Terminal(*command) as terminal:
        return terminal.until(sign) - terminal.started


@contextmanager
def _big_log_opened(big_log):
    """In a store of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "sessions")
        # Under this name it has a finding in its header, and the stray event gives it another at its end.
        copy = root / "--big--" / "big" / "session.v4.jsonl.zstd"
        copy.parent.mkdir(parents=True)
        shutil.copyfile(big_log, copy)
        with open(copy, "ab") as stream:
            stream.write(pack_frame(encode_row({"type": "step/end", "seq": 0, "time": 0, "data": {}}) + b"\n"))
        with Terminal(*EXPLORER, "--no-cache", root) as terminal:
            terminal.until("▾")
            # The tree is narrowed to it, or `e` would go on to the other sessions.
            terminal.send("/--big--\r\r")
            terminal.until("step/start")
            yield terminal, root


def _keys(terminal, root, store_root):
    """While the open log is read, and then while the sessions of `store_root` arrive in `root` and are scanned."""
    reading = _latencies(terminal, _WHILE_READING, lambda: _VERDICT.encode() in terminal.output)
    arriving = shutil.copytree(store_root, root.with_name("arriving"))
    _wait_for_jobs(terminal)
    for bucket in arriving.iterdir():
        bucket.rename(root / bucket.name)
    terminal.until("scanning")
    used = []

    def jobs_are_idle():
        used.append(_cpu_seconds_of(terminal.descendants()))
        return len(used) > 1 and abs(used[-1] - used[-2]) < 0.1

    scanning = _latencies(terminal, _WHILE_SCANNING, jobs_are_idle)
    return {
        "key_p95_ms_while_reading": _p95(reading),
        "key_p95_ms_while_scanning": _p95(scanning),
        "key_median_ms": statistics.median(reading + scanning),
        "keys_timed_while_reading": len(reading),
        "keys_timed_while_scanning": len(scanning),
    }


def _at_rest(terminal):
    terminal.send(":50%\r")
    terminal.drain(1.5)
    sent = [_bytes_for(terminal, "j") for _ in range(_MOVES)]
    used, since = _cpu_seconds(terminal), time.perf_counter()
    idle_bytes = terminal.drain(_IDLE_SECONDS)
    pages = int(Path(f"/proc/{terminal.process.pid}/statm").read_text().split()[1])
    return {
        "bytes_per_move": statistics.mean(sent),
        "idle_bytes": idle_bytes,
        "idle_cpu_percent": 100 * (_cpu_seconds(terminal) - used) / (time.perf_counter() - since),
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
        print(f"{name:<40}{figure:,.2f}")
