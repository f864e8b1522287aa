"""The transcript of an indexed log. It keeps a row number for each entry, and reads the rows when they are shown."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from dsh_triage.conversation import parts
from dsh_triage.conversation.transcript import BOUNDARIES, Passage, Transcript, in_transcript
from dsh_triage.log.index import RowIndex, numbers
from dsh_triage.log.rows import Row
from dsh_triage.schema.values import as_string


class Entries:
    """An entry is a passage and the made-up passages that follow it. The header is the first."""

    def __init__(self) -> None:
        self.starts = numbers()
        self._made_up: list[tuple[int, Passage]] = []
        self._last = -1

    def __len__(self) -> int:
        return len(self.starts)

    def add(self, passages: Iterable[Passage]) -> None:
        """What `Transcript` made of a row. Call it for the header, even with nothing."""
        if self._last < 0:
            self._start(0)
        for passage in passages:
            if passage.number > self._last:
                self._start(passage.number)
            if passage.is_made_up:
                self._made_up.append((self._last, passage))

    def _start(self, number: int) -> None:
        self.starts.append(number)
        self._last = number

    def take(self) -> "Entries":
        """What was added since the last call, to send to another process, which `extend`s its own with it."""
        news = Entries()
        news.extend(self)
        self.starts, self._made_up = numbers(), []
        return news

    def extend(self, news: "Entries") -> None:
        self.starts += news.starts
        self._made_up += news._made_up

    @property
    def has_text(self) -> bool:
        return bool(self._made_up)

    def without_text(self) -> "Entries":
        """Of a made-up passage, only the number of the row where it began is left."""
        bare = Entries()
        bare.starts = self.starts
        bare._made_up = [(start, Passage(passage.number, Row(0, b"", None))) for start, passage in self._made_up]
        return bare

    def restore_text(self, retelling: "Retelling") -> None:
        self._made_up = [(start, retelling.next_made_up(bare.number)) for start, bare in self._made_up]

    def showing(self, row: int, index: RowIndex) -> int:
        """The entry that shows a row. A result goes with its call, though other calls lie between."""
        call = index.call_of(row)
        if call is not None and self.result_under(call, index) == row:
            row = call
        return max(0, bisect_right(self.starts, row) - 1)

    def result_under(self, row: int, index: RowIndex) -> int | None:
        """The result that is shown under this row, if it is a call. One that came late has an entry of its own."""
        result = index.result_of(row) if parts.kind_of(index.row(row)) in parts.CALL_TYPES else None
        if result is None or parts.is_replacement(index.row(result)):
            return None
        return None if self.starts[bisect_right(self.starts, result) - 1] == result else result

    def passages(self, entry: int, index: RowIndex) -> list[Passage]:
        start = self.starts[entry]
        first, after = (bisect_left(self._made_up, at, key=lambda each: each[0]) for at in (start, start + 1))
        made_up = [passage for _, passage in self._made_up[first:after]]
        row = index.row(start)
        if start and not in_transcript(row):
            return made_up
        result, call = self.result_under(start, index), index.call_of(start)
        tool = "" if call is None else as_string(parts.data_of(index.row(call)).get("name"))
        return [Passage(start, row, None if result is None else index.row(result), tool), *made_up]


class Retelling:
    """Makes up a log's passages again, in their order, from only the steps that have any."""

    def __init__(self, index: RowIndex) -> None:
        self._index = index
        self._of_step: Iterator[Passage] = iter(())

    def next_made_up(self, origin: int) -> Passage:
        """The one that began at row `origin`. The index must reach as far as the row that it was made up at."""
        if (passage := next(self._of_step, None)) is None:
            self._of_step = (passage for passage in self._step_around(origin) if passage.is_made_up)
            passage = next(self._of_step, None)
        return passage or Passage(origin, self._index.row(origin))

    def _step_around(self, origin: int) -> Iterator[Passage]:
        index, number = self._index, origin
        while number and parts.kind_of(index.row(number)) not in BOUNDARIES:
            number -= 1
        transcript = Transcript()
        transcript.place.number = number - 1
        while number < len(index):
            yield from transcript.advance(index.row(number))
            if number > origin and transcript.place.kind in BOUNDARIES:
                return
            number += 1
        yield from transcript.finish()
