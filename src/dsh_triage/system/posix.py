"""What Linux and macOS have in common."""

import fcntl
import os
import resource
import shutil
import stat
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.system.lock_state import LOCK_FILE

assert sys.platform != "win32"

_LOCK_ATTEMPTS = 3
_SPARE_FILES = 64


def take_lock(session_dir: Path, held: ExitStack) -> bool:
    """False if another process has it. It is given back when `held` closes."""
    path = session_dir / LOCK_FILE
    for _ in range(_LOCK_ATTEMPTS):
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except FileNotFoundError:
            return True
        except OSError as error:
            raise TriageError(tr("Cannot open the lock {path}: {reason}.", path=path, reason=error.strerror)) from error
        held.callback(os.close, descriptor)
        _keep_room_beyond(descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError as error:
            raise TriageError(
                tr("Cannot lock {path}: {reason}. Work on a copy on a local disk.", path=path, reason=error.strerror)
            ) from error
        # If the directory was moved meanwhile, the file that we locked is no longer the one that DSH will lock.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                hand_to_owner(path)
                return True
    return False


def _keep_room_beyond(descriptor: int) -> None:
    """Each lock is an open file, a project can have a thousand sessions, and macOS starts with room for 256."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed != resource.RLIM_INFINITY and allowed < descriptor + _SPARE_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (descriptor + _SPARE_FILES, most))


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def flush(descriptor: int) -> None:
    # On macOS fsync stops at the drive's own cache. Network file systems there refuse the stronger call.
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def replace(source: Path, destination: Path) -> None:
    os.replace(source, destination)


def unlink(path: Path) -> None:
    path.unlink(missing_ok=True)


def remove_tree(path: Path) -> None:
    shutil.rmtree(path)


def hand_to_owner(path: Path) -> None:
    if os.geteuid() == 0:
        owner = path.parent.stat()
        with suppress(PermissionError):
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def close_to_others(directory: Path) -> bool:
    status = directory.stat()
    if status.st_uid != os.geteuid():
        raise PermissionError(tr("{directory} belongs to another user", directory=directory))
    was_open = stat.S_IMODE(status.st_mode) != 0o700
    if was_open:
        directory.chmod(0o700)
    return was_open


def copy_access(like: os.stat_result, path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        own = os.fstat(descriptor)
        if (own.st_uid, own.st_gid) != (like.st_uid, like.st_gid):
            os.fchown(descriptor, like.st_uid, like.st_gid)
        os.fchmod(descriptor, stat.S_IMODE(like.st_mode))
    finally:
        os.close(descriptor)
