import asyncio
import shutil

import pytest

from tests.harness.logs import snapshot
from tests.tui.driver import explore


@pytest.mark.slow
async def test_every_damaged_session_opens_in_every_view_and_nothing_changes(corpus, root):
    shutil.copytree(corpus / "damaged" / "sessions", root, dirs_exist_ok=True)
    before = snapshot(root.parent)
    async with explore(root) as user:
        ui, state = user.ui, user.state
        assert len(state.store.entries) == 900
        for session, entry in list(state.store.entries.items()):
            ui.opening.open(session.current)
            while not state.document.is_loaded:
                await asyncio.sleep(0.002)
            assert state.document.error is None
            if entry.analysis.issues:
                row = state.document.row
                assert entry.analysis.issues[0] in state.document.marks.problems_in(range(row, row + 1)), session.name
            for key in "2341tt":
                ui.press(key, key)
    assert snapshot(root.parent) == before


async def test_the_generations_of_an_upgraded_session_differ_by_its_second_turn(corpus):
    async with explore(next((corpus / "recorded" / "sessions").glob("*/upgraded"))) as user:
        await user.press("m b")
        first, second = user.dialog.lower().split("turn 2")
        assert "both" in first.split("turn 1")[1]
        assert "v4 only" in second
