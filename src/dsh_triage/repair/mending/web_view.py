"""Values that DSH's reader accepts, but for which its web UI refuses to show the session."""

from dsh_triage.repair.mending.draft import Draft, Entry, Repair
from dsh_triage.rules.web_view import SETTINGS, USAGE, WEB_VIEW
from dsh_triage.schema.values import MAX_SAFE

WEB_VALUE = Repair(
    "web-view",
    "A setting that the web UI cannot show gives way to the one before it, and token counts become whole numbers.",
    (WEB_VIEW,),
)


def mend_web_values(draft: Draft) -> None:
    settled: set[str] = set()
    for entry in reversed(list(draft.entries({*SETTINGS, "turn/start", "assistant/message"}))):
        if entry.type == "turn/start":
            settled.add("todo/write")  # Each turn begins with an empty list.
        elif entry.type == "assistant/message":
            _mend_usage(draft, entry)
        elif entry.type not in settled:
            _mend_setting(draft, entry)
            if not entry.dropped:
                settled.add(entry.type)


def _mend_setting(draft: Draft, entry: Entry) -> None:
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


def _mend_usage(draft: Draft, reply: Entry) -> None:
    usage = reply.data().get("usage")
    if type(usage) is dict and USAGE.faults(usage):
        counts = {key: _whole(usage.get(key)) for key in ("inputTokens", "outputTokens")}
        draft.update(reply, WEB_VALUE, usage=usage | counts)


def _whole(figure: object) -> int:
    return round(figure) if isinstance(figure, int | float) and 0 <= figure <= MAX_SAFE else 0
