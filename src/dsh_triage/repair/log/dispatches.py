"""Calls made from model-written code: each has its own id, one start, and at most one result that repeats the start."""

from collections import defaultdict

from dsh_triage.language import tr
from dsh_triage.repair.log.call_ids import MENTIONING, rename_mention
from dsh_triage.repair.log.draft import DISPATCHES, Draft, Entry, Repair
from dsh_triage.repair.log.misplaced import MISPLACED_EVENT
from dsh_triage.schema.values import Object, as_string, is_text

REPEATED_SUB_CALL = Repair(
    "repeated-sub-call-id", tr("A sub-call that reuses an id, or has none, is given its own."), ("dispatch-duplicate",)
)
DISPATCH_FIELDS = Repair(
    "dispatch-fields",
    tr("A sub-call's start and its result are restored from each other."),
    ("dispatch-parent", "dispatch-unpaired", "dispatch-mismatch"),
)

_SHARED = ("rootCallId", "parentCallId", "subCallId", "name", "arguments")


def repair_dispatches(draft: Draft) -> None:
    if any(draft.entries(DISPATCHES)):
        _Dispatches(draft).run()


def _lacks(start: Object, key: str, in_result: object) -> bool:
    return key not in start or (bool(in_result) and not start[key])


class _Dispatches:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._names: dict[str, tuple[str, Repair]] = {}
        self._roots: dict[str, str] = {}
        self._open: dict[Entry, tuple[str, Object]] = {}
        """The starts that await a result, with the id that each had and the fields that it has now."""
        self._open_by_id: dict[str, list[Entry]] = defaultdict(list)
        self._early: dict[str, Entry] = {}
        self._latest_call = ""

    def run(self) -> None:
        for entry in self._draft.entries(MENTIONING | {"tool/call"}):
            if entry.type == "tool/call":
                self._latest_call = as_string(entry.data().get("callId"))
            elif entry.type not in DISPATCHES:
                rename_mention(self._draft, entry, self._names)
            elif entry.type.endswith("-start"):
                self._start(entry)
            else:
                self._settle(entry)
        for result in self._early.values():
            self._rebuild_start(result)

    def _start(self, entry: Entry) -> None:
        draft = self._draft
        rename_mention(draft, entry, self._names)
        data = entry.data()
        said = own_id = as_string(data.get("subCallId"))
        if result := self._early.pop(said, None):
            draft.move(entry, result, MISPLACED_EVENT)
        root = as_string(data.get("rootCallId")) or self._latest_call
        parent = as_string(data.get("parentCallId"))
        draft.update(
            entry, DISPATCH_FIELDS, rootCallId=root, parentCallId=parent if self._roots.get(parent) == root else root
        )
        if not said or said in self._roots:
            own_id = f"{said or root}:triage:{len(self._roots)}"
            draft.update(entry, REPEATED_SUB_CALL, subCallId=own_id)
        self._names[said] = (own_id, REPEATED_SUB_CALL)
        self._roots[own_id] = root
        self._open[entry] = (said, entry.data())
        self._open_by_id[said].append(entry)
        if result:
            self._settle(result)

    def _settle(self, entry: Entry) -> None:
        data = entry.data()

        def likeness(start: Entry) -> int:
            said, fields = self._open[start]
            alike = all(fields.get(key) == data.get(key) for key in ("name", "arguments"))
            same_id = said == as_string(data.get("subCallId"))
            return 2 * same_id + alike if same_id or not (said and is_text(data.get("subCallId"))) else 0

        namesakes = self._open_by_id[as_string(data.get("subCallId"))]
        start = max(namesakes or self._open, key=likeness, default=None)
        if start is None or not likeness(start):
            if earlier := self._early.get(own_id := as_string(data.get("subCallId"))):
                self._rebuild_start(earlier)
            self._early[own_id] = entry
            return
        said, fields = self._open.pop(start)
        self._open_by_id[said].remove(start)
        if lost := {key: data[key] for key in _SHARED if key in data and _lacks(fields, key, data[key])}:
            fields |= lost
            self._draft.update(start, DISPATCH_FIELDS, **lost)
        repair = DISPATCH_FIELDS if said == fields["subCallId"] else REPEATED_SUB_CALL
        self._draft.update(entry, repair, **{key: fields[key] for key in _SHARED if key in fields})

    def _rebuild_start(self, result: Entry) -> None:
        data = {key: field for key, field in result.data().items() if key in _SHARED}
        self._draft.restore(f"{result.type}-start", data, result, DISPATCH_FIELDS)
