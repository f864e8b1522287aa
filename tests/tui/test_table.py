import pytest

from dsh_triage.render.phrases import moment
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.work import streaming
from dsh_triage.tui.work.indexing import index_log
from tests.tui.driver import SMALL, WIDE, explore
from tests.tui.logs import LogBuilder


def long_log(turns, bad_after=None):
    log = LogBuilder("long")
    for number in range(turns):
        with log.turn(f"prompt {number}"):
            log.say("ok")
        if number == bad_after:
            log.add("plugin/unknown", {})
    return log


def rows_of(user):
    return user.lines_of(user.ui.table)[2:-1]


async def test_a_jump_leaves_rows_in_sight_on_both_sides(root):
    async with explore(long_log(9).write(root)) as user:
        await user.events()
        await user.answer(":", f"line {len(rows_of(user))}")
        at = next(at for at, line in enumerate(rows_of(user)) if "▌" in line)
        assert 5 <= at < len(rows_of(user)) - 5


async def test_a_bad_last_row_is_seen_to_be_the_last(root):
    async with explore(long_log(9, bad_after=8).write(root), SMALL) as user:
        *_, bad, end = rows_of(user)
        assert "plugin/unknown" in bad
        assert "end of the log" in end


async def test_a_damaged_row_says_its_fault_once_and_leaves_the_columns_narrow(tmp_path):
    (tmp_path / "empty.log").touch()
    async with explore(tmp_path / "empty.log", SMALL) as user:
        assert user.text_of(user.ui.table).count("the file is empty") == 1
        assert user.lines_of(user.ui.table)[1].index("#") < 10


async def test_a_long_type_keeps_its_end_in_the_table_and_is_whole_in_the_details(root):
    log = long_log(1)
    log.add("session-log-deepseek/delivery-accepted", {"throughSeq": 1})
    async with explore(log.write(root), SMALL) as user:
        await user.events()
        await user.press("G")
        assert "…/delivery-accepted" in user.text_of(user.ui.table)
        assert "session-log-deepseek/delivery-accepted " in user.text_of(user.ui.details)


@pytest.mark.slow
async def test_the_end_key_keeps_to_the_end_while_the_log_is_read(root, monkeypatch):
    monkeypatch.setattr(streaming, "NEWS_SECONDS", 0)
    async with explore(long_log(2000).write(root)) as user:
        await user.events()
        file = user.state.document.file
        sent = []
        index_log(file, False, sent.append)
        news = [part for parts in sent if isinstance(parts, list) for part in parts]
        assert len(news) > 3
        for keys, is_at_end in (("G", True), ("Gk", False), ("tG", True)):
            user.state.show(document := Document(file, lambda _: 0, following=False))
            document.take(news[0])
            document.take(news[1])
            await user.type(keys)
            for more in news[2:]:
                document.take(more)
            assert (document.row == len(document.index) - 1) is is_at_end


async def test_rows_scroll_sideways_as_far_as_they_go_and_back(root):
    log = LogBuilder("wide")
    with log.turn("汉字" * 30 + " the far end"):
        log.say("ok")
    async with explore(log.write(root), SMALL) as user:
        await user.events()
        assert "far end" not in user.text_of(user.ui.table)
        await user.press(*"llllllll")
        assert "the far end" in user.text_of(user.ui.table)
        while user.ui.table.active:
            await user.press("h")
        await user.press("l")
        assert "user/message" in user.text_of(user.ui.table)


@pytest.mark.parametrize("size", [WIDE, (200, 40)])
async def test_times_have_their_dates(root, size):
    log = long_log(1)
    log.wait(3 * 86400)
    log.title("later")
    first, last = (moment(event["time"]) for event in (log.events[0], log.events[-1]))
    async with explore(log.write(root), size) as user:
        await user.events()
        assert first[5:10] in user.text_of(user.ui.table)
        await user.press("G")
        assert last[5:10] in user.text_of(user.ui.table)
