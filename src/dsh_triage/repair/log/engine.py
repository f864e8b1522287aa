"""Runs the repairs on one log until it passes the check, and measures what that costs."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.messages import source_kind
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.log.source import LogFile
from dsh_triage.log.writer import encode_log
from dsh_triage.problem import Problem
from dsh_triage.repair.log import nouns
from dsh_triage.repair.log.account import Applied, Loss, account_of
from dsh_triage.repair.log.bitrot import FLIPPED_BIT, restore_flipped_bits
from dsh_triage.repair.log.calls import repair_calls
from dsh_triage.repair.log.chunks import repair_chunk
from dsh_triage.repair.log.clock import move_by_time
from dsh_triage.repair.log.compaction import COMPACTION, repair_compactions
from dsh_triage.repair.log.conversation import SPOKEN_TYPES, KeptTexts, StoredTexts
from dsh_triage.repair.log.dispatches import repair_dispatches
from dsh_triage.repair.log.draft import BRACKETS, GAP, Draft, Entry, Gap, Repair
from dsh_triage.repair.log.header import has_seed_marker, repair_header
from dsh_triage.repair.log.inbox import repair_inbox
from dsh_triage.repair.log.lines import REFRAME, read_draft, restore_cut_rows
from dsh_triage.repair.log.messages import repair_messages
from dsh_triage.repair.log.misplaced import drop_repeated_events, move_misplaced_events
from dsh_triage.repair.log.payloads import mark_interrupted, repair_payloads
from dsh_triage.repair.log.references import repair_catalog, repair_deliveries, repair_titles
from dsh_triage.repair.log.renumber import renumber
from dsh_triage.repair.log.replies import restore_streamed_replies
from dsh_triage.repair.log.retries import repair_retries
from dsh_triage.repair.log.rewinds import repair_rewinds
from dsh_triage.repair.log.sequence import is_closing_result, repair_sequence
from dsh_triage.repair.log.streams import (
    BAD_STREAM,
    drop_stream,
    repair_chunk_references,
    repair_stream,
)
from dsh_triage.repair.log.surface import repair_false_replacements, repair_spans, repair_system_head
from dsh_triage.repair.log.surrogates import repair_surrogates
from dsh_triage.repair.log.turns import BRACKET_ORDER, NEVER_STARTED, repair_turns
from dsh_triage.repair.log.vocabulary import known_types, repair_unknown_types
from dsh_triage.repair.log.web_view import WEB_VALUE, repair_permissions, repair_web_values
from dsh_triage.schema.event_types import BOOKKEEPING
from dsh_triage.schema.formats import format_of
from dsh_triage.store.paths import session_dir

BRIDGE = Repair("bridge-gap", tr("Events are missing. The rows on both sides of the gap are joined."), ("seq-gap",))
SPARED = Repair(
    "unfit-bookkeeping",
    tr("Bookkeeping that no repair fits is taken out. It stays in the backup."),
    ("old-delivery-version", "title-request", "catalog-entry"),
)
UNFIT = Repair(
    "unfit-event",
    tr("An event that no repair fits, and that the rest can do without, is taken out."),
    ("developer-tool-change", "developer-header", "image-offload", "command-unpaired", "model-policy", "shadow-price"),
)
CUT = Repair(
    "cut", tr("No repair fits, so the log is cut at this problem and its turn is closed."), ("old-id-collision",)
)


# Each leaves a sound log as it is, and may rely on those before it.
REPAIRS: tuple[Callable[[Draft], None], ...] = (
    repair_unknown_types,
    repair_surrogates,
    repair_rewinds,
    drop_repeated_events,
    repair_messages,
    repair_false_replacements,
    move_misplaced_events,
    repair_turns,
    repair_inbox,
    repair_system_head,
    restore_streamed_replies,
    repair_calls,
    repair_dispatches,
    repair_retries,
    repair_compactions,
    repair_titles,
    repair_deliveries,
    repair_catalog,
    repair_spans,
    repair_chunk_references,
    repair_permissions,
    repair_payloads,
)
_FRAME_RULES = frozenset({"zstd-structure", "zstd-frame-invalid", "zstd-frame-overrun", "zstd-header-frame"})
_STREAM_RULES = frozenset({"old-stream-mismatch", "old-stream-invalid", "old-cut-splits-attempt"})
# What a row that is merely in the wrong place can set off.
_DRASTIC = frozenset({NEVER_STARTED, BRACKET_ORDER, COMPACTION, BAD_STREAM, SPARED})
_MOST_ROUNDS = 30
_ROUNDS_BEFORE_GIVING_WAY = 3


@dataclass(frozen=True, slots=True)
class RepairedLog:
    """The new log, and its check in the place where its header says that it belongs."""

    content: bytes
    analysis: Analysis
    repairs: tuple[Applied, ...]
    loss: Loss
    has_conversation: bool

    @property
    def passes(self) -> bool:
        return self.analysis.passes


def wants_repair(analysis: Analysis) -> bool:
    """Whether DSH's reader or its web UI minds a row of the log."""
    return bool(analysis.issues or _for_the_web_ui(analysis))


def _for_the_web_ui(analysis: Analysis) -> tuple[Callable[[Draft], None], ...]:
    """The only repair that a log gets if DSH's reader accepts it."""
    return (repair_web_values,) if any(problem.code in WEB_VALUE.fixes for problem in analysis.tolerated) else ()


def repair_log(
    before: Analysis, stored: bytes | Path, target: LogFile, progress: Progress | None = None
) -> RepairedLog:
    """The best that can be made of a log, whether or not that loses something. `target` says how to store it."""
    try:
        return _best_run(before, stored.read_bytes() if isinstance(stored, Path) else stored, target, progress)
    except RecursionError:
        raise TriageError(tr("a row that needs a repair nests too deeply: a repair rewrites some 300 levels")) from None


def _best_run(before: Analysis, stored: bytes, target: LogFile, progress: Progress | None) -> RepairedLog:
    flipped: list[int] = []
    if before.compressed and any(issue.code in _FRAME_RULES or issue.offset is not None for issue in before.issues):
        stored, flipped = restore_flipped_bits(stored)
    repaired = _Run(before, stored, target, flipped).finish(progress)
    if not repaired.passes or repaired.loss or any(each.repair in _DRASTIC for each in repaired.repairs):
        run = _Run(before, stored, target, flipped)
        if move_by_time(run.draft):
            repaired = min(run.finish(), repaired, key=_cost)
        else:
            run.draft.discard()
    first_line = next((issue.line for issue in before.issues if issue.line and issue.line > 1), None)
    if first_line and (not repaired.passes or repaired.loss.dropped):
        run = _Run(before, stored, target, flipped)
        run.cut(next((entry for entry in run.draft.entries() if (entry.line or 0) >= first_line), run.draft.end))
        simple = run.finish()
        if simple.passes and not (repaired.passes and repaired.loss.messages <= simple.loss.messages):
            return simple
    return repaired


def _cost(repaired: RepairedLog) -> tuple[int, ...]:
    changes = sum(len(each.changes) for each in repaired.repairs)
    return not repaired.passes, repaired.loss.messages, bool(repaired.loss), changes


class _Run:
    def __init__(self, before: Analysis, stored: bytes, target: LogFile, flipped: list[int]) -> None:
        was_accepted = all(issue.code == "path-mismatch" for issue in before.issues)
        self._first_round = _for_the_web_ui(before) if was_accepted else REPAIRS
        log = Log(before.file, io.BytesIO(stored), len(stored))
        self._said = StoredTexts(known_types(format_of(log.version)))
        self.draft = draft = read_draft(log, stored, self._said)
        for offset in flipped:
            draft.note(FLIPPED_BIT, remark=tr("At byte {offset:,}.", offset=offset))
        misframed = any(issue.code in ("zstd-header-frame", "zstd-torn-record") for issue in before.issues)
        if misframed or before.compressed != before.file.compressed:
            draft.note(REFRAME)
        repair_sequence(draft)
        restore_cut_rows(draft)
        directory = Path(os.path.abspath(before.file.path.parent))
        repair_header(draft, directory)
        header = draft.header.value()
        rightful = session_dir(directory.parent.parent, header.get("cwd"), header["id"])
        self._target = replace(target, path=rightful / target.path.name)

    def finish(self, progress: Progress | None = None) -> RepairedLog:
        draft = self.draft
        for done in range(_MOST_ROUNDS):
            revision = draft.revision
            for position, repair in enumerate(REPAIRS if done else self._first_round):
                if progress:  # Reading and checking each take about as long as all the repairs.
                    progress(len(REPAIRS) + position, 3 * len(REPAIRS))
                repair(draft)
            self._count_gaps()
            renumber(draft)
            rows = [entry for entry in draft.entries() if entry.raw]
            content, analysis, kept = self._check(rows)
            if analysis.passes:
                checked = draft.revision
                for repair in _for_the_web_ui(analysis):
                    repair(draft)
                if draft.revision == checked:
                    break
                continue
            # One repair may have made room for another, so first see whether another round helps.
            settled = done and (draft.revision == revision or done >= _ROUNDS_BEFORE_GIVING_WAY)
            if not self._repair_streams(rows, analysis) and settled and not self._give_way(rows, analysis):
                break
        loss = Loss(events_dropped=self.draft.events_dropped, missing=dict(draft.missing))
        loss += Loss.dropping(*self._said.lost_in(kept))
        loss += Loss.hiding(*self._said.said_at({entry.line for entry in draft.hidden if not entry.dropped}))
        has_conversation = kept.has_conversation or (bool(kept.nouns) and not loss)
        if not analysis.passes:
            analysis = replace(analysis, issues=tuple(_as_stored(issue, rows) for issue in analysis.issues))
        account = account_of(draft)
        draft.discard()
        return RepairedLog(content, analysis, account, loss, has_conversation)

    def _check(self, rows: list[Entry]) -> tuple[bytes, Analysis, KeptTexts]:
        """Judge the very bytes that would be stored."""
        lines = (
            entry.output() if entry is not self.draft.header else entry.raw for entry in (self.draft.header, *rows)
        )
        written = io.BytesIO()  # Joining the frames would hold them twice.
        written.writelines(encode_log(lines, bool(self._target.compressed)))
        content = written.getvalue()
        log, kept = Log(self._target, io.BytesIO(content), len(content)), self._said.history()
        return content, Pass(log).run(kept.add), kept

    def _count_gaps(self) -> None:
        for gap in self.draft.entries({GAP}):
            if isinstance(gap, Gap) and gap.unexplained and gap.of not in BOOKKEEPING:
                self.draft.missing[nouns.EVENT] += gap.count
                what = tr("a {type} event", type=gap.of) if gap.of else nouns.counted(nouns.EVENT, gap.count)
                self.draft.note(BRIDGE, remark=tr("Missing at seq {seq}: {what}.", seq=gap.seq, what=what))

    def _repair_streams(self, rows: list[Entry], analysis: Analysis) -> bool:
        draft, revision = self.draft, self.draft.revision
        for entry, code in {_entry_at(issue, rows): issue.code for issue in reversed(analysis.issues)}.items():
            if entry is None or entry.dropped:
                continue
            if entry.type in CHUNK_TYPES:
                if not repair_chunk(draft, entry):
                    draft.drop(entry, BAD_STREAM)
            elif code in _STREAM_RULES and entry.type.startswith("assistant/"):
                repair_stream(draft, entry)
        return draft.revision != revision

    def _give_way(self, rows: list[Entry], analysis: Analysis) -> bool:
        """Give up the rows at fault or, if the first of them cannot be spared, everything from there on."""
        faulty = [entry for issue in analysis.issues if (entry := _entry_at(issue, rows))]
        spared = list(takewhile(_can_be_spared, dict.fromkeys(faulty)))
        for entry in spared:
            is_free = entry.type in BOOKKEEPING or is_closing_result(entry)
            self.draft.drop(entry, SPARED if is_free else UNFIT)
            self.draft.events_dropped += not is_free
        if faulty and not spared and not self._strip(faulty[0]):
            self.cut(faulty[0])
        return bool(faulty)

    def _strip(self, entry: Entry) -> bool:
        """Whether a row that cannot be spared had a part that can."""
        revision = self.draft.revision
        if entry.type == "assistant/message" and entry.data().get("stream"):
            drop_stream(self.draft, entry)
        elif entry.type == "turn/end":
            mark_interrupted(self.draft, entry)
        return self.draft.revision != revision

    def cut(self, first: Entry) -> None:
        draft = self.draft
        for entry in [first, *draft.later(first)] if first is not draft.end else ():
            if entry.raw:
                draft.drop(entry, CUT)
                self.draft.events_dropped += entry.count if entry.line else 0
            elif entry.type == GAP:
                draft.unlink(entry)
        if draft.header.value().get("isSeeded") and not has_seed_marker(draft):
            draft.add("session/end-seed", {"inherited": True}, draft.end, CUT)
        last = next((entry for entry in draft.earlier(draft.end) if entry.type.startswith("turn/")), None)
        if last and last.type == "turn/start":
            draft.add("turn/end", {"turn": last.turn, "reason": {"kind": "interrupted"}}, draft.end, CUT)


def _can_be_spared(entry: Entry) -> bool:
    """What DSH or a plugin told the model can go alone. Without a prompt, reply or result the rest makes no sense."""
    if entry.line is None or entry.type in BRACKETS:
        return False
    if entry.type == "user/message":
        return source_kind(entry.data()) != "user"
    return entry.type not in SPOKEN_TYPES - {"system/message", "developer/message"} or is_closing_result(entry)


def _entry_at(issue: Problem, rows: list[Entry]) -> Entry | None:
    return rows[issue.line - 2] if issue.line and 2 <= issue.line < len(rows) + 2 else None


def _as_stored(issue: Problem, rows: list[Entry]) -> Problem:
    entry = _entry_at(issue, rows)
    return replace(issue, line=entry.line, seq=entry.stored_seq, links=()) if entry else issue
