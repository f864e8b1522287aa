"""Worker processes that never outlive the program."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Self, TypeVar

from dsh_triage.errors import TriageError
from dsh_triage.system.children import CONTEXT, become_worker, core_count

__all__ = ["Pool", "core_count"]

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


class Pool:
    """Where it forks, it does so at once: make it before any thread and before a Textual app runs."""

    def __init__(self, size: int | None = None) -> None:
        self._executor = ProcessPoolExecutor(size or core_count(), CONTEXT, become_worker)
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
