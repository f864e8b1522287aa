"""Moving about in the tree, and what it lists."""

from dsh_triage.language import tr
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.model.outline import STORE_KEY
from dsh_triage.tui.model.state import ExplorerState, PaneId


class Browsing(Controller):
    def __init__(self, state: ExplorerState, shell: Shell, opening: Opening) -> None:
        super().__init__(state, shell)
        self._opening = opening

    def handlers(self) -> Handlers:
        return {
            Action.GENERATIONS: self._generations,
            Action.ATTENTION: self._attention,
            Action.OVERVIEW: self._overview,
            Action.FOLD: self._fold,
            Action.MARK: self._mark,
            Action.LEFT: self._left,
            Action.RIGHT: self._right,
        }

    def _generations(self) -> None:
        self._state.outline.all_generations ^= True
        self._opening.settle()

    def _attention(self) -> None:
        self._state.outline.attention_only ^= True
        self._opening.settle()
        self._state.pane = PaneId.TREE

    def _overview(self) -> None:
        self._state.outline.key = STORE_KEY
        self._opening.settle()
        self._state.pane = PaneId.DETAILS

    def _fold(self) -> None:
        state = self._state
        if state.pane is PaneId.TREE:
            if state.outline.node.can_fold:
                state.outline.fold()
        elif state.document and state.document.row is not None:
            state.document.toggle_run(state.document.row)

    def _mark(self) -> None:
        state, outline = self._state, self._state.outline
        node = outline.node
        if state.pane is not PaneId.TREE or not (node.entry or node.members):
            self._shell.say(tr("Choose a session in the list first."))
        elif node.entry:
            outline.mark([node.entry])
            self._shell.perform(Action.DOWN)
        else:
            outline.mark(filter(outline.matches, node.members))

    def _left(self) -> None:
        state, outline = self._state, self._state.outline
        if state.pane is not PaneId.TREE:
            state.pane = PaneId.TREE
        elif outline.node.can_fold and not outline.node.is_folded:
            outline.fold()
        else:
            outline.key = outline.node.parent
            self._opening.settle()

    def _right(self) -> None:
        state = self._state
        if state.pane is PaneId.TREE and state.outline.node.is_folded:
            state.outline.fold()
        elif state.pane is PaneId.TREE:
            state.enter_log()
