"""The one screen: it holds the panes, sends each key to whoever performs it, and keeps the picture up to date."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen

from dsh_triage.analysis.state import Status
from dsh_triage.text import safe_line, safe_text, short_path
from dsh_triage.tui.actions import Keymap
from dsh_triage.tui.controllers.browsing import Browsing
from dsh_triage.tui.controllers.finding import Finding
from dsh_triage.tui.controllers.recovering import Recovering
from dsh_triage.tui.controllers.sharing import Sharing
from dsh_triage.tui.controllers.viewing import Viewing
from dsh_triage.tui.controllers.walking import Walking
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.outline import Outline
from dsh_triage.tui.model.store import SessionItem, StoreModel
from dsh_triage.tui.setup import Setup
from dsh_triage.tui.tasks import Tasks
from dsh_triage.tui.views.parts import marked
from dsh_triage.tui.widgets.details import Details
from dsh_triage.tui.widgets.dialog import Dialog, Page
from dsh_triage.tui.widgets.footer import Footer, Prompt
from dsh_triage.tui.widgets.header import Header
from dsh_triage.tui.widgets.pane import Pane
from dsh_triage.tui.widgets.table import Table
from dsh_triage.tui.widgets.transcript import Transcript
from dsh_triage.tui.widgets.tree import Tree
from dsh_triage.tui.work.jobs import Work

SIDE_BY_SIDE_COLUMNS = 100
_STACKED_LINES = 18


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = None

    def __init__(self, setup: Setup, keys: Keymap) -> None:
        super().__init__()
        self.setup, self.keys = setup, keys
        self.tasks = Tasks(setup.jobs, self._update_soon)
        self.store = StoreModel(setup.selection.sessions)
        self.outline = Outline(self.store, setup.all_generations)
        self.document: Document | None = None
        self.zoomed = self.in_transcript = False

        self.header = Header(self.store, setup.label or short_path(setup.selection.label))
        self.tree_pane, self.table, self.transcript = Tree(self.store, self.outline), Table(), Transcript()
        self.details, self.dialog, self.footer = Details(), Dialog(), Footer()
        self.details.tab_keys = tuple(keys[f"tab_{name}"] for name in ("details", "findings", "json", "session"))
        self.pane: Pane = self.tree_pane
        self._panes = (self.tree_pane, self.table, self.transcript, self.details)
        self._right = Vertical(self.table, self.transcript, self.details, id="right")

        self.browsing, self.walking, self.finding = Browsing(self), Walking(self), Finding(self)
        self.viewing = Viewing(self)
        self._controllers = (self.browsing, self.walking, self.finding, self.viewing, Sharing(self), Recovering(self))
        for pane in (*self._panes, self.dialog):
            pane.moved, pane.clicked, pane.resized = partial(self._moved, pane), self._clicked, self._update_soon
        self.footer.clicked = self.update
        self._update_is_due = False

    def compose(self) -> ComposeResult:
        yield from (self.header, Horizontal(self.tree_pane, self._right, id="panes"), self.footer, self.dialog)

    def on_mount(self) -> None:
        self.browsing.start()
        self.update()

    def on_unmount(self) -> None:
        self.tasks.drop_all()
        self.show(None)

    def on_resize(self) -> None:
        self.update()

    def on_paste(self, event: events.Paste) -> None:
        if self.footer.prompt:
            self.footer.prompt.insert(" ".join(event.text[:2000].splitlines()))
            self.update()

    @property
    def log_pane(self) -> Table | Transcript:
        return self.transcript if self.in_transcript else self.table

    @property
    def entry(self) -> SessionItem | None:
        return self.store.entry_of(self.document.file) if self.document else None

    @property
    def status(self) -> Status | None:
        """The open session's state, unless an older generation is being looked at."""
        entry = self.entry
        return entry.status if entry and self.document and self.document.file == entry.session.current else None

    def press(self, key: str, character: str | None) -> None:
        self.footer.message = None
        action = self.keys.action_for(key, character)
        if self.footer.prompt:
            self.footer.press(key, character)
        elif self.dialog.page:
            self.dialog.press(character, action)
        elif action:
            self.perform(action)
            return
        self.update()

    def perform(self, action: str) -> None:
        """The active pane has the first say."""
        if (handler := getattr(self.pane, f"do_{action}", None)) is None:
            self.browsing.settle()
            handler = next(filter(None, (getattr(each, f"do_{action}", None) for each in self._controllers)))
        handler()
        self.update()

    def show(self, document: Document | None) -> None:
        if self.document:
            self.document.index.close()
        self.document = document
        self.table.show(document)
        self.transcript.show(document)
        if document is None and self.pane is self.log_pane:
            self.pane = self.tree_pane

    def activate(self, pane: Pane) -> None:
        self.pane = pane

    def need_document(self) -> Document | None:
        if self.document is None:
            self.say("Choose a session first.")
        return self.document

    def say(self, text: str, tone: str = "plain") -> None:
        self.footer.say(text, tone)

    def ask(self, prompt: Prompt) -> None:
        self.footer.prompt = prompt

    def report_failure(self, error: str | None) -> None:
        if error:
            self.say(error, "error")

    def wait_for(
        self, title: str, doing: str, work: Work, then: Callable[[Any], None], *, writes: bool = False
    ) -> None:
        """Run a job behind a dialog, and pass on the last thing that it says. One that `writes` is never killed."""
        said: list[Any] = [None]

        def ended(error: str | None) -> None:
            self.dialog.close()
            if error:
                self.dialog.open(Page(title, [marked("✗", "error", safe_text(error))]))
            else:
                then(said[-1])

        stop = partial(self.tasks.interrupt, "change") if writes else None
        self.dialog.open(Page(title, [Paragraph(doing, "dim")], (), partial(self.tasks.drop, "change"), stop))
        self.tasks.start("change", work, said.append, ended, interruptible=writes)

    def update(self) -> None:
        self._update_is_due = False
        if not self.is_attached:
            return
        self._arrange()
        if (document := self.document) and (entry := self.entry):
            scanned = self.store.stamps.get(document.file)
            own_title = document.analysis and document.analysis.facts.title
            self.log_pane.title = safe_line(own_title, 200) if own_title else entry.title
            self.log_pane.is_stale = bool(document.stamp and scanned and scanned.size > document.stamp.size)
        if self.in_transcript:
            self.transcript.sync()
        if self.details.display:
            self.viewing.fill_details()
        if self.dialog.page:
            self.footer.hints, self.footer.last_hints = self.dialog.hints(self.keys), ()
        else:
            self.footer.hints = list(self.viewing.hints())
            self.footer.last_hints = self.viewing.hint("help"), self.viewing.hint("quit")
        for widget in (self.header, *self._panes, self.dialog, self.footer):
            widget.repaint()

    def _update_soon(self) -> None:
        if not self._update_is_due:
            self._update_is_due = True
            self.call_later(self.update)

    def _arrange(self) -> None:
        """On a small screen the panes take turns."""
        width, height = self.app.size
        is_wide = width >= SIDE_BY_SIDE_COLUMNS
        shown = {self.pane}
        if not self.zoomed and is_wide:
            shown |= {self.tree_pane, self.details, self.log_pane if self.document else self.details}
        elif not self.zoomed and self.pane is self.table and height >= _STACKED_LINES:
            shown.add(self.details)
        for pane in self._panes:
            pane.display, pane.active = pane in shown, pane is self.pane and not self.dialog.page
            pane.is_covered = bool(self.dialog.page or self.footer.prompt)
        self._right.display = shown != {self.tree_pane}
        self.tree_pane.set_class(len(shown) == 1, "-alone")
        self.details.set_class(self.pane is self.details or not is_wide, "-tall")
        self.dialog.display = self.dialog.page is not None
        if self.dialog.page:
            self.dialog.fit_in(width, height - 2)

    def _moved(self, pane: Pane) -> None:
        if pane is self.tree_pane:
            self.walking.way_back.clear()
            self.browsing.cursor_moved()
        elif pane is self.transcript:
            self.transcript.cursor_moved()
        if self.document and pane is self.log_pane:
            self.document.has_moved = True
        self._update_soon()

    def _clicked(self, pane: Pane, twice: bool) -> None:
        self.footer.message = None
        if pane is self.dialog:
            self.dialog.press(None, "open" if twice else None)
        else:
            self.activate(pane)
            if twice:
                self.perform("open")
        self.update()
