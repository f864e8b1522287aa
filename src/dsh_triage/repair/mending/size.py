"""How large a log may be for a repair, which holds its rows in memory."""

from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile

MAX_BYTES = 2**30


def why_too_large(file: LogFile) -> str:
    """Empty if it is not. A few packed bytes can hold gigabytes, so the rows are counted before any is kept."""
    with open_log(file) as log:
        size = log.size
        if log.compressed and size <= MAX_BYTES:
            size = 0
            for row in log.rows():
                size += len(row.raw)
                if size > MAX_BYTES:
                    break
    return f"it holds more than {MAX_BYTES >> 30} GiB, and a repair works in memory" if size > MAX_BYTES else ""
