"""Format v1 to v2: chunks move into their message, and the end of inherited history gets a marker."""

from collections.abc import Iterable, Iterator
from typing import cast

from dsh_triage.language import tr, trn
from dsh_triage.log.event import BREAK
from dsh_triage.log.findings import link_to
from dsh_triage.log.old.admission import carries_goal_change
from dsh_triage.log.old.attempts import CHUNK_EVENT, CHUNK_STEP, LOSSLESS_CHUNK, TEXT_RUNS, ModelAttempt
from dsh_triage.log.old.decode import TAIL, Decoder
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.log.old.packed import pieces
from dsh_triage.log.old.payloads import payload_faults
from dsh_triage.log.old.restarts import Restarts
from dsh_triage.log.old.usual_rows import ChunkRow, CitingReplyRow
from dsh_triage.log.old.v0 import without
from dsh_triage.log.rows import CHUNK_TYPES, TypedRow
from dsh_triage.schema.shapes import COUNT, STRING, ObjectOf, OneOf
from dsh_triage.schema.values import as_count, as_object

_CLOSES_ATTEMPT = frozenset({"step/end", "turn/end", "llm/retry", "llm/retry-started"})
_PLACED = ObjectOf({"turn": COUNT, "step": COUNT}, others=True)
_TEXT_DELTA = ObjectOf(
    {**_PLACED.fields, "chunk": ObjectOf({"type": OneOf(*TEXT_RUNS), "index": COUNT, "text": STRING})}, others=True
)


class Folding:
    def __init__(self, conversion: Conversion, decoder: Decoder) -> None:
        self._conversion = conversion
        self._decoder = decoder
        self._restarts = Restarts()
        self._out: list[EventDraft] = []
        self._attempt: ModelAttempt | None = None
        self._open_step: tuple[int | None, int | None] = (None, None)
        self._after_damage = False
        self._cut = conversion.header.seed_length or 0
        self._needs_marker = conversion.header.is_seeded
        self._cut_reported = False
        self._last = EventDraft("", None, {}, {"time": conversion.header.created_at}, conversion.log.header_row)

    def convert(self, drafts: Iterable[EventDraft]) -> Iterator[EventDraft]:
        out = self._out
        for draft in drafts:
            if draft.type in CHUNK_TYPES:
                self._take_chunks(draft)
            else:
                self._take(draft)
            if out:
                yield from out
                out.clear()
        self._finish()
        yield from out

    def take_usual_chunks(self, row: TypedRow) -> int:
        """How many chunks it has taken: none, unless they start a reply or simply continue it."""
        attempt, seq, data = self._attempt, row.typed.seq, row.typed.data
        part, count = (data.chunk, 1) if type(row.typed) is ChunkRow else (data, len(data.dt) + 1)
        if attempt is None:
            attempt = ModelAttempt(data.turn, data.step, row, seq)
        elif attempt.end_seq != seq or attempt.turn != data.turn or attempt.step != data.step:
            return 0
        if attempt.waiting or attempt.finished or attempt.first_seq < self._cut < seq + count:
            return 0
        attempt.add_usual(row, count, part)
        self._attempt = attempt
        return count

    def _take_chunks(self, draft: EventDraft) -> None:
        conversion, seq, data = self._conversion, cast(int, draft.seq), as_object(draft.data)
        packed = draft.type != "assistant/chunk"
        attempt = self._attempt
        turn, step = data.get("turn"), data.get("step")
        if (faults := payload_faults(CHUNK_STEP, draft.data)) and not self._continues_with_delta(draft):
            conversion.misshapen(draft, "old-chunk", faults)
            turn, step = (attempt.turn, attempt.step) if attempt else self._open_step
        if attempt is None or attempt.finished or attempt.turn != turn or attempt.step != step:
            self._close_attempt()
            attempt = self._attempt = ModelAttempt(turn, step, draft.row, seq)
        elif attempt.waiting:
            self._release(attempt)
        count = len(pieces(draft.type, data)) if packed else 1
        # Of a packed row DSH asks only that it does not itself straddle the cut.
        if self._cut:
            self._check_cut(draft, seq if packed else attempt.first_seq, seq + count - 1)
        attempt.cover(draft, seq, count)
        if draft.faulty or not (packed or self._is_sound_chunk(draft, attempt)):
            attempt.damaged = True
        elif packed:
            attempt.add_run(draft.type, data, draft.envelope["time0"])
        else:
            attempt.add_chunk(data["chunk"], draft.envelope["time"])
        attempt.last_is_faulty = draft.faulty

    def _continues_with_delta(self, draft: EventDraft) -> bool:
        """A reply in a turn or step numbered 0 is not reported again at each of its deltas."""
        attempt, data = self._attempt, draft.data
        if attempt is None or draft.seq != attempt.end_seq or attempt.first_seq < self._cut:
            return False
        if draft.faulty or attempt.finished or attempt.waiting:
            return False
        shape = _TEXT_DELTA if draft.type == "assistant/chunk" else _PLACED
        return bool(shape.fits(data)) and (data["turn"], data["step"]) == (attempt.turn, attempt.step)

    def _is_sound_chunk(self, draft: EventDraft, attempt: ModelAttempt) -> bool:
        faults = payload_faults(CHUNK_EVENT, draft.data) or LOSSLESS_CHUNK.faults(draft.data)
        if not faults:
            return True
        if all(fault.rule or fault.path[-1] in ("block", "blockType") for fault in faults):
            # The message usually repeats a bad block, and is then the better place to report it.
            attempt.bad_block = attempt.bad_block or (draft, faults)
        else:
            self._conversion.misshapen(draft, "old-chunk", faults)
        return False

    def _check_cut(self, draft: EventDraft, first: int, last: int) -> None:
        if first < self._cut <= last and not self._cut_reported:
            self._cut_reported = True
            detail = tr(
                "the header's seedLength ends the inherited history at seq {cut}, inside this model reply",
                cut=self._cut,
            )
            self._conversion.refuse(draft, "old-cut-splits-attempt", detail)

    def _take(self, draft: EventDraft) -> None:
        kind = draft.type
        if kind == TAIL:
            self._start_tail(cast(int, draft.seq))
            return
        if closer := self._restarts.closer_before(draft):
            self._close_attempt()
            self._emit(closer, draft.seq)
        if kind == BREAK or (draft.faulty and "chunk" in as_object(draft.data)):
            self._after_damage = True
        elif kind == "step/start":
            turn, step = draft.place
            self._open_step = as_count(turn), as_count(step)
        if kind == "assistant/message":
            self._take_message(draft)
        elif kind == "user/message" and carries_goal_change(kind, draft.data):
            change = draft.beside("goal/change", as_object(draft.data["source"]["change"]))
            change.faulty = draft.faulty
            draft.data = {**draft.data, "source": {"kind": "plugin", "plugin": "goal"}}
            self._emit(change, draft.seq)
            self._emit(draft, draft.seq)
        elif kind in _CLOSES_ATTEMPT:
            self._close_attempt()
            self._emit(draft, draft.seq)
            self._after_damage = False
        elif self._attempt:
            self._attempt.waiting.append(draft)
        else:
            self._emit(draft, draft.seq)

    def _is_usual_reply(self, draft: EventDraft, attempt: ModelAttempt) -> bool:
        row = cast(CitingReplyRow, draft.typed)
        return (
            (attempt.first_seq, attempt.end_seq) == (row.source_event_seqs[0], row.seq)
            and (attempt.turn, attempt.step) == draft.place
            and not attempt.first_seq < self._cut <= row.seq
            and attempt.gives(row.data)
        )

    def _take_message(self, draft: EventDraft) -> None:
        attempt = self._attempt
        if attempt and draft.typed and self._is_usual_reply(draft, attempt):
            draft.gather, self._attempt = attempt.gather, None
            self._emit(draft, draft.seq)
            return
        draft.parse()
        data = as_object(draft.data)
        sources = draft.envelope.get("sourceEventSeqs")
        draft.envelope = without(draft.envelope, "sourceEventSeqs")
        elsewhere = attempt is not None and (attempt.turn, attempt.step) != (data.get("turn"), data.get("step"))
        if sources == [] or (elsewhere and not draft.faulty):
            self._close_attempt()
            attempt = None
        elif attempt is None:
            if sources is not None:
                self._miscited(
                    draft, tr("the message cites chunks, but no unfinished reply of its step comes before it"), None
                )
        elif type(sources) is not list:
            self._miscited(
                draft, tr("the message has no sourceEventSeqs, but must cite the chunks that come before it"), attempt
            )
        elif not attempt.is_cited_by(sources):
            detail = tr(
                "the message must cite exactly the chunks of its reply, seq {first} to {last}, in order",
                first=attempt.first_seq,
                last=attempt.end_seq - 1,
            )
            self._miscited(draft, detail, attempt)
        if attempt:
            if self._cut:
                self._check_cut(draft, attempt.first_seq, cast(int, draft.seq))
            if not draft.faulty:
                self._report_bad_block(attempt)
            draft.skips_replay = attempt.damaged or self._after_damage
            self._release(attempt)
            self._attempt = None
        draft.data = {**data, "stream": attempt.gather() if attempt else []}
        self._emit(draft, draft.seq)

    def _miscited(self, draft: EventDraft, detail: str, attempt: ModelAttempt | None) -> None:
        if self._after_damage or (attempt and attempt.damaged and not attempt.bad_block):
            return
        links = [link_to(attempt.first_row, tr("the first chunk"))] if attempt else []
        self._conversion.refuse(draft, "old-chunk-references", detail, links=links)

    def _report_bad_block(self, attempt: ModelAttempt) -> None:
        if attempt.bad_block:
            chunk, faults = attempt.bad_block
            self._conversion.misshapen(chunk, "old-content-kind", faults)

    def _close_attempt(self) -> None:
        """No message will claim these chunks: the request failed, or was cut off."""
        attempt, self._attempt = self._attempt, None
        if attempt is None:
            return
        self._report_bad_block(attempt)
        data = {"turn": attempt.turn, "step": attempt.step, "stream": attempt.gather()}
        draft = EventDraft("assistant/attempt", None, data, {"time": attempt.last_time}, attempt.last_row)
        draft.faulty = attempt.last_is_faulty
        self._emit(draft, attempt.end_seq - 1)
        self._release(attempt)

    def _release(self, attempt: ModelAttempt) -> None:
        for draft in attempt.waiting:
            self._emit(draft, draft.seq)
        attempt.waiting.clear()

    def _emit(self, draft: EventDraft, position: int | None) -> None:
        if self._needs_marker and position is not None:
            self._last = draft
            if position >= self._cut:
                self._needs_marker = False
                if position == self._cut and draft.type == "session/end-seed":
                    draft.data = {"inherited": True}
                else:
                    self._out.append(draft.beside("session/end-seed", {"inherited": True}))
        self._out.append(draft)

    def _mark_cut_at_end(self) -> None:
        if self._needs_marker:
            self._needs_marker = False
            self._out.append(self._last.beside("session/end-seed", {"inherited": True}))

    def _start_tail(self, kept_events: int) -> None:
        """Finish as DSH does if it drops the rest, so that the kept events are exactly its own."""
        self._close_attempt()
        self._after_damage = True
        if self._cut <= kept_events:
            self._mark_cut_at_end()

    def _finish(self) -> None:
        self._close_attempt()
        self._mark_cut_at_end()
        conversion, kept = self._conversion, self._decoder.kept_events
        if kept is None or conversion.faults.escalated:
            kept = self._decoder.sequence.expected
        if self._cut > kept:
            detail = trn(
                "the header's seedLength is {length:,}, but DSH can read only {count} event",
                "the header's seedLength is {length:,}, but DSH can read only {count} events",
                kept,
                length=self._cut,
            )
            conversion.faults.add("old-seed-length", conversion.log.header_row, detail)
