"""The top of the screen: the store in use, and how its sessions are."""

from rich.cells import cell_len

from dsh_triage.language import tr
from dsh_triage.text import short_path
from dsh_triage.tui.lines import Line, spread, toned, width_of, wrap
from dsh_triage.tui.model.state import PaneId
from dsh_triage.tui.views.overview import summary
from dsh_triage.tui.views.signs import tally_line
from dsh_triage.tui.widgets.canvas import Canvas, Host

_NAME = " dsh-triage  "
_LEAST_PATH_CELLS = 16


class HeaderBar(Canvas):
    """Where the list has the screen to itself, the summary of the overview stands above it."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._summary: list[Line] = []
        self._summary_for: object = None

    def repaint(self) -> None:
        state = self.state
        (width, height), is_due = state.size, state.shown == {PaneId.TREE} and not state.zoomed
        if self._summary_for != (version := (is_due, state.size, state.store.revision, state.store.scanning)):
            lines = [((" ", "plain"), *line) for part in summary(state) for line in wrap(part, max(4, width - 2))]
            self._summary, self._summary_for = lines[: height // 3] if is_due else [], version
            self.styles.height = 1 + len(self._summary)
        super().repaint()

    def paint(self, width: int, height: int) -> list[Line]:
        setup = self.state.setup
        label = tr("temporary demo") if setup.is_demo else short_path(setup.selection.label)
        room, tally = width - len(_NAME) - 2, self._tally(with_words=True)
        if width_of(tally) + min(cell_len(label), _LEAST_PATH_CELLS) > room:
            tally = self._tally(with_words=False)
        # Of a long path, the end tells the most.
        while len(label) > 1 and cell_len(label) > room - width_of(tally):
            label = "…" + label[2:]
        return [toned(spread(((_NAME, "key"), (label, "plain")), tally, width), "bar"), *self._summary]

    def _tally(self, *, with_words: bool) -> Line:
        store = self.state.store
        if store.scanning:
            total = len(store.entries)
            return ((tr("scanning {done}/{total}", done=total - store.tally[None], total=total) + " ", "dim"),)
        return () if self._summary else tally_line(store.tally, with_words=with_words)
