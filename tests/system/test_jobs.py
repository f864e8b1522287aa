"""The explorer's jobs with spawned processes, as on macOS and Windows."""

import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, queue, time
from dsh_triage.system import children

children.CONTEXT = multiprocessing.get_context("spawn")
from dsh_triage.tui.work.jobs import Ended, JobServer

def work(send):
    try:
        send("started")
        while True:
            time.sleep(0.05)
    finally:
        send("cleaned up")

if __name__ == "__main__":
    with JobServer() as server:
        for interruptible in (True, False, True):
            messages = queue.Queue()
            job = server.start(work, interruptible=interruptible)
            job.listen(messages.put)
            messages.get()
            job.stop()
            while not isinstance(message := messages.get(), Ended):
                print(message)
            print(message.error.partition(",")[0])
"""


@pytest.mark.slow
def test_only_an_interruptible_job_gets_to_clean_up(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    program = subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True, timeout=240)
    in_order, killed = "cleaned up\nstopped\n", "the worker process was killed\n"
    assert (program.stdout, program.stderr) == (in_order + killed + in_order, "")
