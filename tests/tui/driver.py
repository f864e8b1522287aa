"""The explorer under Pilot, used as a person would use it. It never paints for the app."""

import asyncio
import time
from contextlib import asynccontextmanager
from unittest.mock import patch

from textual.widget import Widget

from dsh_triage.store.targets import Selection, select
from dsh_triage.tui.app import Explorer
from dsh_triage.tui.model.state import PaneId
from dsh_triage.tui.setup import ExplorerSetup
from dsh_triage.tui.work.jobs import JobServer

WIDE, SMALL = (120, 40), (80, 24)
_PATIENCE_SECONDS = 90


@asynccontextmanager
async def explore(target, size=WIDE, **setup):
    # Pilot sleeps a while after each key, and Textual until its next frame. `User.rest` waits for the picture instead.
    with (
        JobServer() as jobs,
        patch("textual._wait.SLEEP_GRANULARITY", 0, create=True),
        patch("textual.screen.UPDATE_PERIOD", 0.002, create=True),
    ):
        app = Explorer(ExplorerSetup(target if isinstance(target, Selection) else select([target]), jobs, **setup))
        async with app.run_test(size=size) as pilot:
            user = User(app, pilot)
            await user.rest()
            yield user


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.ui, self.state = app, pilot, app.main, app.main.state

    async def press(self, *keys):
        """`m e` is a letter in the menu."""
        for key in keys:
            await self.pilot.press(*key.split())
            await self.rest()

    async def choose(self, action):
        """As the palette does, for what has no key."""
        self.ui.perform(action)
        await self.rest()

    async def answer(self, key, text):
        """Open a prompt, type in it, and press enter."""
        await self.pilot.press(*key.split(), *text)
        await self.press("enter")

    async def type(self, text):
        await self.pilot.press(*text)
        await self.painted()

    async def open(self, words):
        """Find a session in the tree, go into it, and list all the others again."""
        while self.state.pane is not PaneId.TREE:
            await self.pilot.press("shift+tab")
        await self.pilot.press("/", "ctrl+u", *words, "enter", "escape")
        await self.press("enter")

    async def events(self):
        """Go to the table, from the conversation that a healthy session opens as."""
        assert self.state.log_pane is PaneId.TRANSCRIPT
        await self.press("t")

    async def until(self, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain; the screen shows:\n{self.screen}"
            assert "internal error" not in self.dialog
            await asyncio.sleep(0.005)
        await self.painted()

    async def rest(self):
        """Wait until the explorer has done all that it was asked to."""
        await self.until(self._is_at_rest)

    async def painted(self):
        """Wait for what the app has asked to be painted. A new layout asks for more."""
        settled = None
        while self.app.screen is self.ui:
            await self.pilot.pause(0)
            refreshed = asyncio.Event()
            self.ui.call_after_refresh(refreshed.set)
            await refreshed.wait()
            before, settled = settled, [widget.region for widget in self._widgets]
            if before == settled and not self.ui.is_update_due:
                # From now on, only a refresh renews the copy that `lines_of` reads.
                for widget in self._widgets:
                    self.lines_of(widget)
                return

    def _is_at_rest(self):
        state, document = self.state, self.state.document
        if state.store.scanning or any(name in self.ui.tasks for name in ("change", "grep", "words", "prices")):
            return False
        if (document and document.file) != state.outline.node.file:
            return False
        if document and "index" in self.ui.tasks and not document.following:
            return False
        asked = filter(None, (document.search, document.filter)) if document else ()
        return document is None or (document.is_done and all(each.progress == 1 for each in asked))

    @property
    def _widgets(self):
        return (self.ui.header, *self.ui.panes.values(), self.ui.dialog, self.ui.footer)

    def lines_of(self, widget):
        """From Textual's own copy, which is renewed only where the widget was refreshed."""
        return [line.text for line in Widget.render_lines(widget, widget.outer_size.region)] if widget.display else []

    def text_of(self, widget):
        return "\n".join(self.lines_of(widget))

    @property
    def screen(self):
        return "\n".join(map(self.text_of, self._widgets))

    @property
    def details(self):
        return _words(self.ui.details)

    @property
    def dialog(self):
        return _words(self.ui.dialog)

    @property
    def message(self):
        """What stands above the bottom line."""
        return " ".join(line.strip() for line in self.lines_of(self.ui.footer)[:-1])

    @property
    def row(self):
        return self.state.document.index.row(self.state.document.row)

    @property
    def title(self):
        return self.state.entry.title

    @property
    def listed(self):
        return [node.entry.title for node in self.state.outline.nodes if node.entry and not node.is_generation]

    @property
    def types_shown(self):
        document = self.state.document
        return [document.index.row(row).type for row in document.shown]


def _words(pager):
    """All of the page that was last painted, in sight or not."""
    parts = pager.paragraphs if pager.display else ()
    return "\n".join("".join(text for text, _ in part.label) + part.text for part in parts)
