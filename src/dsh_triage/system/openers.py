"""Which processes have a log open. DSH 0.1.1 takes no lock, so that is the only sign of it."""

from collections.abc import Collection
from pathlib import Path

from dsh_triage.system.locks import Writers


def openers_of(logs: Collection[Path]) -> list[int]:
    """The other processes, as far as the system shows them. A DSH that locks opens a log only while it appends."""
    writers = Writers()
    return [pid for log in logs for pid in writers.opened_by(log)]
