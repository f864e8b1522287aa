"""A log as a plan would leave it, with the account of how it got there."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.log.reader import Log
from dsh_triage.log.source import LogFile
from dsh_triage.repair.mending.account import Applied, Loss


@dataclass(frozen=True, slots=True)
class Revision:
    """`content` is the stored bytes, and `analysis` their check at the place where they will lie."""

    content: bytes = field(repr=False)
    analysis: Analysis
    repairs: tuple[Applied, ...] = ()
    loss: Loss = field(default_factory=Loss)

    def open(self) -> Log:
        return _log(self.analysis.file, self.content)

    def revised(
        self, content: bytes, repairs: Iterable[Applied], loss: Loss, file: LogFile | None = None
    ) -> "Revision":
        analysis = Pass(_log(file or self.analysis.file, content)).run()
        return Revision(content, analysis, (*self.repairs, *repairs), self.loss + loss)


def _log(file: LogFile, content: bytes) -> Log:
    return Log(file, io.BytesIO(content), len(content))
