"""Who is writing a session: looking at DSH's lock without touching it, and holding it for a change of ours.

Each system has its own `Writers`: one look at the machine's locks and open files, to be asked about any number of
sessions. It never takes a lock, since even a brief probe can make DSH fail to open the session.

Give these a session directory as the user or DSH spelt it, not resolved: on Windows the spelling names the lock.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dsh_triage.system.lock_state import LOCK_FILE, Lock, SessionInUse

if sys.platform == "win32":
    from dsh_triage.system.windows_lock import Writers, take_lock, why_lock_is_blind
elif sys.platform == "darwin":
    from dsh_triage.system.macos import Writers, why_lock_is_blind
    from dsh_triage.system.posix import take_lock
else:
    from dsh_triage.system.linux import Writers, why_lock_is_blind
    from dsh_triage.system.posix import take_lock

__all__ = ["LOCK_FILE", "Lock", "SessionInUse", "Writers", "hold_locks", "lock_warning"]


@contextmanager
def hold_locks(session_dirs: Iterable[Path]) -> Iterator[None]:
    """Hold these sessions' write locks as DSH does, taking them in the order given. Raises SessionInUse.

    Where the lock is a file, it is made if need be, and stays; a directory that is not there yet has none.
    """
    with ExitStack() as held:
        for session_dir in dict.fromkeys(session_dirs):
            if not take_lock(session_dir, held):
                pid = Writers().holder(session_dir)
                who = f"process {pid}" if pid else "another process"
                raise SessionInUse(
                    f"The session {session_dir.name} is in use by {who}. Close it in DSH, then try again."
                )
        yield


def lock_warning(place: Path) -> str | None:
    """What a plan must say if, from where we run, the lock cannot keep DSH out of this part of a store."""
    reason = why_lock_is_blind(place)
    if reason is None:
        return None
    return (
        f"DSH's lock cannot protect this change, since {reason}. Close DSH first. "
        "Each log's size and time are confirmed just before it is replaced."
    )
