"""A sound log, cut short and given new rows. Only the frames at the cut are written anew, and nothing is parsed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from dsh_triage.changes.actions import gone_stale
from dsh_triage.changes.relocation import header_end, stored_chunks
from dsh_triage.log.reader import Log
from dsh_triage.log.seek_points import SeekPoint, raws_from
from dsh_triage.log.source import LogFile
from dsh_triage.log.writer import encode_log


@dataclass(frozen=True, slots=True)
class _Kept:
    """The stored bytes that are `copied`, and how many lines after them."""

    file: LogFile
    copied: range
    more_lines: int

    def between(self, header: bytes, added: Sequence[bytes]) -> Iterator[bytes]:
        compressed = bool(self.file.compressed)
        yield from encode_log([header], compressed)
        yield from stored_chunks(self.file, self.copied.start, self.copied.stop)
        with self.file.open() as (stream, _):
            kept = islice(raws_from(stream, SeekPoint(self.copied.stop, compressed)), self.more_lines)
            yield from encode_log(chain(kept, added), compressed)


def spliced(read: Log, header: bytes, before_line: int | None, added: Sequence[bytes]) -> Callable[[], Iterator[bytes]]:
    """For a log that has been `read`. Without `before_line`, only a torn tail is left out."""
    last_line = before_line - 1 if before_line else read.lines.whole_lines
    after_header = header_end(read.file, read.compressed)
    if after_header is None:
        raise gone_stale(read.file.path)
    # Damage that takes up no line may lie just before a landmark at the last line.
    passed, offset = max([(1, after_header), *(mark for mark in read.lines.landmarks if mark[0] < last_line)])
    kept = _Kept(read.file, range(after_header, offset), last_line - passed)
    return partial(kept.between, header, added)
