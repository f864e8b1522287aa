import random

import pytest
from rich.cells import cell_len

from dsh_triage.errors import TriageError
from dsh_triage.settings import Settings
from dsh_triage.tui.actions import Action
from dsh_triage.tui.keys import read_keymap
from dsh_triage.tui.lines import Paragraph, in_pieces, width_of, wrap
from dsh_triage.tui.screens.main import MainScreen
from dsh_triage.tui.widgets.canvas import Canvas
from tests.tui.driver import SMALL, WIDE, explore


async def test_remapped_keys_work_and_show_in_the_hints_and_the_help(demo):
    async with explore(demo, settings=Settings(keys={"next_problem": "ctrl+n,p"})) as user:
        assert "ctrl+n next problem" in user.screen
        await user.press("e")
        assert user.state.document is None
        await user.press("ctrl+n", "p")
        assert user.row.seq == 23
        await user.press("?", "a")
        assert all(action.help in user.dialog for action in Action)
        assert "ctrl+n" in user.dialog


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"nxt": "n"}, "no action nxt"),
        ({"zoom": "m", "copy": "m"}, "both zoom and copy"),
        ({"zoom": "ctrl-n"}, "zoom the key ctrl-n"),
    ],
)
def test_bad_key_settings_are_named(keys, complaint):
    with pytest.raises(TriageError, match=complaint):
        read_keymap(keys)


def test_a_key_can_be_written_as_the_help_shows_it():
    assert read_keymap({"quit": "esc"}).action_for("escape", None) is Action.QUIT
    read_keymap({action.id: ",".join(action.keys) for action in Action if action.keys})
    read_keymap({"zoom": "+", "copy": "alt+comma", "help": "question_mark", "quit": ","})


async def test_every_action_has_a_handler(demo):
    async with explore(demo) as user:
        assert {*user.ui.handlers, *user.ui.tree_pane.handlers()} == set(Action)


@pytest.mark.parametrize(("owner", "step"), [(MainScreen, "update"), (Canvas, "repaint"), (Canvas, "refresh")])
async def test_the_driver_sees_a_missing_repaint(demo, monkeypatch, owner, step):
    async with explore(demo, SMALL) as user:
        with monkeypatch.context() as broken:
            broken.setattr(owner, step, lambda *_, **__: None)
            await user.press("a")
            assert "all generations" not in user.screen
        await user.press("a", "a")
        assert "all generations" in user.screen


async def test_themes(demo):
    async with explore(demo, settings=Settings(theme="light")) as user:
        light = user.ui.header.render_line(0)
        await user.choose(Action.THEME)
        assert user.app.current_theme.dark
        assert user.ui.header.render_line(0) != light
        for theme in user.app.available_themes:
            user.app.theme = theme
            assert "Overview" in user.screen
    with pytest.raises(TriageError, match="theme pink"):
        async with explore(demo, settings=Settings(theme="pink")):
            pass


async def test_the_palette_runs_an_action(demo):
    async with explore(demo) as user:
        await user.pilot.press("ctrl+p", *"need attention")
        await user.press("enter")
        await user.until(lambda: user.state.outline.attention_only)


async def test_the_mouse(demo):
    async with explore(demo) as user:
        ui = user.ui
        await user.pilot.click(ui.tree_pane, (10, 3))
        await user.rest()
        assert user.title == "Resize the product photos"
        y = next(y for y, line in enumerate(user.lines_of(ui.table)) if "run_code Resize" in line)
        await user.pilot.double_click(ui.table, (30, y))
        assert (ui.table.active, user.row.type) == (True, "tool/result")
        await user.pilot.click(ui.details, (user.lines_of(ui.details)[0].index("JSON"), 0))
        assert '"type": "tool/result"' in user.details
        await user.pilot.click(ui.table, (ui.table.outer_size.width - 1, 1))
        assert user.row.line == 1
        await user.pilot.click(ui.footer, (user.text_of(ui.footer).index("help"), 0))
        assert ui.dialog.page.title == "Help"


async def test_the_mouse_does_nothing_behind_a_dialog_or_on_a_message(demo):
    async with explore(demo) as user:
        ui = user.ui
        await user.press("e", "m e")
        await user.pilot.click(ui.tree_pane, (10, 4))
        await user.press("escape")
        assert user.title == "Resize the product photos"
        await user.press("n")
        assert user.message
        await user.pilot.click(ui.footer, (user.lines_of(ui.footer)[-1].index("help"), 0))
        assert ui.dialog.page is None


@pytest.mark.slow
@pytest.mark.parametrize("size", [WIDE, SMALL, (12, 5)])
async def test_any_run_of_actions_leaves_every_line_as_wide_as_its_pane(demo, size):
    chance = random.Random(size[0])
    harmless = [action for action in Action if action not in (Action.QUIT, Action.PALETTE, Action.EXPORT)]
    async with explore(demo, size) as user:
        ui = user.ui
        for turn in range(400):
            action = chance.choice(harmless)
            if ui.dialog.page:
                ui.press(chance.choice(action.keys or ["escape"]), None)
            else:
                ui.perform(action)
            if ui.footer.prompt and not ui.dialog.page:
                await user.type(chance.choice(["tool", "is:error", "12", "文"]))
                ui.press("enter", None)
            if turn % 5 == 0:
                await user.rest()
                for pane in (ui.tree_pane, ui.table, ui.transcript, ui.details):
                    assert {cell_len(line) for line in user.lines_of(pane)} <= {pane.outer_size.width}
            if ui.footer.prompt or (ui.dialog.page and chance.random() < 0.5):
                ui.press("escape", None)


@pytest.mark.parametrize("text", ["plain words " * 500, "没有空格的中文" * 900, "👩‍👩‍👧 é́ ❤️ " * 400, "x" * 5000])
def test_wrapping_keeps_every_character_within_the_width(text):
    lines = [line for piece in in_pieces([Paragraph(text)]) for line in wrap(piece, 37)]
    assert max(map(width_of, lines)) <= 37
    assert "".join(part for line in lines for part, _ in line).replace(" ", "") == text.replace(" ", "")


def test_a_long_path_wraps_after_a_slash():
    lines = wrap(Paragraph("/home/dev/sessions/session.v4.jsonl"), 24)
    assert [line[-1][0] for line in lines] == ["/home/dev/sessions/", "session.v4.jsonl"]


def test_with_no_terminal_it_says_what_to_try(cli, root, demo):
    for arguments, advice in (((), "--demo"), ((root,), "no sessions in"), ((demo,), "dsh-triage check")):
        result = cli(*arguments)
        assert result.status == 2
        assert advice in result.err
