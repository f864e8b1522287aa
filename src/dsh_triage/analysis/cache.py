"""Analyses kept between runs. Any of it may be deleted or damaged at any time."""

import os
import pickle
import sys
import time
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from platformdirs import user_cache_path

from dsh_triage.analysis.result import Analysis
from dsh_triage.log.source import LogFile
from dsh_triage.settings import Thresholds
from dsh_triage.system.durable import close_to_others, open_privately
from dsh_triage.system.reading import changed_ns

MAX_CACHE_BYTES = 64 * 2**20
_MAX_ENTRY_BYTES = MAX_CACHE_BYTES // 16
_BLOCK_BYTES = 4096
_DIGEST_BYTES = 16
_CLOCK_TICK_NS = 20_000_000


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


@cache
def _engine_fingerprint() -> bytes:
    """Changes with any of the source, so no version number has to be remembered."""
    sources = Path(__file__).parents[1].rglob("*.py")
    return _digest(b"".join(path.read_bytes() for path in sorted(sources)) + sys.version.encode())


def cache_directory() -> Path:
    return user_cache_path("dsh-triage", appauthor=False)


class Cache:
    """One file for each log and set of thresholds, which holds the analysis of the log's latest state."""

    def __init__(self, thresholds: Thresholds | None) -> None:
        self._directory = cache_directory()
        self._thresholds = repr(thresholds)
        self._usable = self._prepare()
        self._grew = False

    def _prepare(self) -> bool:
        try:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Entries are pickles, so only a directory that nobody else can write to will do.
            if close_to_others(self._directory):
                self._evict(down_to=0)
        except OSError:
            return False
        return True

    def _entry(self, file: LogFile) -> Path:
        return self._directory / _digest(ascii((os.getcwd(), file, self._thresholds)).encode()).hex()

    def identity(self, file: LogFile) -> bytes | None:
        """The state of the file now, or None if an analysis of it must not be cached."""
        try:
            status = file.path.stat()
            changed = changed_ns(file.path, status)
        except OSError:
            return None
        # A second write within one tick of the file system's clock would leave the times as they are.
        if not self._usable or abs(time.time_ns() - changed) < _CLOCK_TICK_NS:
            return None
        state = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, changed)
        return ascii((state, file, self._thresholds)).encode() + _engine_fingerprint()

    def get(self, file: LogFile, identity: bytes) -> Analysis | None:
        try:
            stored = self._entry(file).read_bytes()
        except OSError:
            return None
        seal, body = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return pickle.loads(body) if seal == _digest(identity + body) else None

    def put(self, analysis: Analysis, identity: bytes) -> None:
        """`identity` is from before the log was read, so a log that grew meanwhile is read again."""
        body = pickle.dumps(analysis)
        if analysis.error or len(body) > _MAX_ENTRY_BYTES:
            return
        with suppress(OSError):
            # Written in place: the seal makes a half-written entry a miss, and nothing temporary is left behind.
            with open(self._entry(analysis.file), "wb", opener=open_privately) as stream:
                stream.write(_digest(identity + body) + body)
            self._grew = True

    def trim(self) -> None:
        if self._grew:
            self._evict(down_to=MAX_CACHE_BYTES)

    def _evict(self, down_to: int) -> None:
        with suppress(OSError):
            entries = [(entry.stat(), entry) for entry in self._directory.iterdir() if entry.is_file()]
            for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime):
                down_to -= status.st_size + _BLOCK_BYTES
                if down_to < 0:
                    entry.unlink(missing_ok=True)
