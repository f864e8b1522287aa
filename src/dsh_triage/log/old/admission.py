"""Holds each v0, v1 or v2 event against the closed vocabulary and shapes of its format."""

from collections.abc import Iterable, Iterator
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.event import BREAK
from dsh_triage.log.messages import numbered_id
from dsh_triage.log.old import causes
from dsh_triage.log.old.decode import TAIL
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.log.old.feature_payloads import GOAL_CHANGE
from dsh_triage.log.old.message_shapes import message
from dsh_triage.log.old.payloads import PAYLOADS, payload_faults
from dsh_triage.log.old.v0 import RETIRED_TYPES, EarlyForms, without
from dsh_triage.log.rows import CHUNK_TYPES, Row
from dsh_triage.schema.event_types import KNOWN_TYPES, SURFACE_TYPES, types_in
from dsh_triage.schema.shapes import POSITIVE, SEQ, TEXT, ObjectOf, OneOf, Relation, Scalar, ShapeFaults, as_rewritten
from dsh_triage.schema.values import Object, as_object, describe, dump_json

OLD_SURFACE_TYPES = SURFACE_TYPES & types_in(2)

_EARLY_TYPES = EarlyForms("").types
_REPLACEMENT = ObjectOf({"op": OneOf("replace"), "start": SEQ, "end": SEQ})
_EARLY_REPLACEMENT = ObjectOf({"start": SEQ, "end": SEQ}, others=True)


def _names_its_goal(source: Object) -> bool:
    goal = source["change"].get("goal") or source["change"]["cleared"]
    return bool((source["goalId"], source["revision"]) == (goal["id"], goal["revision"]))


def goal_state_content(change: Object) -> list[Object]:
    """What an early goal message must say, given the change in its source."""
    keys = ("cleared", "clearedAt", "goal", "roundsStarted", "createdAt", "updatedAt")
    state = dump_json(as_rewritten({key: change[key] for key in keys if key in change}))
    return [{"type": "text", "text": f"<goal_state>{state}</goal_state>"}]


def _restates_its_change(data: Object) -> bool:
    return bool(data["content"] == goal_state_content(data["source"]["change"]))


_GOAL_MESSAGE = message(
    OneOf("user"),
    ObjectOf(
        {
            "kind": OneOf("goal"),
            "goalId": TEXT,
            "revision": POSITIVE,
            "round": Scalar("0", lambda it: it == 0 and it is not False),
            "change": GOAL_CHANGE,
        },
        Relation(
            lambda where: tr("{where} names another goal or revision than its change does", where=where),
            _names_its_goal,
        ),
    ),
    Relation(
        lambda where: tr("{where} does not restate the change in its source", where=where),
        _restates_its_change,
        ("content",),
    ),
)


def carries_goal_change(kind: str, data: Any) -> bool:
    source = as_object(as_object(data).get("source")) if kind == "user/message" else {}
    return source.get("kind") == "goal" and "change" in source


def _data_faults(version: int, kind: str, data: Any) -> ShapeFaults:
    shape = _GOAL_MESSAGE if version < 2 and carries_goal_change(kind, data) else PAYLOADS[version].get(kind)
    return payload_faults(shape, data) if shape else ()


def stored_faults(version: int, value: Object) -> ShapeFaults:
    """How the `data` of one stored row departs from its shape. For an early v0 form, paths are those of the later."""
    row = Row(0, b"", value)
    draft = EventDraft(row.type or "", row.seq, value.get("data"), without(value, "surfaceOp"), row)
    early: ShapeFaults = ()
    if version == 0 and draft.type in _EARLY_TYPES:
        forms = EarlyForms("")
        forms.update(EventDraft("compaction/start", 0, {}, {}, row))  # The row may rely on an earlier one for its id.
        early = forms.update(draft)
    return early or (_data_faults(version, draft.type, draft.data) if version in PAYLOADS else ())


def admit(conversion: Conversion, drafts: Iterable[EventDraft]) -> Iterator[EventDraft]:
    version = conversion.version
    known = PAYLOADS[version]
    passed = {BREAK, TAIL} | (CHUNK_TYPES if version < 2 else set())
    early = EarlyForms(conversion.header.id or "")
    early_types = _EARLY_TYPES if version == 0 else ()
    for draft in drafts:
        if draft.typed and draft.type == "tool/result" and version == 0:
            early.result_ids[draft.seq] = draft.typed.data.message.id
        if draft.typed or draft.type in passed:
            yield draft
            continue
        if draft.type in early_types and (faults := early.update(draft)):
            conversion.misshapen(draft, "old-legacy-shape", faults)
        kind, data = draft.type, draft.data
        if kind not in known:
            _refuse_type(conversion, draft)
        elif not known[kind].fits(data) and (faults := _data_faults(version, kind, data)):
            conversion.misshapen(draft, "old-payload", faults)
        elif kind == "tool/result" and "error" in data:
            _check_repair_id(conversion, draft)
        if kind in OLD_SURFACE_TYPES:
            _check_surface_keys(conversion, draft)
        elif len(draft.envelope) > 4:
            _check_no_surface_keys(conversion, draft)
        yield draft


def _refuse_type(conversion: Conversion, draft: EventDraft) -> None:
    kind, version = describe(draft.type), conversion.version
    if version == 0 and draft.type in RETIRED_TYPES:
        conversion.refuse(
            draft, "old-retired-event", tr("{kind} is an early event type that DSH no longer converts", kind=kind)
        )
    elif draft.type in KNOWN_TYPES or draft.type in CHUNK_TYPES:
        conversion.refuse(
            draft,
            "unknown-event-type",
            tr("{kind} belongs to another format than this log's v{version}", kind=kind, version=version),
        )
    else:
        detail = tr(
            "format v{version} has no event type {kind}, and before v3 even an ignorable one is refused",
            version=version,
            kind=kind,
        )
        conversion.refuse(draft, "unknown-event-type", detail, cause=causes.PLUGIN_EVENT)


def _check_repair_id(conversion: Conversion, draft: EventDraft) -> None:
    result = draft.data["message"]
    number = numbered_id(result["id"], f"interrupted-tool-result-{result['source']['callId']}-")
    if draft.data["error"]["code"] == "TOOL_NOT_STARTED" and number is None:
        detail = tr(
            "the result of a call that never started has the id {id}, "
            "but must have interrupted-tool-result-<call id>-<number>",
            id=describe(result["id"]),
        )
        conversion.refuse(draft, "old-repair-id", detail)


def _check_no_surface_keys(conversion: Conversion, draft: EventDraft) -> None:
    for key in ("surfaceOp", "sourceEventSeqs"):
        if key in draft.envelope:
            conversion.refuse(draft, "old-envelope", tr("the row has {key}, which only a message may have", key=key))
            draft.envelope = without(draft.envelope, key)


def _check_surface_keys(conversion: Conversion, draft: EventDraft) -> None:
    envelope = draft.envelope
    if "surfaceOp" not in envelope:
        detail = tr("the row has no surfaceOp, which says where the message goes in the model's history")
        conversion.refuse(draft, "old-envelope", detail)
        draft.envelope = {**envelope, "surfaceOp": "append"}
    elif (operation := envelope["surfaceOp"]) != "append":
        if type(operation) is dict:
            shape = _REPLACEMENT if conversion.version == 2 else _EARLY_REPLACEMENT
            conversion.misshapen(draft, "old-envelope", shape.faults(operation), root="surfaceOp")
            operation = {"op": "replace", "startSeq": operation.get("start"), "endSeq": operation.get("end")}
        else:
            detail = tr('surfaceOp is {operation} but must be "append" or a replacement', operation=describe(operation))
            conversion.refuse(draft, "old-envelope", detail)
        draft.envelope = {**envelope, "surfaceOp": operation}
    sources = envelope.get("sourceEventSeqs")
    if type(sources) is not list or (draft.type == "assistant/message" and conversion.version < 2):
        return
    if draft.type == "assistant/message":
        detail = tr("from v2 on an assistant/message holds its own stream, and may not have sourceEventSeqs")
        conversion.refuse(draft, "old-envelope", detail)
    elif not sources:
        conversion.refuse(draft, "old-envelope", tr("sourceEventSeqs is empty, and must then be left out"))
    elif len(sources) > 1 and not draft.faulty and list not in map(type, sources) and len(set(sources)) < len(sources):
        conversion.refuse(draft, "old-envelope", tr("sourceEventSeqs names an event twice"))
