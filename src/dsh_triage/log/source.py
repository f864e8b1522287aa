"""Where a log's bytes come from."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from dsh_triage.system.reading import open_to_read

_GENERATION = re.compile(r"session(?:\.v([1-9][0-9]{0,15}))?\.jsonl(\.zstd)?")


@dataclass(frozen=True, slots=True)
class LogFile:
    """One generation in a store, a lone file of any name, or an entry of an export ZIP.

    `version` and `compressed` are what a generation's name promises. Outside a store a name promises nothing.
    """

    path: Path
    version: int | None = None
    compressed: bool | None = None
    member: str | None = None
    accepted: frozenset[str] = field(default=frozenset(), compare=False)
    """The types of the rows in it that are strange to us, but that the user's DSH takes as they are."""

    @property
    def in_store(self) -> bool:
        return self.version is not None

    def __str__(self) -> str:
        return f"{self.path}!{self.member}" if self.member else str(self.path)

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], int]]:
        """The stored bytes and their number. Raises OSError."""
        status = os.stat(self.path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError("not a regular file")
        if self.member is None:
            with open_to_read(self.path) as stream:
                yield stream, status.st_size
            return
        import zipfile
        import zlib

        try:
            with zipfile.ZipFile(self.path) as archive:
                entry = archive.getinfo(self.member)
                if entry.flag_bits & 1:
                    raise OSError("the ZIP is encrypted")
                with archive.open(entry) as unpacked:
                    yield unpacked, entry.file_size
        except (zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
            raise OSError(f"damaged ZIP: {error}") from error


def generation_at(path: Path) -> LogFile | None:
    """The generation that DSH takes this file for, going by its name."""
    match = _GENERATION.fullmatch(path.name)
    return LogFile(path, int(match[1] or 0), bool(match[2])) if match else None


def generation_name(version: int, compressed: bool) -> str:
    return f"session{f'.v{version}' if version else ''}.jsonl{'.zstd' if compressed else ''}"
