"""The actions that the bottom line offers, the most useful first, since a narrow screen shows only a few."""

from collections.abc import Iterator

from dsh_triage.analysis.state import State as SessionState
from dsh_triage.catalogue.kind import Fix
from dsh_triage.tui.actions import Action
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.state import PaneId, State

_Useful = Iterator[Action | tuple[Action, str]]


def useful_actions(state: State) -> Iterator[tuple[Action, str]]:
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


def _mending(state: State) -> _Useful:
    document, status = state.document, state.status
    if document and not document.file.in_store:
        return
    entry, problems = state.entry, document.marks.problems if document else []
    needs_repair = (not one.is_warning and one.kind.fix is not Fix.MOVE for one in problems)
    if state.outline.node.fault or any(needs_repair):
        yield Action.REPAIR
    elif entry and entry.archived:
        yield Action.REPAIR, "unarchive"
    elif entry is None and any(each.is_stuck for each in state.store.entries.values()):
        yield Action.REPAIR_ALL
    if entry and entry.needs_move:
        yield Action.MOVE
    if status and status.state.is_cut_off:
        yield Action.RESUME


def _in_tree(state: State) -> _Useful:
    yield from (Action.OPEN, Action.NEXT_PROBLEM, (Action.SEARCH, "find session"))
    if state.outline.narrowed_to:
        yield Action.BACK, "show all"
    yield from (*_mending(state), Action.SESSIONS)
    yield (Action.ATTENTION, "show all") if state.outline.attention_only else Action.ATTENTION
    yield from (Action.NEXT_DETOUR, Action.USAGE, Action.GENERATIONS, Action.GREP, Action.OVERVIEW, Action.DISK_USE)


def _on_board(state: State) -> _Useful:
    yield from (Action.OPEN, Action.BACK)
    if state.board and state.board.action is Action.USAGE:
        yield Action.USAGE, "regroup"
    yield from ((Action.SEARCH, "filter"), (Action.RIGHT, "sort"), (Action.FOLD, "reverse"))


def _in_overview(state: State) -> _Useful:
    if state.link:
        yield Action.OPEN
    if state.store.entries or state.store.faults:
        yield from (Action.BACK, *_mending(state), Action.NEXT_PROBLEM, Action.NEXT_DETOUR, Action.GREP)


def _in_log(state: State, document: Document) -> _Useful:
    is_live = state.is_stale or bool(state.status and state.status.state is SessionState.RUNNING)
    if document.search:
        yield Action.NEXT_HIT
    if document.following or is_live:
        yield Action.FOLLOW, "stop following" if document.following else "follow"
    if document.marks.problems:
        yield Action.NEXT_PROBLEM
    if document.marks.detour_starts:
        yield Action.NEXT_DETOUR
    yield from (*_mending(state), Action.EXPORT, (Action.BACK, _back_label(state, document)))
    if state.pane is PaneId.DETAILS:
        if state.link:
            yield Action.OPEN, "follow link"
        yield from ((Action.RIGHT, "next tab"), Action.COPY, Action.ZOOM)
        return
    if not document.search:
        yield Action.SEARCH
    if state.entry and len(state.entry.session.generations) > 1:
        yield Action.COMPARE
    if state.pane is PaneId.TRANSCRIPT:
        yield from ((Action.TRANSCRIPT, "table"), Action.FOLD)
    else:
        yield Action.TRANSCRIPT
    yield from (Action.FILTER, (Action.NEXT_PANE, "details"), Action.COPY)
    if not (document.following or is_live or document.file.member):
        yield Action.FOLLOW
    if document.file.in_store:
        yield from (Action.FORK, Action.REWIND)


def _back_label(state: State, document: Document) -> str:
    if state.way_back or state.zoomed or state.pane is PaneId.DETAILS:
        return "back"
    return "end search" if document.search else "lift filter" if document.filter else "sessions"
