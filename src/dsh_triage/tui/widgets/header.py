"""The top line: the store in use, and how its sessions are."""

from rich.cells import cell_len

from dsh_triage.text import plural
from dsh_triage.tui.lines import Line, spread, toned, width_of
from dsh_triage.tui.model.store import BADGES, PENDING, SOUND, STOPPED, StoreModel
from dsh_triage.tui.widgets.canvas import Canvas

_NAME = " dsh-triage  "
_LEAST_PATH_CELLS = 16


class Header(Canvas):
    def __init__(self, store: StoreModel, label: str) -> None:
        super().__init__()
        self._store = store
        self._label = label

    def paint(self, width: int, height: int) -> list[Line]:
        room = width - len(_NAME) - 2
        tallies = [self._tally(words) for words in (len(BADGES), 3, 1, 0)]
        # The root is always shown, so in the end the mildest counts give way.
        tallies += [tallies[-1][:kept] for kept in range(len(tallies[-1]) - 1, 0, -1)]
        least = min(cell_len(self._label), _LEAST_PATH_CELLS)
        tally = next((line for line in tallies if width_of(line) + least <= room), tallies[-1])
        # Of a long path, the end tells the most.
        label = self._label
        while len(label) > 1 and cell_len(label) > room - width_of(tally):
            label = "…" + label[2:]
        return [toned(spread(((_NAME, "key"), (label, "plain")), tally, width), "bar")]

    def _tally(self, words: int) -> Line:
        store, total = self._store, len(self._store.entries)
        count = f"scanning {total - store.tally[PENDING]}/{total}" if store.scanning else plural(total, "session")
        line = [(count + " ", "dim")]
        if store.faults:
            line.append((f" ✗ {plural(len(store.faults), 'store fault')} ", "error heading"))
        counted = [badge for badge in BADGES if store.tally[badge] and badge not in (SOUND, STOPPED)]
        for rank, badge in enumerate(counted):
            line.append((f" {badge.glyph} {store.tally[badge]} " + f"{badge.word} " * (rank < words), badge.tone))
        return tuple(line)
