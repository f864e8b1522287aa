import re
from pathlib import Path

from dsh_triage.tui.actions import Action
from dsh_triage.tui.keys import read_keymap
from screenshots.make import IN_CHINESE, VIEWS

PROJECT = Path(__file__).parents[2]
MANUAL = (PROJECT / "docs/reference/explorer.md").read_text(encoding="utf-8")


def test_the_manual_lists_every_action_with_its_keys():
    rows = re.findall(r"^\| `(\w+)` \|(.+)\| (.+) \|$", MANUAL, re.M)
    assert [(name, re.findall("`(.+?)`", keys), does) for name, keys, does in rows] == [
        (action.id, read_keymap({}).keys_of(action), action.help) for action in Action
    ]


def test_the_manual_shows_every_view():
    shown = set(re.findall(r"screenshots/([\w-]+)\.svg", MANUAL))
    saved = {path.stem for path in (PROJECT / "screenshots").glob("*.svg")}
    assert shown == set(VIEWS) == saved - IN_CHINESE.keys()
