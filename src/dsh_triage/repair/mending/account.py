"""What a repair did and what it cost, in a form that can be shown and sent between processes."""

from dataclasses import dataclass, field

from dsh_triage.repair.mending.draft import Draft, Entry, Repair
from dsh_triage.repair.mending.renumber import RENUMBER
from dsh_triage.text import plural


@dataclass(frozen=True, slots=True)
class Change:
    """A row as it is stored and as it will be. An added row has no `line` or `before`, and a removed one no `after`."""

    line: int | None
    type: str
    before: bytes | None
    after: bytes | None
    moved: bool = False


@dataclass(frozen=True, slots=True)
class Applied:
    repair: Repair
    changes: tuple[Change, ...] = ()
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Loss:
    """Counts by noun: messages that the repair would `drop`, and what is `missing` from the log already."""

    dropped: dict[str, int] = field(default_factory=dict)
    events_dropped: int = 0
    missing: dict[str, int] = field(default_factory=dict)

    @property
    def messages(self) -> int:
        return sum(self.dropped.values())

    def __bool__(self) -> bool:
        return bool(self.dropped or self.events_dropped or self.missing)

    def __str__(self) -> str:
        parts = []
        if self.dropped:
            among = f" ({plural(self.events_dropped, 'event')} in all)" if self.events_dropped else ""
            parts.append(f"loses {_listed(self.dropped)}{among}")
        elif self.events_dropped:
            parts.append(f"drops {plural(self.events_dropped, 'event')}, but no message")
        if self.missing:
            parts.append(f"bridges {_listed(self.missing)} already lost")
        return "; ".join(parts) or "loses nothing"


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(plural(count, noun) for noun, count in counts.items())


def account_of(draft: Draft) -> tuple[Applied, ...]:
    """Each row is shown as it ends up, so one that was changed and changed back is left out."""
    applied = []
    for repair, entries in draft.touched.items():
        changes = tuple(change for entry in entries if (change := _change(draft, entry)))
        remarks = tuple(draft.remarks.get(repair, ()))
        if repair is not RENUMBER and (changes or remarks or not entries):
            applied.append(Applied(repair, changes, remarks))
    shifted = sum(entry.seq != entry.stored_seq for entry in draft.entries() if entry.line)
    if shifted or RENUMBER in draft.touched:
        header = _change(draft, draft.header) if RENUMBER in draft.touched else None
        remark = f"{plural(shifted, 'row')} with a new seq."
        applied.append(Applied(RENUMBER, (header,) if header else (), (remark,)))
    return tuple(applied)


def _change(draft: Draft, entry: Entry) -> Change | None:
    before = entry.stored if entry.line else None
    after = None if entry.dropped else entry.raw if entry is draft.header else entry.output()
    moved = entry in draft.moved and not entry.dropped
    return Change(entry.line, entry.type, before, after, moved) if before != after or moved else None
