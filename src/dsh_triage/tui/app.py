"""The Textual app."""

import asyncio
import os

from textual import events
from textual.app import App

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.tui.keys import read_keymap
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.screens.main import MainScreen
from dsh_triage.tui.setup import ExplorerSetup
from dsh_triage.tui.themes import DARK, LIGHT, NO_COLOUR


class Explorer(App[bool], inherit_bindings=False):
    """Raises TriageError if the settings name a theme or an action that does not exist.

    Its result is True if the user has asked for the demo.
    """

    TITLE = "dsh-triage"
    ENABLE_COMMAND_PALETTE = False
    CSS_PATH = "explorer.tcss"

    def __init__(self, setup: ExplorerSetup) -> None:
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") is not None else None)
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        theme = setup.settings.theme or DARK.name
        if theme not in self.available_themes:
            raise TriageError(
                tr(
                    "the settings name the theme {theme}. The themes: {themes}",
                    theme=theme,
                    themes=", ".join(self.available_themes),
                )
            )
        self.theme = NO_COLOUR if self.no_color else theme
        self.main = MainScreen(ExplorerState(setup, read_keymap(setup.settings.keys)))

    def get_default_screen(self) -> MainScreen:
        return self.main

    def quit_if_running(self) -> bool:
        """Safe in a signal handler."""
        try:
            asyncio.get_running_loop().call_soon_threadsafe(self.exit)
        except RuntimeError:
            return False
        return True

    async def on_event(self, event: events.Event) -> None:
        # Keys are performed here, in the order typed, and not passed from one widget's queue to the next.
        if isinstance(event, events.Key) and not event.is_forwarded and self.screen is self.main:
            self.main.press(event.key, event.character)
        else:
            await super().on_event(event)
