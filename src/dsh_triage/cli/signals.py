"""Cleaning up when SIGTERM, Ctrl+Break or a dropped connection ends the program."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from dsh_triage.system.interrupts import ENDINGS


@contextmanager
def _endings_handled_by(handle: Callable[[int], None]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    owner = os.getpid()

    def arrived(number: int, _: object) -> None:
        if os.getpid() != owner:
            os._exit(128 + number)  # A forked worker has nothing of ours to clean up.
        handle(number)

    with ExitStack() as restoring:
        for number in ENDINGS:
            if signal.getsignal(number) is signal.SIG_DFL and threading.current_thread() is threading.main_thread():
                restoring.callback(signal.signal, number, signal.signal(number, arrived))
        yield


@contextmanager
def ending_like_ctrl_c() -> Iterator[None]:
    """The block is unwound by KeyboardInterrupt, and then the signal takes its course."""
    received: list[int] = []

    def interrupt(number: int) -> None:
        # A dropped connection hangs up twice, by the kernel and by the shell. The second must not cut the unwinding.
        if not received:
            received.append(number)
            raise KeyboardInterrupt

    try:
        with _endings_handled_by(interrupt):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


class ExplorerLifetime:
    """Runs `cleanup` once and to its end, whichever signals come and whenever.

    Nothing is raised: it would land in one of the app's tasks, which would print it or swallow it.
    """

    def __init__(self) -> None:
        self.cleanup = ExitStack()
        self.ask_to_quit: Callable[[], bool] = lambda: False
        """Tried first on SIGTERM, so that the terminal is restored. False if nothing is there to ask."""
        self.signal_status: int | None = None
        self._is_cleaning_up = False

    def __enter__(self) -> Self:
        self.cleanup.enter_context(_endings_handled_by(self._end))
        return self

    def __exit__(self, *_: object) -> None:
        self._is_cleaning_up = True
        self.cleanup.close()

    def _end(self, number: int) -> None:
        self.signal_status = 128 + number
        if self._is_cleaning_up or (number == signal.SIGTERM and self.ask_to_quit()):
            return
        # After a hang-up there is no terminal left to restore, and trying to could block.
        try:
            self.__exit__()
        finally:
            os._exit(self.signal_status)
