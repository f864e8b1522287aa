"""What the table and the transcript share: their title, their notes, and the strip of marks beside them."""

from dsh_triage.language import tr, trn
from dsh_triage.query.badges import verdict_badge
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.lines import Line, fit, width_of
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.marks import glyph_of, tone_of
from dsh_triage.tui.widgets.pane import Pane

STRIP_CELLS = 2
NO_MATCH: Line = (("    " + tr("No row matches this filter."), "dim"),)


class LogFrame(Pane):
    document: Document | None = None

    def start_afresh(self) -> None:
        """Another log has been opened."""

    def sync(self) -> None:
        if self.document is not self.state.document:
            self.document = self.state.document
            self.start_afresh()

    def handlers(self) -> Handlers:
        return {**super().handlers(), Action.BOTTOM: self._keep_to_end}

    def heading(self, width: int) -> Line:
        return _heading(self.document, self.state.title, width) if self.document else ()

    def note(self) -> Line:
        return _note(self.document, self.state.is_stale) if self.document else ()

    def _keep_to_end(self) -> None:
        self.jump(1)
        if document := self.document:
            if document.count:
                document.go(document.shown[document.count - 1])
            document.landing, document.keeps_to_end = None, True


def _heading(document: Document, title: str, width: int) -> Line:
    analysis, facts = document.analysis, []
    if analysis and analysis.version not in (None, CURRENT_VERSION):
        facts.append((f" · v{analysis.version}", "dim"))
    if analysis and document.is_judged:
        badge = verdict_badge(analysis, document.marks.blockers)
        events = trn("{count} event", "{count} events", analysis.event_count or 0)
        facts += [(f" · {events} · ", "dim"), (badge.meaning, badge.tone)]
    name: Line = ((title, "heading"),)
    return (*fit(name, min(width_of(name), max(12, width - width_of(tuple(facts))))), *facts)


def _note(document: Document, is_stale: bool) -> Line:
    notes = []
    if document.error:
        notes.append((safe_line(f"✗ {document.error}"), "error"))
    elif not document.is_loaded:
        notes.append(
            (tr("reading {share:.0%} · {rows}", share=document.progress, rows=_rows(len(document.index))), "active")
        )
    if document.following:
        notes.append(("● " + tr("following"), "ok"))
    elif is_stale:
        notes.append((tr("the log has grown since it was read"), "warning"))
    if terms := document.filter:
        notes.append(
            (
                tr("{rows} · filter {terms}", rows=_so_far(_rows(len(terms.rows)), terms.progress), terms=terms.text),
                "command",
            )
        )
    if search := document.search:
        at, count = search.rank_of(document.row), len(search.rows)
        hits = (
            tr("hit {number:,} of {count:,}", number=at, count=count)
            if at
            else trn("{count} hit", "{count} hits", count)
        )
        notes.append((f"{_so_far(hits, search.progress)} · /{search.text}", "warning"))
    return tuple(span for note in notes for span in (("  ", "plain"), note))[1:]


def _rows(count: int) -> str:
    return trn("{count} row", "{count} rows", count)


def _so_far(found: str, progress: float) -> str:
    return found if progress == 1 else tr("{found} in {share:.0%}", found=found, share=progress)


def with_strip(document: Document, body: list[Line], width: int, height: int) -> list[Line]:
    """Beside the body, where the problems, detours and hits lie in the whole log."""
    lines, marks = document.index.lines, document.marks
    # While the log is being read, the strip already stands for all of it.
    total = len(lines) if document.is_loaded else int(len(lines) / max(document.progress, 0.01))
    total = max(total, height)
    dressed = []
    for y in range(height):
        rows = range(y * total // height, min(len(lines), (y + 1) * total // height))
        mark = hit = (" ", "plain")
        if rows:
            first, last = lines[rows[0]], lines[rows[-1]]
            if problem := marks.worst_between(first, last):
                mark = (glyph_of(problem), tone_of(problem))
            elif marks.has_detour_between(first, last):
                mark = ("↻", "detour")
            if document.search and document.search.any_in(rows):
                hit = ("•", "warning")
        dressed.append((*fit(body[y] if y < len(body) else (), width + 1 - STRIP_CELLS), hit, mark))
    return dressed
