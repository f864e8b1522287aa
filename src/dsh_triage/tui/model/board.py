"""A table that has the whole screen: its rows, their order, and the one under the cursor."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple

from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.query.search import Search
from dsh_triage.render.columns import Column, Item, widest
from dsh_triage.tui.actions import Action
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.highlighter import Highlighter

BOARD_NAMES = {
    Action.SESSIONS: tr("Sessions"),
    Action.LIVE: tr("Live"),
    Action.USAGE: tr("Usage"),
    Action.FILES: tr("Files"),
    Action.SAID: tr("Search"),
}


class LogPlace(NamedTuple):
    file: LogFile
    line: int | None = None
    is_in_conversation: bool = True


class Tabs(NamedTuple):
    """Boards that show one thing in several ways."""

    names: Sequence[str]
    current: int
    show: Callable[[int], None]

    def step(self, by: int) -> None:
        self.show((self.current + by) % len(self.names))


@dataclass(frozen=True, slots=True)
class Sheet(Generic[Item]):
    """What a board shows at one moment. All its text is safe to show."""

    columns: Sequence[Column[Item]]
    items: Sequence[Item]
    name_of: Callable[[Item], Hashable]
    """The same for an item in the next sheet, so that the cursor stays on it."""
    place_of: Callable[[Item], LogPlace | None]
    summary: str
    if_empty: str
    preview: Callable[[Item], Iterable[Paragraph]] = lambda item: ()
    preview_lines: int = 0
    more_words: Callable[[Item], str] = lambda item: ""
    """What the filter looks in, besides the columns."""
    search: Search | None = None
    """What the rows were found by."""
    highlighter: Highlighter | None = None
    """For the last column."""


class Board(Generic[Item]):
    """The sheet is made again whenever `version` gives something new."""

    def __init__(
        self,
        action: Action,
        make: Callable[[], Sheet[Item]],
        version: Callable[[], object] = lambda: None,
        first_sorted_by: str | None = None,
        tabs: Tabs | None = None,
    ) -> None:
        self.action, self.tabs = action, tabs
        self.is_reversed = False
        self.narrowed_to = ""
        self.cursor = 0
        self._make, self._version = make, version
        self._words: list[str] = []
        """For each item, once the filter needs them."""
        self._take_sheet()
        self.sorted_by = next((at for at, each in enumerate(self.sheet.columns) if each.heading == first_sorted_by), 0)
        self.shown: list[int] = []
        """Positions among the sheet's items."""
        self.arrange()

    @property
    def item(self) -> Item | None:
        return self.sheet.items[self.shown[self.cursor]] if self.shown else None

    def sync(self) -> None:
        """A cursor at the top stays there, since that is where news arrives."""
        if self._version() == self._made_for:
            return
        item = self.item
        name = self.sheet.name_of(item) if self.cursor and item is not None else None
        self._take_sheet()
        before = self.cursor
        self.arrange()
        names = [self.sheet.name_of(self.sheet.items[at]) for at in self.shown]
        self.cursor = names.index(name) if name in names else max(0, min(before, len(names) - 1))

    def sort_by(self, column: int) -> None:
        """Again by the same column reverses the order."""
        column %= len(self.sheet.columns)
        self.sorted_by, self.is_reversed = column, column == self.sorted_by and not self.is_reversed
        self.arrange()

    def narrow(self, words: str) -> None:
        self.narrowed_to = words.strip()
        self.arrange()

    def arrange(self) -> None:
        sheet, words = self.sheet, self.narrowed_to.casefold().split()
        self.sorted_by = min(self.sorted_by, len(sheet.columns) - 1)
        order = sheet.columns[self.sorted_by].order
        keys = (
            [order(item) for item in sheet.items] if order else [row[self.sorted_by].casefold() for row in self.texts]
        )
        if words and not self._words:
            pairs = zip(self.texts, sheet.items, strict=True)
            self._words = [" ".join((*row, sheet.more_words(item))).casefold() for row, item in pairs]
        kept = (at for at in range(len(keys)) if all(word in self._words[at] for word in words))
        self.shown, self.cursor = sorted(kept, key=keys.__getitem__), 0
        if self.is_reversed:
            self.shown.reverse()

    def _take_sheet(self) -> None:
        self._made_for, self.sheet = self._version(), self._make()
        self.texts = [[column.text(item) for column in self.sheet.columns] for item in self.sheet.items]
        headings = [column.heading for column in self.sheet.columns]
        self.natural_widths = [widest(each) for each in zip(headings, *self.texts, strict=True)]
        self._words = []
