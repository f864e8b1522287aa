"""The events of a log in any format, as DSH converts them to V4."""

from collections.abc import Iterable, Iterator

from dsh_triage.log.event import Event
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Row
from dsh_triage.log.v4 import v4_events
from dsh_triage.schema.formats import CURRENT_VERSION


def read_events(log: Log, rows: Iterable[Row] | None = None) -> Iterator[Event]:
    """The events, with a BREAK wherever the log is damaged. Pass `rows` to watch `log.rows()` go by."""
    rows = log.rows() if rows is None else rows
    if log.version >= CURRENT_VERSION:
        return v4_events(log, rows)
    from dsh_triage.log.old.convert import old_events

    return old_events(log, rows)


def stop_in(log: Log) -> Row | None:
    """Where a limit stops a check of this log, if one does. Only the events tell how many rows are unreadable."""
    for _ in read_events(log):
        pass
    return log.lines.stop
