"""The jobs that search and filter the open log."""

from functools import partial
from typing import Any

from dsh_triage.language import tr
from dsh_triage.query.filters import Filter
from dsh_triage.query.search import Search
from dsh_triage.tui.controllers.shell import Controller
from dsh_triage.tui.model.document import Document, RowMatches
from dsh_triage.tui.model.highlighter import Highlighter
from dsh_triage.tui.work.jobs import Work
from dsh_triage.tui.work.questions import Matched, filter_log, search_log


class Matching(Controller):
    def start_search(self, document: Document, search: Search) -> None:
        document.search, document.highlighter = RowMatches(search.pattern, search), Highlighter(search)
        work = partial(search_log, document.file, search, document.following)
        self._collect("search", document, document.search, work)

    def start_filter(self, document: Document, terms: Filter, marked: Document) -> None:
        document.filter = RowMatches(terms.text, terms)
        work = partial(filter_log, document.file, terms, marked.marks.lines_by_kind(), document.following)
        self._collect("filter", document, document.filter, work)

    def lift_search(self) -> None:
        self._shell.tasks.drop("search")
        if document := self._state.document:
            document.search = document.landing = None

    def lift_filter(self) -> None:
        self._shell.tasks.drop("filter")
        if (document := self._state.document) and document.filter:
            document.lift_filter()

    def carry_over(self, old: Document, new: Document) -> None:
        """To a new reading of the same log."""
        if old.search:
            self.start_search(new, old.search.question)
        if old.filter:
            self.start_filter(new, old.filter.question, old)

    def _collect(self, name: str, document: Document, matches: RowMatches[Any], work: Work) -> None:
        def told(news: Matched) -> None:
            matches.rows.extend(news.rows)
            matches.progress = news.progress
            document.land()

        def ended(error: str | None) -> None:
            if error:
                matches.progress = 1
                self._shell.say(tr("Stopped: {error}", error=error), "error")

        self._shell.tasks.start(name, work, told, ended)
