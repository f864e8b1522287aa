"""Ends what was started in a scratch folder, and removes the folder.

As a program it does so when its input ends, which is when its parent has died, however that came about. Until then
each line of the input is the id and the time of creation of a process.
"""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from dsh_triage.system.durable import remove

MARK = "DSH_TRIAGE_SCRATCH"
"""In the environment of all that was started there. It finds a process whose parent has already gone."""

_EXIT_SECONDS = 5


def end_processes(folder: Path, started: Iterable[psutil.Process]) -> None:
    found = set(started)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == str(folder):
                found.add(process)
    for process in list(found):
        with suppress(psutil.Error):
            found.update(process.children(recursive=True))
    for process in found:
        with suppress(psutil.Error):
            process.kill()
    if sys.platform == "win32":  # Their files cannot be removed until they are gone.
        psutil.wait_procs(found, _EXIT_SECONDS)


def _still_running(lines: Iterable[str]) -> list[psutil.Process]:
    found = []
    for pid, created in map(str.split, lines):
        with suppress(psutil.Error):
            if (process := psutil.Process(int(pid))).create_time() == float(created):
                found.append(process)
    return found


if __name__ == "__main__":
    end_processes(Path(sys.argv[1]), _still_running(sys.stdin.readlines()))
    remove(Path(sys.argv[1]))
