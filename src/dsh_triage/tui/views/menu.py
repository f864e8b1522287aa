"""What the menu offers."""

from collections.abc import Callable, Iterator
from functools import partial

from dsh_triage.language import tr
from dsh_triage.tui.actions import ON_SESSION, ON_STORE, Action
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page
from dsh_triage.tui.model.state import State
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.parts import heading


def menu_page(state: State, perform: Callable[[Action], None]) -> Page:
    lines, choices = [], []
    for title, actions in _sections(state):
        lines.append(heading(title))
        for action in actions:
            choices.append(Hint(action.letter, "", partial(perform, action)))
            lines.append(Paragraph(action.help, label=((f" {action.letter}  ", "key"),), target=choices[-1].run))
    return Page(tr("Menu"), lines, choices)


def _sections(state: State) -> Iterator[tuple[str, list[Action]]]:
    if entry := state.chosen:
        yield entry.title, [each for each in Action if each.group == ON_SESSION and _applies(each, entry)]
    yield ON_STORE, [each for each in Action if each.group == ON_STORE]


def _applies(action: Action, entry: SessionItem) -> bool:
    status, is_stored = entry.status, entry.session.directory is not None
    match action:
        case Action.REPAIR:
            return is_stored and (entry.checked is None or bool(entry.checked.problems) or entry.has_sick_generation)
        case Action.RESUME:
            return is_stored and bool(status and status.state.is_cut_off)
        case Action.FOLLOW:
            return not entry.session.current.member
        case Action.COMPARE:
            return len(entry.session.generations) > 1
    return is_stored or action in (Action.TURNS, Action.EXPORT)
