import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

from dsh_triage.analysis import scan, workers
from dsh_triage.errors import TriageError
from dsh_triage.log.source import generation_at
from tests.harness.systems import ON_WINDOWS, needs_linux
from tests.rules.store_examples import short_log

BUSY_PROGRAM = """
import signal, time
from dsh_triage.analysis.workers import Pool
from dsh_triage.commands.shared.common import run_guarded
from dsh_triage.system.interrupts import ENDINGS

# A test run in the background hands these down as ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in ENDINGS:
    signal.signal(number, signal.SIG_DFL)

def work():
    with Pool(2) as pool:
        list(pool.each(abs, [1, 2]))
        print("ready", flush=True)
        list(pool.each(time.sleep, [600] * 4))

run_guarded(work)
"""


@pytest.mark.parametrize("stop", ["SIGTERM"] if ON_WINDOWS else ["SIGINT", "SIGHUP", "SIGKILL"])
def test_no_worker_outlives_the_program(stop):
    program = subprocess.Popen([sys.executable, "-c", BUSY_PROGRAM], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert program.stdout.readline() == b"ready\n"
    program.send_signal(signal.Signals[stop])
    # The workers hold these pipes too, so they close only when all are gone.
    _, complaints = program.communicate(timeout=60)
    assert ON_WINDOWS or complaints == b""  # There a worker that was still starting says that its parent is gone.


def test_an_error_in_a_worker_reaches_the_caller_and_leaves_nothing_for_the_next():
    with workers.Pool(2) as pool:
        with pytest.raises(ValueError, match="not a number"):
            list(pool.in_order(int, ["not a number", "1", "2"]))
        assert list(pool.in_order(abs, range(-5, 0))) == [5, 4, 3, 2, 1]


def test_a_worker_that_dies_is_explained():
    with workers.Pool(1) as pool, pytest.raises(TriageError, match="was killed"):
        list(pool.each(os._exit, [9]))


SPAWNING_PROGRAM = """
import multiprocessing, time
from dsh_triage.analysis import workers

workers.CONTEXT = multiprocessing.get_context("spawn")
with workers.Pool(3) as pool:
    next(pool.each(time.sleep, [0, 600, 600, 600, 600]))
print(len(multiprocessing.active_children()))
"""


@pytest.mark.slow
def test_closing_stops_workers_that_were_spawned():
    program = subprocess.run([sys.executable, "-c", SPAWNING_PROGRAM], capture_output=True, text=True, timeout=120)
    assert (program.stdout, program.stderr) == ("0\n", "")


HASTY_PROGRAM = """
from dsh_triage.analysis.workers import Pool

for job in [2**22, bytes(2**22)] * 3:
    with Pool(2) as pool:
        next(pool.in_order(bytes, [job] * 20))
"""


@pytest.mark.slow
def test_closing_does_not_wait_for_a_message_that_is_half_sent():
    subprocess.run([sys.executable, "-c", HASTY_PROGRAM], check=True, timeout=120)


@needs_linux("workers are forked")
@pytest.mark.parametrize("allowed", [0, 1])
def test_logs_are_read_in_one_process_where_no_more_can_be_started(root, monkeypatch, allowed):
    files = [generation_at(short_log(name).write(root)) for name in "ab"]
    alone, others = list(scan.scan(files)), set(multiprocessing.active_children())
    forks = [os.fork] * allowed

    def fork():
        if not forks:
            raise BlockingIOError("too many processes")
        return forks.pop()()

    monkeypatch.setattr(os, "fork", fork)
    monkeypatch.setattr(workers, "core_count", lambda: 2)
    monkeypatch.setattr(scan, "_WORTH_A_POOL_BYTES", 0)
    assert list(scan.scan(files)) == alone
    assert set(multiprocessing.active_children()) <= others
