"""An old log as the V4 events that DSH makes of it: the stages in order, and the numbering at their end."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import to_builtins

from dsh_triage.language import tr
from dsh_triage.log.envelope import source_ranges
from dsh_triage.log.event import BREAK, Event, TypedEvent, break_at
from dsh_triage.log.old.admission import admit
from dsh_triage.log.old.decode import Decoder
from dsh_triage.log.old.delivery import MARKER, Deliveries
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.log.old.restarts import Restarts
from dsh_triage.log.old.streams import check_stream
from dsh_triage.log.old.usual_rows import ResultRow, decoder_for
from dsh_triage.log.old.v1 import Folding
from dsh_triage.log.old.v2 import SystemPrompts
from dsh_triage.log.old.v3 import Payloads
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Row
from dsh_triage.schema.bodies import Place
from dsh_triage.schema.event_types import REFERENCE_PATHS, V3_TYPES
from dsh_triage.schema.references import SURFACE_PATHS, SeqMap, map_at, map_references
from dsh_triage.schema.values import Object, as_count, describe


def old_events(log: Log, rows: Iterable[Row]) -> Iterator[Event]:
    """The events of a v0 to v3 log. What DSH would refuse goes to `log.faults`, and is converted as well as can be."""
    log.lines.usual = decoder_for(log.version)
    conversion = Conversion(log)
    decoder = Decoder(conversion)
    deliveries = Deliveries(conversion)
    folding = Folding(conversion, decoder) if log.version < 2 else None
    drafts = decoder.drafts(rows, folding.take_usual_chunks if folding else None)
    if log.version < 3:
        drafts = admit(conversion, drafts)
        if folding:
            drafts = folding.convert(drafts)
        drafts = SystemPrompts(conversion).convert(drafts, deliveries)
    yield from _Numbering(conversion).events(drafts, deliveries)
    deliveries.finish()


class _Numbering:
    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        self._seqs = SeqMap()

    def events(self, drafts: Iterable[EventDraft], deliveries: Deliveries) -> Iterator[Event]:
        conversion, seqs = self._conversion, self._seqs
        version = conversion.version
        payloads = Payloads(conversion)
        rewrites = payloads.rewrites
        restarts = Restarts() if version >= 2 else None  # Before v2 that is done ahead of the seed marker.
        for draft in drafts:
            kind = draft.type
            if kind == BREAK:
                seqs.skip(draft.data)
                yield break_at(draft.row, seqs.next)
                continue
            if restarts and (closer := restarts.closer_before(draft)):
                closer.number = seqs.assign(None)
                yield _event(closer)
            draft.number = seqs.next
            is_renumbered = version < 3 or draft.seq != draft.number
            if typed := draft.typed:
                cited = typed.source_event_seqs[0] if isinstance(typed, ResultRow) else None
                if cited is not None and is_renumbered:
                    cited = self._target(draft, cited)
                seqs.assign(draft.seq)
                yield _UsualEvent(draft, payloads.body_of(typed), cited)
                continue
            if kind not in V3_TYPES:
                payloads.set_aside(draft)
            elif is_renumbered and draft.seq is not None:
                envelope = draft.envelope
                if kind in REFERENCE_PATHS or "sourceEventSeqs" in envelope or type(envelope.get("surfaceOp")) is dict:
                    self._renumber(draft)
            seqs.assign(draft.seq)
            if kind in rewrites and type(draft.data) is dict:
                rewrites[kind](draft, draft.data)
            if kind == "session/end-seed":
                deliveries.see_seed_end(draft)
            elif kind == MARKER and version == 3:
                deliveries.see_marker(draft, draft.number)
            yield _event(draft)
            if kind in ("assistant/message", "assistant/attempt") and not draft.skips_replay:
                check_stream(conversion, draft)  # Last, since any other fault in the row says more.
        rewrites.clear()  # Its bound methods would keep the log's buffers until the garbage collector comes.

    def _renumber(self, draft: EventDraft) -> None:
        envelope = draft.envelope
        if draft.type in REFERENCE_PATHS:
            draft.data = map_references(draft.type, draft.data, lambda seq: self._target(draft, seq))
        if type(envelope.get("surfaceOp")) is dict:
            for path in SURFACE_PATHS:
                envelope = map_at(envelope, path, lambda seq: self._target(draft, seq))
        if "sourceEventSeqs" in envelope:
            envelope = {**envelope, "sourceEventSeqs": self._sources(draft, envelope["sourceEventSeqs"])}
        draft.envelope = envelope

    def _sources(self, draft: EventDraft, stored: Any) -> list[Any]:
        if type(stored) is list and len(stored) == 1 and (only := as_count(stored[0])) is not None:
            return [self._target(draft, only)]
        sources: list[Any] = []
        for span in source_ranges(stored):
            first = self._target(draft, span[0])
            if len(span) == 1:
                sources.append(first)
                continue
            last = self._target(draft, span[-1])
            if self._conversion.version >= 2 and last - first == len(span) - 1:
                sources.append([first, last])
            elif len(span) <= last - first + 1:
                sources += [self._target(draft, seq) for seq in span]
            elif chunk := next((seq for seq in span[: draft.number + 1] if self._seqs.find(seq) is None), None):
                sources.append(self._target(draft, chunk))
        return sources

    def _target(self, draft: EventDraft, reference: Any) -> int:
        """The V4 seq of the event referred to. Failing that, the draft's own, which no rule takes for another's."""
        seq = as_count(reference)
        earlier = seq is not None and seq < (draft.seq or 0)
        number = self._seqs.find(seq) if seq is not None and earlier else None
        if number is not None:
            return number
        named = describe(reference)
        if earlier:
            detail = tr(
                "the event refers to seq {seq}, which is a chunk of a reply, and conversion keeps no chunk as an event",
                seq=named,
            )
        else:
            detail = tr("the event refers to seq {seq}, which is not an earlier event", seq=named)
        self._conversion.refuse(draft, "old-reference", detail)
        return draft.number


class _UsualEvent(TypedEvent):
    """Its `body` is in V4's form. Its `value` is put in that form when it is asked for."""

    __slots__ = ("_cited", "_gather", "_value")

    def __init__(self, draft: EventDraft, body: Place, cited: int | None) -> None:
        self.type = draft.type
        self.seq = draft.number
        self.body = body
        self.row = draft.row  # type: ignore[assignment]
        self._cited = cited
        self._gather = draft.gather
        self._value: Object | None = None

    @property
    def value(self) -> Object:  # type: ignore[override]
        if self._value is None:
            value = self._value = {**self.row.value, "seq": self.seq}
            if self._gather:
                value["data"] = {**value["data"], "stream": self._gather()}
                del value["sourceEventSeqs"]
            elif self._cited is not None:
                value["data"] = {**value["data"], "message": to_builtins(self.body.message)}
                value["sourceEventSeqs"] = [self._cited]
        return self._value


def _event(draft: EventDraft) -> Event:
    value, data, number = draft.envelope, draft.data, draft.number
    if number != value.get("seq") or data is not value.get("data") or draft.type != value.get("type"):
        value = value.copy()
        value["type"], value["seq"], value["data"] = draft.type, number, data
    return Event(draft.type, number, data if type(data) is dict else {}, value, draft.row)
