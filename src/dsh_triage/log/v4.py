"""Format V4, whose stored rows are the events."""

from collections.abc import Iterable, Iterator

from dsh_triage.language import tr
from dsh_triage.log.envelope import envelope_problem, sources_problem
from dsh_triage.log.event import Event, TypedEvent, break_at
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Damage, Row, TypedRow
from dsh_triage.log.sequence import Sequence
from dsh_triage.schema.bodies import plain_envelope
from dsh_triage.schema.values import ABSENT, as_count, as_object


def v4_events(log: Log, sequence: Sequence, rows: Iterable[Row]) -> Iterator[Event]:
    """Every row that has a type, even with a bad envelope: it still tells the rules where they are."""
    sound = log.header is not None and _is_sound(log, sequence)
    for row in rows:
        event = TypedEvent(row, row.typed.seq, row.typed.data) if type(row) is TypedRow else _plain_event(row)
        if sound and event and event.seq == sequence.expected:
            sequence.expected += 1
            sequence.previous = row
            log.event_count += 1
            yield event
        else:
            yield from _decode_carefully(log, sequence, row)
            sound = _is_sound(log, sequence)


def _plain_event(row: Row) -> Event | None:
    envelope = plain_envelope(row.value)
    return Event(envelope.type, envelope.seq, row.value["data"], row.value, row) if envelope else None


def _is_sound(log: Log, sequence: Sequence) -> bool:
    awaits_escalation = log.faults.first_dropped_line is not None and not log.faults.escalated
    return sequence.steady and not awaits_escalation


def _decode_carefully(log: Log, sequence: Sequence, row: Row) -> Iterator[Event]:
    value, kind = row.value, row.type
    if not isinstance(value, dict):
        sequence.lose(row)
        _escalate(log, row)
        if row.damage is not Damage.TORN_TAIL:
            yield break_at(row, sequence.expected)
        return
    log.event_count += 1
    code, problem = "invalid-row", envelope_problem(value)
    if problem is None:
        code, problem = "source-seqs-encoding", sources_problem(value.get("sourceEventSeqs", ABSENT), value["seq"])
    if problem is None and kind == "session/end-seed" and not isinstance(value["data"], dict):
        code, problem = "invalid-row", tr("the data of session/end-seed must be an object")
    if problem is not None:
        sequence.soft_fault(code, row, problem)
        log.lines.count_unreadable()
    seq, broken = sequence.place(row, value.get("seq", ABSENT), reported=problem is not None)
    if seq == 0 == value.get("seq") and as_count(value["seq"]) is None and not log.faults.is_faulty(row.line):
        log.faults.add("invalid-row", row, tr("seq is written -0, which DSH reads but cannot restore"))
    _escalate(log, row)
    if broken or kind is None:
        yield break_at(row, seq)
    if kind is not None:
        yield Event(kind, seq, as_object(value.get("data")), value, row)


def _escalate(log: Log, row: Row) -> None:
    """DSH forgives a soft fault only in what may be an unfinished write."""
    if row.type == "turn/end" or (log.compressed and log.lines.committed):
        log.faults.escalate()
