"""One search of every session, with its hits listed as they come."""

from functools import partial
from typing import TYPE_CHECKING

from dsh_triage.query.search import Search
from dsh_triage.reports.phrases import place_words
from dsh_triage.text import plural, safe_line
from dsh_triage.tui.lines import Line, Paragraph, cut
from dsh_triage.tui.model.links import ToLine
from dsh_triage.tui.widgets.dialog import Page
from dsh_triage.tui.work.questions import grep_logs

if TYPE_CHECKING:
    from dsh_triage.query.grep import FileHits
    from dsh_triage.tui.screens.main import MainScreen

_HITS_PER_SESSION = 20
_LEAD_CHARACTERS = 16


class Grep:
    def __init__(self, ui: "MainScreen", search: Search) -> None:
        self._ui = ui
        self._search = search
        entries = sorted(ui.store.entries.values(), key=lambda entry: -entry.time)
        depth = None if ui.outline.all_generations else 1
        self._files = [file for entry in entries for file in entry.session.generations[:depth]]
        self._counts: list[int] = []
        self._lines: list[Paragraph] = []
        title = f"Every session: {safe_line(search.pattern)}"
        self._page = Page(title, self._lines, closed=partial(ui.tasks.drop, "grep"), is_tall=True)

    def start(self) -> None:
        self._ui.dialog.open(self._page)
        self._count()
        work = partial(grep_logs, self._files, self._search, _HITS_PER_SESSION)
        self._ui.tasks.start("grep", work, self._found, self._ui.report_failure)

    def _count(self) -> None:
        counts, total = self._counts, len(self._files)
        found = f"{plural(sum(counts), 'hit')} in {plural(sum(map(bool, counts)), 'session')}"
        self._page.note = found + ("" if len(counts) == total else f" · searched {len(counts)} of {total}")

    def _found(self, found: "FileHits") -> None:
        self._counts.append(found.count)
        self._count()
        entry = self._ui.store.entry_of(found.file)
        if entry is None or not (found.count or found.error):
            return
        version = f" · v{found.file.version}" if found.file != entry.session.current else ""
        hits = plural(found.count, "hit") + (f", the first {len(found.hits)} here" * (found.count > len(found.hits)))
        about = f"  {entry.short_id}{version} · {safe_line(found.error or hits)}"
        lines = [Paragraph(label=((cut(entry.title, 50), "heading"), (about, "dim")))]
        for hit in found.hits:
            before, match, after = hit.excerpt
            before = before if len(before) <= _LEAD_CHARACTERS else "…" + before[-_LEAD_CHARACTERS:]
            place = f"  {place_words(hit.seq, hit.line):<10} {cut(safe_line(hit.type or '', 80), 17):<18}"
            line: Line = ((place, "dim"), (before, "plain"), (match, "hit"), (after, "plain"))
            lines.append(Paragraph(label=line, target=partial(self._jump, ToLine(hit.line, found.file))))
        self._lines += lines
        self._ui.dialog.paragraphs += lines

    def _jump(self, target: ToLine) -> None:
        ui = self._ui
        place = ui.dialog.top, ui.dialog.cursor
        ui.dialog.close()
        ui.walking.follow(target)
        if ui.document:
            ui.finding.start_search(ui.document, self._search)
        leave = ui.walking.way_back.pop()

        def return_to_hits() -> None:
            leave()
            ui.dialog.open(self._page)
            ui.dialog.top, ui.dialog.cursor = place

        ui.walking.way_back.append(return_to_hits)
