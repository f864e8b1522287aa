import time

from rich.cells import cell_len

from dsh_triage.demo import running
from dsh_triage.demo.store import DEMO_PRICES
from dsh_triage.demo.tools import shell
from dsh_triage.settings import Settings, settings_path
from dsh_triage.system.locks import hold_locks
from dsh_triage.tui.model.state import PaneId
from tests.history.samples import PRICES, begun, save, talk
from tests.operations.stories import story
from tests.tui.driver import SMALL, explore
from tests.tui.logs import LogBuilder

PRICED = Settings(prices=DEMO_PRICES)


def board(user):
    return user.text_of(user.ui.panes[PaneId.BOARD])


def rows(user):
    return board(user).splitlines()[2 : 2 + len(user.state.board.shown)]


async def test_the_table_sorts_filters_and_opens(demo):
    async with explore(demo, SMALL, settings=PRICED) as user:
        await user.press("m l")
        assert "Resize the product" in rows(user)[0]
        assert {cell_len(row[: row.index(":")]) for row in rows(user)[:12]} == {rows(user)[0].index(":")}
        await user.press("right", "right", "right", "right", "right")
        assert "Cost▾" in board(user)
        assert "Make the pool" in rows(user)[0]
        await user.press("space")
        assert "Add an RSS feed" in rows(user)[0]
        await user.type("/is:refused 同步")
        assert ["同步冲突" in row for row in rows(user)] == [True]
        await user.press("enter", "enter")
        assert (user.title, user.state.pane) == ("同步冲突会丢内容", PaneId.TABLE)
        await user.press("escape")
        assert len(rows(user)) == 1
        await user.press("escape", "escape")
        assert user.state.pane is PaneId.TREE


async def test_a_click_on_a_heading_sorts_and_another_key_acts_on_the_row(demo):
    async with explore(demo) as user:
        await user.open("Fix the discount")
        await user.press("m l")
        await user.pilot.click(user.ui.panes[PaneId.BOARD], (board(user).splitlines()[1].index("State"), 1))
        await user.press("r")
        assert user.ui.dialog.page.title == "Repair · Resize the product photos"
        await user.press("escape", "escape")
        assert "State▾" in board(user)


async def test_usage_regroups_and_leads_to_the_sessions(demo):
    async with explore(demo, settings=PRICED) as user:
        await user.press("$")
        assert "Day▾" in board(user)
        await user.press("$", "tab", "tab")
        assert "█" in rows(user)[0]
        await user.press("G", "enter")
        assert ["Add an RSS feed" in row for row in rows(user)] == [True]
        await user.press("escape")
        assert "deepseek-v4-pro" in board(user)


async def test_a_message_and_an_edit_open_in_the_conversation(demo):
    async with explore(demo) as user:
        await user.answer("m /", "all 24 tests first look")
        await user.press("enter")
        assert (user.title, user.row.type) == ("First look at the cart", "assistant/message")
        assert user.state.pane is PaneId.TRANSCRIPT
        await user.press("m i")
        assert "+discount=0, voucher=0):" in board(user)
        await user.press("enter")
        assert user.title == "Fixed-amount coupons"
        assert "+discount=0, voucher=0):" in user.screen


async def test_the_live_view_follows_the_store_and_the_overview_leads_with_it(root):
    running.ask_to_deploy(log := LogBuilder("deploy", created_at=round(time.time() * 1000)))
    folder = log.write(root).parent
    async with explore(root) as user:
        await user.press("m n")
        with hold_locks([folder]):
            await user.until(lambda: "◐ waiting" in board(user))
            await user.press("escape")
            assert "for approval of bash" in user.details
            await user.press("m n")
        await user.until(lambda: "crashed" in board(user))


async def test_every_page_opens_on_an_empty_store(root):
    async with explore(root, SMALL) as user:
        for key, words in (("m l", "no sessions"), ("$", "No tokens"), ("m n", "No session is"), ("m i", "No changes")):
            await user.press(key, "down", "right", "space", "enter")
            assert words in board(user)


async def test_a_row_without_a_session_lends_no_key_to_another_session(own_demo):
    async with explore(own_demo, SMALL) as user:
        await user.press("m i", "m d", "y", "escape")
        await user.until(lambda: "Fixed-amount coupons" not in user.listed)
        await user.press("escape")
        assert "Fixed-amount" in rows(user)[0]
        for key in ("r", "enter"):
            await user.press(key)
            assert (user.dialog, user.state.pane) == ("", PaneId.BOARD)
            assert "moved or deleted" in user.message
        await user.press("$", "r")
        assert (user.dialog, user.message) == ("", "Choose a session first.")
        await user.press("u")
        assert "Undo the delete" in user.dialog


async def test_fork_and_rewind_mean_the_row_whether_or_not_its_log_was_open(root):
    story().write(root)
    async with explore(root, SMALL) as user:
        for is_open in (False, True):
            for key, of_session, of_message in (
                ("m f", "Fork turns 1 to 3", "Fork turns 1 to 2"),
                ("m w", "Turn 3, and all", "Turn 2, and all"),
            ):
                await (user.open("cart") if is_open else user.press("o"))
                await user.press("m l", key)
                assert of_session in user.dialog
                await user.press("escape", "escape")
                assert user.state.pane is PaneId.BOARD
                await user.press("escape")
                await (user.open("cart") if is_open else user.press("o"))
                await user.answer("m /", "prompt-2")
                await user.press(key)
                assert of_message in user.dialog
                await user.press("escape", "escape", "escape")


async def test_the_notes_on_usage_are_whole_on_a_small_screen(demo):
    async with explore(demo, SMALL, settings=PRICED) as user:
        await user.press("$")
        assert "bounds." in board(user)


async def test_a_day_opens_what_each_session_spent_on_that_day(root):
    log = talk(begun("one"))
    log.wait(24 * 3600)
    save(root, talk(talk(log)))
    async with explore(root) as user:
        await user.press("$", "G", "enter")
        assert "2026-05-01 only · 21,340 tokens" in board(user)


async def test_usage_has_a_cost_at_once_follows_the_settings_and_takes_dates(root):
    log = talk(begun("one"))
    log.wait(24 * 3600)
    save(root, talk(talk(log)))
    async with explore(root, SMALL) as user:
        assert "prices" not in user.ui.tasks
        await user.press("$")
        assert ("$0.0007" in board(user), "list prices" in board(user)) == (True, True)
        settings_path().parent.mkdir(parents=True)
        settings_path().write_text(PRICES)
        await user.answer("f", "2026-05-02")
        assert ("2026-05-02 · 42,680 tokens · $0.0740" in board(user), "list prices" in board(user)) == (True, False)
        await user.press("f", "ctrl+u")
        await user.answer("", "soon")
        assert "Write it like" in user.message


async def test_the_search_answers_as_you_type(root):
    save(root, talk(begun("one"), "购物车 is slow"))
    save(root, talk(begun("two"), "Tests are slow"))
    async with explore(root, SMALL) as user:
        await user.press("m /", *"slow")
        assert len(rows(user)) == 2
        await user.press("space", "车")
        assert ["One" in row for row in rows(user)] == [True]
        await user.press("enter", "/", "z")
        assert "Not said in any of 2 sessions" in board(user)
        await user.press("escape", "enter")
        assert (user.title, user.row.type) == ("One", "user/message")


async def test_the_turns_sort_and_lead_to_a_turn_a_sub_agent_and_the_largest_message(root):
    log = talk(begun("one"), "Quick one.")
    with log.turn("Slow one."):
        talk(log.sub_agent("child", "Count the carts")).write(root)
        log.wait(600)
        shell(log, "Dump", "cat big.log", "x" * 50_000)
    log.write(root)
    async with explore(root) as user:
        await user.open("One")
        await user.press("m t")
        assert ["[sub] Count the carts" in row for row in rows(user)] == [False, False, True]
        await user.press("G", "enter")
        assert user.title == "Count the carts"
        await user.press("escape", "right", "right", "right", "enter")
        assert (user.title, user.row.type, user.row.value["data"]["turn"]) == ("One", "turn/start", 2)
        await user.press("escape", "tab")
        assert "cat big.log" in rows(user)[0]
        await user.press("enter")
        assert "cat big.log" in user.screen


async def test_the_bell_rings_once_when_a_session_comes_to_need_you(root, monkeypatch):
    running.ask_to_deploy(log := LogBuilder("deploy", created_at=round(time.time() * 1000) - 600_000))
    folder = log.write(root).parent
    async with explore(root) as user:
        rings = []
        monkeypatch.setattr(user.app, "bell", lambda: rings.append(1))
        await user.press("m n")
        first = user.state.board.item.silence
        await user.until(lambda: user.state.board.item.silence > first + 1500)
        assert rings == []
        with hold_locks([folder]):
            await user.until(lambda: rings)
            assert ("waiting" in board(user), rings) == (True, [1])
