"""The help page."""

from collections.abc import Iterator
from itertools import groupby

from dsh_triage.query.badges import BADGES
from dsh_triage.query.filters import TERMS
from dsh_triage.settings import settings_path
from dsh_triage.text import short_path
from dsh_triage.tui.actions import Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.views.parts import BLANK, heading

_KEY_CELLS = 14


def help_page(keys: Keymap) -> Iterator[Paragraph]:
    def item(name: str, tone: str, text: str) -> Paragraph:
        return Paragraph(text, label=((f" {name:<{_KEY_CELLS - 2}} ", tone),))

    for group, actions in groupby(Action, key=lambda action: action.group):
        yield heading(group)
        yield from (item(" ".join(keys.keys_of(action)), "key", action.help) for action in actions)
        yield BLANK
    yield heading("Marks")
    yield from (item(badge.glyph, badge.tone, f"{badge.word}: {badge.meaning}") for badge in BADGES)
    yield item("╭↻ ├↻ ╰↻", "detour", "in a log, the evidence of one detour")
    yield item("◆ •", "warning", "a search hit; the strip at the right of a log shows where the marks are in all of it")
    yield from (BLANK, heading("Filter terms (they stack; - before one excludes it)"))
    yield from (item(f"{name}:", "command", meaning) for name, meaning in TERMS.items())
    yield from (BLANK, Paragraph(f"Keys and the theme can be set in {short_path(settings_path())}", "dim"))
