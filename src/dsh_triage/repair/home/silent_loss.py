"""Gives a log back what a copy beside it, or DSH's checkpoint, still knows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.silent_loss import LostTurn
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.catalogue.surroundings import CONFLICT_COPY, LOST_TURNS
from dsh_triage.conversation.parts import is_replacement
from dsh_triage.language import tr, trn
from dsh_triage.log.event import Event
from dsh_triage.log.messages import is_prompt, message_of, source_kind, text_of
from dsh_triage.log.view import read_events
from dsh_triage.log.writer import encode_row
from dsh_triage.repair.amendment import Amendment
from dsh_triage.repair.encodings import recoded
from dsh_triage.repair.log import nouns, placeholders
from dsh_triage.repair.log.account import Applied, Loss, Quote
from dsh_triage.repair.log.draft import Repair
from dsh_triage.repair.log.nouns import CONTEXT, PROMPT, REPLY, RESULT
from dsh_triage.repair.revision import Revision
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.values import Object

TAKE_COPY = Repair("take-longer-copy", tr("The longer copy takes the log's place."), (CONFLICT_COPY.id,))
RETELL = Repair("retell-parted-turns", tr("A note tells the model the prompts and replies that only the log had."))
RECALL = Repair("recall-lost-turns", tr("A note tells the model what is known of the lost turns."), (LOST_TURNS.id,))

_LOST_NOTE = (
    "the end of this conversation was lost from its log. Only these previews of it are left. "
    "They may be cut short, and tools may have changed files meanwhile."
)
_PARTED_NOTE = "this conversation also went on in a second copy of its log. This is what was said there."
_REWIND_REMARK = tr(
    "The log has a rewind that the copy lacks, so the model sees again whatever of it the copy has. "
    "`dsh-triage rewind` takes that back."
)
_SPEAKERS = {PROMPT: "The user said", REPLY: "You replied"}
_NOUNS = {"assistant/message": REPLY, "tool/result": RESULT}
_RETOLD_CHARACTERS = 2000


def take_copy(log: Revision, home: Path, copy: Analysis) -> Revision:
    """Where both went on after they parted, the log's own messages go, and a note retells its prompts and replies."""
    theirs = Revision(copy.file.path.read_bytes(), copy)
    content = _in_place_of(log.analysis, theirs)
    kept = {hash(encode_row(message)) for _, message in _messages(theirs)}
    own, has_own_rewind = [], False
    for event, message in _messages(log):
        if hash(encode_row(message)) not in kept:
            own.append((_noun(event, message), text_of(message.get("content")), event.line))
            has_own_rewind |= _is_rewind(event)
    remark = trn(
        "{file} has {count} turn, and the log {turns:,}.",
        "{file} has {count} turns, and the log {turns:,}.",
        copy.needs.turns,
        file=copy.file.path.name,
        turns=log.analysis.needs.turns,
    )
    remarks = (remark, _REWIND_REMARK) if has_own_rewind else (remark,)
    loss = Loss.dropping(*(Quote.of(*each) for each in own))
    taken = log.revised(content, [Applied(TAKE_COPY, remarks=remarks)], loss)
    if has_own_rewind:
        in_view = _lines_in_view(log)
        own = [(noun, text, line) for noun, text, line in own if line in in_view]
    lines = [f"{_SPEAKERS[noun]}: {text[:_RETOLD_CHARACTERS]}" for noun, text, _ in own if noun in _SPEAKERS and text]
    amendment = Amendment(taken, home)
    if lines:
        _append_note(amendment, RETELL, _PARTED_NOTE, lines)
    return amendment.result() or taken


def _is_rewind(event: Event) -> bool:
    return (
        event.type == "user/message" and is_replacement(event.row) and source_kind(event.data) != "compact-checkpoint"
    )


def _lines_in_view(log: Revision) -> set[int]:
    reading = Pass(log.open())
    reading.run()
    return {node.line for node in reading.history.nodes()}


def _in_place_of(log: Analysis, copy: Revision) -> bytes:
    """The copy, with the log's encoding and folder: a move does not reach the header of a copy."""
    opened, cwd = copy.open(), log.header.cwd if log.header else None
    header, compressed = opened.header_row.value, bool(log.file.compressed)
    if cwd and header.get("cwd") != cwd:
        return recoded(opened, compressed, encode_row({**header, "cwd": cwd}))
    return copy.content if opened.compressed == compressed else recoded(opened, compressed)


def _messages(log: Revision) -> Iterator[tuple[Event, Object]]:
    events = (event for event in read_events(log.open()) if event.type in SURFACE_TYPES)
    return ((event, message_of(event.type, event.data)) for event in events)


def _noun(event: Event, message: Object) -> str:
    return PROMPT if is_prompt(message) else _NOUNS.get(event.type, CONTEXT)


def recall(log: Revision, home: Path, lost: Sequence[LostTurn]) -> Revision:
    amendment, lines = Amendment(log, home), []
    for turn in lost:
        for noun, preview in ((PROMPT, turn.prompt), (REPLY, turn.reply)):
            if preview:
                lines.append(f"Turn {turn.turn}. {_SPEAKERS[noun]}: {preview}")
                amendment.remark(RECALL, tr("Turn {turn}, {quote}", turn=turn.turn, quote=Quote.of(noun, preview)))
    _append_note(amendment, RECALL, _LOST_NOTE, lines)
    amendment.loss = Loss(missing={nouns.TURN: len(lost)})
    return amendment.result() or log


def _append_note(amendment: Amendment, repair: Repair, note: str, lines: Sequence[str]) -> None:
    message = {
        "role": "user",
        "id": placeholders.message_id(repair.name, amendment.analysis.event_count),
        "content": [{"type": "text", "text": "\n".join([f"[Note from dsh-triage: {note}]", *lines])}],
        "source": placeholders.plugin_source(amendment.format, "dsh-triage"),
    }
    amendment.append(repair, "user/message", message, surfaceOp="append")
