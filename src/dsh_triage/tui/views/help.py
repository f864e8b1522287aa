"""Help: one small page for a newcomer, and all the rest behind it."""

from collections.abc import Iterator
from itertools import groupby

from dsh_triage.language import tr
from dsh_triage.query.filters import TERMS
from dsh_triage.render.columns import padded
from dsh_triage.settings import settings_path
from dsh_triage.text import short_path
from dsh_triage.tui.actions import Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.views.parts import BLANK, heading
from dsh_triage.tui.views.signs import SIGNS

_KEY_CELLS = 15
_FIRST_TO_KNOW = (
    Action.OPEN,
    Action.BACK,
    Action.NEXT_PANE,
    Action.MENU,
    Action.SEARCH,
    Action.REPAIR_ALL,
    Action.UNDO,
    Action.NEXT_PROBLEM,
    Action.TRANSCRIPT,
    Action.MARK,
    Action.QUIT,
)


def _item(name: str, tone: str, text: str) -> Paragraph:
    return Paragraph(text, label=((" " + padded(name, _KEY_CELLS), tone),))


def first_page(keys: Keymap) -> Iterator[Paragraph]:
    yield from (Paragraph(tr("Looking changes nothing. Every change shows its plan, and asks you first.")), BLANK)
    yield _item(f"{keys[Action.UP]} {keys[Action.DOWN]}", "key", tr("Choose a session or a line"))
    yield from (_item(keys[action], "key", action.help) for action in _FIRST_TO_KNOW)
    yield BLANK
    yield from (_item(f"{sign.glyph} {sign.word}", sign.tone, sign.meaning) for sign in SIGNS.values())


def all_keys_page(keys: Keymap) -> Iterator[Paragraph]:
    yield from (
        Paragraph(
            tr("Two keys that begin with {menu} are pressed one after the other.", menu=keys[Action.MENU]), "dim"
        ),
        BLANK,
    )
    for group, actions in groupby(Action, key=lambda action: action.group):
        yield heading(group)
        yield from (_item(", ".join(keys.keys_of(each)) or keys[each], "key", each.help) for each in actions)
        yield BLANK
    yield heading(tr("Signs in a session"))
    yield _item("✗", "error", tr("a problem"))
    yield _item("△", "warning", tr("a warning, which does not stop you"))
    yield _item("↻", "detour", tr("a detour; a bracket joins its events"))
    yield _item("◆ •", "warning", tr("a search hit; the strip at the right shows where these signs are in the log"))
    yield from (BLANK, heading(tr("Filter terms (they stack; - before one excludes it)")))
    yield from (_item(f"{name}:", "command", meaning) for name, meaning in TERMS.items())
    yield from (
        BLANK,
        Paragraph(tr("Keys and the theme can be set in {path}", path=short_path(settings_path())), "dim"),
    )
