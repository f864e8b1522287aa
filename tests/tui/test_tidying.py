import pytest

from tests.changes.homes import contents
from tests.operations.projects import Agent
from tests.operations.stories import in_view, story, texts_of
from tests.tui.driver import SMALL, explore

pytestmark = pytest.mark.slow


async def test_fork_and_rewind_go_by_the_row_under_the_cursor(root):
    log = story()
    async with explore(log.write(root).parents[2], SMALL) as user:
        await user.open("cart")
        await user.answer(":", str(log.seqs[2]["result-a"]))
        await user.press("m w", "G", "enter")
        assert all(words in user.screen for words in ('"result-2a"', "not rolled back"))
        await user.press("y", "escape")
        assert in_view(root.parent, "story") == texts_of(1, 2, 3) - {"result-2a"}

        await user.until(lambda: len(user.state.document.index) > len(log.rows))
        await user.answer(":", str(log.seqs[1]["answer"]))
        await user.press("m w", "enter", "y", "escape")
        assert in_view(root.parent, "story") == texts_of(1)
        await user.press("t", "G")
        await user.until(lambda: "no longer sees what followed turn 1" in user.screen)
        await user.press("t")

        await user.answer(":", str(log.seqs[3]["prompt"]))
        await user.press("m f")
        assert "Fork turns 1 to 3" in user.dialog
        await user.press("y", "escape")
        await user.until(lambda: "The cart (1)" in user.listed)


async def test_delete_asks_and_is_for_good_only_after_a_plan_of_its_own(root):
    story().write(root)
    before = contents(root.parent)
    async with explore(root, SMALL) as user:
        await user.open("cart")
        await user.press("m d", "y", "escape")
        await user.until(lambda: not user.listed)
        await user.press("u", "y", "escape")
        assert contents(root.parent) == before

        await user.until(lambda: user.listed)
        await user.open("cart")
        await user.press("m d", "F")
        assert "cannot be undone" in user.lines_of(user.ui.dialog)[1]
        await user.press("y")
        assert "To take this back" not in user.dialog
    assert not list(root.parent.rglob("*.zstd"))


async def test_the_demo_has_something_to_clean(own_demo):
    async with explore(own_demo, SMALL) as user:
        await user.press("m z")
        assert "older logs" in user.screen
        await user.press("c", "O")
        assert all(words in user.screen for words in ("1 checkpoint", "1 older log", "left alone"))
        await user.press("y")
        assert "Freed" in user.dialog
    assert len(list(own_demo.glob("*/*/session.v3*"))) == 1  # The one that has no newer log.


async def test_files_are_put_back_and_a_damaged_session_is_handed_over(root, tmp_path):
    agent = Agent(tmp_path.resolve() / "project")
    agent.log.title("The cart")
    with agent.log.turn("Go."):
        agent.write("made.py", "x = 1\n")
    agent.log.write(root)
    damaged = story("damaged", agent.folder)
    damaged.title("Damaged")
    damaged.events[0]["type"] = "plugin/unknown"
    damaged.write(root)
    async with explore(root, SMALL) as user:
        await user.open("cart")
        await user.press("m w", "down", "enter")
        assert "made.py is set aside" in user.dialog
        await user.press("y", "escape")
        assert not (agent.folder / "made.py").exists()
        await user.open("Damaged")
        await user.press("m f", "b")
        assert "3 prompts" in user.dialog
        await user.press("y", "escape")
        await user.until(lambda: "Damaged (1)" in user.listed)
