"""A log as a plan would leave it, with the account of how it got there."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.log.reader import Log
from dsh_triage.log.source import LogFile
from dsh_triage.repair.log.account import Applied, Loss
from dsh_triage.system.durable import chunks_of


@dataclass(frozen=True)
class OnDisk:
    """The bytes of a file, which are loaded only if they are asked for."""

    path: Path

    @cached_property
    def content(self) -> bytes:
        return self.path.read_bytes()

    def is_start_of(self, content: bytes) -> bool:
        at = 0
        for chunk in chunks_of(self.path):
            if not content.startswith(chunk, at):
                return False
            at += len(chunk)
        return True


@dataclass(frozen=True, slots=True)
class Revision:
    """`stored` is its bytes, and `analysis` their check at the place where they will lie."""

    stored: bytes | OnDisk = field(repr=False)
    analysis: Analysis
    repairs: tuple[Applied, ...] = ()
    loss: Loss = field(default_factory=Loss)

    @property
    def content(self) -> bytes:
        return self.stored.content if isinstance(self.stored, OnDisk) else self.stored

    @property
    def source(self) -> bytes | Path:
        """For a reader that need not have a file's bytes in memory."""
        return self.stored.path if isinstance(self.stored, OnDisk) else self.stored

    def open(self) -> Log:
        return _log(self.analysis.file, self.content)

    def revised(
        self, content: bytes, repairs: Iterable[Applied], loss: Loss, file: LogFile | None = None
    ) -> "Revision":
        analysis = Pass(_log(file or self.analysis.file, content)).run()
        return Revision(content, analysis, (*self.repairs, *repairs), self.loss + loss)


def _log(file: LogFile, content: bytes) -> Log:
    return Log(file, io.BytesIO(content), len(content))
