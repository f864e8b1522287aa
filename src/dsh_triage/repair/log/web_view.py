"""Values that DSH's reader accepts, but for which its web UI refuses to show or run the session."""

from dsh_triage.catalogue.projections import NOT_SHOWN
from dsh_triage.language import tr
from dsh_triage.log.old.admission import stored_faults
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.payloads import mark_interrupted
from dsh_triage.rules.web_view import PERMISSIONS, SETTINGS, USAGE
from dsh_triage.schema.values import MAX_SAFE

WEB_VALUE = Repair(
    NOT_SHOWN.id,
    tr("A setting that the web UI cannot show gives way to the one before it, and token counts become whole numbers."),
    (NOT_SHOWN.id,),
)
PERMISSION = Repair(
    "unreadable-permission",
    tr("A sandbox mode that DSH cannot read becomes read-only, and such an approval policy asks. Choose again in DSH."),
    (NOT_SHOWN.id, "old-payload", "plugin-cannot-read"),
)

# Without the row an earlier setting would hold, which may allow more.
_CAUTIOUS = {
    "approval/policy": ("policy", "ask"),
    "permission/preset": ("preset", "custom"),
    "sandbox/mode": ("mode", "read-only"),
}


def repair_permissions(draft: Draft) -> None:
    for entry in draft.entries(PERMISSIONS):
        key, cautious = _CAUTIOUS[entry.type]
        old_faults = stored_faults(draft.format.version, entry.value()) if draft.format.is_closed else ()
        if PERMISSIONS[entry.type].faults(entry.data()) or any(fault.path == (key,) for fault in old_faults):
            draft.update(entry, PERMISSION, **{key: cautious})


def repair_web_values(draft: Draft) -> None:
    repair_permissions(draft)
    for entry in draft.entries({"turn/end"}):
        if entry.data().get("reason") is None:
            mark_interrupted(draft, entry)
    settled: set[str] = set()
    for entry in reversed(list(draft.entries({*SETTINGS, "turn/start", "assistant/message"}))):
        if entry.type == "turn/start":
            settled.add("todo/write")  # Each turn begins with an empty list.
        elif entry.type == "assistant/message":
            _repair_usage(draft, entry)
        elif entry.type not in settled:
            _repair_setting(draft, entry)
            if not entry.dropped:
                settled.add(entry.type)


def _repair_setting(draft: Draft, entry: Entry) -> None:
    value = entry.value()
    if not SETTINGS[entry.type].faults(value["data"]):
        return
    if entry.type == "request/context" and "contextWindow" in entry.data():
        del value["data"]["contextWindow"]
        draft.edit(entry, value, WEB_VALUE)
        return
    draft.drop(entry, WEB_VALUE)
    if entry.type in ("plan/mode", "agent-preset/selected"):  # They limit the agent.
        draft.events_dropped += 1


def _repair_usage(draft: Draft, reply: Entry) -> None:
    usage = reply.data().get("usage")
    if type(usage) is dict and USAGE.faults(usage):
        counts = {key: _whole(usage.get(key)) for key in ("inputTokens", "outputTokens")}
        draft.update(reply, WEB_VALUE, usage=usage | counts)


def _whole(figure: object) -> int:
    return round(figure) if isinstance(figure, int | float) and 0 <= figure <= MAX_SAFE else 0
