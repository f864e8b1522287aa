"""The boards: the table of sessions, the live view, usage, changed files, the search, and a session's turns."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from dsh_triage.commands.shared.times import range_given
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.query.gathering import Gathered
from dsh_triage.query.spending import BY_TIME, GROUPINGS, Group, Period
from dsh_triage.query.turns import Breakdown, breakdown_of
from dsh_triage.reports.usage import GROUPING_NAMES
from dsh_triage.store.targets import Selection
from dsh_triage.tui.actions import ON_SESSION, Action, Handlers
from dsh_triage.tui.controllers.matching import Matching
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.pricing import CurrentPrices
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.controllers.tidying import Tidying
from dsh_triage.tui.controllers.word_search import WordSearch
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Page, Prompt
from dsh_triage.tui.model.board import BOARD_NAMES, Board, LogPlace, Sheet, Tabs
from dsh_triage.tui.model.document import at_line
from dsh_triage.tui.model.state import ExplorerState, PaneId, Tab
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views import sheets
from dsh_triage.tui.views.turn_sheets import context_sheet, turns_sheet
from dsh_triage.tui.work.questions import latest_edits

_OF_NO_SESSION = {*BOARD_NAMES, Action.MENU, Action.DISK_USE, Action.HELP, Action.PALETTE, Action.THEME, Action.QUIT}
_OF_A_TURN = {Action.FORK, Action.REWIND}
_OF_A_SESSION = {action for action in Action if action.group == ON_SESSION}
_GONE = tr("That session has been moved or deleted since this page was made.")
_SEARCH_GUIDE = tr("Words in any order, in the titles, prompts and replies of every session.")
_NARROW_GUIDE = tr("Words that a row must have. Among sessions also a state, as in is:attention")
_DATES_GUIDE = tr("A day, a range such as 2026-05-01..2026-05-31, or 7d for the last 7 days. Nothing for all time.")


def _sub_agents_of(entry: SessionItem) -> Iterator[LogFile]:
    """At every depth. A fork is a session of its own."""
    for child in entry.children:
        if child.status and child.status.is_subagent:
            yield child.session.current
            yield from _sub_agents_of(child)


class LookingBack(Controller):
    def __init__(
        self,
        state: ExplorerState,
        shell: Shell,
        opening: Opening,
        matching: Matching,
        tidying: Tidying,
        words: WordSearch,
    ) -> None:
        super().__init__(state, shell)
        self._opening, self._matching, self._tidying = opening, matching, tidying
        self._prices = CurrentPrices(state, shell)
        self._table: Board[Any] | None = None
        self._words = words
        self._usage_by, self._dates = "day", ("", Period())
        self._came_from: Board[Any] | None = None
        self._stop_watching: Callable[[], None] = lambda: None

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
        if not (self._is_showing(Action.SAID) and words == self._words.typed):
            self._show(self._words.board())
        self._words.look_for(words)
        if not words:
            self._ask_for_words()

    def _ask_for_words(self) -> None:
        before, look_for, board = self._words.typed, self._words.look_for, self._state.board
        assert board is not None
        undo = partial(look_for, before) if before else partial(self._back, board)
        prompt = Prompt(tr("Search"), _SEARCH_GUIDE, lambda text: None, before, look_for, undo)
        self._shell.ask(prompt)

    def _turns(self) -> None:
        document, entry = self._need_document(), self._state.entry
        if document and entry:
            work = partial(breakdown_of, document.file, [*_sub_agents_of(entry)])
            show = partial(self._show_breakdown, entry.title, document.file)
            self._shell.wait_for(entry.title, tr("Reading the log…"), work, show)

    def _show_breakdown(self, title: str, file: LogFile, breakdown: Breakdown) -> None:
        def turns() -> Sheet[Any]:
            return turns_sheet(title, breakdown, self._prices.now())

        def show(tab: int) -> None:
            self._show(boards[tab])

        names = (tr("Turns"), tr("Context"))
        boards: list[Board[Any]] = [
            Board(Action.TURNS, turns, self._prices.now, tabs=Tabs(names, 0, show)),
            Board(Action.TURNS, partial(context_sheet, file, breakdown.context), tabs=Tabs(names, 1, show)),
        ]
        show(0)

    def on_board(self, action: Action) -> Callable[[], None] | None:
        """The board's own handler. For another action on a session it opens the row's, so that none acts unseen."""
        board = self._state.board
        assert board is not None
        handlers: dict[Action, Callable[[], None]] = {
            Action.LEFT: partial(board.sort_by, board.sorted_by - 1),
            Action.RIGHT: partial(board.sort_by, board.sorted_by + 1),
            Action.FOLD: partial(board.sort_by, board.sorted_by),
            Action.SEARCH: partial(self._ask_to_narrow, board),
            Action.FILTER: partial(self._ask_to_narrow, board),
            Action.OPEN: partial(self._open, board),
            Action.BACK: partial(self._back, board),
        }
        if board.tabs:
            handlers |= {
                Action.NEXT_PANE: partial(board.tabs.step, 1),
                Action.PREVIOUS_PANE: partial(board.tabs.step, -1),
            }
        if board.action is Action.USAGE:
            handlers[Action.FILTER] = self._ask_for_dates
        elif board.action is Action.SAID:
            handlers[Action.SEARCH] = self._ask_for_words
        if action in handlers or action in _OF_NO_SESSION:
            return handlers.get(action)
        place = None if board.item is None else board.sheet.place_of(board.item)
        if place and self._state.store.entry_of(place.file):
            self._enter(board, place)
            if action in _OF_A_TURN:
                return partial(self._go_back, place, self._tidying.handlers()[action])
        elif action in _OF_A_SESSION:
            return partial(self._shell.say, _GONE if place else tr("Choose a session first."))
        else:
            self._state.pane = PaneId.TREE
        return None

    def _go_back(self, place: LogPlace, offer: Callable[[], None]) -> None:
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
        shell.open_page(Page(state.title, [Paragraph(tr("Reading the log…"), "dim")], (), call_off, shell.close_page))

    def _show(self, board: Board[Any], came_from: Board[Any] | None = None) -> None:
        self._state.board, self._state.pane, self._came_from = board, PaneId.BOARD, came_from
        self._stop_watching()
        self._watch(board, None)

    def _is_showing(self, action: Action) -> bool:
        board = self._state.board
        return self._state.pane is PaneId.BOARD and board is not None and board.action is action

    def _revision(self) -> object:
        return self._state.store.revision, self._prices.now()

    def _sessions(self) -> None:
        def make() -> Sheet[Any]:
            return sheets.sessions_sheet(self._state.store, self._prices.now())

        self._table = self._table or Board(Action.SESSIONS, make, self._revision, tr("Last active"))
        self._show(self._table)

    def _live(self) -> None:
        store, clock = self._state.store, self._state.setup.clock
        board = Board(Action.LIVE, lambda: sheets.live_sheet(store, clock()), lambda: (store.revision, int(clock())))
        self._show(board)

    def _watch(self, board: Board[Any], needing: set[Any] | None) -> None:
        """Each second while the live view shows. `needing` is who needed the user a second ago, if that is known."""
        if self._state.board is not board or not self._is_showing(Action.LIVE):
            return
        board.sync()
        now = {(each.status.session, each.badge.name) for each in board.sheet.items if each.needs_user}
        if needing is not None and now - needing:
            self._shell.bell()
        known = None if needing is None and self._state.store.scanning else now
        self._stop_watching = self._shell.after(1, partial(self._watch, board, known))

    def _usage(self) -> None:
        """Asked for again, it goes on to the next grouping."""
        self._group_by((list(GROUPINGS).index(self._usage_by) + self._is_showing(Action.USAGE)) % len(GROUPINGS))

    def _group_by(self, tab: int) -> None:
        self._usage_by = list(GROUPINGS)[tab]
        self._show(self._usage_board(self._usage_by))

    def _usage_board(self, by: str, within: tuple[str, str] | None = None) -> Board[Any]:
        def make() -> Sheet[Any]:
            return sheets.usage_sheet(self._state.store, by, self._prices.now(), self._dates, within)

        tabs = Tabs([GROUPING_NAMES[each] for each in GROUPINGS], list(GROUPINGS).index(by), self._group_by)
        order = None if by in BY_TIME else tr("Tokens")
        return Board(Action.USAGE, make, lambda: (self._revision(), self._dates), order, tabs)

    def _ask_for_dates(self) -> None:
        def take(text: str) -> None:
            self._dates = text.strip(), Period(*range_given(text))

        self._shell.ask(Prompt(tr("Dates"), _DATES_GUIDE, take, self._dates[0]))

    def _files(self) -> None:
        def show(answer: tuple[Gathered[Any], int]) -> None:
            self._show(Board(Action.FILES, partial(sheets.files_sheet, *answer)))

        selection = self._state.setup.selection
        now = Selection(selection.store, list(self._state.store.entries), selection.listings)
        self._shell.wait_for(tr("Changed files"), tr("Reading every session…"), partial(latest_edits, now), show)

    def _ask_to_narrow(self, board: Board[Any]) -> None:
        undo = partial(board.narrow, board.narrowed_to)
        self._shell.ask(Prompt(tr("Filter"), _NARROW_GUIDE, board.narrow, board.narrowed_to, board.narrow, undo))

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

    def _enter(self, board: Board[Any], place: LogPlace) -> None:
        state = self._state
        state.way_back.append(partial(self._show, board, self._came_from))
        self._opening.open(place.file, at_line(place.line) if place.line else None)
        if place.line:
            state.log_pane = PaneId.TRANSCRIPT if place.is_in_conversation else PaneId.TABLE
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
