"""The search pattern on the UI's own thread, where one that never ends would freeze the screen for good."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

from dsh_triage.log.rows import Row
from dsh_triage.query.search import Excerpt, Search
from dsh_triage.system.interrupts import within_cpu_time

Answer = TypeVar("Answer")

_PATIENCE_CPU_SECONDS = 0.1


class Highlighter:
    """A row that matched at once in the worker can still hang here, where every match is looked for."""

    def __init__(self, search: Search) -> None:
        self._search = search
        can_interrupt = threading.current_thread() is threading.main_thread()
        self._attempt = _within_patience if can_interrupt else _at_once
        self._has_given_up = not can_interrupt and any(sign in search.pattern for sign in "*+{")

    def __call__(self, text: str) -> list[tuple[int, int]]:
        """What to highlight in one line. After a line that took too long, nothing."""
        spans = None if self._has_given_up else self._attempt(lambda: self._search.spans(text))
        self._has_given_up = spans is None
        return spans or []

    def first_in(self, texts: Iterable[str]) -> int | None:
        """Which of the texts is the first to match."""
        matching = (at for at, text in enumerate(texts) if self._search.regex.search(text))
        return None if self._has_given_up else self._attempt(lambda: next(matching, None))

    def excerpt(self, row: Row) -> Excerpt | None:
        return None if self._has_given_up else self._attempt(lambda: self._search.excerpt(row))


def _at_once(work: Callable[[], Answer]) -> Answer | None:
    return work()


def _within_patience(work: Callable[[], Answer]) -> Answer | None:
    return within_cpu_time(_PATIENCE_CPU_SECONDS, work)
