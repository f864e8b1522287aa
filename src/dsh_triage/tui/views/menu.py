"""What the menu and the command palette offer."""

from collections.abc import Callable, Iterator
from functools import partial

from dsh_triage.language import english, tr, trn
from dsh_triage.render.columns import padded
from dsh_triage.tui.actions import ON_SESSION, ON_STORE, Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.parts import heading

_KEY_CELLS = 11


def menu_page(state: ExplorerState, perform: Callable[[Action], None]) -> Page:
    lines, choices = [], []
    for title, actions in _sections(state):
        lines.append(heading(title))
        for action, text in actions.items():
            choices.append(Hint(action.letter, "", partial(perform, action)))
            lines.append(Paragraph(text, label=((f" {action.letter}  ", "key"),), target=choices[-1].run))
    return Page(tr("Menu"), lines, choices)


def palette_page(keys: Keymap, typed: str, perform: Callable[[Action], None]) -> Page:
    """The actions that have all the words, in the user's language or in English."""
    lines = []
    for action in Action:
        about = " ".join((action.help, action.hint, english(action.help), action.id)).casefold()
        if action is not Action.PALETTE and all(word in about for word in typed.casefold().split()):
            key = padded("".join(keys.keys_of(action)[:1]), _KEY_CELLS)
            lines.append(Paragraph(action.help, label=((key, "key"),), target=partial(perform, action)))
    return Page(tr("All actions"), lines or [Paragraph(tr("No action has these words."), "dim")], is_tall=True)


def _sections(state: ExplorerState) -> Iterator[tuple[str, dict[Action, str]]]:
    if marked := state.marked:
        title = trn("{count} marked session", "{count} marked sessions", len(marked))
        yield title, {Action.EXPORT: tr("Export them as one ZIP"), Action.DELETE: tr("Delete them")}
    elif entry := state.chosen:
        yield entry.title, {each: each.help for each in Action if each.group == ON_SESSION and _applies(each, entry)}
    yield ON_STORE, {each: each.help for each in Action if each.group == ON_STORE}


def _applies(action: Action, entry: SessionItem) -> bool:
    status, is_stored = entry.status, entry.session.directory is not None
    match action:
        case Action.REPAIR:
            return is_stored and (entry.checked is None or bool(entry.checked.problems) or entry.has_sick_generation)
        case Action.RESUME:
            return is_stored and bool(status and status.state.is_cut_off)
        case Action.APPLY_SETTING:
            return is_stored and bool(entry.suggested_settings)
        case Action.FOLLOW:
            return not entry.session.current.member
        case Action.COMPARE:
            return len(entry.session.generations) > 1
    return is_stored or action in (Action.TURNS, Action.EXPORT)
