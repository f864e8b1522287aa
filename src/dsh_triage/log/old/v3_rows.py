"""What DSH asks of a stored v3 row beyond its envelope."""

from dsh_triage.language import tr
from dsh_triage.log.findings import Effect
from dsh_triage.log.messages import empty_header_keys
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.log.old.message_shapes import BLOCK_FIELDS, PLUGIN_SOURCE, message
from dsh_triage.log.old.payloads import payload_faults
from dsh_triage.schema.event_types import RENAMED_IN_V3, SURFACE_TYPES, V3_TYPES
from dsh_triage.schema.shapes import ANY, POSITIVE, SEQ, TEXT, ListOf, ObjectOf, OneOf, Tagged
from dsh_triage.schema.values import Object, as_list, as_object

V3_SURFACE_TYPES = SURFACE_TYPES & V3_TYPES
ADMITTED_TYPES = frozenset({*RENAMED_IN_V3, "system/message", "request/header"})
"""The types that `admit` looks at."""

# DSH's v3 decoder predates these four, so surface keys on them get as far as the V4 rules.
_LOG_ONLY_TYPES = (
    V3_TYPES - V3_SURFACE_TYPES - {"deliverables/presented", "image/offload", "subagent/catalog", "workspace/changes"}
)

_SYSTEM_CONTENT = ListOf(ANY)
_SYSTEM_CONTENT.item = Tagged(
    "type",
    {**BLOCK_FIELDS, "file": ANY, "tool-result": {**BLOCK_FIELDS["tool-result"], "content": _SYSTEM_CONTENT}},
    otherwise=ObjectOf({"type": TEXT}, others=True),
)
SYSTEM_MESSAGE = ObjectOf(
    {
        "turn": POSITIVE,
        "step": POSITIVE,
        "message": message(OneOf("system"), Tagged("kind", {"plugin": PLUGIN_SOURCE}), content=_SYSTEM_CONTENT),
    }
)
_REQUEST_HEADER = ObjectOf({"header": ObjectOf({}, others=True)}, others=True)
_REPLACEMENT = ObjectOf({"op": OneOf("replace"), "startSeq": SEQ, "endSeq": SEQ})


def admit(conversion: Conversion, draft: EventDraft, effect: Effect) -> None:
    """The checks that DSH makes before it even looks at the envelope."""
    if draft.type == "system/message":
        conversion.misshapen(draft, "old-system-message", payload_faults(SYSTEM_MESSAGE, draft.data), effect=effect)
    elif draft.type == "request/header":
        conversion.misshapen(draft, "request-header-shape", _REQUEST_HEADER.faults(draft.data), effect=effect)
        if not draft.faulty and "system" in draft.data["header"]:
            detail = tr("data.header has the key system, but from v3 on the system prompt is a message of its own")
            conversion.refuse(draft, "request-header-shape", detail, effect=effect)
    elif draft.type in RENAMED_IN_V3 and draft.envelope.get("ignorable") is not True:
        detail = tr(
            "{type} is the name from before v3, which calls it {name}", type=draft.type, name=RENAMED_IN_V3[draft.type]
        )
        conversion.refuse(draft, "unknown-event-type", detail, effect=effect)


def check(conversion: Conversion, draft: EventDraft) -> None:
    """The soft faults that only v3 has."""
    if found := _surface_problem(draft) or _payload_problem(draft):
        conversion.refuse(draft, *found, effect=Effect.REFUSES if draft.faulty else Effect.DROPS_TAIL)


def _surface_problem(draft: EventDraft) -> tuple[str, str] | None:
    envelope = draft.envelope
    if draft.type not in V3_SURFACE_TYPES:
        keys = [key for key in ("surfaceOp", "sourceEventSeqs") if key in envelope]
        if keys and draft.type in _LOG_ONLY_TYPES:
            return "surface-op-misplaced", tr(
                "the model never sees a {type}, so it may not have {key}", type=draft.type, key=keys[0]
            )
        return None
    if "surfaceOp" not in envelope:
        return "surface-op", tr("the row has no surfaceOp, which says where the message goes in the model's history")
    if (operation := envelope["surfaceOp"]) != "append":
        if faults := _REPLACEMENT.faults(operation):
            return "surface-op", faults[0].words("surfaceOp")
        if (last := max(operation["startSeq"], operation["endSeq"])) >= draft.seq:
            return "surface-op", tr("surfaceOp replaces seq {last}, which is not an earlier event", last=last)
    if "sourceEventSeqs" not in envelope:
        return None
    if draft.type == "assistant/message":
        return "source-seqs", tr(
            "from v2 on an assistant/message holds its own stream, and may not have sourceEventSeqs"
        )
    if envelope["sourceEventSeqs"] == []:
        return "source-seqs", tr("sourceEventSeqs is empty, and must then be left out")
    return None


def _payload_problem(draft: EventDraft) -> tuple[str, str] | None:
    data = draft.data
    if draft.type == "request/header":
        if empty := empty_header_keys(as_object(as_object(data).get("header"))):
            return "request-header-empty", tr("data.header.{key} is empty, and must then be left out", key=empty[0])
    elif draft.type == "tool/result":
        if type(data) is not dict:
            return "tool-result-shape", tr("the data of tool/result must be an object")
        if "error" in data and not _holds_one_error(as_object(data.get("message"))):
            detail = tr("the result has an error, but no single tool-result block with isError true")
            return "tool-result-error-flag", detail
    return None


def _holds_one_error(result: Object) -> bool:
    blocks = as_list(result.get("content"))
    block = as_object(blocks[0]) if len(blocks) == 1 else {}
    return block.get("type") == "tool-result" and block.get("isError") is True
