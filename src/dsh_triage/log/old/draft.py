"""What the stages of a conversion pass along, and how they report."""

from collections.abc import Callable, Iterable
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.findings import Effect
from dsh_triage.log.header import Header
from dsh_triage.log.old import causes
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Row
from dsh_triage.problem import Link
from dsh_triage.schema.bodies import UsualRow
from dsh_triage.schema.shapes import ShapeFaults
from dsh_triage.schema.values import Object, as_count, as_object

_FAULTS_NAMED = 3


class EventDraft:
    """An event on its way to V4.

    `seq` and all references stay as stored until the last stage, which gives it its V4 `number`. An event that
    conversion made up has no `seq`. `data` and `envelope` may belong to the row, so stages replace them, never
    change them. A `faulty` draft has had its finding, and later stages keep quiet about it. One that
    `skips_replay` has a stream that is known to be sound, or known to lack chunks.

    A usual row comes `typed`, with an empty `data` and `envelope`, until a stage has to `parse` it. If it is a reply
    that has taken its chunks, `gather` gives their stream.
    """

    __slots__ = ("data", "envelope", "faulty", "gather", "number", "row", "seq", "skips_replay", "type", "typed")

    number: int

    def __init__(
        self, kind: str, seq: int | None, data: Any, envelope: Object, row: Row, typed: UsualRow | None = None
    ) -> None:
        self.type = kind
        self.seq = seq
        self.data = data
        self.envelope = envelope
        self.row = row
        self.faulty = False
        self.skips_replay = False
        self.typed = typed
        self.gather: Callable[[], list[Object]] | None = None

    def parse(self) -> None:
        if self.typed:
            self.typed, self.data, self.envelope = None, self.row.value["data"], self.row.value

    @property
    def place(self) -> tuple[Any, Any]:
        """Its turn and step, as stored."""
        if self.typed:
            return self.typed.data.turn, self.typed.data.step
        return as_object(self.data).get("turn"), as_object(self.data).get("step")

    def beside(self, kind: str, data: Object, **envelope: Any) -> "EventDraft":
        """A made-up event with this one's time and row."""
        time = self.typed.time if self.typed else self.envelope.get("time")
        return EventDraft(kind, None, data, {"time": time, **envelope}, self.row)


class Conversion:
    """What all stages know about the log."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.faults = log.faults
        self.version = log.version
        self.header = log.header or Header()
        self._nameless_call_in: tuple[int | None, int | None] | None = None

    def refuse(
        self,
        draft: EventDraft,
        code: str,
        detail: str,
        *,
        cause: str | None = None,
        links: Iterable[Link] = (),
        effect: Effect = Effect.REFUSES,
    ) -> None:
        if self._repeats(draft, cause):
            self.faults.excuse(draft.row.line)
        elif not draft.faulty or effect is not Effect.REFUSES:
            self.faults.add(code, draft.row, detail, effect=effect, cause=cause, links=links)
        draft.faulty = True

    def misshapen(
        self, draft: EventDraft, code: str, faults: ShapeFaults, root: str = "data", effect: Effect = Effect.REFUSES
    ) -> None:
        """One finding for each rule that the faults come under."""
        was_faulty = draft.faulty
        faults = not_accepted(faults, draft.type, self.log.file.accepted)
        for rule in dict.fromkeys(fault.rule or code for fault in faults):
            own = [fault for fault in faults if (fault.rule or code) == rule]
            detail = "; ".join(causes.words(fault, root) for fault in own[:_FAULTS_NAMED])
            if len(own) > _FAULTS_NAMED:
                detail = tr("{detail}; and {more:,} more", detail=detail, more=len(own) - _FAULTS_NAMED)
            draft.faulty = was_faulty
            self.refuse(draft, rule, detail, cause=causes.of_faults(draft.type, own), effect=effect)

    def _repeats(self, draft: EventDraft, cause: str | None) -> bool:
        """A call without an id spoils its chunks, its message, its start and its result, and is still one fault."""
        if cause is not causes.NAMELESS_CALL:
            return False
        data = as_object(draft.data)
        step = as_count(data.get("turn")), as_count(data.get("step"))
        repeats, self._nameless_call_in = step == self._nameless_call_in, step
        return repeats


def not_accepted(faults: ShapeFaults, kind: str, accepted: frozenset[str]) -> ShapeFaults:
    """A DSH that still writes format v0 has its own version of the descriptor."""
    return [fault for fault in faults if fault.rule != "old-descriptor-version"] if kind in accepted else faults
