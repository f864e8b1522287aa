"""Worker processes that never outlive the program."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Self, TypeVar

from dsh_triage.errors import TriageError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# Forking spares each worker its imports, but is safe only on Linux.
CONTEXT = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def become_worker(niceness: int = 0) -> None:
    """Call first in a child process: leave Ctrl+C to the parent, and exit when it is gone, however it went."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if niceness and hasattr(os, "nice"):
        os.nice(niceness)
    parent = multiprocessing.parent_process()

    def exit_with_parent() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class Pool:
    """Where it forks, it does so at once: make it before any thread and before a Textual app runs."""

    def __init__(self, size: int | None = None, niceness: int = 0) -> None:
        self._executor = ProcessPoolExecutor(size or core_count(), CONTEXT, become_worker, (niceness,))
        self._executor.submit(int)

    def each(self, work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
        """Outcomes as they come. Jobs start in the order given."""
        futures = []
        try:
            futures += [self._executor.submit(work, job) for job in jobs]
            for future in as_completed(futures):
                yield future.result()
        except BrokenProcessPool as error:
            raise TriageError("a worker process was killed, perhaps for lack of memory") from error

    def close(self) -> None:
        # Spawned workers start on demand, so only the executor knows them all. It has `terminate_workers` from 3.14.
        for process in list((self._executor._processes or {}).values()):
            process.terminate()
        self._executor.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
