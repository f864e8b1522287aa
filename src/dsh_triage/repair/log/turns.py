"""Turns and steps: what opens is closed, what needs a step has one, and the numbers count up from 1."""

from collections import Counter
from dataclasses import dataclass

from dsh_triage.language import tr
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.repair.log.draft import BRACKETS, DISPATCHES, MESSAGE_TYPES, Draft, Entry, Gap, Repair
from dsh_triage.schema.values import Object, as_object, as_string

NEVER_ENDED = Repair(
    "turn-never-ended",
    tr("A turn or step that was never closed is closed before the next begins."),
    ("turn-start-nested", "turn-end-with-open-step", "step-start-nested"),
)
NEVER_STARTED = Repair(
    "never-started", tr("A turn or step whose start is missing is opened."), ("step-outside-turn", "turn-scope")
)
STEP_NUMBERS = Repair(
    "step-numbers",
    tr("Turn and step numbers that restart, skip or disagree are counted afresh."),
    ("turn-sequence", "step-numbering", "step-end-mismatch", "retry-scope"),
)
BRACKET_ORDER = Repair(
    "start-or-end-misplaced",
    tr("The start or end of a turn or step moves to where it belongs."),
    ("turn-scope", "step-outside-turn"),
)
BEFORE_STEP = Repair(
    "message-before-step",
    tr("The first step is opened before the first message."),
    ("old-prompt-outside-step", "old-surface-before-step"),
)
LATE_DISPATCH = Repair(
    "dispatch-after-turn", tr("The turn now ends after the calls that its code went on making."), ("turn-scope",)
)
IDLE_PRUNE = Repair("prune-while-idle", tr("The turn now ends after the pruning that followed it."), ("turn-scope",))

Place = tuple[int | None, int | None]
_REQUESTS = frozenset({"request/header", "request/context"})
_BEGINS_A_STEP = _REQUESTS | {"user/message", "session/title", "session-log-deepseek/delivery-accepted"}
_BEGINS_A_REPLY = CHUNK_TYPES | {"assistant/message", "assistant/attempt"}


@dataclass(slots=True)
class _Scope:
    """A turn or a step. `said` is what the stored rows call it, and `number` what it will be called."""

    said: Place
    number: int
    is_open: bool = True
    has_content: bool = False
    end: Entry | None = None
    """The stored row that ended it. If it is open all the same, that row is yet to be moved."""
    reopened_for: Repair = BRACKET_ORDER


def repair_turns(draft: Draft) -> None:
    _Turns(draft).run()


class _Turns:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._turn = _Scope((0, None), 0, is_open=False)
        self._step = _Scope((0, 0), 0, is_open=False)
        self._last = self._next = draft.end
        """The latest row of the open turn, and the next row that says where it belongs."""
        brackets = list(draft.entries(BRACKETS))
        counts = Counter((entry.type, entry.place) for entry in brackets)
        # Where two turns or steps have one number, a lone end of that number is not to be taken from the later.
        shared = {place for (_, place), count in counts.items() if count > 1}
        self._coming = {(each.type, each.place): each for each in brackets if each.place not in shared}
        self._spare: dict[tuple[str, Place], Entry] = {}
        """Brackets that did not fit where they were found. They are dropped unless they are wanted later."""
        self._unused: list[Entry] = []
        self._taken: set[Entry] = set()
        self._system = ""
        self._head_is_due = not draft.format.has_system_message or any(draft.entries({"system/message"}))

    def run(self) -> None:
        rows = list(self._draft.entries())
        placed = iter([entry for entry in rows if entry.says_where])
        self._next = next(placed, self._draft.end)
        for entry in rows:
            if entry is self._next:
                self._next = next(placed, self._draft.end)
            if entry.type in BRACKETS:
                self._coming.pop((entry.type, entry.place), None)
                if entry not in self._taken:
                    self._bracket(entry)
            else:
                self._content(entry)
        if self._step.is_open and (self._step.end or self._turn.end):
            self._close_step(self._draft.end)
        if self._turn.is_open and self._turn.end:
            self._close_turn(self._draft.end)
        self._rebuild_last_ends()
        for entry in self._unused:
            if entry not in self._taken:
                self._draft.drop(entry, BRACKET_ORDER)

    def _rebuild_last_ends(self) -> None:
        """No later row misses the end of the last step or turn, but a row that lost its payload still has its type."""
        for gap in self._draft.later(self._last):
            if isinstance(gap, Gap) and gap.unexplained and gap.of in ("step/end", "turn/end"):
                (self._close_step if gap.of == "step/end" else self._close_turn)(gap.next)

    def _bracket(self, entry: Entry) -> None:
        of_step = entry.type.startswith("step/")
        scope, coming = self._step if of_step else self._turn, self._next
        goes_on = coming.place == scope.said if of_step else coming.turn == scope.said[0]
        goes_on &= coming.type not in (entry.type.replace("/end", "/start"), "turn/start")
        if entry.type.endswith("/start"):
            fits = not (scope.is_open and goes_on and (entry.place != scope.said or not scope.has_content))
        else:
            # An end that has the scope's own numbers holds, unless the scope goes on and has no other end.
            fits = scope.is_open and not (goes_on and (entry.place != scope.said or coming.type == entry.type))
        if not fits:
            self._spare[entry.type, entry.place] = entry
            self._unused.append(entry)
            return
        match entry.type:
            case "turn/start":
                self._turn.is_open &= not self._conversion_closes_turn(entry)
                self._close_turn(entry)
                self._open_turn(entry, entry.turn, entry)
            case "step/start":
                self._close_step(entry)
                self._enter_turn(entry)
                self._open_step(entry, entry.place, entry)
            case "step/end":
                self._close_step(entry, entry)
            case _:
                self._close_turn(entry, entry)

    def _conversion_closes_turn(self, start: Entry) -> bool:
        """In an old log DSH itself closes a turn that a newly queued prompt interrupts."""
        turn, key = self._turn, ("turn/end", self._turn.said)
        if not self._draft.format.is_converted or self._step.is_open or turn.end:
            return False
        if key in self._coming or key in self._spare:
            return False
        queued = start.previous.data() if start.previous.type == "agent/inbox/spliced" else {}
        restarts = queued.get("target") == "next-turn" and bool(queued.get("inserted"))
        return restarts and not self._draft.gap_before(start, "turn/end")

    def _content(self, entry: Entry) -> None:
        kind, turn, step = entry.type, self._turn, self._step
        if kind == "llm/retry" and turn.is_open and not step.is_open and entry.place == step.said:
            self._number(entry)
        elif entry.says_where:
            self._enter_step(entry)
            self._number(entry)
        elif self._wants_a_step(entry):
            if not step.is_open:
                self._enter_turn(entry, BEFORE_STEP)
                coming = self._next.place if self._next.type != "turn/end" and self._next.step else None
                self._open_step(entry, coming or (self._turn.said[0], self._step.number + 1), None, BEFORE_STEP)
        elif kind in DISPATCHES or kind in _REQUESTS or (kind == "tool/result" and entry.replaces):
            if not turn.is_open and turn.end and not (kind in _REQUESTS and self._next.type == "turn/start"):
                turn.is_open = True
                if kind not in _REQUESTS:
                    turn.reopened_for = LATE_DISPATCH if kind in DISPATCHES else IDLE_PRUNE
            elif not turn.is_open:
                self._enter_turn(entry)
        else:
            if turn.is_open and entry.turn is not None and entry.turn == turn.said[0] != turn.number:
                self._draft.update(entry, STEP_NUMBERS, turn=turn.number)
            return
        self._head_is_due &= kind not in MESSAGE_TYPES
        self._last = entry

    def _wants_a_step(self, entry: Entry) -> bool:
        """The system prompt heads the surface from inside a step, and before v3 it is part of the request header."""
        if entry.type == "request/header" and not self._draft.format.has_system_message:
            before, self._system = self._system, as_string(as_object(entry.data().get("header")).get("system"))
            return before != self._system
        return self._head_is_due and entry.type in MESSAGE_TYPES

    def _enter_turn(self, entry: Entry, repair: Repair = NEVER_STARTED) -> None:
        turn, coming = self._turn, self._next
        said = entry.turn if entry.says_where else coming.turn
        if turn.is_open and said != turn.said[0] and said == coming.turn and entry.says_where:
            if not turn.has_content:
                turn.said = (said, None)
            elif entry.step == 1 or turn.end:
                self._close_turn(entry)
        elif not turn.is_open and turn.end and said == turn.said[0] and entry.step not in (None, 1):
            turn.is_open = True
        if not self._turn.is_open:
            self._open_turn(entry, said, None, repair)

    def _enter_step(self, entry: Entry) -> None:
        step = self._step
        if step.is_open and entry.place != step.said and entry.place == self._next.place:
            if not step.has_content and not self._draft.gap_before(entry, "step/start"):
                step.said = entry.place
            elif self._next.type != "step/start" and (entry.type in _BEGINS_A_REPLY or step.end):
                self._close_step(entry)
        elif not step.is_open and entry.place == step.said and step.end:
            step.is_open = self._turn.is_open = True
        if not step.is_open:
            self._enter_turn(entry)
            self._open_step(entry, entry.place, None)
        self._step.has_content = True

    def _open_turn(self, at: Entry, said: int | None, stored: Entry | None, repair: Repair = NEVER_STARTED) -> None:
        self._turn = _Scope((said, None), self._turn.number + 1)
        self._step = _Scope((said, 0), 0, is_open=False)
        self._put("turn/start", self._turn, at, stored, repair)

    def _open_step(self, at: Entry, said: Place, stored: Entry | None, repair: Repair = NEVER_STARTED) -> None:
        self._step = _Scope(said, self._step.number + 1)
        self._turn.has_content = True
        self._head_is_due &= self._draft.format.has_system_message
        self._put("step/start", self._step, at, stored, repair)

    def _close_step(self, at: Entry, stored: Entry | None = None) -> None:
        if self._step.is_open:
            self._close("step/end", self._step, at, stored)

    def _close_turn(self, at: Entry, stored: Entry | None = None) -> None:
        self._close_step(at)
        if self._turn.is_open:
            self._close("turn/end", self._turn, at, stored)

    def _close(self, kind: str, scope: _Scope, at: Entry, stored: Entry | None) -> None:
        if scope.end and stored:
            self._draft.drop(scope.end, BRACKET_ORDER)
        elif scope.end:
            self._spare[kind, scope.said] = scope.end
        scope.is_open = False
        scope.end = self._put(kind, scope, at, stored, NEVER_ENDED)

    def _put(self, kind: str, scope: _Scope, at: Entry, stored: Entry | None, repair: Repair) -> Entry:
        """Use the bracket in hand, else one that is stored elsewhere, else make one."""
        draft, closes, entry = self._draft, kind.endswith("/end"), stored
        if entry is None:
            before = at
            while before.previous.type in (("agent/inbox/spliced",) if closes else _BEGINS_A_STEP):
                before = before.previous
            if entry := self._spare.pop((kind, scope.said), None) or self._coming.pop((kind, scope.said), None):
                self._taken.add(entry)
                reason = repair if repair is BEFORE_STEP else scope.reopened_for
                draft.move(entry, self._last.next if closes else before, reason)
            else:
                data = self._numbers(kind) | ({"reason": {"kind": "interrupted"}} if kind == "turn/end" else {})
                entry = draft.restore(kind, data, before, repair, at)
        self._number(entry)
        self._last = entry
        return entry

    def _numbers(self, kind: str) -> Object:
        return {"turn": self._turn.number} | ({} if kind.startswith("turn/") else {"step": self._step.number})

    def _number(self, entry: Entry) -> None:
        if entry.turn != self._turn.number or (entry.step != self._step.number and not entry.type.startswith("turn/")):
            self._draft.update(entry, STEP_NUMBERS, **self._numbers(entry.type))
