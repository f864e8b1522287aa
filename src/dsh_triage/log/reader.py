"""Opens any log and gives its header and its stored rows."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

from dsh_triage.language import tr
from dsh_triage.log.findings import Effect, Faults
from dsh_triage.log.frames import MAGIC, Frames, Piece, Span
from dsh_triage.log.header import Header, read_header
from dsh_triage.log.lines import Lines
from dsh_triage.log.rows import Damage, DamagedRow, Row
from dsh_triage.log.source import LogFile
from dsh_triage.schema.formats import CURRENT_VERSION, format_of
from dsh_triage.schema.values import as_count, as_object

Wait = Callable[[], bool]
"""Called at the end of the file. It may block, and says whether to look for more bytes."""

_PLAIN_PIECE_BYTES = 2**18
_HEADER_PIECE_BYTES = 2**12
_TELLTALES = (
    (b'"kind":"system-prompt"', 4),
    (b'"role":"tool"', 4),
    (b'"type":"system/message"', 3),
    (b'"type":"assistant/chunk"', 0),
    (b'"stream":[', 2),
)


class Log:
    """One reading of one log, from start to end. Unless it is to `wait` for more, the end is after `size` bytes.

    `version` is the format that the body is read as, and `header` is None if there is none to read.
    """

    def __init__(self, file: LogFile, stream: IO[bytes], size: int, wait: Wait | None = None) -> None:
        self.file = file
        self.size = size
        self.faults = Faults()
        self.event_count = 0
        """Stored events so far, kept up by the converted view."""
        self._wait = wait
        self._following = False
        self._frames = Frames(stream) if wait else Frames(stream, size)
        self.lines = Lines(self.faults)
        self.compressed = self._holds_zstd()
        pieces = self._zstd_pieces() if self.compressed else self._plain_pieces()
        self._batches = self.lines.batches(pieces, self.compressed)
        self._ahead = [list(next(self._batches, []))]
        self.header_row = self._take_header_row()
        self.version = self._choose_version()
        self.format = format_of(self.version)
        self.header: Header | None = None
        if self.header_row.damage is None:
            self.header = read_header(self.header_row, self.version, file, self.faults)
        self._following = wait is not None

    def __getstate__(self) -> dict[str, object]:
        """For a log that has been read to its end. Unpickled, it must be given its bytes by `go_on`."""
        return {name: value for name, value in vars(self).items() if name not in ("_frames", "_batches")}

    def go_on(self, file: LogFile, stream: IO[bytes], size: int) -> None:
        """Make the rows of what has been appended ready to be read. Only if `lines.can_go_on`."""
        self.file = file
        self._frames = Frames(stream, size)
        self._frames.position, self.size = self.size, size
        pieces = self._frames.rest() if self.compressed else self._plain_pieces()
        self._batches = self.lines.batches(pieces, self.compressed)

    @property
    def position(self) -> int:
        """How many of the `size` stored bytes have been read."""
        return self._frames.position

    @property
    def read_to_the_end(self) -> bool:
        """False if a limit stopped the reading."""
        return self.lines.stop is None

    def batches(self) -> Iterator[Iterable[Row]]:
        """The rows after `header_row`, a few hundred at a time. They can be read once, and only in order."""
        ahead, self._ahead = self._ahead, []
        return chain(filter(None, ahead), self._batches)

    def rows(self, progress: Callable[[int, int], None] | None = None) -> Iterator[Row]:
        """The rows after `header_row`. `progress` is told the `position` and the `size` before each batch."""

        def told(batch: Iterable[Row]) -> Iterable[Row]:
            if progress:
                progress(self.position, self.size)
            return batch

        return chain.from_iterable(map(told, self.batches()))

    def _more(self) -> bool:
        return self._following and self._wait is not None and self._wait()

    def _holds_zstd(self) -> bool:
        start = self._frames.read(0, 16)
        if start.startswith(MAGIC) or start[1:4] == b"\x2a\x4d\x18":  # the second is a skippable frame
            if self.file.compressed is False:
                detail = tr("the file is zstd, but its name lacks .zstd, so DSH reads it as text")
                self.faults.add("missing-header", Row(1, b"", None), detail, cause=tr("The file was renamed."))
            return True
        if not self.file.compressed:
            return False
        if not start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            return True
        row = DamagedRow(1, b"", Damage.BAD_FRAME, tr("the file is plain text, but its name ends in .zstd"), 0)
        self.faults.add("zstd-structure", row, row.detail, cause=tr("The log was unpacked and kept its name."))
        return False

    def _plain_pieces(self) -> Iterator[Piece | Span]:
        while True:
            start = self._frames.position
            size = _PLAIN_PIECE_BYTES - start % _PLAIN_PIECE_BYTES if start else _HEADER_PIECE_BYTES
            if data := self._frames.read(start, size):
                self._frames.position += len(data)
                yield Piece(data, start=start)
            elif not self._more():
                return

    def _zstd_pieces(self) -> Iterator[Piece | Span]:
        if not self.size:
            return
        newlines, last, sound = 0, b"", True
        for piece in self._frames.one():
            if isinstance(piece, Span):
                sound = False
            else:
                newlines, last = newlines + piece.data.count(b"\n"), piece.data[-1:]
                if not piece.committed:
                    self.faults.add("missing-header", Row(1, b"", None), tr("the file ends inside its first frame"))
                elif newlines > 1:
                    self._report_header_frame(crowded=True)
            yield piece
        if sound and newlines <= 1 and (newlines, last) != (1, b"\n"):
            self._report_header_frame(crowded=False)
        yield from self._frames.rest(self._more if self._wait else None)

    def _report_header_frame(self, crowded: bool) -> None:
        row = DamagedRow(1, b"", Damage.BAD_FRAME, tr("the first zstd frame must hold the header line and no more"), 0)
        cause = tr("The log was unpacked and packed again by hand, with the zstd command.") if crowded else None
        self.faults.add("zstd-header-frame", row, row.detail, effect=Effect.REFUSES_ANYWHERE, cause=cause)

    def _take_header_row(self) -> Row:
        rows = self._ahead[0]
        first = rows[0] if rows else None
        if first is None:
            return self._no_header(tr("the file is empty"))
        if first.damage is Damage.OVER_LIMIT:
            return rows.pop(0)
        if first.offset is not None:
            return self._no_header(tr("the first frame, which holds the header, cannot be read"))
        if first.damage is Damage.TORN_TAIL:
            return self._no_header(tr("the first line has no newline, so there is no header"))
        if (
            isinstance(first.value, dict)
            and first.type != "session"
            and ("seq" in first.value or "data" in first.value)
        ):
            return self._no_header(tr("the header is missing: line 1 is already an event"))
        rows.pop(0)
        if isinstance(first.value, dict):
            return first
        detail = tr("there is no header: {reason}", reason=first.detail or tr("line 1 is not a JSON object"))
        if first.raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            detail = tr("the file is UTF-16, as PowerShell's > writes it; a log must be saved as UTF-8")
        self.faults.add("missing-header", first, detail)
        return DamagedRow(1, first.raw, Damage.BAD_LINE, detail)

    def _no_header(self, detail: str) -> Row:
        row = DamagedRow(1, b"", Damage.MISSING_HEADER, detail)
        self.faults.add("missing-header", row, detail, effect=Effect.REFUSES_ANYWHERE)
        return row

    def _choose_version(self) -> int:
        """Name and header agree in a sound log. Where they do not, the first rows tell which is right."""
        said = (self.file.version, as_count(as_object(self.header_row.value).get("version")))
        claims = [version for version in said if version is not None]
        if len(set(claims)) == 1:
            return claims[0]
        if not self._ahead[0] or self.position <= _HEADER_PIECE_BYTES:
            self._ahead.append(list(next(self._batches, [])))
        sample = b"".join(row.raw for rows in self._ahead for row in rows)
        shown = next((version for telltale, version in _TELLTALES if telltale in sample), None)
        if shown is not None and (shown in claims or not claims):
            return shown
        return claims[0] if claims else CURRENT_VERSION


@contextmanager
def open_log(file: LogFile, wait: Wait | None = None) -> Iterator[Log]:
    """Open a log for reading. Only the file system can make this fail, with OSError."""
    with file.open() as (stream, size):
        yield Log(file, stream, size, wait)


def header_of(file: LogFile) -> Header | None:
    """None if there is none, or if the file cannot be read."""
    try:
        with open_log(file) as log:
            return log.header
    except OSError:
        return None
