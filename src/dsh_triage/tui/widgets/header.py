"""The top line: the store in use, and how its sessions are."""

from rich.cells import cell_len

from dsh_triage.query.badges import ARCHIVED, BADGES, PENDING, SOUND, STOPPED
from dsh_triage.text import plural, short_path
from dsh_triage.tui.lines import Line, spread, toned, width_of
from dsh_triage.tui.widgets.canvas import Canvas

_NAME = " dsh-triage  "
_LEAST_PATH_CELLS = 16


class Header(Canvas):
    def paint(self, width: int, height: int) -> list[Line]:
        setup = self.state.setup
        label = "temporary demo" if setup.is_demo else short_path(setup.selection.label)
        room = width - len(_NAME) - 2
        tallies = [self._tally(words) for words in (len(BADGES), 3, 1, 0)]
        # The root is always shown, so in the end the mildest counts give way.
        tallies += [tallies[-1][:kept] for kept in range(len(tallies[-1]) - 1, 0, -1)]
        least = min(cell_len(label), _LEAST_PATH_CELLS)
        tally = next((line for line in tallies if width_of(line) + least <= room), tallies[-1])
        # Of a long path, the end tells the most.
        while len(label) > 1 and cell_len(label) > room - width_of(tally):
            label = "…" + label[2:]
        return [toned(spread(((_NAME, "key"), (label, "plain")), tally, width), "bar")]

    def _tally(self, words: int) -> Line:
        store, total = self.state.store, len(self.state.store.entries)
        count = f"scanning {total - store.tally[PENDING]}/{total}" if store.scanning else plural(total, "session")
        line = [(count + " ", "dim")]
        if store.faults:
            line.append((f" ✗ {plural(len(store.faults), 'store fault')} ", "error heading"))
        counted = [badge for badge in BADGES if store.tally[badge] and badge not in (SOUND, STOPPED, ARCHIVED)]
        for rank, badge in enumerate(counted):
            word = f"{badge.word} " if rank < words else ""
            line.append((f" {badge.glyph} {store.tally[badge]} {word}", badge.tone))
        return tuple(line)
