"""Going places: problems, detours, turns, links, and back."""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from dsh_triage.analysis.result import Analysis
from dsh_triage.errors import TriageError
from dsh_triage.tui.model.document import Document, Landing, at_detour, at_line, at_problem
from dsh_triage.tui.model.links import ToLine, ToRow, ToSeq, ToSession, ToSessions, first_link
from dsh_triage.tui.widgets.details import DETAILS, JSON
from dsh_triage.tui.widgets.footer import Prompt

if TYPE_CHECKING:
    from dsh_triage.tui.screens.main import MainScreen

_PLACE = re.compile(r"(s|seq|l|line|t|turn|)\s*(\d{1,15})(%?)", re.IGNORECASE)
_STEPS_REMEMBERED = 100


def neighbour(ascending: Sequence[int], here: int, direction: int) -> int | None:
    at = bisect_right(ascending, here) if direction > 0 else bisect_left(ascending, here) - 1
    return ascending[at] if 0 <= at < len(ascending) else None


class Walking:
    def __init__(self, ui: "MainScreen") -> None:
        self._ui = ui
        self.way_back: deque[Callable[[], None]] = deque(maxlen=_STEPS_REMEMBERED)

    def do_next_problem(self) -> None:
        self._to_problem(1)

    def do_previous_problem(self) -> None:
        self._to_problem(-1)

    def do_next_detour(self) -> None:
        self._to_detour(1)

    def do_previous_detour(self) -> None:
        self._to_detour(-1)

    def do_next_turn(self) -> None:
        self._to_turn(1)

    def do_previous_turn(self) -> None:
        self._to_turn(-1)

    def do_go_to(self) -> None:
        if self._ui.need_document():
            self._ui.ask(Prompt("Go to", "A seq, as in 120; or line 120, turn 3, 50%", self._go_to))

    def do_open(self) -> None:
        ui, document = self._ui, self._ui.document
        if ui.pane is ui.tree_pane:
            if ui.outline.node.can_fold and not document:
                ui.outline.fold(ui.outline.key)
            else:
                ui.details.tab = DETAILS
                ui.activate(ui.log_pane if document else ui.details)
        elif ui.pane is ui.details:
            if (target := ui.details.target) is not None:
                self.follow(target)
        elif document and (row := document.row) is not None:
            if len(document.rows_at(row)) > 1:
                document.toggle_run(row)
            elif link := first_link(document, row):
                self.follow(link.target)
            else:
                ui.activate(ui.details)

    def do_back(self) -> None:
        """One layer at a time, from the latest."""
        ui, document = self._ui, self._ui.document
        in_log = document is not None and ui.pane is not ui.tree_pane
        if document and in_log and document.search and document.search.progress < 1:
            ui.finding.lift_search()
        elif self.way_back:
            self.way_back.pop()()
        elif ui.zoomed:
            ui.zoomed = False
        elif in_log and ui.pane is ui.details:
            ui.activate(ui.log_pane)
        elif document and in_log and document.search:
            ui.finding.lift_search()
        elif document and in_log and document.filter:
            ui.finding.lift_filter()
        elif ui.pane is not ui.tree_pane:
            ui.activate(ui.tree_pane)
        elif ui.outline.narrowed_to:
            ui.outline.narrowed_to = ""
        else:
            ui.outline.attention_only = False

    def follow(self, target: object) -> None:
        ui, document, back = self._ui, self._ui.document, self._way_here()
        if isinstance(target, ToSessions):
            ui.outline.attention_only = False
            ui.browsing.narrow(target.words)
            ui.activate(ui.tree_pane)
            return
        if isinstance(target, ToSession):
            if (entry := ui.store.entry_with_id(target.id)) is None:
                ui.say(f"The session {target.id} has no log here.")
                return
            ui.browsing.open(entry.session.current)
        elif isinstance(target, ToLine) and (file := target.file or (document and document.file)):
            ui.browsing.open(file, at_line(target.line))
        elif isinstance(target, ToRow) and document:
            document.go(target.row)
        elif isinstance(target, ToSeq) and document:
            if (row := document.index.at_seq(target.seq, document.row or 0)) is None:
                ui.say(f"This log has no seq {target.seq}.")
                return
            document.go(row)
        self.way_back.append(back)
        if ui.details.tab != JSON:
            ui.details.tab = DETAILS
        ui.activate(ui.log_pane)

    def _way_here(self) -> Callable[[], None]:
        ui, document, key = self._ui, self._ui.document, self._ui.outline.key
        file, row = (document.file, document.row or 0) if document else (None, 0)
        pane, tab, link = ui.pane, ui.details.tab, ui.details.cursor

        def come_back() -> None:
            if file and ui.store.entry_of(file):
                ui.browsing.open(file, lambda document: row if row < len(document.index) else None)
            else:
                ui.outline.key = key
                ui.browsing.settle()
            ui.details.tab = tab
            ui.activate(pane if pane in (ui.tree_pane, ui.details) else ui.log_pane)
            if pane is ui.details and link is not None:
                ui.update()
                ui.details.reveal(link)

        return come_back

    def _to_problem(self, direction: int) -> None:
        document = self._ui.document
        if document and self._walk_within(document, self._next_problem(document, direction), "problem"):
            return
        landing = at_problem(0 if direction > 0 else -1)
        # A store from Windows has a warning on every log, so warnings lead to a session only when nothing worse does.
        if not (
            self._to_session(direction, lambda analysis: bool(analysis.issues), landing)
            or self._to_session(direction, lambda analysis: bool(analysis.warnings), landing)
        ):
            self._say_none("problem")

    def _next_problem(self, document: Document, direction: int) -> Landing | None:
        marks, row = document.marks, document.row
        if row is None:
            return at_problem(0) if marks.problems else None
        here = document.rows_at(row)
        if self._is_out_of_sight() and marks.problems_in(here):
            return lambda _: row
        edge = here[-1] if direction > 0 else row
        problem = marks.problem_beyond(edge, direction, is_loaded=document.is_loaded)
        return problem and (lambda document: document.marks.row_of(problem, is_loaded=document.is_loaded))

    def _to_detour(self, direction: int) -> None:
        document = self._ui.document
        if document:
            starts, here = document.marks.detour_starts, document.index.lines[document.row] if document.row else 0
            line = here if self._is_out_of_sight() and here in starts else neighbour(starts, here, direction)
            if line is None and starts and direction > 0 and not document.has_moved and here not in starts:
                line = starts[0]  # It opened further on, at a violation or where it was cut off.
            if self._walk_within(document, None if line is None else at_line(line), "detour"):
                return
        landing = at_detour(0 if direction > 0 else -1)
        if not self._to_session(direction, lambda analysis: bool(analysis.detours), landing):
            self._say_none("detour")

    def _is_out_of_sight(self) -> bool:
        return not self._ui.log_pane.display

    def _walk_within(self, document: Document, landing: Landing | None, noun: str) -> bool:
        if landing:
            self._ui.browsing.open(document.file, landing)
            document.has_moved = True
            self._show_place()
        elif not document.is_judged:
            self._ui.say(f"No further {noun} in the {document.progress:.0%} that has been read so far.")
        return bool(landing) or not document.is_judged

    def _to_session(self, direction: int, wanted: Callable[[Analysis], bool], landing: Landing) -> bool:
        ui = self._ui
        nodes = list(ui.outline.walk(set()))[::direction]
        at = next((at for at, node in enumerate(nodes) if node.key == ui.outline.key), 0)
        here = ui.document and ui.document.file
        files = [node.file for node in (*nodes[at:], *nodes[:at]) if node.file and node.file != here]
        for file in (*files, *([here] if here else [])):
            if (analysis := ui.store.analyses.get(file)) and wanted(analysis):
                ui.browsing.open(file, landing)
                self.way_back.clear()
                self._show_place()
                if file == here:
                    ui.say("Went round: no other session listed has one.", "dim")
                return True
        return False

    def _show_place(self) -> None:
        ui = self._ui
        ui.details.tab = DETAILS
        if ui.pane is not ui.details or not ui.zoomed:
            ui.activate(ui.log_pane)

    def _say_none(self, noun: str) -> None:
        self._ui.say(f"No {noun} found" + (" yet; the scan is still running." if self._ui.store.scanning else "."))

    def _to_turn(self, direction: int) -> None:
        if (document := self._ui.need_document()) and document.row is not None:
            if (row := neighbour(document.index.turn_starts, document.row, direction)) is None:
                self._ui.say(f"There is no {'later' if direction > 0 else 'earlier'} turn.")
            else:
                document.go(document.nearest_shown(row))
            self._ui.activate(self._ui.log_pane)

    def _go_to(self, text: str) -> None:
        document = self._ui.document
        if document is None or not text.strip():
            return
        if (match := _PLACE.fullmatch(text.strip().replace(",", ""))) is None:
            raise TriageError(f"{text} is no place. Write a seq, as in 120; or line 120, turn 3, 50%")
        unit, number = "%" if match[3] else {"l": "line", "t": "turn"}.get(match[1][:1].lower(), "seq"), int(match[2])

        def landing(document: Document) -> int | None:
            index = document.index
            if unit == "%":
                return (len(index) - 1) * min(number, 100) // 100 if document.is_loaded and len(index) else None
            if unit == "turn":
                return next((row for row in index.turn_starts if index.turns[row] == number), None)
            return index.at_line(number) if unit == "line" else index.at_seq(number)

        if document.is_loaded and landing(document) is None:
            raise TriageError(f"This log has no {unit} {number}.")
        self.way_back.append(self._way_here())
        self._ui.browsing.open(document.file, landing)
        self._ui.activate(self._ui.log_pane)
