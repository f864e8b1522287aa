"""The start and end around a compaction."""

from dsh_triage.language import tr
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.misplaced import MISPLACED_EVENT
from dsh_triage.schema.values import Object, is_text

COMPACTION = Repair(
    "compaction-bounds",
    tr("A compaction gets the start, end, id or turn that it lacks."),
    ("compaction-unpaired", "compaction-turn", "compaction-crosses-turn"),
)

_ID_KEYS = ("compactionId", "sourceCommandId")
_TYPES = frozenset({"compaction/start", "compaction/summary", "compaction/end"})


def repair_compactions(draft: Draft) -> None:
    if any(draft.entries(_TYPES)):
        _Compactions(draft).run()


class _Compactions:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._turn: int | None = None
        self._ids: Object | None = None
        self._last = draft.end
        self._summarised = False
        self._ends = {repr(entry.data().get("compactionId")): entry for entry in draft.entries({"compaction/end"})}
        self._closed: set[Entry] = set()
        self._started: set[str] = set()

    def run(self) -> None:
        rows = list(self._draft.entries(_TYPES | {"turn/start", "turn/end", "session/end-seed"}))
        abandoned = _abandoned(rows)
        for entry in rows:
            if entry.type == "session/end-seed" or entry in abandoned:
                if entry.type == "compaction/start":
                    self._close(None)
                    self._draft.update(entry, COMPACTION, turn=self._turn)
                self._ids = None
            elif entry.type.startswith("turn/"):
                self._close(None)
                self._turn = entry.turn if entry.type == "turn/start" else None
            elif entry not in self._closed:
                self._part(entry, entry.data())

    def _part(self, entry: Entry, data: Object) -> None:
        draft, ids = self._draft, {key: data[key] for key in _ID_KEYS if is_text(data.get(key))}
        if entry.type == "compaction/start":
            if ids.get("compactionId") in self._started:  # It came late, and has been made up for.
                draft.drop(entry, COMPACTION)
                return
            self._close(None)
            if "compactionId" not in ids and ("compactionId" in data or not draft.format.has_early_forms):
                following = next((each for each in draft.later(entry) if each.type in _TYPES), entry)
                ids["compactionId"] = following.data().get("compactionId") or placeholders.message_id(entry.seq)
            draft.update(entry, COMPACTION, **ids, turn=self._turn)
            self._ids, self._summarised = ids, False
        elif self._ids is None:
            draft.restore("compaction/start", {**ids, "turn": self._turn}, entry, COMPACTION)
            self._ids, self._summarised = ids, False
            self._started.add(ids.get("compactionId", ""))
        self._last = entry
        if entry.type == "compaction/summary":
            draft.update(entry, COMPACTION, **self._ids)
            self._summarised = True
            self._last = entry.next if entry.next.replaces else entry
        elif entry.type == "compaction/end":
            self._close(entry)

    def _close(self, end: Entry | None) -> None:
        if self._ids is None:
            return
        draft, data = self._draft, {**self._ids, "turn": self._turn}
        if end is None and (end := self._ends.get(repr(self._ids.get("compactionId")))) and end not in self._closed:
            draft.move(end, self._last.next, MISPLACED_EVENT)
        if not self._summarised and not (end and "error" in end.data()):
            data["error"] = placeholders.text("the log has no summary for this compaction.")["text"]
        if end is None or end in self._closed:
            end = draft.restore("compaction/end", data, self._last.next, COMPACTION, self._last.next.next)
        draft.update(end, COMPACTION, **data)
        self._closed.add(end)
        self._ids = None


def _abandoned(rows: list[Entry]) -> set[Entry]:
    """The rows of compactions that a crash left open, as the next reopening shows. DSH accepts those."""
    found: set[Entry] = set()
    since_start: list[Entry] = []
    for entry in rows:
        if entry.type == "session/end-seed":
            found.update(since_start)
        if entry.type == "compaction/summary" and since_start:
            since_start.append(entry)
        elif not entry.type.startswith("turn/"):
            since_start = [entry] if entry.type == "compaction/start" else []
    return found
