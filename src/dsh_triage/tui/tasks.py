"""Jobs as the screen sees them: at most one of each name, and their messages arrive on the UI's thread."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from dsh_triage.tui.work.jobs import Ended, Job, JobServer, Work

Answer = TypeVar("Answer")

BACKGROUND, FOREGROUND = 8, 3
"""Niceness. Keys come first, then the open log, then the scan."""


class Tasks:
    def __init__(self, server: JobServer, after_message: Callable[[], None]) -> None:
        self._server = server
        self._after_message = after_message
        self._running: dict[str, Job] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._running

    def start(
        self,
        name: str,
        work: Work,
        told: Callable[[Any], None],
        ended: Callable[[str | None], None],
        *,
        niceness: int = FOREGROUND,
        interruptible: bool = False,
    ) -> None:
        """`ended` gets the error, or None. Neither is called for a job that was dropped or replaced."""
        self.drop(name)
        job = self._running[name] = self._server.start(work, niceness=niceness, interruptible=interruptible)
        loop = asyncio.get_running_loop()

        def arrive(message: Any) -> None:
            if self._running.get(name) is not job:
                return
            if isinstance(message, Ended):
                del self._running[name]
                ended(message.error)
            else:
                told(message)
            self._after_message()

        def forward(message: Any) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(arrive, message)

        job.listen(forward)

    def interrupt(self, name: str) -> None:
        """Ask a job to stop, and go on listening to it."""
        if job := self._running.get(name):
            job.stop()

    def drop(self, *names: str) -> None:
        for name in names:
            self.interrupt(name)
            self._running.pop(name, None)

    def drop_all(self) -> None:
        self.drop(*self._running)
