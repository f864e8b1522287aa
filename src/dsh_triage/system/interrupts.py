"""Breaking into what the main thread is doing."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Answer = TypeVar("Answer")

if sys.platform == "win32":
    from dsh_triage.system.windows import ticking as _ticking

    ENDINGS = (signal.SIGTERM, signal.SIGBREAK)
    _TICK = signal.SIGABRT  # Python takes only a few signals there, and a real abort ends the process all the same.
else:
    ENDINGS = (signal.SIGTERM, signal.SIGHUP)
    _TICK = signal.SIGVTALRM

    @contextmanager
    def _ticking(number: int, seconds: float) -> Iterator[None]:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds)
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class _TooSlow(Exception):
    pass


def press_ctrl_c() -> None:
    """From another thread. On Windows it wakes a main thread that sleeps, but not one that waits on a lock or queue."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def within_cpu_time(seconds: float, work: Callable[[], Answer]) -> Answer | None:
    """None if the work takes much longer, even inside `re`. A busy machine does not count. For the main thread."""
    deadline: float | None = time.thread_time() + seconds

    def on_tick(*_: object) -> None:
        nonlocal deadline
        if deadline is not None and time.thread_time() >= deadline:
            deadline = None
            raise _TooSlow

    # The handler stays, since a signal that came late would otherwise end the process.
    signal.signal(_TICK, on_tick)
    try:
        with _ticking(_TICK, seconds / 2):
            try:
                return work()
            finally:
                deadline = None
    except _TooSlow:
        return None
