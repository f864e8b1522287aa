import os

import pytest

from dsh_triage.log.findings import Verdict
from tests.harness.logs import snapshot, write_log
from tests.harness.model import Reply
from tests.harness.recorder import Recorder
from tests.tui.driver import SMALL, explore
from tests.tui.logs import LogBuilder


def logs_in(root):
    return {path: data for path, data in snapshot(root).items() if "jsonl" in path.name}


@pytest.mark.slow
async def test_a_repair_shows_its_plan_asks_and_can_be_undone(own_demo, oracle):
    before = snapshot(own_demo.parent)
    async with explore(own_demo, SMALL) as user:
        await user.open("sqlalchemy")
        await user.press("r")
        assert "can be repaired" in user.dialog
        assert "{" not in user.dialog and ".jsonl" not in user.dialog
        await user.press("enter", "n")
        assert snapshot(own_demo.parent) == before
        original = logs_in(own_demo)

        await user.press("r", "y")
        assert "Repaired" in user.dialog
        await user.until(lambda: user.state.document.analysis and user.state.document.analysis.verdict is Verdict.OPENS)
        assert oracle.judge(user.state.entry.session.directory).opens

        await user.press("escape", "u", "y")
        assert logs_in(own_demo) == original
        await user.until(lambda: "DSH refuses this log" in user.screen)


async def test_loss_needs_a_yes_of_its_own(root):
    log = LogBuilder("holed")
    for prompt in ("first", "second", "third"):
        with log.turn(prompt):
            log.say("Done.")
    second, third = [at for at, row in enumerate(log.rows) if row["type"] == "turn/start"][1:]
    async with explore(write_log(root, log.rows[:second] + log.rows[third:])) as user:
        before = logs_in(root)
        await user.press("r", "y")
        assert logs_in(root) == before
        assert [choice.key for choice in user.ui.dialog.page.choices] == ["L", "b", "Q", "n"]
        await user.press("L", "y")
        await user.until(lambda: user.state.entry.analysis.verdict is Verdict.OPENS)


async def test_on_a_small_screen_the_loss_is_in_sight_before_the_yes(root):
    log = LogBuilder("holed")
    for prompt in ("first", "second", "third"):
        with log.turn(prompt):
            log.use("bash", {"command": "ls"}, "files")
    results = [at for at, row in enumerate(log.rows) if row["type"] == "tool/result"]
    async with explore(write_log(root, log.rows[: results[0]] + log.rows[results[1] + 3 :]), (80, 12)) as user:
        await user.press("r", "L")
        assert user.ui.dialog.extent()[1] < 1
        assert "already lost" in user.lines_of(user.ui.dialog)[1]
        assert "…" not in user.lines_of(user.ui.dialog)[-1]


async def test_the_wrapped_lines_of_a_plan_keep_their_indent(own_demo):
    async with explore(own_demo, SMALL) as user:
        await user.open("sqlalchemy")
        await user.press("r")
        _, _, *below, _ = user.lines_of(user.ui.dialog)
        assert len(below) >= len(user.ui.dialog.paragraphs)
        assert all(line[1:].startswith("   ") for line in below)


@pytest.mark.slow
async def test_a_session_is_quarantined_and_brought_back(own_demo):
    async with explore(own_demo) as user:
        await user.press("e", "r", "Q", "y", "escape")
        await user.until(lambda: "Resize the product photos" not in user.listed)
        await user.press("u", "y")
        await user.until(lambda: "Resize the product photos" in user.listed)


async def test_a_stray_file_is_set_aside_from_its_fault(root):
    stray = LogBuilder("sound").write(root).parents[1] / "old.jsonl"
    stray.write_text("{}\n")
    async with explore(root) as user:
        await user.press("g", "r", "y")
        assert not stray.exists()
        await user.until(lambda: not user.state.store.faults)


async def test_a_session_that_cannot_be_continued_says_why(own_demo):
    (own_demo.parent / "projects" / "orders-api").rmdir()
    async with explore(own_demo) as user:
        await user.open("staging migration")
        await user.press("m c")
        assert "folder-gone" in user.dialog
        assert not user.ui.dialog.page.choices


async def test_the_demo_does_not_start_dsh(demo):
    async with explore(demo, is_demo=True) as user:
        await user.open("staging migration")
        await user.press("m c")
        assert "spends your tokens" in user.dialog
        assert not user.ui.dialog.page.choices


@pytest.mark.slow
async def test_a_crashed_session_is_continued_through_dsh_after_a_yes(root, tmp_path, model):
    (tmp_path / "work").mkdir()
    dsh = Recorder(root.parent, tmp_path / "work")
    try:
        dsh.begin("cut", "Write the notes", Reply("Here are", ending="stall"))
        dsh.model.wait_for_stall()
        dsh.wait_for_event("cut", "user/message")
    finally:
        dsh.kill()
    model.queue("The notes are written.")
    async with explore(dsh.folder("cut")) as user:
        await user.press("m c")
        assert "spends your tokens" in user.dialog
        assert not model.requests
        await user.press("y")
        assert "✓ cut" in user.dialog
        await user.press("escape", "G", "t")
        assert "The notes are written." in user.text_of(user.ui.transcript)


@pytest.mark.slow
async def test_a_session_or_its_whole_project_is_moved_and_moved_back(root, tmp_path):
    (folder := tmp_path / "new place").mkdir()
    for name in ("one", "two"):
        log = LogBuilder(name, cwd=str(tmp_path / "old"))
        with log.turn(name):
            log.say("Done.")
        log.write(root)
    before = logs_in(root)

    def moved():
        return [
            entry.analysis.header.cwd == str(folder) for entry in user.state.store.entries.values() if entry.analysis
        ]

    async with explore(root, SMALL) as user:
        await user.open("one")
        await user.answer("m v", "nowhere")
        assert user.message == "nowhere is not a folder."
        await user.pilot.press("ctrl+u", *f"{tmp_path}{os.sep}ne", "tab")
        await user.press("enter", "y")
        await user.until(lambda: sorted(moved()) == [False, True] and user.state.entry)
        assert user.title == "one"
        await user.press("escape", "u", "y", "escape")
        assert logs_in(root) == before
        await user.until(lambda: moved() == [False, False] and user.state.entry)
        await user.answer("m v", str(folder))
        await user.press("A", "y")
        await user.until(lambda: moved() == [True, True])
