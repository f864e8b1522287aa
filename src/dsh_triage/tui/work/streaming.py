"""Reading a log in a job, with news of it sent along the way."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Row
from dsh_triage.log.source import LogFile
from dsh_triage.system.stamps import stamp_of

RESULTS_SECONDS = 1.0
NEWS_SECONDS = 0.1
_POLL_SECONDS = 0.1
_SEAM_BYTES = 64


class Replaced(Exception):
    """The followed file was replaced, cut or removed, so what was read of it no longer holds."""


class Pace:
    """For something that is done once in so many seconds."""

    def __init__(self, seconds: float, first_after: float = 0) -> None:
        self._seconds = seconds
        self._due = time.monotonic() + first_after

    def is_due(self) -> bool:
        if (now := time.monotonic()) < self._due:
            return False
        self._due = now + self._seconds
        return True


def paced_batches(log: Log, report: Callable[[], None]) -> Iterator[Iterable[Row]]:
    """The header and every row. `report` is called after the first few, and then a few times a second."""
    pace = Pace(NEWS_SECONDS)
    yield [log.header_row]
    for batch in log.batches():
        yield batch
        if pace.is_due():
            report()


def paced_rows(log: Log, report: Callable[[], None]) -> Iterator[Row]:
    return chain.from_iterable(paced_batches(log, report))


class Tail:
    """A `wait` for `open_log`: at the end of the file it calls `caught_up`, then sleeps until there is more."""

    def __init__(self, file: LogFile, caught_up: Callable[[], None]) -> None:
        self.stamp = stamp_of(file.path)
        self._file = file
        self._caught_up = caught_up
        self._seam = self._last_bytes(self.stamp.size)

    def __call__(self) -> bool:
        self._caught_up()
        while (stamp := stamp_of(self._file.path)) == self.stamp:
            time.sleep(_POLL_SECONDS)
        # DSH cuts off a torn tail and appends at once, so a file that has grown may still have been cut.
        if not stamp.continues(self.stamp) or self._last_bytes(self.stamp.size) != self._seam:
            raise Replaced
        self.stamp, self._seam = stamp, self._last_bytes(stamp.size)
        return True

    def _last_bytes(self, size: int) -> bytes:
        with self._file.open() as (stream, _):
            stream.seek(max(0, size - _SEAM_BYTES))
            return stream.read(min(size, _SEAM_BYTES))
