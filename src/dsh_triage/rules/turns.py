"""Turns and steps: their order, their numbers, and what must happen inside them.

After a fault it is not yet known whether the event was wrong, was one too many, or followed others that are lost.
So each reading is kept until the next events have ruled out all but one, and only an event that fits none is a fault.
"""

from collections.abc import Mapping
from typing import NamedTuple

from dsh_triage.language import tr
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.rows import Row
from dsh_triage.rules.context import Context, link
from dsh_triage.schema.bodies import Place
from dsh_triage.schema.values import ABSENT, as_count, describe

_IN_STEP = ("system/message", "developer/message", "assistant/attempt")
_IN_TURN = ("request/header", "request/context", "tool/ptc-dispatch-start", "tool/ptc-dispatch")
_MAX_READINGS = 6
_new = tuple.__new__  # Twice in every step, and thrice as fast as a NamedTuple's own constructor.


class TurnPosition(NamedTuple):
    """The latest turn and step, and whether each is still open."""

    turn: int = 0
    step: int = 0
    in_turn: bool = False
    in_step: bool = False


class Claim(NamedTuple):
    """What an event says about where it is. Events inside a step have the `kind` "step"."""

    kind: str
    turn: int | None
    step: int | None


def _due(place: TurnPosition, kind: str) -> Claim | None:
    """The only claim of this kind that may come here."""
    if kind == "turn/start":
        return None if place.in_turn else Claim(kind, place.turn + 1, None)
    if kind in ("turn/end", "step/start"):
        between_steps = place.in_turn and not place.in_step
        return Claim(kind, place.turn, place.step + 1 if kind == "step/start" else None) if between_steps else None
    return Claim(kind, place.turn, place.step) if place.in_step else None


def _after(claim: Claim, place: TurnPosition) -> TurnPosition:
    """Where the log is if the claim is taken at its word."""
    turn = place.turn + (claim.kind == "turn/start") if claim.turn is None else claim.turn
    if claim.kind in ("turn/start", "turn/end"):
        return TurnPosition(turn, 0, claim.kind == "turn/start")
    step = place.step + (claim.kind == "step/start") if claim.step is None else claim.step
    return TurnPosition(turn, step, True, claim.kind != "step/end")


class Turns:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.readings = [TurnPosition()]
        self.lost = False
        """Rows are missing, so the next claim is believed."""
        self._early: Claim | None = None
        self._overdue: set[Claim | None] = set()
        self._latest: dict[str, Row] = {}
        self._turn = self._step = -1
        """The open step while there is one reading, or else -1."""

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys(("turn/start", "turn/end"), self._boundary),
            "step/start": self._step_start,
            "step/end": self._step_end,
            **dict.fromkeys(_IN_STEP, self._claims_step),
            **dict.fromkeys(("assistant/message", "tool/call"), self._in_step),
            **dict.fromkeys(_IN_TURN, self._in_turn),
            "tool/result": self._result,
            BREAK: self._broke,
        }

    def open_turns(self) -> list[int | None]:
        """The open turn, or None, by each reading."""
        return [place.turn if place.in_turn else None for place in self.readings]

    def broke_in_step(self) -> bool:
        """Whether there was damage since the latest step started."""
        return self._context.broke_since(self._latest.get("step/start"))

    def _broke(self, _: Event) -> None:
        self.lost = True
        self._turn = self._step = -1

    def _step_start(self, event: Event) -> None:
        body: Place = event.body
        turn, step = body.turn, body.step
        if turn and step and self.readings == [(turn, step - 1, True, False)] and not self.lost:
            self.readings = [_new(TurnPosition, (turn, step, True, True))]
            self._turn, self._step = turn, step
            self._latest["step/start"] = event.row
        else:
            self._boundary(event)

    def _step_end(self, event: Event) -> None:
        body: Place = event.body
        if body.turn == self._turn and body.step == self._step:
            self.readings = [_new(TurnPosition, (body.turn, body.step, True, False))]
            self._step = -1
            self._latest["step/end"] = event.row
        else:
            self._boundary(event)

    def _in_step(self, event: Event) -> None:
        body: Place = event.body
        if body.turn != self._turn or body.step != self._step:
            self._claims_step(event)

    def _claims_step(self, event: Event) -> None:
        self._take(event, Claim("step", as_count(event.data.get("turn")), as_count(event.data.get("step"))))

    def _result(self, event: Event) -> None:
        if event.replaces:
            self._in_turn(event)
        else:
            self._in_step(event)

    def _in_turn(self, event: Event) -> None:
        if self.lost or any(place.in_turn for place in self.readings):
            return
        ended = self._latest.get("turn/end")
        cause = None
        if ended and "dispatch" in event.type:
            cause = tr("Model-written code kept calling tools after its turn had ended.")
        elif ended and event.type == "tool/result":
            cause = tr("A tool result was pruned after the turn had ended.")
        if ended:
            detail = tr(
                "{type} outside an open turn: turn {turn} ended at seq {seq}",
                type=event.type,
                turn=self.readings[0].turn,
                seq=ended.seq,
            )
        else:
            detail = tr("{type} outside an open turn", type=event.type)
        self._context.fault("turn-scope", event, detail, link(ended, tr("the turn ended here")), cause=cause)

    def _boundary(self, event: Event) -> None:
        step = as_count(event.data.get("step")) if event.type.startswith("step") else None
        self._take(event, Claim(event.type, as_count(event.data.get("turn")), step))
        self._latest[event.type] = event.row

    def _take(self, event: Event, claim: Claim) -> None:
        place = self.readings[0]
        if claim in [_due(reading, claim.kind) for reading in self.readings] or self._fits_after_early(claim):
            self.readings = [_after(claim, place)]
        elif claim in self._overdue and not self.lost:
            self._overdue.discard(claim)
            self.readings.append(_after(claim, place))
        else:
            if not self.lost:
                self._report(event, claim, place)
            self._doubt(claim, place)
        self.lost = False
        place = self.readings[0]
        settled = len(self.readings) == 1 and place.in_step
        self._turn, self._step = (place.turn, place.step) if settled else (-1, -1)

    def _fits_after_early(self, claim: Claim) -> bool:
        """Whether a boundary that came too early belongs just here."""
        early = self._early
        for place in self.readings:
            if early and _due(place, early.kind) == early and _due(_after(early, place), claim.kind) == claim:
                self._early = None
                return True
        return False

    def _doubt(self, claim: Claim, place: TurnPosition) -> None:
        believed = _after(claim, place)
        due = _due(place, claim.kind)
        renumbered = [_after(due, place)] if due else []
        self._early = claim
        self._overdue = {_due(place, kind) for kind in ("turn/start", "turn/end", "step/start", "step/end")} - {due}
        self.readings = list(dict.fromkeys([*renumbered, believed, *self.readings]))[:_MAX_READINGS]

    def _report(self, event: Event, claim: Claim, place: TurnPosition) -> None:
        code, detail, cause = _diagnose(event, claim, place)
        if place.in_step:
            anchor = link(self._latest.get("step/start"), tr("the open step started here"))
        elif place.in_turn and place.step and claim.kind != "turn/start":
            anchor = link(self._latest.get("step/end"), tr("the last step ended here"))
        elif place.in_turn:
            anchor = link(self._latest.get("turn/start"), tr("the open turn started here"))
        else:
            anchor = link(self._latest.get("turn/end"), tr("the last turn ended here"))
        self._context.fault(code, event, detail, anchor, cause=cause)


def _diagnose(event: Event, claim: Claim, place: TurnPosition) -> tuple[str, str, str | None]:
    """The rule id, the detail and the known cause of a claim that does not fit."""
    turn, step = (describe(event.data.get(key, ABSENT)) for key in ("turn", "step"))
    open_turn, open_step = place.turn, place.step
    cause: str | None
    if claim.kind == "turn/start":
        if place.in_turn:
            cause = tr("The turn before has no turn/end: its writer died, or the row was removed.")
            return (
                "turn-start-nested",
                tr("turn {turn} starts while turn {open_turn} is still open", turn=turn, open_turn=open_turn),
                cause,
            )
        return (
            "turn-sequence",
            tr("the turn's number is {turn} where {due} is due", turn=turn, due=place.turn + 1),
            None,
        )
    if claim.kind in ("step", "step/end"):
        code = "turn-scope" if claim.kind == "step" else "step-end-mismatch"
        if place.in_step:
            detail = tr(
                "{type} names turn {turn}, step {step}, but step {open_step} of turn {open_turn} is open",
                type=event.type,
                turn=turn,
                step=step,
                open_step=open_step,
                open_turn=open_turn,
            )
        elif place.in_turn:
            detail = tr(
                "{type} names turn {turn}, step {step}, but no step is open", type=event.type, turn=turn, step=step
            )
        else:
            detail = tr(
                "{type} names turn {turn}, step {step}, but no turn is open", type=event.type, turn=turn, step=step
            )
        return code, detail, None
    if not place.in_turn:
        if claim.kind == "turn/end":
            return "turn-end-without-turn", tr("turn {turn} ends, but no turn is open", turn=turn), None
        return "step-outside-turn", tr("step {step} starts, but no turn is open", step=step), None
    if claim.turn != place.turn:
        return (
            "turn-sequence",
            tr(
                "{type} names turn {turn}, but turn {open_turn} is open",
                type=event.type,
                turn=turn,
                open_turn=open_turn,
            ),
            None,
        )
    if claim.kind == "turn/end":
        return (
            "turn-end-with-open-step",
            tr("turn {turn} ends while its step {open_step} is still open", turn=turn, open_step=open_step),
            None,
        )
    if place.in_step:
        return (
            "step-start-nested",
            tr(
                "step {step} starts while step {open_step} of turn {open_turn} is still open",
                step=step,
                open_step=open_step,
                open_turn=open_turn,
            ),
            None,
        )
    cause = tr("Step numbers start again at 1 inside one turn.") if claim.step == 1 else None
    return "step-numbering", tr("the step's number is {step} where {due} is due", step=step, due=place.step + 1), cause
