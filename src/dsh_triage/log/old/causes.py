"""The known reasons why an intact old log is refused."""

from dsh_triage.language import tr
from dsh_triage.schema.shapes import ShapeFault, ShapeFaults
from dsh_triage.schema.values import describe

NAMELESS_CALL = tr("The provider sent a tool call without an id.")
OLD_DESCRIPTOR = tr("A sub-agent log from DSH 0.1.1 or earlier carries an old descriptor version. The log is intact.")
PLUGIN_EVENT = tr("A plugin logged an event type of its own.")
PLUGIN_SOURCE = tr("A plugin invented its own message source kind.")
PLUGIN_BLOCK = tr("A plugin or a provider used a content block of its own kind.")
ADDED_KEY = tr("A plugin or another build of DSH, such as a desktop build, added a key.")
STRAY_SUMMARY = tr("A plugin put a summary on a message whose form is not notice.")
MESSAGE_WITHOUT_ID = tr("A plugin appended a message that has a role but no id.")
BARE_STRING_RESULT = tr("A plugin tool returned a bare string as its content.")
CHANGED_REPLY = tr("A plugin or an edit changed the message after the model had sent it.")
EARLY_MESSAGE = tr("An importer or a plugin wrote a message before any step was opened.")

_BY_RULE = {"old-source-kind": PLUGIN_SOURCE, "old-content-kind": PLUGIN_BLOCK}


def words(fault: ShapeFault, root: str) -> str:
    """Most faults speak for themselves. These few are better said by what they mean."""
    if fault.rule == "old-descriptor-version" and fault.kind == "value":
        return tr(
            "the sub-agent descriptor has version {found}, and DSH converts only version 3", found=describe(fault.found)
        )
    if fault.kind == "variant" and fault.rule in _BY_RULE:
        return tr(
            "{where} is {found}, a kind that DSH cannot convert", where=fault.where(root), found=describe(fault.found)
        )
    if fault.kind == "extra" and fault.path[-2:] == ("source", "summary"):
        return tr(
            '{where} is a key that is not allowed there (only a source of form "notice" has one)',
            where=fault.where(root),
        )
    return fault.words(root)


def of_faults(event_type: str, faults: ShapeFaults) -> str | None:
    causes = {_of_fault(event_type, fault) for fault in faults}
    return causes.pop() if len(causes) == 1 else None


def _of_fault(event_type: str, fault: ShapeFault) -> str | None:
    path, key = fault.path, fault.path[-1] if fault.path else None
    if fault.rule == "old-descriptor-version":
        return OLD_DESCRIPTOR if fault.found in (1, 2) else None
    if fault.kind == "variant":
        return _BY_RULE.get(fault.rule or "")
    if fault.kind == "extra":
        return STRAY_SUMMARY if path[-2:] == ("source", "summary") else ADDED_KEY
    if fault.kind == "missing":
        return MESSAGE_WITHOUT_ID if event_type == "user/message" and path == ("id",) else None
    in_call = event_type == "tool-call-chunks" or "content" in path or "block" in path
    if fault.found == "" and (key in ("callId", "toolCallId") or (key == "id" and in_call)):
        return NAMELESS_CALL
    if event_type == "tool/result" and key == "content" and isinstance(fault.found, str):
        return BARE_STRING_RESULT
    return None
