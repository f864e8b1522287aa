"""Gives a log back what a copy beside it, or DSH's checkpoint, still knows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.silent_loss import LostTurn
from dsh_triage.blockers.surroundings import CONFLICT_COPY, LOST_TURNS
from dsh_triage.log.event import Event
from dsh_triage.log.messages import is_prompt, message_of, text_of
from dsh_triage.log.view import read_events
from dsh_triage.log.writer import encode_row
from dsh_triage.repair.encodings import recoded
from dsh_triage.repair.mending import placeholders
from dsh_triage.repair.mending.account import Applied, Loss, Quote
from dsh_triage.repair.mending.conversation import CONTEXT, PROMPT, REPLY, RESULT
from dsh_triage.repair.mending.draft import Repair
from dsh_triage.repair.revision import Revision
from dsh_triage.repair.unblocking.amendment import Amendment
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.values import Object

TAKE_COPY = Repair("take-longer-copy", "The longer copy takes the log's place.", (CONFLICT_COPY.id,))
RECALL = Repair("recall-lost-turns", "A note tells the model what is known of the lost turns.", (LOST_TURNS.id,))

_NOTE = (
    "[Note from dsh-triage: the end of this conversation was lost from its log. Only these previews of it are left. "
    "They may be cut short, and tools may have changed files meanwhile.]"
)


def take_copy(log: Revision, copy: Analysis) -> Revision:
    """Where both went on after they parted, what only the log has is lost."""
    compressed = bool(log.analysis.compressed)
    theirs = Revision(copy.file.path.read_bytes(), copy)
    content = theirs.content if copy.compressed == compressed else recoded(theirs.open(), compressed)
    kept = {hash(encode_row(message)) for _, message in _messages(theirs)}
    lost = (
        Quote.of(_noun(event, message), text_of(message.get("content")), event.line)
        for event, message in _messages(log)
        if hash(encode_row(message)) not in kept
    )
    remark = f"{copy.file.path.name} has {copy.needs.turns:,} turns, and the log {log.analysis.needs.turns:,}."
    return log.revised(content, [Applied(TAKE_COPY, remarks=(remark,))], Loss.dropping(*lost))


def _messages(log: Revision) -> Iterator[tuple[Event, Object]]:
    events = (event for event in read_events(log.open()) if event.type in SURFACE_TYPES)
    return ((event, message_of(event.type, event.data)) for event in events)


def _noun(event: Event, message: Object) -> str:
    return (
        PROMPT if is_prompt(message) else {"assistant/message": REPLY, "tool/result": RESULT}.get(event.type, CONTEXT)
    )


def recall(log: Revision, home: Path, lost: Sequence[LostTurn]) -> Revision:
    amendment, lines = Amendment(log, home), [_NOTE]
    for turn in lost:
        for who, noun, preview in (("The user said", PROMPT, turn.prompt), ("You replied", REPLY, turn.reply)):
            if preview:
                lines.append(f"Turn {turn.turn}. {who}: {preview}")
                amendment.remark(RECALL, f"Turn {turn.turn}, {Quote.of(noun, preview)}")
    message = {
        "role": "user",
        "id": placeholders.message_id("lost-turns", log.analysis.event_count),
        "content": [{"type": "text", "text": "\n".join(lines)}],
        "source": placeholders.plugin_source(amendment.format, "dsh-triage"),
    }
    amendment.append(RECALL, "user/message", message, surfaceOp="append")
    amendment.loss = Loss(missing={"turn": len(lost)})
    return amendment.result() or log
