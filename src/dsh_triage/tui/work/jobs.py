"""A process for each job, so that any job can be stopped at once, even a regular expression that never ends.

A running Textual app cannot start processes safely. One server is started before it, and starts the rest.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import count
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any, NamedTuple, Self

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.system.children import CONTEXT, become_worker, give_way, leave_terminal
from dsh_triage.system.interrupts import press_ctrl_c

Send = Callable[[Any], None]
Work = Callable[[Send], None]
"""Something that pickles, and sends what it has to say."""

_GRACE_SECONDS = 10
_SPARES = 3


class Ended(NamedTuple):
    """The last message of every job."""

    error: str | None = None


class _Start(NamedTuple):
    number: int
    work: Work
    niceness: int
    interruptible: bool


class Job:
    """The near end of a job."""

    def __init__(self, server: "JobServer", number: int, channel: Any) -> None:
        self._server = server
        self._number = number
        self._channel = channel

    def listen(self, deliver: Callable[[Any], None]) -> None:
        """Pass each message to `deliver`, on a thread of its own."""
        threading.Thread(target=self._receive, args=(deliver,), daemon=True).start()

    def stop(self) -> None:
        self._server.stop(self._number)

    def _receive(self, deliver: Callable[[Any], None]) -> None:
        message = None
        with self._channel:
            while not isinstance(message, Ended):
                try:
                    message = self._channel.recv()
                except (EOFError, OSError):
                    message = Ended(tr("the worker process was killed, perhaps for lack of memory"))
                deliver(message)


class JobServer:
    """Make it before any thread starts."""

    def __init__(self) -> None:
        self._requests, far_end = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=_serve, args=(far_end, self._requests))
        self._process.start()
        far_end.close()
        self._numbers = count()

    def start(self, work: Work, *, niceness: int = 0, interruptible: bool = False) -> Job:
        """An `interruptible` job is stopped by KeyboardInterrupt, and is given time to clean up."""
        near_end, far_end = CONTEXT.Pipe()
        number = next(self._numbers)
        # If the server is gone, the job ends at once with an error.
        with far_end, suppress(OSError):
            _pass_on(self._requests, _Start(number, work, niceness, interruptible), far_end, self._process.pid)
        return Job(self, number, near_end)

    def stop(self, number: int) -> None:
        with suppress(OSError):
            self._requests.send(number)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._requests.close()
        self._process.join()


class _Worker:
    """The server's end of a process that waits for one job."""

    def __init__(self) -> None:
        self._orders, far_end = CONTEXT.Pipe()
        self._is_interruptible = False
        self.process = CONTEXT.Process(target=_await_job, args=(far_end,))
        self.process.start()
        far_end.close()

    def begin(self, request: _Start, channel: Any) -> None:
        self._is_interruptible = request.interruptible
        with suppress(OSError):
            _pass_on(self._orders, request, channel, self.process.pid)

    def stop(self) -> None:
        if self._is_interruptible:
            with suppress(OSError):
                self._orders.send("stop")
        else:
            self.process.kill()


def _pass_on(pipe: Any, request: _Start, channel: Any, pid: int | None) -> None:
    pipe.send(request)
    send_handle(pipe, channel.fileno(), pid or 0)


def _import_the_work() -> None:
    for module in ("watching", "indexing", "judging", "questions"):
        import_module(f"{__package__}.{module}")


def _serve(requests: Any, near_end: Any) -> None:
    """Runs until the explorer closes its end, or dies."""
    near_end.close()
    leave_terminal()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The explorer is loading Textual meanwhile. A forked job inherits these imports; a spawned one is started ahead.
    spares = deque(_Worker() for _ in range(0 if CONTEXT.get_start_method() == "fork" else _SPARES))
    _import_the_work()
    running: dict[int, _Worker] = {}
    with suppress(EOFError, OSError):
        while True:
            request = requests.recv()
            running = {number: worker for number, worker in running.items() if worker.process.is_alive()}
            if isinstance(request, _Start):
                spares.append(_Worker())
                running[request.number] = spares.popleft()
                with type(requests)(recv_handle(requests)) as channel:
                    running[request.number].begin(request, channel)
            elif request in running:
                running[request].stop()
    workers = [*running.values(), *spares]
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.process.join(_GRACE_SECONDS)
        worker.process.kill()


def _await_job(orders: Any) -> None:
    become_worker()
    _import_the_work()
    try:
        request = orders.recv()
        channel = type(orders)(recv_handle(orders))
    except (EOFError, OSError):
        return
    give_way(request.niceness)
    _perform(request, channel, orders)


def _interrupt_when_told(orders: Any) -> None:
    """Windows has no signal that one process can send to another for this."""
    with suppress(EOFError, OSError):
        while orders.recv():
            press_ctrl_c()


def _perform(request: _Start, channel: Any, orders: Any) -> None:
    # The terminal belongs to the explorer.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    error = None
    try:
        if request.interruptible:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Thread(target=_interrupt_when_told, args=(orders,), daemon=True).start()
        request.work(channel.send)
    except KeyboardInterrupt:
        error = tr("stopped")
    except (TriageError, OSError) as refusal:
        error = getattr(refusal, "strerror", None) or str(refusal)
    except Exception as bug:
        error = tr("internal error: {error}", error=repr(bug))
    with suppress(OSError):
        channel.send(Ended(error))
