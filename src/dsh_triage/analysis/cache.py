"""What is kept about logs between runs. Any of it may be deleted or damaged at any time."""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from dsh_triage.analysis.unchanged import state_of
from dsh_triage.language import language
from dsh_triage.log.source import LogFile
from dsh_triage.system.durable import close_to_others, open_privately

if TYPE_CHECKING:
    from dsh_triage.analysis.result import Analysis
    from dsh_triage.settings import Thresholds

MAX_CACHE_BYTES = 128 * 2**20
_MAX_ENTRY_BYTES = MAX_CACHE_BYTES // 4
_BLOCK_BYTES = 4096
_DIGEST_BYTES = 16
_ANALYSIS = "analysis"


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


def _name_for(key: object) -> str:
    return _digest(ascii(key).encode()).hex()


def cache_directory() -> Path:
    return user_cache_path("dsh-triage", appauthor=False)


def _sources_in(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            status = entry.stat()
            yield entry.path, status.st_size, status.st_mtime_ns
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources_in(entry.path)


@cache
def _engine_fingerprint() -> bytes:
    """Changes with any of the source, as Python's bytecode does, so no version number has to be remembered."""
    return _digest(ascii((sorted(_sources_in(str(Path(__file__).parents[1]))), sys.version)).encode())


def forget(*directory_names: str) -> None:
    """Delete all that is kept about the logs in folders of these names, wherever those lie or lay. Raises OSError."""
    prefixes = set(map(_name_for, directory_names))
    for entry in cache_directory().glob("*-*"):
        if entry.name.partition("-")[0] in prefixes:
            entry.unlink(missing_ok=True)


class Cache:
    """One file for each log, language, set of thresholds and `part`, which is a name for what the file holds."""

    def __init__(self, thresholds: "Thresholds | None") -> None:
        self._directory = cache_directory()
        self._thresholds = repr(thresholds)
        self._usable = self._prepare()

    def _prepare(self) -> bool:
        try:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Entries are pickles, so only a directory that nobody else can write to will do.
            if close_to_others(self._directory):
                self._evict(down_to=0)
        except OSError:
            return False
        return True

    def _entry(self, file: LogFile, part: str) -> str:
        path = file.path if file.path.is_absolute() else Path(os.path.abspath(file.path))
        key = (
            str(path),
            file.version,
            file.compressed,
            file.member,
            sorted(file.accepted),
            self._thresholds,
            part,
            language(),
        )
        return f"{_name_for(path.parts[-2])}-{_name_for(key)}"

    def path_for(self, file: LogFile, suffix: str) -> Path | None:
        """For an entry in a format of the caller's. None if there is no private place for it."""
        path = Path(os.path.abspath(file.path))
        name = f"{_name_for(path.parts[-2])}-{_name_for((str(path), file.member))}{suffix}"
        return self._directory / name if self._usable else None

    def identity(self, file: LogFile) -> bytes | None:
        """The state of the file now, or None if that would prove nothing."""
        state = state_of(file.path)
        return ascii(state).encode() if state else None

    def load(self, file: LogFile, part: str, proof: bytes) -> Any:
        """What this engine stored with the same `proof`, or None."""
        return self.load_named(self._entry(file, part), proof)

    def store(self, file: LogFile, part: str, proof: bytes, value: object) -> None:
        """Call `trim` after the last."""
        self.store_named(self._entry(file, part), proof, value)

    def load_named(self, name: str, proof: bytes) -> Any:
        if not self._usable:
            return None
        try:
            with open(os.path.join(self._directory, name), "rb", buffering=0) as stream:
                seal, body = stream.read(_DIGEST_BYTES), stream.read()
        except OSError:
            return None
        return pickle.loads(body) if seal == _seal(name, proof, body) else None

    def store_named(self, name: str, proof: bytes, value: object) -> None:
        if not self._usable or len(body := pickle.dumps(value)) > _MAX_ENTRY_BYTES:
            return
        # Written in place: the seal makes a half-written entry a miss, and nothing temporary is left behind.
        with suppress(OSError), open(os.path.join(self._directory, name), "wb", opener=open_privately) as stream:
            stream.write(_seal(name, proof, body) + body)

    def get(self, file: LogFile, identity: bytes) -> "Analysis | None":
        # Imported late, since a search needs the cache but none of the rules.
        from dsh_triage.analysis.result import Analysis
        from dsh_triage.rules.placement import misplacement

        if not (entry := self.load(file, _ANALYSIS, identity)):
            return None
        depends_on_links, misplaced, found = entry
        analysis = Analysis(file, *found)
        return None if depends_on_links and misplaced != misplacement(file, analysis.header) else analysis

    def put(self, analysis: "Analysis", identity: bytes) -> None:
        """`identity` is from before the log was read, so a log that grew meanwhile is read again."""
        from dsh_triage.rules.placement import expected_elsewhere, misplacement

        if not analysis.error:
            # The file is left out: a copy of its path is slow to load, and slow to compare ever after.
            _, *found = (getattr(analysis, field.name) for field in fields(analysis))
            file, header = analysis.file, analysis.header
            # A link elsewhere can put the same bytes in their place, or out of it.
            depends_on_links = expected_elsewhere(file, header) is not None
            entry = (depends_on_links, misplacement(file, header) if depends_on_links else None, found)
            self.store(file, _ANALYSIS, identity, entry)

    def trim(self) -> None:
        if self._usable:
            self._evict(down_to=MAX_CACHE_BYTES)

    def _evict(self, down_to: int) -> None:
        with suppress(OSError):
            entries = [(entry.stat(), entry.path) for entry in os.scandir(self._directory) if entry.is_file()]
            for status, path in sorted(entries, key=lambda pair: -pair[0].st_mtime):
                down_to -= status.st_size + _BLOCK_BYTES
                if down_to < 0:
                    Path(path).unlink(missing_ok=True)


def _seal(name: str, proof: bytes, body: bytes) -> bytes:
    return _digest(_engine_fingerprint() + name.encode() + _digest(proof) + body)
