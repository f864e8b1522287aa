"""The page over the panes."""

import time
from functools import partial

from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Page
from tests.tui.driver import explore


async def test_a_wide_character_over_the_edge_of_a_pane_is_shown(demo):
    lines = ["模" * 50, "a" + "型" * 50]
    async with explore(demo) as user:
        user.ui.open_page(Page("Title", list(map(Paragraph, lines))))
        user.ui.update()
        await user.painted()
        composed = [strip.text for strip in user.ui._compositor.render_strips()]
        assert all(any(line in shown for shown in composed) for line in lines)


async def test_enter_does_not_call_off_what_is_being_waited_for(demo):
    async with explore(demo) as user:
        user.ui.wait_for("Title", "Making a plan.", partial(time.sleep, 600), print)
        await user.pilot.press("enter")
        assert "change" in user.ui.tasks and "Making a plan." in user.dialog
        await user.press("escape")
        assert "change" not in user.ui.tasks and user.dialog == ""
