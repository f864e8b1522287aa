"""The closed payloads of formats v0 to v2, and the few fields of a request that every format checks."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from dsh_triage.language import tr
from dsh_triage.log.old.admission import stored_faults
from dsh_triage.log.old.draft import not_accepted
from dsh_triage.log.old.packed import PACKED_ROWS
from dsh_triage.log.old.payloads import payload_faults
from dsh_triage.log.old.v3_rows import SYSTEM_MESSAGE
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.messages import latest_route
from dsh_triage.schema.formats import V0
from dsh_triage.schema.shapes import OneOf, Path, ShapeFault, ShapeFaults
from dsh_triage.schema.values import ABSENT, Object, as_list, as_object, as_string, is_text

DESCRIPTOR_VERSION = Repair(
    "descriptor-version",
    tr("A sub-agent's descriptor gets version 3, the only one DSH converts."),
    ("old-descriptor-version",),
)
EXTRA_MEMBER = Repair(
    "extra-member",
    tr("A key that the format does not allow is taken out. It stays in the backup."),
    ("old-payload", "catalog-extra-key"),
)
STRAY_SUMMARY = Repair(
    "summary-without-notice", tr("A source's summary, which only a notice may have, is taken out."), ("old-payload",)
)
HOME_MADE_SOURCE = Repair(
    "home-made-source",
    tr("A source of a plugin's own making becomes a plugin source of that name."),
    ("old-source-kind",),
)
BAD_MEMBER = Repair(
    "bad-member",
    tr("A mistyped key gets the only value it may have or, if it is optional, is taken out."),
    ("old-legacy-shape", "old-payload"),
)
REQUEST_HEADER = Repair(
    "request-header",
    tr("A request header's reason, route, tools or empty lists are corrected."),
    (
        "request-header-shape",
        "request-header-empty",
        "request-config",
        "request-reason",
        "defer-loading",
        "old-defer-loading",
    ),
)
NULL_REASON = Repair(
    "null-reason",
    tr("A turn that ended for no readable reason is marked as interrupted."),
    ("old-payload", "plugin-cannot-read", "not-shown"),
)

_CONVERSATION_KEYS = frozenset({"content", "message", "inserted", "text", "arguments", "summary", "stream"})
_REASONS = ("initial", "resume", "change", "series")
_MOST_EDITS = 200


def mark_interrupted(draft: Draft, turn_end: Entry) -> None:
    draft.update(turn_end, NULL_REASON, reason={"kind": "interrupted"})


def repair_payloads(draft: Draft) -> None:
    for position, entry in enumerate(draft.entries({"request/header"})):
        _repair_request_header(draft, entry, is_first=not position)
    needs_reasons = draft.format.is_closed or any(draft.entries({"subagent/descriptor"}))
    for entry in draft.entries({"turn/end"}) if needs_reasons else ():
        if not is_text(as_object(entry.data().get("reason")).get("kind")):
            mark_interrupted(draft, entry)
    if draft.format.is_converted:
        for entry in draft.entries(None if draft.format.is_closed else {"system/message"}):
            if entry.raw and not entry.is_usual and entry.type != "assistant/chunk":
                _conform(draft, entry)


def _repair_request_header(draft: Draft, entry: Entry, is_first: bool) -> None:
    value = entry.value()
    data = as_object(value["data"])
    header = data.get("header")
    if type(header) is not dict:
        return
    if data.get("reason") not in _REASONS:
        data["reason"] = "initial" if is_first else "change"
    if data.get("startsSeries", True) is not True:
        del data["startsSeries"]
    config = header["config"] = as_object(header.get("config"))
    for key in ("provider", "model"):
        if not is_text(config.get(key)):
            answer = next((each for each in draft.later(entry) if each.type == "assistant/message"), entry)
            config[key] = latest_route(draft, answer.next)[key]
    if not is_text(config.get("reasoningEffort", "absent")):
        del config["reasoningEffort"]
    for tool in map(as_object, as_list(header.get("tools"))):
        if draft.format.is_converted or tool.get("deferLoading") is not True:
            tool.pop("deferLoading", None)
    defaults = as_object(header.get("adapterDefaults"))
    kept = {key: True for key in ("reasoningEffort", "maxTokens") if defaults.get(key) is True and key in config}
    if "adapterDefaults" in header:
        header["adapterDefaults"] = kept
    if draft.format.has_system_message:
        for key in ("system", *(key for key in ("tools", "adapterDefaults") if not header.get(key))):
            header.pop(key, None)
    if value != entry.value():
        draft.edit(entry, value, REQUEST_HEADER)


def _faults(draft: Draft, value: Object) -> ShapeFaults:
    if not draft.format.is_closed:
        return SYSTEM_MESSAGE.faults(value["data"])
    if value["type"] in CHUNK_TYPES:
        return payload_faults(PACKED_ROWS[value["type"]].fields["data"], value["data"])
    return not_accepted(stored_faults(draft.format.version, value), value["type"], draft.accepted)


def _conform(draft: Draft, entry: Entry) -> None:
    """Try small edits for each fault, and keep one only if the shape then objects to less."""
    value = entry.value()
    for _ in range(_MOST_EDITS):
        faults = _faults(draft, value)
        better = next(_improvements(draft, value, faults), None) if faults else None
        if better is None:
            return
        value, repair = better
        draft.edit(entry, value, repair)


def _improvements(draft: Draft, value: Object, faults: ShapeFaults) -> Iterator[tuple[Object, Repair]]:
    for fault in faults:
        for path, field, repair in _edits(value, fault):
            edited = _with(value, path, field)
            if edited is not None:
                left = _faults(draft, edited)
                # A tag that was wrong hid whatever else is wrong beneath it.
                if all(each.path != fault.path for each in left) and (
                    field is not ABSENT or _adds_nothing(left, faults)
                ):
                    yield edited, repair


def _adds_nothing(left: ShapeFaults, before: ShapeFaults) -> bool:
    known = {(fault.kind, fault.path) for fault in before}
    return all((fault.kind, fault.path) in known or fault.kind in ("extra", "relation") for fault in left)


def _edits(value: Object, fault: ShapeFault) -> Iterator[tuple[Path, Any, Repair]]:
    path = fault.path
    if fault.kind == "extra":
        repair = STRAY_SUMMARY if path[-2:] == ("source", "summary") else EXTRA_MEMBER
        yield path, ABSENT, repair
        yield path[1:], ABSENT, repair  # The early forms of v0 have no `message` level.
        return
    if isinstance(fault.expected, OneOf) and len(fault.expected.choices) == 1:
        is_version = fault.rule == "old-descriptor-version"
        yield path, fault.expected.choices[0], DESCRIPTOR_VERSION if is_version else BAD_MEMBER
    if "source" in path and value["type"] != "session/title":
        at = path[: path.index("source") + 1]
        source = as_object(_at(value["data"], at))
        name = as_string(source.get("kind"))
        if fault.rule == "old-source-kind" or (
            name not in ("user", "model", "tool", "plugin") and fault.kind != "value"
        ):
            yield at, placeholders.plugin_source(V0, name or placeholders.UNKNOWN), HOME_MADE_SOURCE
        elif name == "plugin":
            yield (*at, "form"), ABSENT, BAD_MEMBER
    for depth in range(len(path), 0, -1):
        if isinstance(path[depth - 1], str) and path[depth - 1] not in _CONVERSATION_KEYS:
            yield path[:depth], ABSENT, BAD_MEMBER


def _at(value: Any, path: Path) -> Any:
    try:
        for key in path:
            value = value[key]
    except (KeyError, IndexError, TypeError):
        return None
    return value


def _with(value: Object, path: Path, field: Any) -> Object | None:
    """A copy of the row with that place in its payload set, or removed; None if there is no such place."""
    edited = deepcopy(value)
    holder = _at(edited["data"], path[:-1])
    if not path or type(holder) is not dict or (field is ABSENT and path[-1] not in holder):
        return None
    if field is ABSENT:
        del holder[path[-1]]
    else:
        holder[path[-1]] = field
    return edited
