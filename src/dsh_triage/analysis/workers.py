"""Worker processes that never outlive the program."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any, Self, TypeVar

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.system.children import CONTEXT, become_worker, core_count

__all__ = ["Pool", "core_count", "pool_of"]

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Connection = Any  # Windows has a class of its own.


@contextmanager
def _killing_explained() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise TriageError(tr("a worker process was killed, perhaps for lack of memory")) from error


def _serve(connection: Connection) -> None:
    become_worker()
    with suppress(EOFError, OSError):
        while True:
            work, task = connection.recv()
            answer: tuple[object, Exception | None]
            try:
                answer = work(task), None
            except Exception as error:
                answer = None, error
            connection.send(answer)


class Pool:
    """Where it forks, it does so at once: make it before any thread and before a Textual app runs.

    A worker has one task at a time, so neither end of a pipe can wait for the other to read.
    """

    def __init__(self, size: int | None = None) -> None:
        self._idle: list[Connection] = []
        self._busy: list[Connection] = []
        with ExitStack() as stack:
            for _ in range(size or core_count()):
                ours, theirs = CONTEXT.Pipe()
                self._idle.append(stack.enter_context(ours))
                with theirs:
                    process = CONTEXT.Process(target=_serve, args=(theirs,), daemon=True)
                    process.start()
                stack.callback(process.join)
                stack.callback(process.kill)
            self.close = stack.pop_all().close

    def each(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
        """Outcomes as they come. Tasks start in the order given."""
        return self._outcomes(work, tasks, lambda: wait(self._busy)[0])

    def in_order(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
        """Outcomes in the order of the tasks."""
        return self._outcomes(work, tasks, lambda: self._busy[0])

    def _outcomes(
        self, work: Callable[[Task], Outcome], tasks: Iterable[Task], next_worker: Callable[[], Connection]
    ) -> Iterator[Outcome]:
        while self._busy:  # An earlier caller stopped listening.
            with suppress(Exception):
                self._receive(self._busy[0])
        for task in tasks:
            done = [] if self._idle else [self._receive(next_worker())]
            self._busy.append(self._idle.pop())
            with _killing_explained():
                self._busy[-1].send((work, task))
            yield from done
        while self._busy:
            yield self._receive(next_worker())

    def _receive(self, worker: Connection) -> Any:
        self._busy.remove(worker)
        self._idle.append(worker)
        with _killing_explained():
            outcome, error = worker.recv()
        if error:
            raise error
        return outcome

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def pool_of(most: int) -> Pool | None:
    """A worker for each core, up to `most`. None if the system allows none, as some sandboxes do."""
    try:
        return Pool(min(core_count(), most))
    except OSError:
        return None
