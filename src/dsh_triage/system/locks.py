"""Who is writing a session: looking at DSH's lock without touching it, and holding it for a change of ours.

Each system has its own `Writers`: one look at the machine's locks and open files, to be asked about any number of
sessions. It never takes a lock, since even a brief probe can make DSH fail to open the session.

Give these a session directory as the user or DSH spelt it, not resolved: on Windows the spelling names the lock.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dsh_triage.language import tr
from dsh_triage.system.lock_state import LOCK_FILE, Lock, SessionInUse

if sys.platform == "win32":
    from dsh_triage.system.windows_lock import Writers, take_lock, why_lock_is_blind
elif sys.platform == "darwin":
    from dsh_triage.system.macos import Writers, why_lock_is_blind
    from dsh_triage.system.posix import take_lock
else:
    from dsh_triage.system.linux import Writers, why_lock_is_blind
    from dsh_triage.system.posix import take_lock

__all__ = ["LOCK_FILE", "Lock", "SessionInUse", "Writers", "hold_locks", "lock_warning", "require_lock_to_reach"]

CLOSED_ELSEWHERE = "DSH_TRIAGE_CLOSED_ELSEWHERE"
"""The user's word that no DSH uses the store from where neither its lock nor its process can be seen."""


@contextmanager
def hold_locks(session_dirs: Iterable[Path]) -> Iterator[None]:
    """Hold these sessions' write locks as DSH does, taking them in the order given. Raises SessionInUse.

    Where the lock is a file, it is made if need be, and stays; a directory that is not there yet has none.
    """
    with ExitStack() as held:
        for session_dir in dict.fromkeys(session_dirs):
            if not take_lock(session_dir, held):
                pid = Writers().holder(session_dir)
                raise SessionInUse(_in_use(session_dir.name, pid))
        yield


def _in_use(session: str, pid: int | None) -> str:
    if pid is None:
        return tr(
            "The session {session} is in use by another process. Close it in DSH, then try again.", session=session
        )
    return tr(
        "The session {session} is in use by process {pid}. Close it in DSH, then try again.", session=session, pid=pid
    )


def lock_warning(place: Path) -> str | None:
    """What a plan must say if, from where we run, the lock cannot keep DSH out of this part of a store."""
    reason = why_lock_is_blind(place)
    if reason is None:
        return None
    if os.environ.get(CLOSED_ELSEWHERE) == "1":
        return tr("DSH's lock cannot protect this change, since {reason}. DSH has to stay closed there.", reason=reason)
    return tr(
        "There is no telling whether DSH is running, since {reason}. Run dsh-triage where DSH runs. "
        "Or close DSH there, and set the environment variable {variable} to 1.",
        reason=reason,
        variable=CLOSED_ELSEWHERE,
    )


def require_lock_to_reach(place: Path) -> None:
    """A DSH that cannot be seen counts as running. Raises SessionInUse."""
    if os.environ.get(CLOSED_ELSEWHERE) != "1" and (warning := lock_warning(place)):
        raise SessionInUse(warning)
