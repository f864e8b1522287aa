"""Decoded bytes to rows. Damage becomes a row and a finding, and reading goes on."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import orjson

from dsh_triage.language import tr, trn
from dsh_triage.log import limits
from dsh_triage.log.findings import Effect, Faults
from dsh_triage.log.frames import Flaw, Piece, Span
from dsh_triage.log.rows import Damage, DamagedRow, Row, TypedRow, UnusualRow
from dsh_triage.schema.values import parse_exactly

if TYPE_CHECKING:
    from dsh_triage.schema.bodies import UsualDecoder, UsualRow

# orjson reads -0 as 0, but to DSH it is not a count.
_NEGATIVE_ZERO = re.compile(rb"-0[,}\]\s]")


def parse_row(line: int, raw: bytes) -> Row:
    """For a line that `Lines` has made a row of before."""
    try:
        if not _NEGATIVE_ZERO.search(raw + b"\n"):
            return Row(line, raw, orjson.loads(raw))
    except orjson.JSONDecodeError:
        pass
    return UnusualRow(line, raw, parse_exactly(raw))


class Lines:
    """Splits and parses the pieces of one log."""

    def __init__(self, faults: Faults) -> None:
        self.count = self.decoded_bytes = 0
        self.stop: Row | None = None
        """Where a limit stopped the reading, and why."""
        self.committed = True
        """Whether the latest rows came from a complete frame."""
        self.landmarks: list[tuple[int, int]] = []
        """Places where reading could begin: how many lines come before each, and its offset in the stored file."""
        self.usual: UsualDecoder | None = None
        """Whatever it takes becomes a `TypedRow`. That pays if few readers want the row's `value`."""
        self._is_whole = True
        self._is_unterminated = False
        self._faults = faults
        self._unfinished: list[bytes] = []
        self._unfinished_bytes = 0
        self._unreadable = 0

    @property
    def can_go_on(self) -> bool:
        """Whether all so far were whole lines in sound frames, whose reading no later bytes could change."""
        return self._is_whole and self.stop is None

    @property
    def whole_lines(self) -> int:
        return self.count - self._is_unterminated

    def batches(self, pieces: Iterable[Piece | Span], compressed: bool) -> Iterator[Iterable[Row]]:
        """Each batch must be read to its end before the next is taken."""
        for piece in pieces:
            if isinstance(piece, Span):
                yield [self._flawed(piece)]
            else:
                if self.committed and not piece.committed:
                    self._leave_complete_frames()
                if piece.start is not None and not (compressed and self._unfinished):
                    self.landmarks.append((self.count, piece.start - self._unfinished_bytes))
                lines = self._split(piece.data)
                # Only the first line can be longer than a piece.
                if lines and limits.has_too_many_values(lines[0]):
                    self.count += 1
                    reason = tr("the line holds more than {limit:,} values", limit=limits.MAX_LINE_VALUES)
                    yield [self._over_limit(self.count, lines.pop(0)[:-1], reason)]
                if lines:
                    yield self._rows(lines, piece.data)
            if limit := self._limit_passed():
                self.stop = self._over_limit(self.count + 1, b"", tr("{limit}, so reading stopped here", limit=limit))
                yield [self.stop]
                return
        if self._unfinished:
            yield [self._unterminated(compressed)]

    def count_unreadable(self) -> None:
        self._unreadable += 1

    def _limit_passed(self) -> str | None:
        if self._unfinished_bytes > limits.MAX_LINE_BYTES:
            return tr("the line is longer than {size} MiB", size=limits.MAX_LINE_BYTES >> 20)
        if self.decoded_bytes > limits.MAX_DECODED_BYTES:
            return tr("the log decodes to more than {size} GiB", size=limits.MAX_DECODED_BYTES >> 30)
        if self.count > limits.MAX_LINES:
            return tr("the log has more than {limit:,} lines", limit=limits.MAX_LINES)
        if self._unreadable > limits.MAX_UNREADABLE_ROWS:
            return tr("more than {limit:,} rows are unreadable", limit=limits.MAX_UNREADABLE_ROWS)
        return None

    def _over_limit(self, line: int, raw: bytes, reason: str) -> Row:
        row = DamagedRow(line, raw, Damage.OVER_LIMIT, tr("not fully judged: {reason}", reason=reason))
        self._faults.add("limit-exceeded", row, row.detail, effect=Effect.UNJUDGED)
        return row

    def _take_unfinished(self) -> bytes:
        raw = b"".join(self._unfinished)
        self._unfinished.clear()
        self._unfinished_bytes = 0
        return raw

    def _split(self, data: bytes) -> list[bytes]:
        """The lines that these bytes complete, each with its newline."""
        self.decoded_bytes += len(data)
        lines = io.BytesIO(data).readlines()  # thrice as fast as bytes.split
        rest = lines.pop() if lines and not data.endswith(b"\n") else b""
        if lines and self._unfinished:
            lines[0] = self._take_unfinished() + lines[0]
        if rest:
            self._unfinished.append(rest)
            self._unfinished_bytes += len(rest)
        return lines

    def _rows(self, lines: list[bytes], data: bytes) -> Iterator[Row]:
        usual = self.usual
        if usual and not usual.misreads_negative_zero:
            return self._decode(lines, usual.decode)
        plain = not (_NEGATIVE_ZERO.search(data) or _NEGATIVE_ZERO.search(lines[0]))
        return self._decode(lines, usual.decode) if usual and plain else self._parse(lines, plain)

    def _parse(self, lines: list[bytes], plain: bool) -> Iterator[Row]:
        """One row at a time, so that each is used and freed while it is still in the processor's cache."""
        loads = orjson.loads
        for line in lines:
            self.count = number = self.count + 1
            raw = line[:-1]
            try:
                row = Row(number, raw, loads(raw)) if plain or not _NEGATIVE_ZERO.search(line) else None
            except orjson.JSONDecodeError:
                row = None
            yield self._parse_exactly(number, raw) if row is None else row

    def _decode(self, lines: list[bytes], decode: "Callable[[bytes], UsualRow]") -> Iterator[Row]:
        decoded: list[UsualRow | None] = []
        for line in lines:  # All at once, since the decoder is quicker when nothing else runs in between.
            try:
                decoded.append(decode(line))
            except (ValueError, RecursionError):
                decoded.append(None)
        for line, typed in zip(lines, decoded, strict=True):
            if typed is None or (limits.PYTHON_NESTS_DEEPER and limits.nests_too_deeply(line)):
                yield from self._parse([line], False)
            else:
                self.count = number = self.count + 1
                yield TypedRow(number, line[:-1], typed)

    def _parse_exactly(self, number: int, raw: bytes) -> Row:
        marked = number == 1 and raw.startswith(codecs.BOM_UTF8)
        try:
            row = UnusualRow(number, raw, parse_exactly(raw[len(codecs.BOM_UTF8) :] if marked else raw))
        except RecursionError:
            return self._too_deep(number, raw)
        except ValueError as error:
            self._unreadable += 1
            detail = (
                tr("the line is not JSON ({reason})", reason=str(error).replace("line 1 ", ""))
                if raw.strip()
                else tr("the line is blank")
            )
            return DamagedRow(number, raw, Damage.BAD_LINE, detail)
        if limits.nests_too_deeply(raw):
            return self._too_deep(number, raw)
        if marked:
            detail = tr("the file starts with a byte order mark, so DSH cannot parse its header")
            self._faults.add("missing-header", row, detail, cause=tr("An editor saved the log as UTF-8 with a BOM."))
        return row

    def _too_deep(self, number: int, raw: bytes) -> Row:
        return self._over_limit(
            number, raw, tr("the line nests about {limit:,} levels deep or more", limit=limits.MAX_NESTING)
        )

    def _leave_complete_frames(self) -> None:
        self.committed = False
        if self._unfinished:
            self._report_torn_record(Row(self.count + 1, b"", None))

    def _report_torn_record(self, row: Row) -> None:
        detail = tr("the last complete frame stops in the middle of this line")
        self._faults.add("zstd-torn-record", row, detail, effect=Effect.REFUSES_ANYWHERE)

    def _unterminated(self, compressed: bool) -> Row:
        self._is_whole, self._is_unterminated = False, True
        self.count += 1
        raw = self._take_unfinished()
        row = DamagedRow(self.count, raw, Damage.TORN_TAIL, tr("the last line has no newline, so DSH leaves it out"))
        if compressed:
            self._report_torn_record(row)
        elif self.count > 1:
            self._faults.tolerate("torn-tail", row, row.detail)
        return row

    def _flawed(self, span: Span) -> Row:
        assert span.flaw is not None
        self._is_whole = False
        self._unreadable += 1
        torn = span.flaw in (Flaw.TORN, Flaw.OVERRUN)
        if torn and self.committed:
            self._leave_complete_frames()
        size = span.end - span.start
        row = DamagedRow(
            self.count + 1,
            self._take_unfinished(),
            Damage.TORN_TAIL if span.flaw is Flaw.TORN else Damage.BAD_FRAME,
            trn(
                "{flaw} ({count} byte at byte {start:,})",
                "{flaw} ({count} bytes at byte {start:,})",
                size,
                flaw=span.flaw.words,
                start=span.start,
            ),
            span.start,
            span.flaw,
        )
        if span.flaw is Flaw.TORN:
            self._faults.tolerate(
                "torn-tail", row, tr("{detail}; DSH keeps the whole lines before the cut", detail=row.detail)
            )
        elif span.flaw is Flaw.OVERRUN:
            effect = Effect.DROPS_TAIL if span.start else Effect.REFUSES_ANYWHERE  # DSH needs a whole header frame.
            self._faults.add("zstd-frame-overrun", row, row.detail, effect=effect)
            self._faults.hide_after(self.count)
        else:
            cause = tr("Power failed before a sync, and the file system left zeros.") if span.is_zeros else None
            code = "zstd-frame-invalid" if span.flaw is Flaw.INVALID else "zstd-structure"
            self._faults.add(code, row, row.detail, effect=Effect.REFUSES_ANYWHERE, cause=cause)
        return row
