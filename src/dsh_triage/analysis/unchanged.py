"""For programs that look at a store again and again: a file is not read anew while it stays as it was."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, TypeVarTuple, cast

from dsh_triage.system.reading import changed_ns
from dsh_triage.system.stamps import Stamp

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

_CLOCK_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_100_000_000  # HFS+ and some network file systems keep whole seconds, and FAT every second one.
_MOST_ANSWERS = 50_000

_answers: dict[tuple[Path, object], tuple[object, object]] = {}


def state_of(path: Path) -> tuple[int, ...] | None:
    """It differs after any change to the file. None if there is no telling."""
    try:
        status = path.stat()
        changed = changed_ns(path, status)
    except OSError:
        return None
    # A second write within one tick of the file system's clock would leave the times as they are.
    if abs(time.time_ns() - changed) < (_CLOCK_TICK_NS if changed % 10**9 else _COARSE_TICK_NS):
        return None
    return *Stamp.of(status), changed


def while_unchanged(path: Path, read: Callable[[*Arguments], Answer], *arguments: *Arguments) -> Answer:
    """`read(*arguments)`, which must depend on no other file. An answer of None is asked for again."""
    state = state_of(path)
    question, answer = _answers.get((path, read), (None, None))
    if state is None or answer is None or question != (state, arguments):
        answer = read(*arguments)
        if len(_answers) >= _MOST_ANSWERS:
            _answers.clear()
        _answers[path, read] = (state, arguments), answer
    return cast(Answer, answer)
