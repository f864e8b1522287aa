from dsh_triage.tui.actions import Action
from tests.tui.driver import SMALL, explore
from tests.tui.logs import LogBuilder


async def test_search_looks_inside_events_and_counts_its_hits(demo):
    async with explore(demo) as user:
        await user.open("fix the discount")
        await user.events()
        await user.answer("/", r"return amount - disc\w+")
        assert user.row.type == "tool/result"
        assert "hit 1 of" in user.text_of(user.ui.table)
        await user.press("escape")
        await user.answer("/", "pytest -q")
        hits = list(user.state.document.search.rows)
        await user.press("g", "n", "n")
        assert user.state.document.row == hits[1]
        await user.press("N", "N")
        assert user.state.document.row == hits[-1]
        await user.answer("/", "PYTEST -q")
        assert user.message == "No event matches PYTEST -q"


async def test_chinese_is_searched_for(demo):
    async with explore(demo) as user:
        await user.open("修复导出")
        await user.answer("/", "乱码")
        assert "乱码" in user.row.raw.decode()


async def test_a_search_that_never_ends_is_cancelled_by_escape(root):
    log = LogBuilder("slow")
    with log.turn("a" * 200 + "!"):
        log.say("ok")
    async with explore(log.write(root)) as user:
        await user.events()
        await user.pilot.press("/")
        await user.type("(a+)+$")
        await user.pilot.press("enter", "G")
        assert user.row.type == "turn/end"
        assert "search" in user.ui.tasks
        await user.press("escape")
        assert "search" not in user.ui.tasks
        assert user.state.document.search is None


async def test_a_bad_pattern_or_term_is_explained_and_can_be_corrected(demo):
    async with explore(demo, SMALL) as user:
        await user.press("e")
        await user.answer("/", "total(")
        assert "not a regular expression" in user.text_of(user.ui.footer)
        await user.press("escape")
        await user.answer("f", "tol:bash")
        assert "tol" in user.message
        assert user.ui.footer.prompt.text == "tol:bash"


async def test_filters_stack_complete_and_lift_without_losing_the_place(demo):
    async with explore(demo) as user:
        await user.open("fix the discount")
        await user.events()
        await user.press("f", "t", "o", "tab", "b", "tab")
        assert user.ui.footer.prompt.text == "tool:bash"
        await user.press("enter")
        assert user.types_shown == ["tool/call", "tool/result"] * 2
        await user.answer("f", "is:error")
        assert user.types_shown == ["tool/result"]
        seq = user.row.seq
        await user.press("escape")
        assert (user.row.seq, len(user.types_shown)) == (seq, 49)


async def test_a_filter_gives_way_to_a_problem_that_it_hides(demo):
    async with explore(demo) as user:
        await user.press("e", "g")
        await user.answer("f", "type:turn/*")
        await user.press("e")
        assert user.row.seq == 22
        await user.answer("f", "is:problem")
        assert user.types_shown == ["tool/ptc-dispatch-start", "tool/ptc-dispatch"]


async def test_every_session_is_searched_and_a_hit_is_opened(demo):
    async with explore(demo, SMALL) as user:
        await user.choose(Action.GREP)
        await user.answer("ctrl+u", "alembic upgrade")
        assert "2 hits in 1 session" in user.text_of(user.ui.dialog)
        await user.press("j", "enter")
        assert (user.title, user.row.type) == ("Run the staging migration", "tool/call")
        await user.press("escape")
        assert "2 hits in 1 session" in user.text_of(user.ui.dialog)


async def test_a_pattern_that_matches_at_once_and_then_never_ends_does_not_freeze_the_screen(root):
    log = LogBuilder("slow")
    with log.turn("a" * 60 + "!"):
        log.say("ok")
    async with explore(log.write(root)) as user:
        await user.events()
        await user.answer("/", r"(\w+\s?)+$")
        await user.press("t", "t", "G")
        assert len(user.state.document.search.rows) == len(user.state.document.index)
        assert user.row.type == "turn/end"


async def test_the_details_open_at_a_hit_deep_in_an_event(root):
    log = LogBuilder("long")
    with log.turn("go"):
        log.say("filler\n" * 900 + "the needle is here\n" + "filler\n" * 900)
    async with explore(log.write(root), SMALL) as user:
        await user.events()
        await user.answer("/", "needle")
        assert "the needle is here" in user.text_of(user.ui.details)
        await user.press("3")
        assert "needle" in user.text_of(user.ui.details)


async def test_a_hit_in_a_field_that_the_details_leave_out_is_quoted(demo):
    async with explore(demo, SMALL) as user:
        await user.open("fix the discount")
        await user.events()
        await user.answer("f", "type:tool/call")
        call_id = user.row.value["data"]["callId"]
        await user.answer("/", call_id)
        assert f"◆ in its JSON: {call_id}" in user.text_of(user.ui.details)
