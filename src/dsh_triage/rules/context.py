"""What the families of rules share while they read one log."""

from collections.abc import Mapping

from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.findings import Faults
from dsh_triage.log.header import Header
from dsh_triage.log.rows import Row
from dsh_triage.problem import Link


class Context:
    """Rules may keep quiet about follow-on faults: by then an earlier finding has settled the verdict."""

    def __init__(self, header: Header | None, faults: Faults) -> None:
        self.header = header or Header()
        self.faults = faults
        self.damaged_through = -1
        """The highest seq at which rows were lost or out of order. References up to it cannot be judged."""
        self._break_line = -2

    def handlers(self) -> Mapping[str, Handler]:
        return {BREAK: self._broke}

    def _broke(self, event: Event) -> None:
        self.damaged_through = max(self.damaged_through, event.seq)
        self._break_line = event.line

    def broke_since(self, row: Row | Link | None) -> bool:
        """Whether there was damage after this row, or at all if there is no such row."""
        return self._break_line >= (row.line if row else 0)

    def fault(self, code: str, event: Event, detail: str, *links: Link | None, cause: str | None = None) -> None:
        """Report that an event does not fit those before it, unless damage at its own row explains that."""
        line = event.line
        if not self.faults.is_faulty(line) and not self._break_line <= line <= self._break_line + 1:
            self.faults.add(code, event, detail, cause=cause, links=filter(None, links))


def link(row: Row | None, label: str) -> Link | None:
    return Link(row.line, row.seq, label) if row else None
