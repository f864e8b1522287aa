"""The tree of workspaces, sessions and generations."""

from collections.abc import Callable

from rich.cells import cell_len

from dsh_triage.language import tr, trn
from dsh_triage.query.badges import ARCHIVED, FAILED, INTERRUPTED, LOOPING, WAITING, verdict_badge
from dsh_triage.render.columns import cut, widest
from dsh_triage.render.phrases import moment
from dsh_triage.tui.lines import Line, Span, fit, spread, width_of
from dsh_triage.tui.model.marks import glyph_of, tone_of
from dsh_triage.tui.model.outline import SEARCH_KEY, STORE_KEY, OutlineNode
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.signs import sign_of
from dsh_triage.tui.widgets.canvas import Host
from dsh_triage.tui.widgets.row_list import RowList

_AGES: tuple[tuple[int, Callable[[int], str]], ...] = (
    (365 * 86400, lambda count: tr("{count}y", count=count)),
    (30 * 86400, lambda count: tr("{count}mo", count=count)),
    (86400, lambda count: tr("{count}d", count=count)),
    (3600, lambda count: tr("{count}h", count=count)),
    (60, lambda count: tr("{count}m", count=count)),
)
_AGE_CELLS = 1 + widest(words(10) for _, words in _AGES)
_ROOM_FOR_WORDS, _ROOM_FOR_IDS = 40, 90
_LEAST_ID_CELLS = 8
_WORTH_A_WORD = (WAITING, INTERRUPTED, FAILED, LOOPING, ARCHIVED)


def age(milliseconds: int, now: float) -> str:
    seconds = now - milliseconds / 1000
    return next((words(min(99, int(seconds // span))) for span, words in _AGES if seconds >= span), tr("now"))


def _word_for(entry: SessionItem) -> Span:
    """What stops it; else its finer state, if that is of note."""
    if entry.is_stuck:
        sign = sign_of([entry.standing])
        return sign.word, sign.tone
    return next(((badge.word, badge.tone) for badge in _WORTH_A_WORD if badge in entry.badges), ("", "dim"))


class Tree(RowList):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._store = host.state.store
        self._outline = host.state.outline
        self._lines: dict[int, Line] = {}
        self._lines_for: tuple[list[OutlineNode], int, float] = ([], 0, 0)

    @property
    def count(self) -> int:
        return len(self._outline.nodes)

    @property
    def cursor(self) -> int:
        return self._outline.position

    def put_cursor(self, position: int) -> None:
        self._outline.key = self._outline.nodes[position].key

    def heading(self, width: int) -> Line:
        return (tr("Sessions"), "heading"), (f" · {tr('all generations')}" * self._outline.all_generations, "dim")

    def note(self) -> Line:
        outline = self._outline
        if marked := outline.marked:
            return ((trn("{count} marked session", "{count} marked sessions", len(marked)), "hit"),)
        limits = " · ".join(filter(None, (tr("problems only") if outline.attention_only else "", outline.narrowed_to)))
        if not limits:
            return ()
        count, total = sum(map(outline.matches, self._store.entries.values())), len(self._store.entries)
        return (tr("{count:,} of {total:,}", count=count, total=total) + " · ", "plain"), (limits, "warning")

    def body(self, width: int, height: int) -> list[Line]:
        minute = self.state.setup.clock() // 60
        if self._lines_for[0] is not self._outline.nodes or self._lines_for[1:] != (width, minute):
            self._lines, self._lines_for = {}, (self._outline.nodes, width, minute)
        return self.rows(width, height, closing=self._why_empty())

    def _why_empty(self) -> Line:
        if self._outline.nodes[-1].key != STORE_KEY:
            return ()
        if not self._store.entries:
            return ((" " + tr("There are no sessions here."), "dim"),)
        return (
            (" " + (tr("No session matches so far.") if self._store.scanning else tr("No session matches.")), "dim"),
        )

    def line_at(self, position: int, width: int) -> Line:
        if position not in self._lines:
            self._lines[position] = self._line(self._outline.nodes[position], width - 1)
        return self._lines[position]

    def point_at(self, x: int, y: int) -> None:
        super().point_at(x, y)
        if x < 2 and self.top + y == self.cursor and self._outline.node.can_fold:
            self._outline.fold()

    def _line(self, node: OutlineNode, width: int) -> Line:
        if node.fault:
            return ((f"{glyph_of(node.fault)} {node.fault.kind.summary}", tone_of(node.fault)),)
        if node.key == SEARCH_KEY:
            return (("→ " + tr("Show the messages with “{words}”", words=self._outline.narrowed_to), "link"),)
        if node.entry is None:
            return self._group(node, width) if node.can_fold else (("≡ " + tr("Overview"), "plain"),)
        if node.is_generation:
            return self._generation(node, node.entry, width)
        entry, sign, (word, tone) = node.entry, sign_of([node.entry.standing]), _word_for(node.entry)
        when = age(entry.time, self.state.setup.clock())
        when = " " * max(1, _AGE_CELLS - cell_len(when)) + when
        if width >= _ROOM_FOR_IDS:
            when = f" {moment(entry.time)[:16]}{when}"
        right = ((f" {word}" if word and width >= _ROOM_FOR_WORDS else "", tone), (when, "dim"))
        lead = ("* ", "hit") if self._outline.is_marked(entry) else ("▸ " if node.is_folded else "  ", "frame")
        left: Line = (lead, (node.lead[2:], "frame"), (sign.glyph + " ", sign.tone))
        return spread((*left, *self._title(entry, width - width_of(left + right), width)), right, width)

    def _group(self, node: OutlineNode, width: int) -> Line:
        """A folded one has the sign of its most urgent session."""
        sign = sign_of(entry.standing for entry in node.members)
        is_marked = node.is_folded and any(map(self._outline.is_marked, node.members))
        lead: Line = (("* ", "hit") if is_marked else (node.lead[:2], "frame"), (node.lead[2:], "frame"))
        lead += (("▸ ", "dim"), (sign.glyph + " ", sign.tone)) if node.is_folded else (("▾ ", "dim"),)
        if node.parent != STORE_KEY:
            return (*lead, (node.label, "dim"))
        return (*lead, (cut(node.label[::-1], width - width_of(lead))[::-1], "heading"))

    def _title(self, entry: SessionItem, room: int, width: int) -> Line:
        """The title, and the id too where there is room or where the title does not tell sessions apart."""
        title: Line = ((entry.title, "plain"),)
        if entry.title == entry.short_id or (width < _ROOM_FOR_IDS and self._store.titles[entry.title] == 1):
            return title
        name = " " + cut(entry.short_id, max(room - width_of(title) - 1, min(_LEAST_ID_CELLS, room // 2)))
        return (*fit(title, room - width_of(((name, ""),))), (name, "dim"))

    def _generation(self, node: OutlineNode, entry: SessionItem, width: int) -> Line:
        assert node.file is not None
        analysis = self._store.analyses.get(node.file)
        version = analysis.version if analysis and node.file.version is None else node.file.version
        role = tr("current") if node.file == entry.session.current else tr("superseded")
        left = (node.lead, "frame"), (f"v{'?' if version is None else version} ", "plain"), (role, "dim")
        badge = verdict_badge(analysis)
        return spread(left, ((f" {badge.word}", badge.tone),), width)
