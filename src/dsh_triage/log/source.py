"""Where a log's bytes come from."""

import errno
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

from dsh_triage.language import tr
from dsh_triage.system.reading import BrieflyOpened, open_to_read

if TYPE_CHECKING:
    from zipfile import ZipFile

_GENERATION = re.compile(r"session(?:\.v([1-9][0-9]{0,15}))?\.jsonl(\.zstd)?")
_MOST_ZSTD_RATIO = 20
_MOST_BYTES_AT_ONCE = 2**28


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
            raise OSError(tr("not a regular file"))
        if self.member is None:
            with open_to_read(self.path) as stream:
                yield stream, status.st_size
            return
        import zipfile
        import zlib

        try:
            archive = _archive(self.path, status.st_size, status.st_mtime_ns)
            entry = archive.getinfo(self.member)
            if entry.flag_bits & 1:
                raise OSError(tr("the ZIP is encrypted"))
            with archive.open(entry) as unpacked:
                # Frames are read back and forth, and each step back would unpack the entry from its start.
                is_packed = self.member.endswith(".zstd") and entry.file_size < _MOST_ZSTD_RATIO * entry.compress_size
                with _spooled(unpacked) if is_packed else nullcontext(unpacked) as stream:
                    yield stream, entry.file_size
        except (zipfile.BadZipFile, zlib.error, NotImplementedError, KeyError, EOFError) as error:
            raise OSError(tr("damaged ZIP: {error}", error=error)) from error

    def read_bytes(self) -> bytes:
        """For a small file that lies among logs. Raises OSError."""
        with self.open() as (stream, size):
            if size > _MOST_BYTES_AT_ONCE:
                raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
            return stream.read()


@lru_cache(maxsize=2)
def _archive(path: Path, _size: int, _changed: int) -> "ZipFile":
    """Its list of entries is read once for all of them. It keeps no file open, so a forked process can share it."""
    from zipfile import ZipFile

    return ZipFile(io.BufferedReader(BrieflyOpened(path), 2**16))


@contextmanager
def _spooled(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    from shutil import copyfileobj
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(2**22) as spool:
        copyfileobj(stream, spool)
        spool.seek(0)
        yield spool


def generation_at(path: Path) -> LogFile | None:
    """The generation that DSH takes this file for, going by its name."""
    match = _GENERATION.fullmatch(path.name)
    return LogFile(path, int(match[1] or 0), bool(match[2])) if match else None


def generation_name(version: int, compressed: bool) -> str:
    return f"session{f'.v{version}' if version else ''}.jsonl{'.zstd' if compressed else ''}"
