"""What a log says about its session, for the tree and for the rules that span files."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_triage.api_keys import mask_keys, masked_start
from dsh_triage.conversation.usage import Ledger, Spending
from dsh_triage.log.event import BREAK, EVERY, Event, Handler, merged
from dsh_triage.log.findings import Faults
from dsh_triage.log.messages import is_prompt, text_of
from dsh_triage.schema.values import Object, as_string

_TITLE_CHARACTERS = 200


class CatalogEntry(NamedTuple):
    line: int
    seq: int
    data: Object


@dataclass(frozen=True)
class Facts:
    title: str | None = None
    """The latest title, else a sub-agent's label, else the start of the first prompt. Not yet safe to show."""
    last_time: int | None = None
    reopened_after: frozenset[int] = frozenset()
    """The time of the last event before each reopening."""
    descriptors: tuple[Object, ...] = ()
    """The first two of its own `subagent/descriptor` payloads, since one is usable and two are not."""
    catalog: tuple[CatalogEntry, ...] = ()
    """Its own entries for sub-agents, in the one format that checks them against the children."""
    task: str | None = None
    """A sub-agent's label. DSH gives all sub-agents much the same title. Not yet safe to show."""
    spending: Spending = field(default_factory=Spending)
    has_gaps: bool = False
    """Whether rows are lost, unreadable or out of order, so that a sum over the log may fall short."""

    @property
    def name(self) -> str:
        """What every list calls the session. Not yet safe to show."""
        return self.task or self.title or ""


class FactFinder:
    def __init__(self, faults: Faults, version: int) -> None:
        self._faults = faults
        self._version = version
        self._descriptors: list[Object] = []
        self._catalog: list[CatalogEntry] = []
        self._title = self._label = self._prompt = ""
        self._reopened_after: set[int] = set()
        self._ledger = Ledger()
        self._has_gaps = False
        self._last_two: deque[Event] = deque(maxlen=2)

    def handlers(self) -> Mapping[str, Handler]:
        own: dict[str, Handler] = {
            EVERY: self._last_two.append,
            BREAK: self._broke,
            "session/title": self._titled,
            "subagent/descriptor": self._described,
            "subagent/catalog": self._catalogued,
            "user/message": self._spoke,
            "session/end-seed": self._reopened,
        }
        return merged(own, self._ledger.handlers())

    def _broke(self, _: Event) -> None:
        self._has_gaps = True

    def _titled(self, event: Event) -> None:
        self._title = masked_start(as_string(event.data.get("title")), _TITLE_CHARACTERS) or self._title

    def _described(self, event: Event) -> None:
        self._label = masked_start(as_string(event.data.get("label")), _TITLE_CHARACTERS)
        if len(self._descriptors) < 2 and self._faults.is_kept(event.line):
            self._descriptors.append(_scalars(event.data))

    def _catalogued(self, event: Event) -> None:
        if self._version == 3 and self._faults.is_kept(event.line):
            self._catalog.append(CatalogEntry(event.line, event.stored_seq, _scalars(event.data)))

    def _spoke(self, event: Event) -> None:
        if not self._prompt and is_prompt(event.data):
            self._prompt = masked_start(text_of(event.data.get("content")).strip(), _TITLE_CHARACTERS)

    def _reopened(self, event: Event) -> None:
        if event.data.get("inherited") is True:
            self._label = ""
            self._descriptors.clear()
            self._catalog.clear()
        self._reopened_after.update(each.time for each in self._last_two if each.time)

    def facts(self) -> Facts:
        return Facts(
            title=self._title or self._label or self._prompt or None,
            last_time=self._last_two[-1].time if self._last_two else None,
            reopened_after=frozenset(self._reopened_after),
            descriptors=tuple(self._descriptors),
            catalog=tuple(self._catalog),
            task=self._label or None,
            spending=self._ledger.spending(),
            has_gaps=self._has_gaps,
        )


def _scalars(data: Object) -> Object:
    """Nested values are never compared, and could be too deep to pickle. They are cached, so keys are masked."""
    flat = {key: None if isinstance(value, dict | list) else value for key, value in data.items()}
    return {key: mask_keys(value) if isinstance(value, str) else value for key, value in flat.items()}
