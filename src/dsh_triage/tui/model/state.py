"""All that is open and where the user is in it. Controllers change it, and widgets draw it."""

from collections import deque
from collections.abc import Callable
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

from dsh_triage.analysis.state import Status
from dsh_triage.tui.actions import Keymap
from dsh_triage.tui.model.board import Board
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.layout import Layout
from dsh_triage.tui.model.outline import Outline
from dsh_triage.tui.model.store import SessionItem, StoreModel, title_in
from dsh_triage.tui.setup import ExplorerSetup

_SIDE_BY_SIDE_COLUMNS = 100
_STACKED_LINES = 18
_STEPS_REMEMBERED = 100


class PaneId(Enum):
    TREE = auto()
    TABLE = auto()
    TRANSCRIPT = auto()
    DETAILS = auto()
    BOARD = auto()


class Tab(IntEnum):
    DETAILS = 0
    FINDINGS = 1
    JSON = 2
    SESSION = 3


class ChosenLink(NamedTuple):
    """The paragraph under the cursor of the details, and where it leads."""

    paragraph: int
    target: object


class ExplorerState:
    def __init__(self, setup: ExplorerSetup, keys: Keymap) -> None:
        self.setup, self.keys = setup, keys
        self.store = StoreModel(setup.selection.sessions)
        self.outline = Outline(self.store, setup.all_generations)
        self.document: Document | None = None
        self.board: Board[Any] | None = None
        self.size = (0, 0)
        self.pane = PaneId.TREE
        """The one that takes the keys."""
        self.log_pane = PaneId.TABLE
        """The one that the open log is shown in."""
        self.zoomed = False
        self.layout = Layout()
        self.is_covered = False
        """By a dialog or a question, whose subject must not change."""
        self.tab = Tab.DETAILS
        self.link: ChosenLink | None = None
        self.link_to_return_to: ChosenLink | None = None
        self.way_back: deque[Callable[[], None]] = deque(maxlen=_STEPS_REMEMBERED)
        self.searches: list[str] = []

    @property
    def entry(self) -> SessionItem | None:
        return self.store.entry_of(self.document.file) if self.document else None

    @property
    def chosen(self) -> SessionItem | None:
        """The session that an action would be on: that of a board's row, or else the one under the list's cursor."""
        if self.pane is not PaneId.BOARD or self.board is None:
            return self.outline.node.entry
        place = None if self.board.item is None else self.board.sheet.place_of(self.board.item)
        return self.store.entry_of(place.file) if place else None

    @property
    def marked(self) -> list[SessionItem]:
        """Marks count only where they are in sight."""
        return self.outline.marked if self.pane is PaneId.TREE else []

    @property
    def title(self) -> str:
        """The scan, which fills in the entry, may be far behind the reading of the open log."""
        return title_in(self.document.analysis if self.document else None) or (self.entry.title if self.entry else "")

    @property
    def status(self) -> Status | None:
        """The open session's state, unless an older generation is being looked at."""
        entry = self.entry
        return entry.status if entry and self.document and self.document.file == entry.session.current else None

    @property
    def is_stale(self) -> bool:
        """Whether the open log has grown since it was read."""
        document = self.document
        scanned = document and self.store.stamps.get(document.file)
        return bool(document and document.stamp and scanned and scanned.size > document.stamp.size)

    @property
    def is_wide(self) -> bool:
        return self.size[0] >= _SIDE_BY_SIDE_COLUMNS

    @property
    def shown(self) -> set[PaneId]:
        """On a small screen the panes take turns. A pane that is not grouped here has the whole screen."""
        together = {PaneId.TREE, PaneId.DETAILS, self.log_pane} if self.document else {PaneId.TREE, PaneId.DETAILS}
        if PaneId.TRANSCRIPT in together and self.pane is not PaneId.DETAILS:
            together.remove(PaneId.DETAILS)
        if not self.is_wide:
            is_stacked = self.pane is PaneId.TABLE and self.size[1] >= _STACKED_LINES
            together = {PaneId.TABLE, PaneId.DETAILS} if is_stacked else set()
        return together if self.pane in together and not self.zoomed else {self.pane}

    @property
    def tree_cells(self) -> int:
        return self.layout.tree_cells(self.size[0], is_active=self.pane is PaneId.TREE)

    @property
    def details_lines(self) -> int:
        return self.layout.details_lines(self.size[1] - 2, is_active=self.pane is PaneId.DETAILS or not self.is_wide)

    def show(self, document: Document | None) -> None:
        if self.document:
            self.document.index.close()
        self.document = document
        if document is None and self.pane is self.log_pane:
            self.pane = PaneId.TREE

    def show_log_in(self, pane: PaneId) -> None:
        self.pane, self.log_pane = pane if self.pane is self.log_pane else self.pane, pane

    def enter_log(self) -> None:
        """With no log open, what stands in its place."""
        self.pane = self.log_pane if self.document else PaneId.DETAILS
