"""Any stored row of a log, at once.

Rows are numbered from 0, which is the header. Memory holds a few numbers for each row, and `Chunks` finds their text.
"""

from array import array
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from functools import partial

from dsh_triage.language import tr
from dsh_triage.log.chunks import Chunk, Chunks, ChunkWriter
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES, Damage, DamagedRow, Row
from dsh_triage.log.seek_points import SeekPoint
from dsh_triage.log.source import LogFile
from dsh_triage.schema.values import parse_json

_NO_SEQ = -(2**63)
_ROWS_SEARCHED_AT_ONCE = 2**16
_CACHED_ROW_BYTES = 2**23
_CACHED_ROWS = 512
_LARGEST_COUNT = 2**32 - 1

numbers = partial(array, "I")


@dataclass(slots=True)
class Columns:
    """What is kept of a stretch of rows."""

    lines: "array[int]" = field(default_factory=numbers)
    seqs: "array[int]" = field(default_factory=partial(array, "q"))
    turns: "array[int]" = field(default_factory=numbers)
    steps: "array[int]" = field(default_factory=numbers)
    heads: "array[int]" = field(default_factory=numbers)
    """The rows that are left when each run of v0 chunks is folded into its first."""
    turn_starts: "array[int]" = field(default_factory=numbers)
    damage: dict[int, tuple[Damage, str, int | None]] = field(default_factory=dict)
    unstored: set[int] = field(default_factory=set)
    """A missing header, and the place where a limit stopped the reading: rows that stand for nothing in the file."""


@dataclass(slots=True)
class Batch(Columns):
    """The rows since the last batch, on their way from a worker."""

    chunks: list[Chunk] = field(default_factory=list)
    answers: "array[int]" = field(default_factory=numbers)
    """For each row that is a result, the line of its call; else 0."""


class IndexWriter:
    def __init__(self) -> None:
        self.count = 0
        self._batch = Batch()
        self._chunks = ChunkWriter()
        self._raws: list[bytes] = []
        self._in_run = self._is_torn = False

    def start_chunk(self, seam: SeekPoint | None) -> None:
        """Call it before each of the log's batches, with the latest seam, or with None to have the rows copied."""
        self._seal()
        if seam:
            self._chunks.pass_seam(seam)

    def add(self, row: Row, kind: str, turn: int, step: int, call_line: int) -> None:
        batch, number, seq = self._batch, self.count, row.seq
        batch.lines.append(row.line)
        batch.seqs.append(_NO_SEQ if seq is None else seq)
        batch.turns.append(turn if turn < _LARGEST_COUNT else _LARGEST_COUNT)
        batch.steps.append(step if step < _LARGEST_COUNT else _LARGEST_COUNT)
        batch.answers.append(call_line)
        is_chunk = kind in CHUNK_TYPES
        if not (is_chunk and self._in_run):
            batch.heads.append(number)
        self._in_run = is_chunk
        if kind == "turn/start":
            batch.turn_starts.append(number)
        if row.damage is None:
            self._raws.append(row.raw)
        else:
            self._add_damage(row, row.damage)
        self.count = number + 1

    def _add_damage(self, row: Row, damage: Damage) -> None:
        self._batch.damage[self.count] = (damage, row.detail, row.offset)
        if damage in (Damage.MISSING_HEADER, Damage.OVER_LIMIT) and not row.raw:
            self._seal()
            self._batch.unstored.add(self.count)
        else:
            self._raws.append(row.raw)
            self._is_torn = damage is Damage.TORN_TAIL

    def take(self) -> Batch:
        self._seal()
        batch, self._batch = self._batch, Batch()
        return batch

    def _seal(self) -> None:
        if self._raws:
            rows = range(self.count - len(self._raws), self.count)
            self._batch.chunks.append(self._chunks.chunk(rows, self._raws, may_change=self._is_torn))
            self._raws, self._is_torn = [], False


class RowIndex(Columns):
    """It needs no `file` if all the rows are copied."""

    def __init__(self, file: LogFile | None = None) -> None:
        super().__init__()
        self._answers = numbers()
        self._chunks = Chunks(file)
        self._rows: dict[int, Row] = {}
        self._row_bytes = 0

    def __len__(self) -> int:
        return len(self.lines)

    def close(self) -> None:
        self._chunks.close()

    def extend(self, batch: Batch) -> None:
        """Raises OSError if there is no room for the text."""
        self._chunks.extend(batch.chunks)
        for column in ("lines", "seqs", "turns", "steps", "heads", "turn_starts"):
            getattr(self, column).extend(getattr(batch, column))
        self._answers.extend(batch.answers)
        self.damage.update(batch.damage)
        self.unstored.update(batch.unstored)

    def row(self, number: int) -> Row:
        if (row := self._rows.get(number)) is None:
            row = self._read_row(number)
            while self._rows and (len(self._rows) >= _CACHED_ROWS or self._row_bytes > _CACHED_ROW_BYTES):
                self._row_bytes -= len(self._rows.pop(next(iter(self._rows))).raw)
            self._rows[number] = row
            self._row_bytes += len(row.raw)
        return row

    def on_line(self, line: int) -> range:
        """The rows with that line number. Damage that takes up no line shares it with whatever follows."""
        return range(bisect_left(self.lines, line), bisect_right(self.lines, line))

    def at_line(self, line: int) -> int | None:
        """The row on that line, if it has been read."""
        return rows[-1] if (rows := self.on_line(line)) else None

    def at_seq(self, seq: int, near: int = 0) -> int | None:
        """The row that holds a seq. Where two writers used it, the latest at or before row `near`."""
        found = None
        number = self._find(self.seqs, seq, 0)
        while number is not None and (found is None or number <= near):
            found, number = number, self._find(self.seqs, seq, number + 1)
        if found is not None:
            return found
        # A packed row holds the seqs after its own.
        before = bisect_right(self.seqs, seq) - 1
        is_packed = 0 < before < len(self) - 1 and self.row(before).type in PACKED_TYPES
        return before if is_packed else None

    def seq_of(self, number: int) -> int | None:
        return None if self.seqs[number] == _NO_SEQ else self.seqs[number]

    def call_of(self, result: int) -> int | None:
        return self.at_line(line) if (line := self._answers[result]) else None

    def result_of(self, call: int) -> int | None:
        return self._find(self._answers, self.lines[call], call)

    def run_at(self, number: int) -> range:
        """The run of v0 chunks that a row belongs to, or that row alone."""
        after = bisect_right(self.heads, number)
        return range(self.heads[after - 1], self.heads[after] if after < len(self.heads) else len(self))

    @staticmethod
    def _find(column: "array[int]", value: int, start: int) -> int | None:
        """`array.index` makes an object of each number, which takes too long for a million."""
        wanted, size = array(column.typecode, [value]).tobytes(), column.itemsize
        with memoryview(column) as view:
            for first in range(start, len(column), _ROWS_SEARCHED_AT_ONCE):
                block = view[first : first + _ROWS_SEARCHED_AT_ONCE].tobytes()
                at = block.find(wanted)
                while at > 0 and at % size:
                    at = block.find(wanted, at + 1)
                if at >= 0:
                    return first + at // size
        return None

    def _read_row(self, number: int) -> Row:
        try:
            raw = b"" if number in self.unstored else self._chunks.raw(number)
        except OSError as error:
            detail = tr("{reason}; reload it to see this row", reason=error.strerror or error)
            return DamagedRow(self.lines[number], b"", Damage.GONE, detail)
        if number in self.damage:
            return DamagedRow(self.lines[number], raw, *self.damage[number])
        try:
            return Row(self.lines[number], raw, parse_json(raw.removeprefix(b"\xef\xbb\xbf")))
        except ValueError as error:
            return DamagedRow(
                self.lines[number], raw, Damage.OVER_LIMIT, tr("the line cannot be read: {reason}", reason=str(error))
            )
