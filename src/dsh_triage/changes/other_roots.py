"""The session roots outside a home that were named with --sessions-root. Their logs may need the home's attachments.

They are noted beside the cache, since looking writes nothing in the home.
"""

import os
from contextlib import suppress
from pathlib import Path

from dsh_triage.analysis.cache import cache_directory
from dsh_triage.store.home import store_at
from dsh_triage.system import durable
from dsh_triage.system.places import dsh_home, is_same_place


def remember_root(root: str | Path, home: str | Path | None) -> None:
    """Without a `home` it counts for the usual one, unless it lies in a home of its own."""
    store = store_at(os.path.expanduser(root), home)
    is_in_a_home = home is not None or any((store.home / name).is_dir() for name in ("storages", "attachments"))
    owner, place = store.home if is_in_a_home else dsh_home(), store.whole_root
    if place.is_dir() and not is_same_place(place, owner / "sessions"):
        with suppress(OSError):
            durable.make_private_directory(_folder(owner))
            (_folder(owner) / _name(place)).write_bytes(os.fsencode(os.path.abspath(place)))


def remembered_roots(home: Path) -> list[Path]:
    return [Path(os.fsdecode(path)) for note in _folder(home).glob("*") if (path := note.read_bytes())]


def forget_missing_roots(home: Path) -> None:
    for note in _folder(home).glob("*"):
        if not any(Path(os.fsdecode(note.read_bytes())).glob("*")):
            note.unlink()


def _folder(home: Path) -> Path:
    return cache_directory() / "roots" / _name(home)


def _name(path: Path) -> str:
    return durable.digest([os.fsencode(os.path.realpath(path))])[:32]
