"""The entries of the transcript that a filter leaves."""

from bisect import bisect_left

from dsh_triage.log.index import numbers
from dsh_triage.query.filters import Filter
from dsh_triage.tui.model.document import Document, RowMatches

_ROWS_AT_A_TIME = 500


class FilteredEntries:
    """An entry stays if one of its rows matches."""

    def __init__(self, document: Document, matches: RowMatches[Filter]) -> None:
        self.matches = matches
        self.entries = numbers()
        self.rows = numbers()
        """For each entry, the first of its rows to match."""
        self._document = document
        self._sifted = 0

    def sift(self) -> bool:
        """Take in some more matches, few enough that keys do not wait. False if there were none."""
        document, first = self._document, self._sifted
        self._sifted = min(document.count, first + _ROWS_AT_A_TIME)
        for row in self.matches.rows[first : self._sifted]:
            entry = document.entry_of(row)
            at = bisect_left(self.entries, entry)
            if at == len(self.entries) or self.entries[at] != entry:
                self.entries.insert(at, entry)
                self.rows.insert(at, row)
        return self._sifted > first
