import shutil

from tests.harness.logs import snapshot
from tests.tui.driver import explore


async def test_every_damaged_session_opens_in_every_view_and_nothing_changes(corpus, root):
    shutil.copytree(corpus / "damaged" / "sessions", root, dirs_exist_ok=True)
    before = snapshot(root.parent)
    async with explore(root) as user:
        ui = user.ui
        assert len(ui.store.entries) == 900
        for session, entry in list(ui.store.entries.items()):
            ui.browsing.open(session.current)
            await user.until(lambda: ui.document.is_loaded)
            assert ui.document.error is None
            if entry.analysis.issues:
                assert entry.analysis.issues[0] in [
                    each.finding for each in ui.document.marks.problems_in(range(ui.document.row, ui.document.row + 1))
                ], session.name
            for action in ("tab_findings", "tab_json", "tab_session", "tab_details", "transcript", "transcript"):
                ui.perform(action)
    assert snapshot(root.parent) == before


async def test_the_generations_of_an_upgraded_session_differ_by_its_second_turn(corpus):
    async with explore(next((corpus / "recorded" / "sessions").glob("*/upgraded"))) as user:
        await user.press("v")
        first, second = user.dialog.lower().split("turn 2")
        assert "both" in first.split("turn 1")[1]
        assert "v4 only" in second
