"""Narrowing the tree, search and filter in the open log, and the comparison of generations."""

from functools import partial

from dsh_triage.language import tr
from dsh_triage.query.filters import Filter, complete
from dsh_triage.query.search import Search
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.matching import Matching
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.controllers.word_search import WordSearch
from dsh_triage.tui.model.asking import Page, Prompt
from dsh_triage.tui.model.document import Document, Landing, RowMatches
from dsh_triage.tui.model.marks import neighbour
from dsh_triage.tui.model.outline import SEARCH_KEY
from dsh_triage.tui.model.state import ExplorerState, PaneId
from dsh_triage.tui.views.parts import hanging
from dsh_triage.tui.work.questions import compare_logs

SEARCH_GUIDE = tr("Text or a regular expression, in whole events. A capital makes case matter.")
_NARROW_GUIDE = tr("Words in a title, a folder or what was said. Or a state, as in is:fixable")
_FILTER_GUIDE = tr("Terms stack: type:tool/* tool:bash turn:3..5 is:error -type:step/*")


class Finding(Controller):
    def __init__(
        self, state: ExplorerState, shell: Shell, opening: Opening, matching: Matching, words: WordSearch
    ) -> None:
        super().__init__(state, shell)
        self._opening, self._matching, self._words = opening, matching, words
        self._filters: list[str] = []

    def handlers(self) -> Handlers:
        return {
            Action.SEARCH: self._ask_to_search,
            Action.FILTER: self._ask_to_filter,
            Action.NEXT_HIT: partial(self._to_hit, 1),
            Action.PREVIOUS_HIT: partial(self._to_hit, -1),
            Action.COMPARE: self._compare,
        }

    def _ask_to_search(self) -> None:
        if self._is_in_tree():
            self._ask_to_narrow()
        else:
            self._shell.ask(Prompt(tr("Search"), SEARCH_GUIDE, self._search, history=self._state.searches))

    def _ask_to_filter(self) -> None:
        document = self._state.document
        if document is None or self._is_in_tree():
            self._ask_to_narrow()
            return
        prompt = Prompt(
            tr("Filter"), _FILTER_GUIDE, self._filter, f"{document.filter.text} " if document.filter else ""
        )
        prompt.complete = lambda text: complete(text, document.types, document.tools)
        prompt.history = self._filters
        self._shell.ask(prompt)

    def _ask_to_narrow(self) -> None:
        outline, opening = self._state.outline, self._opening
        tags = sorted({tag for entry in self._state.store.entries.values() for tag in entry.tags})

        def narrow(words: str) -> None:
            outline.narrow(words)
            self._words.look_for(words if outline.is_by_words else "")
            opening.cursor_moved()

        def complete_tag(text: str) -> list[str]:
            word = text.rpartition(" ")[2]
            return [text + tag[len(word) :] for tag in tags if word.startswith("is:") and tag.startswith(word)]

        def submit(words: str) -> None:
            opening.settle()
            if outline.key == SEARCH_KEY:
                self._shell.perform(Action.OPEN)

        self._state.pane = PaneId.TREE
        prompt = Prompt(tr("Search"), _NARROW_GUIDE, submit, outline.narrowed_to, narrow)
        prompt.cancelled, prompt.complete = partial(narrow, ""), complete_tag
        self._shell.ask(prompt)

    def _compare(self) -> None:
        state = self._state
        if not ((document := self._need_document()) and state.entry):
            return
        newer, *others = state.entry.session.generations
        if not others:
            self._shell.say(tr("This session has only one generation."))
            return
        work = partial(compare_logs, document.file if document.file in others else others[0], newer)
        title = tr("Generations · {title}", title=state.entry.title)
        self._shell.wait_for(
            title, tr("Comparing…"), work, lambda blocks: self._shell.open_page(Page(title, [*hanging(blocks)]))
        )

    def _is_in_tree(self) -> bool:
        return self._state.pane is PaneId.TREE or self._state.document is None

    def _search(self, text: str) -> None:
        document = self._state.document
        if document and text:
            self._matching.start_search(document, Search(text))
            self._opening.open(document.file, self._at_hit((document.row or 0) - 1, 1))
        else:
            self._matching.lift_search()

    def _filter(self, text: str) -> None:
        state, document = self._state, self._state.document
        terms = Filter(text)
        self._matching.lift_filter()
        if document and terms.text:
            self._matching.start_filter(document, terms, document)
            state.enter_log()

    def _to_hit(self, direction: int) -> None:
        state, document = self._state, self._state.document
        if document and document.search:
            rows = document.rows_at(document.row) if document.row is not None else range(1)
            # A hit inside a folded run lies ahead of the line that stands for it.
            self._opening.open(document.file, self._at_hit(rows.start, direction))
            state.enter_log()
        elif document and self._state.searches:
            self._search(self._state.searches[-1])
            state.enter_log()
        else:
            self._shell.say(tr("Nothing has been searched for. {key} searches.", key=state.keys[Action.SEARCH]))

    def _at_hit(self, start: int, direction: int) -> Landing:
        def landing(document: Document) -> int | None:
            if (search := document.search) is None:
                return document.row
            row = _visible_hit(document, search, start, direction)
            if row is None and search.progress == 1:
                row = _visible_hit(document, search, -1 if direction > 0 else 2**32, direction)
                none = tr("No event matches {text}", text=search.text)
                if document.filter and search.rows:
                    none = tr("No event that the filter shows matches {text}", text=search.text)
                self._shell.say(none if row is None else tr("Went round."), "dim")
                return document.row if row is None else row if row < len(document.index) else None
            return row if row is not None and row < len(document.index) else None

        return landing


def _visible_hit(document: Document, search: RowMatches[Search], start: int, direction: int) -> int | None:
    row = neighbour(search.rows, start, direction)
    while row is not None and document.filter and row not in document.filter:
        shown = neighbour(document.filter.rows, row, direction)
        row = None if shown is None else neighbour(search.rows, shown - direction, direction)
    return row
