import os
import zipfile

import pytest

from dsh_triage.demo.store import demo_id
from dsh_triage.text import short_path
from dsh_triage.tui.actions import Action
from tests.harness.logs import write_log
from tests.harness.systems import needs_posix
from tests.tui.driver import SMALL, WIDE, explore
from tests.tui.logs import LogBuilder


def talk(name, **header):
    log = LogBuilder(name, **header)
    with log.turn(f"about {name}"):
        log.say("done")
    return log


def line_with(user, words):
    return next(line for line in user.lines_of(user.ui.tree_pane) if words in line)


async def test_sessions_are_listed_newest_first_with_their_marks_and_families(demo):
    async with explore(demo, (160, 40)) as user:
        assert user.listed[:3] == ["Resize the product photos", "Fix the discount", "Fixed-amount coupons"]
        assert "✗ Resize" in line_with(user, "Resize")
        assert "looping" in line_with(user, "tax rate")
        assert "interrupted" in line_with(user, "staging")
        assert "! Add an RSS" in line_with(user, "needs you")
        assert "└ ▸ ✓ 1 sub-agent" in user.screen
        assert "! needs you 1  ✗ fixable 7  ✓ fine 15" in user.text_of(user.ui.header)


async def test_generations_come_and_go_without_moving_the_cursor(demo):
    async with explore(demo) as user:
        await user.answer("/", "rate-limit")
        await user.press("escape", "a")
        assert (user.title, user.state.document.file.version) == ("Rate-limit the login", 4)
        await user.press("j", "j")
        assert user.state.document.file.version == 3
        assert "v3 superseded" in user.screen
        await user.press("a")
        assert (user.title, user.state.document.file.version) == ("Rate-limit the login", 4)
        assert "superseded" not in user.screen


async def test_only_sessions_that_need_attention(demo):
    async with explore(demo) as user:
        await user.choose(Action.ATTENTION)
        assert len(user.listed) == 15
        assert "Fix the discount" not in user.listed
        await user.choose(Action.ATTENTION)
        assert len(user.listed) == 22


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("SQLALCHEMY", ["Upgrade SQLAlchemy"]),
        (demo_id("Is staging up?")[8:16], ["Is staging up?"]),
        ("笔记 is:refused", ["同步冲突会丢内容"]),
        ("queries in loops", ["Why is the orders page slow?", "Find queries in loops"]),
    ],
)
async def test_the_tree_narrows_as_you_type(demo, words, expected):
    async with explore(demo) as user:
        await user.press("/")
        await user.type(words)
        assert user.listed == expected
        await user.press("escape")
        assert {*expected, "Fix the discount"} < set(user.listed)


async def test_the_overview_counts_rules_and_leads_to_their_sessions(demo):
    async with explore(demo, SMALL) as user:
        await user.press("o")
        assert "1 ✗ Some of the agent's work" in user.details
        assert "DSH 0.2.1" in user.details
        await user.press("enter")
        assert user.listed == ["Add an RSS feed"]


async def test_a_store_fault_comes_first(root):
    talk("sound").write(root)
    stray = next(root.iterdir()) / "old.jsonl"
    stray.write_text("{}\n")
    async with explore(root) as user:
        assert "✗ " in user.lines_of(user.ui.tree_pane)[1]
        assert user.details.startswith("✗ DSH as a whole has a problem.")
        await user.press("g")
        assert f"Where        {stray}" in user.details


async def test_a_newer_format_can_be_browsed_and_is_not_judged(root):
    log = talk("future")
    write_log(root, [{**log.header, "version": 5}, *log.events])
    async with explore(root) as user:
        await user.open("future")
        assert "not judged" in user.screen
        assert "turn/end" in user.types_shown


@needs_posix("makes a FIFO")
async def test_an_unreadable_log_says_why_and_stops_nothing(root):
    talk("sound").write(root)
    path = talk("broken").write(root)
    path.unlink()
    os.mkfifo(path)
    async with explore(root) as user:
        assert "✓ about sound" in user.screen
        await user.open("broken")
        assert "not a regular file" in user.details
        await user.press("j", "t", "e", "/", "enter", "y", "3", "4", "]", "enter", "m o")
        assert "! " in line_with(user, "broken")


async def test_a_named_session_opens_at_once_with_its_family(demo):
    folder = next(demo.glob(f"*/{demo_id('Why is the orders page slow?')}"))
    async with explore(folder) as user:
        await user.events()
        assert user.ui.table.active
        assert user.listed == ["Why is the orders page slow?"]
        assert "1 sub-agent" in user.screen


async def test_an_export_zip_opens(root, tmp_path):
    path = talk("zipped").write(root, compressed=False)
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(path, path.name)
    async with explore(tmp_path / "export.zip") as user:
        assert user.types_shown[-1] == "turn/end"
        await user.press("r")
        assert "not in a DSH home" in user.message


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (WIDE, [{"Tree", "EventTable", "Details"}] * 3),
        (SMALL, [{"EventTable", "Details"}, {"Details"}, {"Tree"}]),
        ((40, 10), [{"EventTable"}, {"Details"}, {"Tree"}]),
    ],
)
async def test_on_a_small_screen_the_panes_take_turns(demo, size, expected):
    async with explore(demo, size) as user:
        ui, seen = user.ui, []
        for key in ("e", "tab", "tab"):
            await user.press(key)
            seen.append({type(pane).__name__ for pane in (ui.tree_pane, ui.table, ui.details) if pane.display})
        assert seen == expected


async def test_an_empty_tree_says_why(root):
    talk("sound").write(root)
    async with explore(root, SMALL) as user:
        await user.choose(Action.ATTENTION)
        assert "No session matches." in user.screen
        await user.choose(Action.ATTENTION)
        await user.press("/")
        await user.type("nothing like it")
        assert "▌→ Show the messages with “nothing like it”" in user.screen


async def test_the_list_is_narrowed_by_what_was_said_too(demo):
    async with explore(demo) as user:
        await user.press("/", *"joinedload")
        assert user.listed == ["Why is the orders page slow?"] and "1 of " in user.screen
        await user.press("ctrl+u", *"is:running")
        assert user.listed == []
        await user.press("ctrl+u", *"乱码")
        assert user.listed == ["修复导出文件名乱码"]


async def test_a_line_in_the_overview_of_a_workspace_lists_only_its_sessions(demo):
    async with explore(demo) as user:
        await user.press("j", "tab", "enter")
        assert user.listed == ["Resize the product photos"]


async def test_the_root_is_shown_however_many_counts_there_are(demo):
    async with explore(demo, (50, 24)) as user:
        await user.press("o")
        assert user.text_of(user.ui.header).startswith(" dsh-triage  …")
        assert f"{os.sep}sessions" in user.lines_of(user.ui.header)[0]
        assert "! 1  ✗ 7  ✓ 15" in user.text_of(user.ui.header)


async def test_the_active_pane_gets_the_room_until_the_user_shares_it_out(demo):
    async with explore(demo) as user:
        tree, details = user.ui.tree_pane, user.ui.details
        assert tree.region.width == 48
        await user.press("e")
        assert (tree.region.width, details.region.height) == (26, 15)
        for action in ("TREE_WIDER", "TREE_WIDER", "TREE_NARROWER", *["DETAILS_TALLER"] * 2, "DETAILS_SHORTER", "BACK"):
            await user.choose(Action[action])
        assert (tree.region.width, details.region.height) == (30, 17)
        for start, end in (((30, 9), (60, 9)), ((90, 21), (90, 10))):
            await user.pilot.mouse_down(offset=start)
            await user.pilot.hover(offset=end)
            await user.pilot.mouse_up(offset=end)
            await user.painted()
        assert (tree.region.width, details.region.y) == (60, 11)


async def test_an_empty_store_says_where_it_looked_and_shows_what_arrives(root):
    async with explore(root, SMALL) as user:
        assert f"Looked in    {short_path(root)}" in user.details
        assert "enter → Look around a store of examples" in user.screen
        talk("first").write(root)
        await user.until(lambda: "1 ✓ fine" in user.details)


async def test_ages_move_on_while_the_store_stands_still(root):
    talk("quiet", created_at=1_790_000_000_000).write(root)
    now = 1_790_000_030
    async with explore(root, SMALL, clock=lambda: now) as user:
        assert " now" in line_with(user, "about quiet")
        now += 2 * 3600
        await user.press("down")
        assert " 2h" in line_with(user, "about quiet")
