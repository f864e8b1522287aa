"""The explorer under Pilot, used as a person would use it."""

import asyncio
import time
from contextlib import asynccontextmanager

from dsh_triage.store.targets import select
from dsh_triage.tui.app import Explorer
from dsh_triage.tui.setup import Setup
from dsh_triage.tui.work.jobs import JobServer

WIDE, SMALL = (120, 40), (80, 24)
_PATIENCE_SECONDS = 90


@asynccontextmanager
async def explore(target, size=WIDE, **setup):
    with JobServer() as jobs:
        app = Explorer(Setup(select([target]), jobs, **setup))
        async with app.run_test(size=size) as pilot:
            user = User(app, pilot)
            await user.rest()
            yield user


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.ui = app, pilot, app.main

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.rest()

    async def answer(self, key, text):
        """Open a prompt, type in it, and press enter."""
        await self.pilot.press(key)
        await self.type(text)
        await self.press("enter")

    async def type(self, text):
        for character in text:
            self.ui.press(character, character)

    async def open(self, words):
        """Find a session in the tree, and go into it."""
        self.ui.activate(self.ui.tree_pane)
        self.ui.browsing.narrow("")
        await self.answer("/", words)
        await self.press("enter")
        self.ui.outline.narrowed_to = ""

    async def until(self, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain; the screen shows:\n{self.screen}"
            await asyncio.sleep(0.005)

    async def rest(self):
        """Wait until the explorer has done all that it was asked to."""
        await self.until(self._is_at_rest)
        self.ui.update()
        await self.pilot.pause()

    def _is_at_rest(self):
        ui, document = self.ui, self.ui.document
        if ui.store.scanning or "change" in ui.tasks or "grep" in ui.tasks:
            return False
        if (document and document.file) != ui.outline.node.file:
            return False
        asked = filter(None, (document.search, document.filter)) if document else ()
        return document is None or (document.is_loaded and all(each.progress == 1 for each in asked))

    def lines_of(self, widget):
        return [widget.render_line(y).text for y in range(widget.outer_size.height)] if widget.display else []

    def text_of(self, widget):
        return "\n".join(self.lines_of(widget))

    @property
    def screen(self):
        ui = self.ui
        panes = (ui.header, ui.tree_pane, ui.table, ui.transcript, ui.details, ui.dialog, ui.footer)
        return "\n".join(map(self.text_of, panes))

    @property
    def details(self):
        return _words(self.ui.details)

    @property
    def dialog(self):
        return _words(self.ui.dialog)

    @property
    def message(self):
        return self.ui.footer.message.text if self.ui.footer.message else ""

    @property
    def row(self):
        return self.ui.document.index.row(self.ui.document.row)

    @property
    def title(self):
        return self.ui.entry.title

    @property
    def listed(self):
        return [node.entry.title for node in self.ui.outline.nodes if node.entry and not node.is_generation]

    @property
    def types_shown(self):
        document = self.ui.document
        return [document.index.row(row).type for row in document.shown]


def _words(pager):
    """All of a page, on screen or not."""
    return "\n".join("".join(text for text, _ in part.label) + part.text for part in pager.paragraphs)
