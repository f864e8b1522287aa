"""A process for each job, so that any job can be stopped at once, even a regular expression that never ends.

A running Textual app cannot start processes safely. One server is started before it, and starts the rest.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import count
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any, NamedTuple, Self

from dsh_triage.analysis.workers import CONTEXT, become_worker
from dsh_triage.errors import TriageError

Send = Callable[[Any], None]
Work = Callable[[Send], None]
"""Something that pickles, and sends what it has to say."""

_GRACE_SECONDS = 10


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
                    message = Ended("the worker process was killed, perhaps for lack of memory")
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
            self._requests.send(_Start(number, work, niceness, interruptible))
            send_handle(self._requests, far_end.fileno(), self._process.pid)
        return Job(self, number, near_end)

    def stop(self, number: int) -> None:
        with suppress(OSError):
            self._requests.send(number)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._requests.close()
        self._process.join()


def _serve(requests: Any, near_end: Any) -> None:
    """Runs until the explorer closes its end, or dies."""
    near_end.close()
    if hasattr(os, "setsid"):
        os.setsid()  # The terminal's signals go to the explorer alone.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The explorer is loading Textual meanwhile, so this costs it no time, and no job has to do it.
    for module in ("watching", "indexing", "questions"):
        import_module(f"{__package__}.{module}")
    running: dict[int, tuple[BaseProcess, bool]] = {}
    with suppress(EOFError, OSError):
        while True:
            request = requests.recv()
            running = {number: job for number, job in running.items() if job[0].is_alive()}
            if isinstance(request, _Start):
                with type(requests)(recv_handle(requests)) as channel:
                    process = CONTEXT.Process(target=_perform, args=(request, channel))
                    process.start()
                running[request.number] = (process, request.interruptible)
            elif request in running:
                _stop(*running[request])
    for job in running.values():
        _stop(*job)
    for child, _ in running.values():
        child.join(_GRACE_SECONDS)
        child.kill()


def _stop(process: BaseProcess, interruptible: bool) -> None:
    if interruptible and sys.platform != "win32" and process.pid and process.is_alive():
        os.kill(process.pid, signal.SIGINT)
    else:
        process.kill()


def _perform(request: _Start, channel: Any) -> None:
    become_worker(request.niceness)
    if request.interruptible:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    # The terminal belongs to the explorer.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    error = None
    try:
        request.work(channel.send)
    except KeyboardInterrupt:
        error = "stopped"
    except (TriageError, OSError) as refusal:
        error = getattr(refusal, "strerror", None) or str(refusal)
    except Exception as bug:
        error = f"internal error: {bug!r}"
    with suppress(OSError):
        channel.send(Ended(error))
