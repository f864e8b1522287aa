"""File operations that are on the disk when they return, and that leave the old state or the new one."""

import hashlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

if sys.platform == "win32":
    from dsh_triage.system import windows as native
else:
    from dsh_triage.system import posix as native

STAGING_FILE = "session.triage.tmp"
"""DSH ignores it. One name is enough, since it is written only under the session's lock."""

_CHUNK_BYTES = 2**20


def chunks_of(path: Path, limit: int | None = None) -> Iterator[bytes]:
    with open(path, "rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES if limit is None else min(_CHUNK_BYTES, limit - stream.tell())):
            yield chunk


def digest(chunks: Iterable[bytes]) -> str:
    hashed = hashlib.sha256()
    for chunk in chunks:
        hashed.update(chunk)
    return hashed.hexdigest()


def digest_of(path: Path, limit: int | None = None) -> str | None:
    """SHA-256 of a file, or of its first bytes; None if there is no file."""
    return digest(chunks_of(path, limit)) if path.is_file() else None


def sync(directory: Path) -> None:
    """Put the directory's list of names on the disk."""
    native.sync_directory(directory)


def hand_to_owner(path: Path) -> None:
    """What root makes goes to the owner of its directory, who could otherwise neither list the store nor undo."""
    native.hand_to_owner(path)


def open_privately(name: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(name, flags, 0o600)


def close_to_others(directory: Path) -> bool:
    """Says whether others could get in until now. Raises PermissionError if the directory is another user's."""
    return native.close_to_others(directory)


def make_private_directory(path: Path) -> None:
    if not path.is_dir():
        make_private_directory(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        hand_to_owner(path)
        sync(path.parent)


def write_file(path: Path, chunks: Iterable[bytes], like: os.stat_result | None = None) -> None:
    """Write a new file. It is private, unless it is to have the mode and owner of another."""
    native.unlink(path)
    with open(path, "xb", opener=open_privately) as stream:
        stream.writelines(chunks)
        stream.flush()
        if like is None:
            hand_to_owner(path)
        else:
            native.copy_access(like, path)
        native.flush(stream.fileno())


def rename(source: Path, destination: Path) -> None:
    """Between file systems this raises OSError with EXDEV."""
    native.replace(source, destination)
    for directory in {destination.parent, source.parent}:
        sync(directory)


def copy(source: Path, destination: Path) -> None:
    """Copy a file, a link or a tree, with its mode, owner and times."""
    status = source.lstat()
    if stat.S_ISLNK(status.st_mode):
        destination.symlink_to(source.readlink())
        return
    if stat.S_ISDIR(status.st_mode):
        destination.mkdir(mode=stat.S_IMODE(status.st_mode))
        native.copy_access(status, destination)
        for child in source.iterdir():
            copy(child, destination / child.name)
        sync(destination)
    else:
        write_file(destination, chunks_of(source), status)
    os.utime(destination, ns=(status.st_atime_ns, status.st_mtime_ns))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        native.remove_tree(path)
    else:
        native.unlink(path)
