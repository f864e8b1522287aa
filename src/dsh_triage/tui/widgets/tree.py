"""The tree of workspaces, sessions and generations."""

from dsh_triage.query.badges import badges_of
from dsh_triage.render.columns import cut
from dsh_triage.render.phrases import moment
from dsh_triage.text import safe_line
from dsh_triage.tui.lines import Line, fit, spread, width_of
from dsh_triage.tui.model.outline import STORE_KEY, Node
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.row_list import RowList

_AGES = ((365 * 86400, "y"), (30 * 86400, "mo"), (86400, "d"), (3600, "h"), (60, "m"))
_ROOM_FOR_IDS = 60


def age(milliseconds: int, now: float) -> str:
    seconds = now - milliseconds / 1000
    return next((f"{min(99, int(seconds // span))}{unit}" for span, unit in _AGES if seconds >= span), "now")


class Tree(RowList):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._store = host.state.store
        self._outline = host.state.outline
        self._lines: dict[int, Line] = {}
        self._lines_for: tuple[list[Node], int, float] = ([], 0, 0)

    @property
    def count(self) -> int:
        return len(self._outline.nodes)

    @property
    def cursor(self) -> int:
        return self._outline.position

    def put_cursor(self, position: int) -> None:
        self._outline.key = self._outline.nodes[position].key

    def heading(self, width: int) -> Line:
        return ("Sessions", "heading"), (" · all generations" if self._outline.all_generations else "", "dim")

    def note(self) -> Line:
        outline = self._outline
        limits = " · ".join(filter(None, ("problems only" if outline.attention_only else "", outline.narrowed_to)))
        if not limits:
            return ()
        count = sum(map(outline.matches, self._store.entries.values()))
        return (f"{count} of {len(self._store.entries)} · ", "plain"), (limits, "warning")

    def body(self, width: int, height: int) -> list[Line]:
        minute = self.state.setup.clock() // 60
        if self._lines_for[0] is not self._outline.nodes or self._lines_for[1:] != (width, minute):
            self._lines, self._lines_for = {}, (self._outline.nodes, width, minute)
        return self.rows(width, height, closing=self._why_empty())

    def _why_empty(self) -> Line:
        if self._outline.nodes[-1].key != STORE_KEY:
            return ()
        if not self._store.entries:
            return ((" There are no sessions here.", "dim"),)
        said = " No session matches" if self._outline.narrowed_to else " No session needs attention"
        return ((said + (" so far." if self._store.scanning else "."), "dim"),)

    def line_at(self, position: int, width: int) -> Line:
        if position not in self._lines:
            self._lines[position] = self._line(self._outline.nodes[position], width - 1)
        return self._lines[position]

    def point_at(self, x: int, y: int) -> None:
        super().point_at(x, y)
        if x < 2 and self.top + y == self.cursor and self._outline.node.can_fold:
            self._outline.fold(self._outline.key)

    def _line(self, node: Node, width: int) -> Line:
        is_folded = node.key in self._outline.folded
        if node.fault and node.fault.path:
            return (f"✗ {node.fault.code} ", "error heading"), (safe_line(node.fault.path.name), "error")
        if node.entry is None:
            arrow = "▸ " if is_folded else "▾ "
            label = node.label if width_of(((node.label, ""),)) <= width - 2 else "…" + node.label[3 - width :]
            return ((arrow, "dim"), (label, "heading")) if node.can_fold else (("≡ Overview", "plain"),)
        if node.is_generation:
            return self._generation(node, node.entry, width)
        first, *others = node.entry.badges
        when = f" {age(node.entry.time, self.state.setup.clock()):>3}"
        if width >= _ROOM_FOR_IDS:
            when = f"{'' if others else '  '} {moment(node.entry.time)[:16]}{when}"
        right = (*((f" {badge.glyph}", badge.tone) for badge in others), (when, "dim"))
        lead = "▸ " + node.lead[2:] if is_folded and node.can_fold else node.lead
        left: Line = ((lead, "frame"), (first.glyph + " ", first.tone))
        return spread((*left, *self._title(node.entry, width - width_of(left + right), width)), right, width)

    def _title(self, entry: SessionItem, room: int, width: int) -> Line:
        """The title, and the id too where there is room or where the title does not tell sessions apart."""
        title: Line = ((entry.title, "plain"),)
        if entry.title == entry.short_id or (width < _ROOM_FOR_IDS and self._store.titles[entry.title] == 1):
            return title
        name = " " + cut(
            entry.short_id, max(room - width_of(title) - 1, room * (3 if width < _ROOM_FOR_IDS else 2) // 4)
        )
        return (*fit(title, room - width_of(((name, ""),))), (name, "dim"))

    def _generation(self, node: Node, entry: SessionItem, width: int) -> Line:
        assert node.file is not None
        analysis = self._store.analyses.get(node.file)
        version = analysis.version if analysis and node.file.version is None else node.file.version
        role = "current" if node.file == entry.session.current else "superseded"
        left = (node.lead, "frame"), (f"v{'?' if version is None else version} ", "plain"), (role, "dim")
        return spread(
            left, (*((f" {badge.glyph}", badge.tone) for badge in badges_of(analysis)), ("    ", "dim")), width
        )
