import os

import pytest

from dsh_triage.log.writer import encode_row, pack_frame
from dsh_triage.system import durable
from tests.harness.model import Reply, bash
from tests.harness.recorder import Recorder
from tests.tui.driver import explore
from tests.tui.logs import LogBuilder


def one_turn(name, prompt="hello"):
    log = LogBuilder(name)
    with log.turn(prompt):
        log.say("hi")
    return log


def append(path, data):
    with open(path, "ab") as stream:
        stream.write(data)


@pytest.mark.dsh
@pytest.mark.slow
async def test_a_detour_appears_while_the_real_dsh_loops(root, tmp_path):
    (tmp_path / "work").mkdir()
    with Recorder(root.parent, tmp_path / "work") as dsh:
        dsh.run("live", "Say hello", "Hello.")
        dsh.wait_for_event("live", "turn/end")
        async with explore(root) as user:
            await user.press("G", "m o", "t")
            assert not user.state.document.marks.signals
            dsh.begin("live", "Find the rate", *[bash("echo no rate here")] * 4, Reply("Still", ending="stall"))
            await user.until(lambda: "╰↻" in user.text_of(user.ui.table))
            assert [signal.sub for signal in user.state.document.marks.signals] == ["repeat:bash"]
            await user.until(lambda: "● running 1" in user.text_of(user.ui.header))
            assert not user.state.document.marks.problems


async def test_a_half_written_frame_is_no_finding_and_old_bytes_are_not_read_again(root):
    log = one_turn("growing")
    path, known = log.write(root), len(log.events)
    with log.turn("more"):
        log.say("more it is")
    frame = pack_frame(b"".join(encode_row(event) + b"\n" for event in log.events[known:]))
    append(path, frame[:40])
    async with explore(path) as user:
        await user.events()
        assert [problem.code for problem in user.state.document.marks.problems] == ["torn-tail"]
        await user.press("m o")
        document = user.state.document
        assert not document.marks.problems
        with open(path, "r+b") as stream:
            stream.write(b"spoilt")
            stream.seek(0, os.SEEK_END)
            stream.write(frame[40:])
        await user.until(lambda: len(document.index) == len(log.rows))
        assert user.state.document is document
        assert not document.marks.problems
        assert user.row.seq == log.events[-1]["seq"]


async def test_a_replaced_or_truncated_log_is_read_again(root, tmp_path):
    path = one_turn("moving").write(root, compressed=False)
    async with explore(path) as user:
        await user.press("m o")
        await user.answer("/", "goodbye")
        durable.rename(one_turn("moving", "goodbye, at some length").write(tmp_path / "other", compressed=False), path)
        await user.until(lambda: user.state.document.search.rows and "goodbye, at some length" in user.screen)
        os.truncate(path, len(path.read_bytes().splitlines(keepends=True)[0]))
        await user.until(lambda: user.state.document.is_loaded and len(user.state.document.index) == 1)
        assert user.state.document.following


async def test_new_sessions_appear_in_the_tree(root):
    one_turn("first", "the first").write(root)
    async with explore(root) as user:
        await user.press("G")
        one_turn("second", "the second").write(root)
        await user.until(lambda: "the second" in user.listed)
        assert user.title == "the first"
