import pytest

from tests.tui.driver import SMALL, WIDE, explore
from tests.tui.logs import LogBuilder


@pytest.mark.parametrize("size", [WIDE, SMALL, (200, 60)])
async def test_one_key_leads_to_the_first_violation_with_its_reason(demo, size):
    async with explore(demo, size) as user:
        await user.press("e")
        assert (user.row.seq, user.row.type) == (22, "tool/ptc-dispatch-start")
        for words in (
            "✗ Some of the agent's work",
            "turn-scope",
            "the turn ended here: seq 21",
            "Cause",
            "DSH refuses this log",
        ):
            assert words in user.screen


async def test_problems_are_walked_within_a_session_and_on_to_the_next(demo):
    async with explore(demo) as user:
        await user.press("e", "e")
        assert user.row.seq == 23
        await user.press("e")
        assert user.title == "Upgrade SQLAlchemy"
        assert "Two writers" in user.details
        await user.press("E")
        assert (user.title, user.row.seq) == ("Resize the product photos", 23)


async def test_enter_follows_a_finding_to_the_event_it_involves_and_escape_returns(demo):
    async with explore(demo) as user:
        await user.press("e", "enter")
        assert user.row.type == "turn/end"
        await user.press("escape")
        assert user.row.seq == 22
        await user.press("2", "tab", "j", "enter")
        assert (user.row.seq, user.ui.table.active) == (23, True)


async def test_a_detour_is_one_bracketed_run_with_its_account(demo):
    async with explore(demo, (120, 70)) as user:
        await user.press("d")
        assert user.title == "Where is the tax rate set?"
        gutter = "".join(line[2] for line in user.lines_of(user.ui.table)[2:-1]).strip()
        assert (gutter[0], gutter.count("├"), gutter[-1]) == ("╭", 3, "╰")
        for words in ("retry-storm", "What repeated", "What differed", "Cost", "Suggestion", "replay-verified"):
            assert words in user.details
        await user.press("d", "D")
        assert user.title == "Where is the tax rate set?"


async def test_a_cut_off_session_opens_on_what_was_half_done(demo):
    async with explore(demo) as user:
        await user.open("staging migration")
        assert "Crashed" in user.details
        assert "Outcome unknown    bash" in user.details
        assert "m c continue" in user.screen


async def test_links_lead_from_a_call_to_its_result_to_the_sub_agent_and_back(demo):
    async with explore(demo) as user:
        await user.open("orders page")
        await user.events()
        await user.answer("/", "started subagent")
        result = user.row.seq
        await user.press("k", "k", "enter")
        assert user.row.seq == result
        await user.press("enter")
        assert user.title == "Find queries in loops"
        await user.press("escape")
        assert (user.title, user.row.seq) == ("Why is the orders page slow?", result)


async def test_a_replacement_leads_to_what_it_replaced(root):
    log = LogBuilder("pruned")
    with log.turn("look"):
        log.use("bash", {"command": "ls"}, "many files")
        original = next(event["seq"] for event in log.events if event["type"] == "tool/result")
        replacement = log.prune(original)
    async with explore(log.write(root)) as user:
        await user.events()
        await user.answer(":", str(replacement))
        await user.press("enter")
        assert user.row.seq == original


async def test_going_to_a_seq_a_line_or_a_turn(demo):
    async with explore(demo) as user:
        await user.open("fix the discount")
        await user.events()
        await user.answer(":", "20")
        assert user.row.seq == 20
        await user.answer(":", "line 20")
        assert user.row.line == 20
        await user.press("]")
        assert (user.row.type, user.row.value["data"]["turn"]) == ("turn/start", 2)
        await user.answer(":", "turn 1")
        assert (user.row.type, user.row.value["data"]["turn"]) == ("turn/start", 1)
        await user.answer(":", "9999")
        assert user.message == "This log has no seq 9999."
        assert user.ui.footer.prompt


async def test_runs_of_chunks_fold_into_one_row_that_opens(demo):
    async with explore(demo) as user:
        await user.open("first look")
        await user.events()
        folded = user.types_shown
        await user.answer(":", f"line {folded.index('assistant/chunk') + 1}")
        assert " chunks" in user.text_of(user.ui.table)
        assert "Tests first." in user.details
        await user.press("enter")
        assert len(user.types_shown) > len(folded)
        await user.press("j", "space")
        assert user.types_shown == folded


async def test_damage_is_a_row_of_its_own_and_reading_goes_on(demo):
    async with explore(demo) as user:
        await user.open("limit login attempts")
        assert user.row.damage == "bad frame"
        assert "zstd-frame-invalid" in user.details
        assert user.types_shown[-1] == "turn/end"


async def test_the_strip_shows_where_a_far_off_violation_is(root):
    log = LogBuilder("long")
    for number in range(60):
        with log.turn(f"prompt {number}"):
            log.say("ok")
        if number == 29:
            log.add("plugin/unknown", {})
    async with explore(log.write(root)) as user:
        await user.press("g")
        strip = [line[-2] for line in user.lines_of(user.ui.table)[2:-1]]
        assert strip.count("✗") == 1
        assert abs(strip.index("✗") - len(strip) / 2) <= 1


async def test_generations_are_compared_turn_by_turn(demo):
    async with explore(demo) as user:
        await user.open("rate-limit")
        await user.press("m b")
        assert "both" in user.dialog
        assert "v4 only" in user.dialog.lower()


async def test_the_session_tab_has_turns_tokens_and_tools(demo):
    async with explore(demo, SMALL) as user:
        await user.open("fix the discount")
        await user.press("4")
        for words in ("2 completed", "from cache", "bash", "█", "fork: Fixed-amount coupons"):
            assert words in user.details


async def test_the_link_that_enter_follows_is_labelled_with_the_key(demo):
    async with explore(demo) as user:
        await user.press("e")
        assert user.details.count("enter → ") == 1
        assert "enter → the turn ended here" in user.details


async def test_repair_is_not_offered_for_a_log_outside_a_store(tmp_path):
    (tmp_path / "empty.log").touch()
    async with explore(tmp_path / "empty.log") as user:
        assert "r repair" not in user.screen
        assert "must be in a DSH home" in user.details


async def test_the_session_tab_does_not_wait_for_the_scan(demo):
    async with explore(demo) as user:
        await user.open("fix the discount")
        user.state.entry.describe(None, None, None, [])
        await user.press("4")
        assert user.details.startswith("Fix the discount")
        assert "Started" in user.details and "shop" in user.details


async def test_the_menu_offers_comparing_and_the_hints_the_way_to_stop_following(demo):
    async with explore(demo, SMALL) as user:
        await user.open("rate-limit")
        await user.press("m")
        assert "b  Compare" in user.dialog
        await user.press("o")
        assert "m o stop following" in user.screen


async def test_details_that_do_not_fit_say_how_to_read_on(demo):
    async with explore(demo, SMALL) as user:
        await user.press("e")
        assert "tab for more" in user.screen
        await user.press("tab")
        assert "tab for more" not in user.screen
        assert "The rule" in user.screen
