"""What a repair did and what it cost, in a form that can be shown and sent between processes."""

from collections import Counter
from dataclasses import dataclass, field

from dsh_triage.language import listed, tr, trn
from dsh_triage.repair.log import nouns
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.renumber import RENUMBER
from dsh_triage.text import safe_line

QUOTE_LENGTH = 100


@dataclass(frozen=True, slots=True)
class RowChange:
    """A row as it is stored and as it will be. An added row has no `line` or `before`, and a removed one no `after`."""

    line: int | None
    type: str
    before: bytes | None
    after: bytes | None
    moved: bool = False


@dataclass(frozen=True, slots=True)
class Applied:
    repair: Repair
    changes: tuple[RowChange, ...] = ()
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Quote:
    """The start of a text that is at stake, on one line and safe to show. `line` is where it is stored."""

    noun: str
    text: str
    line: int | None = None
    whole: str = field(default="", repr=False, compare=False)
    """All of the text, not yet safe to show."""

    @classmethod
    def of(cls, noun: str, text: str, line: int | None = None) -> "Quote":
        return cls(noun, safe_line(text, QUOTE_LENGTH), line, text)

    def __str__(self) -> str:
        what = nouns.counted(self.noun)
        if self.line:
            return tr('{what} at line {line}: "{text}"', what=what, line=self.line, text=self.text)
        return f'{what}: "{self.text}"'


@dataclass(frozen=True, slots=True)
class Loss:
    """Counts by noun: messages that a repair would drop, that stay in the log but are `hidden` from the model, and
    what is `missing` from the log already. `quotes` has each text that is dropped or hidden.
    """

    dropped: dict[str, int] = field(default_factory=dict)
    events_dropped: int = 0
    missing: dict[str, int] = field(default_factory=dict)
    hidden: dict[str, int] = field(default_factory=dict)
    quotes: tuple[Quote, ...] = ()

    @classmethod
    def dropping(cls, *quotes: Quote) -> "Loss":
        return cls(dropped=dict(Counter(quote.noun for quote in quotes)), quotes=quotes)

    @classmethod
    def hiding(cls, *quotes: Quote) -> "Loss":
        return cls(hidden=dict(Counter(quote.noun for quote in quotes)), quotes=quotes)

    @property
    def messages(self) -> int:
        return sum(self.dropped.values()) + sum(self.hidden.values())

    def __add__(self, other: "Loss") -> "Loss":
        return Loss(
            _summed(self.dropped, other.dropped),
            self.events_dropped + other.events_dropped,
            _summed(self.missing, other.missing),
            _summed(self.hidden, other.hidden),
            self.quotes + other.quotes,
        )

    def __bool__(self) -> bool:
        return bool(self.dropped or self.events_dropped or self.missing or self.hidden)

    def __str__(self) -> str:
        return self.summary

    @property
    def summary(self) -> str:
        parts, events = [], nouns.counted(nouns.EVENT, self.events_dropped)
        if self.dropped and self.events_dropped:
            parts.append(tr("loses {what} ({events} in all)", what=_listed(self.dropped), events=events))
        elif self.dropped:
            parts.append(tr("loses {what}", what=_listed(self.dropped)))
        elif self.events_dropped:
            parts.append(tr("drops {events}, but no message", events=events))
        if self.hidden:
            parts.append(tr("hides {what} from the model", what=_listed(self.hidden)))
        if self.missing:
            parts.append(tr("goes on without {what} already lost", what=_listed(self.missing)))
        return listed(parts, tr("; ")) if parts else tr("loses nothing")


def _summed(one: dict[str, int], other: dict[str, int]) -> dict[str, int]:
    return dict(Counter(one) + Counter(other))


def _listed(counts: dict[str, int]) -> str:
    return listed([nouns.counted(noun, count) for noun, count in counts.items()], tr(", "))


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
        remark = trn("{count} row with a new seq.", "{count} rows with a new seq.", shifted)
        applied.append(Applied(RENUMBER, (header,) if header else (), (remark,)))
    return tuple(applied)


def _change(draft: Draft, entry: Entry) -> RowChange | None:
    before = entry.stored if entry.line else None
    after = None if entry.dropped else entry.raw if entry is draft.header else entry.output()
    moved = entry in draft.moved and not entry.dropped
    return RowChange(entry.line, entry.type, before, after, moved) if before != after or moved else None
