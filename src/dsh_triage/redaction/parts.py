"""Finds where a log can be cut, so that its parts are redacted side by side with the same result."""

from collections.abc import Iterator
from itertools import pairwise

from dsh_triage.conversation.parts import kind_of
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import CHUNK_TYPES, Row
from dsh_triage.log.view import read_events
from dsh_triage.redaction.rows import ENDS_ATTEMPT

_PART_BYTES = 2**19
_LARGEST_PART_BYTES = 2**25  # A part is held in memory. Both sizes are of decoded bytes.


def parts_of(log: Log) -> list[range]:
    """Stretches of the stored file; none if it is to be taken whole. Raises TriageError if the log is past a limit."""
    cuts, sizes = [0], [0]
    has_later_header = False

    def watched() -> Iterator[Row]:
        nonlocal has_later_header
        landmarks, is_mid_reply = log.lines.landmarks, False
        for row in log.rows():
            if not is_mid_reply and sizes[-1] >= _PART_BYTES and landmarks[-1][0] == row.line - 1:
                cuts.append(landmarks[-1][1])
                sizes.append(0)
            kind = kind_of(row)
            is_mid_reply = kind in CHUNK_TYPES or (is_mid_reply and kind not in ENDS_ATTEMPT)
            sizes[-1] += len(row.raw) + 1
            has_later_header |= kind == "session"
            yield row

    for _ in read_events(log, watched()):  # Only the events tell how many rows are unreadable.
        pass
    if stop := log.lines.stop:
        raise TriageError(tr("cannot redact this log past line {line:,}: {why}", why=stop.detail, line=stop.line))
    # A later header changes the time by which all that follows it is read.
    if has_later_header or not log.lines.can_go_on or max(sizes) > _LARGEST_PART_BYTES:
        return []
    return [range(start, end) for start, end in pairwise([*cuts, log.size])]
