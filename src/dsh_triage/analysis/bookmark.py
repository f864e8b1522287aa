"""A pass, put aside at the end of its log so that it can go on when the log has grown.

The rows that its observers hold on to are kept as line numbers, and are read from the log again.
"""

import io
import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import zstandard

from dsh_triage.analysis.cache import Cache
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import Pass, Watch, unreadable
from dsh_triage.log.bodies import give_body
from dsh_triage.log.event import Event
from dsh_triage.log.lookup import rows_at
from dsh_triage.log.prefix import Prefix, measure
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Row
from dsh_triage.log.source import LogFile
from dsh_triage.rules.placement import misplacement
from dsh_triage.schema.bodies import USUAL_ROWS
from dsh_triage.schema.values import as_object

if TYPE_CHECKING:
    from dsh_triage.settings import Thresholds

_PART = "bookmark"


class Bookmark(NamedTuple):
    prefix: Prefix
    compressed: bool
    landmarks: list[tuple[int, int]]
    lines: set[int]
    state: bytes
    misplacement: str | None
    """It depends on links, which can change while the bytes do not."""


def analyse_from_bookmark(
    file: LogFile, thresholds: "Thresholds | None", cache: Cache, watch: Watch | None = None
) -> Analysis:
    """What `analyse` gives. It reads only the bytes after the log's bookmark, and leaves another."""
    earlier: Bookmark | None = cache.load(file, _PART, b"")
    try:
        reading, bookmark = read_and_mark(file, partial(Pass, thresholds=thresholds), earlier, watch)
    except OSError as error:
        return unreadable(file, error)
    if bookmark:
        cache.store(file, _PART, b"", bookmark)
    return reading.finish()


def read_and_mark(
    file: LogFile, start: Callable[[Log], Pass], earlier: Bookmark | None = None, watch: Watch | None = None
) -> tuple[Pass, Bookmark | None]:
    """A pass that is yet to be finished, and its bookmark if it can have one. Raises OSError."""
    with file.open() as (stream, size):
        prefix, is_kept = measure(stream, size, earlier.prefix if earlier else None)
        reading = _gone_on(earlier, file, stream, size, watch) if earlier and is_kept else None
        if reading is None:
            reading = start(Log(file, stream, size))
            reading.read_on(watch)
    if _can_go_on(reading.log) and reading.log.position == prefix.size == size:
        with suppress(RecursionError):  # Observers keep a few odd values as they are, however deep.
            return reading, _put_aside(reading, prefix)
    return reading, None


def analyse_with_more(bookmark: Bookmark, file: LogFile, stream: IO[bytes], size: int) -> Analysis | None:
    """None unless the stream starts with the very bytes that the bookmark was made of."""
    if measure(stream, min(size, bookmark.prefix.size))[0] != bookmark.prefix:
        return None
    reading = _gone_on(bookmark, file, stream, size, None)
    return reading.finish() if reading else None


def _can_go_on(log: Log) -> bool:
    """Where the name and the header disagree, the format is guessed from rows, which may yet come."""
    is_native = log.header is not None and log.header.version == log.version and log.format.is_native
    return is_native and log.file.version in (None, log.version) and log.lines.can_go_on


def _put_aside(reading: Pass, prefix: Prefix) -> Bookmark:
    log, state = reading.log, io.BytesIO()
    pickler = _Pickler(state)
    pickler.dump(reading)
    packed, misplaced = zstandard.compress(state.getvalue(), 1), misplacement(log.file, log.header)
    return Bookmark(prefix, log.compressed, log.lines.landmarks, pickler.lines, packed, misplaced)


def _gone_on(bookmark: Bookmark, file: LogFile, stream: IO[bytes], size: int, watch: Watch | None) -> Pass | None:
    """None if only a whole read will do."""
    try:
        rows = rows_at(bookmark.lines, stream, bookmark.prefix.size, bookmark.compressed, bookmark.landmarks)
    except (ValueError, zstandard.ZstdError):  # The log has been changed since it was measured.
        return None
    reading: Pass = _Unpickler(zstandard.decompress(bookmark.state), rows).load()
    if misplacement(file, reading.log.header) != bookmark.misplacement:
        return None
    reading.log.go_on(file, stream, size)
    reading.read_on(watch)
    # Limits are looked at between batches, so the line at which one stops the reading depends on where that began.
    return reading if reading.log.read_to_the_end else None


def _row(line: int) -> Row:
    raise NotImplementedError("only a name in pickles, for which `_Unpickler` has a lookup")


def _event(kind: str, seq: int, row: Row) -> Event:
    event = Event(kind, seq, as_object(row.value.get("data")), row.value, row)
    if kind in USUAL_ROWS:
        give_body(event)
    return event


class _Pickler(pickle.Pickler):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self.lines: set[int] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Event):
            return _event, (value.type, value.seq, value.row)
        if isinstance(value, Row) and value.line > 1:
            self.lines.add(value.line)
            return _row, (value.line,)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, state: bytes, rows: Mapping[int, Row]) -> None:
        super().__init__(io.BytesIO(state))
        self._rows = rows

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._rows.__getitem__ if found is _row else found
