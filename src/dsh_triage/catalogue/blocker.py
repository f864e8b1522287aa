"""What is declared about a kind of blocker, and what is said of one that was found."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class BlockerKind:
    """`says` holds pieces of the errors that DSH or a provider gives for it, written as a rule's `dsh_says` are.

    Compare kinds with `==`: the cache and the workers give copies.
    """

    id: str
    meaning: str
    cause: str
    remedy: str
    says: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Blocker:
    """It lies at a stored row of the log (`line`, `seq`), or in another file or folder (`path`).

    `message` may hold log text.
    """

    kind: BlockerKind
    message: str
    line: int | None = None
    seq: int | None = None
    path: Path | None = None

    @property
    def code(self) -> str:
        return self.kind.id

    @property
    def remedy(self) -> str:
        return self.kind.remedy
