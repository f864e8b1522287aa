"""Worker processes that never outlive the program."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, Self, TypeVar

from dsh_triage.errors import TriageError
from dsh_triage.system.children import CONTEXT, become_worker, core_count

__all__ = ["Pool", "core_count", "pool_of"]

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


@contextmanager
def _killing_explained() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise TriageError("a worker process was killed, perhaps for lack of memory") from error


class Pool:
    """Where it forks, it does so at once: make it before any thread and before a Textual app runs."""

    def __init__(self, size: int | None = None) -> None:
        self._size = size or core_count()
        self._executor = ProcessPoolExecutor(self._size, CONTEXT, become_worker)
        try:
            self._executor.submit(int)
        except OSError:
            self.close()  # Python would wait at exit for the workers that did start.
            raise

    def each(self, work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
        """Outcomes as they come. Jobs start in the order given."""
        with _killing_explained():
            for future in as_completed([self._executor.submit(work, job) for job in jobs]):
                yield future.result()

    def in_order(self, work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
        """Outcomes in the order of the jobs, of which only a few are held at a time."""
        started: deque[Future[Outcome]] = deque()
        with _killing_explained():
            for job in jobs:
                started.append(self._executor.submit(work, job))
                if len(started) > 3 * self._size:
                    yield started.popleft().result()
            for future in started:
                yield future.result()

    def meanwhile(self, work: Callable[[], Outcome], step: Callable[[], bool]) -> Outcome:
        """The outcome of `work`. Until a worker has it, `step` is taken here for as long as it returns True."""
        with _killing_explained():
            future = self._executor.submit(work)
            while not future.done() and step():
                pass
            return future.result()

    def close(self) -> None:
        executor: Any = self._executor
        # Spawned workers start on demand, so only the executor knows them all. It has `kill_workers` from 3.14.
        if processes := list((executor._processes or {}).values()):
            # While we hold the workers' ends of the pipes, its threads wait for ever on a message that is half sent.
            executor._result_queue._writer.close()
            executor._call_queue._reader.close()
        for process in processes:
            process.kill()
        executor.shutdown()
        for process in processes:  # It does that itself only if all of them started.
            process.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def pool_of(most: int) -> Pool | None:
    """A worker for each core, up to `most`. None if the system allows none, as some sandboxes do."""
    try:
        return Pool(min(core_count(), most))
    except (OSError, NotImplementedError):
        return None
