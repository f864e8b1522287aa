"""The tree, and opening what is under its cursor."""

from functools import partial
from typing import TYPE_CHECKING

from textual.timer import Timer

from dsh_triage.log.source import LogFile
from dsh_triage.tui.model.document import Document, Landing, at_detour, at_end, at_line, at_problem
from dsh_triage.tui.model.outline import STORE_KEY
from dsh_triage.tui.tasks import BACKGROUND
from dsh_triage.tui.widgets.footer import Prompt
from dsh_triage.tui.work.indexing import Indexed, index_log
from dsh_triage.tui.work.streaming import Replaced
from dsh_triage.tui.work.watching import StoreNews, watch_store

if TYPE_CHECKING:
    from dsh_triage.tui.screens.main import MainScreen

_SETTLE_SECONDS = 0.08


class Browsing:
    def __init__(self, ui: "MainScreen") -> None:
        self._ui = ui
        self._opening: Timer | None = None

    def start(self) -> None:
        ui, setup = self._ui, self._ui.setup
        if not setup.selection.listings:
            first = setup.selection.sessions[0]
            self.open(setup.selection.files(first)[0])
            ui.activate(ui.log_pane)
        work = partial(watch_store, setup.selection, setup.settings.thresholds, setup.use_cache)
        ui.tasks.start("scan", work, self._scanned, self._scan_ended, niceness=BACKGROUND)

    def open(self, file: LogFile, landing: Landing | None = None) -> None:
        """Show a log, in the tree too. With no `landing`, one that is already open stays where it is."""
        ui = self._ui
        ui.outline.reveal(file)
        if ui.document is None or ui.document.file != file:
            self._read(file, landing or self._at_trouble, following=False)
        elif landing:
            ui.document.landing = landing
        self._consult()

    def cursor_moved(self) -> None:
        """A log is opened once the cursor rests on it, not as it passes."""
        if self._opening:
            self._opening.stop()
        self._opening = self._ui.set_timer(_SETTLE_SECONDS, self._rested)

    def settle(self) -> None:
        """Make the open log the one under the tree's cursor."""
        if self._opening:
            self._opening.stop()
            self._opening = None
        ui = self._ui
        if file := ui.outline.node.file:
            self.open(file)
        elif ui.document:
            ui.tasks.drop("index", "search", "filter")
            ui.show(None)

    def narrow(self, words: str) -> None:
        outline = self._ui.outline
        outline.narrowed_to = words.strip()
        if outline.narrowed_to:
            outline.folded.clear()
            matching = (node for node in outline.nodes if node.entry and outline.matches(node.entry))
            outline.key = next((node.key for node in matching), outline.key)
        self.cursor_moved()

    def ask_to_narrow(self) -> None:
        ui = self._ui
        tags = sorted({tag for entry in ui.store.entries.values() for tag in entry.tags})

        def complete(text: str) -> list[str]:
            word = text.rpartition(" ")[2]
            return [text + tag[len(word) :] for tag in tags if word.startswith("is:") and tag.startswith(word)]

        guide = "Part of a title, an id or a workspace; or a state or rule, as in is:refused"
        cancelled = partial(self.narrow, "")
        ui.ask(
            Prompt("Sessions", guide, lambda _: self.settle(), ui.outline.narrowed_to, self.narrow, cancelled, complete)
        )

    def do_generations(self) -> None:
        self._ui.outline.all_generations ^= True
        self.settle()

    def do_attention(self) -> None:
        self._ui.outline.attention_only ^= True
        self.settle()
        self._ui.activate(self._ui.tree_pane)

    def do_overview(self) -> None:
        self._ui.outline.key = STORE_KEY
        self.settle()
        self._ui.activate(self._ui.details)

    def do_follow(self) -> None:
        if document := self._ui.need_document():
            if document.file.member:
                self._ui.say("A log inside a ZIP cannot be followed.")
            else:
                self._reread(document, following=not document.following)
                self._ui.activate(self._ui.log_pane)

    def do_reload(self) -> None:
        if document := self._ui.need_document():
            self._reread(document, document.following)

    def do_fold(self) -> None:
        ui = self._ui
        if ui.pane is ui.tree_pane:
            if ui.outline.node.can_fold:
                ui.outline.fold(ui.outline.key)
        elif ui.document and ui.document.row is not None:
            ui.document.toggle_run(ui.document.row)

    def do_left(self) -> None:
        ui, outline = self._ui, self._ui.outline
        if ui.pane is not ui.tree_pane:
            ui.activate(ui.tree_pane)
        elif outline.node.can_fold and outline.key not in outline.folded:
            outline.fold(outline.key)
        else:
            outline.key = outline.node.parent
            self.settle()

    def do_right(self) -> None:
        ui = self._ui
        if ui.pane is ui.tree_pane and ui.outline.key in ui.outline.folded:
            ui.outline.fold(ui.outline.key)
        elif ui.pane is ui.tree_pane:
            ui.activate(ui.log_pane if ui.document else ui.details)

    def _rested(self) -> None:
        self.settle()
        self._ui.update()

    def _at_trouble(self, document: Document) -> int | None:
        """The first violation; else the place where the work was cut off; else the first detour."""
        row = at_problem(0)(document)
        if row is not None or not document.is_loaded:
            return row
        status = self._ui.status
        if status and status.state.is_cut_off:
            return at_end(document)
        if document.marks.signals:
            return at_detour(0)(document)
        # Whether it was cut off is known only once the scan has seen it.
        return 0 if status or not self._ui.store.scanning else None

    def _reread(self, old: Document, following: bool) -> None:
        here = old.landing if old.row is None else at_line(old.index.lines[old.row])
        self._read(old.file, at_end if following else here or self._at_trouble, following)
        self._ui.finding.ask_again(old)

    def _read(self, file: LogFile, landing: Landing, following: bool) -> None:
        ui, document = self._ui, Document(file, landing, following)

        def told(news: Indexed | Replaced) -> None:
            if isinstance(news, Replaced):
                self._reread(document, following)
                return
            try:
                document.take(news)
            except OSError as error:
                ui.tasks.drop("index")
                ended(f"no room for a temporary copy ({error.strerror}); set TMPDIR")
            self._consult()

        def ended(error: str | None) -> None:
            document.error, document.is_loaded, document.following = error, True, False
            self._consult()

        ui.tasks.drop("search", "filter")
        ui.tasks.start("index", partial(index_log, file, ui.setup.settings.thresholds, following), told, ended)
        ui.show(document)

    def _consult(self) -> None:
        if document := self._ui.document:
            store = self._ui.store
            document.consult(store.analyses.get(document.file), store.stamps.get(document.file))

    def _scanned(self, news: StoreNews) -> None:
        ui, document = self._ui, self._ui.document
        ui.store.take(news)
        if document and ui.store.entry_of(document.file) is None:
            self._find_again(document)
        elif document and document.stamp and not document.following and document.file in news.stamps:
            stamp = news.stamps[document.file]
            # The scan may be telling of an earlier state than the one that was read.
            if not stamp.continues(document.stamp) and not document.stamp.continues(stamp):
                self._reread(document, following=False)
        if not self._opening:
            self.settle()
        self._consult()

    def _find_again(self, document: Document) -> None:
        """Its file has gone: a repair may have moved it, or given it another encoding."""
        name = document.file.path.parent.name
        if moved := next((session for session in self._ui.store.entries if session.name == name), None):
            self.open(moved.current)

    def _scan_ended(self, error: str | None) -> None:
        self._ui.store.scanning = False
        self._ui.say(f"The scan stopped: {error}", "error")
