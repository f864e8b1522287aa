"""Standard output and error."""

import errno
import io
import sys


def prepare_streams() -> None:
    """The same bytes on every system, whatever its code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
            if sys.platform == "win32" and stream.isatty():
                from dsh_triage.system.windows import heed_escape_codes

                heed_escape_codes(stream.fileno())


def is_closed_pipe(error: OSError) -> bool:
    """Whether the reader of our output has gone, as `head` and `more` do."""
    if sys.platform == "win32" and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None
    return isinstance(error, BrokenPipeError)
