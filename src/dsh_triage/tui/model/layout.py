"""How the screen is shared between the panes."""

from dataclasses import dataclass

_LEAST_TREE_CELLS = 16
_LEAST_LOG_CELLS = 50
_LEAST_LINES = 4
_RESTING_TREE_CELLS = 26


@dataclass
class Layout:
    """A size that the user has chosen stays. Until then, the active pane gets the room."""

    chosen_tree: int | None = None
    chosen_details: int | None = None

    def tree_cells(self, width: int, *, is_active: bool) -> int:
        usual = min(80, width * 2 // 5) if is_active else max(_RESTING_TREE_CELLS, width // 5)
        wanted = usual if self.chosen_tree is None else self.chosen_tree
        return max(_LEAST_TREE_CELLS, min(wanted, width - _LEAST_LOG_CELLS))

    def details_lines(self, height: int, *, is_active: bool) -> int:
        """`height` is what the log and the details have together."""
        usual = height // 2 if is_active else height * 2 // 5
        wanted = usual if self.chosen_details is None else self.chosen_details
        return max(_LEAST_LINES, min(wanted, height - _LEAST_LINES))
