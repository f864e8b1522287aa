"""The actions that the bottom line offers, the most useful first, since a narrow screen shows only a few."""

from collections.abc import Iterator

from dsh_triage.analysis.standing import Standing
from dsh_triage.analysis.state import State as SessionState
from dsh_triage.language import tr
from dsh_triage.tui.actions import Action
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.marks import has_plan
from dsh_triage.tui.model.state import ExplorerState, PaneId

_Useful = Iterator[Action | tuple[Action, str]]


def useful_actions(state: ExplorerState) -> Iterator[tuple[Action, str]]:
    """Each with its label."""
    if state.pane is PaneId.TREE:
        useful = _in_tree(state)
    elif state.pane is PaneId.BOARD:
        useful = _on_board(state)
    elif state.document is None:
        useful = _in_overview(state)
    else:
        useful = _in_log(state, state.document)
    for each in useful:
        action, label = each if isinstance(each, tuple) else (each, each.hint)
        if state.keys.keys_of(action):
            yield action, label


def _repairs(state: ExplorerState) -> _Useful:
    document, status, entry, fault = state.document, state.status, state.entry, state.outline.node.fault
    if document and not document.file.in_store:
        return
    problems = document.marks.problems if document else [fault] if fault else []
    if any(has_plan(problem) and not problem.is_warning for problem in problems):
        yield Action.REPAIR
    elif entry and entry.archived:
        yield Action.REPAIR, tr("unarchive")
    if status and status.state.is_cut_off:
        yield Action.RESUME


def _of_the_store(state: ExplorerState) -> _Useful:
    store = state.store
    if store.faults or store.tally[Standing.FIXABLE] or store.tally[Standing.NEEDS_YOU]:
        yield from (Action.REPAIR_ALL, Action.NEXT_PROBLEM)


def _in_tree(state: ExplorerState) -> _Useful:
    outline = state.outline
    if state.marked:
        yield from (Action.MARK, Action.DELETE, Action.EXPORT, (Action.BACK, tr("unmark all")))
        return
    yield from (Action.OPEN, *_repairs(state), Action.SEARCH)
    if outline.narrowed_to or outline.attention_only:
        yield Action.BACK, tr("show all")
    yield from _of_the_store(state)
    if outline.node.entry or outline.node.members:
        yield Action.MARK


def _on_board(state: ExplorerState) -> _Useful:
    board = state.board
    assert board is not None
    yield from (Action.OPEN, Action.BACK)
    if board.tabs:
        yield Action.NEXT_PANE, board.tabs.names[(board.tabs.current + 1) % len(board.tabs.names)].lower()
    if board.action is Action.USAGE:
        yield Action.FILTER, tr("dates")
    yield Action.SEARCH if board.action is Action.SAID else (Action.SEARCH, tr("filter"))
    yield from ((Action.RIGHT, tr("sort")), (Action.FOLD, tr("reverse")))


def _in_overview(state: ExplorerState) -> _Useful:
    if state.link:
        yield Action.OPEN
    if state.store.entries or state.store.faults:
        yield from ((Action.BACK, tr("sessions")), *_repairs(state), *_of_the_store(state))


def _in_log(state: ExplorerState, document: Document) -> _Useful:
    yield from (*_repairs(state), (Action.BACK, _back_label(state, document)))
    if document.search:
        yield Action.NEXT_HIT
    if document.following:
        yield Action.FOLLOW, tr("stop following")
    elif state.is_stale or (state.status and state.status.state is SessionState.RUNNING):
        yield Action.FOLLOW
    if document.marks.problems:
        yield Action.NEXT_PROBLEM
    if document.marks.detour_starts:
        yield Action.NEXT_DETOUR
    if state.pane is PaneId.DETAILS:
        if state.link:
            yield Action.OPEN, tr("follow link")
        yield from ((Action.RIGHT, tr("next tab")), Action.COPY)
        return
    if state.pane is PaneId.TRANSCRIPT:
        yield from (Action.SEARCH, (Action.FOLD, tr("unfold")), (Action.TRANSCRIPT, tr("events")))
    else:
        yield from (Action.TRANSCRIPT, Action.SEARCH, Action.FILTER)


def _back_label(state: ExplorerState, document: Document) -> str:
    if state.way_back or state.zoomed or state.pane is PaneId.DETAILS:
        return tr("back")
    return tr("end search") if document.search else tr("lift filter") if document.filter else tr("sessions")
