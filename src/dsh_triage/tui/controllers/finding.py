"""Search and filter in the open log, search across sessions, and the comparison of generations."""

from functools import partial
from typing import TYPE_CHECKING, Any

from dsh_triage.query.filters import Filter, complete
from dsh_triage.query.search import Search
from dsh_triage.tui.controllers.grep import Grep
from dsh_triage.tui.controllers.walking import neighbour
from dsh_triage.tui.model.document import Document, Landing, Matches
from dsh_triage.tui.model.highlighter import Highlighter
from dsh_triage.tui.views.parts import hanging
from dsh_triage.tui.widgets.dialog import Page
from dsh_triage.tui.widgets.footer import Prompt
from dsh_triage.tui.work.jobs import Work
from dsh_triage.tui.work.questions import Matched, compare_logs, filter_log, search_log

if TYPE_CHECKING:
    from dsh_triage.tui.screens.main import MainScreen

_SEARCH_GUIDE = "Text or a regular expression, in whole events. A capital makes case matter."
_FILTER_GUIDE = "Terms stack: type:tool/* tool:bash turn:3..5 is:error -type:step/*"


class Finding:
    def __init__(self, ui: "MainScreen") -> None:
        self._ui = ui
        self._searches: list[str] = []
        self._filters: list[str] = []

    def do_search(self) -> None:
        if self._is_in_tree():
            self._ui.browsing.ask_to_narrow()
        else:
            self._ui.ask(Prompt("Search", _SEARCH_GUIDE, self._search, history=self._searches))

    def do_filter(self) -> None:
        document = self._ui.document
        if document is None or self._is_in_tree():
            self._ui.browsing.ask_to_narrow()
            return
        prompt = Prompt("Filter", _FILTER_GUIDE, self._filter, f"{document.filter.text} " if document.filter else "")
        prompt.complete = lambda text: complete(text, document.types, document.tools)
        prompt.history = self._filters
        self._ui.ask(prompt)

    def do_next_hit(self) -> None:
        self._to_hit(1)

    def do_previous_hit(self) -> None:
        self._to_hit(-1)

    def do_grep(self) -> None:
        def search_all(text: str) -> None:
            if text:
                Grep(self._ui, Search(text)).start()

        self._ui.ask(Prompt("Search all sessions", _SEARCH_GUIDE, search_all, history=self._searches))

    def do_compare(self) -> None:
        ui = self._ui
        if not ((document := ui.need_document()) and ui.entry):
            return
        newer, *others = ui.entry.session.generations
        if not others:
            ui.say("This session has only one generation.")
            return
        work = partial(compare_logs, document.file if document.file in others else others[0], newer)
        title = f"Generations · {ui.entry.title}"
        ui.wait_for(title, "Comparing…", work, lambda blocks: ui.dialog.open(Page(title, hanging(blocks))))

    def lift_search(self) -> None:
        self._ui.tasks.drop("search")
        if document := self._ui.document:
            document.search = document.landing = None

    def lift_filter(self) -> None:
        self._ui.tasks.drop("filter")
        if self._ui.document and self._ui.document.filter:
            self._ui.document.lift_filter()

    def ask_again(self, old: Document) -> None:
        """Carry the search and the filter over to a new reading of the same log."""
        if document := self._ui.document:
            if old.search:
                self.start_search(document, old.search.question)
            if old.filter:
                self._start_filter(document, old.filter.question, old)

    def _is_in_tree(self) -> bool:
        return self._ui.pane is self._ui.tree_pane or self._ui.document is None

    def _search(self, text: str) -> None:
        document = self._ui.document
        if document and text:
            self.start_search(document, Search(text))
            self._ui.browsing.open(document.file, self._at_hit((document.row or 0) - 1, 1))
        else:
            self.lift_search()

    def _filter(self, text: str) -> None:
        ui, document = self._ui, self._ui.document
        terms = Filter(text)
        self.lift_filter()
        if document and terms.text:
            self._start_filter(document, terms, document)
            ui.in_transcript = False
            ui.activate(ui.log_pane)

    def start_search(self, document: Document, search: Search) -> None:
        document.search, document.highlighter = Matches(search.pattern, search), Highlighter(search)
        self._collect(
            "search", document, document.search, partial(search_log, document.file, search, document.following)
        )

    def _start_filter(self, document: Document, terms: Filter, marked: Document) -> None:
        document.filter = Matches(terms.text, terms)
        work = partial(filter_log, document.file, terms, marked.marks.lines_by_kind(), document.following)
        self._collect("filter", document, document.filter, work)

    def _collect(self, name: str, document: Document, matches: Matches[Any], work: Work) -> None:
        def told(news: Matched) -> None:
            matches.rows.extend(news.rows)
            matches.progress = news.progress
            document.land()

        def ended(error: str | None) -> None:
            if error:
                matches.progress = 1
                self._ui.say(f"The {name} stopped: {error}", "error")

        self._ui.tasks.start(name, work, told, ended)

    def _to_hit(self, direction: int) -> None:
        ui, document = self._ui, self._ui.document
        if document and document.search:
            rows = document.rows_at(document.row) if document.row is not None else range(1)
            # A hit inside a folded run lies ahead of the line that stands for it.
            ui.browsing.open(document.file, self._at_hit(rows.start, direction))
            ui.activate(ui.log_pane)
        elif document and self._searches:
            self._search(self._searches[-1])
            ui.activate(ui.log_pane)
        else:
            ui.say(f"Nothing has been searched for. {ui.keys['search']} searches.")

    def _at_hit(self, start: int, direction: int) -> Landing:
        def landing(document: Document) -> int | None:
            if (search := document.search) is None:
                return document.row
            row = _visible_hit(document, search, start, direction)
            if row is None and search.progress == 1:
                row = _visible_hit(document, search, -1 if direction > 0 else 2**32, direction)
                hidden = " that the filter shows" if document.filter and search.rows else ""
                self._ui.say(f"No event{hidden} matches {search.text}" if row is None else "Went round.", "dim")
                return document.row if row is None else row if row < len(document.index) else None
            return row if row is not None and row < len(document.index) else None

        return landing


def _visible_hit(document: Document, search: Matches[Search], start: int, direction: int) -> int | None:
    row = neighbour(search.rows, start, direction)
    while row is not None and document.filter and row not in document.filter:
        shown = neighbour(document.filter.rows, row, direction)
        row = None if shown is None else neighbour(search.rows, shown - direction, direction)
    return row
