"""Scanning the store, and reading the log that is under the tree's cursor."""

from collections.abc import Callable
from functools import partial

from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.query.overview import Overview
from dsh_triage.store.listing import Listing
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.matching import Matching
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.model.document import Document, Landing, at_detour, at_end, at_line, at_problem
from dsh_triage.tui.model.state import ExplorerState, PaneId
from dsh_triage.tui.tasks import BACKGROUND
from dsh_triage.tui.work.indexed import Indexed
from dsh_triage.tui.work.indexing import index_growing_log, index_log
from dsh_triage.tui.work.judging import Judged, judge_growing_log, judge_log
from dsh_triage.tui.work.streaming import Replaced
from dsh_triage.tui.work.watching import StoreNews, watch_store

_SETTLE_SECONDS = 0.08


class Opening(Controller):
    def __init__(self, state: ExplorerState, shell: Shell, matching: Matching) -> None:
        super().__init__(state, shell)
        self._matching = matching
        self._call_off: Callable[[], None] | None = None
        """While the cursor has yet to rest."""
        self._being_scanned: LogFile | None = None

    def handlers(self) -> Handlers:
        return {Action.FOLLOW: self._follow, Action.RELOAD: self.reload}

    def start(self) -> None:
        state, setup = self._state, self._state.setup
        if not setup.selection.listings:
            first = setup.selection.sessions[0]
            self.open(setup.selection.files(first)[0])
            state.enter_log()
        elif all(listing == Listing() for listing in setup.selection.listings.values()):
            state.pane = PaneId.DETAILS
        work = partial(watch_store, setup.selection, setup.settings.thresholds, setup.use_cache)
        self._shell.tasks.start("scan", work, self._scanned, self._scan_ended, niceness=BACKGROUND)

    def open(self, file: LogFile, landing: Landing | None = None) -> None:
        """Show a log, in the tree too. With no `landing`, one that is already open stays where it is."""
        state = self._state
        state.outline.reveal(file)
        if state.document is None or state.document.file != file:
            entry = state.store.entry_of(file)
            state.show_log_in(PaneId.TABLE if landing or (entry and entry.is_troubled) else PaneId.TRANSCRIPT)
            self._read(file, landing or self._at_trouble, following=False)
        elif landing:
            state.document.landing = landing
        self._consult()

    def cursor_moved(self) -> None:
        """A log is opened once the cursor rests on it, not as it passes."""
        if self._call_off:
            self._call_off()
        self._call_off = self._shell.after(_SETTLE_SECONDS, self.settle)

    def settle(self) -> None:
        """Make the open log the one under the tree's cursor."""
        if self._call_off:
            self._call_off()
            self._call_off = None
        state = self._state
        if file := state.outline.node.file:
            self.open(file)
        elif state.document:
            self._shell.tasks.drop("index", "judge", "search", "filter")
            state.show(None)

    def _follow(self) -> None:
        if document := self._need_document():
            if document.file.member:
                self._shell.say(tr("A log inside a ZIP cannot be followed."))
            else:
                self._reread(document, following=not document.following)
                self._state.enter_log()

    def reload(self) -> None:
        if document := self._need_document():
            self._reread(document, document.following)

    def _at_trouble(self, document: Document) -> int | None:
        """A problem, the place where the work was cut off, or a loop, in the table; else the conversation's start."""
        state, status = self._state, self._state.status
        if not all(problem.is_warning for problem in document.marks.problems):
            landing = at_problem(0)
        elif not document.is_done or (state.store.scanning and not status):
            return None  # Whether it was cut off is known only once the scan has seen it.
        elif status and status.state.is_cut_off:
            landing = at_end
        elif document.analysis and document.analysis.detours.looping and document.marks.detour_starts:
            landing = at_detour(0)
        else:
            return 0
        if (row := landing(document)) is not None:
            state.show_log_in(PaneId.TABLE)
        return row

    def _reread(self, old: Document, following: bool) -> None:
        here = old.landing if old.row is None else at_line(old.index.lines[old.row])
        new = self._read(old.file, at_end if following else here or self._at_trouble, following)
        self._matching.carry_over(old, new)

    def _read(self, file: LogFile, landing: Landing, following: bool) -> Document:
        state, document = self._state, Document(file, landing, following)

        def ended(error: str | None) -> None:
            document.stop(error)
            self._consult()

        self._shell.tasks.drop("judge", "search", "filter")
        work = partial(index_growing_log, file) if following else partial(index_log, file, state.setup.use_cache)
        self._shell.tasks.start("index", work, partial(self._told, document), ended)
        state.show(document)
        return document

    def _told(self, document: Document, news: list[Indexed] | Judged | Overview | Replaced) -> None:
        if isinstance(news, Replaced):
            self._reread(document, following=True)
        elif isinstance(news, Judged):
            document.take_findings(news)
        elif isinstance(news, Overview):
            document.overview = news
        else:
            try:
                for part in news:
                    document.take(part)
            except OSError as error:
                self._shell.tasks.drop("index")
                document.stop(tr("no room for a temporary copy ({reason}); set TMPDIR", reason=error.strerror))
        self._consult()

    def _consult(self) -> None:
        if document := self._state.document:
            store = self._state.store
            document.consult(
                store.analyses.get(document.file), store.stamps.get(document.file), store.blockers_of(document.file)
            )
            self._have_judged(document)
            if document.is_loaded and (waiting := document.when_loaded):
                document.when_loaded = None
                waiting()

    def _have_judged(self, document: Document) -> None:
        """A job of its own runs the rules on the open log, unless the scan has, or is just now at it."""
        tasks, setup, told = self._shell.tasks, self._state.setup, partial(self._told, document)

        def ended(error: str | None) -> None:
            document.error = document.error or error
            self._consult()

        if not document.following and (document.is_judged or self._being_scanned == document.file):
            tasks.drop("judge")
        elif not (document.is_judged or document.error or "judge" in tasks):
            subject = document.file, setup.settings.thresholds
            if document.following:
                tasks.start("judge", partial(judge_growing_log, *subject), told, ended)
            else:
                tasks.start("judge", partial(judge_log, *subject, setup.use_cache), told, ended)

    def _scanned(self, news: StoreNews | Judged) -> None:
        state, document = self._state, self._state.document
        if isinstance(news, Judged):
            self._being_scanned = news.analysis.file
            if document and document.file == news.analysis.file and not document.following:
                document.take_findings(news)
            self._consult()
            return
        self._being_scanned = None
        state.store.take(news)
        if document and state.store.entry_of(document.file) is None:
            self._find_again(document)
        elif document and document.stamp and not document.following and document.file in news.stamps:
            stamp = news.stamps[document.file]
            # The scan may be telling of an earlier state than the one that was read.
            if not stamp.continues(document.stamp) and not document.stamp.continues(stamp):
                self._reread(document, following=False)
        if not self._call_off:
            self.settle()
        self._consult()

    def _find_again(self, document: Document) -> None:
        """Its file has gone: a repair may have moved it, or given it another encoding."""
        name = document.file.path.parent.name
        if moved := next((session for session in self._state.store.entries if session.name == name), None):
            self.open(moved.current)

    def _scan_ended(self, error: str | None) -> None:
        self._state.store.scanning, self._being_scanned = False, None
        self._consult()
        self._shell.say(tr("The scan stopped: {error}", error=error), "error")
