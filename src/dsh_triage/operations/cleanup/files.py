"""The files of a home, by what they are for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_DIGEST = re.compile(r"[0-9a-f]{64}")


def size_of(*places: Path) -> int:
    """The bytes of these files and trees. Links are not followed, and a file with several names counts once."""
    total, counted = 0, set()
    for path in {path for place in places for path in _files_in(place)}:
        with suppress(OSError):
            status = path.lstat()
            if status.st_nlink < 2 or (status.st_dev, status.st_ino) not in counted:
                counted.add((status.st_dev, status.st_ino))
                total += status.st_size
    return total


def _files_in(place: Path) -> Iterator[Path]:
    if os.path.islink(place) or not os.path.isdir(place):
        yield place
    else:
        yield from (Path(folder, name) for folder, _, names in os.walk(place) for name in names)


def attachments_in(home: Path) -> dict[str, list[Path]]:
    """By hash: an image's file, or a file's bytes and the folder that has them under their names."""
    found = defaultdict(list)
    for kind in ("objects", "file-objects", "files"):
        for path in sorted((home / "attachments" / "v1" / kind).glob("*/*")):
            if _DIGEST.fullmatch(path.name):
                found[path.name].append(path)
    return found


def image_cache(home: Path) -> Path:
    """Scaled copies, which DSH makes again when it needs them. Their names do not tell of which image."""
    return home / "cache" / "attachments"


def with_image_cache(home: Path, attachments: Iterable[Path]) -> tuple[Path, ...]:
    paths = tuple(attachments)
    return (*paths, image_cache(home)) if paths and image_cache(home).is_dir() else paths
