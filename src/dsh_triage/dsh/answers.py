"""What a DSH says of a log, and being told that by the plugin, which can ask the DSH that it runs in."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from dsh_triage.system.stamps import Stamp, stamp_of


class Stage(StrEnum):
    OPENS = "opens"
    READ_ONLY_TRIED = "read"
    """It reads the log, and was not asked to resume the session."""
    CONVERTS = "converts"
    """It resumes its conversion of an old log, but is a build that cannot save one."""
    REFUSED = "refused"


class Answer(NamedTuple):
    """`error` is in DSH's words. `release` is empty if the plugin could not tell."""

    stage: Stage
    error: str = ""
    release: str = ""
    events: int | None = None
    """How many it read."""

    @property
    def refuses(self) -> bool:
        return self.stage is Stage.REFUSED


_told: dict[str, tuple[Answer, dict[Path, Stamp]]] = {}


@contextmanager
def told(session_id: str, answer: Answer) -> Iterator[None]:
    """Inside the block no DSH is started to ask about this session's log, until that changes."""
    _told[session_id] = answer, {}
    try:
        yield
    finally:
        del _told[session_id]


def told_about(session_id: str, log: Path) -> Answer | None:
    if session_id not in _told:
        return None
    answer, first_seen = _told[session_id]
    now = {log.absolute(): stamp_of(log)}
    if not first_seen:
        first_seen.update(now)
    return answer if first_seen == now else None
