"""Searching every session, with the hits listed as they come."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from dsh_triage.language import tr, trn
from dsh_triage.query.search import Search
from dsh_triage.render.columns import cut, padded
from dsh_triage.render.phrases import place_words
from dsh_triage.reports.matches import lead_of
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.finding import SEARCH_GUIDE
from dsh_triage.tui.controllers.matching import Matching
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.controllers.walking import Walking
from dsh_triage.tui.lines import Line, Paragraph
from dsh_triage.tui.model.asking import Page, Prompt
from dsh_triage.tui.model.links import ToLine
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.work.questions import grep_logs

if TYPE_CHECKING:
    from dsh_triage.query.grep import FileHits

_HITS_PER_SESSION = 20


class Grep(Controller):
    def __init__(self, state: ExplorerState, shell: Shell, walking: Walking, matching: Matching) -> None:
        super().__init__(state, shell)
        self._walking, self._matching = walking, matching

    def handlers(self) -> Handlers:
        return {Action.GREP: self._ask}

    def _ask(self) -> None:
        self._shell.ask(Prompt(tr("Search every event"), SEARCH_GUIDE, self._start, history=self._state.searches))

    def _start(self, text: str) -> None:
        if not text:
            return
        state, shell, search = self._state, self._shell, Search(text)
        entries = sorted(state.store.entries.values(), key=lambda entry: -entry.time)
        depth = None if state.outline.all_generations else 1
        files = [file for entry in entries for file in entry.session.generations[:depth]]
        counts: list[int] = []
        page = Page(
            tr("Every session: {pattern}", pattern=safe_line(text)),
            [],
            closed=partial(shell.tasks.drop, "grep"),
            is_tall=True,
        )

        def told(found: "FileHits") -> None:
            counts.append(found.count)
            page.note = _tally(counts, len(files))
            if (entry := state.store.entry_of(found.file)) and (found.count or found.error):
                page.paragraphs += _hit_lines(entry, found, partial(self._jump, page, search))

        def ended(error: str | None) -> None:
            if error:
                shell.say(error, "error")

        page.note = _tally(counts, len(files))
        shell.open_page(page)
        shell.tasks.start("grep", partial(grep_logs, files, search, _HITS_PER_SESSION), told, ended)

    def _jump(self, page: Page, search: Search, target: ToLine) -> None:
        state = self._state
        self._shell.close_page()
        self._walking.follow(target)
        if state.document:
            self._matching.start_search(state.document, search)
        leave = state.way_back.pop()

        def return_to_hits() -> None:
            leave()
            self._shell.open_page(page)

        state.way_back.append(return_to_hits)


def _tally(counts: list[int], total: int) -> str:
    sessions = trn("{count} session", "{count} sessions", sum(map(bool, counts)))
    found = trn("{count} hit in {sessions}", "{count} hits in {sessions}", sum(counts), sessions=sessions)
    searched = tr("searched {done} of {total}", done=len(counts), total=total)
    return found if len(counts) == total else f"{found} · {searched}"


def _hit_lines(entry: SessionItem, found: "FileHits", jump: Callable[[ToLine], None]) -> Iterator[Paragraph]:
    version = f" · v{found.file.version}" if found.file != entry.session.current else ""
    hits = trn("{count} hit", "{count} hits", found.count)
    if found.count > len(found.hits):
        hits = tr("{hits}, the first {count} here", hits=hits, count=len(found.hits))
    about = f"  {entry.short_id}{version} · {safe_line(found.error or hits)}"
    yield Paragraph(label=((cut(entry.title, 50), "heading"), (about, "dim")))
    for hit in found.hits:
        before, match, after = lead_of(hit.excerpt), hit.excerpt.match, hit.excerpt.after
        place = f"  {padded(place_words(hit.seq, hit.line), 11)}{cut(safe_line(hit.type or '', 80), 17):<18}"
        line: Line = ((place, "dim"), (before, "plain"), (match, "hit"), (after, "plain"))
        yield Paragraph(label=line, target=partial(jump, ToLine(hit.line, found.file)))
