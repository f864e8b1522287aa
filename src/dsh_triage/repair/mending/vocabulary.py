"""Event types that the log's format does not know."""

from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.log.old.v3_rows import V3_TYPES
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.repair.mending.draft import Draft, Repair
from dsh_triage.schema.event_types import KNOWN_TYPES
from dsh_triage.text import safe_line

MARK_IGNORABLE = Repair(
    "plugin-event",
    "An unknown event is marked ignorable and stays in the log. If it is a newer DSH's own, upgrade DSH instead.",
)
REMOVE_UNKNOWN = Repair(
    "old-plugin-event", "Before v3 a log cannot hold an unknown event, so it is taken out. It stays in the backup."
)


def known_types(version: int) -> frozenset[str]:
    if version >= 3:
        return KNOWN_TYPES if version > 3 else V3_TYPES
    early = {"steering/message"} if version == 0 else set()
    return frozenset({*PAYLOADS[version], *(CHUNK_TYPES if version < 2 else ()), *early})


def mend_unknown_types(draft: Draft) -> None:
    known = known_types(draft.version)
    for entry in draft.entries():
        if entry.type in known or not entry.raw:
            continue
        remark = f"Type: {safe_line(entry.type, 80)}"
        if draft.version < 3:
            draft.drop(entry, REMOVE_UNKNOWN)
            draft.note(REMOVE_UNKNOWN, remark=remark)
        elif "ignorable" not in (value := entry.value()):
            draft.edit(entry, {**value, "ignorable": True}, MARK_IGNORABLE)
            draft.note(MARK_IGNORABLE, remark=remark)
