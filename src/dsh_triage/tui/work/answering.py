"""A plain function as a job: what it returns is the job's one answer."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple

from dsh_triage.tui.work.jobs import Send

_send: ContextVar[Send] = ContextVar("send")


class ProgressWords(NamedTuple):
    words: str


def answer(question: Callable[[], object], send: Send) -> None:
    _send.set(send)
    send(question())


def tell_progress(words: str) -> None:
    """From inside a function that is being answered."""
    _send.get()(ProgressWords(words))


def tell_share(done: int, total: int) -> None:
    tell_progress(f"{100 * done // max(total, done, 1)}%")
