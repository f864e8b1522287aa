"""A problem that was found, wherever it lies."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.kind import ProblemKind, Severity


class Link(NamedTuple):
    """Another row that a problem involves."""

    line: int
    seq: int | None
    label: str


@dataclass(frozen=True, slots=True)
class Problem:
    """`code` is the id of its kind, and `cause` a known cause that was recognised. `detail` may hold log text.

    `path` is the file or folder to blame, if that is not the log. `seq` and `line` are the log's, except in a problem
    that `is_shared`, whose `line` is that of `path`.
    """

    code: str
    detail: str
    seq: int | None = None
    line: int | None = None
    type: str | None = None
    offset: int | None = None
    cause: str | None = None
    links: tuple[Link, ...] = ()
    path: Path | None = None

    @property
    def kind(self) -> ProblemKind:
        return KINDS[self.code]

    @property
    def is_warning(self) -> bool:
        return self.kind.severity is Severity.WARNING

    @property
    def is_shared(self) -> bool:
        """Whether it belongs to a whole home or store, and to no one session."""
        return self.path is not None and self.kind.severity is Severity.STOPS_ALL

    @property
    def remedy(self) -> str:
        return self.kind.remedy

    @property
    def message(self) -> str:
        """The API's other name for `detail`."""
        return self.detail
