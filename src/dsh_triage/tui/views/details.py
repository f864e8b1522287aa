"""Which page the details pane shows at any moment."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from dsh_triage.language import tr
from dsh_triage.store.paths import unescape
from dsh_triage.text import safe_line
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.highlighter import Highlighter
from dsh_triage.tui.model.outline import STORE_KEY
from dsh_triage.tui.model.state import ExplorerState, Tab
from dsh_triage.tui.views.event import details_page, json_page
from dsh_triage.tui.views.findings import findings_page, problem_page
from dsh_triage.tui.views.overview import empty_page, overview_page
from dsh_triage.tui.views.session import session_page


class Content(NamedTuple):
    """A new `subject` starts at the top, or `to_hit`. A new `version` of the same one keeps the place."""

    subject: object
    version: object
    page: Callable[[], Iterable[Paragraph]]
    find: Highlighter | None = None
    to_hit: bool = False
    title: str | None = None
    """In place of the tabs."""


def details_content(state: ExplorerState, width: int) -> Content:
    document, entry, status, keys = state.document, state.entry, state.status, state.keys
    if document is None or entry is None:
        return _store_content(state)
    marks, row, tab = document.marks, document.row, state.tab
    version = (marks, status, document.is_loaded)
    if tab is Tab.FINDINGS:
        return Content((document, tab), version, partial(findings_page, document, status))
    if tab is Tab.SESSION:
        page = partial(session_page, document, entry, status, width, keys)
        return Content((document, tab), (version, entry.checked, document.overview, width, len(entry.children)), page)
    if row is None:
        first = marks.problems[:1]
        return Content(
            document,
            version,
            lambda: [part for one in first for part in problem_page(one, keys, in_store=document.file.in_store)],
        )
    if tab is Tab.JSON:
        find = document.highlighter_for(range(row, row + 1))
        return Content((document, tab, row), None, partial(json_page, document, row), find, to_hit=True)
    rows = document.rows_at(row)
    # A finding leads the page, and is not scrolled away for a hit.
    is_marked = bool(marks.problems_in(rows)) or document.index.lines[row] in marks.detour_starts
    page = partial(details_page, document, row, status, keys)
    return Content((document, tab, row), (version, rows), page, document.highlighter_for(rows), to_hit=not is_marked)


def _store_content(state: ExplorerState) -> Content:
    node, store = state.outline.node, state.store
    if node.fault:
        return Content(node.fault, None, partial(problem_page, node.fault, state.keys), title=tr("DSH as a whole"))
    version = store.revision, store.scanning
    if not store.entries:
        return Content(None, version, partial(empty_page, state), title=tr("Overview"))
    if node.members and node.parent == STORE_KEY:
        page = partial(overview_page, state, node.members, safe_line(unescape(node.members[0].session.workspace)))
        return Content(node.key, (version, node.members), page, title=tr("Overview of {folder}", folder=node.label))
    return Content(None, version, lambda: overview_page(state, list(store.entries.values())), title=tr("Overview"))
