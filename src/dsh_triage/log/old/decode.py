"""Stored rows to drafts: the faults at which DSH drops the rest of an old log, and what makes it refuse instead."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.envelope import REQUIRED_KEYS, are_plain_seqs, envelope_problem, source_ranges, sources_problem
from dsh_triage.log.event import BREAK
from dsh_triage.log.findings import Effect
from dsh_triage.log.old import v3_rows
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.log.old.packed import PACKED_ROWS, pieces
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES, Damage, Row, TypedRow
from dsh_triage.log.sequence import Sequence
from dsh_triage.schema.bodies import plain_envelope
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.shapes import COUNT, INTEGER
from dsh_triage.schema.values import ABSENT, Object, as_count, as_object, describe

TAIL = "\0tail"
"""The type of a draft that says: unless it refuses the log, DSH takes it to end here."""

_UNPARSED: Object = {}

TakeChunks = Callable[[TypedRow], int]
"""Gives how many chunks the row stands for, or 0 if it is left to the careful way."""


def _early_sources_problem(sources: Any, seq: Any) -> str | None:
    """v0 and v1 bound only the length of the list here. Forward and repeated seqs are refused later."""
    if sources is ABSENT:
        return None
    own = as_count(seq)
    if own is None or type(sources) is not list:
        return sources_problem(sources, seq)
    if are_plain_seqs(sources):
        cited = len(sources)
    else:
        ranges = list(source_ranges(sources))
        if len(ranges) != len(sources):
            return sources_problem(sources, seq)
        if list in map(type, sources) and any(before[-1] >= after[0] for before, after in pairwise(ranges)):
            return tr("sourceEventSeqs has a range, so it must be strictly increasing")
        cited = sum(map(len, ranges))
    return (
        tr("sourceEventSeqs names {cited:,} events, but only {own:,} come before", cited=cited, own=own)
        if cited > own
        else None
    )


class Decoder:
    def __init__(self, conversion: Conversion) -> None:
        self.sequence = Sequence(conversion.log)
        self.kept_events: int | None = None
        """How many events come before the first soft fault, if there is one."""
        self._conversion = conversion
        self._faults = conversion.faults
        self._version = conversion.version
        self._met_bad_line = False
        self._envelopes_sound = True

    def drafts(self, rows: Iterable[Row], take_chunks: TakeChunks | None) -> Iterator[EventDraft]:
        """A draft for every row that has a type, unless `take_chunks` takes it.

        The `data` of a BREAK is the range of seqs lost before it.
        """
        log, sequence = self._conversion.log, self.sequence
        special = {"turn/end", "session/end-seed", *SURFACE_TYPES, *CHUNK_TYPES, *v3_rows.ADMITTED_TYPES}
        steady = log.header is not None
        for row in rows:
            draft: EventDraft | None = None
            count = 0
            if steady and type(row) is TypedRow and row.typed.seq == sequence.expected:
                if take_chunks and row.typed.kind in CHUNK_TYPES:
                    count = take_chunks(row)
                else:
                    draft, count = EventDraft(row.typed.kind, row.typed.seq, _UNPARSED, _UNPARSED, row, row.typed), 1
            elif steady and row.type not in special and _is_bare(row, sequence.expected):
                draft, count = EventDraft(row.value["type"], sequence.expected, row.value["data"], row.value, row), 1
            if count:
                sequence.expected += count
                sequence.previous = row
                log.event_count += count
                if draft:
                    yield draft
                continue
            expected = sequence.expected
            found = self._decode(row)
            if self.kept_events is None and not self._faults.is_kept(row.line):
                self.kept_events = expected
                if self._version < 2:
                    yield EventDraft(TAIL, expected, {}, {}, row)
            yield from found
            steady = sequence.steady

    def _decode(self, row: Row) -> list[EventDraft]:
        value, expected = row.value, self.sequence.expected
        if type(value) is not dict:
            self.sequence.lose(row)
            self._met_bad_line |= row.damage is Damage.BAD_LINE
            self._envelopes_sound = False
            return [] if row.damage is Damage.TORN_TAIL else [EventDraft(BREAK, None, range(0), {}, row)]
        kind = row.type
        draft = EventDraft(kind or "", None, value.get("data"), value, row)
        if self._version == 3 and kind in v3_rows.ADMITTED_TYPES:
            v3_rows.admit(self._conversion, draft, Effect.REFUSES if self._met_bad_line else Effect.REFUSES_ANYWHERE)
        if self._version < 2 and kind in PACKED_TYPES:
            stored, count = value.get("seq0", ABSENT), len(pieces(draft.type, as_object(draft.data)))
            decoded = self._decode_packed(draft)
        else:
            stored, count = value.get("seq", ABSENT), 1
            decoded = self._decode_envelope(draft)
        self._conversion.log.event_count += count
        draft.seq, broken = self.sequence.place(row, stored, count, reported=not decoded)
        self._envelopes_sound &= decoded and stored == expected and type(stored) is not bool
        if decoded:
            self._check_decoded(draft)
        else:
            self._conversion.log.lines.count_unreadable()
            if kind in PACKED_TYPES:
                self.sequence.lose(row)  # It may stand for more seqs, or fewer, than it seems to.
        if kind == "turn/end" and (decoded or self._met_bad_line):
            self._faults.escalate()
        if kind is None:
            return [EventDraft(BREAK, None, range(expected, draft.seq + 1), {}, row)]
        return [EventDraft(BREAK, None, range(expected, draft.seq), {}, row), draft] if broken else [draft]

    def _decode_packed(self, draft: EventDraft) -> bool:
        faults = PACKED_ROWS[draft.type].faults(draft.envelope)
        if faults:
            self._conversion.misshapen(draft, "invalid-row", faults, root="", effect=Effect.DROPS_TAIL)
        return not faults

    def _decode_envelope(self, draft: EventDraft) -> bool:
        value = draft.envelope
        sources, seq = value.get("sourceEventSeqs", ABSENT), value.get("seq", ABSENT)
        if self._version < 2:
            code, problem = "source-seqs-encoding", _early_sources_problem(sources, seq)
        elif problem := _envelope_problem(value):
            code = "invalid-row"
        else:
            code, problem = "source-seqs-encoding", sources_problem(sources, seq)
        if problem:
            self._conversion.refuse(draft, code, problem, effect=Effect.DROPS_TAIL)
        return not problem

    def _check_decoded(self, draft: EventDraft) -> None:
        conversion, value = self._conversion, draft.envelope
        if self._version < 2:
            if draft.type not in PACKED_TYPES and "seq" in value and (problem := _envelope_problem(value)):
                conversion.refuse(draft, "old-envelope", problem)
        elif draft.type == "session/end-seed" and type(draft.data) is not dict:
            effect = Effect.REFUSES_ANYWHERE if self._envelopes_sound else Effect.REFUSES
            conversion.refuse(draft, "invalid-row", tr("the data of session/end-seed must be an object"), effect=effect)
        elif value["seq"] == 0 and COUNT.faults(value["seq"]) and type(value["seq"]) is float:
            effect = Effect.DROPS_TAIL if self._version == 3 else Effect.REFUSES
            conversion.refuse(draft, "invalid-row", tr("seq is written as -0"), effect=effect)
        elif self._version == 3:
            v3_rows.check(conversion, draft)


def _is_bare(row: Row, seq: int) -> bool:
    """Whether it has this seq in a sound envelope, with none of the optional keys."""
    envelope = plain_envelope(row.value)
    return envelope is not None and envelope.seq == seq and len(row.value) == len(REQUIRED_KEYS)


def _envelope_problem(value: Object) -> str | None:
    problem = envelope_problem(value)
    if problem is None and INTEGER.faults(value["time"]):
        return tr("time is {time} but must be a whole number", time=describe(value["time"]))
    return problem
