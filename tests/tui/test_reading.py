"""The transcript."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_triage.text import safe_text
from dsh_triage.tui.lines import width_of
from dsh_triage.tui.views import reading
from dsh_triage.tui.views.markdown import markdown_lines
from tests.tui.driver import SMALL, explore
from tests.tui.logs import LogBuilder


def text_of(lines):
    return "\n".join("".join(text for text, _ in line).rstrip() for line in lines)


def tone_of(word, lines):
    return next(tone for line in lines for text, tone in line if word in text)


def test_markdown_is_laid_out_and_code_is_highlighted():
    lines = markdown_lines("# Plan\n\n- **cut** it\nin two\n\n```python\nreturn 'x' + y\n```\n\na | b\n-|-\n1 | 2", 40)
    assert [" ".join(line.split()) for line in text_of(lines).split("\n") if line.strip(" ─")] == [
        "Plan",
        "• cut it",
        "in two",
        "return 'x' + y",
        "a b",
        "1 2",
    ]
    assert "heading" in tone_of("cut", lines)
    assert len({tone_of(word, lines) for word in ("return", "'x'", "+ y")}) == 3


@pytest.mark.parametrize(
    "text",
    [
        "[docs](http://127.0.0.1/a) ![cat](http://127.0.0.1/b.png) <http://127.0.0.1/c>",
        "[note]: http://127.0.0.1/d",
        "&#27;[31m &#x202e; &lt;",
        "<div>Vec<T></div> <!-- aside -->",
        "[bold red]x[/nope] :smile: [link=y]z[/link]",
    ],
)
def test_links_html_entities_and_markup_stay_as_they_were_written(text):
    assert text_of(markdown_lines(text, 100)) == text


@given(
    st.lists(
        st.sampled_from([*"#>-*`|\n\n \x1b", "```py\n", "1. ", "> " * 9, "|-|-|\n", "&#27;", "汉字" * 20]), max_size=30
    ),
    st.integers(4, 90),
)
def test_any_markdown_fits_its_width_and_stays_safe(pieces, width):
    lines = markdown_lines(safe_text("".join(pieces)), width)
    assert all(width_of(line) <= width for line in lines)
    assert safe_text(text_of(lines)) == text_of(lines)


@pytest.mark.parametrize(
    "text",
    [
        "> " * 30 + "Z" * 9,
        "- " * 6 + "Z" * 9,
        "Z|" * 9 + "\n" + "-|" * 9,
        "a|b\n-|-\n" + "x" * 90 + "Z" * 9 + "|c",
        "```\n" + "x" * 90 + "Z" * 9,
    ],
)
def test_what_is_too_deep_or_too_wide_loses_no_text(text):
    assert text_of(markdown_lines(text, 32)).count("Z") == 9


async def test_a_call_is_one_line_until_it_is_unfolded(demo):
    async with explore(demo, SMALL) as user:
        await user.open("fix the discount")
        assert "▸ bash pytest -q tests/test_cart.py  ✗ exit 1  502 ms" in user.screen
        assert "test_ten_percent_off" not in user.screen
        await user.press("j", "j", "j", "j", "space")
        assert "test_ten_percent_off" in user.screen


async def test_a_sub_agent_goes_by_its_task_and_is_one_key_away(root):
    parent = LogBuilder("parent")
    with parent.turn("delegate"):
        for task in ("Count the files", "Read the tests"):
            child = parent.sub_agent(task.replace(" ", "-"), task)
            child.title("You are a sub-agent")
            child.write(root)
            parent.use("subagent", {"description": task, "prompt": "Do it."}, "It is done.")
    async with explore(parent.write(root), SMALL) as user:
        assert user.listed == ["delegate"]
        await user.press("G", "k")
        assert "enter → sub-agent: Read the tests" in user.screen
        await user.press("enter")
        assert user.title == "Read the tests"
        await user.press("escape", "k", "enter")
        assert user.title == "Count the files"


async def test_a_turn_ends_with_where_its_time_went(root):
    log = LogBuilder("timed")
    with log.turn("go"), log.step():
        calls = [log.new_call(name, {}) for name in ("bash", "read", "ask_user_question")]
        log.wait(100)
        log.reply(calls=calls)
        log.start_call(calls[0])
        log.start_call(calls[1])
        log.add("approval/asked", {"id": "a", "toolName": "bash"})
        log.wait(400)
        log.add("approval/decided", {"id": "a", "outcome": "allowed-once"})
        log.wait(200)
        log.result(calls[0], "ran")
        log.result(calls[1], "read")
        log.start_call(calls[2])
        log.wait(500)
        log.result(calls[2], "yes")
    async with explore(log.write(root), SMALL) as user:
        await user.press("G")
        (spent,) = user.state.document.turn_times.values()
        assert spent == pytest.approx((100_000, 200_000, 900_000), abs=3000)
        assert re.search(r"20 min \d s: model 1 min 4\d s, tools 3 min 2\d s, waiting for you 15 min", user.screen)


async def test_a_second_result_is_shown_too(root):
    log = LogBuilder("raced")
    with log.turn("go"), log.step():
        call = log.new_call("bash", {"command": "deploy"})
        log.reply(calls=[call])
        log.start_call(call)
        log.result(call, "outcome unknown", error="TOOL_OUTCOME_UNKNOWN")
        log.result(call, "deployed after all")
    async with explore(log.write(root)) as user:
        await user.press("t")
        assert "TOOL_OUTCOME_UNKNOWN" in user.screen
        assert "deployed after all" in user.screen


async def test_a_filter_narrows_the_transcript_and_survives_the_way_to_the_table(demo):
    async with explore(demo, SMALL) as user:
        await user.open("fix the discount")
        await user.answer("f", "tool:bash")
        assert (user.screen.count("▸ bash"), user.screen.count("▸ ")) == (2, 2)
        await user.press("j", "t")
        assert user.types_shown == ["tool/call", "tool/result"] * 2
        assert "Run all the tests" in user.details
        await user.press("t", "escape")
        assert "All 24 tests pass" in user.screen


async def test_only_the_entries_in_sight_are_laid_out(root, monkeypatch):
    log, laid_out, render = LogBuilder("long"), set(), reading.render_entry
    for number in range(200):
        with log.turn(f"prompt {number}"):
            log.say(f"reply **{number}**")
    monkeypatch.setattr(reading, "render_entry", lambda row, *rest: laid_out.add(row.line) or render(row, *rest))
    async with explore(log.write(root), SMALL) as user:
        await user.press("G")
        assert "reply 199" in user.screen
        assert len(laid_out) < 40


async def test_the_transcript_keeps_the_place_and_the_marks(demo):
    async with explore(demo) as user:
        await user.press("e", "t")
        shown = user.text_of(user.ui.transcript)
        assert "Turn 1 aborted by the user" in shown
        assert "✗ Some of the agent's work" in shown
        await user.press("t")
        assert user.row.seq == 22
        await user.press("t", "G", "t")
        assert user.row.type == "turn/end"


async def test_the_transcript_shows_diffs_and_unfolds_reasoning(root):
    log = LogBuilder("talk")
    with log.turn("change it"):
        log.use("edit", {"file_path": "a.py", "old_string": "x = 1", "new_string": "x = 2"}, "edited")
        log.say("Changed.", reasoning="First a long thought that goes on and on and on, and then its conclusion.")
    async with explore(log.write(root), (120, 70)) as user:
        assert "-x = 1" in user.text_of(user.ui.transcript)
        assert "conclusion" not in user.text_of(user.ui.transcript)
        await user.press("G", "k", "space")
        assert "conclusion" in user.text_of(user.ui.transcript)


@pytest.mark.parametrize("word", ["thoughtword", "outputword"])
async def test_the_transcript_unfolds_and_scrolls_to_a_hit(root, word):
    filler = "".join(f"line {number}\n" for number in range(80))
    log = LogBuilder("folded")
    with log.turn("look"):
        log.use("bash", {"command": "ls"}, f"{filler}outputword here", reasoning=f"{filler}thoughtword here")
    async with explore(log.write(root)) as user:
        await user.press("g")
        assert word not in user.text_of(user.ui.transcript)
        await user.answer("/", word)
        assert f"{word} here" in user.text_of(user.ui.transcript)
        await user.press("space")
        assert f"{word} here" not in user.text_of(user.ui.transcript)


async def test_in_the_transcript_a_result_belongs_to_its_own_of_several_calls(root):
    log = LogBuilder("parallel")
    with log.turn("look"), log.step():
        calls = [log.new_call(name, {}) for name in ("first_tool", "second_tool")]
        log.reply(calls=calls)
        for call in calls:
            log.start_call(call)
        log.result(calls[0], "needle \ud83d")
        log.result(calls[1], "hay")
    async with explore(log.write(root), (120, 70)) as user:
        await user.press("t", "g")
        await user.answer("/", "needle")
        transcript = user.ui.transcript
        assert (
            user.state.document.index.row(user.state.document.entries.starts[transcript.cursor]).value["data"]["name"]
            == "first_tool"
        )
        first, second = user.text_of(transcript).split("▸ second_tool")
        assert "◆▾ first_tool" in first and not first.endswith("◆")
        assert "half-character" in first and "half-character" not in second
