"""A compaction has one start, one summary and one end, all in the same turn."""

from collections.abc import Mapping
from dataclasses import dataclass

from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.findings import link_to
from dsh_triage.log.messages import source_kind
from dsh_triage.rules.context import Context
from dsh_triage.rules.turns import Turns
from dsh_triage.schema.values import ABSENT, Object, as_count, as_object, describe, same


@dataclass(slots=True)
class _Open:
    start: Event
    summarized: bool = False
    excused: bool = False
    """It has had its finding."""
    crossed_by: Event | None = None
    """A turn boundary inside it, which is a fault unless a reopening abandons the compaction."""


class Compactions:
    def __init__(self, context: Context, turns: Turns) -> None:
        self._context = context
        self._turns = turns
        self._open: _Open | None = None
        self._closed: Event | None = None

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "compaction/start": self._start,
            "compaction/summary": self._summary,
            "compaction/end": self._end,
            "user/message": self._checkpoint,
            "turn/start": self._boundary,
            "turn/end": self._boundary,
            "session/end-seed": self._reopened,
        }

    def finish(self) -> None:
        self._report_crossing()

    def _fault(self, code: str, event: Event, detail: str) -> None:
        current = self._open
        if current is None:
            if not self._context.broke_since(self._closed.row if self._closed else None):
                self._context.fault(code, event, detail)
            return
        if not current.excused and not self._context.broke_since(current.start.row):
            start = None if event is current.start else link_to(current.start, tr("the compaction started here"))
            self._context.fault(code, event, detail, start)
        current.excused = True

    def _boundary(self, event: Event) -> None:
        current = self._open
        if current and not (current.crossed_by or current.excused or self._context.broke_since(current.start.row)):
            current.crossed_by = event

    def _report_crossing(self) -> None:
        current = self._open
        if current and current.crossed_by:
            detail = tr("{type} comes while a compaction is still open", type=current.crossed_by.type)
            links = [link_to(current.start, tr("the compaction started here"))]
            self._context.faults.add("compaction-crosses-turn", current.crossed_by, detail, links=links)
            current.crossed_by, current.excused = None, True

    def _reopened(self, event: Event) -> None:
        if not self._context.faults.is_kept(event.line):
            self._report_crossing()
        self._open = None

    def _in_own_turn(self, start: Event) -> bool:
        turn = start.data.get("turn", ABSENT)
        owner = None if turn is None else as_count(turn)
        return self._turns.lost or ((turn is None or owner is not None) and owner in self._turns.open_turns())

    def _start(self, event: Event) -> None:
        self._report_crossing()
        if self._open:
            self._fault("compaction-nested", event, tr("a compaction starts while another is open"))
        self._open = _Open(event, excused=self._context.faults.is_faulty(event.line))
        if not self._in_own_turn(event):
            named, due = describe(event.data.get("turn", ABSENT)), describe(self._turns.open_turns()[0])
            self._fault(
                "compaction-turn", event, tr("the compaction's turn is {named} but must be {due}", named=named, due=due)
            )

    def _owner(self, event: Event, ids: Object) -> _Open:
        """The compaction that the event belongs to. If there is none, that is reported and one is assumed."""
        current = self._open
        if current is None or not all(
            same(ids.get(key, ABSENT), current.start.data.get(key, ABSENT))
            for key in ("compactionId", "sourceCommandId")
        ):
            self._fault(
                "compaction-unpaired", event, tr("no open compaction has this compactionId and sourceCommandId")
            )
        self._open = current or _Open(event, excused=True)
        return self._open

    def _summary(self, event: Event) -> None:
        current = self._owner(event, event.data)
        if not self._in_own_turn(current.start):
            self._fault(
                "compaction-turn", event, tr("the turn in which the compaction started is no longer the open one")
            )
        if current.summarized:
            self._fault("compaction-summary", event, tr("the compaction has a summary already"))
        current.summarized = True

    def _end(self, event: Event) -> None:
        self._report_crossing()
        current = self._owner(event, event.data)
        if not same(event.data.get("turn", ABSENT), current.start.data.get("turn", ABSENT)):
            self._fault("compaction-turn", event, tr("the compaction ends with another turn than it started with"))
        if "error" not in event.data and not current.summarized:
            self._fault("compaction-summary", event, tr("the compaction ends with neither a summary nor an error"))
        self._open, self._closed = None, event

    def _checkpoint(self, event: Event) -> None:
        if event.value.get("surfaceOp") != "append" and source_kind(event.data) == "compact-checkpoint":
            self._owner(event, as_object(event.data["source"]))
