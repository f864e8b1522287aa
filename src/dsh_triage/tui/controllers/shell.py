"""What a controller is given: the state, and a shell for all that needs the screen."""

from collections.abc import Callable
from typing import Protocol

from dsh_triage.language import tr
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.model.asking import Page, Prompt
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.tasks import Answer, Tasks


class Shell(Protocol):
    tasks: Tasks

    def say(self, text: str, tone: str = "plain") -> None:
        """Until the next key."""

    def ask(self, prompt: Prompt) -> None: ...

    def open_page(self, page: Page) -> None: ...

    def close_page(self) -> None: ...

    def wait_for(
        self,
        title: str,
        doing: str,
        work: Callable[[], Answer],
        then: Callable[[Answer], None],
        *,
        writes: bool = False,
    ) -> None:
        """Call `work` in a job, behind a dialog. One that `writes` is never killed."""

    def after(self, seconds: float, then: Callable[[], None]) -> Callable[[], None]:
        """Gives a function that calls it off."""

    def bell(self) -> None: ...

    def copy(self, text: str) -> None: ...

    def perform(self, action: Action) -> None: ...

    def search_all(self, words: str) -> None:
        """In what was said in every session."""

    def open_demo(self) -> None: ...


class Controller:
    def __init__(self, state: ExplorerState, shell: Shell) -> None:
        self._state, self._shell = state, shell

    def handlers(self) -> Handlers:
        return {}

    def _need_document(self) -> Document | None:
        if self._state.document is None:
            self._shell.say(tr("Choose a session first."))
        return self._state.document
