"""The one screen: it holds the panes, sends each key to whoever performs it, and keeps the picture up to date."""

from collections.abc import Callable
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widget import Widget

from dsh_triage.language import tr
from dsh_triage.text import safe_text
from dsh_triage.tui.actions import Action
from dsh_triage.tui.controllers.browsing import Browsing
from dsh_triage.tui.controllers.finding import Finding
from dsh_triage.tui.controllers.grep import Grep
from dsh_triage.tui.controllers.history import LookingBack
from dsh_triage.tui.controllers.matching import Matching
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.recovering import Recovering
from dsh_triage.tui.controllers.repairing_all import RepairingAll
from dsh_triage.tui.controllers.resuming import Resuming
from dsh_triage.tui.controllers.sharing import Sharing
from dsh_triage.tui.controllers.tidying import Tidying
from dsh_triage.tui.controllers.viewing import Viewing
from dsh_triage.tui.controllers.walking import Walking
from dsh_triage.tui.controllers.word_search import WordSearch
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page, Prompt
from dsh_triage.tui.model.state import ExplorerState, PaneId
from dsh_triage.tui.tasks import Answer, Tasks
from dsh_triage.tui.themes import Palette
from dsh_triage.tui.views.hints import useful_actions
from dsh_triage.tui.views.menu import menu_page, palette_page
from dsh_triage.tui.views.parts import marked
from dsh_triage.tui.widgets.board import BoardPane
from dsh_triage.tui.widgets.details import Details
from dsh_triage.tui.widgets.dialog import Dialog
from dsh_triage.tui.widgets.footer import Footer
from dsh_triage.tui.widgets.header import HeaderBar
from dsh_triage.tui.widgets.pane import Pane
from dsh_triage.tui.widgets.table import EventTable
from dsh_triage.tui.widgets.transcript import TranscriptPane
from dsh_triage.tui.widgets.tree import Tree
from dsh_triage.tui.work.answering import ProgressWords, answer

_LINES_BESIDE_PROMPT = 6
"""A dialog is centred, so it leaves as many above as the prompt needs below."""


class MainScreen(Screen[None], inherit_bindings=False):
    """The `Shell` of the controllers and the `Host` of the widgets."""

    AUTO_FOCUS = None

    def __init__(self, state: ExplorerState) -> None:
        super().__init__()
        self.state = state
        self.tasks = Tasks(state.setup.jobs, self.update_soon)
        self.is_update_due = False
        self._dragged: PaneId | None = None
        self._palettes: dict[str, Palette] = {}

        self.header, self.dialog, self.footer = HeaderBar(self), Dialog(self), Footer(self)
        self.tree_pane, self.table, self.transcript = Tree(self), EventTable(self), TranscriptPane(self)
        self.details = Details(self)
        self.panes: dict[PaneId, Pane] = {
            PaneId.TREE: self.tree_pane,
            PaneId.TABLE: self.table,
            PaneId.TRANSCRIPT: self.transcript,
            PaneId.DETAILS: self.details,
            PaneId.BOARD: BoardPane(self),
        }
        self._right = Vertical(*(pane for pane in self.panes.values() if pane is not self.tree_pane), id="right")

        matching = Matching(state, self)
        self.opening = opening = Opening(state, self, matching)
        walking = Walking(state, self, opening, matching)
        tidying = Tidying(state, self)
        words = WordSearch(state, self)
        self._history = LookingBack(state, self, opening, matching, tidying, words)
        controllers = (
            self._history,
            opening,
            walking,
            Browsing(state, self, opening),
            Finding(state, self, opening, matching, words),
            Grep(state, self, walking, matching),
            Recovering(state, self),
            RepairingAll(state, self, opening),
            Resuming(state, self, opening),
            Sharing(state, self),
            tidying,
            Viewing(state, self),
        )
        self.handlers = {
            Action.MENU: lambda: self.open_page(menu_page(state, self._choose)),
            Action.THEME: self._switch_theme,
            Action.PALETTE: self._open_palette,
            Action.QUIT: lambda: self.app.exit(),
            **{action: handler for each in controllers for action, handler in each.handlers().items()},
        }

    def compose(self) -> ComposeResult:
        yield from (self.header, Horizontal(self.tree_pane, self._right, id="panes"), self.footer, self.dialog)

    def on_mount(self) -> None:
        self.opening.start()
        self.update()

    def on_unmount(self) -> None:
        self.tasks.drop_all()
        self.state.show(None)

    def on_resize(self) -> None:
        self.update()

    def on_paste(self, event: events.Paste) -> None:
        if self.footer.prompt:
            self.footer.prompt.insert(" ".join(event.text[:2000].splitlines()))
            self.update()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """The left edge of the right-hand panes, and the foot of the log above the details, can be dragged."""
        state, shown = self.state, self.state.shown
        if state.is_covered or len(shown) == 1:
            return
        details = self.details.region
        if PaneId.TREE in shown and event.screen_x == state.tree_cells:
            self._dragged = PaneId.TREE
        elif (
            {state.log_pane, PaneId.DETAILS} <= shown
            and event.screen_x >= details.x
            and event.screen_y == details.y - 1
        ):
            self._dragged = PaneId.DETAILS

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragged is PaneId.TREE:
            self.state.layout.chosen_tree = event.screen_x
        elif self._dragged is PaneId.DETAILS:
            self.state.layout.chosen_details = self.details.region.bottom - event.screen_y - 1
        if self._dragged:
            self.update_soon()

    def on_mouse_up(self) -> None:
        self._dragged = None

    def press(self, key: str, character: str | None) -> None:
        self.footer.message = None
        action = self.state.keys.action_for(key, character)
        if self.footer.prompt and self.dialog.page and key in ("up", "down", "pageup", "pagedown"):
            self.dialog.press(None, action)
        elif self.footer.prompt:
            self.footer.press(key, character)
        elif self.dialog.page:
            self.dialog.press(character, action)
        elif action:
            self.perform(action)
            return
        elif character and character.isprintable():
            keys = self.state.keys
            self.say(
                tr(
                    "That key does nothing. {menu} is the menu, {help} the help.",
                    menu=keys[Action.MENU],
                    help=keys[Action.HELP],
                ),
                "dim",
            )
        self.update()

    def perform(self, action: Action) -> None:
        pane = self.panes[self.state.pane]
        pane.sync()
        handler = pane.handlers().get(action)
        if handler is None and self.state.pane is PaneId.BOARD:
            handler = self._history.on_board(action)
        if handler is None:
            self.opening.settle()
            handler = self.handlers[action]
        handler()
        self.update()

    def _choose(self, action: Action) -> None:
        self.footer.prompt = None
        self.close_page()
        self.perform(action)

    def _open_palette(self) -> None:
        def show(typed: str) -> None:
            self.open_page(palette_page(self.state.keys, typed, self._choose))

        def choose(_: str) -> None:
            self.dialog.press(None, Action.OPEN)

        show("")
        self.ask(Prompt(tr("Action"), tr("Type a word to find it."), choose, changed=show, cancelled=self.close_page))

    def say(self, text: str, tone: str = "plain") -> None:
        self.footer.say(text, tone)

    def ask(self, prompt: Prompt) -> None:
        self.footer.prompt = prompt

    def open_page(self, page: Page) -> None:
        self.dialog.open(page)

    def close_page(self) -> None:
        self.dialog.close()

    def wait_for(
        self,
        title: str,
        doing: str,
        work: Callable[[], Answer],
        then: Callable[[Answer], None],
        *,
        writes: bool = False,
    ) -> None:
        said: list[Answer] = []

        def told(news: Answer | ProgressWords) -> None:
            if isinstance(news, ProgressWords):
                page.note = news.words
            else:
                said.append(news)

        def ended(error: str | None) -> None:
            self.close_page()
            if error:
                self.open_page(Page(title, [marked("✗", "error", safe_text(error))]))
            else:
                then(said[-1])

        stop = partial(self.tasks.interrupt, "change") if writes else self.close_page
        page = Page(title, [Paragraph(doing, "dim")], (), partial(self.tasks.drop, "change"), stop)
        self.open_page(page)
        self.tasks.start("change", partial(answer, work), told, ended, interruptible=writes)

    def after(self, seconds: float, then: Callable[[], None]) -> Callable[[], None]:
        def ring() -> None:
            then()
            self.update()

        return self.set_timer(seconds, ring).stop

    def bell(self) -> None:
        self.app.bell()

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text)

    def search_all(self, words: str) -> None:
        self._history.search(words)

    def open_demo(self) -> None:
        self.app.exit(True)

    @property
    def palette(self) -> Palette:
        app = self.app
        if app.theme not in self._palettes:
            self._palettes[app.theme] = Palette(app.current_theme, colourless=app.no_color)
        return self._palettes[app.theme]

    def moved(self, widget: Widget) -> None:
        state = self.state
        if widget is self.tree_pane:
            state.way_back.clear()
            self.opening.cursor_moved()
        elif widget is self.transcript:
            self.transcript.cursor_moved()
        if state.document and widget is self.panes[state.log_pane]:
            state.document.has_moved = True
        self.update_soon()

    def clicked(self, widget: Widget, twice: bool) -> None:
        self.footer.message = None
        if widget is self.dialog:
            self.dialog.press(None, Action.OPEN if twice else None)
        else:
            self.state.pane = next(name for name, pane in self.panes.items() if pane is widget)
            if twice:
                self.perform(Action.OPEN)
        self.update()

    def update_soon(self) -> None:
        if not self.is_update_due:
            self.is_update_due = True
            self.call_later(self._update_if_due)

    def _update_if_due(self) -> None:
        if self.is_update_due:
            self.update()

    def update(self) -> None:
        self.is_update_due = False
        if not self.is_attached:
            return
        self._arrange()
        for widget in (self.header, *self.panes.values(), self.dialog):
            widget.repaint()
        if self.dialog.page:
            self.footer.hints, self.footer.last_hints = self.dialog.hints(), ()
        else:
            self.footer.hints = [self._hint(action, label) for action, label in useful_actions(self.state)]
            self.footer.last_hints = [self._hint(each, each.hint) for each in (Action.MENU, Action.HELP, Action.QUIT)]
        self.footer.repaint()

    def _hint(self, action: Action, label: str) -> Hint:
        return Hint(self.state.keys[action], label, partial(self.perform, action))

    def _arrange(self) -> None:
        state = self.state
        width, height = state.size = self.app.size
        state.is_covered = bool(self.dialog.page or self.footer.prompt)
        shown = state.shown
        for name, pane in self.panes.items():
            pane.display, pane.active = name in shown, name is state.pane and not self.dialog.page
        self._right.display = shown != {PaneId.TREE}
        self.tree_pane.styles.width = "100%" if len(shown) == 1 else state.tree_cells
        self.details.styles.height = state.details_lines if state.log_pane in shown else "1fr"
        self.dialog.display = self.dialog.page is not None
        if self.dialog.page:
            self.dialog.fit_in(width, height - (_LINES_BESIDE_PROMPT if self.footer.prompt else 2))

    def _switch_theme(self) -> None:
        if self.app.no_color:
            self.say(tr("NO_COLOR is set, so the terminal's own colours are used."))
        else:
            self.app.theme = "light" if self.app.current_theme.dark else "dark"
