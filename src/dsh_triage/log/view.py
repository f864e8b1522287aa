"""The events of a log in any format, as DSH converts them to V4."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from dsh_triage.log.event import Event
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Row
from dsh_triage.log.sequence import Sequence
from dsh_triage.log.v4 import v4_events


def read_events(log: Log, rows: Iterable[Row] | None = None) -> Iterator[Event]:
    """The events, with a BREAK wherever the log is damaged. Pass `rows` to watch `log.rows()` go by."""
    return event_reader(log)(log.rows() if rows is None else rows)


def event_reader(log: Log) -> Callable[[Iterable[Row]], Iterator[Event]]:
    """In the current format, it may be given the rows in several parts, and be pickled in between."""
    if not log.format.is_converted:
        return partial(v4_events, log, Sequence(log))
    from dsh_triage.log.old.convert import old_events

    return partial(old_events, log)
