"""The transcript of an indexed log. It keeps a row number for each entry, and reads the rows when they are shown."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from dsh_triage.conversation import parts
from dsh_triage.conversation.transcript import Passage, in_transcript
from dsh_triage.log.index import RowIndex, numbers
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
        """Call it for every row, the header too, with what `Transcript` made of that row."""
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
