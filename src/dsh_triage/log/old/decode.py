"""Stored rows to drafts: the faults at which DSH drops the rest of an old log, and what makes it refuse instead."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.envelope import are_plain_seqs, envelope_problem, source_ranges, sources_problem
from dsh_triage.log.event import BREAK
from dsh_triage.log.findings import Effect
from dsh_triage.log.old import v3_rows
from dsh_triage.log.old.draft import Conversion, Draft
from dsh_triage.log.old.packed import PACKED_ROWS, pieces
from dsh_triage.log.rows import CHUNK_TYPES, PACKED_TYPES, Damage, Row
from dsh_triage.log.sequence import Sequence
from dsh_triage.schema.shapes import COUNT, INTEGER
from dsh_triage.schema.values import ABSENT, MAX_SAFE, Object, as_count, as_object, describe

TAIL = "\0tail"
"""The type of a draft that says: unless it refuses the log, DSH takes it to end here."""

TakeChunks = Callable[[Row, Iterator[Row]], Row | None]
"""Takes as many rows as it can, from that one on. Gives the first that it leaves, or None at the end."""

_MESSAGE_TYPES = frozenset({"user/message", "assistant/message", "tool/result"})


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

    def drafts(self, rows: Iterable[Row], take_chunks: TakeChunks | None) -> Iterator[Draft]:
        """A draft for every row that has a type, unless `take_chunks` takes it.

        The `data` of a BREAK is the range of seqs lost before it.
        """
        conversion, log, sequence = self._conversion, self._conversion.log, self.sequence
        is_v3 = self._version == 3
        special = {"turn/end", "session/end-seed"}
        special |= PACKED_TYPES if self._version < 2 else v3_rows.ADMITTED_TYPES if is_v3 else set()
        steady = log.header is not None
        rows = iter(rows)
        for row in rows:
            value = row.value
            kind = value.get("type") if steady and type(value) is dict else None
            if take_chunks and type(kind) is str and kind in CHUNK_TYPES:
                if (left := take_chunks(row, rows)) is None:
                    return
                row, value = left, left.value
                kind = value.get("type") if type(value) is dict else None
            if type(kind) is str and kind not in special:
                seq, time = value.get("seq"), value.get("time")
                if (
                    type(seq) is type(time) is int
                    and seq == sequence.expected
                    and 0 <= time <= MAX_SAFE
                    and "data" in value
                    and (len(value) == 4 or (kind in _MESSAGE_TYPES and self._has_plain_surface_keys(value, seq)))
                ):
                    sequence.expected = seq + 1
                    sequence.previous = row
                    log.event_count += 1
                    draft = Draft(kind, seq, value["data"], value, row)
                    if is_v3 and kind in _MESSAGE_TYPES and not v3_rows.is_plain_message(kind, value):
                        v3_rows.check(conversion, draft)
                    yield draft
                    continue
            expected = sequence.expected
            found = self._decode(row)
            if self.kept_events is None and not self._faults.is_kept(row.line):
                self.kept_events = expected
                if self._version < 2:
                    yield Draft(TAIL, expected, {}, {}, row)
            yield from found
            steady = sequence.steady

    def _has_plain_surface_keys(self, value: Object, seq: int) -> bool:
        if "surfaceOp" not in value:
            return False
        sources = value.get("sourceEventSeqs")
        if len(value) != 6 or type(sources) is not list:
            return len(value) == 5
        if len(sources) == 1 and type(sources[0]) is int:
            return 0 <= sources[0] < seq
        if self._version >= 2:
            return False
        # A reply cites the chunks just before it. To Python, false and true would equal the seqs 0 and 1.
        first = seq - len(sources)
        return (first > 1 and sources == list(range(first, seq))) or not _early_sources_problem(sources, seq)

    def _decode(self, row: Row) -> list[Draft]:
        value, expected = row.value, self.sequence.expected
        if type(value) is not dict:
            self.sequence.lose(row)
            self._met_bad_line |= row.damage is Damage.BAD_LINE
            self._envelopes_sound = False
            return [] if row.damage is Damage.TORN_TAIL else [Draft(BREAK, None, range(0), {}, row)]
        kind = row.type
        draft = Draft(kind or "", None, value.get("data"), value, row)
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
            return [Draft(BREAK, None, range(expected, draft.seq + 1), {}, row)]
        return [Draft(BREAK, None, range(expected, draft.seq), {}, row), draft] if broken else [draft]

    def _decode_packed(self, draft: Draft) -> bool:
        faults = PACKED_ROWS[draft.type].faults(draft.envelope)
        if faults:
            self._conversion.misshapen(draft, "invalid-row", faults, root="", effect=Effect.DROPS_TAIL)
        return not faults

    def _decode_envelope(self, draft: Draft) -> bool:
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

    def _check_decoded(self, draft: Draft) -> None:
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


def _envelope_problem(value: Object) -> str | None:
    problem = envelope_problem(value)
    if problem is None and INTEGER.faults(value["time"]):
        return tr("time is {time} but must be a whole number", time=describe(value["time"]))
    return problem
