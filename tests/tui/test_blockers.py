import pytest

from tests.blockers.homes import REGISTRY_FAULTS, outside_triage, small_home
from tests.harness.logs import newest_log, snapshot
from tests.tui.driver import SMALL, explore
from tests.tui.logs import LogBuilder


@pytest.fixture
def home(tmp_path):
    return small_home(tmp_path)


def badges(user):
    return {entry.id: [badge.name for badge in entry.badges] for entry in user.state.store.entries.values()}


async def until_all_is_well(user):
    await user.until(lambda: all(words == ["sound"] for words in badges(user).values()))


def lose_a_turn(home, name):
    """Its repair needs a loss to be allowed."""
    rows = home.add_session(name, turns=3).rows
    second, third = [at for at, row in enumerate(rows) if row["type"] == "turn/start"][1:]
    home.rewrite(name, rows[:second] + rows[third:])


async def test_a_blocker_is_counted_marked_at_its_row_explained_and_mended(home):
    home.select_model("two", "uninstalled", "big")
    async with explore(home.path, SMALL) as user:
        assert "⊗ 1 blocked" in user.text_of(user.ui.header)
        await user.press("o")
        assert "1 ⊗ provider-gone" in user.details
        await user.press("e")
        assert (user.state.entry.id, user.row.type) == ("two", "model/selection")
        assert "⊗" in next(line for line in user.lines_of(user.ui.table) if "model/selection" in line)
        for words in ("you cannot go on", "not set up here", "provider-gone", "r repair"):
            assert words in user.screen
        await user.press("y", "2")
        assert "provider-gone" in user.app.clipboard
        assert "No problems" not in user.details
        await user.press("r", "y", "escape")
        await until_all_is_well(user)
        await user.until(lambda: "✓ DSH opens this log" in user.screen)


async def test_a_blocker_comes_and_goes_with_its_folder_and_a_move_mends_it(home, tmp_path):
    async with explore(home.path, SMALL) as user:
        home.project.rename(tmp_path / "renamed")
        await user.until(lambda: badges(user)["one"] == ["blocked"])
        await user.press("e")
        assert "m v move" in user.screen
        assert "r repair" not in user.screen
        await user.press("r")
        await user.answer("M", str(tmp_path / "renamed"))
        await user.press("y")
        await until_all_is_well(user)


async def test_archived_is_a_state_that_only_a_repair_of_that_session_ends(home):
    home.archive("one")
    async with explore(home.path, SMALL) as user:
        assert badges(user)["one"] == ["archived"]
        await user.press("e")
        assert user.message == "No problem found."
        await user.press("R")
        assert not user.ui.dialog.page.choices
        await user.press("escape")
        await user.open("is:archived")
        assert "r unarchive" in user.screen
        await user.press("r", "y")
        await until_all_is_well(user)


async def test_a_broken_registry_heads_the_tree_and_is_mended_from_there(home):
    home.edit_registry(REGISTRY_FAULTS["no time"])
    async with explore(home.path, SMALL) as user:
        assert badges(user) == {"one": ["blocked"], "two": ["blocked"]}
        await user.press("g", "tab")
        assert "registry-broken" in user.details
        await user.press("r", "y")
        await until_all_is_well(user)
        assert not user.state.store.faults


@pytest.mark.slow
async def test_the_whole_store_is_rescued_by_cause_with_a_receipt(home):
    for number in range(6):
        home.add_session(f"copied-{number}")
    home.add_session("homeless", cwd=home.project / "gone")
    lose_a_turn(home, "holed")
    before = snapshot(home.path)
    async with explore(home.path, SMALL) as user:
        assert "R repair all" in user.screen
        await user.press("R")
        assert "→ 6 sessions can be repaired" in user.dialog
        assert "copied-0" not in user.dialog
        assert snapshot(home.path) == before
        await user.press("y")
        for words in ("6 repaired", "1 only with a loss", "(folder-gone)", "To take this back, press u"):
            assert words in user.dialog
        assert " --" not in user.dialog
        await user.press("escape", "R", "L")
        assert "1 session will lose" in user.lines_of(user.ui.dialog)[1]
        await user.press("y")
        await user.until(lambda: [name for name, words in badges(user).items() if words != ["sound"]] == ["homeless"])


async def test_repairing_all_is_undone_at_once_or_for_the_open_session(home):
    for name in ("first", "second", "third"):
        home.add_session(name)
    before = home.registry()
    async with explore(home.path) as user:
        await user.press("R", "y", "escape")
        await user.open("second")
        await user.press("u")
        assert "3 sessions: undo the repair" in user.dialog
        await user.press("O", "y", "escape", "u")
        assert "2 sessions: undo the repair" in user.dialog
        await user.press("y")
    assert [each["sessionIds"] for each in home.registry()["tables"]["workspaces"].values()] == [
        each["sessionIds"] for each in before["tables"]["workspaces"].values()
    ]


async def test_a_rescue_leaves_a_log_that_changed_after_its_plan_was_shown(home):
    lose_a_turn(home, "holed")
    async with explore(home.path) as user:
        await user.press("R", "L")
        log = newest_log(home.folder("holed"))
        log.write_bytes(log.read_bytes()[:-9])
        before = outside_triage(snapshot(home.path))
        await user.press("y")
        assert "seq-gap" in user.dialog
        assert outside_triage(snapshot(home.path)) == before


async def test_the_session_tab_follows_the_archive_mark(home):
    home.archive("one")
    async with explore(home.path) as user:
        await user.open("is:archived")
        await user.press("4")
        assert "web UI hides it" in user.details
        await user.press("r", "y", "escape")
        await until_all_is_well(user)
        assert "web UI hides it" not in user.details


async def test_a_session_that_was_opened_by_name_stays_open_after_a_move(home, tmp_path):
    home.project.rename(tmp_path / "renamed")
    async with explore(home.folder("one"), SMALL) as user:
        before = user.state.entry.session
        await user.answer("m v", str(tmp_path / "renamed"))
        await user.press("y", "escape")
        await user.until(lambda: before not in user.state.store.entries)
        await user.until(lambda: badges(user) == {"one": ["sound"]})
        await user.rest()
        assert user.state.entry.id == "one"


async def test_a_rescue_takes_in_the_relatives_of_a_session_that_was_opened_by_name(root):
    (parent := LogBuilder("parent")).title("Sound")
    child = LogBuilder("child", parentSession="parent")
    with child.turn("go"):
        child.add("plugin/unknown", {})
    child.write(root)
    async with explore(parent.write(root), SMALL) as user:
        await user.press("R")
        assert "plugin-event" in user.dialog
        await user.press("y")
        await user.until(lambda: not any(entry.is_stuck for entry in user.state.store.entries.values()))
