import pytest

from tests.harness.logs import newest_log, snapshot
from tests.repair.home.homes import REGISTRY_FAULTS, outside_triage, small_home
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
        assert "! needs you 1" in user.text_of(user.ui.header)
        await user.press("o")
        assert "not set up here" in user.details
        await user.press("e")
        assert (user.state.entry.id, user.row.type) == ("two", "model/selection")
        assert "✗" in next(line for line in user.lines_of(user.ui.table) if "model/selection" in line)
        for words in ("you cannot go on", "not set up here", "provider-gone", "r repair"):
            assert words in user.screen
        await user.press("y", "2")
        assert "provider-gone" in user.app.clipboard
        assert "No problems" not in user.details
        await user.press("r", "y", "escape")
        await until_all_is_well(user)
        await user.until(lambda: "DSH opens this log" in user.screen)


async def test_a_blocker_comes_and_goes_with_its_folder_and_a_move_mends_it(home, tmp_path):
    async with explore(home.path, SMALL) as user:
        home.project.rename(tmp_path / "renamed")
        await user.until(lambda: badges(user)["one"] == ["blocked"])
        await user.press("e")
        assert "r repair" in user.screen
        await user.answer("r", str(tmp_path / "renamed"))
        await user.press("y")
        await until_all_is_well(user)


async def test_archived_is_a_state_that_only_a_repair_of_that_session_ends(home):
    home.archive("one")
    async with explore(home.path, SMALL) as user:
        assert badges(user)["one"] == ["archived"]
        await user.press("e")
        assert user.message == "No problem found."
        await user.press("R")
        assert "There is nothing to repair." in user.dialog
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
async def test_one_key_repairs_asks_for_each_folder_and_is_one_change(home, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    for number in range(6):
        home.add_session(f"copied-{number}")
    for name in ("blog", "lost", "shop"):
        home.add_session(name, cwd=old / name)
    for name in ("blog", "shop"):
        (new / name).mkdir(parents=True)
    lose_a_turn(home, "holed")
    before = snapshot(home.path)
    async with explore(home.path, SMALL) as user:
        assert "Press R to repair" in user.screen
        await user.press("R")
        assert "Missing folder 1 of 3" in user.screen
        user.ui.footer.prompt.insert(f'"{new / "blog"}"')
        await user.press("enter", "enter")
        assert user.ui.footer.prompt.text == str(new / "shop")
        await user.press("enter")
        assert user.dialog.startswith("→ Repair 6 sessions")
        assert user.dialog.count("Move 1 session") == 2
        assert " --" not in user.dialog
        assert [choice.key for choice in user.ui.dialog.page.choices] == ["y", "n"]
        assert snapshot(home.path) == before
        await user.press("y")
        assert "10 of 12 sessions" in user.dialog
        assert sum(part.target is not None for part in user.ui.dialog.paragraphs) == 2
        await user.until(
            lambda: {name for name, words in badges(user).items() if words != ["sound"]} == {"lost", "holed"}
        )
        while "holed" not in str(user.ui.dialog.target.args[1]):
            await user.press("down")
        await user.press("enter")
        assert (user.state.entry.id, user.ui.dialog.page.choices[0].key) == ("holed", "L")
        await user.press("escape", "u", "y")
    logs = [
        {path: data for path, data in each.items() if "jsonl" in path.name} for each in (before, snapshot(home.path))
    ]
    assert outside_triage(logs[0]) == outside_triage(logs[1])


async def test_the_one_key_leaves_a_change_of_provider_to_a_yes_of_its_own(home):
    home.select_model("two", "uninstalled", "big")
    before = snapshot(home.path)
    async with explore(home.path, SMALL) as user:
        await user.press("R")
        assert "What is left is for you to decide" in user.dialog
        assert outside_triage(snapshot(home.path)) == outside_triage(before)
        await user.press("enter", "y")
        await until_all_is_well(user)


async def test_a_folder_that_is_skipped_does_not_go_along_with_the_one_above_it(home, tmp_path):
    home.add_session("outer", cwd=tmp_path / "old")
    home.add_session("inner", cwd=tmp_path / "old" / "inner")
    (tmp_path / "new").mkdir()
    async with explore(home.path) as user:
        await user.press("R")
        user.ui.footer.prompt.insert(str(tmp_path / "new"))
        await user.press("enter", "enter", "y")
    assert [home.rows(name)[0]["cwd"] for name in ("outer", "inner")] == [
        str(tmp_path.resolve() / "new"),
        str(tmp_path / "old" / "inner"),
    ]


async def test_repairing_all_is_undone_at_once_or_for_the_open_session(home):
    for name in ("first", "second", "third"):
        home.add_session(name)
    before = home.registry()
    async with explore(home.path) as user:
        await user.press("R", "y", "escape")
        await user.open("second")
        await user.press("u")
        assert all(words in user.dialog for words in ("Undo the repair", "(first)", "(second)", "(third)"))
        await user.press("O", "y", "escape", "u")
        assert "(third)" in user.dialog and "(second)" not in user.dialog
        await user.press("y")
    assert [each["sessionIds"] for each in home.registry()["tables"]["workspaces"].values()] == [
        each["sessionIds"] for each in before["tables"]["workspaces"].values()
    ]


async def test_repairing_all_leaves_a_log_that_changed_after_its_plan_was_shown(home):
    home.add_session("unlisted")
    async with explore(home.path) as user:
        await user.press("R")
        log = newest_log(home.folder("unlisted"))
        log.write_bytes(log.read_bytes()[:-9])
        before = outside_triage(snapshot(home.path))
        await user.press("y")
        assert "Nothing has been changed." in user.dialog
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


async def test_repairing_all_takes_in_the_relatives_of_a_session_that_was_opened_by_name(root):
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
