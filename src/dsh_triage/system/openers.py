"""Which processes have a log open. DSH 0.1.1 takes no lock, so that is the only sign of it."""

import os
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.system.locks import Writers

_PROC = Path("/proc")
_LSOF_SECONDS = 60


def openers_of(logs: Collection[Path]) -> list[int]:
    """The other processes, as far as this user may see. Raises TriageError where there is no way to tell."""
    if (_PROC / "self" / "fd").is_dir():
        writers = Writers(_PROC)
        return [pid for log in logs for pid in writers.opened_by(log)]
    return _ask_lsof(logs) if logs else []


def _ask_lsof(logs: Collection[Path]) -> list[int]:
    """For macOS and the BSDs."""
    lsof = shutil.which("lsof") or shutil.which("lsof", path="/usr/sbin")
    if lsof is None:
        raise TriageError("with neither /proc nor lsof, there is no telling whether the log is open. Install lsof")
    try:
        answer = subprocess.run([lsof, "-t", "--", *logs], capture_output=True, timeout=_LSOF_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise TriageError("lsof did not say in time whether the log is open. Try again") from None
    return sorted({int(word) for word in answer.stdout.split() if word.isdigit()} - {os.getpid()})
