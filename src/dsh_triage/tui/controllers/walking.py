"""Going places: problems, detours, turns, links, and back."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

from dsh_triage.analysis.result import Analysis
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.render.phrases import seq_words
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.matching import Matching
from dsh_triage.tui.controllers.opening import Opening
from dsh_triage.tui.controllers.shell import Controller, Shell
from dsh_triage.tui.model.asking import Prompt
from dsh_triage.tui.model.document import Document, Landing, at_detour, at_line, at_problem
from dsh_triage.tui.model.links import ToDemo, ToLine, ToRow, ToSeq, ToSession, ToSessions, first_link, sub_agent_of
from dsh_triage.tui.model.marks import neighbour
from dsh_triage.tui.model.outline import SEARCH_KEY, STORE_KEY
from dsh_triage.tui.model.state import ExplorerState, PaneId, Tab

_PLACE = re.compile(r"(s|seq|l|line|t|turn|)\s*(\d{1,15})(%?)", re.IGNORECASE)
_PLACES = tr("An event's number (its seq), as in 120; or line 120, turn 3, 50%")


class Walking(Controller):
    def __init__(self, state: ExplorerState, shell: Shell, opening: Opening, matching: Matching) -> None:
        super().__init__(state, shell)
        self._opening, self._matching = opening, matching

    def handlers(self) -> Handlers:
        return {
            Action.NEXT_PROBLEM: partial(self._to_problem, 1),
            Action.PREVIOUS_PROBLEM: partial(self._to_problem, -1),
            Action.NEXT_DETOUR: partial(self._to_detour, 1),
            Action.PREVIOUS_DETOUR: partial(self._to_detour, -1),
            Action.NEXT_TURN: partial(self._to_turn, 1),
            Action.PREVIOUS_TURN: partial(self._to_turn, -1),
            Action.GO_TO: self._ask_where,
            Action.OPEN: self._open,
            Action.BACK: self._back,
        }

    def _ask_where(self) -> None:
        if self._need_document():
            self._shell.ask(Prompt(tr("Go to"), _PLACES, self._go_to))

    def _open(self) -> None:
        state, document = self._state, self._state.document
        if state.pane is PaneId.TREE:
            if state.outline.key == SEARCH_KEY:
                words = state.outline.narrowed_to
                state.outline.widen()
                self._shell.search_all(words)
            elif state.outline.node.can_fold and not document:
                state.outline.fold()
            else:
                state.tab = Tab.DETAILS
                state.enter_log()
        elif state.pane is PaneId.DETAILS:
            if state.link:
                self.follow(state.link.target)
        elif document and (row := document.row) is not None:
            if state.pane is PaneId.TRANSCRIPT:
                self._open_entry(document, row)
            elif len(document.rows_at(row)) > 1:
                document.toggle_run(row)
            elif link := first_link(document, row):
                self.follow(link.target)
            else:
                state.pane = PaneId.DETAILS

    def _open_entry(self, document: Document, row: int) -> None:
        """A call's result is in the same entry, so that link leads nowhere here."""
        entry = document.entry_of(row)
        link = first_link(document, row)
        if child := sub_agent_of(document, self._state.entry, document.entries.starts[entry]):
            self.follow(ToSession(child.id))
        elif link and not (isinstance(link.target, ToRow) and document.entry_of(link.target.row) == entry):
            self.follow(link.target)
        else:
            self._state.pane = PaneId.DETAILS

    def _back(self) -> None:
        """One layer at a time, from the latest."""
        state, document = self._state, self._state.document
        in_log = document is not None and state.pane is not PaneId.TREE
        if document and in_log and document.search and document.search.progress < 1:
            self._matching.lift_search()
        elif state.way_back:
            state.way_back.pop()()
        elif state.zoomed:
            state.zoomed = False
        elif in_log and state.pane is PaneId.DETAILS:
            state.enter_log()
        elif document and in_log and document.search:
            self._matching.lift_search()
        elif document and in_log and document.filter:
            self._matching.lift_filter()
        elif state.pane is not PaneId.TREE:
            state.pane = PaneId.TREE
        elif state.outline.narrowed_to or state.outline.attention_only:
            state.outline.widen()
        elif marked := state.marked:
            state.outline.mark(marked)
        else:
            state.outline.key = STORE_KEY
            self._opening.settle()

    def follow(self, target: object) -> None:
        state, document, back = self._state, self._state.document, self._way_here()
        if isinstance(target, ToDemo):
            self._shell.open_demo()
            return
        if isinstance(target, ToSessions):
            state.outline.attention_only = False
            state.outline.narrow(target.words)
            self._opening.settle()
            state.pane = PaneId.TREE
            return
        if isinstance(target, ToSession):
            if (entry := state.store.entry_with_id(target.id)) is None:
                self._shell.say(tr("The session {id} has no log here.", id=target.id))
                return
            self._opening.open(entry.session.current)
        elif isinstance(target, ToLine) and (file := target.file or (document and document.file)):
            self._opening.open(file, at_line(target.line))
        elif isinstance(target, ToRow) and document:
            document.go(target.row)
        elif isinstance(target, ToSeq) and document:
            if (row := document.index.at_seq(target.seq, document.row or 0)) is None:
                self._shell.say(tr("This log has no {place}.", place=seq_words(target.seq)))
                return
            document.go(row)
        state.way_back.append(back)
        if state.tab is not Tab.JSON:
            state.tab = Tab.DETAILS
        state.enter_log()

    def _way_here(self) -> Callable[[], None]:
        state, document, key = self._state, self._state.document, self._state.outline.key
        file, row = (document.file, document.row or 0) if document else (None, 0)
        pane, log_pane, tab, link = state.pane, state.log_pane, state.tab, state.link

        def come_back() -> None:
            if file and state.store.entry_of(file):
                self._opening.open(file, lambda document: row if row < len(document.index) else None)
            else:
                state.outline.key = key
                self._opening.settle()
            state.tab, state.log_pane = tab, log_pane
            state.pane = pane if pane in (PaneId.TREE, PaneId.DETAILS) else state.log_pane
            if pane is PaneId.DETAILS:
                state.link_to_return_to = link

        return come_back

    def _to_problem(self, direction: int) -> None:
        document = self._state.document
        if document and self._walk_within(document, self._next_problem(document, direction)):
            return
        landing = at_problem(0 if direction > 0 else -1)
        blockers_of = self._state.store.blockers_of
        # What every session may have, a fault of the store or a warning, leads to one only when nothing worse does.
        reasons: tuple[Callable[[Analysis], object], ...] = (
            lambda analysis: analysis.issues or any(not one.is_shared for one in blockers_of(analysis.file)),
            lambda analysis: blockers_of(analysis.file) or analysis.warnings,
        )
        if any(self._to_session(direction, reason, landing) for reason in reasons):
            return
        if self._state.store.faults:
            self._shell.say(tr("No session listed has a problem of its own, but see the top of the list."), "warning")
        else:
            self._say_none(tr("No problem found."))

    def _next_problem(self, document: Document, direction: int) -> Landing | None:
        marks, row = document.marks, document.row
        if row is None:
            return at_problem(0) if marks.problems else None
        here = document.rows_at(row)
        if self._is_out_of_sight() and marks.problems_in(here):
            return lambda _: row
        edge = here[-1] if direction > 0 else row
        problem = marks.problem_beyond(edge, direction, is_loaded=document.is_loaded)
        if problem is None:
            return None
        return lambda document: document.marks.row_of(problem, is_loaded=document.is_loaded)

    def _to_detour(self, direction: int) -> None:
        document = self._state.document
        if document:
            starts, here = document.marks.detour_starts, document.index.lines[document.row] if document.row else 0
            line = here if self._is_out_of_sight() and here in starts else neighbour(starts, here, direction)
            if line is None and starts and direction > 0 and not document.has_moved and here not in starts:
                line = starts[0]  # It opened further on, at a violation or where it was cut off.
            if self._walk_within(document, None if line is None else at_line(line)):
                return
        landing = at_detour(0 if direction > 0 else -1)
        if not self._to_session(direction, lambda analysis: analysis.detours.has_marks, landing):
            self._say_none(tr("No detour found."))

    def _is_out_of_sight(self) -> bool:
        return self._state.log_pane not in self._state.shown

    def _walk_within(self, document: Document, landing: Landing | None) -> bool:
        if landing:
            self._opening.open(document.file, landing)
            document.has_moved = True
            self._show_place()
        elif not document.is_judged:
            self._shell.say(tr("No more in the {share:.0%} that has been read so far.", share=document.progress))
        return bool(landing) or not document.is_judged

    def _to_session(self, direction: int, wanted: Callable[[Analysis], object], landing: Landing) -> bool:
        state = self._state
        nodes = list(state.outline.walk(unfolded=True))[::direction]
        at = next((at for at, node in enumerate(nodes) if node.key == state.outline.key), 0)
        here = state.document and state.document.file
        files = [node.file for node in (*nodes[at:], *nodes[:at]) if node.file and node.file != here]
        for file in (*files, *([here] if here else [])):
            if (analysis := state.store.analyses.get(file)) and wanted(analysis):
                self._opening.open(file, landing)
                state.way_back.clear()
                self._show_place()
                if file == here:
                    self._shell.say(tr("Went round: no other session listed has one."), "dim")
                return True
        return False

    def _show_place(self) -> None:
        state = self._state
        state.tab = Tab.DETAILS
        if state.pane is not PaneId.DETAILS or not state.zoomed:
            state.enter_log()

    def _say_none(self, words: str) -> None:
        state = self._state
        if state.store.scanning:
            words = tr("None found yet; the scan is still running.")
        elif state.outline.narrowed_to or state.outline.attention_only:
            words = tr("None in the sessions that are listed now.")
        self._shell.say(words)

    def _to_turn(self, direction: int) -> None:
        if (document := self._need_document()) and document.row is not None:
            if (row := neighbour(document.index.turn_starts, document.row, direction)) is None:
                self._shell.say(tr("There is no later turn.") if direction > 0 else tr("There is no earlier turn."))
            else:
                document.go(document.nearest_shown(row))
            self._state.enter_log()

    def _go_to(self, text: str) -> None:
        document = self._state.document
        if document is None or not text.strip():
            return
        if (match := _PLACE.fullmatch(unicodedata.normalize("NFKC", text).strip().replace(",", ""))) is None:
            raise TriageError(tr("{text} is no place. {places}", text=text, places=_PLACES))
        unit, number = "%" if match[3] else {"l": "line", "t": "turn"}.get(match[1][:1].lower(), "seq"), int(match[2])

        def landing(document: Document) -> int | None:
            index = document.index
            if unit == "%":
                return (len(index) - 1) * min(number, 100) // 100 if document.is_loaded and len(index) else None
            if unit == "turn":
                return next((row for row in index.turn_starts if index.turns[row] == number), None)
            return index.at_line(number) if unit == "line" else index.at_seq(number)

        if document.is_loaded and landing(document) is None:
            words = {"line": tr("line {line}", line=number), "turn": tr("turn {turn}", turn=number), "%": text.strip()}
            raise TriageError(tr("This log has no {place}.", place=words.get(unit, seq_words(number))))
        self._state.way_back.append(self._way_here())
        self._opening.open(document.file, landing)
        self._state.enter_log()
