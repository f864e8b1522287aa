"""DSH's SQLite store, which we cannot read. It takes a log over when it first opens it, and leaves the file stale."""

import hashlib
import os
from pathlib import Path

from dsh_triage.language import tr

FOLDER = ".segments"
OUT_OF_REACH = tr("DSH keeps it in its SQLite database, which dsh-triage can neither read nor change")


def has_database(root: str | Path) -> bool:
    """`root` holds the buckets."""
    return os.path.lexists(f"{root}/{FOLDER}")


def record_path(root: Path, session_id: str) -> Path:
    return root / FOLDER / f"{hashlib.sha256(session_id.encode(errors='replace')).hexdigest()}.json"


def is_in_database(root: str | Path, session_id: str) -> bool:
    """Whether DSH keeps this session in the database, or may: what cannot be seen counts as there."""
    if not has_database(root):
        return False
    try:
        record_path(Path(root), session_id).lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        pass
    return True


def count_in_database(root: Path) -> int:
    """The sessions that have a record. Some of them have no log at all."""
    return sum(1 for _ in (root / FOLDER).glob("*.json"))
