"""Event types that the log's format does not know."""

from functools import cache

from dsh_triage.language import tr
from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.repair.log.draft import Draft, Repair
from dsh_triage.schema.event_types import types_in
from dsh_triage.schema.formats import Format
from dsh_triage.text import safe_line

MARK_IGNORABLE = Repair(
    "plugin-event",
    tr("An unknown event is marked ignorable and stays in the log. If it is a newer DSH's own, upgrade DSH instead."),
    ("unknown-event-type", "retired-event-type", "looks-newer"),
)
REMOVE_UNKNOWN = Repair(
    "old-plugin-event",
    tr("Before v3 a log cannot hold an unknown event, so it is taken out. It stays in the backup."),
    ("unknown-event-type", "old-retired-event"),
)


@cache
def known_types(form: Format) -> frozenset[str]:
    if not form.is_closed:
        return types_in(form.version)
    early = {"steering/message"} if form.has_early_forms else set()
    return frozenset({*PAYLOADS[form.version], *(CHUNK_TYPES if form.has_chunks else ()), *early})


def repair_unknown_types(draft: Draft) -> None:
    known = known_types(draft.format) | draft.accepted
    for entry in draft.entries():
        if entry.type in known or not entry.raw:
            continue
        remark = tr("Type: {type}", type=safe_line(entry.type, 80))
        if draft.format.is_closed:
            draft.drop(entry, REMOVE_UNKNOWN)
            draft.note(REMOVE_UNKNOWN, remark=remark)
        elif "ignorable" not in (value := entry.value()):
            draft.edit(entry, {**value, "ignorable": True}, MARK_IGNORABLE)
            draft.note(MARK_IGNORABLE, remark=remark)
