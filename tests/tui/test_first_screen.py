"""What a newcomer sees and does first."""

import pytest

from dsh_triage.commands import repair
from dsh_triage.render.report import Report, line
from dsh_triage.settings import Settings
from dsh_triage.store.archive import sessions_in_archive
from dsh_triage.store.home_files import PATCH_FILE
from dsh_triage.tui.actions import Action, half_width
from dsh_triage.tui.keys import read_keymap
from dsh_triage.tui.model.state import PaneId
from dsh_triage.tui.views.menu import palette_page
from tests.detours.test_apply import ENDLESS, OFFICIAL, prepare
from tests.store.test_database import take_over
from tests.tui.driver import SMALL, explore
from tests.tui.logs import LogBuilder


def talk(name):
    log = LogBuilder(name)
    with log.turn(f"about {name}"):
        log.say("done")
    return log


async def test_a_small_screen_says_whether_dsh_starts_how_the_sessions_are_and_what_to_press(demo):
    async with explore(demo, SMALL) as user:
        _, starts, counts, step = (each.strip() for each in user.lines_of(user.ui.header))
        assert starts.startswith("✓ DSH should start")
        assert counts == "23 sessions  ! needs you 1  ✗ fixable 7  ✓ fine 15"
        assert step.startswith("→ Press R to repair.")
        await user.press("?")
        assert user.ui.dialog.extent() == (0, 1)


async def test_a_home_without_sessions_that_does_not_start_says_so_and_is_repaired(root):
    patch = root.parent / PATCH_FILE
    patch.write_text("[]\n- id: tool-fs\n  disabled: true\n")
    async with explore(root, SMALL) as user:
        assert user.details.startswith("✗ DSH does not start, because")
        await user.press("R", "y", "escape")
        await user.until(lambda: user.details.startswith("✓ DSH should start"))
    assert "tool-fs" in patch.read_text()


async def test_the_first_screen_says_what_the_database_hides(root):
    talk("seen").write(root)
    take_over(root, "unseen")
    async with explore(root, SMALL) as user:
        assert "DSH keeps 1 session in its SQLite database" in user.text_of(user.ui.header)


async def test_a_suggested_setting_is_applied_from_the_menu(root):
    patch = prepare(root.parent, "[]\n", OFFICIAL, [ENDLESS])
    async with explore(root, SMALL) as user:
        await user.press("G", "m a")
        assert "maxTokens" in user.dialog
        assert patch.read_text() == "[]\n"
        await user.press("y")
    assert "maxTokens" in patch.read_text()


def pretend_to_rehearse(selection, say):
    say("first start")
    (selection.store.home / "rehearsed").touch()
    return Report(blocks=[line("DSH started and answered.")])


async def test_the_start_is_tested_only_after_a_yes(root, monkeypatch):
    monkeypatch.setattr(repair, "for_home", pretend_to_rehearse)
    async with explore(root, SMALL) as user:
        await user.press("s")
        assert "runs the code of your plugins" in user.dialog
        await user.press("n")
        assert not (root.parent / "rehearsed").exists()
        await user.press("s", "y")
        assert "DSH started and answered." in user.dialog


async def test_a_healthy_session_opens_as_its_conversation_and_a_broken_one_at_its_problem(demo):
    async with explore(demo, SMALL) as user:
        for words, pane in (
            ("fix the discount", PaneId.TRANSCRIPT),
            ("resize", PaneId.TABLE),
            ("coupons", PaneId.TRANSCRIPT),
        ):
            await user.open(words)
            assert user.state.pane is pane


async def test_sub_agents_fold_under_their_parent_even_a_missing_one(root):
    parent, missing = talk("parent"), talk("missing")
    for above, name in ((parent, "one"), (parent, "two"), (missing, "three")):
        above.sub_agent(name, f"Task {name}").write(root)
    parent.write(root)
    async with explore(root, SMALL) as user:
        assert user.listed == ["about parent"]
        assert "1 sub-agent of a missing session, missing" in user.screen
        await user.answer("/", "about parent")
        await user.press("down", "enter")
        assert sorted(user.listed) == ["Task one", "Task two", "about parent"]
        await user.press("/", "ctrl+u")
        await user.type("three")
        assert user.listed == ["Task three"]


@pytest.mark.slow
async def test_marked_sessions_are_exported_and_deleted_together(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("one", "two", "three"):
        talk(name).write(root)
    async with explore(root, SMALL) as user:
        await user.press("down", "x", "G", "x")
        (kept,) = set(user.listed) - {entry.title for entry in user.state.marked}
        assert "2 marked sessions" in user.screen
        await user.press("m e", "z", "enter", "escape")
        assert len(sessions_in_archive(tmp_path / "sessions.zip")) == 2
        await user.press("m d", "y")
        await user.until(lambda: user.listed == [kept])
        await user.press("u", "y", "escape")
        await user.until(lambda: len(user.listed) == 3)
        assert not user.state.marked


async def test_keys_of_version_1_keep_working_and_win_over_new_defaults(demo):
    keys = {"export": "m", "disk_use": "x", "said": "R", "help": "question_mark", "zoom": "dollar_sign"}
    async with explore(demo, settings=Settings(keys=keys)) as user:
        await user.press("e", "m")
        assert user.ui.dialog.page.title.startswith("Export")
        await user.press("escape", "$")
        assert user.state.zoomed
        assert user.state.keys[Action.REPAIR_ALL] == user.state.keys[Action.MENU] == "ctrl+p"


def test_every_action_that_version_1_could_name_is_still_there():
    names = """
        next_problem previous_problem next_detour previous_detour attention overview search next_hit previous_hit
        filter grep go_to sessions live usage files said repair repair_all move resume undo export copy copy_path fork
        rewind delete disk_use transcript fold follow reload generations compare tab_details tab_findings tab_json
        tab_session zoom tree_wider tree_narrower details_taller details_shorter theme open back next_pane
        previous_pane down up left right page_down page_up top bottom next_turn previous_turn help palette quit
    """
    assert set(names.split()) <= {action.id for action in Action}


def test_no_two_actions_share_a_key_or_a_letter_of_the_menu():
    for keys in ([key for each in Action for key in each.keys], [each.letter for each in Action if each.letter]):
        assert len(keys) == len(set(keys))


def test_full_width_keys_are_the_keys_that_were_pressed():
    assert "".join(map(half_width, "？／：ｍＲ￥、１")) == "?/:mR$/1"
    assert read_keymap({}).action_for("fullwidth_question_mark", "？") is Action.HELP


async def test_full_width_keys_choose_in_a_page_but_stay_as_they_are_in_a_search(demo):
    async with explore(demo) as user:
        for character in "ｅｍｅ":
            user.ui.press(character, character)
        assert user.ui.dialog.page.title.startswith("Export")
        await user.press("escape")
        for character in "／，ａ":
            user.ui.press(character, character)
        assert user.ui.footer.prompt.text == "，ａ"


def test_the_palette_finds_a_chinese_word_within_a_sentence(monkeypatch):
    monkeypatch.setattr(Action.UNDO, "help", "撤销一次更改")
    chosen = []
    (found,) = palette_page(read_keymap({}), "更改", chosen.append).paragraphs
    found.target()
    assert chosen == [Action.UNDO]
