"""The boards: the table of sessions, the live view, usage, changed files, and what was said."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dsh_triage.language import tr
from dsh_triage.query.gathering import Gathered
from dsh_triage.query.search import Search
from dsh_triage.query.spending import GROUPINGS, Group
from dsh_triage.store.targets import Selection
from dsh_triage.tui.actions import ON_SESSION, Action, Handlers
from dsh_triage.tui.controllers.matching import Matching
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.pricing import CurrentPrices
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.controllers.tidying import Tidying
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Page, Prompt
from dsh_triage.tui.model.board import BOARD_NAMES, Board, Place
from dsh_triage.tui.model.document import at_line
from dsh_triage.tui.model.state import PaneId, State, Tab
from dsh_triage.tui.views import sheets
from dsh_triage.tui.work.questions import latest_edits, latest_said

_OF_NO_SESSION = {*BOARD_NAMES, Action.MENU, Action.DISK_USE, Action.HELP, Action.PALETTE, Action.THEME, Action.QUIT}
_OF_A_TURN = {Action.FORK, Action.REWIND}
_OF_A_SESSION = {action for action in Action if action.group == ON_SESSION}
_GONE = "That session has been moved or deleted since this page was made."
_SAID_GUIDE = "Text or a regular expression, in the prompts and replies of every session."
_NARROW_GUIDE = "Words that a row must have. Among sessions also a state, as in is:attention"


class History(Controller):
    def __init__(self, state: State, shell: Shell, opening: Opening, matching: Matching, tidying: Tidying) -> None:
        super().__init__(state, shell)
        self._opening, self._matching, self._tidying = opening, matching, tidying
        self._prices = CurrentPrices(state, shell)
        self._table: Board[Any] | None = None
        self._usage_by = "day"
        self._came_from: Board[Any] | None = None

    def handlers(self) -> Handlers:
        return {
            Action.SESSIONS: self._sessions,
            Action.LIVE: self._live,
            Action.USAGE: self._usage,
            Action.FILES: self._files,
            Action.SAID: self.search,
            Action.TURNS: self._turns,
        }

    def search(self, words: str = "") -> None:
        """In what was said in every session. The list's search leads here, with the words that were typed there."""
        if words:
            self._said(words)
        else:
            self._shell.ask(Prompt("Search what was said", _SAID_GUIDE, self._said, history=self._state.searches))

    def _turns(self) -> None:
        if self._need_document():
            self._state.tab, self._state.pane = Tab.SESSION, PaneId.DETAILS

    def on_board(self, action: Action) -> Callable[[], None] | None:
        """The board's own handler. For another action on a session it opens the row's, so that none acts unseen."""
        board = self._state.board
        assert board is not None
        handlers: Handlers = {
            Action.LEFT: partial(board.sort_by, board.sorted_by - 1),
            Action.RIGHT: partial(board.sort_by, board.sorted_by + 1),
            Action.FOLD: partial(board.sort_by, board.sorted_by),
            Action.SEARCH: partial(self._ask_to_narrow, board),
            Action.FILTER: partial(self._ask_to_narrow, board),
            Action.OPEN: partial(self._open, board),
            Action.BACK: partial(self._back, board),
        }
        if action in handlers or action in _OF_NO_SESSION:
            return handlers.get(action)
        place = None if board.item is None else board.sheet.place_of(board.item)
        if place and self._state.store.entry_of(place.file):
            self._enter(board, place)
            if action in _OF_A_TURN:
                return partial(self._go_back, place, self._tidying.handlers()[action])
        elif action in _OF_A_SESSION:
            return partial(self._shell.say, _GONE if place else "Choose a session first.")
        else:
            self._state.pane = PaneId.TREE
        return None

    def _go_back(self, place: Place, offer: Callable[[], None]) -> None:
        """A fork or a rewind goes by the cursor, which reaches the row's place only when the log has been read."""
        state, shell, document = self._state, self._shell, self._state.document
        assert document is not None
        if not place.line:
            state.pane = PaneId.TREE
        if document.is_loaded:
            offer()
            return

        def call_off() -> None:
            document.when_loaded = None

        def go_on() -> None:
            shell.close_page()
            offer()

        document.when_loaded = go_on
        shell.open_page(Page(state.title, [Paragraph("Reading the log…", "dim")], closed=call_off))

    def _show(self, board: Board[Any], came_from: Board[Any] | None = None) -> None:
        self._state.board, self._state.pane, self._came_from = board, PaneId.BOARD, came_from

    def _revision(self) -> object:
        return self._state.store.revision, self._prices.now()

    def _sessions(self) -> None:
        def make() -> Any:
            return sheets.sessions_sheet(self._state.store, self._prices.now())

        self._table = self._table or Board(Action.SESSIONS, make, self._revision, tr("Last active"))
        self._show(self._table)

    def _live(self) -> None:
        store, clock = self._state.store, self._state.setup.clock
        self._show(
            Board(Action.LIVE, lambda: sheets.live_sheet(store, clock()), lambda: (store.revision, clock() // 60))
        )

    def _usage(self) -> None:
        """Asked for again, it goes on to the next grouping."""
        state, groupings = self._state, list(GROUPINGS)
        if state.pane is PaneId.BOARD and state.board and state.board.action is Action.USAGE:
            self._usage_by = groupings[(groupings.index(self._usage_by) + 1) % len(groupings)]
        self._show(self._usage_board(self._usage_by))

    def _usage_board(self, by: str, within: tuple[str, str] | None = None) -> Board[Any]:
        def make() -> Any:
            return sheets.usage_sheet(self._state.store, by, self._prices.now(), within)

        return Board(Action.USAGE, make, self._revision, tr("Day") if by == "day" else tr("Tokens"))

    def _files(self) -> None:
        def show(answer: tuple[Gathered[Any], int]) -> None:
            self._show(Board(Action.FILES, partial(sheets.files_sheet, *answer)))

        selection = self._state.setup.selection
        now = Selection(selection.store, list(self._state.store.entries), selection.listings)
        self._shell.wait_for("Changed files", "Reading every session…", partial(latest_edits, now), show)

    def _said(self, text: str) -> None:
        if not text:
            return
        search = Search(text)

        def show(answer: tuple[Gathered[Any], int]) -> None:
            self._show(Board(Action.SAID, partial(sheets.said_sheet, *answer, search)))

        files = {session.current: session for session in self._state.store.entries}
        self._shell.wait_for("What was said", "Searching every session…", partial(latest_said, files, search), show)

    def _ask_to_narrow(self, board: Board[Any]) -> None:
        undo = partial(board.narrow, board.narrowed_to)
        self._shell.ask(Prompt("Filter", _NARROW_GUIDE, board.narrow, board.narrowed_to, board.narrow, undo))

    def _open(self, board: Board[Any]) -> None:
        if (item := board.item) is None:
            return
        place = board.sheet.place_of(item)
        if place and self._state.store.entry_of(place.file):
            self._enter(board, place)
        elif place:
            self._shell.say(_GONE)
        elif isinstance(item, Group):
            self._show(self._usage_board("session", (self._usage_by, item.key)), came_from=board)

    def _enter(self, board: Board[Any], place: Place) -> None:
        state = self._state
        state.way_back.append(partial(self._show, board, self._came_from))
        self._opening.open(place.file, at_line(place.line) if place.line else None)
        if place.line:
            state.log_pane = PaneId.TRANSCRIPT
        if state.document and board.sheet.search:
            self._matching.start_search(state.document, board.sheet.search)
        state.tab = Tab.DETAILS
        state.enter_log()

    def _back(self, board: Board[Any]) -> None:
        if board.narrowed_to:
            board.narrow("")
        elif self._came_from:
            self._show(self._came_from)
        else:
            self._state.way_back.clear()
            self._state.pane = PaneId.TREE
