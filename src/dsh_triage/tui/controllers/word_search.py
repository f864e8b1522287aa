"""The search of all sessions, which answers as the words are typed."""

from functools import partial

from dsh_triage.language import tr
from dsh_triage.query.words import Match, Matches, Words
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import Action
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.model.board import Board, Sheet
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.views.sheets import matches_sheet
from dsh_triage.tui.work.answering import ProgressWords, answer
from dsh_triage.tui.work.questions import sessions_with


class WordSearch(Controller):
    """One search runs at a time. The first may be making the index, so a key does not stop it."""

    def __init__(self, state: ExplorerState, shell: Shell) -> None:
        super().__init__(state, shell)
        self.typed = ""
        self._words: Words | None = None
        self._matches = Matches([], [], [])
        self._doing = ""

    def board(self) -> Board[Match]:
        self._words, self._matches = None, Matches([], [], [])
        return Board(Action.SAID, self._sheet, lambda: (self._words, self._doing))

    def look_for(self, text: str) -> None:
        self.typed = text.strip()
        if not self.typed:
            self._words, self._matches = None, Matches([], [], [])
        elif "words" not in self._shell.tasks:
            self._start(self.typed)

    def _sheet(self) -> Sheet[Match]:
        return matches_sheet(self._matches, self._words, len(self._state.store.entries), self._doing)

    def _start(self, typed: str) -> None:
        words = Words(typed)

        def told(news: Matches | ProgressWords) -> None:
            if isinstance(news, ProgressWords):
                self._doing = tr("Reading the sessions: {done}", done=news.words)
            elif self.typed:
                self._words, self._matches = words, news
                self._state.outline.take_said(typed, (match.file for match in news.found))

        def ended(error: str | None) -> None:
            self._doing = ""
            if error:
                self._shell.say(safe_line(error), "error")
            elif self.typed != typed:
                self.look_for(self.typed)

        self._doing = tr("Searching…")
        files = {session.current: session for session in self._state.store.entries}
        work = partial(sessions_with, files, words, self._state.setup.use_cache)
        self._shell.tasks.start("words", partial(answer, work), told, ended)
