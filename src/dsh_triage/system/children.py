"""Starting processes of our own, which never outlive the program."""

import multiprocessing
import os
import signal
import sys
import threading

from dsh_triage.system.places import allow_long_paths

# Forking spares each worker its imports, but is safe only on Linux.
if sys.platform == "linux":
    CONTEXT = multiprocessing.get_context("fork")
else:
    CONTEXT = multiprocessing.get_context("spawn")

_MOST_WORKERS = 61
"""Windows cannot wait for more."""


def core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, _MOST_WORKERS)


def become_worker() -> None:
    """Call first in a child process: leave Ctrl+C to the parent, and exit when it is gone, however it went."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    allow_long_paths()
    parent = multiprocessing.parent_process()

    def exit_with_parent() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def give_way(niceness: int) -> None:
    """Let other processes go first. Windows favours the window in front by itself."""
    if sys.platform != "win32":
        os.nice(niceness)


def leave_terminal() -> None:
    """From here on, the terminal's signals go to the parent alone."""
    if sys.platform != "win32":
        os.setsid()
